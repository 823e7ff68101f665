"""Requests by endpoint, at default rates, against what traces/Checkouts.java measured."""

import re

import pytest

from harness import JAR, ROOT, system_jdk, tools
from harness.build import compile_java

pytestmark = pytest.mark.tool("maven")

CHECKOUT = "POST /checkout"


@pytest.fixture(scope="module")
def shop(shared_jvm):
    """The windows are short, so that requests outlast them."""
    libraries = [*tools.opentelemetry_sdk(), JAR]
    classes = compile_java("checkouts", [ROOT / "tests/jvm/traces/Checkouts.java"], system_jdk(), 8, libraries)
    facts = shared_jvm.run("Checkouts", settings={"window": "1s"}, classpath=[classes, *libraries]).facts()
    return shared_jvm.sandbox, facts


def rows(sandbox, *options, key="rows"):
    return {row["name"]: row for row in sandbox.ringprof("top", "--json", "-n", 0, *options).json()[key]}


def test_counts_are_exact_at_any_rate_and_with_any_number_of_names(shop):
    counts = {name: row["requests"] for name, row in rows(shop[0], "--by", "endpoints").items() if row["requests"]}
    assert [counts.pop(name) for name in ("GET /ping", CHECKOUT, "GET /report")] == [200_000, 100, 1]
    assert [counts.pop(name) for name in ("PUT /batch", "GET /pay", "GET https", "SELECT ")] == [50_000, 1, 1, 1]
    assert sum(counts.values()) == 1000
    assert all(name.startswith("GET /item/") or name == "[other endpoints]" for name in counts)


def test_one_trace_does_not_make_an_event_of_each_of_its_requests(shop):
    assert len([event for event in shop[0].events("ringprof.Request") if event["endpoint"] == "PUT /batch"]) < 5000


def test_durations_and_time_are_those_that_the_program_saw(shop):
    sandbox, facts = shop
    checkout = rows(sandbox, "--by", "endpoints")[CHECKOUT]
    for name in ("mean", "median", "p99"):
        assert checkout[f"{name}_ns"] == pytest.approx(facts[name], rel=0.2)
    assert checkout["total"] == pytest.approx(95 * 20e6, rel=0.2)
    wall = rows(sandbox, "--by", "endpoints", "--type", "wall")
    assert wall["GET /report"]["total"] == pytest.approx(facts["report"], rel=0.15)
    assert "[unfinished or untraced requests]" not in wall
    assert re.search(
        r"\d+\.\d% .* 100  .* ms .* s  POST /checkout\n", sandbox.ringprof("top", "--by", "endpoints").stdout
    )


def test_one_command_says_where_the_slow_checkouts_spend_their_time(shop):
    chosen = ["--type", "wall", "--endpoint", "checkout", "--slower-than", "1400ms"]
    slow = rows(shop[0], *chosen, "--app")
    assert next(iter(slow)) == "Checkouts.pause"
    assert slow["Checkouts.checkFraud"]["total"] == pytest.approx(5 * 1.5e9, rel=0.15)
    assert "Checkouts.price" not in slow
    assert {name: row["requests"] for name, row in rows(shop[0], *chosen, "--by", "endpoints").items()} == {CHECKOUT: 5}


def test_a_recording_serves_as_well_as_the_store(shop):
    sandbox = shop[0]
    assert rows(sandbox, "--by", "endpoints", sandbox.recording()) == rows(sandbox, "--by", "endpoints")


def test_an_unknown_endpoint_or_a_bare_number_gets_the_cure(shop):
    unknown = shop[0].ringprof("top", "--endpoint", "/basket", check=False)
    assert (unknown.returncode, CHECKOUT in unknown.stderr) == (1, True)
    bare = shop[0].ringprof("top", "--slower-than", "500", check=False)
    assert (bare.returncode, "such as 500ms" in bare.stderr) == (2, True)
