"""What is run and what is measured. To add a workload, write a function and list it in WORKLOADS."""

import array
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import reading
from harness import native_library, tools
from harness.jvm import JAVAC_MAIN
from harness.paths import PROGRAMS
from profilers import PROFILERS, AsyncProfiler, Profiler, Rates, Ringprof
from trial import Measures, Trial

HANDLER_SLOTS = 1 << 18
WINDOW_SECONDS = 15


@dataclass(frozen=True)
class Workload:
    description: str
    run: Callable[[Trial], Measures]
    # Whether it also runs with no profiler, and is reported as what each profiler adds to that.
    has_baseline: bool = False
    profilers: tuple[Profiler, ...] = tuple(PROFILERS)


def javac(trial: Trial) -> Measures:
    assert trial.profiler
    sandbox = trial.jvm.sandbox
    slots = sandbox.dir / "handler-times"
    slots.write_bytes(bytes(4 * HANDLER_SLOTS))
    shim = {"LD_PRELOAD": native_library(Path(__file__).with_name("handler_clock.c")), "HANDLER_CLOCK_FILE": slots}
    sources = [PROGRAMS / "Spin.java"] if trial.smoke else tools.javac_sources()
    trial.jvm.javac(sources, env=shim, **trial.profiler.arguments(sandbox, Rates()))
    trial.require_samples("cpu", f"{JAVAC_MAIN}.main")
    micros = [nanos / 1000 for nanos in array.array("I", slots.read_bytes()) if nanos]
    assert micros, f"no call of the handler of {trial.profiler.name} was seen"
    return {
        "mean time in the handler, us": statistics.fmean(micros),
        "median time in the handler, us": statistics.median(micros),
        "99th percentile, us": statistics.quantiles(micros, n=100)[-1],
        "calls of the handler": len(micros),
    }


def cpu_seconds(pids: list[int]) -> float:
    # The id of a process's CPU clock, as clock_getcpuclockid makes it on Linux.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def parked(trial: Trial) -> Measures:
    sandbox = trial.jvm.sandbox
    arguments = trial.profiler.arguments(sandbox, Rates(wall="100ms")) if trial.profiler else {"agent": None}
    process = trial.jvm.start("IdleCrowd", 2000, 30, **arguments)
    process.wait_for("ready")
    # After start-up's compiling and unwind tables, one window's length holds the storing of exactly one window.
    warm_up, seconds = (0.3, 0.3) if trial.smoke else (5, WINDOW_SECONDS)
    time.sleep(warm_up)
    pids = [process.pid, *sandbox.exporters()]
    start, cpu_start = time.monotonic(), cpu_seconds(pids)
    time.sleep(seconds)
    share = (cpu_seconds(pids) - cpu_start) / (time.monotonic() - start)
    process.wait()
    trial.require_samples("wall", "IdleCrowd.descend")
    return {"CPU of the JVM and any exporter, % of a core": 100 * share}


WORKLOADS = {
    "javac": Workload("javac on Commons Math and Commons Lang; CPU samples each 10 ms", javac),
    "parked": Workload("2,000 threads parked 30 calls deep; CPU samples each 10 ms, wall each 100 ms", parked, True),
    "store": Workload("top on 256 MiB of javac's windows", reading.store, profilers=(Ringprof(),)),
    "convert": Workload(
        "async-profiler's recording of javac to collapsed stacks, by each one's tool; start-up included",
        reading.convert,
        profilers=(Ringprof(), AsyncProfiler("newest")),
    ),
}
