"""Crashes, and other native code that uses the JVM's signals, descriptors and process."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import AGENT, Profile, denying, jfr_events, native_library, wait_until
from harness.windows import assert_gapless, endings

# The default budget would lengthen this period, until one sample was a tenth of a short step.
FAST = {"cpu.throttle": "2ms", "budget.cpu": "100%"}


def neighbour():
    return native_library("neighbour.c", "-O0", "-g0", "-fno-asynchronous-unwind-tables", "-Wl,-z,nodelete")


def start(jvm, *steps, settings=None, **options):
    return jvm.start("Steps", neighbour(), *steps, settings=FAST | (settings or {}), **options)


def assert_hot_is_right(sandbox, program):
    assert sandbox.profile().under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.15)


def crash(jvm, *steps, **options):
    """Returns the dead program and its hs_err."""
    no_core = ["-XX:-CreateCoredumpOnCrash"] * (jvm.jdk.version > 8)
    program = start(jvm, *steps, flags=no_core, env={"AGENT": AGENT}, **options).wait(check=False)
    (log,) = jvm.sandbox.dir.glob("hs_err_pid*.log")
    report = log.read_text(errors="replace")
    log.unlink()
    return program, report


def test_a_crash_is_reported_as_without_the_agent_and_its_last_samples_are_stored(jvm, sandbox):
    def outline(report):
        stack = report[report.index("Native frames:") :].partition("\n\n")[0]
        return (
            re.findall(r"^[CjJVv] .*", re.sub(r"0x\w+", "", stack), re.M),
            re.findall(r"^-{15} .*|^END\.|error occurred during error reporting|also had an error", report, re.M),
        )

    plain, expected = crash(jvm, 0.3, "crash_here", agent=None)
    program, report = crash(jvm, 0.3, "crash_here")

    assert outline(report) == outline(expected) and "crash_here" in outline(report)[0][0]
    assert program.returncode == plain.returncode
    assert endings(sandbox) == [("crashed", signal.SIGSEGV)]
    assert_hot_is_right(sandbox, program)
    assert not list(sandbox.rings.iterdir())


@pytest.mark.parametrize(
    ("step", "status", "how"),
    [("halt", 3, "exited"), ("exit_here", 3, "exited"), ("abort_here", -signal.SIGABRT, "killed")],
)
@pytest.mark.one_jdk
def test_an_abrupt_end_keeps_its_status_and_its_last_samples(jvm, sandbox, step, status, how):
    program = start(jvm, 0.3, step).wait(check=False)

    assert program.returncode == status and endings(sandbox) == [(how, 0)]
    assert_hot_is_right(sandbox, program)


@pytest.mark.one_jdk
def test_two_crashes_inside_the_agent_keep_it_out_of_that_service(jvm, sandbox):
    def is_profiled(service):
        before = len(sandbox.windows())
        program = jvm.run("Spin", 0, settings={"service.name": service})
        assert (len(sandbox.windows()) > before) != ("crashed twice" in program.stderr)
        return "crashed twice" not in program.stderr, program.stderr

    crash(jvm, "crash_in_the_agent")
    assert is_profiled("Steps")[0]
    crash(jvm, "protect_the_rings", 5, settings={"wall.enabled": False})
    assert is_profiled("another")[0]
    profiled, said = is_profiled("Steps")
    (note,) = sandbox.rings.iterdir()
    assert not profiled and f"remove {note}\n" in said and not note.stat().st_mode & 0o077

    entries = note.read_bytes()
    an_hour_before = (int.from_bytes(entries[8:16], "little") - 3600 * 10**9).to_bytes(8, "little")
    note.write_bytes(entries[:8] + an_hour_before + entries[16:])
    assert is_profiled("Steps")[0]

    planted = sandbox.dir / "planted"
    planted.touch(0o600)
    note.unlink()
    note.symlink_to(planted)
    crash(jvm, "crash_in_the_agent")
    assert planted.read_bytes() == b""


@pytest.mark.parametrize(
    "steps",
    [
        "take_faults_and_chain",
        "take_faults_for_the_jvm_alone",
        "take_faults_and_chain 0.1 give_faults_back 0.1 " * 3 + "take_faults_and_chain",
        # The second time it finds, and chains to, the handler that chains to it.
        "take_faults_and_chain 0.1 take_faults_and_chain",
    ],
    ids=["chaining", "bypassing", "on and off", "twice"],
)
@pytest.mark.one_jdk
def test_a_later_handler_of_faults_gets_its_own_and_none_of_ours(jvm, sandbox, steps):
    program = start(jvm, *steps.split(), "make_walks_fault", "fault_ten_times", "faults", 0.3).wait()

    assert program.facts()["own_faults"] == 10
    assert_hot_is_right(sandbox, program)
    assert sandbox.profile().under("burn_with_false_caller") > 0


@pytest.mark.one_jdk
def test_a_handler_that_cannot_be_followed_stops_the_profiling(jvm, sandbox):
    program = start(jvm, 0.3, "take_one_fault", "wait", "give_faults_back", flags=["-Xint"])
    program.wait_for("profiling has stopped")
    program.wait()

    assert_hot_is_right(sandbox, program)


@pytest.mark.parametrize("variant", ["-Xcheck:jni", "-Xrs", "libjsig"])
def test_the_jvms_own_ways_with_signals(jvm, sandbox, variant):
    if variant == "libjsig":
        steps = ["take_faults_and_chain", "make_walks_fault", "fault_ten_times", "faults", 0.3]
        program = start(jvm, *steps, env={"LD_PRELOAD": next(jvm.jdk.home.rglob("libjsig.so"))}).wait()
    else:
        program = jvm.run("Spin", 0.5, flags=[variant], settings=FAST)

    # JDK 8's launcher earns this warning by itself.
    launcher = r"(WARNING in native method: .* from CallStaticObjectMethod\n)?" * (jvm.jdk.version == 8)
    assert re.fullmatch(launcher + r"(ready\n|done .*\n|\w+=\d+\n)+", program.stdout)
    assert program.stderr.startswith("Picked up") and program.stderr.count("\n") == 1
    assert_hot_is_right(sandbox, program)


@pytest.mark.parametrize(("order", "engine"), [("before", "timer"), ("after", "timer"), ("after", "itimer")])
@pytest.mark.one_jdk
def test_a_library_that_profiles_by_sigprof_keeps_its_counts(jvm, sandbox, order, engine):
    preload = {"LD_PRELOAD": neighbour(), "FIRST_STEP": "start_own_profiler"}
    steps = ["start_own_profiler"] * (order == "after") + ["wait", 1, "report_own_profiler"]
    program = start(jvm, *steps, settings={"cpu.engine": engine}, env=preload if order == "before" else None)
    if engine == "itimer":
        program.wait_for("has taken SIGPROF")
    program.wait()

    assert program.facts()["own_profile"] == pytest.approx(program.facts()["own_clock"], rel=0.1)
    assert_hot_is_right(sandbox, program)


@pytest.mark.parametrize("step", ["take_sigurg", "reset_unknown_signals"])
@pytest.mark.one_jdk
def test_the_timers_move_when_their_signal_is_taken(jvm, sandbox, step):
    def has_moved():
        caught = int(re.findall(r"SigCgt:\s*(\w+)", Path(f"/proc/{program.pid}/status").read_text())[0], 16)
        return caught >> (signal.SIGWINCH if step == "take_sigurg" else signal.SIGURG) - 1 & 1

    program = start(jvm, step, "wait", "report_sigurg", 0.5, "report_sigurg")
    program.wait_for(f"done {step}")
    wait_until(has_moved, "the timers to move")
    program.wait()

    assert program.facts()["urgent"] == 0
    assert_hot_is_right(sandbox, program)


@pytest.mark.parametrize("engine", ["auto", "perf"])
@pytest.mark.one_jdk
def test_with_no_harmless_signal_left_the_time_is_marked_and_a_reset_kills_nothing(jvm, sandbox, engine):
    steps = ["take_sigurg", 0.5, "take_sigwinch", 0.5, "wait", "reset_unknown_signals", 0.5]
    program = jvm.start("Steps", neighbour(), *steps, settings={"cpu.engine": engine})
    program.wait_for("have taken both SIGURG and SIGWINCH")
    program.wait()
    profile = sandbox.profile("cpu", "--thread", "main")

    assert profile.under("[no timer]") > 0
    if engine == "auto":
        assert profile.under("[no timer]") + profile.under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.2)


@pytest.mark.one_jdk
def test_a_descriptor_that_took_the_number_of_a_perf_event_is_left_alone(jvm, sandbox):
    def outputs():
        links = Path(f"/proc/{program.pid}/fd").iterdir()
        return sum(link.resolve() == program.stdout_path for link in links)

    program = jvm.start("Steps", neighbour(), "replace_perf_events", "wait", settings={"cpu.engine": "perf"})
    program.wait_for("done replace")
    if not program.facts()["replaced"]:
        pytest.skip("this kernel denies perf_event_open")
    sandbox.config.write_text("cpu.enabled = false\n")
    wait_until(lambda: not sandbox.jvm_status()["cpu_period_ns"], "the engine to stop")

    assert outputs() == 1 + program.facts()["replaced"]


@pytest.mark.one_jdk
def test_a_thread_that_masks_all_signals_is_reported_and_its_time_counted_once(jvm, sandbox):
    program = start(jvm, "burn_with_signals_masked").wait()
    profile, counters = sandbox.profile(), sandbox.counters()

    assert program.stderr.count("blocks signal") == 1 and counters["threads.unsampled"] == 1
    assert profile.under("[signals blocked]") > 0
    assert profile.under("[signals blocked]") + profile.under("Steps.call") == pytest.approx(2e9, rel=0.1)


@pytest.mark.parametrize("step", ["exec_a_busy_shell", "reset_unknown_signals"])
@pytest.mark.parametrize("want", ["few timers", "no timers"])
@pytest.mark.one_jdk
def test_a_want_of_timers_brings_in_no_signal_that_can_kill(jvm, step, want):
    options = {"wrapper": ["prlimit", "--sigpending=8"]} if want == "few timers" else {"env": denying("timer_create")}
    program = jvm.start("Steps", neighbour(), 0.1, "wait", step, 0.3, **options)
    program.wait_for("[no timer]")

    assert program.wait(check=False).returncode == (7 if step == "exec_a_busy_shell" else 0)


@pytest.mark.one_jdk
def test_no_timer_survives_exec(jvm, sandbox):
    program = start(jvm, 0.3, "exec_a_busy_shell").wait(check=False)

    assert program.returncode == 7
    assert_hot_is_right(sandbox, program)


@pytest.mark.one_jdk
def test_a_thread_that_detaches_in_a_destructor_counts_once(jvm, sandbox):
    program = start(jvm, "detach_in_a_destructor").wait()

    assert sandbox.profile().total == pytest.approx(program.facts()["process"], rel=0.3)


@pytest.mark.one_jdk
@pytest.mark.unsanitized
def test_a_forked_child_can_allocate(jvm):
    # The child has no collector.
    program = start(jvm, "fork_a_child_that_allocates", flags=["-XX:+UseSerialGC", "-Xms128m", "-Xmn96m"]).wait()

    assert program.facts()["child_status"] == 0


@pytest.mark.one_jdk
def test_forked_children_and_closed_descriptors_do_not_confuse_the_exporter(jvm, sandbox):
    steps = ["fork_a_child_that_exits", "fork_a_child_that_stays", "close_descriptors", 0.5, "wait"]
    program = start(jvm, *steps)
    program.wait_for("hot=")
    program.kill()

    assert program.facts()["child_status"] == 0
    assert endings(sandbox) == [("killed", 0)]
    assert_hot_is_right(sandbox, program)
    assert_gapless(sandbox)


@pytest.mark.one_jdk
@pytest.mark.unsanitized
def test_a_truncated_ring_file_stops_the_profiling_and_not_the_jvm(jvm, sandbox):
    program = start(jvm, 0.1, "wait", 0.3, "wait")
    program.wait_for("hot=")
    os.truncate(*sandbox.rings.glob("*.ring"), 0)
    program.send_line()
    program.wait_for("has truncated")
    program.wait()

    assert not sandbox.exporters() and not list(sandbox.rings.glob("*.ring"))


@pytest.mark.parametrize("order", ["before", "after"])
def test_beside_async_profiler(jvm, sandbox, async_profiler, order):
    theirs = sandbox.new_path("theirs", ".collapsed")
    agents = [f"-agentpath:{async_profiler}=start,event=ctimer,interval=10ms,collapsed,file={theirs}"]
    agents.insert(order == "before", f"-agentpath:{AGENT}")
    program = start(jvm, "faults", 1, agent=None, flags=agents).wait()

    assert Profile.parse(theirs.read_text()).under("Spin.hot") * 10e6 == pytest.approx(program.facts()["hot"], rel=0.2)
    assert_hot_is_right(sandbox, program)


@pytest.mark.min_jdk(17)
def test_beside_flight_recorder(jvm, sandbox):
    theirs = sandbox.new_path("theirs", ".jfr")
    event = "jdk.CPUTimeSample" if jvm.jdk.version >= 25 else "jdk.ExecutionSample"
    flag = f"-XX:StartFlightRecording:filename={theirs},{event}#enabled=true"
    program = jvm.run("Spin", 1, flags=[flag], settings=FAST)
    stacks = [sample["stackTrace"] for sample in jfr_events(theirs, event, jdk=jvm.jdk) if sample["stackTrace"]]

    assert any(frame["method"]["name"] == "hot" for stack in stacks for frame in stack["frames"])
    assert_hot_is_right(sandbox, program)
