"""How fast the command reads. Each recording is of javac."""

import statistics
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import BUILD, Profile, tools, wait_until
from harness.jdks import pinned_jdk
from harness.jvm import JAVAC_MAIN
from harness.paths import PROGRAMS, RINGPROF, TOOLS
from measures import WEEK_ERROR, WEEK_QUERY, WEEK_SIZE, WEEK_TOP, Measures
from profilers import ASYNC, DEFAULTS, Profiler, Rates, Ringprof
from startup import timed
from trial import Trial

REAL_WINDOWS = 4
WEEK_HOURS = 168
RAW_QUARTERS = 8
HOUR = timedelta(hours=1)
QUERIES = 40
QUERY = timedelta(minutes=5)

_recordings: dict[str, tuple[str, bytes]] = {}


def recording(trial: Trial, profiler: Profiler, rates: Rates) -> tuple[str, bytes]:
    """The name and bytes of the largest file that the profiler writes."""
    if profiler.name not in _recordings:
        sandbox = trial.jvm.sandbox
        sources = [PROGRAMS / "Spin.java"] if trial.smoke else tools.javac_sources()
        trial.jvm.javac(sources, agent=None, flags=profiler.flags(sandbox, rates))
        largest = max(profiler.recordings(sandbox), key=lambda path: path.stat().st_size)
        _recordings[profiler.name] = largest.name, largest.read_bytes()
    return _recordings[profiler.name]


def javac_windows(trial: Trial) -> list[Path]:
    """Whole windows at the default settings, of a javac that has warmed up."""
    if trial.smoke:
        path = trial.sandbox.new_path("window", ".jfr.zst")
        path.write_bytes(recording(trial, DEFAULTS, Rates())[1])
        return [path]

    def whole() -> list[Path]:
        return sorted(trial.sandbox.store.glob("*/*-15???ms.jfr.zst"))[1:]

    program = replace(trial, profiler=DEFAULTS).start("Compile", [TOOLS / "maven/sources"])
    wait_until(lambda: len(whole()) >= REAL_WINDOWS, "javac's windows", timeout=600)
    windows = whole()
    program.kill()
    trial.sandbox.settle()
    return windows


def week(trial: Trial) -> Measures:
    """week.c says how the store is filled."""
    sandbox, store = trial.sandbox, trial.sandbox.dir / "week"
    hours, raw_quarters = (2, 1) if trial.smoke else (WEEK_HOURS, RAW_QUARTERS)
    windows = javac_windows(trial)
    truth = sandbox.start([BUILD / "tests/week", store, hours, raw_quarters, *windows]).wait(3600).json()
    start = datetime.fromtimestamp(truth["start"], UTC)

    def top(since: datetime, length: timedelta, type: str = "cpu") -> tuple[float, float, float]:
        period = ["--since", since.isoformat(), "--until", (since + length).isoformat()]
        process, seconds, memory = timed(sandbox, [RINGPROF, "top", store, "--json", "--type", type, *period])
        return process.json()["total"], seconds, memory

    def usual_seconds(since: datetime) -> float:
        return statistics.median(top(since, QUERY)[1] for _ in range(3))

    errors = [
        abs(top(start + number * HOUR, HOUR, type)[0] / total - 1)
        for number, totals in enumerate(truth["hours"])
        for type, total in totals.items()
    ]
    _, seconds, memory = top(start, (hours + 1) * HOUR)
    # Periods of every age, closer together where the windows are shorter.
    ages = [QUERY * (hours * HOUR / QUERY) ** (step / QUERIES) for step in range(0, QUERIES, 10 if trial.smoke else 1)]
    return {
        "A real window with its pprof file, KB": statistics.fmean(map(size_with_pprof, windows)) / 1e3,
        WEEK_SIZE: truth["largest"] / 2**20,
        "Windows in the store": len(list(store.glob("*/*.jfr.zst"))),
        WEEK_ERROR: 100 * max(errors),
        WEEK_TOP: seconds,
        "Its peak RSS, MB": memory,
        WEEK_QUERY: max(usual_seconds(start + hours * HOUR - age) for age in ages),
        "Merging, ms of CPU for each new window": truth["merging_ns_per_window"] / 1e6,
    }


def size_with_pprof(window: Path) -> int:
    return sum(path.stat().st_size for path in window.parent.glob(window.name.removesuffix("jfr.zst") + "*"))


def convert(trial: Trial) -> Measures:
    sandbox = trial.jvm.sandbox
    source, output = sandbox.dir / "source.jfr", sandbox.dir / "cpu.collapsed"
    source.write_bytes(recording(trial, ASYNC, Rates(cpu=1, wall=None, window=3600))[1])
    argv: list[object] = [RINGPROF, "dump", "--type", "cpu", "-o", output, source]
    if not isinstance(trial.profiler, Ringprof):
        jar = tools.installed("maven/jfr-converter.jar", "maven")
        argv = [pinned_jdk(21).java, "-jar", jar, "--cpu", "--dot", "-o", "collapsed", source, output]
    _, seconds, memory = timed(sandbox, argv)
    assert any(JAVAC_MAIN in frame for stack in Profile.parse(output.read_text()).stacks for frame in stack)
    return {"Time, s": seconds, "Peak RSS, MB": memory}
