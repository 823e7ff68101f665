"""Turns the rounds of a workload into a Markdown table of means, ratios and 95% intervals."""

import math
import statistics
from collections.abc import Sequence

from trial import Measures

BASELINE = "no profiler"

# Student's t for a two-sided 95% interval, by degrees of freedom. Between entries, the wider one serves.
T_95 = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 7: 2.36, 9: 2.26, 14: 2.14, 19: 2.09, 29: 2.05}

# One round's measures, by profiler.
Round = dict[str, Measures]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def with_margin(estimate: float, scatter: Sequence[float]) -> str:
    if len(scatter) < 2:
        return number(estimate)
    t = T_95[max(freedom for freedom in T_95 if freedom < len(scatter))]
    return f"{number(estimate)} ± {number(t * statistics.stdev(scatter) / math.sqrt(len(scatter)))}"


def mean(values: Sequence[float]) -> str:
    return with_margin(statistics.fmean(values), values)


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The ratio of the means. Its interval pairs the runs of a round, so that drift of the machine cancels."""
    scale = statistics.fmean(theirs)
    if scale <= 0:
        return "-"
    estimate = statistics.fmean(ours) / scale
    return with_margin(estimate, [(a - estimate * b) / scale for a, b in zip(ours, theirs, strict=True)])


def table(rounds: list[Round], names: list[str]) -> str:
    """The first name is compared with each of the others."""
    ours, *peers = names
    rows = [["Measure", *names, *(f"{ours} / {peer}" for peer in peers)]]
    rows.append(["---"] * len(rows[0]))
    for measure in rounds[0][ours]:
        baseline = [each[BASELINE][measure] if BASELINE in each else 0 for each in rounds]
        series = {
            name: [each[name][measure] - base for each, base in zip(rounds, baseline, strict=True)] for name in names
        }
        label = f"{measure}, added to {mean(baseline)}" if BASELINE in rounds[0] else measure
        rows.append([label, *map(mean, series.values()), *(ratio(series[ours], series[peer]) for peer in peers)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
