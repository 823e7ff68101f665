"""Headless Chromium, driven over the pipe of its DevTools protocol."""

import base64
import itertools
import json
import os
import select
import shutil
from pathlib import Path
from typing import Any

from .processes import TIMEOUT, wait_until
from .sandbox import Sandbox

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
_SHIFT = 8


class Browser:
    """One tab, which ends with the sandbox. `events` has what it reported since the last `open`."""

    def __init__(self, sandbox: Sandbox) -> None:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "chromium is not on the PATH: run packaging/install-deps wide"
        # Chromium refuses to start as root with its own sandbox.
        flags = [*_FLAGS, f"--user-data-dir={sandbox.dir}/browser", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()
        # It wants the pipes as descriptors 3 and 4, and a TMPDIR short enough for the name of a socket.
        argv = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags, "about:blank"]
        sandbox.start(argv, {"TMPDIR": sandbox.rings, "HOME": sandbox.dir}, stdin=commands, stdout=replies)
        os.close(commands)
        os.close(replies)
        self.events: list[dict[str, Any]] = []
        self._unread = b""
        self._ids = itertools.count(1)
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Emulation.setDeviceMetricsOverride", width=1200, height=720, deviceScaleFactor=1, mobile=False)

    def close(self) -> None:
        os.close(self._commands)
        os.close(self._replies)

    def call(self, method: str, **params: object) -> Any:
        number = next(self._ids)
        request = {"id": number, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != number:
            self.events.append(message)
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def open(self, page: Path, scheme: str = "light") -> None:
        self.prefer(scheme)
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        loaded = f"location.href === {json.dumps(page.as_uri())} && document.readyState === 'complete'"
        wait_until(lambda: self.evaluate(loaded), "the page to load")

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply["exceptionDetails"]
        return reply["result"].get("value")

    def text(self, id: str) -> str:
        return str(self.evaluate(f"document.getElementById('{id}').textContent"))

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            typed = {"text": key} if len(key) == 1 else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=_SHIFT * shift, **typed)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def reported(self, method: str) -> list[dict[str, Any]]:
        return [event["params"] for event in self.events if event.get("method") == method]

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], TIMEOUT)[0], "Chromium does not answer"
            more = os.read(self._replies, 1 << 20)
            assert more, "Chromium has exited"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
