"""The direct account: what a profiler spent between two readings."""

import contextlib
import re
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measures import COST, CPU, SIGNALS, Measures
from stopwatch import Totals

# A thread that names none is called java, like the main thread, which only waits.
PROFILER_THREADS = re.compile(r"java$|ringprof|Async-profiler|JFR")
WORKLOAD_THREADS = re.compile(r"load$|http-nio|ForkJoinPool")


def process_ns(pid: int) -> int:
    # The id of a process's CPU clock, as clock_getcpuclockid makes it on Linux.
    return time.clock_gettime_ns(~pid << 3 | 2)


def threads_ns(pid: int, names: re.Pattern[str]) -> Counter[str]:
    """CPU time by thread id."""
    spent: Counter[str] = Counter()
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if names.match((task / "comm").read_text()):
                spent[task.name] = int((task / "schedstat").read_text().split()[0])
    return spent


@dataclass(frozen=True)
class Reading:
    epoch: float
    jvm_ns: int
    exporter_ns: int
    operations: int
    stopwatch: Totals
    profiler_threads: Counter[str]
    # The agent's own, for ringprof.
    counters: Counter[str]


def whole_cpu(before: Reading, after: Reading) -> Measures:
    spent = after.jvm_ns - before.jvm_ns + after.exporter_ns - before.exporter_ns
    return {CPU: spent / 1e7 / (after.epoch - before.epoch)}


def account(before: Reading, after: Reading, idle: bool) -> Measures:
    """As shares of the JVM's CPU time, or of a core if it is idle."""
    process = after.jvm_ns - before.jvm_ns
    whole, unit = ((after.epoch - before.epoch) * 1e9, "% of a core") if idle else (process, "% of the process's CPU")
    signals, handlers, callbacks = (new - old for new, old in zip(after.stopwatch, before.stopwatch, strict=True))
    counted = after.counters - before.counters
    threads = (after.profiler_threads - before.profiler_threads).total()
    exporter = after.exporter_ns - before.exporter_ns + counted["cost.unwind_tables_ns"]
    parts = {} if idle else {"Signal handlers": handlers, "JVMTI callbacks": callbacks}
    parts["The profiler's threads"] = threads
    if after.counters:
        parts |= {
            "The exporter": exporter,
            "By the agent's count: handlers and all hooks": counted["cost.handlers_ns"],
            "By the agent's count: its thread": counted["cost.agent_thread_ns"],
            "By the agent's count: the exporter": counted["cost.exporter_ns"],
        }
    measures = {f"{part}, {unit}": 100 * spent / whole for part, spent in parts.items()}
    if not idle:
        # The agent also times hooks that the stopwatch cannot reach, so the larger figure serves.
        measures[COST] = 100 * (max(handlers + callbacks, counted["cost.handlers_ns"]) + threads + exporter) / whole
        measures[SIGNALS] = signals * 1e9 / process
    if after.counters:
        measures["Time slowed by `budget.cpu`, s"] = counted["budget.limited_ns"] / 1e9
        measures["Samples lost"] = sum(count for name, count in counted.items() if name.startswith("lost."))
    return measures
