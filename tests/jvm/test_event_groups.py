"""The groups of events other than safepoints and collections, and turning groups on and off."""

import contextlib
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import AGENT, jfr_events, wait_until
from harness.events import NO_SAMPLES, Events, ask, methods, seconds
from harness.jvm import agent_option

GROUPS = {
    "gc": {"GarbageCollection", "OldGarbageCollection", "GCPhasePause", "GCHeapSummary", "GCConfiguration"},
    "safepoint": {"SafepointBegin", "SafepointEnd", "SafepointStateSynchronization", "ExecuteVMOperation"},
    "codecache": {"CodeCacheStatistics"},
    "process": {"ResidentSetSize", "JavaThreadStatistics"},
    "jvm": {"JVMInformation", "NativeAgent", "BooleanFlag"},
    "compile": {"Compilation", "CompilerStatistics"},
    "deopt": {"Deoptimization"},
    "class": {"ClassLoad", "ClassLoadingStatistics"},
    "thread": {"ThreadStart", "ThreadEnd"},
}
EVERYTHING = NO_SAMPLES | {"events": "+".join(GROUPS)}
ACTIVITY = ("thread visitor", "load", "trap", "gc")
SECRETS = ("hunter2", "open sesame", "s3cr3t", "letmein")


def name_of(method):
    return f"{method['type']['name']}.{method['name']}" if method else None


def groups_in(events):
    return {group for group, types in GROUPS.items() if any(events[name] for name in types)}


def stored_windows(sandbox):
    return list(sandbox.store.glob("*/*.jfr.zst"))


def unpacked(sandbox, window):
    return sandbox.start(["zstd", "-d", "-c", window]).wait().stdout_path.read_bytes()


def newest_window_holds(sandbox, groups):
    """Whether its settings have these groups on, and no others."""
    windows = sorted(stored_windows(sandbox))
    return windows and b"events\x03" + bytes([len(groups)]) + groups.encode() in unpacked(sandbox, windows[-1])


def has_errand_thread(process):
    with contextlib.suppress(OSError):
        return (
            sum(name.read_text().startswith("ringprof") for name in Path(f"/proc/{process.pid}/task").glob("*/comm"))
            > 1
        )
    return True


@pytest.fixture(scope="module")
def run(shared_jvm):
    """One run with every group on, over more than one window."""
    jar = shared_jvm.sandbox.dir / "agent.jar"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Premain-Class: Eventful\nCan-Redefine-Classes: true\n")
    flags = [
        *("-Xbatch", "-XX:+UseSerialGC", "-XX:MaxHeapFreeRatio=71", "-XX:HeapDumpPath=/var/dumps"),
        *("-Ddb.password=open sesame", "-Dplain=visible", "-XX:OnError=report --token s3cr3t"),
        f"-javaagent:{jar}=mode=fast,apiKey=hunter2,level=3",
    ]
    settings = EVERYTHING | {"window": "1s", "jvm.keep": "plain+HeapDump*"}
    process = shared_jvm.start("Eventful", "--password", "letmein", settings=settings, flags=flags)
    ask(process, *ACTIVITY, "redefine")
    enough = len(stored_windows(shared_jvm.sandbox)) + 2
    wait_until(lambda: len(stored_windows(shared_jvm.sandbox)) >= enough, "two more windows")
    process.wait()
    assert "ringprof:" not in process.stderr, process
    shared_jvm.process = process
    shared_jvm.events = Events(shared_jvm.sandbox)
    return shared_jvm


def test_every_group_has_its_events(run):
    assert [name for types in GROUPS.values() for name in types if not run.events[name]] == []


def test_each_window_describes_the_jvm(run):
    described = "".join("y" if b"-Dplain" in unpacked(run.sandbox, path) else "n" for path in run.sandbox.windows())

    # A window may end before the JVM has started, and the last may be too short for the agent to see it.
    assert re.fullmatch("n*yy+n?", described)
    counts = {len(run.events[name]) for name in ("JVMInformation", "GCConfiguration", "GCHeapConfiguration")}
    assert counts == {sum(flag["name"] == "UseSerialGC" for flag in run.events["BooleanFlag"])}


def test_jvm_information_and_flags(run):
    information = run.events["JVMInformation"][0]
    flags = {event["name"]: event for name, events in run.events.by_type.items() if "Flag" in name for event in events}

    assert information["pid"] == run.process.pid
    assert "Server VM" in information["jvmName"] and "Server VM" in information["jvmVersion"]
    assert information["jvmStartTime"][:13] <= information["startTime"][:13]
    assert "-Ddb.password=*** -Dplain=visible" in information["jvmArguments"]
    assert "-XX:MaxHeapFreeRatio=71" in information["jvmArguments"]
    assert information["javaArguments"] == "Eventful --password ***"
    assert (flags["MaxHeapFreeRatio"]["value"], flags["MaxHeapFreeRatio"]["origin"]) == (71, "Command line")
    assert flags["HeapDumpPath"]["value"] == "/var/dumps"
    assert flags["MaxHeapSize"]["origin"] == "Ergonomic"
    assert run.events["JavaAgent"][0]["options"] == "***"
    assert run.events["NativeAgent"][0]["name"] == str(AGENT)
    assert ("events", "+".join(GROUPS)) in {(each["name"], each["value"]) for each in run.events["ActiveSetting"]}


def test_no_secret_is_stored(run):
    stored = run.events.recording.read_bytes()
    assert b"visible" in stored
    assert [secret for secret in SECRETS if secret.encode() in stored] == []


def test_process(run):
    assert run.events["CPULoad"]
    for load in run.events["CPULoad"]:
        assert 0 <= load["jvmUser"] + load["jvmSystem"] <= load["machineTotal"] + 1e-6 or load["machineTotal"] == 1
    assert sum(load["jvmUser"] for load in run.events["CPULoad"]) > 0
    assert all(1 << 20 < memory["size"] <= memory["peak"] < 1 << 32 for memory in run.events["ResidentSetSize"])
    threads = run.events["JavaThreadStatistics"][-1]
    assert 0 < threads["daemonCount"] <= threads["activeCount"] <= threads["peakCount"] <= threads["accumulatedCount"]


def test_code_cache_statistics(run):
    heaps = {heap["codeBlobType"]: heap for heap in run.events["CodeCacheStatistics"]}

    assert len(heaps) == (1 if run.jdk.version == 8 else 3)
    assert sum(heap["methodCount"] for heap in heaps.values()) > 10
    assert sum(heap["adaptorCount"] for heap in heaps.values()) > 10
    assert run.jdk.version == 8 or heaps["CodeHeap 'non-nmethods'"]["methodCount"] == 0
    for heap in heaps.values():
        assert 0 < heap["unallocatedCapacity"] < heap["reservedTopAddress"] - heap["startAddress"]


def test_compilation_and_deoptimization(run):
    compiled = {e["compileId"]: e for e in run.events["Compilation"] if name_of(e["method"]) == "Eventful.surprised"}
    (trap,) = (event for event in run.events["Deoptimization"] if name_of(event["method"]) == "Eventful.surprised")

    assert {(event["compiler"], event["compileLevel"] == 4) for event in compiled.values()} == {
        ("c1", False),
        ("c2", True),
    }
    assert all(event["succeded"] and event["codeSize"] > 0 < seconds(event["duration"]) for event in compiled.values())
    assert (trap["reason"], trap["action"], trap["compiler"]) == ("unstable_if", "reinterpret", "c2")
    assert trap["compileId"] in {event["compileId"] for event in run.events["Compilation"]}
    assert trap["lineNumber"] > 0 and trap["eventThread"]["javaName"] == "main"
    assert "Eventful.surprised" in methods(trap) and "Eventful.main" in methods(trap)


def test_classes(run):
    loads = [event for event in run.events["ClassLoad"] if event["loadedClass"]["name"] == "Eventful$Guest"]
    (redefinition,) = (e for e in run.events["ClassRedefinition"] if e["redefinedClass"]["name"] == "Eventful$Guest")
    unloaded = [event["unloadedClass"]["name"] for event in run.events["ClassUnload"]]

    assert len(loads) == 2 and any("Eventful$Loader.<init>" in methods(event) for event in loads)
    assert redefinition["classModificationCount"] == 1
    assert unloaded.count("Eventful$Guest") == (run.jdk.version > 8)
    assert run.events["ClassLoadingStatistics"][-1]["unloadedClassCount"] >= 1


def test_threads(run):
    for name in ("ThreadStart", "ThreadEnd"):
        assert [event["thread"]["javaName"] for event in run.events[name]].count("visitor") == 1
    assert "ringprof errands" not in {event["thread"]["javaName"] for event in run.events["ThreadStart"]}


@pytest.mark.one_jdk
def test_mission_control_reads_every_event(run, jmc):
    parsed = jmc.profile(run.events.recording)
    for name, events in run.events.by_type.items():
        if name in set().union(*GROUPS.values()):
            assert parsed.under(f"jdk.{name}") == len(events), name


def test_a_full_code_cache(jvm):
    flags = ["-XX:ReservedCodeCacheSize=4m", "-XX:-UseCodeCacheFlushing", "-Xcomp", "-XX:TieredStopAtLevel=3"]
    process = jvm.start("Eventful", settings=NO_SAMPLES, flags=flags)
    process.send_line("log list")
    process.wait(check=False)
    (full,) = jfr_events(jvm.sandbox.recording(), "jdk.CodeCacheFull")[:1]

    assert "CodeCache is full" in process.stdout + process.stderr
    assert full["codeBlobType"] == "CodeCache" and full["fullCount"] >= 1 and full["methodCount"] > 100
    assert full["unallocatedCapacity"] < full["codeCacheMaxCapacity"] / 2


def test_off_means_off(jvm):
    process = jvm.start("Eventful", settings=NO_SAMPLES | {"events": "none"})
    ask(process, *ACTIVITY)
    if jvm.jdk.version > 8:
        assert "ringprof" not in ask(process, "log list")
    process.wait()
    events = Events(jvm.sandbox)

    assert groups_in(events) == set()
    assert events.counters["events"] == events.counters["cost.handlers_ns"] == 0


@pytest.mark.one_jdk
@pytest.mark.parametrize("half", [0, 1])
def test_a_groups_own_switch_wins(jvm, half):
    wanted = set(list(GROUPS)[half::2])
    settings = {f"{group}.enabled": group in wanted for group in GROUPS}
    process = jvm.start("Eventful", settings=NO_SAMPLES | settings, flags=["-Xbatch"])
    ask(process, *ACTIVITY)
    process.wait()

    assert groups_in(Events(jvm.sandbox)) == wanted


def test_groups_change_while_the_jvm_runs(jvm):
    def change(groups):
        draft = jvm.sandbox.new_path("draft")
        draft.write_text(f"events = {groups}\n")
        draft.rename(jvm.sandbox.config)
        wait_until(lambda: newest_window_holds(jvm.sandbox, groups), "the change to be noticed")
        wait_until(lambda: not has_errand_thread(process), "the errand to be over")

    jvm.sandbox.config.write_text("events = none\n")
    process = jvm.start("Eventful", settings=NO_SAMPLES | {"window": "1s"})
    ask(process, "thread before", "dump 1", "gc")
    change("gc+safepoint+thread")
    ask(process, "thread during", "dump 2", "gc")
    change("none")
    ask(process, "thread after", "dump 4", "gc")
    if jvm.jdk.version > 8:
        assert "ringprof" not in ask(process, "log list")
    process.wait()
    events = Events(jvm.sandbox)

    started = {event["thread"]["javaName"] for event in events["ThreadStart"]}
    assert started & {"before", "during", "after"} == {"during"}
    assert events.operations().count("ThreadDump") == 2
    assert len(events["OldGarbageCollection"]) == 1


def test_without_the_management_library_or_performance_counters(jvm):
    """As in an image of java.base alone. The JVM follows links to find its home, so three files are copies."""
    home = jvm.sandbox.dir / "home"

    def link_or_copy(source, target):
        (shutil.copy if Path(source).name in ("java", "libjli.so", "libjvm.so") else os.symlink)(source, target)

    left_out = shutil.ignore_patterns("libmanagement*", "legal", "man", "demo", "sample", "include")
    shutil.copytree(jvm.jdk.home, home, symlinks=False, ignore=left_out, copy_function=link_or_copy)
    command = [home / "bin/java", *jvm.command("Churn", 20, flags=["-XX:-UsePerfData", "-Xcheck:jni"])[1:]]
    process = jvm.sandbox.start(command, {"JAVA_TOOL_OPTIONS": agent_option(NO_SAMPLES)})
    jvm.sandbox.jvms.append(process)
    process.wait()
    events = Events(jvm.sandbox)

    assert events.operations().count("ThreadDump") == 2
    assert len(events["OldGarbageCollection"]) >= 1
    assert events["JavaThreadStatistics"][0]["activeCount"] > 0
    # JDK 8's own launcher draws such a warning.
    assert jvm.jdk.version == 8 or "WARNING in native" not in process.stdout
