"""The profilers to compare, each set to sample the same things at the same rates."""

from dataclasses import dataclass
from typing import Any, Protocol

from harness import Profile, Sandbox, tools


@dataclass(frozen=True)
class Rates:
    """Periods, such as 10ms. No wall period means no wall samples."""

    cpu: str = "10ms"
    wall: str | None = None


class Profiler(Protocol):
    @property
    def name(self) -> str: ...

    def arguments(self, sandbox: Sandbox, rates: Rates) -> dict[str, Any]:
        """For Jvm.start."""

    def profile(self, sandbox: Sandbox, type: str) -> Profile:
        """What it recorded, once the JVM has ended."""


class Ringprof:
    name = "ringprof"

    def arguments(self, sandbox: Sandbox, rates: Rates) -> dict[str, Any]:
        wall = {"wall.throttle": rates.wall} if rates.wall else {"wall.enabled": "false"}
        return {"settings": {"cpu.throttle": rates.cpu, **wall}}

    def profile(self, sandbox: Sandbox, type: str) -> Profile:
        return sandbox.profile(type)


@dataclass(frozen=True)
class AsyncProfiler:
    release: str

    @property
    def name(self) -> str:
        return f"async-profiler {self.release}"

    def arguments(self, sandbox: Sandbox, rates: Rates) -> dict[str, Any]:
        # ctimer is its engine on per-thread CPU timers, like ours. Its perf engine would also collect kernel frames.
        options = f"start,event=ctimer,interval={rates.cpu},file={sandbox.dir}/peer.jfr"
        wall = f",wall={rates.wall}" if rates.wall else ""
        return {"agent": None, "flags": [f"-agentpath:{tools.async_profiler(self.release)}={options}{wall}"]}

    def profile(self, sandbox: Sandbox, type: str) -> Profile:
        return tools.Converter().profile(sandbox.dir / "peer.jfr", f"--{type}")


PROFILERS: list[Profiler] = [Ringprof(), AsyncProfiler("4.5"), AsyncProfiler("newest")]
