"""A program that runs on, measured over whole windows. One run gives every measure that applies to it."""

import array
import time
from collections import Counter
from dataclasses import dataclass, field, replace

import costs
import web
import windows
from harness import Process, Sandbox, wait_until
from harness.receiver import Receiver
from measures import CPU_PER_OPERATION, THROUGHPUT, Measures
from memory import memory
from profilers import DEFAULTS, NONE, Rates, Ringprof
from stopwatch import Stopwatch, Totals
from trial import Trial

# A profile must have this share of the time that is known to be in the workload, under the workload's frame.
LEAST_SEEN = 0.1
# The CPU time after which a smoke run's profile cannot be empty, however loaded the machine.
SMOKE_WORK_NS = 250_000_000
# From the end of the period to the next run.
WIND_DOWN_SECONDS = 1.5


def sleep_until(epoch: float) -> None:
    time.sleep(max(0, epoch - time.time()))


def operations(sandbox: Sandbox) -> int:
    """As the program has counted them so far."""
    path = sandbox.dir / "operations"
    return sum(array.array("q", path.read_bytes())) if path.exists() else 0


@dataclass(frozen=True)
class Steady:
    main: str
    args: tuple[object, ...]
    frame: str
    rates: Rates = field(default_factory=Rates)
    # Seconds from the JVM's start to the period. None lets the first window pass.
    warm_up: float | None = 5
    # Whether the period is one window of `rates`, whatever --seconds says.
    fixed: bool = False
    heap_mb: int = 512
    flags: tuple[str, ...] = ()
    idle: bool = False
    under_wrk: bool = False
    # Whether ringprof has an endpoint, on loopback.
    sends: bool = False
    # Whether the handler's time and the size are those of the JVM's first window.
    from_start: bool = False
    smoke_args: tuple[object, ...] | None = None

    def timing(self, seconds: int) -> tuple[float, int, float]:
        """The warm-up, the window, and the period, which is whole windows."""
        window = self.rates.window if self.fixed else min(self.rates.window, seconds)
        period = window if self.fixed else round(seconds / window) * window
        return window + 2 if self.warm_up is None else self.warm_up, window, period

    def duration(self, seconds: int) -> float:
        warm_up, _, period = self.timing(seconds)
        return warm_up + period + WIND_DOWN_SECONDS

    def jvm_flags(self, smoke: bool) -> list[str]:
        heap = [f"-Xms{self.heap_mb}m", f"-Xmx{self.heap_mb}m", "-XX:+UseG1GC"]
        return [*heap, *self.flags, "-XX:TieredStopAtLevel=1" if smoke else "-XX:+AlwaysPreTouch"]

    def arguments(self, smoke: bool) -> tuple[object, ...]:
        return self.smoke_args if smoke and self.smoke_args else self.args

    def __call__(self, trial: Trial) -> Measures:
        if not self.sends:
            return Run(self, trial).measure()
        with Receiver() as receiver:
            trial.sandbox.env["RINGPROF_OTLP_ENDPOINT"] = receiver.endpoint
            measures = Run(self, trial).measure()
        assert receiver.windows(), "no window has been sent"
        return measures


class Run:
    def __init__(self, workload: Steady, trial: Trial) -> None:
        self.workload, self.trial, self.sandbox = workload, trial, trial.sandbox
        self.warm_up, window, self.period = workload.timing(trial.seconds)
        if trial.smoke:
            self.warm_up, window, self.period = 0, 1, 1.2 if workload.under_wrk or workload.idle else 0.3
        self.rates = replace(workload.rates, window=window)
        # On an idle JVM the whole CPU time tells the cost, and the stopwatch's own would count against a peer.
        self.stopwatch = None if workload.idle else Stopwatch(self.sandbox)
        self.started = time.time()
        self.process = self.start()
        self.process.wait_for("ready")
        self.exporter: int | None = None
        if isinstance(trial.profiler, Ringprof):
            self.exporter = wait_until(lambda: self.sandbox.jvm_status()["exporter_pid"], "the exporter")

    def start(self) -> Process:
        workload, smoke = self.workload, self.trial.smoke
        flags = workload.jvm_flags(smoke) + (self.stopwatch.flags if self.stopwatch else [])
        args = workload.arguments(smoke)
        return self.trial.start(workload.main, args, self.rates, flags, self.stopwatch.env if self.stopwatch else None)

    def counters(self) -> Counter[str]:
        return Counter(self.sandbox.jvm_status()["counters"] if self.exporter else {})

    def read(self) -> costs.Reading:
        """The clocks come first: asking for the counters wakes the exporter, which so pays for one such question."""
        return costs.Reading(
            time.time(),
            costs.process_ns(self.process.pid),
            costs.process_ns(self.exporter) if self.exporter else 0,
            operations(self.sandbox),
            self.stopwatch.totals() if self.stopwatch else Totals(0, 0, 0),
            costs.threads_ns(self.process.pid, costs.PROFILER_THREADS),
            self.counters(),
        )

    def work_ns(self) -> int:
        assert self.process.running, f"ended early: {self.process}"
        return costs.threads_ns(self.process.pid, costs.WORKLOAD_THREADS).total()

    def wait_for_warm_up(self) -> None:
        end = self.started + self.warm_up
        if self.trial.profiler is DEFAULTS and 2 < self.warm_up < self.rates.window:
            # The first window pays once for symbols. A query closes it, so the period holds the end of the second.
            sleep_until(end - 1)
            self.sandbox.ringprof("top", self.process.pid)
            end = max(end, time.time() + 0.5)
        sleep_until(end)

    def hold_period(self) -> tuple[costs.Reading, costs.Reading]:
        self.wait_for_warm_up()
        self.trial.together.wait()
        before, work = self.read(), self.work_ns() if self.trial.smoke else 0
        sleep_until(before.epoch + self.period)
        if self.trial.smoke and not self.workload.idle:
            wait_until(lambda: self.work_ns() - work > SMOKE_WORK_NS, "the workload to run")
        after = self.read()
        self.trial.together.wait()
        return before, after

    def memory(self) -> Measures:
        """What malloc keeps of the compilers' finished work differs from run to run by more than a profiler adds."""
        if not self.trial.smoke or self.workload.under_wrk:
            jcmd = self.trial.jvm.jdk.tool("jcmd")
            self.sandbox.start([jcmd, self.process.pid, "System.trim_native_heap"]).wait()
        return memory(self.process.pid, self.exporter, self.sandbox.rings)

    def check_profile(self, work_ns: int, seconds: float) -> Measures:
        trial, workload = self.trial, self.workload
        least = 0 if trial.smoke else LEAST_SEEN
        assert not self.process.messages() or self.rates.perf, f"ringprof has complained: {self.process}"
        if not workload.idle:
            seen = trial.require_samples("cpu", workload.frame, least * work_ns / 1e9)
            return {"The workload's CPU time that is under its frame, %": seen * 1e11 / work_ns}
        if trial.profiler.samples_wall(self.rates):
            trial.require_samples("wall", workload.frame, least * seconds * int(str(workload.args[0])))
        else:
            assert trial.profiler is NONE or next(windows.chunks(trial), None), "there is no recording"
        return {}

    def window_ends(self, start: float, end: float) -> list[float]:
        """With no profiler, moments as far into the run serve as the control."""
        if self.trial.profiler is NONE:
            ends = [self.started + step for step in range(0, int(end - self.started) + 1, self.rates.window)]
        else:
            ends = [chunk.end for chunk in windows.chunks(self.trial)]
        return [moment for moment in ends if start <= moment < end]

    def measure(self) -> Measures:
        workload, trial = self.workload, self.trial
        wrk = web.Wrk(self.sandbox, self.process) if workload.under_wrk else None
        before, after = self.hold_period()
        requests = wrk.stop(before.epoch, after.epoch) if wrk else []
        measures = self.memory()
        trial.together.wait()
        work_ns = self.work_ns()
        self.process.wait()
        seconds = after.epoch - before.epoch
        coverage = self.check_profile(work_ns, seconds)

        ends = self.window_ends(before.epoch, after.epoch)
        done = len(requests) or after.operations - before.operations
        assert done or workload.idle or trial.smoke, "the workload has done nothing"
        if workload.idle:
            measures |= costs.whole_cpu(before, after)
        elif done:
            spent = after.jvm_ns - before.jvm_ns + after.exporter_ns - before.exporter_ns
            measures |= {THROUGHPUT: done / seconds, CPU_PER_OPERATION: spent / 1000 / done}
        measures |= web.latencies(requests, ends)
        if trial.profiler is NONE:
            return measures
        if self.stopwatch:
            assert after.stopwatch.signals, f"no call of the handler of {trial.profiler.name} was seen"
            first = 0 if workload.from_start else before.stopwatch.signals
            measures |= self.stopwatch.handler_times(first, after.stopwatch.signals)
        if workload.from_start:
            measures |= windows.first_size(trial, self.rates.window)
        measures |= costs.account(before, after, workload.idle) | coverage
        return measures | {"Windows that ended in the period": len(ends)}
