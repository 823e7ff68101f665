"""The profilers to compare, each set to sample the same things at the same rates where it can."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import Sandbox, native_library, tools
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

    def recordings(self, sandbox: Sandbox) -> list[Path]:
        """The JFR files that it wrote, once the JVM has ended."""
        return list(sandbox.dir.glob("peer.jfr"))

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

    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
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
        return [agent_option({"window": f"{rates.window}s", **({} if self.at_defaults else equal), **self.settings})]

    def recordings(self, sandbox: Sandbox) -> list[Path]:
        return sandbox.windows()


@dataclass(frozen=True)
class AsyncProfiler(Profiler):
    release: str = "newest"
    # In place of the workload's period.
    wall: int | None = None

    def flags(self, sandbox: Sandbox, rates: Rates) -> list[str]:
        wall = f",wall={self.wall or rates.wall}ms" if rates.wall else ""
        options = f"start,event={'cpu' if rates.perf else 'ctimer'},interval={rates.cpu}ms{wall}"
        output = f"chunktime={rates.window}s,file={sandbox.dir}/peer.jfr"
        return [f"-agentpath:{tools.async_profiler(self.release)}={options},{output}"]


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
