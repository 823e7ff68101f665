"""Virtual threads that wait without a carrier, in the wall and lock profiles."""

import re
from datetime import UTC, datetime

import pytest

from test_virtual_threads import ROOT, YIELD

pytestmark = pytest.mark.min_jdk(21)

MANY_VISITS = {"wall.throttle": "20000/s"}


def period(since_millis, until_millis, prefix=""):
    edges = {"since": since_millis, "until": until_millis}
    return [f"--{prefix}{edge}={datetime.fromtimestamp(at / 1000, UTC).isoformat()}" for edge, at in edges.items()]


def assert_timed(jvm, facts, kinds, figure, *selection, rel=0.1):
    profile = jvm.sandbox.profile(*selection, *period(facts["since"], facts["until"]))
    seen = {kind: profile.under(ROOT, "VirtualWaits.run", f"VirtualWaits.{kind}") / facts[kind] for kind in kinds}
    figure(f"{selection[0]}: " + ", ".join(f"{kind} {ratio:.3f}" for kind, ratio in seen.items()))
    assert seen == pytest.approx(dict.fromkeys(kinds, 1), rel=rel), profile
    return profile


@pytest.mark.parametrize("gc", ["G1", "Z"])
def test_100000_threads_in_three_kinds_of_wait(jvm, gc, figure):
    threads = ["sleeping=33334", "latched=33333", "locked=33333"]
    flags = [f"-XX:+Use{gc}GC", "-Xmx1g"]
    facts = jvm.run("VirtualWaits", 3, *threads, flags=flags).facts()
    assert_timed(jvm, facts, ["sleeping", "latched", "locked"], figure, "wall")
    locks = assert_timed(jvm, facts, ["locked"], figure, "lock", rel=0.15)
    assert locks.under("VirtualWaits.sleeping") == locks.under("VirtualWaits.latched") == 0


@pytest.mark.soak
def test_a_million_cost_no_more_samples(jvm, figure):
    facts = jvm.run("VirtualWaits", 15, "sleeping=500000", "locked=500000", flags=["-Xmx3g"], timeout=600).facts()
    assert_timed(jvm, facts, ["sleeping", "locked"], figure, "wall")
    assert_timed(jvm, facts, ["locked"], figure, "lock", rel=0.15)
    counters, seconds = jvm.sandbox.counters(), jvm.sandbox.seconds()
    costs = {part: counters[f"cost.{part}_ns"] / seconds / 1e9 for part in ("agent_thread", "exporter")}
    figure(", ".join(f"{part} {cores:.2%} of a core" for part, cores in costs.items()))
    assert counters["lost.damaged_records"] == 0
    assert counters["samples.wall"] < 1200 * seconds


def test_a_few_threads_have_their_time_in_the_state_of_a_platform_thread(jvm, figure):
    states = {"sleeping": ["sleeping"], "parked": ["latched", "locked"], "native": ["reading"]}
    # Before JDK 24, a monitor pins the thread.
    if jvm.jdk.version >= 24:
        states |= {"blocked": ["blocked"], "waiting": ["waiting"]}
    threads = [f"{kind}=13" for kinds in states.values() for kind in kinds]
    process = jvm.run("VirtualWaits", 3, *threads, flags=["-Ddepth=100", "-Xcheck:jni"])
    facts = process.facts()
    assert "WARNING" not in process.stdout
    for state, kinds in states.items():
        profile = assert_timed(jvm, facts, kinds, figure, "wall", "--state", state)
        assert {stack.count("VirtualWaits.descend") for stack in profile.where("VirtualWaits.run").stacks} == {100}
    assert {stack[-1] for stack in jvm.sandbox.profile("wall", "--state=sleeping").where(ROOT).stacks} == {YIELD}
    # Each wait for a lock is in both profiles, and explain takes it from one.
    (cause,) = (c for c in jvm.sandbox.ringprof("explain", "--json").json()["causes"] if c["cause"] == "lock")
    assert sum("VirtualWaits.locked" in evidence["stack"] for evidence in cause["evidence"]) == 1, cause


@pytest.mark.one_jdk
@pytest.mark.parametrize(
    ("place", "threads"), [("scopes", "locked=30"), ("own-executors", "locked=20000"), ("root", "brief=9000 locked=13")]
)
def test_threads_are_found_wherever_the_jdk_lists_them(jvm, place, threads, figure):
    facts = jvm.run("VirtualWaits", 2.5, *threads.split(), flags=[f"-Dplace={place}"]).facts()
    assert_timed(jvm, facts, ["locked"], figure, "wall", rel=0.15)


@pytest.mark.one_jdk
def test_more_scopes_than_a_round_can_follow_keep_their_total(jvm, figure):
    """Two thirds of the threads have an owner each. The budget stretches these rounds, so the owners are the clock."""
    facts = jvm.run("VirtualWaits", 2, "locked=3000", flags=["-Dplace=scopes"], settings=MANY_VISITS).facts()
    profile = jvm.sandbox.profile("wall", *period(facts["since"], facts["until"]))
    ratio = profile.under("VirtualWaits.locked") / profile.under(re.compile("inScopeOfItsOwn"))
    figure(f"{ratio:.3f} threads for each owner")
    assert ratio == pytest.approx(1.5, rel=0.15)


@pytest.mark.one_jdk
def test_deep_stacks_do_not_fill_the_rings(jvm):
    """Spelt out in each sample, they would fill these rings several times, and each time end a window."""
    settings = {"ring.size": "1MiB"}
    jvm.run("VirtualWaits", 1, "locked=100", flags=["-Ddepth=1000", "-Xint"], settings=settings)
    assert jvm.sandbox.profile("lock").share(*["VirtualWaits.descend"] * 1000) > 0.9
    assert jvm.sandbox.counters()["lost.ring_full"] == 0
    assert len(jvm.sandbox.windows()) <= 2


def check_lock_turns(jvm, figure, settings):
    facts = jvm.run("VirtualLockTurns", 2, 70, settings=settings).facts()
    locks = jvm.sandbox.profile("lock")
    turns = locks.under("VirtualLockTurns.takeTurns")
    figure(f"{turns / facts['turns']:.3f} of what was timed")
    assert turns == pytest.approx(facts["turns"], rel=0.15), locks
    assert locks.under("VirtualLockTurns$Initialiser.<clinit>") == pytest.approx(facts["pinned"], rel=0.15), locks


def test_brief_waits_for_a_lock_and_a_pinned_one_count_once(jvm, figure):
    check_lock_turns(jvm, figure, {})


@pytest.mark.one_jdk
def test_they_count_while_the_wall_profile_is_off(jvm, figure):
    check_lock_turns(jvm, figure, {"wall.enabled": False})
    assert jvm.sandbox.counters()["samples.wall"] == 0


def test_a_jvm_without_virtual_threads_gets_none_of_their_classes(jvm):
    log = jvm.sandbox.new_path("classes")
    jvm.run("Spin", 0.3, flags=[f"-Xlog:class+load,class+init:file={log}"])
    text = log.read_text()
    assert "Initializing 'Spin'" in text
    assert "Initializing 'java/lang/VirtualThread'" not in text
    assert "TrackingRootContainer" not in text
    assert "ThreadPerTaskExecutor" not in text
