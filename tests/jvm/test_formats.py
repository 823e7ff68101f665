"""Other people's readers agree with us about our files, and we with them about theirs."""

import re
import urllib.request
from collections import Counter
from datetime import datetime

import pytest

from harness import ROOT, Jvm, Profile, Sandbox, jdks, jfr_events, system_jdk
from harness.processes import output_of

# Written by fixture_example_window() in tests/unit/window_fixture.c.
EXAMPLE = ROOT / "tests/fuzz/jfr_reader/version1.jfr"
MS = 1_000_000
PERIOD = 10 * MS
HOT = ("Spin.hot", "Generated.burn")


def by_jfr_print(recording, jdk):
    def name(method):
        return f"{method['type']['name'].replace('/', '.')}.{method['name']}"

    def stack(event):
        return tuple(name(frame["method"]) for frame in reversed((event["stackTrace"] or {"frames": []})["frames"]))

    return Profile(Counter(map(stack, jfr_events(recording, "jdk.ExecutionSample", depth=2049, jdk=jdk))))


def summary(profile, unit=1):
    return [value / unit for value in (profile.total, *map(profile.under, HOT))]


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """Two different programs, so that equal keys in their windows mean different stacks."""
    with Sandbox(tmp_path_factory.mktemp("two-runs")) as sandbox:
        jvm = Jvm(sandbox, system_jdk())
        jvm.run("Spin", 1.2, settings={"window": "1s"})
        jvm.run("Generated", 1.2, settings={"window": "1s"})
        assert len(sandbox.windows()) >= 4
        yield sandbox


@pytest.fixture(scope="module")
def expected(two_runs):
    counts = summary(two_runs.profile(), PERIOD)
    assert min(counts) > 100
    return counts


@pytest.fixture(scope="module", params=["joined", "dumped"])
def recording(request, two_runs):
    return two_runs.recording() if request.param == "joined" else two_runs.dump("jfr", type=None)


@pytest.mark.min_jdk(11)
def test_jfr_print_agrees(recording, expected, jdk):
    assert summary(by_jfr_print(recording, jdk)) == expected
    assert "Spin.hot(" in output_of(jdk.tool("jfr"), "print", recording)


@pytest.mark.min_jdk(21)
def test_jfr_view_agrees(recording, expected, two_runs, jdk):
    table = output_of(jdk.tool("jfr"), "view", "--width", 200, "hot-methods", recording)
    # JDK 27 gives a method a row for each run.
    rows = re.findall(r"^Spin\.hot\(.*?([\d,]+) +([\d.]+)%", table, re.MULTILINE)
    own = two_runs.profile().self_time("Spin.hot") / PERIOD
    assert sum(int(samples.replace(",", "")) for samples, _ in rows) == own
    assert sum(float(percent) for _, percent in rows) == pytest.approx(100 * own / expected[0], abs=0.01 * len(rows))


def test_mission_control_agrees(recording, expected, jmc):
    assert summary(jmc.profile(recording).where("jdk.ExecutionSample")) == expected


def test_the_converter_agrees(recording, expected, converter):
    assert summary(converter.profile(recording, "--cpu")) == expected


def test_pprof_agrees(two_runs, expected, pprof):
    for files in two_runs.windows(".pb.gz"), [two_runs.dump("pprof")]:
        assert summary(pprof.profile(*files), PERIOD) == expected
        top = pprof.run("-top", "-unit=ms", *files)
        assert "Type: cpu" in top
        assert f"of {expected[0] * 10:.0f}ms total" in top


def test_our_own_reader_agrees(recording, two_runs):
    assert Profile.parse(two_runs.ringprof("dump", recording).stdout).stacks == two_runs.profile().stacks


@pytest.mark.min_jdk(11)
def test_joined_runs_keep_their_times(two_runs, jdk):
    events = jfr_events(two_runs.recording(), "ringprof.Window", jdk=jdk)
    starts = sorted(datetime.fromisoformat(event["startTime"]).timestamp() for event in events)
    named = sorted(datetime.fromisoformat(path.name.split("-")[0]).timestamp() for path in two_runs.windows())
    assert starts == pytest.approx(named, rel=0, abs=0.002)


@pytest.mark.one_jdk
def test_a_joined_window_inherits_no_thread_or_stack_from_the_one_before(jvm):
    def samples(*windows):
        joined = jvm.sandbox.start(["zstd", "-dc", *windows]).wait().stdout_path
        events = jfr_events(joined.rename(joined.with_suffix(".jfr")), "jdk.ExecutionSample", 1, jvm.jdk)
        return [(event["sampledThread"]["osThreadId"], event["stackTrace"]) for event in events]

    # Without a compiler, main is all but alone: it ends one window and starts the next under the same key.
    for _ in range(2):
        jvm.run("Spin", 0.1, flags=["-Xint"], settings={"wall.enabled": False})
    first, second = jvm.sandbox.windows()
    assert samples(first, second) == samples(first) + samples(second)


def test_generated_classes_have_the_same_names_in_every_run(jvm):
    jvm.run("Generated", 0.3)
    profile = jvm.sandbox.profile().where("Generated.burn")
    assert profile.under(re.compile(r"\.\$Proxy\.run$"), "Generated$$Lambda.invoke") > 200 * MS
    # The JVM's own C++ templates have numbers in their names, which are the same in every run.
    names = {name for stack in profile.stacks for name in stack if "::" not in name}
    assert not [name for name in names if re.search(r"0x|\d{5}|(Lambda\$|[Pp]roxy|MethodAccessor)\d", name)]


def rewritten(sandbox, format, *args):
    return sandbox.dump(format, EXAMPLE, *args, type=None)


@pytest.mark.min_jdk(11)
def test_jfr_prints_every_kind_of_field(sandbox, jdk):
    [event] = jfr_events(EXAMPLE, "test.Everything", jdk=jdk)
    plain = {"large": -5_000_000_000, "small": -5, "flag": True, "ratio": 0.5, "exact": 0.1, "text": "main"}
    plain |= {"pause": "PT0.003S", "load": 0.25, "shade": "red", "heap": {"start": 4096, "size": 2048, "colour": "red"}}
    assert {name: event[name] for name in plain} == plain
    assert (event["caller"]["javaName"], event["compiled"]["name"]) == ("task", "pay")
    printed = output_of(jdk.tool("jfr"), "print", "--stack-depth", 9, rewritten(sandbox, "jfr"))
    for text in "libz.so.1.deflate()", "libz.so.1.0x3234()", 'spanId = "0300000000000004"', "weight = 4.0 kB":
        assert text in printed


def test_jfr_readers_take_every_type_with_trace_links(sandbox, jmc, converter):
    recording = rewritten(sandbox, "jfr")
    events = jmc.profile(recording)
    names = "jdk.ExecutionSample", "profiler.WallClockSample", "jdk.ObjectAllocationSample", "jdk.ThreadPark"
    assert [events.under(name, re.compile("shop.Main|call_stub")) for name in names] == [6, 2, 1, 1]
    assert jmc.profile(EXAMPLE).under("test.Everything", "shop.Cart.pay") == 1

    cpu = converter.profile(recording, "--cpu")
    assert (cpu.total, cpu.under("java.util.zip.Deflater.deflateBytes", "deflate")) == (6, 1)
    assert converter.profile(recording, "--wall").total == 8
    totals = [converter.profile(recording, f"--{type}", "--total").total for type in ("alloc", "live", "lock")]
    assert totals == [4096, 512, 7 * MS]


def test_mission_control_reads_chunks_that_were_cut_to_one_start(sandbox, jmc):
    [window] = jfr_events(EXAMPLE, "ringprof.Window")
    other_run = sandbox.dir / "other.jfr"
    other_run.write_bytes(EXAMPLE.read_bytes().replace(window["runId"].encode(), b"f" * 32))
    recording = sandbox.dump("jfr", EXAMPLE, other_run, "--since", "2026-03-01T12:00:02Z")
    assert jmc.profile(recording).under("jdk.ExecutionSample") == 2 * 3


def test_mission_control_reads_frames_of_the_vdso(sandbox, jmc):
    recording = sandbox.dir / "vdso.jfr"
    recording.write_bytes(EXAMPLE.read_bytes().replace(b"/usr/lib/libz.so.1", b"/usr/lib/xx/[vdso]"))
    assert jmc.profile(sandbox.dump("jfr", recording)).under("vdso.deflate") == 1


def test_pprof_takes_every_type(sandbox, pprof):
    profile = rewritten(sandbox, "pprof")
    totals = {
        ("cpu", "ns"): 60 * MS,
        ("wall", "ns"): 800 * MS,
        ("alloc_space", "B"): 4096,
        ("alloc_objects", "count"): 16,
        ("inuse_space", "B"): 512,
        ("inuse_objects", "count"): 2,
        ("delay", "ns"): 7 * MS,
        ("contentions", "count"): 4,
        ("page-faults", "count"): 9,
    }
    assert {key: pprof.profile(profile, sample_type=key[0], unit=key[1]).total for key in totals} == totals
    raw = pprof.run("-raw", profile)
    for text in "span_id:[0300000000000004]", "class:[byte[]]", "0x7f0000001234", "libz.so.1 c0ffee", "HashMap.put :42":
        assert text in raw


def test_the_collector_takes_every_type(sandbox, collector):
    body = rewritten(sandbox, "otlp").read_bytes()
    url = f"{collector.endpoint}/v1development/profiles"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(urllib.request.Request(url, body, {"Content-Type": "application/x-protobuf"}), timeout=30).close()
    collector.wait_for(1)
    [request] = collector.requests()
    [resource] = request["resourceProfiles"]
    assert {"intValue": "4711"} in [attribute["value"] for attribute in resource["resource"]["attributes"]]
    dictionary = request["dictionary"]
    totals = [
        sum(int(sample["values"][0]) for sample in profile["samples"])
        for profile in resource["scopeProfiles"][0]["profiles"]
    ]
    assert totals == [6, 800 * MS, 4096, 16, 512, 2, 7 * MS, 4, 9]
    assert {"java.util.HashMap.put", "byte[]", "/usr/lib/libz.so.1"} <= set(dictionary["stringTable"])
    assert dictionary["linkTable"][1]["spanId"] == "0300000000000004"


@pytest.mark.min_jdk(11)
def test_we_read_the_jdks_recordings(jvm):
    recording = jvm.sandbox.dir / "jdk.jfr"
    jvm.run("Generated", 0.7, agent=None, flags=[f"-XX:StartFlightRecording=settings=profile,filename={recording}"])
    theirs = by_jfr_print(recording, jvm.jdk)
    assert theirs.under("Generated.burn") > 0
    assert summary(jvm.sandbox.profile("cpu", recording), PERIOD) == summary(theirs)
    assert jvm.sandbox.profile("alloc", recording).under("Generated$$Lambda.invoke", "Generated.burn") > 0


@pytest.mark.one_jdk
def test_we_read_async_profilers_recordings(jvm, async_profiler, converter):
    recording = jvm.sandbox.dir / "peer.jfr"
    options = f"start,event=ctimer,interval=5ms,wall=20ms,alloc=64k,file={recording}"
    jvm.run("Generated", 0.7, agent=None, flags=[f"-agentpath:{async_profiler}={options}"])
    for type, unit, total in ("cpu", 5 * MS, []), ("wall", 20 * MS, []), ("alloc", 1, ["--total"]):
        theirs = converter.profile(recording, f"--{type}", *total)
        assert theirs.under("Generated.burn") > 0
        assert summary(jvm.sandbox.profile(type, recording), unit) == summary(theirs)


def test_a_window_of_javac_is_smaller_than_async_profilers(sandbox, async_profiler, javac_sources, figure):
    """Both files hold the same samples: ours is made from the peer's."""
    theirs = sandbox.dir / "peer.jfr"
    flags = [f"-agentpath:{async_profiler}=start,event=ctimer,interval=3ms,file={theirs}"]
    Jvm(sandbox, jdks.pinned_jdk(21)).javac(
        [path for path in javac_sources if "lang3" in path.parts], agent=None, flags=flags
    )
    ours = sandbox.dump("jfr", theirs)
    sizes = [sandbox.start(["zstd", "-6", "-c", path]).wait().stdout_path.stat().st_size for path in (ours, theirs)]
    figure(f"{sizes[0]} bytes under zstd, against {sizes[1]}")
    assert sizes[0] < sizes[1]
