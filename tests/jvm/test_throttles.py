"""Fewer samples must mean heavier ones, whatever the engine, the throttle, the budget or the threads' lives."""

import re
import resource
from pathlib import Path

import pytest

from harness import denying

CPU_ONLY = {"wall.enabled": False, "budget.cpu": "100%"}


def assert_totals_hold(sandbox, truth):
    profile = sandbox.profile()
    assert profile.under("Workers.work") == pytest.approx(truth["work"], rel=0.10), profile
    assert profile.total == pytest.approx(truth["process"], rel=0.10), profile


@pytest.mark.one_jdk
def test_a_rate_holds_for_the_whole_process_and_keeps_totals(jvm, sandbox):
    truth = jvm.run("Workers", 4, 4, 2000, settings=CPU_ONLY | {"cpu.throttle": "20/s"}).facts()

    assert_totals_hold(sandbox, truth)
    assert sandbox.counters()["samples.cpu"] <= 1.25 * 20 * sandbox.seconds()


@pytest.mark.one_jdk
def test_a_tight_budget_samples_less_and_keeps_totals(jvm, sandbox):
    truth = jvm.run("Workers", 2, 2, 3000, settings={"cpu.throttle": "4ms", "budget.cpu": "0.1%"}).facts()

    counters = sandbox.counters()
    assert_totals_hold(sandbox, truth)
    assert counters["budget.limited_ns"] > 0
    assert counters["samples.cpu"] < 0.6 * truth["process"] / 4e6


@pytest.mark.one_jdk
@pytest.mark.parametrize(("throttle", "threads"), [("10ms", 5000), ("500/s", 3000)])
def test_threads_that_live_a_millisecond_get_their_share(jvm, sandbox, throttle, threads, figure):
    truth = jvm.run("Workers", 4, threads, 1, settings=CPU_ONLY | {"cpu.throttle": throttle}, timeout=240).facts()

    profile = sandbox.profile()
    work, total = profile.under("Workers.work") / truth["work"], profile.total / truth["process"]
    figure(f"{work:.1%} of their work, {total:.1%} in all")
    assert_totals_hold(sandbox, truth)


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
@pytest.mark.parametrize(
    ("system_call", "engine", "message"),
    [("perf_event_open", "perf", "so timers are"), ("timer_create", "auto", "one timer serves the whole process")],
)
def test_a_denied_engine_falls_back_and_says_so(jvm, sandbox, system_call, engine, message):
    process = jvm.run(
        "Workers",
        2,
        2,
        1000,
        settings=CPU_ONLY | {"cpu.engine": engine, "cpu.throttle": "4ms"},
        env=denying(system_call),
    )

    assert process.stderr.count("ringprof: ") == 1
    assert message in process.stderr
    assert_totals_hold(sandbox, process.facts())


@pytest.mark.one_jdk
def test_running_out_of_timers_falls_back_and_leaves_the_application_some(jvm, sandbox):
    def limit():
        resource.setrlimit(resource.RLIMIT_SIGPENDING, (64, 64))

    process = jvm.run("Workers", 60, 60, 60, settings=CPU_ONLY, preexec_fn=limit)

    assert process.stderr.count("ringprof: ") == 1
    assert "RLIMIT_SIGPENDING" in process.stderr
    assert sandbox.profile().under("Workers.work") > 0.3 * process.facts()["work"]


def timers_of(process):
    return Path(f"/proc/{process.pid}/timers").read_text().count("ID:")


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
