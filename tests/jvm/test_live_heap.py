"""The live heap: a planted leak among garbage."""

import os
import signal

import pytest

from harness import wait_until
from harness.events import NO_SAMPLES, Events

pytestmark = pytest.mark.min_jdk(11)

LIVE = NO_SAMPLES | {"live.enabled": True, "events": "none", "exit.timeout": "30s"}
LEAK = ("Leak.main", "Leak.plant", "Leak$Plugin.leak")


def assert_leak_is_on_top(sandbox, facts):
    profile = sandbox.profile("live")
    assert profile.under(*LEAK) == pytest.approx(facts["leaked"], rel=0.15), profile
    assert profile.share(*LEAK) > 0.8, profile


def test_a_leak_tops_the_profile_and_keeps_no_class_loaded(jvm, sandbox):
    # Far more objects are sampled than can be followed.
    settings = LIVE | {"alloc.throttle": "8KiB"}
    process = jvm.run("Leak", 64, settings=settings, flags=["-Xmx256m"])
    assert_leak_is_on_top(sandbox, process.facts())
    assert process.facts()["unloaded"]


@pytest.mark.min_jdk(17)
@pytest.mark.one_jdk
def test_a_leak_shows_under_a_concurrent_collector(jvm, sandbox):
    process = jvm.run("Leak", 64, settings=LIVE | {"alloc.throttle": "64KiB"}, flags=["-Xmx512m", "-XX:+UseZGC"])
    assert_leak_is_on_top(sandbox, process.facts())


@pytest.mark.one_jdk
def test_every_window_has_the_leak_while_names_are_renewed(jvm, sandbox):
    settings = LIVE | {"alloc.throttle": "64KiB", "alloc.enabled": True, "ring.names": "64KiB", "window": "1s"}
    process = jvm.start(
        "Leak", 48, "on", settings=settings, flags=["-Xmx256m", "-Xcheck:jni", "-XX:+AllowUserSignalHandlers"]
    )
    process.wait_for("leaked=")

    def renewals():
        return sandbox.ringprof("status", "--json", check=False).json()["jvms"][0]["counters"]["names.renewed"]

    before = renewals()
    wait_until(lambda: renewals() >= before + 3, "names to be renewed")
    process.send_line()
    process.wait()
    assert_leak_is_on_top(sandbox, process.facts())
    assert "WARNING" not in process.stdout
    events = Events(sandbox)
    # A snapshot's events share its time. The first window may end before any collection.
    snapshots = {event["startTime"] for event in events["profiler.LiveObject"]}
    assert len(sandbox.windows()) - 2 <= len(snapshots) <= len(sandbox.windows())


@pytest.mark.one_jdk
def test_a_snapshot_that_does_not_fit_keeps_its_total(jvm, sandbox):
    settings = LIVE | {"alloc.throttle": "4KiB", "ring.names": "64KiB"}
    facts = jvm.run("ManySites", settings=settings).facts()
    profile = sandbox.profile("live")
    assert profile.under("[other sites]") > 0.5 * facts["leaked"]
    assert profile.total == pytest.approx(facts["leaked"], rel=0.15)
    assert not sandbox.events("jdk.ObjectAllocationSample")


def assert_only_what_is_kept_counts(sandbox):
    profile = sandbox.profile("live")
    assert profile.under("Litter.keep") == pytest.approx(8 << 20, rel=0.3), profile
    # The array that was being made as a collection began was alive then.
    assert profile.under("Litter.small") + profile.under("Litter.large") < 1 << 20, profile


@pytest.mark.parametrize("scenario", ["marking", "large"])
def test_a_pause_that_has_not_looked_at_garbage_does_not_make_it_count(jvm, sandbox, scenario):
    flags = ["-XX:+UseG1GC", "-XX:+ExplicitGCInvokesConcurrent", "-Xms512m", "-Xmx512m", "-Xmn192m"]
    jvm.run("Litter", scenario, settings=LIVE | {"alloc.throttle": "32KiB"}, flags=flags)
    assert_only_what_is_kept_counts(sandbox)


@pytest.mark.min_jdk(17)
@pytest.mark.one_jdk
@pytest.mark.parametrize("flag", ["+UseSerialGC", "+UseParallelGC", "+UseZGC", "+UseShenandoahGC", "-UsePerfData"])
def test_no_collector_makes_garbage_count(jvm, sandbox, flag):
    flags = [f"-XX:{flag}", "-Xms512m", "-Xmx512m"]
    if jvm.run("Litter", "plain", flags=[*flags, "-version"], agent=None, check=False).returncode:
        pytest.skip(f"this JDK has no {flag}")
    jvm.run("Litter", "plain", settings=LIVE | {"alloc.throttle": "32KiB"}, flags=flags)
    assert_only_what_is_kept_counts(sandbox)


@pytest.mark.parametrize("gc", ["G1", *(pytest.param(gc, marks=pytest.mark.one_jdk) for gc in ("Parallel", "Serial"))])
def test_a_leak_is_found_at_default_settings_with_no_thread_of_ours(jvm, sandbox, gc, figure):
    flags = [f"-XX:+Use{gc}GC", "-Xmn8m", "-Xmx1g", "-XX:-UseDynamicNumberOfCompilerThreads"]
    facts = jvm.run("Drip", 6, 40, 8, flags=flags).facts()
    profile = sandbox.profile("live")

    figure(f"{profile.under('Drip.leak') / facts['leaked']:.2f} of the leak")
    # What was made since the last collection does not count yet.
    assert profile.under("Drip.leak") == pytest.approx(facts["leaked"] - 3e6, rel=0.15)
    assert profile.share("Drip.churn") < 0.02 and facts["started"] == 0


@pytest.mark.soak
def test_a_megabyte_a_second_under_200_of_garbage_is_found_within_a_minute(jvm, sandbox, figure):
    facts = jvm.run("Drip", 55, 1, 200, flags=["-Xmx512m"]).facts()
    profile = sandbox.profile("live")

    figure(f"{profile.under('Drip.leak') / facts['leaked']:.2f} of the leak")
    assert profile.share("Drip.leak") > 0.5


@pytest.mark.one_jdk
def test_the_last_snapshot_survives_a_kill_of_both_processes(jvm, sandbox):
    program = jvm.start("Drip", 600, 5, 50, flags=["-Xmn8m"], settings={"window": "10min"})
    wait_until(lambda: list(sandbox.rings.glob("*.ring")) and sandbox.jvm_status()["counters"]["live.snapshots"] >= 2)
    for pid in (*sandbox.exporters(), program.pid):
        os.kill(pid, signal.SIGKILL)
    program.wait(check=False)
    sandbox.ringprof("ship")

    assert sandbox.profile("live").under("Drip.leak") > 0


@pytest.mark.min_jdk(17)
@pytest.mark.parametrize(("flag", "settings"), [("-XX:+UseZGC", {}), ("-XX:+UseG1GC", {"alloc.enabled": False})])
def test_it_is_off_by_default_where_it_could_harm(jvm, sandbox, flag, settings):
    program = jvm.run("Drip", 1, 5, 50, flags=[flag, "-Xmx64m"], settings=settings)

    assert not program.messages() and Events(sandbox).counters["live.snapshots"] == 0
