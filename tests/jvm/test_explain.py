"""ringprof explain, on one JVM with five incidents planted in steady work."""

import signal
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.one_jdk

HEAP = 72 << 20
FLAGS = ["-XX:+UseSerialGC", f"-Xmx{HEAP}", f"-Xms{HEAP}", "-Xmn8m", "-Xbatch", "-XX:-TieredCompilation"]


@pytest.fixture(scope="module")
def incidents(shared_jvm):
    sandbox = shared_jvm.sandbox
    jvm = shared_jvm.start("Incidents", flags=FLAGS, settings={"window": "2s"})
    jvm.wait_for("done", timeout=600)
    too_early = sandbox.ringprof("explain", "--last-exit", check=False)
    jvm.signal(signal.SIGKILL)
    jvm.wait(check=False)
    sandbox.settle()
    facts = jvm.facts()

    def period(phase, prefix=""):
        edges = {edge: datetime.fromtimestamp(facts[f"{phase}.{edge}"] / 1000, UTC) for edge in ("since", "until")}
        return [f"--{prefix}{edge}={moment.isoformat()}" for edge, moment in edges.items()]

    def causes(*args):
        found = sandbox.ringprof("explain", "--json", *args).json()["causes"]
        # Where the tests themselves run under a CPU quota, that is a true finding.
        return [cause for cause in found if cause["cause"] != "throttling"]

    return SimpleNamespace(sandbox=sandbox, pid=jvm.pid, period=period, causes=causes, too_early=too_early)


@pytest.mark.parametrize(
    ("cause", "words", "frame"),
    [
        ("gc", "after a collection", "Incidents.churn"),
        ("safepoint", "ThreadDump", "Incidents.countWithoutSafepoint"),
        ("lock", "java.lang.Object", "Incidents.queueForLock"),
        ("blocking", "native code", "Incidents.awaitSlowPeer"),
        ("hot_code", "of CPU time", "Incidents.newReport"),
    ],
)
def test_the_planted_cause_comes_first(incidents, cause, words, frame):
    causes = incidents.causes(*incidents.period(cause), *incidents.period("steady", "base-"))
    assert causes[0]["cause"] == cause, causes
    assert any(words in evidence["text"] for evidence in causes[0]["evidence"]), causes
    assert any(frame in evidence.get("stack", []) for evidence in causes[0]["evidence"]), causes


def test_nothing_stands_out_in_a_calm_period(incidents):
    assert incidents.causes(*incidents.period("calm"), *incidents.period("steady", "base-")) == []


def test_the_time_before_is_the_usual_baseline(incidents):
    text = incidents.sandbox.ringprof("explain", *incidents.period("blocking")).stdout
    assert "Against: " in text
    assert ". Blocking: " in text
    assert r'thread "blocking\x1b[2J"' in text


def test_with_nothing_before_it_time_lost_ranks(incidents):
    nothing = ["--base-since=@1", "--base-until=@2"]
    assert incidents.causes(*incidents.period("lock"), *nothing)[0]["cause"] == "lock"
    assert incidents.causes(*incidents.period("calm"), *nothing) == []


def test_a_gap_and_an_empty_period_are_named(incidents):
    assert "Gap: nothing was recorded for" in incidents.sandbox.ringprof("explain", "--since", "1h").stdout
    empty = incidents.sandbox.ringprof("explain", "--until", "1h", check=False)
    assert empty.returncode == 1
    assert "no window is in that period; the store" in empty.stderr


def test_last_exit(incidents):
    assert incidents.too_early.returncode == 1
    assert "it still runs" in incidents.too_early.stderr
    end = incidents.sandbox.ringprof("explain", "--last-exit", "--json").json()
    assert (end["how"], end["pid"], end["heap_limit"]) == ("killed", incidents.pid, HEAP)
    assert 20e6 < end["heap_used"] <= HEAP
    assert end["rss"] > 20e6
    assert any(frame.startswith("Incidents.") for stack in end["stacks"] for frame in stack["stack"])
    assert "It was killed" in incidents.sandbox.ringprof("explain", "--last-exit").stdout
