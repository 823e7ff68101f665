"""ringprof explain, on a Spring Boot service with one incident planted in each copy, at default settings."""

from dataclasses import dataclass
from datetime import datetime

import pytest

from harness import Jvm, Sandbox
from harness.incidents import (
    BRIEF_INCIDENTS,
    CALM,
    FULL_HEAP,
    INCIDENTS,
    MORE_TRAFFIC,
    OUT_OF_MEMORY,
    SLOW_START,
    record,
)

pytestmark = [pytest.mark.tool("maven"), pytest.mark.min_jdk(21), pytest.mark.one_jdk]
slow = pytest.mark.incidents

THREADS = ["platform", "virtual"]
each_kind_of_thread = pytest.mark.parametrize("threads", THREADS)


def each(incidents):
    return pytest.mark.parametrize("incident", incidents, ids=lambda incident: incident.name)


@dataclass
class Recording:
    sandbox: Sandbox
    onset: float

    def explain(self, incident, threads, *options):
        answer = self.sandbox.ringprof("explain", "--json", *options, self.sandbox.store / f"{incident.name}-{threads}")
        # Where the tests themselves run under a CPU quota, that is a true finding.
        return [cause for cause in answer.json()["causes"] if cause["cause"] != "throttling"]

    def causes(self, incident, threads, since, until):
        """The times are seconds from the onset."""
        return self.explain(
            incident, threads, f"--since=@{self.onset + since:.0f}", f"--until=@{self.onset + until:.0f}"
        )


def recorded(folder, jdk, plan, calm, length):
    with Sandbox(folder) as sandbox:
        return Recording(sandbox, record(Jvm(sandbox, jdk), plan, calm, length))


def assert_named(incident, causes):
    assert causes
    assert causes[0]["cause"] in incident.causes, causes
    assert f"market.{incident.method}:" in causes[0]["summary"], causes
    assert f"market.{incident.method}" in causes[0]["evidence"][0]["stack"], causes


@pytest.fixture(scope="module")
def long(tmp_path_factory, jdk):
    plan = [(incident, threads) for incident in [*INCIDENTS, CALM, MORE_TRAFFIC] for threads in THREADS]
    return recorded(tmp_path_factory.mktemp("long"), jdk, plan, calm=60, length=605)


@pytest.fixture(scope="module")
def brief(tmp_path_factory, jdk):
    incidents = [*BRIEF_INCIDENTS, FULL_HEAP, OUT_OF_MEMORY, SLOW_START]
    plan = [(incident, threads) for incident in incidents for threads in THREADS]
    return recorded(tmp_path_factory.mktemp("brief"), jdk, plan, calm=30, length=100)


@pytest.fixture(scope="module")
def alone(tmp_path_factory, jdk):
    """Where 28 faults begin at once, the host is crowded and every service's calls really do get slower."""
    plan = [(incident, threads) for incident in [CALM, MORE_TRAFFIC] for threads in THREADS]
    return recorded(tmp_path_factory.mktemp("alone"), jdk, plan, calm=30, length=65)


def test_the_cause_of_a_queue_comes_before_those_who_wait(tmp_path, jdk):
    named = {incident.name: incident for incident in INCIDENTS}
    plan = [(named["pool"], "virtual"), (named["monitor"], "platform")]
    recording = recorded(tmp_path, jdk, plan, calm=3, length=11)
    for incident, threads in plan:
        causes = recording.causes(incident, threads, 0, 10)
        assert_named(incident, causes)
        assert causes[0]["evidence"][1]["effect"], causes


@slow
@each(INCIDENTS)
@each_kind_of_thread
def test_it_is_named_at_the_onset(long, incident, threads):
    assert_named(incident, long.causes(incident, threads, 0, incident.onset))


@slow
@each(INCIDENTS)
@each_kind_of_thread
def test_it_is_named_ten_minutes_in_with_when_it_began(long, incident, threads):
    causes = long.causes(incident, threads, 540, 600)
    assert_named(incident, causes)
    assert datetime.fromisoformat(causes[0]["since"]).timestamp() == pytest.approx(long.onset, abs=45), causes


@slow
@each(INCIDENTS)
@each_kind_of_thread
def test_it_is_named_without_a_time(long, incident, threads):
    assert_named(incident, long.explain(incident, threads))


@slow
@each([CALM, MORE_TRAFFIC])
@each_kind_of_thread
def test_calm_and_more_traffic_raise_no_cause(long, incident, threads):
    for since, until in [(0, 120), (200, 260), (540, 600), (300, 600)]:
        assert long.causes(incident, threads, since, until) == [], (since, until)


@slow
@each([CALM, MORE_TRAFFIC])
@each_kind_of_thread
def test_nor_do_they_at_the_onset(alone, incident, threads):
    for since, until in [(0, 20), (0, 60), (30, 60)]:
        assert alone.causes(incident, threads, since, until) == [], (since, until)


@slow
@each_kind_of_thread
def test_a_start_raises_no_cause(long, threads):
    assert long.causes(CALM, threads, -3600, 0) == []
    assert long.explain(CALM, threads) == []


@slow
@each_kind_of_thread
def test_a_leak_has_its_rate_and_the_time_left(long, threads):
    (leak,) = (incident for incident in INCIDENTS if incident.name == "heap_leak")
    cause = long.causes(leak, threads, 540, 600)[0]
    bytes_a_second = 4 * 5 * 10_000
    assert cause["growth"] == pytest.approx(bytes_a_second, rel=0.25)
    assert cause["seconds_left"] == pytest.approx((256 << 20) / bytes_a_second - 600, rel=0.5)


@slow
@each([*BRIEF_INCIDENTS, FULL_HEAP])
@each_kind_of_thread
def test_further_incidents_are_named(brief, incident, threads):
    assert_named(incident, brief.causes(incident, threads, 0, incident.onset))
    assert_named(incident, brief.causes(incident, threads, 70, 95))


@slow
@each_kind_of_thread
def test_a_slow_start_names_the_sleep_and_the_computing(brief, threads):
    causes = brief.causes(SLOW_START, threads, -3600, 0)
    assert_named(SLOW_START, causes)
    assert "market.Market.deriveKeys" in causes[0]["evidence"][1]["stack"], causes


@slow
@each_kind_of_thread
def test_the_last_exit_names_what_filled_the_heap(brief, threads):
    assert_named(OUT_OF_MEMORY, brief.explain(OUT_OF_MEMORY, threads, "--last-exit"))
