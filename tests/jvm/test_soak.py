"""Long runs at 1 ms sampling. SOAK_SECONDS sets the length of each."""

import os
import re
import signal
import time
import zipfile
from pathlib import Path

import pytest

from harness import AGENT, wait_until
from harness.build import program_classpath
from harness.windows import assert_gapless, endings

pytestmark = pytest.mark.soak

SECONDS = float(os.environ.get("SOAK_SECONDS", "600"))
READINGS = 30
MIB = 1024 * 1024
SETTINGS = {
    "cpu.throttle": "1ms",
    "wall.throttle": "1ms",
    "native.throttle": "2000/s",
    "budget.cpu": "100%",
    "window": "2s",
    "retention.size": "2GiB",
    "exit.timeout": "60s",
}
FLAGS = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:ReservedCodeCacheSize=12m"]
# So that what the JIT compilers have freed goes back to the kernel.
THRIFTY_MALLOC = {"MALLOC_ARENA_MAX": 2, "MALLOC_MMAP_THRESHOLD_": 30000}
ACTIVITIES = ["classes", "redefinitions", "threads", "stacks", "overflows", "exceptions", "children", "unloaded"]


def start_stress(jvm, scale, flags, agent):
    jar = jvm.sandbox.new_path("churn", ".jar")
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Premain-Class: StressAll\nCan-Redefine-Classes: true\n")
    job = program_classpath(jvm.jdk)[0] / "StressAll$Job0000000.class"
    flags = [*FLAGS, *flags, f"-javaagent:{jar}"]
    program = jvm.start("StressAll", scale, job, settings=SETTINGS, flags=flags, agent=agent, env=THRIFTY_MALLOC)
    program.wait_for("ready")
    return program


def memory_of(pid, kind="RssAnon"):
    return int(re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def growth(readings):
    """From the second quarter's least to the last's: the first is for warming up, and peaks are the compilers'."""
    quarter = len(readings) // 4
    return min(readings[-quarter:]) - min(readings[quarter : 2 * quarter])


def assert_all_advance(program, activities):
    def advanced():
        program.send_line()
        return all(program.facts().get(name, 0) > before.get(name, 0) for name in activities) or time.sleep(0.5)

    before = program.facts()
    wait_until(advanced, f"each activity to advance from {before}")


def check_names(collapsed):
    """Returns how many stacks had a job's frames. Each such frame must have the number that its callers spell."""
    checked = 0
    with collapsed.open(errors="replace") as stacks:
        for stack in stacks:
            numbers = re.findall(r"(?:StressAll\$Job|\.step)(\d{7})", stack)
            if numbers and "StressAll.spell" in stack and not stack.startswith("["):
                spelled = "".join("01"[word == "one"] for word in re.findall(r"StressAll\.(zero|one);", stack))
                assert {int(number) for number in numbers} == {int(spelled, 2)}, stack
                checked += 1
    collapsed.unlink()
    return checked


def soak(jvm, sandbox, figure, scale=1, seconds=SECONDS, flags=()):
    # The JVM's own memory grows under such churn, so a twin without the agent shows by how much.
    program, twin = start_stress(jvm, scale, flags, AGENT), start_stress(jvm, scale, flags, None)
    exporter = wait_until(lambda: sandbox.jvm_status()["exporter_pid"])
    readings = []
    for _ in range(READINGS):
        time.sleep(seconds / READINGS)
        assert program.running and twin.running, f"{program}\n{twin}"
        readings.append([memory_of(pid) for pid in (program.pid, twin.pid, exporter)])
        program.send_line()
    has_virtual = jvm.jdk.version >= 21
    assert_all_advance(program, [*ACTIVITIES, "virtuals"] if has_virtual else ACTIVITIES)
    peak = memory_of(exporter, "VmHWM")
    program.wait()
    twin.wait()

    profiled, plain, exporting = zip(*readings, strict=True)
    checked = [check_names(sandbox.dump("collapsed", type=kind)) for kind in ("cpu", "wall")]
    if has_virtual:
        checked.append(check_names(sandbox.dump("collapsed", "--frame=Continuation.yield0", type="wall")))
    check_names(sandbox.dump("collapsed", type="native"))
    counters = sandbox.counters()
    figure(
        f"{program.facts()['unloaded']:.0f} classes unloaded, {checked} stacks checked, "
        f"{counters['stacks.unfinished']} of {counters['samples.cpu'] + counters['samples.wall']} unfinished; "
        f"MiB grown: JVM {growth(profiled) / MIB:.1f}, its twin {growth(plain) / MIB:.1f}, "
        f"exporter {growth(exporting) / MIB:.1f} (peak {peak / MIB:.0f})"
    )
    assert min(checked) > 0 and counters["samples.native"] > 0
    assert counters["exporter.restarts"] == counters["lost.damaged_records"] == 0
    assert endings(sandbox) == [("exited", 0)]
    assert_gapless(sandbox)
    assert growth(profiled) < max(growth(plain), 0) + 24 * MIB
    assert growth(exporting) < 4 * MIB and peak < 128 * MIB


def test_churn_ends_with_no_crash_hang_or_wrong_name(jvm, sandbox, figure):
    soak(jvm, sandbox, figure)


def test_the_same_while_classes_unload_concurrently(jvm, sandbox, figure):
    old = ["-XX:+UseConcMarkSweepGC", "-XX:+ExplicitGCInvokesConcurrent"]
    soak(jvm, sandbox, figure, seconds=SECONDS / 5, flags=old if jvm.jdk.version <= 11 else ["-XX:+UseZGC"])


@pytest.mark.one_jdk
def test_memory_is_flat_at_ten_times_the_threads_classes_and_stacks(jvm, sandbox, figure):
    soak(jvm, sandbox, figure, scale=10)


@pytest.mark.one_jdk
def test_a_long_stop_of_the_jvm_and_its_exporter_leaves_no_gap(jvm, sandbox):
    program = jvm.start("Relay", settings={"window": "1s"})
    program.wait_for("ready")
    processes = [program.pid, wait_until(lambda: sandbox.jvm_status()["exporter_pid"])]
    for number, seconds in ((signal.SIGSTOP, min(SECONDS, 90)), (signal.SIGCONT, 2)):
        for pid in processes:
            os.kill(pid, number)
        time.sleep(seconds)
    program.send_line()
    program.wait_for("last=")
    program.kill()

    assert sandbox.profile().under("Relay.early") == pytest.approx(program.facts()["early"], rel=0.05, abs=60e6)
    assert_gapless(sandbox)
