"""Safepoints, against the JVM's own log of the same run."""

import os
import re
import signal
from itertools import dropwhile

import pytest

from harness import wait_until
from harness.events import NO_SAMPLES, Events, ask, methods, seconds
from harness.processes import output_of

SMALLEST_RECORD = 96


def logged_safepoints(jvm, process, log):
    """On JDK 8 and 11, the agent's check of itself takes one before any is recorded."""
    return list(dropwhile(lambda logged: logged[0] == "GetStackTrace", read_log(jvm, process, log)))


def read_log(jvm, process, log):
    """Each one's operation, and its whole pause in seconds."""
    if jvm.jdk.version == 8:
        names = re.findall(r"^[\d.]+: (\S.*?) +\[", process.stdout, re.MULTILINE)
        pauses = re.findall(r"were stopped: ([\d.]+) seconds", process.stdout)
        return list(zip(names, map(float, pauses), strict=False))
    text = log.read_text()
    if jvm.jdk.version == 11:
        found = re.findall(r"Entering safepoint region: ([^\n]+).*?were stopped: ([\d.]+) seconds", text, re.DOTALL)
        return [(name, float(pause)) for name, pause in found]
    return [(name, int(pause) / 1e9) for name, pause in re.findall(r'Safepoint "(\w+)".*Total: (\d+) ns', text)]


def log_flags(jvm, log):
    if jvm.jdk.version > 8:
        return [f"-Xlog:safepoint:file={log}"]
    return [
        "-XX:+PrintSafepointStatistics",
        "-XX:PrintSafepointStatisticsCount=1",
        "-XX:+PrintGCApplicationStoppedTime",
    ]


def check_against_log(jvm, *flags):
    log = jvm.sandbox.new_path("safepoints")
    process = jvm.run("Churn", 100, settings=NO_SAMPLES, flags=["-Xmx64m", *flags, *log_flags(jvm, log)])
    logged = logged_safepoints(jvm, process, log)
    events = Events(jvm.sandbox)
    ours = events.safepoints()

    # The JVM may stop again after it has told its agents that it is exiting.
    last_dump = max(i for i, (name, _) in enumerate(logged) if name == "ThreadDump")
    assert len(ours) > last_dump >= 7
    assert events.operations() == [name for name, _ in logged[: len(ours)]]
    assert [event["safepointId"] for event in ours] == list(range(1, len(ours) + 1))
    for event, (_, pause) in zip(ours, logged, strict=False):
        assert seconds(event["timeToSafepoint"]) <= seconds(event["duration"]) <= pause + 1e-6
        # On JDK 8 we time it ourselves, from a little within.
        assert jvm.jdk.version == 8 or seconds(event["duration"]) == pytest.approx(pause, abs=1e-7)
    assert "ringprof:" not in process.stderr
    return events, process, log


def test_safepoints_equal_the_jvms_own_log(jvm):
    events, process, log = check_against_log(jvm)

    operations = sorted((event["safepointId"], event["operation"]) for event in events["ExecuteVMOperation"])
    assert operations == [(event["safepointId"], event["operation"]) for event in events.safepoints()]
    if jvm.jdk.version > 8:
        assert process.stdout == ""
        assert all(re.match(r"\[[\d.]+s\]\[info\]\[safepoint\] ", line) for line in log.read_text().splitlines())
    if jvm.jdk.version >= 21:
        table = output_of(jvm.jdk.tool("jfr"), "view", "--width", 160, "safepoints", events.recording)
        assert len(re.findall(r"^\d\d:\d\d:\d\d +[\d.]+ \w?s ", table, re.MULTILINE)) == len(operations), table


@pytest.mark.min_jdk(17)
def test_with_logging_disabled_first_and_then_asynchronous(jvm):
    check_against_log(jvm, "-Xlog:disable", "-Xlog:async")


def test_a_slow_safepoint_names_the_thread_that_held_it_up(jvm):
    flags = ["-XX:+UseSerialGC", "-Xbatch", "-XX:-TieredCompilation", "-XX:-UseCountedLoopSafepoints"]
    jvm.run("CountedLoop", settings={"wall.enabled": False}, flags=flags)
    safepoints = Events(jvm.sandbox).safepoints()

    held_up = [event for event in safepoints if event["delayedBy"] and seconds(event["timeToSafepoint"]) > 0.1]
    assert any("Collect" in event["operation"] for event in held_up), safepoints
    for event in held_up:
        assert event["slow"]
        assert event["delayedBy"]["javaName"] == "looper"
        assert "CountedLoop.count" in methods(event)
    assert all(event["slow"] == (seconds(event["duration"]) >= 0.02) for event in safepoints)


@pytest.mark.one_jdk
def test_the_threshold_is_for_the_whole_pause(jvm):
    log = jvm.sandbox.new_path("safepoints")
    settings = NO_SAMPLES | {"safepoint.threshold": "1ms"}
    process = jvm.run("Churn", 100, settings=settings, flags=["-Xmx64m", *log_flags(jvm, log)])
    events = Events(jvm.sandbox)

    seen = len(events.safepoints()) + events.counters["left_out.safepoint"]
    logged = logged_safepoints(jvm, process, log)[:seen]
    assert events.operations() == [name for name, pause in logged if pause >= 0.001]
    assert len(events["ExecuteVMOperation"]) == len(events.safepoints()) > 0


@pytest.mark.one_jdk
@pytest.mark.parametrize("limit", [{"safepoint.throttle": "5/s"}, {"ring.size": "128KiB"}], ids=["throttle", "room"])
def test_a_storm_is_counted_and_costs_no_sample(jvm, limit):
    process = jvm.start("Eventful", settings={"events": "safepoint", **limit})
    # With nobody draining them, the rings are as full as events can make them.
    exporter = wait_until(jvm.sandbox.exporters, "the exporter")[0]
    os.kill(exporter, signal.SIGSTOP)
    ask(process, "dump 1500")
    os.kill(exporter, signal.SIGCONT)
    process.wait()
    events = Events(jvm.sandbox)

    left_out = events.counters["left_out.safepoint"]
    assert left_out > 100
    assert events.counters["lost.ring_full"] == 0 < events.counters["samples.cpu"]
    assert events.operations().count("ThreadDump") + left_out >= 1500 > len(events.safepoints()) >= 50
    assert len(events["ExecuteVMOperation"]) == len(events.safepoints())
    if "ring.size" in limit:
        kept = sum(not event["slow"] for event in events.safepoints())
        assert kept * SMALLEST_RECORD <= 128 * 1024 * 5 / 8 + SMALLEST_RECORD


@pytest.mark.min_jdk(11)
def test_listening_resumes_after_vm_log_disable(jvm):
    process = jvm.start("Eventful", settings=NO_SAMPLES)
    ask(process, "log disable")
    wait_until(lambda: "/dev/null/ringprof" in ask(process, "log list"), "our log output to be back")
    process.send_line("dump 7")
    process.wait()
    events = Events(jvm.sandbox)

    assert events.operations().count("ThreadDump") == 7
    assert events.counters["log.reopened"] == 1
