"""How fast the command reads. Each recording is of javac, and is made once for all rounds."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import Profile, tools
from harness.jdks import pinned_jdk
from harness.jvm import JAVAC_MAIN
from harness.paths import PROGRAMS, RINGPROF
from measures import Measures
from profilers import ASYNC, DEFAULTS, Profiler, Rates, Ringprof
from startup import timed
from trial import Trial

STORE_BYTES = 256 << 20
WINDOW = timedelta(seconds=15)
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


def fill_store(store: Path, content: bytes, last: datetime, count: int) -> None:
    """Copies of one window, named as if they had followed each other."""
    folder = store / "javac"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        start = last - number * WINDOW
        name = f"{start:%Y%m%dT%H%M%S}.000Z-{'1' * 32}-{999999 - number:06}-{WINDOW.seconds * 1000}ms.jfr.zst"
        (folder / name).write_bytes(content)


def store(trial: Trial) -> Measures:
    sandbox = trial.jvm.sandbox
    name, content = recording(trial, DEFAULTS, Rates())
    last = datetime.strptime(name[:15], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)
    folder = sandbox.dir / "full"
    count = 32 if trial.smoke else STORE_BYTES // len(content)

    def top(windows: int) -> tuple[float, float]:
        fill_store(folder, content, last, windows)
        process, seconds, memory = timed(sandbox, [RINGPROF, "top", folder, "--json"])
        assert process.json()["windows"] == windows
        return seconds, memory

    quarter, _ = top(count // 4)
    seconds, memory = top(count)
    # Every copy holds samples of this period, so each one that is opened is counted.
    period = ["--since", (last + WINDOW - QUERY).isoformat(), "--until", (last + WINDOW).isoformat()]
    query, query_seconds, _ = timed(sandbox, [RINGPROF, "top", folder, "--json", *period])
    opened = query.json()["windows"]
    assert opened <= QUERY // WINDOW + 1, f"a five-minute query opened {opened} windows"
    return {
        "Windows in the store": count,
        "`top` of all, s": seconds,
        "Its peak RSS, MB": memory,
        "Its time over that of a quarter of the store": seconds / quarter,
        "`top` of five minutes, s": query_seconds,
        "Windows that it opened": opened,
    }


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
