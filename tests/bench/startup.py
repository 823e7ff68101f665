"""What a profiler adds to the start and exit of a program that does nothing."""

import contextlib
import os
import resource
import statistics
import time
from collections.abc import Iterable

import windows
from harness import Process, Sandbox
from measures import START_CPU, START_TIME, Measures
from profilers import DEFAULTS, NONE, Rates
from trial import Trial

LAUNCHES = 3


def timed(sandbox: Sandbox, argv: Iterable[object]) -> tuple[Process, float, float]:
    """The finished process, its seconds, and its peak RSS in MB."""
    start = time.monotonic()
    process = sandbox.start(argv)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - start
    process.popen.returncode = os.waitstatus_to_exitcode(status)
    return process.wait(), seconds, usage.ru_maxrss * 1024 / 1e6


def children_seconds() -> float:
    """The CPU time of all ended children. An exporter that outlives its JVM becomes one."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def launch(trial: Trial) -> tuple[float, float]:
    trial.prepare_store()
    command = trial.command("Empty", [], Rates())
    cpu = children_seconds()
    process, seconds, _ = timed(trial.sandbox, command)
    trial.sandbox.jvms.append(process)
    trial.sandbox.settle()
    cpu = children_seconds() - cpu

    recordings = trial.profiler.recordings(trial.sandbox)
    if trial.profiler is DEFAULTS:
        # Only a machine so loaded that the JVM outlives min.uptime lets it store anything.
        assert not recordings or seconds > 1, "a JVM that ended at once has stored a window"
    elif trial.profiler is not NONE:
        assert next(windows.chunks(trial), None), f"{trial.profiler.name} has written no recording"
    assert trial.smoke or not process.messages(), f"ringprof has complained: {process}"
    for path in recordings:
        path.unlink()
    return seconds, cpu


def startup(trial: Trial) -> Measures:
    # The sandbox sets min.uptime to 0.
    if trial.profiler is DEFAULTS:
        del trial.sandbox.env["RINGPROF_MIN_UPTIME"]
    times, cpus = zip(*(launch(trial) for _ in range(1 if trial.smoke else LAUNCHES)), strict=True)
    return {START_TIME: 1000 * statistics.median(times), START_CPU: 1000 * statistics.median(cpus)}
