"""One run of a workload."""

from dataclasses import dataclass

from harness import Jvm
from profilers import Profiler

# A measure's name, with its unit, and its value in one run.
Measures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """One run. Without a profiler it is the baseline. A smoke run is cut short, and its figures mean nothing."""

    jvm: Jvm
    profiler: Profiler | None
    smoke: bool

    def require_samples(self, type: str, frame: str) -> None:
        """A profiler that saw nothing must not pass for a cheap one."""
        if self.profiler and not self.profiler.profile(self.jvm.sandbox, type).under(frame):
            raise AssertionError(f"{self.profiler.name} has no {type} sample under {frame}")
