"""Wall samples: true states and times, from threads that are never woken for them."""

from collections import Counter

import pytest

from harness import native_library, wait_until

STATES = {
    "select": "STATE_IN_NATIVE",
    "accept": "STATE_IN_NATIVE",
    "connect": "STATE_IN_NATIVE",
    "nanosleep": "STATE_IN_NATIVE",
    "sleep": "STATE_SLEEPING",
    "await": "STATE_IN_OBJECT_WAIT",
    "park": "STATE_PARKED",
    "enter": "STATE_BLOCKED_ON_MONITOR_ENTER",
    "run": "STATE_RUNNABLE",
}


@pytest.fixture(scope="module")
def waiters(shared_jvm):
    settings = {"wall.throttle": "20ms"}
    truth = shared_jvm.run("Waiters", native_library("sleeper.c"), 2.5, settings=settings).facts()
    return truth, shared_jvm.sandbox.profile("wall"), shared_jvm.sandbox.events("profiler.WallClockSample", depth=1)


@pytest.mark.parametrize("name", ["select", "accept", "connect", "nanosleep"])
def test_a_blocked_thread_is_never_woken(waiters, name):
    truth, _, _ = waiters

    assert truth[f"{name}.wakes"] == 0


def test_wall_times_are_within_10_percent(waiters):
    truth, profile, _ = waiters

    measured = {name: profile.under("java.lang.Thread.run", f"Waiters.{name}") for name in STATES}
    assert measured == pytest.approx({name: truth[name] for name in STATES}, rel=0.10), profile


def test_each_thread_has_its_state(waiters):
    _, _, events = waiters

    states = {name: Counter() for name in STATES}
    for event in events:
        thread = event["sampledThread"] and event["sampledThread"]["javaName"]
        if thread in states:
            states[thread][event["state"]] += event["samples"]
    assert {name: counts.most_common(1)[0][0] for name, counts in states.items()} == STATES


def test_an_unchanged_stack_is_stored_as_a_count(waiters):
    _, _, events = waiters

    own = [event for event in events if (event["sampledThread"] or {}).get("javaName") == "park"]
    parked = [event["samples"] for event in own if event["state"] == "STATE_PARKED"]
    # Time for which it was seen running as it started is settled later, and splits the run in two.
    assert len(parked) <= 2
    assert sum(parked) >= 50


@pytest.mark.one_jdk
@pytest.mark.unsanitized
def test_a_coarse_thread_clock_hides_no_change_of_stack(jvm, sandbox):
    coarse = {"LD_PRELOAD": native_library("coarse_clock.c")}
    truth = jvm.run("TwoNaps", env=coarse, settings={"wall.throttle": "20ms"}).facts()

    profile = sandbox.profile("wall")
    assert {name: profile.under(f"TwoNaps.{name}") for name in truth} == pytest.approx(truth, rel=0.25), profile


@pytest.mark.one_jdk
def test_a_second_park_at_the_same_depth_has_its_own_stack(jvm, sandbox):
    truth = jvm.run("TwoNaps", "park", settings={"wall.throttle": "20ms"}).facts()

    profile = sandbox.profile("wall")
    assert {name: profile.under(f"TwoNaps.{name}") for name in truth} == pytest.approx(truth, rel=0.25), profile


@pytest.mark.one_jdk
def test_a_running_thread_has_its_stack_with_cpu_samples_off(jvm, sandbox):
    settings = {"cpu.enabled": False, "wall.throttle": "20ms"}
    truth = jvm.run("Waiters", native_library("sleeper.c"), 2, settings=settings).facts()

    assert sandbox.profile("wall").under("Waiters.run") == pytest.approx(truth["run"], rel=0.15)
    assert sandbox.counters().get("samples.cpu", 0) == 0


@pytest.mark.one_jdk
@pytest.mark.parametrize(("throttle", "rate"), [("100ms", 800), ("200/s", 200)])
def test_a_crowd_is_sampled_in_turn_and_weighed_up(jvm, sandbox, throttle, rate):
    process = jvm.start("IdleCrowd", 400, 5, settings={"wall.throttle": throttle, "window": "1s"})
    process.wait_for("ready")
    settled = len(sandbox.windows()) + 1
    wait_until(lambda: len(sandbox.windows()) >= settled + 4, "four whole windows")
    process.send_line()
    process.wait()
    for window in sandbox.windows()[:settled] + sandbox.windows()[settled + 4 :]:
        window.unlink()

    seconds = sandbox.seconds()
    assert sandbox.profile("wall").under("IdleCrowd.descend") == pytest.approx(400 * seconds * 1e9, rel=0.10)
    assert sandbox.counters()["samples.wall"] <= 1.15 * rate * seconds
    threads = {event["sampledThread"]["javaThreadId"] for event in sandbox.events("profiler.WallClockSample", depth=1)}
    assert len(threads) >= 400
