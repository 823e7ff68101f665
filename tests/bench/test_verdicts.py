"""The benchmark's arithmetic, on figures whose answers are known. `make bench` runs this first."""

import os
from collections import Counter
from dataclasses import replace

import pytest

import costs
import measures
import paired
import targets
import web
from memory import memory
from report import report
from results import Results, change, mean, ratio, trimmed_mean
from stopwatch import Totals


def results_of(workload, measure, **values):
    rounds = [
        {key: {measure: value} for key, value in zip(values, runs, strict=True) if value is not None}
        for runs in zip(*values.values(), strict=True)
    ]
    return Results("a machine", "a command", False, {key: key for key in values}, {workload: ""}, {workload: rounds})


def test_intervals():
    assert mean({0: 9, 1: 10, 2: 11}) == pytest.approx((10, 4.30 / 3**0.5))
    assert mean({0: 9}) == (9, None)
    # The machine's drift is the same for both, and the unpaired round is left out.
    assert ratio({0: 1, 1: 5, 2: 9, 3: 99}, {0: 2, 1: 10, 2: 18}) == pytest.approx((0.5, 0))
    assert change({0: 110, 1: 220}, {0: 100, 1: 200}) == pytest.approx((10, 0))


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ([60, 71, 62], "met"),
        ([80, 91, 82], "missed"),
        ([60, 95, 66], "within the noise"),
        ([60, None, None], "no interval"),
    ],
)
def test_a_target_is_about_what_is_added(ours, verdict):
    peers = {"none": [50, 60, 50], "async": [100, 110, 100]}
    results = results_of("startup", measures.START_TIME, defaults=ours, **peers)
    assert [row.verdict for row in targets.beside_peer(results)] == [verdict]


def test_the_floor_counts_for_each_signal(tmp_path):
    results = results_of("h2", measures.COST, defaults=[0.4, 0.4])
    results.rounds["floor"] = [{"none": {measures.FLOOR: 20}}]
    for runs in results.rounds["h2"]:
        runs["defaults"][measures.SIGNALS] = 100
    results.save(tmp_path / "bench.json")
    loaded = Results.load(tmp_path / "bench.json")
    assert [(row.ours, row.verdict) for row in targets.rows(loaded)] == [("0.4", "met"), ("0.6", "missed")]
    assert report(loaded) == report(results)


@pytest.mark.parametrize(("counted", "percent"), [(1, 10), (5, 12)])
def test_the_account_takes_the_larger_of_stopwatch_and_agent(counted, percent):
    before = costs.Reading(0, 0, 0, 0, Totals(0, 0, 0), Counter(), Counter())
    after = replace(before, epoch=1, jvm_ns=100, exporter_ns=4, stopwatch=Totals(1, 2, 1))
    after = replace(after, profiler_threads=Counter({"7": 3}), counters=Counter({"cost.handlers_ns": counted}))
    assert costs.account(before, after, idle=False)[measures.COST] == percent


@pytest.mark.parametrize(("stall", "spike"), [(1007, 5), (1003, 1)])
def test_only_a_stall_at_a_windows_end_is_a_spike(stall, spike):
    times = (1000 + step / 1000 for step in range(15_000))
    requests = [(sent, 5.0 if stall <= sent < stall + 0.01 else 1.0) for sent in times]
    assert web.spikes(requests, [1007]) == {measures.P99_SPIKE: spike, measures.WORST_SPIKE: spike}


def test_pairing_cancels_the_hosts_speed_and_each_jvms_luck():
    speeds = [1, 1.4, 0.8, 2]
    first = [speed * (1.01, 1)[turn % 2] for turn, speed in enumerate(speeds)]
    second = [1.3 * speed * (1, 1.01)[turn % 2] for turn, speed in enumerate(speeds)]
    assert paired.effects(first, second) == pytest.approx([1, 1])


def test_a_trimmed_mean_ignores_outliers():
    # The error is from 1, 1, 2, 3, 3, whose deviation is 1, with two degrees of freedom.
    assert trimmed_mean([-50, 1, 2, 3, 900]) == pytest.approx((2, 4.30 * 5**0.5 / 3))


def test_the_exporters_count_against_the_profiled_half():
    readings = [paired.Reading(turn, 1000 * turn, turn, 0) for turn in range(1 + 4 * paired.PAIRS_IN_A_WINDOW)]
    turns = [paired.Turn(reading, reading) for reading in readings]
    assert paired.exporter_shares(turns, turns) == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize(("exporter", "verdict"), [(0.1, "met"), (0.3, "missed")])
def test_the_paired_target_takes_in_the_exporter(exporter, verdict):
    pairs = {measures.PAIRED_CPU: [0.29, 0.3, 0.31], measures.PAIRED_EXPORTER: [exporter] * 2}
    results = Results("a machine", "a command", False, {}, paired={"paired-xml": {"defaults": pairs}})
    assert [row.verdict for row in targets.rows(results)] == [verdict]


def test_shared_pages_count_once_and_the_ring_file_whole(tmp_path):
    (tmp_path / "ring").write_bytes(bytes(4_096_000))
    alone, paired = memory(os.getpid(), None, tmp_path), memory(os.getpid(), os.getpid(), tmp_path)
    files = alone[measures.MEMORY] - alone[measures.ANONYMOUS]
    assert files > 1
    assert paired[measures.MEMORY] - paired[measures.ANONYMOUS] == pytest.approx(files + 4.096, abs=0.5)
