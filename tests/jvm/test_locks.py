"""Waits for locks, against what the program timed."""

import re

import pytest

from harness import Jvm, system_jdk, wait_until
from harness.events import Events, methods
from harness.paths import AGENT

LOCKS = {"cpu.enabled": False, "wall.enabled": False, "alloc.enabled": False}
LOCKS |= {"events": "none", "exit.timeout": "30s"}
WAITS = "jdk.JavaMonitorEnter,jdk.ThreadPark"
TURNS = 200


def assert_waits_are_true(sandbox, facts, figure):
    profile = sandbox.profile("lock")
    ratios = [profile.under("Contend.useMonitor") / facts["monitor"], profile.under("Contend.useLock") / facts["lock"]]
    figure(f"monitor {ratios[0]:.2f} and lock {ratios[1]:.2f} of the truth")
    assert ratios == pytest.approx([1, 1], rel=0.15)
    return profile


def test_waits_are_true_and_idling_is_none(jvm, sandbox, figure):
    process = jvm.run(
        "Contend",
        TURNS,
        settings=LOCKS | {"lock.throttle": "2ms"},
        flags=["-Xcheck:jni", "-XX:+AllowUserSignalHandlers"],
    )
    profile = assert_waits_are_true(sandbox, process.facts(), figure)
    credited = [row["name"] for row in sandbox.ringprof("top", "--type", "lock", "--json", "-n", 2).json()["rows"]]
    assert sorted(credited) == ["Contend.useLock", "Contend.useMonitor"]
    # Seven kinds of idling last 110 ms each.
    assert profile.under("Contend.idle") + profile.under(re.compile("ThreadPoolExecutor|ForkJoin")) < 90e6
    # JDK 8 warns of its own call of CallStaticObjectMethod in any program that has a lambda.
    assert not [line for line in process.stdout.splitlines() if "WARNING" in line and "CallStaticObject" not in line]
    assert "ringprof:" not in process.stderr


@pytest.mark.one_jdk
def test_a_heavy_throttle_keeps_the_total_and_the_long_waits(jvm, sandbox):
    facts = jvm.run("Contend", 3 * TURNS, settings=LOCKS | {"lock.throttle": "10/s"}).facts()
    profile = sandbox.profile("lock")
    assert profile.under(re.compile("Contend.use")) == pytest.approx(facts["monitor"] + facts["lock"], rel=0.15)
    events = Events(sandbox)
    assert events.counters["left_out.lock"] > 10 * events.counters["samples.lock"]
    parked_for = {event["parkedClass"]["name"].rpartition("/")[2] for event in events["ThreadPark"]}
    assert parked_for >= {"ReentrantLock$FairSync", "ReentrantReadWriteLock$NonfairSync", "StampedLock"}
    monitors = [event for event in events["JavaMonitorEnter"] if methods(event)[0] == "Contend.useMonitor"]
    assert {event["monitorClass"]["name"] for event in monitors} == {"Contend$Account"}


def test_an_attached_agent_sees_both_kinds_and_is_silent(jvm, sandbox, figure):
    flags = ["-XX:+EnableDynamicAgentLoading"] if jvm.jdk.version >= 21 else []
    process = jvm.start("Contend", TURNS, "wait", agent=None, flags=flags)
    process.wait_for("ready")
    options = "lock.throttle=2ms,exit.timeout=30s"
    sandbox.start(Jvm(sandbox, system_jdk()).command("Attach", process.pid, AGENT, options)).wait()
    process.send_line()
    process.wait()
    assert_waits_are_true(sandbox, process.facts(), figure)
    assert (len(process.stdout.splitlines()), process.stderr) == (3, "")


@pytest.mark.one_jdk
@pytest.mark.parametrize("enabled", [False, True])
def test_the_switch_works_while_the_jvm_runs(jvm, sandbox, enabled):
    def write_settings(on):
        sandbox.config.write_text(f"lock.throttle = 1us\nlock.enabled = {on}\n".lower())

    def is_on():
        return sandbox.ringprof("status", "--json", check=False).json()["jvms"][0]["lock"]

    write_settings(not enabled)
    process = jvm.start("Contend", 50, "wait", settings=LOCKS)
    process.wait_for("ready")
    write_settings(enabled)
    wait_until(lambda: is_on() == enabled, "the setting to be taken up")
    process.send_line()
    process.wait()
    kinds = {event["@type"] for event in sandbox.events(WAITS, depth=8) if "Contend.use" in " ".join(methods(event))}
    assert kinds == (set(WAITS.split(",")) if enabled else set())


@pytest.mark.min_jdk(21)
def test_virtual_threads_that_wait_for_a_monitor(jvm, sandbox):
    facts = jvm.run("VirtualContend", 50, 15, settings=LOCKS | {"lock.throttle": "5ms"}).facts()
    assert sandbox.profile("lock").under("Contend.useMonitor") == pytest.approx(facts["monitor"], rel=0.15)
