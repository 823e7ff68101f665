"""The targets, and whether the intervals show them to hold."""

from collections.abc import Iterator
from typing import NamedTuple

import measures
from results import Estimate, Results, Series, all_in, less, mean, plus, ratio, trimmed_mean

BUSY = ("javac", "h2", "web", "virtual")
# The bound on memory that docs/cost.md states.
BOUND_MB, BOUND_MB_PER_THREAD = 14, 0.0015
# What grows tenfold, from which workload to which.
SCALINGS = {
    "threads": ("scaling-base", "scaling-threads"),
    "stack depth": ("scaling-base", "scaling-depth"),
    "classes": ("scaling-base", "scaling-classes"),
    "sampling rate": ("scaling-slow", "scaling-fast"),
}


class Row(NamedTuple):
    measure: str
    ours: str
    other: str
    target: str
    result: str
    verdict: str


def verdict(estimate: Estimate, limit: float) -> str:
    if estimate.margin is None:
        return "no interval"
    if estimate.value + estimate.margin <= limit:
        return "met"
    return "missed" if estimate.value - estimate.margin > limit else "within the noise"


def shown(series: Series) -> str:
    estimate = mean(series)
    return estimate.text() if estimate else ""


def at_most(label: str, ours: Series, limit: float) -> Iterator[Row]:
    if estimate := mean(ours):
        yield Row(label, estimate.text(), "", f"at most {limit:g}", "", verdict(estimate, limit))


def against(label: str, ours: Series, theirs: Series, whose: str, limit: float) -> Iterator[Row]:
    """The verdict comes from the difference, whose interval holds even if the divisor is uncertain."""
    if excess := mean(less(ours, theirs, limit)):
        result = ratio(ours, theirs)
        other, target = f"{shown(theirs)} ({whose})", f"ratio at most {limit:g}"
        yield Row(label, shown(ours), other, target, result.text() if result else "", verdict(excess, 0))


def beside_peer(results: Results) -> Iterator[Row]:
    def compare(label: str, workload: str, measure: str, limit: float, ours: str, peer: str = "async") -> Iterator[Row]:
        series = results.added if measure in measures.ADDED else results.series
        sides = series(workload, ours, measure), series(workload, peer, measure)
        return against(label, *sides, results.profilers.get(peer, ""), limit)

    yield from compare("Mean time in the handler on javac, µs", "javac-cpu", measures.HANDLER_TIME, 0.35, "ringprof")
    for ours, how in ("defaults", "defaults"), ("storing", "defaults, `min.uptime=0`"), ("ringprof", "equal sources"):
        yield from compare(f"Added to start plus exit, ms: {how}", "startup", measures.START_TIME, 0.5, ours)
    both = ("ringprof", "equal sources"), ("defaults", "defaults")
    for workload in "idle", "parked", *BUSY:
        for ours, how in both:
            yield from compare(f"Added memory, MB: `{workload}`, {how}", workload, measures.MEMORY, 1, ours)
    for ours, how in both:
        for peer in "async", "async-thinned":
            label = f"Added CPU with 2,000 parked threads, % of a core: {how}"
            yield from compare(label, "parked", measures.CPU, 0.5, ours, peer)
    yield from compare("A window of javac under zstd, CPU only, KB", "javac-cpu", measures.WINDOW_SIZE, 1, "ringprof")


def at_defaults(results: Results) -> Iterator[Row]:
    for workload in BUSY:
        for measure, how in (measures.COST, "without"), (measures.COST_WITH_FLOOR, "with"):
            label = f"All costs at the defaults, % of the process's CPU: `{workload}`, {how} the floor"
            yield from at_most(label, results.series(workload, "defaults", measure), 0.5)
    for measure in measures.P99_SPIKE, measures.WORST_SPIKE:
        control = shown(results.series("web", "none", measure))
        for row in at_most(measure, results.series("web", "defaults", measure), 1):
            yield row._replace(other=control and f"{control} (no profiler)")
    added = results.added("malloc", "defaults", measures.MALLOC_PAIR)
    yield from at_most("Added to a malloc and its free, ns", added, 5)
    for measure in measures.SWITCH_ADDED.values():
        yield from at_most(measure, results.series("context", "defaults", measure), 50)
    for measure in measures.VIRTUAL_COSTS.values():
        ours, empty = (results.series("virtual-costs", key, measure) for key in ("storing", "empty"))
        yield from against(measure, ours, empty, results.profilers.get("empty", ""), 1.15)


def fixed_costs(results: Results) -> Iterator[Row]:
    yield from at_most("Added to start plus exit, ms", results.added("startup", "defaults", measures.START_TIME), 7)
    for workload, limit in ("idle", 0.02), ("parked", 0.15):
        added = results.added(workload, "defaults", measures.CPU)
        yield from at_most(f"Added CPU, % of a core: `{workload}`", added, limit)
    # A busy JVM's own size varies by more than the agent adds, and the agent's tables are all touched from the start.
    resting = results.series("idle", "defaults", measures.EXPORTER_MEMORY)
    in_the_jvm = less(results.added("idle", "defaults", measures.MEMORY), resting)
    peak = less(in_the_jvm, results.series("javac-sending", "defaults", measures.EXPORTER_PEAK), -1)
    yield from at_most("Added memory at a window's end, with an endpoint, MB", peak, 18)


def scaling(results: Results) -> Iterator[Row]:
    for what, workloads in SCALINGS.items():
        for measure, label in (
            (measures.COST_WITH_FLOOR, "all costs with the floor, %"),
            (measures.HANDLER_TIME, "time in the handler, µs"),
        ):
            small, large = (results.series(each, "ringprof", measure) for each in workloads)
            yield from against(f"Ten times the {what}: {label}", large, small, "before", 10)
        small, large = (results.added(each, "ringprof", measures.MEMORY) for each in workloads)
        yield from against(f"Ten times the {what}: added memory, MB", large, small, "before", 10)
        bound = BOUND_MB + BOUND_MB_PER_THREAD * (2000 if what == "threads" else 200)
        yield from at_most(f"Ten times the {what}: added memory against its bound, MB", large, bound)


def history(results: Results) -> Iterator[Row]:
    limits = {measures.WEEK_SIZE: 256, measures.WEEK_ERROR: 2, measures.WEEK_TOP: 2, measures.WEEK_QUERY: 0.2}
    for measure, limit in limits.items():
        yield from at_most(measure, results.series("store", "ringprof", measure), limit)


def paired(results: Results) -> Iterator[Row]:
    for workload, runs in results.paired.items():
        if ours := runs.get("defaults"):
            label, cost = f"All in at the defaults, % more CPU for an operation: `{workload}`", all_in(ours)
            yield Row(label, cost.text(), "", "at most 0.5", "", verdict(cost, 0.5))
        if ours and measures.PAIRED_P99 in ours:
            label, slower = (
                f"p99 latency at the defaults, % more: `{workload}`",
                trimmed_mean(ours[measures.PAIRED_P99]),
            )
            yield Row(label, slower.text(), "", "at most 1", "", verdict(slower, 1))
        if "ringprof" in runs and "async" in runs:
            label = f"All in for CPU samples alone, % more CPU for an operation: `{workload}`"
            cost, theirs = all_in(runs["ringprof"]), all_in(runs["async"])
            other = f"{theirs.text()} ({results.profilers['async']})"
            yield Row(label, cost.text(), other, "ratio at most 0.6", "", verdict(plus(cost, theirs, -0.6), 0))


def rows(results: Results) -> list[Row]:
    """Only the targets whose runs are there."""
    kinds = paired, fixed_costs, beside_peer, at_defaults, scaling, history
    return [row for kind in kinds for row in kind(results)]
