"""The JFR bridge: the JVM's own recorder, run for jfr.events."""

import os
import re
import signal
import stat
from collections import Counter
from pathlib import Path

import pytest

from harness import Jdk, Jvm, system_jdk, wait_until
from harness.build import cached
from harness.processes import output_of
from harness.profiles import jfr_events
from harness.receiver import Receiver

GC_EVENTS = "jdk.G1MMU+jdk.TenuringDistribution"
SECRET = "hunter2-is-the-secret"

# Young collections only, so that their ids count them.
FLAGS = ["-XX:+UseG1GC", "-Xmx128m", "-Xmn8m", "-XX:MetaspaceSize=128m"]


def start(jvm, events, *args, main="Bridged", flags=(), settings=None, **options):
    """The repository is in the sandbox's tmp/. Without `events`, the settings file has them."""
    (jvm.sandbox.dir / "tmp").mkdir(exist_ok=True)
    settings = {"window": "1s", "exit.timeout": "60s", **({"jfr.events": events} if events else {}), **(settings or {})}
    flags = [*FLAGS, f"-Djava.io.tmpdir={jvm.sandbox.dir}/tmp", *flags]
    return jvm.start(main, *args, settings=settings, flags=flags, **options)


def chunks(sandbox):
    return sorted(sandbox.store.glob("*/jvm/*.jfr.zst"))


def await_chunks(process, sandbox, count):
    """Waits for that many more."""
    known = set(chunks(sandbox))
    wait_until(lambda: len(set(chunks(sandbox)) - known) >= count or not process.running, "chunks")
    assert process.running, process


def work(process, sandbox, windows=2):
    """Has the program work once the bridge records, for some windows."""
    await_chunks(process, sandbox, 1)
    process.send_line()
    await_chunks(process, sandbox, windows)


def messages(process):
    return [line for line in process.stderr.splitlines() if line.startswith("ringprof: ")]


def counts(jvm, recording):
    summary = output_of(jvm.jdk.tool("jfr"), "summary", recording)
    found = re.findall(r"^ (\w+\.[\w.]+) +(\d+) ", summary, re.MULTILINE)
    return {name: int(count) for name, count in found if count != "0" and not re.search("Check[Pp]oint|Metadata", name)}


def dump(sandbox, *args):
    return sandbox.dump("jfr", *args, type="jvm")


def assert_each_once(jvm, process, recording):
    events = jfr_events(recording, "jdk.G1MMU,jdk.TenuringDistribution,test.Numbered", 0, jvm.jdk)
    facts = process.facts()
    expected = set(range(int(facts["collections.before"]), int(facts["collections.after"])))
    # JDK 8 gives jdk.G1MMU the id of the next collection.
    pauses = Counter(event["gcId"] - (jvm.jdk.version == 8) for event in events if event["@type"] == "jdk.G1MMU")
    ages = Counter((event["gcId"], event["age"]) for event in events if event["@type"] == "jdk.TenuringDistribution")
    assert expected <= set(pauses)
    assert {(collection, age) for collection in expected for age in range(1, 16)} <= set(ages)
    assert set(pauses.values()) == set(ages.values()) == {1}
    if jvm.jdk.version > 8:
        numbered = [event for event in events if event["@type"] == "test.Numbered"]
        assert sorted(event["number"] for event in numbered) == list(range(int(facts["steps"])))
        assert {event["label"] for event in numbered} == {"a label that is long enough for the pool"}


def assert_no_litter(sandbox):
    sandbox.settle()
    assert [*sandbox.rings.iterdir(), *(sandbox.dir / "tmp").iterdir(), *sandbox.dir.glob("hs_*")] == []


def assert_only_facts_on_stdout(process):
    assert re.fullmatch(r"([a-z.]+=\d+\n)*", process.stdout), process.stdout


def test_events_arrive_once_across_windows_a_restart_of_the_exporter_and_the_exit(jvm):
    sandbox = jvm.sandbox
    strict = ["-Xcheck:jni", "-XX:+AllowUserSignalHandlers"] if jvm.jdk.version == 25 else []
    process = start(jvm, f"{GC_EVENTS}+jdk.CompilerInlining", flags=strict)
    work(process, sandbox, 1)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (sandbox.dir / "tmp").iterdir()] == [0o700, 0o700]
    os.kill(sandbox.exporters()[0], signal.SIGKILL)
    await_chunks(process, sandbox, 2)
    process.wait()

    recording = dump(sandbox)
    assert_each_once(jvm, process, recording)
    assert set(counts(jvm, recording)) - {"test.Numbered"} == {*GC_EVENTS.split("+"), "jdk.CompilerInlining"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in chunks(sandbox)} == {0o600}
    assert stat.S_IMODE(chunks(sandbox)[0].parent.stat().st_mode) == 0o700
    windows = {path.name.split("-")[2] for path in sandbox.windows()}
    assert {path.name.split("-")[2] for path in chunks(sandbox)} <= windows
    assert [line for line in messages(process) if "exporter" not in line] == []
    assert_only_facts_on_stdout(process)
    assert_no_litter(sandbox)


@pytest.mark.min_jdk(17)
def test_the_users_recording_is_whole_and_its_secrets_are_not_ours(jvm):
    sandbox = jvm.sandbox
    theirs = sandbox.dir / "theirs.jfr"
    flags = [
        f"-XX:StartFlightRecording=filename={theirs},+jdk.G1MMU#enabled=true",
        f"-XX:FlightRecorderOptions=repository={sandbox.dir}/tmp",
        f"-Dpassword={SECRET}",
        f"-Dplain={SECRET}",  # JDK 27 hides the other two by itself
        f"-XX:OnError=true {SECRET}",
    ]
    headers = {"OTEL_EXPORTER_OTLP_HEADERS": f"authorization={SECRET}"}
    process = start(jvm, f"{GC_EVENTS}+jdk.CompilerInlining", SECRET, flags=flags, env=headers)
    work(process, sandbox)
    process.wait()

    ours = dump(sandbox)
    assert_each_once(jvm, process, ours)
    assert_each_once(jvm, process, theirs)
    assert "jdk.CompilerInlining" in counts(jvm, ours)
    assert SECRET.encode() in theirs.read_bytes()
    assert SECRET.encode() not in ours.read_bytes()
    assert messages(process) == []
    assert_no_litter(sandbox)


@pytest.mark.one_jdk
@pytest.mark.min_jdk(17)
def test_a_secret_in_the_pool_of_strings_is_removed(jvm):
    theirs = jvm.sandbox.dir / "theirs.jfr"
    recording = f"-XX:StartFlightRecording=filename={theirs},settings=none,+jdk.ProcessStart#enabled=true"
    process = start(jvm, "jdk.ThreadStart", SECRET, main="Spawning", flags=[recording])
    await_chunks(process, jvm.sandbox, 1)
    process.wait()
    assert 0 < theirs.read_bytes().count(SECRET.encode()) < counts(jvm, theirs)["jdk.ProcessStart"]
    assert SECRET.encode() not in dump(jvm.sandbox).read_bytes()


@pytest.mark.one_jdk
@pytest.mark.min_jdk(11)
def test_a_recording_in_memory_keeps_its_events(jvm):
    sandbox = jvm.sandbox
    process = start(jvm, GC_EVENTS)
    await_chunks(process, sandbox, 1)
    jcmd = [jvm.jdk.tool("jcmd"), process.pid]
    theirs = sandbox.dir / "theirs.jfr"
    output_of(*jcmd, "JFR.start", "disk=false", f"filename={theirs}", "settings=profile")
    process.wait_for("disk=false")
    process.send_line()
    process.wait()
    numbers = [event["number"] for event in jfr_events(theirs, "test.Numbered", 0, jvm.jdk)]
    assert sorted(numbers) == list(range(int(process.facts()["steps"])))


@pytest.mark.one_jdk
@pytest.mark.min_jdk(17)
def test_halt_loses_nothing(jvm):
    process = start(jvm, GC_EVENTS)
    work(process, jvm.sandbox, 0)
    process.send_line("halt")
    process.wait()
    assert_each_once(jvm, process, dump(jvm.sandbox))
    assert_no_litter(jvm.sandbox)


@pytest.mark.one_jdk
@pytest.mark.min_jdk(17)
@pytest.mark.parametrize("exporter_too", [False, True])
def test_what_a_killed_jvm_flushed_is_kept(jvm, exporter_too):
    sandbox = jvm.sandbox
    process = start(jvm, GC_EVENTS, settings={"window": "10min"})
    process.send_line()
    spool = sandbox.dir / "tmp"
    wait_until(lambda: any(b"a label that" in path.read_bytes() for path in spool.glob("*/*.jfr")), "a flush")
    flushes = next(spool.glob("*/*.jfr")).read_bytes()[64]
    wait_until(lambda: next(spool.glob("*/*.jfr")).read_bytes()[64] not in (flushes, 255), "the end of that flush")
    if exporter_too:
        process.signal(signal.SIGSTOP)
        os.kill(sandbox.exporters()[0], signal.SIGKILL)
    process.kill()
    sandbox.settle()
    if exporter_too:
        assert chunks(sandbox) == []
        sandbox.ringprof("ship")
    numbers = sorted(event["number"] for event in jfr_events(dump(sandbox), "test.Numbered", 0, jvm.jdk))
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert_no_litter(sandbox)


@pytest.mark.one_jdk
@pytest.mark.min_jdk(17)
def test_the_repository_of_a_killed_jvm_stays_if_the_user_was_recording(jvm):
    process = start(jvm, GC_EVENTS, flags=["-XX:StartFlightRecording=settings=none"])
    await_chunks(process, jvm.sandbox, 1)
    process.kill()
    jvm.sandbox.settle()
    (repository,) = (jvm.sandbox.dir / "tmp").iterdir()
    assert len(list(repository.glob("*.jfr"))) >= 3


@pytest.mark.one_jdk
@pytest.mark.min_jdk(11)
def test_settings_are_followed_and_a_floor_of_free_space_is_kept(jvm):
    sandbox = jvm.sandbox
    process = start(jvm, None)
    process.send_line()
    wait_until(sandbox.windows, "a window")
    assert list((sandbox.dir / "tmp").iterdir()) == []
    assert not any("JFR" in path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/comm"))

    sandbox.config.write_text("jfr.events = G1MMU\n")
    await_chunks(process, sandbox, 2)
    assert set(counts(jvm, dump(sandbox))) == {"jdk.G1MMU", "test.Numbered"}

    sandbox.config.write_text("jfr.events = jdk.Tenuring*\njfr.min.free = 1000000GiB\n")
    process.wait_for("of free space")
    wait_until(lambda: not list((sandbox.dir / "tmp").glob("*/*")), "the last chunk to be taken")
    earlier = chunks(sandbox)

    sandbox.config.write_text("jfr.events = jdk.Tenuring*\n")
    process.wait_for("recording again")
    await_chunks(process, sandbox, 2)
    sandbox.config.write_text("")
    wait_until(lambda: not list((sandbox.dir / "tmp").glob("*/*")), "the recording to end")
    for path in earlier:
        path.unlink()
    assert set(counts(jvm, dump(sandbox))) == {"jdk.TenuringDistribution", "test.Numbered"}
    process.wait()
    assert_no_litter(sandbox)


@pytest.mark.one_jdk
@pytest.mark.min_jdk(11)
def test_each_wrong_item_gets_one_message_and_the_rest_works(jvm):
    sandbox = jvm.sandbox
    (sandbox.dir / "broken.jfc").write_text("<configuration")
    (sandbox.dir / "mine.jfc").write_text(
        '<configuration version="2.0">'
        '<event name="jdk.G1MMU"><setting name="enabled">true</setting></event>'
        '<event name="jdk.InitialSystemProperty"><setting name="enabled">true</setting></event>'
        "</configuration>"
    )
    wrong = {
        "jdk.G1MNU": "no event jdk.G1MNU; did you mean jdk.G1MMU?",
        "jdk.InitialEnvironmentVariable": "it can hold secrets",
        "jdk.ObjectCou*": "name it in full",
        "jdk.ThreadSleep#threshold=soon": "such as 20ms",
        "jdk.ThreadSleep#colour=red": "has no setting colour",
        "missing.jfc": "no file missing.jfc",
        "broken.jfc": "cannot read broken.jfc",
    }
    right = ["mine.jfc", "GCPhasePause*#threshold=1h", "gcphasepause#threshold=0ms", "jdk.ThreadSleep#enabled=false"]
    process = start(jvm, "+".join([*wrong, *right]))
    work(process, sandbox, 0)
    process.wait()
    assert len(messages(process)) == len(wrong), process
    for line, expected in zip(messages(process), wrong.values(), strict=True):
        assert expected in line
    assert len(process.stderr.splitlines()) == len(wrong) + 1, process
    assert set(counts(jvm, dump(sandbox))) == {"jdk.G1MMU", "jdk.GCPhasePause", "test.Numbered"}
    assert_only_facts_on_stdout(process)


def test_a_jvm_without_the_module_is_told_once_and_still_profiled(sandbox):
    jdk = system_jdk()
    if not (jdk.home / "jmods").exists():
        pytest.skip("the system's JDK has no jmods to make an image from")
    jlink = [jdk.tool("jlink"), "-J-XX:TieredStopAtLevel=1", "--add-modules=java.base", "--output"]
    image = cached(f"java.base{jdk.version}", [], jlink, lambda out: output_of(*jlink, out / "image")) / "image"
    jvm = Jvm(sandbox, Jdk(image, jdk.version))
    process = start(jvm, "default", SECRET, main="Spawning")
    process.wait_for("jdk.jfr module")
    process.wait()
    assert len(messages(process)) == 1
    assert process.stdout == ""
    assert jvm.sandbox.profile("wall").under("Spawning.main") > 0
    assert "jfr.events" in jvm.sandbox.ringprof("dump", "--type", "jvm", "-o", "none.jfr", check=False).stderr
    assert_no_litter(jvm.sandbox)


@pytest.mark.one_jdk
def test_the_program_runs_and_exits_while_the_recorder_cannot_start(jvm):
    """It is held up by the lock that Flight Recorder takes to set itself up."""
    process = start(jvm, None, main="HoldingRecorder", settings={"exit.timeout": "2s"})
    process.wait_for("held=1")
    jvm.sandbox.config.write_text("jfr.events = default\n")
    assert process.wait().stdout == "held=1\n"
    assert messages(process) == []
    assert_no_litter(jvm.sandbox)


@pytest.mark.one_jdk
def test_chunks_are_attached_to_the_export_and_fall_under_retention(jvm):
    sandbox = jvm.sandbox
    with Receiver() as receiver:
        process = start(
            jvm, f"default+{GC_EVENTS}", settings={"otlp.endpoint": receiver.endpoint, "otlp.attach": "jvm"}
        )
        work(process, sandbox)
        process.wait()
        first = dump(sandbox)
        attached = sorted(
            {
                (profile.start, profile.payload_format, profile.payload)
                for request in receiver.requests
                for profile in request.profiles
                if profile.payload
            }
        )
    assert {payload_format for _, payload_format, _ in attached} == {b"jfr"}
    assert b"".join(payload for _, _, payload in attached) == first.read_bytes()
    assert {"jdk.GarbageCollection", "jdk.CPULoad"} <= set(counts(jvm, first))
    assert_only_facts_on_stdout(process)

    old = chunks(sandbox)
    process = start(jvm, GC_EVENTS)
    await_chunks(process, sandbox, 1)
    latest = sandbox.ringprof("dump", "--type", "jvm", "-o", "latest.jfr")
    run = old[0].name.split("-")[1][:8]
    assert run in latest.stderr
    assert "jdk.CPULoad" not in counts(jvm, sandbox.dir / "latest.jfr")
    assert dump(sandbox, "--run", run).read_bytes() == first.read_bytes()
    sandbox.config.write_text("retention.age = 1s\n")
    wait_until(lambda: not set(old) & set(chunks(sandbox)), "old chunks to be removed")
