"""`ringprof record` on a JVM that has the agent. test_attach.py has the rest."""

import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import Profile, jfr_events, wait_until
from harness.recording import ready, recording, thread_names

pytestmark = pytest.mark.one_jdk

MS = 10**6
UNTHROTTLED = {"budget.cpu": "100%"}


@pytest.fixture(scope="module")
def partly_busy(shared_jvm):
    return ready(shared_jvm, settings=UNTHROTTLED)


def work(program, phase, seconds):
    program.send_line(f"{phase} {seconds}")
    program.wait_for(f"{phase}=")


def await_period(sandbox, milliseconds):
    wait_until(lambda: sandbox.jvm_status()["cpu_period_ns"] == milliseconds * MS, f"a period of {milliseconds} ms")


def test_the_result_covers_just_the_recording_and_ctrl_c_reverts(jvm, sandbox):
    program = ready(jvm, "Phases", settings=UNTHROTTLED)
    work(program, "before", 0.2)
    output = sandbox.new_path("result", ".txt")
    with recording(sandbox, program.pid, "cpu.throttle=2ms", "-o", output) as command:
        assert sandbox.jvm_status()["cpu_period_ns"] == 2 * MS
        second = sandbox.ringprof("record", program.pid, "cpu.throttle=5ms", check=False)
        work(program, "during", 0.4)
        assert sandbox.jvm_status()["cpu_period_ns"] == 2 * MS
        assert command.end() == 0
    await_period(sandbox, 10)

    assert second.returncode == 1 and "another `ringprof record`" in second.stderr
    profile = Profile.parse(output.read_text())
    assert profile.under("Phases.during") == pytest.approx(program.facts()["during"], rel=0.1)
    assert profile.under("Phases.before") == 0 < sandbox.profile().under("Phases.before")
    assert not program.messages() and not list(sandbox.dir.glob("ringprof-record-*"))


def test_the_settings_revert_when_the_command_is_killed(shared_jvm, partly_busy):
    sandbox = shared_jvm.sandbox
    with recording(sandbox, partly_busy.pid, "cpu.throttle=3ms", "-o", "killed.jfr") as command:
        assert sandbox.jvm_status()["cpu_period_ns"] == 3 * MS
        command.end(signal.SIGKILL)

    await_period(sandbox, 10)
    assert not list(sandbox.dir.glob("*killed.jfr*"))


def test_it_prints_a_table_of_each_type_asked_for_or_why_that_is_empty(shared_jvm, partly_busy):
    arguments = ["--for", "600ms", "wall.throttle=10ms", "lock.enabled=true", "-n", 3]
    done = shared_jvm.sandbox.ringprof("record", partly_busy.pid, *arguments)

    assert re.findall(r"^(\w+): .* in \d", done.stdout, re.MULTILINE) == ["wall", "cpu"]
    assert "Spin.hot" in done.stdout.partition("cpu:")[2]
    assert done.messages() == ["no lock samples: no thread had to wait for a lock"]


def test_an_empty_table_names_the_budget_if_that_made_samples_rarer(jvm, sandbox):
    program = ready(jvm, settings={"budget.cpu": "0.001%"})
    wait_until(lambda: sandbox.jvm_status()["cpu_period_ns"] > 10 * MS, "the budget to bind")
    done = sandbox.ringprof("record", program.pid, "--for", "2500ms", "--type", "lock", check=False)

    assert "no lock samples: budget.cpu made them too rare for so short a recording, or no thread" in done.stderr


def test_the_format_follows_the_name_and_the_length_is_as_asked(shared_jvm, partly_busy):
    output = shared_jvm.sandbox.new_path("result", ".jfr")
    shared_jvm.sandbox.ringprof("record", partly_busy.pid, "--for", "500ms", "-o", output)

    assert jfr_events(output, "jdk.ExecutionSample")
    seconds = shared_jvm.sandbox.ringprof("top", "--json", output).json()["seconds"]
    assert 0.499 <= seconds < 5


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ring.size=1MiB"], 1, "ring.size cannot change while the JVM runs"),
        (["cpu.throttle=soon"], 2, "cpu.throttle = soon"),
        (["cpu.throtle=1ms"], 2, "cpu.throttle"),
        (["otlp.headers=token=hunter2"], 2, "RINGPROF_OTLP_HEADERS"),
        (["enabled=false"], 2, "nothing to record"),
        (["--type", "cpus"], 1, '--type cannot be "cpus"'),
        (["--type", "jvm", "-o", "x.jfr"], 1, "add jfr.events="),
        (["-o", "missing/x.jfr"], 1, "cannot write missing/x.jfr"),
        (["probe=trace:nothing:like_this"], 1, "cannot record trace:nothing:like_this: "),
    ],
)
def test_what_cannot_work_fails_at_once(shared_jvm, partly_busy, arguments, status, message):
    done = shared_jvm.sandbox.ringprof(
        "record", partly_busy.pid, "--for", "1h", "wall.throttle=7ms", *arguments, check=False
    )

    assert done.returncode == status and message in done.stderr and "hunter2" not in done.stderr
    wait_until(lambda: shared_jvm.sandbox.jvm_status()["wall_period_ns"] == 100 * MS, "the usual period", timeout=3)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_jvm_that_dies_midway_still_gives_its_profile(jvm, sandbox, number):
    program = ready(jvm, "Phases")
    with recording(sandbox, program.pid, "--format", "collapsed") as command:
        work(program, "during", 0.3)
        program.signal(number)
        assert command.end(None) == 0
        assert "ended during the recording" in command.shown

    profile = Profile.parse(command.command.stdout)
    assert profile.under("Phases.during") == pytest.approx(program.facts()["during"], rel=0.15)


def test_the_jvms_own_recorder_runs_for_just_that_long(jvm, sandbox):
    program = ready(jvm)
    output = sandbox.new_path("result", ".jfr")
    sandbox.ringprof("record", program.pid, "--for", "500ms", "jfr.events=ThreadSleep", "--type", "jvm", "-o", output)

    assert jfr_events(output, "jdk.ThreadSleep")
    wait_until(lambda: "ringprof" not in jcmd(jvm, program, "JFR.check"), "the recording's end")


def jcmd(jvm, program, command):
    return subprocess.run(
        [jvm.jdk.tool("jcmd"), str(program.pid), command], capture_output=True, text=True, check=True
    ).stdout


def is_no_library(descriptor):
    """The exporter holds each library open from the first time that it is in a stack."""
    with contextlib.suppress(OSError):
        if descriptor.is_file():
            with descriptor.open("rb") as file:
                return file.read(4) != b"\x7fELF"
    return descriptor.exists()


def footprint(jvm, program):
    wait_until(lambda: "ringprof errand" not in thread_names(program.pid), "the errands' end")
    reading = f"code{len(program.facts()) + 1}"
    program.send_line()
    code = wait_until(lambda: program.facts().get(reading), "the size of the code cache")
    proc = Path(f"/proc/{program.pid}")
    (exporter,) = jvm.sandbox.exporters()

    def anonymous(pid):
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    return {
        "descriptors": len(list((proc / "fd").iterdir())),
        "exporter descriptors": sum(map(is_no_library, Path(f"/proc/{exporter}/fd").iterdir())),
        "threads": len(thread_names(program.pid)),
        "timers": (proc / "timers").read_text().count("ID:"),
        "mappings": len((proc / "maps").read_text().splitlines()),
        "KiB": anonymous(program.pid),
        "exporter KiB": anonymous(exporter),
        "code KiB": code,
    }


def assert_flat(jvm, warm_ups, runs, figure, java_probe=True):
    # With a heap that is all touched and threads that do not come and go, what is left to grow is ours.
    flags = ["-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"]
    flags += ["-XX:-UseDynamicNumberOfCompilerThreads"] * (jvm.jdk.version > 8)
    # Before JDK 20 a sweeper frees invalid code, and by default only once there is some need.
    if jvm.jdk.version < 20:
        flags += (
            ["-XX:ReservedCodeCacheSize=8m", "-XX:StartAggressiveSweepingAt=99"]
            if jvm.jdk.version > 8
            else ["-XX:ReservedCodeCacheSize=3m"]
        )
    program = ready(jvm, "Gauged", agent=None, flags=flags, env={"MALLOC_ARENA_MAX": 1})
    probes = ["page-faults", "clock_gettime"] + ["Spin.hot"] * java_probe
    settings = [
        "cpu.throttle=1ms",
        "wall.throttle=5ms",
        "code.enabled=true",
        "events=gc+safepoint+compile+class+thread",
    ]
    settings += ["live.enabled=true"] * (jvm.jdk.version > 8)

    def record(times):
        for _ in range(times):
            jvm.sandbox.ringprof("record", program.pid, "--for", "250ms", f"probe={'+'.join(probes)}", *settings)
        return footprint(jvm, program)

    before = record(warm_ups)
    # A Java probe leaves old versions of its class to the next collection, and each reading brings one.
    batch = min(runs, 25) if java_probe else runs
    for _ in range(runs // batch):
        after = record(batch)

    figure(", ".join(f"{name} {before[name]} -> {after[name]}" for name in before))
    # The exporter may be in the middle of a file.
    allowed = {"exporter descriptors": 3, "mappings": 12, "exporter KiB": 1024, "code KiB": 256}
    allowed["KiB"] = 2048 if java_probe else 1024
    assert not {name for name in before if after[name] > before[name] + allowed.get(name, 0)}
    assert after["timers"] == 0


@pytest.mark.unsanitized
def test_a_few_runs_leave_the_jvm_flat(jvm, figure):
    assert_flat(jvm, 2, 4, figure)


@pytest.mark.soak
@pytest.mark.parametrize("java_probe", [False, True], ids=["native", "java"])
def test_a_hundred_runs_leave_the_jvm_flat(jvm, figure, java_probe):
    assert_flat(jvm, 10, 100, figure, java_probe)
