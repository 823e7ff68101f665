"""Drives `ringprof record` as a user at a terminal would."""

import contextlib
import os
import pty
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .jvm import Jvm
from .paths import RINGPROF
from .processes import Process, wait_until
from .sandbox import Sandbox


def ready(jvm: Jvm, main: str = "PartlyBusy", **start: Any) -> Process:
    program = jvm.start(main, **start)
    program.wait_for("ready")
    return program


def thread_names(pid: int) -> list[str]:
    names = []
    for path in Path(f"/proc/{pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            names.append(path.read_text().strip())
    return names


class Recording:
    """A `record` that has begun, with its stderr on a terminal. It lasts until `end`."""

    def __init__(self, command: Process, terminal: int) -> None:
        self.command = command
        self._terminal = terminal
        self._shown = b""

    @property
    def shown(self) -> str:
        with contextlib.suppress(OSError):
            while more := os.read(self._terminal, 4096):
                self._shown += more
        return self._shown.decode()

    def end(self, number: int | None = signal.SIGINT) -> int | None:
        """Sends the signal, if any, and returns the exit status."""
        if number:
            self.command.signal(number)
        wait_until(lambda: self.shown and not self.command.running, "the end of the command")
        return self.command.returncode


@contextlib.contextmanager
def recording(
    sandbox: Sandbox, pid: int, *args: object, env: Mapping[str, object] | None = None
) -> Iterator[Recording]:
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    try:
        argv = [RINGPROF, "record", pid, "--for", "10min", *args]
        begun = Recording(sandbox.start(argv, {"TERM": "xterm", **(env or {})}, stderr=theirs), ours)
        wait_until(lambda: "Recording:" in begun.shown or not begun.command.running, "the recording to begin")
        assert begun.command.running, begun.shown
        yield begun
    finally:
        os.close(ours)
        os.close(theirs)
