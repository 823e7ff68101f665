"""Fewer samples must mean heavier ones, whatever the engine, the throttle, the budget or the threads' lives."""

import re
from pathlib import Path

import pytest

from harness import denying, wait_until
from harness.users import available

CPU_ONLY = {"wall.enabled": False}


def assert_totals_hold(sandbox, truth, rel=0.10):
    profile = sandbox.profile()
    assert profile.under("Workers.work") == pytest.approx(truth["work"], rel=rel), profile
    assert profile.total == pytest.approx(truth["process"], rel=rel), profile


@pytest.mark.one_jdk
def test_a_rate_holds_for_the_whole_process_and_keeps_totals(jvm, sandbox):
    truth = jvm.run("Workers", 4, 4, 2000, settings=CPU_ONLY | {"cpu.throttle": "20/s"}).facts()

    assert_totals_hold(sandbox, truth)
    assert sandbox.counters()["samples.cpu"] <= 1.25 * 20 * sandbox.seconds()


@pytest.mark.one_jdk
def test_a_tight_budget_samples_less_and_keeps_totals(jvm, sandbox):
    truth = jvm.run("Workers", 2, 2, 4000, settings={"cpu.throttle": "4ms", "budget.cpu": "0.05%"}).facts()

    counters = sandbox.counters()
    assert_totals_hold(sandbox, truth)
    assert counters["budget.limited_ns"] > 0
    assert counters["samples.cpu"] < 0.6 * truth["process"] / 4e6


@pytest.mark.one_jdk
@pytest.mark.parametrize(("engine", "rel"), [("auto", 0.10), ("perf", 0.25)], ids=["auto", "perf"])
def test_threads_that_began_before_the_period_grew_keep_their_totals(jvm, sandbox, engine, rel):
    """Each ends within a period or so, and that is by then far longer than the one that it began with.

    One sample can weigh a tenth of the total, and only timers make up for chance from the clocks of threads that end.
    """
    process = jvm.run("Workers", 200, 200, 30, settings={"cpu.engine": engine, "budget.cpu": "0.1%"})

    assert sandbox.counters()["budget.limited_ns"] > 0
    assert_totals_hold(sandbox, process.facts(), rel)


@pytest.mark.one_jdk
@pytest.mark.parametrize(("throttle", "threads"), [("10ms", 5000), ("500/s", 3000)])
def test_threads_that_live_a_millisecond_get_their_share(jvm, sandbox, throttle, threads, figure):
    truth = jvm.run("Workers", 4, threads, 1, settings=CPU_ONLY | {"cpu.throttle": throttle}, timeout=240).facts()

    profile = sandbox.profile()
    work, total = profile.under("Workers.work") / truth["work"], profile.total / truth["process"]
    figure(f"{work:.1%} of their work, {total:.1%} in all")
    assert_totals_hold(sandbox, truth)


@pytest.mark.one_jdk
def test_the_start_of_a_short_thread_weighs_no_more_than_its_end(jvm, sandbox, figure):
    truth = jvm.run("Quarters", 4000, 500, settings=CPU_ONLY | {"cpu.throttle": "4ms"}).facts()

    profile = sandbox.profile()
    shares = [profile.under(f"Quarters.{name}") / truth["each"] for name in ("first", "second", "third", "fourth")]
    figure(", ".join(f"{share:.0%}" for share in shares))
    assert shares[0] == pytest.approx(sum(shares[1:]) / 3, rel=0.25)
    assert sum(shares) == pytest.approx(4, rel=0.1)


@pytest.mark.one_jdk
@pytest.mark.parametrize("engine", ["itimer", "perf"])
def test_the_other_engines_keep_totals(jvm, sandbox, engine):
    process = jvm.run("Workers", 2, 2, 1500, settings=CPU_ONLY | {"cpu.engine": engine, "cpu.throttle": "4ms"})
    if "cpu.engine=perf cannot be used" in process.stderr:
        pytest.skip("this kernel denies perf_event_open")

    assert "ringprof: " not in process.stderr
    assert_totals_hold(sandbox, process.facts())


@pytest.mark.one_jdk
def test_the_perf_engine_gives_kernel_frames_where_allowed(jvm, sandbox):
    kernel_is_visible = not Path("/proc/kallsyms").read_text().startswith("0000000000000000")
    process = jvm.run("Workers", 1, 1000, 0.1, settings=CPU_ONLY | {"cpu.engine": "perf", "cpu.throttle": "200us"})
    if "cpu.engine=perf cannot be used" in process.stderr or not kernel_is_visible:
        pytest.skip("this user may not sample the kernel")

    assert sandbox.profile().under("Workers.main", "java.lang.Thread.start0", re.compile("sys_clone")) > 0


@pytest.mark.one_jdk
def test_denied_perf_events_give_way_to_timers(jvm, sandbox):
    settings = CPU_ONLY | {"cpu.engine": "perf", "cpu.throttle": "4ms"}
    process = jvm.run("Workers", 2, 2, 1000, settings=settings, env=denying("perf_event_open"))

    (message,) = process.messages()
    assert "so timers are" in message
    assert_totals_hold(sandbox, process.facts())


@pytest.mark.one_jdk
def test_without_any_timer_each_threads_time_is_still_true(jvm, sandbox):
    process = jvm.run("Workers", 2, 2, 1000, env=denying("timer_create"))

    (message,) = process.messages()
    assert "allow timer_create" in message
    workers = sandbox.profile("cpu", "--thread", "worker")
    assert workers.under("[no timer]") == workers.total == pytest.approx(process.facts()["work"], rel=0.05)


@pytest.mark.one_jdk
def test_too_few_timers_go_to_the_busy_threads_and_leave_the_application_some(jvm, sandbox):
    # The queue of signals is counted for each user, and in a namespace of its own this one has it alone.
    wrapper = available(["unshare", "-Ur", "prlimit", "--sigpending=64"])
    process = jvm.start("IdleCrowd", 100, 1, 2000, wrapper=wrapper)
    process.wait_for("RLIMIT_SIGPENDING")
    assert 0 < timers_of(process) <= 32
    wait_until(lambda: timers_of(process) < 32, "idle threads to give up their timers")
    truth = process.wait().facts()

    busy = sandbox.profile("cpu", "--thread", "busy")
    assert len(process.messages()) == 1
    assert busy.under("Spin.hot") == pytest.approx(truth["hot"], rel=0.1)
    assert sandbox.profile().total == pytest.approx(truth["process"], rel=0.1)


def timers_of(process):
    return Path(f"/proc/{process.pid}/timers").read_text().count("ClockID:")


def threads_of(process):
    return [path.read_text().strip() for path in Path(f"/proc/{process.pid}/task").glob("*/comm")]


@pytest.mark.one_jdk
@pytest.mark.parametrize("off", [("cpu",), ("wall",), ("cpu", "wall")], ids="+".join)
def test_a_source_that_is_off_takes_no_sample_whatever_its_throttle(jvm, sandbox, off):
    settings = {"cpu.throttle": "1ms", "wall.throttle": "1ms"} | {f"{source}.enabled": False for source in off}
    process = jvm.start("Attached", settings=settings)
    process.wait_for("ready")
    timers = timers_of(process)
    process.send_line()
    process.wait()

    counters = sandbox.counters()
    assert {source for source in ("cpu", "wall") if not counters.get(f"samples.{source}")} == set(off)
    assert timers == 0 or len(off) == 1
    assert (timers > 8) == ("cpu" not in off)


@pytest.mark.one_jdk
def test_the_off_switch_leaves_no_trace(jvm, sandbox):
    process = jvm.start("Attached", settings={"enabled": False})
    process.wait_for("ready")

    assert timers_of(process) == 0
    assert "ringprof" not in threads_of(process)
    assert not sandbox.exporters()
    assert not list(sandbox.rings.iterdir())
