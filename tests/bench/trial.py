"""One run of a workload under one profiler."""

import functools
import shutil
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness import Jdk, Jvm, Process, Profile, Sandbox, tools, wait_until
from harness.build import cached, compile_java, program_classpath
from harness.paths import AGENT, EXPORTER
from harness.sandbox import Environment
from profilers import FIRST_RUN, NONE, Profiler, Rates, Ringprof

HERE = Path(__file__).parent


@functools.cache
def classpath(jdk: Jdk) -> list[Path]:
    """The benchmark's own programs, the libraries that some of them use, and the tests' programs."""
    jars = [tools.installed(f"maven/{name}.jar", "maven") for name in ("h2", "async-profiler-newest")]
    used = [*jars, *tools.tomcat(), *program_classpath(jdk)]
    sources = sorted((HERE / "programs").glob("*.java"))
    return [compile_java("bench", sources, jdk, 21, used), *used]


@functools.cache
def unwind_tables(jdk: Jdk) -> Path:
    """The tables that a store holds once a JVM has run with it."""

    def build(folder: Path) -> None:
        (folder / "run").mkdir()
        with Sandbox(folder / "run") as sandbox:
            process = Trial(Jvm(sandbox, jdk), FIRST_RUN).start("Swarm", [100])
            process.wait_for("ready")
            wait_until(lambda: tables_are_built(sandbox), "the unwind tables")
            process.wait()
            sandbox.settle()
            (sandbox.store / ".unwind").rename(folder / "tables")

    return cached("bench-tables", [AGENT, EXPORTER], jdk, build) / "tables"


def tables_are_built(sandbox: Sandbox) -> bool:
    """Those of libjvm and libc are there, and the builder's CPU time stands still."""

    def spent() -> int:
        return int(sandbox.jvm_status()["counters"]["cost.unwind_tables_ns"])

    before = spent()
    time.sleep(0.5)
    return len(list(sandbox.store.glob(".unwind/*.v*"))) >= 2 and spent() == before


@dataclass(frozen=True)
class Trial:
    """A smoke run is cut short, and its figures mean nothing."""

    jvm: Jvm
    profiler: Profiler
    smoke: bool = False
    # The length of a steady workload's measured period.
    seconds: int = 15
    # Shared by the runs that go side by side.
    together: threading.Barrier = field(default_factory=lambda: threading.Barrier(1))

    @property
    def sandbox(self) -> Sandbox:
        return self.jvm.sandbox

    def prepare_store(self) -> None:
        if isinstance(self.profiler, Ringprof) and not self.profiler.has_tables:
            shutil.rmtree(self.sandbox.store, ignore_errors=True)
        elif isinstance(self.profiler, Ringprof) and not self.sandbox.store.exists():
            self.sandbox.store.mkdir(mode=0o700)
            shutil.copytree(unwind_tables(self.jvm.jdk), self.sandbox.store / ".unwind")

    def command(self, main: str, args: Iterable[object], rates: Rates, flags: Iterable[str] = ()) -> list[object]:
        """Runs a class of programs/ under the profiler."""
        paths = classpath(self.jvm.jdk)
        # The JVM opens every jar as it starts, which would pad the time of the empty program.
        joined = ":".join(map(str, paths[:1] if main == "Empty" else paths))
        return [self.jvm.jdk.java, *flags, *self.profiler.flags(self.sandbox, rates), "-cp", joined, main, *args]

    def start(
        self,
        main: str,
        args: Iterable[object],
        rates: Rates | None = None,
        flags: Iterable[str] = (),
        env: Environment | None = None,
    ) -> Process:
        self.prepare_store()
        process = self.sandbox.start(self.command(main, args, rates or Rates(), flags), env)
        self.sandbox.jvms.append(process)
        return process

    def profile(self, type: str) -> Profile:
        """In nanoseconds, whichever profiler recorded it."""
        recordings = self.profiler.recordings(self.sandbox)
        assert recordings, f"{self.profiler.name} has written no recording"
        return self.sandbox.profile(type, *recordings)

    def require_samples(self, type: str, frame: str, seconds: float = 0) -> float:
        """A profiler that saw too little must not pass for a cheap one. Returns the seconds under the frame."""
        if self.profiler is NONE:
            return 0
        seen = self.profile(type).under(frame) / 1e9
        assert seen > seconds, f"{self.profiler.name} has {seen:.2f} s of {type} under {frame}, not {seconds:.2f}"
        return seen
