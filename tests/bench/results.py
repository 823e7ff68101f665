"""Every run's measures, as build/bench.json keeps them, and the estimates that are drawn from them."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from measures import COST, COST_WITH_FLOOR, FLOOR, PAIRED_CPU, PAIRED_EXPORTER, SIGNALS, Measures, Pairs

# Student's t for a two-sided 95% interval, by degrees of freedom. Between entries, the wider one serves.
T_95 = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 7: 2.36, 8: 2.31, 9: 2.26, 14: 2.14, 29: 2.05}

# One measure of one profiler, by the number of the round. A run that failed or lacks it is left out.
Series = dict[int, float]


def number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 99.95 else f"{round(value, 4):{sign}.3g}"


class Estimate(NamedTuple):
    """One round gives no margin."""

    value: float
    margin: float | None

    def text(self, sign: str = "") -> str:
        return number(self.value, sign) + (f" ± {number(self.margin)}" if self.margin else "")


def student(count: int) -> float:
    return T_95[max(freedom for freedom in T_95 if freedom < count)]


def margin(scatter: Sequence[float]) -> float | None:
    if len(scatter) < 2:
        return None
    return student(len(scatter)) * statistics.stdev(scatter) / math.sqrt(len(scatter))


def mean(series: Series) -> Estimate | None:
    return Estimate(statistics.fmean(series.values()), margin(list(series.values()))) if series else None


def trimmed_mean(values: Sequence[float]) -> Estimate:
    """Without the highest and the lowest fifth. Its error comes from the values with those moved in to the rest."""
    cut = len(values) // 5
    kept = sorted(values)[cut : len(values) - cut]
    if len(kept) < 2:
        return Estimate(kept[0], None)
    spread = statistics.stdev([*[kept[0]] * cut, *kept, *[kept[-1]] * cut])
    return Estimate(statistics.fmean(kept), student(len(kept)) * spread * math.sqrt(len(values)) / len(kept))


def plus(ours: Estimate, theirs: Estimate, times: float = 1) -> Estimate:
    """For estimates whose errors are independent."""
    if ours.margin is None or theirs.margin is None:
        return Estimate(ours.value + times * theirs.value, None)
    return Estimate(ours.value + times * theirs.value, math.hypot(ours.margin, times * theirs.margin))


def all_in(pairs: Pairs) -> Estimate:
    """What a paired run found in the JVM, with the exporter if there is one."""
    inside, exporter = trimmed_mean(pairs[PAIRED_CPU]), mean(dict(enumerate(pairs.get(PAIRED_EXPORTER, []))))
    return plus(inside, exporter) if exporter else inside


def less(ours: Series, theirs: Series, times: float = 1) -> Series:
    """Round by round, so that drift of the machine cancels."""
    return {turn: value - times * theirs[turn] for turn, value in ours.items() if turn in theirs}


def ratio(ours: Series, theirs: Series) -> Estimate | None:
    """The ratio of the means, over the rounds that have both."""
    turns = ours.keys() & theirs.keys()
    scale = statistics.fmean(theirs[turn] for turn in turns) if turns else 0
    if scale <= 0:
        return None
    value = statistics.fmean(ours[turn] for turn in turns) / scale
    return Estimate(value, margin([rest / scale for rest in less(ours, theirs, value).values()]))


def change(ours: Series, theirs: Series) -> Estimate | None:
    """In percent."""
    return ratio({turn: 100 * value for turn, value in less(ours, theirs).items()}, theirs)


@dataclass
class Results:
    machine: str
    command: str
    smoke: bool
    # By key, in the order of the report's columns.
    profilers: dict[str, str]
    descriptions: dict[str, str] = field(default_factory=dict)
    # By workload, then by round, then by the profiler's key.
    rounds: dict[str, list[dict[str, Measures]]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    # The paired measure, by workload and then by the profiler's key.
    paired: dict[str, dict[str, Pairs]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Results":
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        partial = path.with_name(f"{path.name}.partial")
        partial.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False))
        partial.rename(path)

    def series(self, workload: str, profiler: str, measure: str) -> Series:
        if measure == COST_WITH_FLOOR:
            floor = mean(self.series("floor", "none", FLOOR))
            signals = self.series(workload, profiler, SIGNALS)
            # Microseconds in a second, as a percentage.
            return less(self.series(workload, profiler, COST), signals, -floor.value / 1e4) if floor else {}
        rounds = enumerate(self.rounds.get(workload, []))
        return {turn: runs[profiler][measure] for turn, runs in rounds if measure in runs.get(profiler, {})}

    def added(self, workload: str, profiler: str, measure: str) -> Series:
        return less(self.series(workload, profiler, measure), self.series(workload, "none", measure))
