"""A real OpenTelemetry Collector on loopback, which writes what it receives to files."""

import json
import re
import signal
from collections.abc import Mapping
from typing import Any

from .processes import wait_until
from .sandbox import Sandbox
from .tools import installed

# For each signal: what follows "resource" and "scope" in the names of its JSON, and the name of its items.
SIGNALS = {
    "profiles": ("Profiles", "profiles"),
    "traces": ("Spans", "spans"),
    "logs": ("Logs", "logRecords"),
    "metrics": ("Metrics", "metrics"),
}


def plain(value: Mapping[str, Any]) -> Any:
    """An AnyValue as Python's own."""
    if "intValue" in value:
        return int(value["intValue"])
    if "arrayValue" in value:
        return [plain(item) for item in value["arrayValue"].get("values", [])]
    return next(iter(value.values()), None)


def attributes_of(holder: Mapping[str, Any]) -> dict[str, Any]:
    return {pair["key"]: plain(pair["value"]) for pair in holder.get("attributes", [])}


class Collector:
    """`http` adds to the settings of both receivers, such as `tls`. After a stop it can start on the same ports."""

    def __init__(self, sandbox: Sandbox, http: Mapping[str, Any] | None = None) -> None:
        self._sandbox = sandbox
        self._http = http or {}
        self._folder = sandbox.new_path("collector")
        self._folder.mkdir()
        self.port = self.grpc_port = 0
        self.start()

    @property
    def endpoint(self) -> str:
        return f"{'https' if 'tls' in self._http else 'http'}://127.0.0.1:{self.port}"

    def endpoint_for(self, protocol: str) -> str:
        return f"{self.endpoint.rpartition(':')[0]}:{self.grpc_port}" if protocol == "grpc" else self.endpoint

    def start(self) -> None:
        config = self._folder / "config.json"
        config.write_text(json.dumps(self._config()))
        self.process = self._sandbox.start(
            [installed("bin/collector", "go"), "--feature-gates=service.profilesSupport", f"--config=file:{config}"]
        )
        self.process.wait_for("Everything is ready")
        self.port, self.grpc_port = (self._port_of(server) for server in ("HTTP", "GRPC"))

    def _port_of(self, server: str) -> int:
        listening = re.search(rf"Starting {server} server.*127\.0\.0\.1:(\d+)", self.process.stderr)
        assert listening, self.process
        return int(listening[1])

    def stop(self) -> None:
        """Once this returns, `requests` has all that was accepted."""
        self.process.signal(signal.SIGTERM)
        self.process.wait()

    def requests(self, kind: str = "profiles") -> list[dict[str, Any]]:
        """What has been written out so far, in OTLP's JSON form."""
        whole_lines = (self._folder / f"{kind}.json").read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def items(self, kind: str) -> list[dict[str, Any]]:
        """Each span, log record, metric or profile so far, with its `attributes` and its `resource`'s as plain dicts
        and the name of its `scope`. Ids are in hex, and 64-bit numbers are strings."""
        suffix, items = SIGNALS[kind]
        return [
            {
                **item,
                "attributes": attributes_of(item),
                "resource": attributes_of(resource.get("resource", {})),
                "scope": scope.get("scope", {}).get("name", ""),
            }
            for request in self.requests(kind)
            for resource in request[f"resource{suffix}"]
            for scope in resource[f"scope{suffix}"]
            for item in scope.get(items, [])
        ]

    def wait_for(self, count: int = 1, kind: str = "profiles") -> list[dict[str, Any]]:
        wait_until(lambda: len(self.requests(kind)) >= count, f"{count} requests of {kind} at the Collector")
        return self.requests(kind)

    def _config(self) -> dict[str, Any]:
        files = {
            f"file/{kind}": {"path": str(self._folder / f"{kind}.json"), "append": True, "flush_interval": "50ms"}
            for kind in SIGNALS
        }
        ports = {"http": self.port, "grpc": self.grpc_port}
        protocols = {name: {"endpoint": f"127.0.0.1:{port}", **self._http} for name, port in ports.items()}
        return {
            "receivers": {"otlp": {"protocols": protocols}},
            "exporters": files,
            "service": {
                "telemetry": {"metrics": {"level": "none"}},
                "pipelines": {kind: {"receivers": ["otlp"], "exporters": [f"file/{kind}"]} for kind in SIGNALS},
            },
        }
