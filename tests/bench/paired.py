"""Two JVMs run one load on the same cores and take turns at being profiled, so that noise and the JIT's luck cancel."""

import bisect
import contextlib
import functools
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import costs
import web
from harness import wait_until
from measures import PAIRED_CPU, PAIRED_EXPORTER, PAIRED_LIMITED, PAIRED_P99, Pairs
from profilers import NONE, Rates, Ringprof
from steady import LEAST_SEEN, SMOKE_WORK_NS, Steady, operations, sleep_until
from trial import Trial

TURN = 2.5
# Before each turn, for the agent to see its file change and for its throttles to find their pace.
SETTLE = 1.25
# Each JVM is profiled for half of a window, so this one holds as many samples as a window of the default length.
WINDOW = 30
PAIRS_IN_A_WINDOW = round(WINDOW / (2 * (SETTLE + TURN)))
# They take in the first window's end, which pays once for symbols.
WARM_UP_PAIRS = PAIRS_IN_A_WINDOW + 1
# A profile that has more of the workload's time was not turned off for half of it.
MOST_SEEN = 0.7


class Reading(NamedTuple):
    epoch: float
    jvm_ns: int
    exporter_ns: int
    operations: int


class Turn(NamedTuple):
    """One JVM's."""

    before: Reading
    after: Reading


def duration(minutes: float) -> float:
    return (WARM_UP_PAIRS + measured_pairs(minutes)) * 2 * (SETTLE + TURN)


def measured_pairs(minutes: float) -> int:
    return max(1, round(minutes * 60 / WINDOW)) * PAIRS_IN_A_WINDOW


def effects(first: Sequence[float], second: Sequence[float]) -> list[float]:
    """What being profiled adds in each pair of turns, in percent. The first JVM is profiled in the even turns."""
    ratios = [ours / theirs for ours, theirs in zip(first, second, strict=True)]
    return [100 * (math.sqrt(even / odd) - 1) for even, odd in zip(ratios[::2], ratios[1::2], strict=True)]


def exporter_shares(first: Sequence[Turn], second: Sequence[Turn]) -> list[float]:
    """For each window's length, both exporters' time over the CPU time that was profiled, which is half of all."""
    step = min(2 * PAIRS_IN_A_WINDOW, len(first) - 1)
    shares = []
    for start in range(0, len(first) - step, step):
        spans = [Turn(turns[start].after, turns[start + step].after) for turns in (first, second)]
        exporters = sum(after.exporter_ns - before.exporter_ns for before, after in spans)
        shares.append(200 * exporters / sum(after.jvm_ns - before.jvm_ns for before, after in spans))
    return shares


class Side:
    """One of the two JVMs."""

    def __init__(self, workload: Steady, trial: Trial, rates: Rates) -> None:
        self.workload, self.trial, self.rates = workload, trial, rates
        self.turns: list[Turn] = []
        self.exporter: int | None = None
        self.wrk: web.Wrk | None = None
        self.requests: list[tuple[float, float]] = []
        self.work_ns = 0
        self.limited_ns = 0
        trial.prepare_store()
        flags = [*workload.jvm_flags(trial.smoke), *trial.profiler.prepare_turns(trial.sandbox, rates)]
        self.process = replace(trial, profiler=NONE).start(workload.main, workload.arguments(trial.smoke), flags=flags)

    def await_start(self) -> None:
        self.process.wait_for("ready")
        if isinstance(self.trial.profiler, Ringprof):
            self.exporter = wait_until(lambda: self.trial.sandbox.jvm_status()["exporter_pid"], "the exporter")
        if self.workload.under_wrk:
            self.wrk = web.Wrk(self.trial.sandbox, self.process)

    def workers(self) -> dict[str, int]:
        assert self.process.running, f"ended early: {self.process}"
        return costs.threads_ns(self.process.pid, costs.WORKLOAD_THREADS)

    def switch(self, on: bool) -> None:
        """Also puts the n-th worker on the n-th core, anew each time because pools grow."""
        self.trial.profiler.switch(self.trial.sandbox, self.process, self.rates, on)
        cores = sorted(os.sched_getaffinity(0))
        for number, thread in enumerate(sorted(map(int, self.workers()))):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, {cores[number % len(cores)]})

    def read(self) -> Reading:
        exporter = costs.process_ns(self.exporter) if self.exporter else 0
        return Reading(time.time(), costs.process_ns(self.process.pid), exporter, operations(self.trial.sandbox))

    def has_worked(self, since: Reading) -> bool:
        now = self.read()
        done = bool(self.wrk) or now.operations > since.operations
        return done and now.jvm_ns - since.jvm_ns > SMOKE_WORK_NS

    def budget_limited_ns(self) -> int:
        return int(self.trial.sandbox.jvm_status()["counters"]["budget.limited_ns"]) if self.exporter else 0

    def stop(self) -> None:
        self.switch(False)
        self.work_ns = sum(self.workers().values())
        if self.wrk:
            self.requests = sorted(self.wrk.stop(0, math.inf))
        self.process.wait()
        assert not self.process.messages(), f"ringprof has complained: {self.process}"

    def check_profile(self, always_on: bool) -> None:
        least = 0 if self.trial.smoke else LEAST_SEEN / 2 * self.work_ns / 1e9
        share = self.trial.require_samples("cpu", self.workload.frame, least) * 1e9 / self.work_ns
        assert share < MOST_SEEN or always_on or self.trial.smoke, f"{share:.0%} of the time was profiled, not half"

    def latencies(self, turn: Turn) -> list[float]:
        start, end = (bisect.bisect(self.requests, (reading.epoch, 0.0)) for reading in turn)
        return [took for _, took in self.requests[start:end]]

    def cpu_per_operation(self, turn: Turn) -> float:
        done = len(self.latencies(turn)) if self.wrk else turn.after.operations - turn.before.operations
        assert done or self.trial.smoke, "the workload has done nothing in a turn"
        return (turn.after.jvm_ns - turn.before.jvm_ns) / max(done, 1)


@dataclass(frozen=True)
class Paired:
    workload: Steady
    rates: Rates
    minutes: float

    def take_turns(self, sides: Sequence[Side], count: int) -> None:
        """By a fixed timetable, so that whole windows pass."""
        start = time.time()
        for number in range(count):
            for which, side in enumerate(sides):
                side.switch(which == number % 2)
            sleep_until(start + number * (SETTLE + TURN) + SETTLE)
            before = [side.read() for side in sides]
            sleep_until(max(start + (number + 1) * (SETTLE + TURN), before[0].epoch + TURN / 2))
            for side, reading in zip(sides, before, strict=True):
                side.turns.append(Turn(reading, side.read()))

    def take_smoke_turns(self, sides: Sequence[Side]) -> None:
        for number in range(2):
            for which, side in enumerate(sides):
                side.switch(which == number)
            time.sleep(SETTLE if sides[0].exporter else 0)
            before = [side.read() for side in sides]
            for side, reading in zip(sides, before, strict=True):
                wait_until(functools.partial(side.has_worked, reading), "the workload to run")
                side.turns.append(Turn(reading, side.read()))

    def __call__(self, trials: Sequence[Trial]) -> Pairs:
        profiler, smoke = trials[0].profiler, trials[0].smoke
        first, second = sides = [Side(self.workload, trial, replace(self.rates, window=WINDOW)) for trial in trials]
        for side in sides:
            side.await_start()
        if smoke:
            self.take_smoke_turns(sides)
        else:
            self.take_turns(sides, 2 * WARM_UP_PAIRS)
            for side in sides:
                side.limited_ns = side.budget_limited_ns()
                del side.turns[:-1]
            self.take_turns(sides, 2 * measured_pairs(self.minutes))
        limited = sum(side.budget_limited_ns() - side.limited_ns for side in sides)
        for side in sides:
            side.stop()
        always_on = isinstance(profiler, Ringprof) and profiler.against is not None
        for side in sides:
            side.check_profile(always_on)

        # The last turn of the warm-up only marks where the exporters' time begins.
        turns = {side: side.turns[0 if smoke else 1 :] for side in sides}
        pairs = {PAIRED_CPU: effects(*([side.cpu_per_operation(turn) for turn in turns[side]] for side in sides))}
        if self.workload.under_wrk:
            pairs[PAIRED_P99] = effects(
                *([web.p99(side.latencies(turn) or [1]) for turn in turns[side]] for side in sides)
            )
        if first.exporter:
            pairs[PAIRED_LIMITED] = [limited / 1e9]
        # With two configurations, each window holds the samples of both.
        if first.exporter and not always_on:
            pairs[PAIRED_EXPORTER] = exporter_shares(first.turns, second.turns)
        return pairs
