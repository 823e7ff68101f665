"""The profilers to compare, each set to sample the same things at the same rates where it can."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import Process, Sandbox, native_library, tools
from harness.jvm import agent_option
from harness.paths import ROOT


@dataclass(frozen=True)
class Rates:
    """Periods in ms, and the window in seconds. With `perf`, perf events take the CPU samples instead of timers."""

    cpu: int = 10
    wall: int | None = 100
    window: int = 15
    perf: bool = False


@dataclass(frozen=True)
class Profiler:
    """The base class is no profiler at all."""

    key: str
    name: str
    min_jdk: int = 21

    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        return []

    def prepare_turns(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        """Returns the flags of a JVM that `switch` can be used on."""
        return self.flags(sandbox, rates)

    def switch(self, sandbox: Sandbox, jvm: Process, rates: Rates, on: bool) -> None:
        """Begins or ends a JVM's turn at being profiled, within a second."""

    def recordings(self, sandbox: Sandbox) -> list[Path]:
        """The JFR files that it wrote, once the JVM has ended."""
        return list(sandbox.dir.glob("peer*.jfr"))

    def samples_wall(self, rates: Rates) -> bool:
        return rates.wall is not None


@dataclass(frozen=True)
class EmptyAgent(Profiler):
    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        return [f"-agentpath:{native_library('empty_agent.c')}"]


@dataclass(frozen=True)
class Ringprof(Profiler):
    # Whether it keeps its own rates and sources, instead of those of the peers.
    at_defaults: bool = False
    has_tables: bool = True
    settings: dict[str, object] = field(default_factory=dict, hash=False)
    # What the settings change to between a JVM's turns. None turns the agent off.
    against: dict[str, object] | None = field(default=None, hash=False)

    def options(self, rates: Rates) -> dict[str, object]:
        equal = {
            "cpu.throttle": f"{rates.cpu}ms",
            "cpu.engine": "perf" if rates.perf else "timer",
            **({"wall.throttle": f"{rates.wall}ms"} if rates.wall else {"wall.enabled": False}),
            "alloc.enabled": False,
            "lock.enabled": False,
            "exceptions.enabled": False,
            "native.enabled": False,
            "events": "none",
            # No peer slows down when it gets dear.
            "budget.cpu": "100%",
        }
        return {"window": f"{rates.window}s", **({} if self.at_defaults else equal), **self.settings}

    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        return [agent_option(self.options(rates))]

    def write_settings(self, sandbox: Sandbox, rates: Rates, changes: dict[str, object]) -> None:
        fresh = sandbox.config.with_suffix(".new")
        fresh.write_text("".join(f"{key} = {value}\n" for key, value in (self.options(rates) | changes).items()))
        fresh.rename(sandbox.config)

    def prepare_turns(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        self.write_settings(sandbox, rates, {})
        return [agent_option()]

    def switch(self, sandbox: Sandbox, jvm: Process, rates: Rates, on: bool) -> None:
        self.write_settings(sandbox, rates, {} if on else self.against or {"enabled": False})

    def recordings(self, sandbox: Sandbox) -> list[Path]:
        return sandbox.windows()


@dataclass(frozen=True)
class AsyncProfiler(Profiler):
    release: str = "newest"
    # In place of the workload's period.
    wall: int | None = None

    def start_command(self, rates: Rates, file: Path) -> str:
        wall = f",wall={self.wall or rates.wall}ms" if rates.wall else ""
        options = f"start,event={'cpu' if rates.perf else 'ctimer'},interval={rates.cpu}ms{wall}"
        return f"{options},chunktime={rates.window}s,file={file}"

    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        command = self.start_command(rates, sandbox.dir / "peer.jfr")
        return [f"-agentpath:{tools.async_profiler(self.release)}={command}"]

    def prepare_turns(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        return [*self.flags(sandbox, rates), "--enable-native-access=ALL-UNNAMED"]

    def switch(self, sandbox: Sandbox, jvm: Process, rates: Rates, on: bool) -> None:
        """It refuses to start or to stop twice, so it is always stopped first, if it runs."""
        library, stopped = tools.async_profiler(self.release), sandbox.dir / "stopped"
        if not stopped.exists():
            jvm.send_line(f"async\t{library}\tstop")
            stopped.touch()
        if on:
            jvm.send_line(f"async\t{library}\t{self.start_command(rates, sandbox.new_path('peer', '.jfr'))}")
            stopped.unlink()


@dataclass(frozen=True)
class FlightRecorder(Profiler):
    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        settings = [
            "+jdk.CPUTimeSample#enabled=true",
            "+jdk.CPUTimeSample#stackTrace=true",
            f"+jdk.CPUTimeSample#throttle={rates.cpu}ms",
        ]
        return [
            f"-XX:FlightRecorderOptions:stackdepth=2048,repository={sandbox.dir}",
            f"-XX:StartFlightRecording:settings=none,{','.join(settings)},filename={sandbox.dir}/peer.jfr",
        ]

    def switch(self, sandbox: Sandbox, jvm: Process, rates: Rates, on: bool) -> None:
        jvm.send_line(f"jfr\tjdk.CPUTimeSample#enabled\t{str(on).lower()}")

    def samples_wall(self, rates: Rates) -> bool:
        return False


def newest_async_profiler() -> str:
    pom = (ROOT / "tests/tools/pom.xml").read_text()
    pinned = re.search(r"<version>([^<]*)</version>\s*<destFileName>async-profiler-newest", pom)
    assert pinned, "pom.xml does not pin the newest async-profiler"
    return f"async-profiler {pinned[1]}"


NONE = Profiler("none", "no profiler")
EMPTY = EmptyAgent("empty", "an empty agent")
RINGPROF = Ringprof("ringprof", "ringprof")
DEFAULTS = Ringprof("defaults", "ringprof, defaults", at_defaults=True)
STORING = replace(DEFAULTS, key="storing", name="ringprof, defaults, `min.uptime=0`", settings={"min.uptime": "0s"})
FIRST_RUN = replace(STORING, key="first", name="The same, first run ever", has_tables=False)
ASYNC = AsyncProfiler("async", newest_async_profiler())
ASYNC_4_5 = AsyncProfiler("async-4.5", "async-profiler 4.5", release="4.5")
# ringprof takes at most 800 wall samples a second, which for 2,000 threads is one of each in 2.5 s.
ASYNC_THINNED = replace(ASYNC, key="async-thinned", name=f"{ASYNC.name}, wall 2.5 s", wall=2500)
JFR = FlightRecorder("jfr", "Flight Recorder", min_jdk=25)

PROFILERS = {
    each.key: each
    for each in (NONE, EMPTY, RINGPROF, DEFAULTS, STORING, FIRST_RUN, ASYNC, ASYNC_THINNED, ASYNC_4_5, JFR)
}
