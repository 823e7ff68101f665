"""Starts processes, waits for them, and finds the ones that they leave behind."""

import contextlib
import ctypes
import json
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

# Only a hang should reach this, however loaded the machine.
TIMEOUT = 120.0

_PR_SET_CHILD_SUBREAPER = 36
_INHERITED = ("PATH", "HOME", "ASAN_OPTIONS", "UBSAN_OPTIONS")

T = TypeVar("T")


def clean_environment() -> dict[str, str]:
    """Leaves out the user's JVM options, proxies, and OTEL_* and RINGPROF_* settings."""
    return {"LANG": "C.UTF-8"} | {name: os.environ[name] for name in _INHERITED if name in os.environ}


def output_of(*argv: object, with_stderr: bool = False, timeout: float = TIMEOUT) -> str:
    """Runs a tool that must succeed, and returns what it printed."""
    words = [str(word) for word in argv]
    done = subprocess.run(
        words,
        env=clean_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        start_new_session=True,  # Linux may share out the CPU by session, and each JVM under test has its own
    )
    assert done.returncode == 0, f"{shlex.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr if with_stderr else done.stdout


def wait_until(condition: Callable[[], T | None], what: str = "a condition", timeout: float = TIMEOUT) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up after {timeout} s of waiting for {what}"
        time.sleep(0.02)
    return result


class Process:
    """A child whose output goes to files, so that it never blocks on a pipe."""

    def __init__(self, argv: Iterable[object], env: Mapping[str, str], cwd: Path, log: Path, **popen: Any) -> None:
        self.argv = [str(word) for word in argv]
        self.stdout_path = log.with_suffix(".out")
        self.stderr_path = log.with_suffix(".err")
        with self.stdout_path.open("wb") as stdout, self.stderr_path.open("wb") as stderr:
            popen = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": stderr, "start_new_session": True, **popen}
            self.popen: subprocess.Popen[bytes] = subprocess.Popen(self.argv, env=env, cwd=cwd, **popen)
        self.pid: int = self.popen.pid

    @property
    def stdout(self) -> str:
        return self.stdout_path.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_path.read_text(errors="replace")

    @property
    def returncode(self) -> int | None:
        return self.popen.poll()

    @property
    def running(self) -> bool:
        return self.returncode is None

    def json(self) -> Any:
        return json.loads(self.stdout)

    def facts(self) -> dict[str, float]:
        """The `name=number` lines of stdout: what a program measured about itself."""
        facts = {}
        for line in self.stdout.splitlines():
            name, _, value = line.rpartition("=")
            with contextlib.suppress(ValueError):
                facts[name] = float(value)
        return facts

    def messages(self) -> list[str]:
        """What the agent said."""
        return [line.removeprefix("ringprof: ") for line in self.stderr.splitlines() if line.startswith("ringprof: ")]

    def send_line(self, line: str = "") -> None:
        assert self.popen.stdin
        self.popen.stdin.write(f"{line}\n".encode())
        self.popen.stdin.flush()

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait_for(self, text: str, timeout: float = TIMEOUT) -> None:
        """Waits until stdout or stderr holds the text."""

        def printed() -> bool:
            return text in self.stdout or text in self.stderr

        wait_until(lambda: printed() or not self.running, f"{text!r} from {shlex.join(self.argv)}", timeout)
        assert printed(), f"ended without printing {text!r}: {self}"

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> "Process":
        """Closes stdin and waits for the exit, which must be a success if `check` is set."""
        if self.popen.stdin:
            self.popen.stdin.close()
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout} s: {self}") from None
        assert not check or self.returncode == 0, f"failed: {self}"
        return self

    def kill(self) -> None:
        self.popen.kill()
        self.wait(check=False)

    def __repr__(self) -> str:
        return (
            f"{shlex.join(self.argv)}\nexit status: {self.returncode}\n"
            f"stdout:\n{self.stdout[-4000:]}\nstderr:\n{self.stderr[-4000:]}"
        )


class Descendant(NamedTuple):
    pid: int
    parent: int
    name: str
    alive: bool


def heed_signals() -> None:
    """A shell's `&` and nohup leave these ignored, and so would every child."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            # We still ignore it, but a child starts with the default in place of a handler.
            signal.signal(number, lambda *_: None)


def adopt_orphans() -> None:
    """An exporter outlives its JVM. This keeps it among our descendants, where it can be told from others' own."""
    arguments = (ctypes.c_ulong(value) for value in (1, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, *arguments) != 0:
        raise OSError(ctypes.get_errno(), "prctl")


def descendants(excluding: Iterable[int] = ()) -> list[Descendant]:
    """Every process below this one, but for the excluded ones and those below them."""
    children: dict[int, list[Descendant]] = {}
    for pid in set(map(int, filter(str.isdigit, os.listdir("/proc")))) - set(excluding):
        try:
            stat = Path(f"/proc/{pid}/stat").read_text(errors="replace")
        except OSError:
            continue
        name, _, rest = stat.partition("(")[2].rpartition(")")
        state, parent = rest.split()[:2]
        children.setdefault(int(parent), []).append(Descendant(pid, int(parent), name, state not in "ZX"))
    found = children.get(os.getpid(), [])
    for process in found:
        found.extend(children.get(process.pid, []))
    return found
