"""The arm64 agent and exporter, under emulation. This machine's own command reads what they store."""

import re
from pathlib import Path

import pytest

from harness import Sandbox, arm64, native_library, wait_until
from harness.arm64 import EmulatedJvm
from test_asm import FLAGS as ASM_FLAGS
from test_asm import asm, instructions
from test_native_frames import FLAGS, GAP, share_with_run, table_pattern
from test_virtual_threads import MODES, check_chains, heap_flags
from test_walker import ADAPTING, assert_adapters_have_true_callers, assert_switching_has_true_callers

pytestmark = pytest.mark.arm64

PATIENCE = 600
LIBRARIES = (arm64.JDK.home / "lib/server/libjvm.so", arm64.SYSROOT / "lib/aarch64-linux-gnu/libc.so.6")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("arm64")) as sandbox:
        yield sandbox


def profile_of(sandbox, service, type="cpu"):
    return sandbox.profile(type, "--service", service)


@pytest.fixture(scope="module")
def native(shared):
    """Its library has no frame pointers, and signs its return addresses. Later runs find this one's unwind tables."""
    flags = (*FLAGS, "-mbranch-protection=pac-ret+leaf", "-Wl,-z,norelro", "-pthread")
    library = native_library("frames.c", *flags, compiler=arm64.COMPILER)
    process = EmulatedJvm(shared).start("NativeFrames", library, 0.4, "spin", "descend", "callThroughPlt")
    tables = [table_pattern(path) for path in (library, *LIBRARIES)]
    maps = Path(f"/proc/{process.pid}/maps")
    wait_until(lambda: all(table in maps.read_text() for table in tables), "the unwind tables", PATIENCE)
    process.send_line()
    process.wait(PATIENCE)
    return profile_of(shared, "NativeFrames").where("NativeFrames.measured")


def test_native_frames_are_unwound_by_their_rules(native):
    spin = native.where("NativeFrames.spin")
    assert share_with_run(spin, "NativeFrames.spin", "Java_NativeFrames_spin", "hidden_middle", "burn") > 0.95, spin
    assert native.share(GAP) < 0.02, native.where(GAP)


def test_native_memory_is_followed(shared):
    EmulatedJvm(shared).start("NativeLeaks", "buffers").wait(PATIENCE)
    held = profile_of(shared, "NativeLeaks", "native")
    assert held.under("NativeLeaks.main", "java.nio.ByteBuffer.allocateDirect") == pytest.approx(64 << 20, rel=0.15)


def test_java_and_native_frames_interleave(native):
    round_trip = ("NativeFrames.descend", "call_back", "JavaCalls::call_helper", "NativeFrames.calledBack")
    assert native.where("Spin.hot").share("NativeFrames.main", *round_trip, *round_trip, "Spin.hot") > 0.95, native


def test_a_plt_stub_has_its_name_and_its_caller(native):
    calls = native.where("NativeFrames.callThroughPlt")
    assert share_with_run(calls, "Java_NativeFrames_callThroughPlt", "trifle@plt") > 0.8, calls


@pytest.fixture(scope="module")
def self_timed(shared, native):
    truth = EmulatedJvm(shared).run("SelfTimed", settings={"wall.throttle": "10ms"}, timeout=PATIENCE).facts()
    return truth, profile_of(shared, "SelfTimed")


@pytest.mark.parametrize("method", ["arithmetic", "allocate", "recurse", "dispatch", "compress", "napping"])
def test_a_methods_cpu_time_is_within_10_percent(self_timed, method):
    truth, profile = self_timed
    assert profile.under(f"SelfTimed.{method}") == pytest.approx(truth[f"SelfTimed.{method}"], rel=0.10), profile


def test_stacks_are_whole(self_timed, figure):
    timed = self_timed[1].where("SelfTimed.time")
    roots = ("SelfTimed.main", "java.lang.Thread.run")
    whole = sum(value for stack, value in timed.stacks.items() if stack[0] in roots and not any(map(GAP.match, stack)))
    figure(f"{whole / timed.total:.2%} are whole")
    assert whole >= 0.99 * timed.total, timed.where(GAP)
    assert timed.where("SelfTimed.compress").share("java.util.zip.Deflater.deflate", "deflate") > 0.7, timed


def test_the_jvms_own_threads_reach_their_start(self_timed):
    compiling = self_timed[1].where(re.compile("^(C2)?Compiler::compile_method"))
    assert compiling.share("thread_native_entry") > 0.99, compiling


def test_blocked_threads_are_walked_from_outside(shared, self_timed):
    asleep = profile_of(shared, "SelfTimed", "wall").where("java.lang.Thread.sleep")
    assert asleep.share("java.lang.Thread.run", "SelfTimed.napping") == 1, asleep


def test_machine_code_is_listed_with_its_lines_and_calls(shared, native):
    EmulatedJvm(shared).run("Xorshift", 2, "call", settings={"code.enabled": "true"}, flags=ASM_FLAGS, timeout=PATIENCE)

    regions = asm(shared, "--service", "Xorshift", "--whole", "^Xorshift.call$")["regions"]
    calls = [row for row in instructions(regions) if (row["text"] or "").startswith("bl")]
    assert {"Xorshift.apart", "os::javaTimeNanos"} <= {row["target"] for row in calls}, calls
    assert all(row["frames"][-1]["method"] == "Xorshift.call" for row in calls if row["target"] == "Xorshift.apart")


# qemu delivers signals between blocks of instructions. Only with blocks of one does a signal meet a half-built frame.
@pytest.mark.parametrize(
    ("qemu_options", "seconds"),
    [pytest.param([], 3, id="blocks"), pytest.param(["-singlestep"], 10, id="steps", marks=pytest.mark.soak)],
)
def test_stubs_prologues_and_exceptions_have_their_true_callers(shared, native, figure, qemu_options, seconds):
    jvm = EmulatedJvm(shared, qemu_options)
    jvm.run("Shapes", "switching", seconds, flags=["-XX:-Inline", "-XX:CompileThresholdScaling=0.3"], timeout=PATIENCE)

    assert_switching_has_true_callers(profile_of(shared, "Shapes"), figure)


@pytest.mark.parametrize(
    ("version", "heap", "mode"),
    [
        (27, "zgc", "mixed"),
        pytest.param(21, "g1", "mixed", marks=pytest.mark.soak),
        pytest.param(21, "own", "compiled", marks=pytest.mark.soak),
        pytest.param(21, "zgc", "interpreted", marks=pytest.mark.soak),
        pytest.param(27, "parallel", "compiled", marks=pytest.mark.soak),
        pytest.param(27, "shenandoah", "interpreted", marks=pytest.mark.soak),
    ],
)
def test_virtual_threads_have_their_frozen_frames(sandbox, figure, version, heap, mode):
    jvm = EmulatedJvm(sandbox, version=version)

    check_chains(jvm, [*heap_flags(jvm, heap), *MODES[mode]], 5, 20_000, figure, settings={})


def test_adapters_have_their_true_callers(sandbox):
    """This release checks the callee's loader in each call, with a register pushed."""
    EmulatedJvm(sandbox, version=21).run("Adapters", 4, flags=ADAPTING, timeout=PATIENCE)

    assert_adapters_have_true_callers(sandbox.profile())
