"""A test's private folders, settings and processes."""

import contextlib
import itertools
import os
import signal
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from .paths import EXPORTER, RINGPROF
from .processes import (
    TIMEOUT,
    Descendant,
    Process,
    adopt_orphans,
    clean_environment,
    descendants,
    heed_signals,
    wait_until,
)
from .profiles import Profile, jfr_events
from .ring_folders import RingFolder

# A value of None removes the variable.
Environment = Mapping[str, object]

_COMM_LENGTH = 15


class Sandbox:
    """Every process started here shares one store, ring folder and settings file, named in `env`.

    Closing it ends them all, exporters included, and fails if a JVM crashed or a sanitizer spoke.
    """

    def __init__(self, folder: Path) -> None:
        adopt_orphans()
        heed_signals()
        self.dir = folder
        self.store = folder / "store"
        self._ring_folder = RingFolder()
        self.rings = self._ring_folder.path
        self.config = folder / "ringprof.conf"
        self.config.touch()
        self.env = clean_environment() | {
            "RINGPROF_CONFIG": str(self.config),
            "RINGPROF_RING_DIR": str(self.rings),
            "RINGPROF_STORE_DIR": str(self.store),
            "RINGPROF_MIN_UPTIME": "0s",
            "TMPDIR": str(folder),
            "ASAN_OPTIONS": f"log_path={folder}/sanitizer",
            "UBSAN_OPTIONS": f"log_path={folder}/sanitizer:print_stacktrace=1",
        }
        self.jvms: list[Process] = []
        self._started: list[Process] = []
        self._earlier = [process.pid for process in descendants()]
        self._numbers = itertools.count(1)

    def new_path(self, stem: str, suffix: str = "") -> Path:
        return self.dir / f"{stem}{next(self._numbers)}{suffix}"

    def start(self, argv: Iterable[object], env: Environment | None = None, **popen: Any) -> Process:
        """Starts any program. `popen` goes to subprocess.Popen."""
        variables = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        process = Process(argv, variables, self.dir, self.new_path("process"), **popen)
        self._started.append(process)
        return process

    def ringprof(
        self, *args: object, env: Environment | None = None, check: bool = True, timeout: float = TIMEOUT
    ) -> Process:
        """Runs the command to its end."""
        return self.start([RINGPROF, *args], env).wait(timeout, check)

    def jvm_status(self) -> dict[str, Any]:
        """What `ringprof status --json` says of the one JVM."""
        jvms: list[dict[str, Any]] = self.ringprof("status", "--json", check=False).json()["jvms"]
        (status,) = jvms
        return status

    def exporters(self) -> list[int]:
        """The ids of the exporters that are alive."""
        name = EXPORTER.name[:_COMM_LENGTH]
        return [process.pid for process in self._descendants() if process.alive and process.name == name]

    def settle(self) -> None:
        """Once every JVM has ended, waits for the exporters: on a busy machine they may outlast exit.timeout."""
        if self.jvms and not any(jvm.running for jvm in self.jvms):
            wait_until(lambda: not self.exporters(), "the exporters to exit")

    def windows(self, suffix: str = ".jfr.zst") -> list[Path]:
        self.settle()
        return sorted(self.store.glob(f"*/*{suffix}"))

    def dump(self, format: str, *args: object, type: str | None = "cpu") -> Path:
        """Runs `ringprof dump`, and returns the file."""
        self.settle()
        path = self.new_path("dump", f".{format}")
        self.ringprof("dump", *(["--type", type] if type else []), "--format", format, "-o", path, *args)
        return path

    def profile(self, type: str = "cpu", *args: object) -> Profile:
        return Profile.parse(self.dump("collapsed", *args, type=type).read_text(errors="replace"))

    def recording(self) -> Path:
        """The stored windows as `zstd -dc` joins them, untouched by the command."""
        windows = self.windows()
        assert windows, "the store has no window"
        path = self.new_path("windows", ".jfr")
        self.start(["zstd", "-d", "-c", *windows]).wait().stdout_path.rename(path)
        return path

    def events(self, names: str, depth: int = 64) -> list[dict[str, Any]]:
        """Events of the stored windows, by `jfr print --json`."""
        return jfr_events(self.recording(), names, depth)

    def counters(self) -> Counter[str]:
        """Each counter, summed over the stored windows."""
        totals: Counter[str] = Counter()
        for event in self.events("ringprof.Counter"):
            totals[event["name"]] += event["value"]
        return totals

    def seconds(self) -> float:
        """The time that the stored windows cover, if each is under a minute."""
        return sum(float(event["duration"].removeprefix("PT")[:-1]) for event in self.events("ringprof.Window"))

    def close(self) -> None:
        # First, since a leak check that is under way complains when its process is killed.
        reports = [*self.dir.rglob("hs_err_pid*.log"), *self.dir.glob("sanitizer.*")]
        for process in self._started:
            process.kill()
        wait_until(self._end_orphans, "the test's processes to end")
        self._ring_folder.remove()
        assert not reports, f"{reports[0]}:\n{reports[0].read_text(errors='replace')[:6000]}"

    def _descendants(self) -> list[Descendant]:
        return descendants(excluding=self._earlier)

    def _end_orphans(self) -> bool:
        """Ends only our own children, whose ids cannot be reused before we reap them. Theirs then become ours."""
        orphans = [process.pid for process in self._descendants() if process.parent == os.getpid()]
        for pid in orphans:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        return not orphans

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
