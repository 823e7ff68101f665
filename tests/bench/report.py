"""Turns the results into Markdown: the targets, then a table for each workload."""

from collections.abc import Iterable, Iterator, Sequence

import measures
import targets
from measures import ADDED, COST, COST_WITH_FLOOR, FLOOR, RELATIVE, Pairs
from results import Results, all_in, change, mean, trimmed_mean


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def cell(results: Results, workload: str, profiler: str, measure: str) -> str:
    series, baseline = (results.series(workload, key, measure) for key in (profiler, "none"))
    if profiler != "none":
        if measure in ADDED and (added := mean(results.added(workload, profiler, measure))):
            return added.text("+")
        if measure in RELATIVE and (changed := change(series, baseline)):
            return f"{changed.text('+')} %"
    return targets.shown(series)


def workload_table(results: Results, workload: str) -> str:
    rounds = results.rounds[workload]
    keys = [key for key in results.profilers if any(key in runs for runs in rounds)]
    # The run with the most measures gives their order.
    fullest = sorted((run for runs in rounds for run in runs.values()), key=len, reverse=True)
    names = list(dict.fromkeys(name for run in fullest for name in run))
    if COST in names:
        names.insert(names.index(COST) + 1, COST_WITH_FLOOR)
    rows = [[name, *(cell(results, workload, key, name) for key in keys)] for name in names]
    # With no baseline, a column of absolute memory would pass for what was added.
    kept = [row for row in rows if any(row[1:]) and ("none" in keys or row[0] not in ADDED)]
    return table(["Measure", *(results.profilers[key] for key in keys)], kept)


def paired_row(name: str, pairs: Pairs) -> list[str]:
    exporter, p99 = pairs.get(measures.PAIRED_EXPORTER, []), pairs.get(measures.PAIRED_P99)
    limited = pairs.get(measures.PAIRED_LIMITED, [])
    return [
        name,
        str(len(pairs[measures.PAIRED_CPU])),
        trimmed_mean(pairs[measures.PAIRED_CPU]).text("+"),
        targets.shown(dict(enumerate(exporter))),
        # A comparison of two configurations cannot tell their exporters' work apart.
        all_in(pairs).text("+") if exporter or not limited else "",
        trimmed_mean(p99).text("+") if p99 else "",
        targets.shown(dict(enumerate(limited))),
    ]


def paired_table(results: Results, workload: str) -> str:
    heading = ["Profiler", "Pairs of turns", measures.PAIRED_CPU, measures.PAIRED_EXPORTER, "All in, %"]
    rows = (paired_row(results.profilers[key], pairs) for key, pairs in results.paired[workload].items())
    return table([*heading, measures.PAIRED_P99, measures.PAIRED_LIMITED], rows)


def paragraphs(results: Results) -> Iterator[str]:
    yield f"From `{results.command}` on {results.machine}."
    if results.smoke:
        yield "**A smoke run: the figures mean nothing.**"
    yield (
        "Figures are means over the rounds, with 95% intervals. One with a sign is the difference from no profiler.\n"
        '"Within the noise" means that the interval holds the target\'s limit.\n'
        "[Benchmarks](testing.md#benchmarks) has the method."
    )
    if rows := targets.rows(results):
        yield "## Targets"
        yield table(["Measure", "ringprof", "Compared with", "Target", "Result", "Verdict"], rows)
    if floor := targets.shown(results.series("floor", "none", FLOOR)):
        yield f"The floor: delivering a timer's signal costs {floor} µs before any handler runs."
    if results.failures:
        yield "## Runs that failed"
        yield "\n".join(f"- {failure}" for failure in results.failures)
    for workload in results.paired:
        yield f"## {workload}"
        yield f"{results.descriptions[workload]}. Figures of the JVM are trimmed means over the pairs of turns."
        yield paired_table(results, workload)
    for workload, rounds in results.rounds.items():
        if workload != "floor" and any(rounds):
            yield f"## {workload}"
            yield f"{results.descriptions[workload]}. Rounds: {sum(map(bool, rounds))}."
            yield workload_table(results, workload)


def report(results: Results) -> str:
    return "\n\n".join(paragraphs(results))
