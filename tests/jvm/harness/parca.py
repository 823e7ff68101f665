"""A real Parca on loopback, which stores profiles and answers queries."""

import base64
import json
import socket
import urllib.parse
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .processes import TIMEOUT, wait_until
from .sandbox import Sandbox
from .tools import installed


class Parca:
    """It has its port from the start, but refuses connections until `start`."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._reserved = socket.socket()
        self._reserved.bind(("127.0.0.1", 0))
        self._address = f"127.0.0.1:{self._reserved.getsockname()[1]}"
        self.endpoint = f"http://{self._address}"

    def start(self) -> None:
        config = self._sandbox.new_path("parca", ".yaml")
        bucket = {"type": "FILESYSTEM", "config": {"directory": str(self._sandbox.new_path("bucket"))}}
        config.write_text(json.dumps({"object_storage": {"bucket": bucket}}))
        self._reserved.close()
        # By default it would ask servers on the internet for symbols.
        options = [f"--http-address={self._address}", f"--config-path={config}", "--debuginfod-upstream-servers="]
        self._sandbox.start([installed("bin/parca", "parca"), *options])
        wait_until(self._answers, "Parca")

    def types(self) -> set[str]:
        """As a query names them."""
        parts = ("name", "sampleType", "sampleUnit", "periodType", "periodUnit")
        found = self._get("types").get("types", [])
        return {":".join(kind[part] for part in parts) + ":delta" * kind.get("delta", False) for kind in found}

    def merged(self, query: str) -> Path:
        """The last hour, as pprof."""
        now = datetime.now(UTC)
        start, end = (f"{now + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}" for hours in (-1, 1))
        merge = {"merge.query": query, "merge.start": start, "merge.end": end}
        path = self._sandbox.new_path("parca", ".pb.gz")
        path.write_bytes(
            base64.b64decode(self._get("query", mode="MODE_MERGE", reportType="REPORT_TYPE_PPROF", **merge)["pprof"])
        )
        return path

    def _get(self, path: str, **query: str) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.endpoint}/api/profiles/{path}?{urllib.parse.urlencode(query)}"
        with direct.open(url, timeout=TIMEOUT) as reply:
            return json.load(reply)

    def _answers(self) -> bool:
        try:
            self.types()
        except OSError:
            return False
        return True
