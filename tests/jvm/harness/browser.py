"""Headless browsers: Chromium over the pipe of its DevTools protocol, and Firefox over Marionette."""

import base64
import itertools
import json
import os
import select
import shutil
import socket
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from .processes import TIMEOUT, wait_until
from .sandbox import Sandbox

Point = tuple[float, float]

_CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
_CHROMIUM_SHIFT = 8
_FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    # With no names and no proxy, it calls nobody.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # This also puts the errors of pages on stderr.
    "browser.dom.window.dump.enabled": True,
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.css.prefers-color-scheme.content-override": 1,
}
_WEBDRIVER_KEYS = {
    "Backspace": "\ue003",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "End": "\ue010",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
# Marionette's own scripts do not see a page's constants, so the expression runs in a script of the page.
_EVALUATE_IN_PAGE = """
    const script = document.createElement("script");
    const trusted = window.trustedTypes?.createPolicy("test", {createScript: (text) => text});
    script.textContent = trusted?.createScript(arguments[0]) ?? arguments[0];
    document.head.appendChild(script).remove();
    return script.dataset.reply;"""


def _program(*names: str) -> str:
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on the PATH: run packaging/install-deps wide"
    return found


class Browser(ABC):
    """One tab, which ends with the sandbox."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def navigate(self, address: str) -> None: ...

    @abstractmethod
    def evaluate(self, expression: str) -> Any: ...

    @abstractmethod
    def press(self, *keys: str, shift: bool = False) -> None: ...

    @abstractmethod
    def drag(self, start: Point, end: Point) -> None: ...

    @abstractmethod
    def resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    def screenshot(self) -> bytes: ...

    @abstractmethod
    def take_troubles(self) -> list[object]:
        """Errors and the like that pages have caused since the last call."""

    def open(self, page: Path, fragment: str = "") -> None:
        """Loads it anew, as when a link is followed from elsewhere."""
        for address in ("about:blank", page.as_uri() + fragment):
            self.navigate(address)
            self._await(f"location.href.split('#')[0] === {json.dumps(address.split('#')[0])}")

    def reload(self) -> None:
        self.evaluate("void (globalThis.isStale = true)")
        self._reload()
        self._await("!globalThis.isStale")

    def travel(self, steps: int) -> None:
        """Back or Forward, which must stay on the page."""
        self.evaluate("void (globalThis.arrived = false, addEventListener('popstate', () => (arrived = true)))")
        self.evaluate(f"history.go({steps})")
        self._await("globalThis.arrived")

    def text(self, id: str) -> str:
        return str(self.evaluate(f"document.getElementById('{id}').textContent"))

    def click(self, selector: str) -> None:
        middle = self.evaluate(f"""(({{x, y, width, height}}) => [x + width / 2, y + height / 2])(
            document.querySelector({json.dumps(selector)}).getBoundingClientRect())""")
        self.drag(middle, middle)

    @abstractmethod
    def _reload(self) -> None: ...

    def _await(self, condition: str) -> None:
        wait_until(lambda: self.evaluate(f"{condition} && document.readyState === 'complete'"), condition)


class Chromium(Browser):
    def __init__(self, sandbox: Sandbox) -> None:
        # Chromium refuses to start as root with its own sandbox.
        flags = [f"--user-data-dir={sandbox.dir}/chromium", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        program = [_program("chromium", "chromium-browser"), *_CHROMIUM_FLAGS, *flags, "about:blank"]
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()
        # It wants the pipes as descriptors 3 and 4, and a TMPDIR short enough for the name of a socket.
        argv = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *program]
        sandbox.start(argv, {"TMPDIR": sandbox.rings, "HOME": sandbox.dir}, stdin=commands, stdout=replies)
        os.close(commands)
        os.close(replies)
        self._events: list[dict[str, Any]] = []
        self._unread = b""
        self._ids = itertools.count(1)
        self._session: dict[str, str] = {}
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self._call(f"{domain}.enable")
        self._call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.prefer("light")

    def close(self) -> None:
        os.close(self._commands)
        os.close(self._replies)

    def navigate(self, address: str) -> None:
        self._call("Page.navigate", url=address)

    def prefer(self, scheme: str) -> None:
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression: str) -> Any:
        reply = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply["exceptionDetails"]
        return reply["result"].get("value")

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            typed = {"text": key} if len(key) == 1 else {}
            self._call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=_CHROMIUM_SHIFT * shift, **typed)
            self._call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def drag(self, start: Point, end: Point) -> None:
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self._call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self._call("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)

    def resize(self, width: int, height: int) -> None:
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def screenshot(self) -> bytes:
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])

    def take_troubles(self) -> list[object]:
        """Here a request for anything but the page is one too."""
        self.evaluate("0")
        events, self._events = self._events, []
        bad = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
        requests = [event["params"] for event in events if event.get("method") == "Network.requestWillBeSent"]
        others = [sent for sent in requests if sent["type"] != "Document" or sent["request"]["url"][:5] != "file:"]
        return [*others, *(event for event in events if event.get("method") in bad)]

    def _reload(self) -> None:
        self._call("Page.reload")
        while (message := self._receive()).get("method") != "Page.frameNavigated":
            self._events.append(message)

    def _call(self, method: str, **params: object) -> Any:
        number = next(self._ids)
        request = {"id": number, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != number:
            self._events.append(message)
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], TIMEOUT)[0], "Chromium does not answer"
            more = os.read(self._replies, 1 << 20)
            assert more, "Chromium has exited"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


class Firefox(Browser):
    def __init__(self, sandbox: Sandbox) -> None:
        profile = sandbox.dir / "firefox"
        profile.mkdir()
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _FIREFOX_PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        argv = [_program("firefox-esr", "firefox"), "--headless", "--marionette", "--no-remote", "--profile", profile]
        self._process = sandbox.start(argv, {"HOME": sandbox.dir})
        port = profile / "MarionetteActivePort"
        wait_until(lambda: port.exists() and port.read_text(), "Firefox to listen")
        with socket.create_connection(("127.0.0.1", int(port.read_text())), TIMEOUT) as connection:
            self._stream = connection.makefile("rwb")
        self._ids = itertools.count(1)
        self._lines_taken = 0
        self._receive()
        self._call("NewSession")
        self.navigate("about:blank")

    def close(self) -> None:
        self._stream.close()
        self._process.kill()

    def navigate(self, address: str) -> None:
        self._call("Navigate", url=address)

    def evaluate(self, expression: str) -> Any:
        script = f"""try {{ document.currentScript.dataset.reply = JSON.stringify({{value: ({expression})}}); }}
            catch (error) {{ document.currentScript.dataset.reply = JSON.stringify({{error: String(error)}}); }}"""
        reply = json.loads(self._call("ExecuteScript", script=_EVALUATE_IN_PAGE, args=[script])["value"])
        assert "error" not in reply, reply["error"]
        return reply.get("value")

    def press(self, *keys: str, shift: bool = False) -> None:
        moves = [(kind, key) for key in keys for kind in ("keyDown", "keyUp")]
        if shift:
            moves = [("keyDown", "Shift"), *moves, ("keyUp", "Shift")]
        self._perform("key", [{"type": kind, "value": _WEBDRIVER_KEYS.get(key, key)} for kind, key in moves])

    def drag(self, start: Point, end: Point) -> None:
        to_start, to_end, away = ({"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in (start, end, (0, 0)))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [to_start, down, to_end, up, away])

    def resize(self, width: int, height: int) -> None:
        extra = self.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self._call("SetWindowRect", width=width + extra[0], height=height + extra[1])
        self._await(f"innerWidth === {width} && innerHeight === {height}")

    def screenshot(self) -> bytes:
        return base64.b64decode(self._call("TakeScreenshot", full=False)["value"])

    def take_troubles(self) -> list[object]:
        lines = self._process.stderr.splitlines()
        new, self._lines_taken = lines[self._lines_taken :], len(lines)
        return [line for line in new if line.startswith("JavaScript error: file:")]

    def _reload(self) -> None:
        self._call("Refresh")

    def _perform(self, device: str, actions: list[Any]) -> None:
        self._call("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _call(self, command: str, **params: object) -> Any:
        request = json.dumps([0, next(self._ids), f"WebDriver:{command}", params]).encode()
        self._stream.write(b"%d:%s" % (len(request), request))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command}: {error}"
        return result

    def _receive(self) -> Any:
        length = b""
        while (digit := self._stream.read(1)) != b":":
            assert digit, "Firefox has exited"
            length += digit
        return json.loads(self._stream.read(int(length)))
