"""The Java stack walker, on stacks whose true shape is known."""

import os
import re
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from harness import Jvm, jdks, native_library
from harness.jdks import Jdk
from harness.paths import AGENT, PROGRAMS
from harness.processes import output_of

FAST = {"cpu.throttle": "1ms", "budget.cpu": "100%", "wall.enabled": False}
MODES = {
    "Interpreted": ["-Xint"],
    "C1 compiled": ["-XX:TieredStopAtLevel=1", "-Xbatch"],
    "JIT compiled": ["-XX:-TieredCompilation", "-Xbatch"],
}
ADAPTING = [
    *MODES["JIT compiled"],
    "-XX:-Inline",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=exclude,Adapters.interpreted*",
]


def marked_lines():
    source = (PROGRAMS / "Shapes.java").read_text().splitlines()
    return {line.rpartition("line:")[2]: number for number, line in enumerate(source, 1) if "// line:" in line}


def samples_by_thread(sandbox):
    printed = Jvm(sandbox, jdks.system_jdk()).run("PrintSamples", sandbox.recording(), agent=None).stdout
    return [line.split("\t")[2:] for line in printed.splitlines()]


@pytest.mark.parametrize("mode", MODES)
def test_frames_have_their_lines_and_kinds(jvm, sandbox, mode):
    jvm.run("Shapes", "lines", 0.4, settings=FAST, flags=MODES[mode])

    stacks = Counter(
        tuple((frame["method"]["name"], frame["lineNumber"], frame["type"]) for frame in event["stackTrace"]["frames"])
        for event in sandbox.events("jdk.ExecutionSample", depth=4)
    )
    hottest = next(stack for stack, _ in stacks.most_common() if stack[0][0] == "inner")
    lines = marked_lines()
    assert [frame[:2] for frame in hottest] == [(name, lines[name]) for name in ("inner", "middle", "outer", "main")]
    assert hottest[0][2] == ("Interpreted" if mode == "Interpreted" else "Inlined")
    assert mode in [frame[2] for frame in hottest]


def test_stacks_are_whole_up_to_2048_frames_and_marked_beyond(jvm, sandbox):
    jvm.run("Shapes", "deep", 0.4, settings=FAST)
    profile = sandbox.profile()

    whole = profile.where("Shapes.descend", "Spin.hot").stacks
    assert whole
    assert {(stack[0], stack.count("Shapes.descend")) for stack in whole} == {("Shapes.main", 2000)}
    cut = profile.where("Shapes.descendFurther", "Spin.hot").stacks
    assert cut
    assert {stack[0] for stack in cut} == {"[truncated]"}
    assert all(2040 <= len(stack) <= 2049 for stack in cut)


def test_the_walk_goes_on_below_an_entry_frame(jvm, sandbox):
    jvm.run("Shapes", "initializer", 0.3, settings=FAST)

    spinning = sandbox.profile().where("Spin.hot")
    chain = ("Shapes.main", "java.lang.reflect.Method.invoke", "Shapes.initialize", "Shapes$Lazy.<clinit>", "Spin.hot")
    assert spinning.share(*chain) == 1


def test_stubs_prologues_and_exceptions_have_their_true_callers(jvm, sandbox, figure):
    jvm.run("Shapes", "switching", 1.5, settings=FAST, flags=["-XX:-Inline", "-Xbatch"])

    assert_switching_has_true_callers(sandbox.profile(), figure)


def run_densely(jvm, *args, flags):
    settings = FAST | {"cpu.engine": "perf", "cpu.throttle": "100us", "ring.size": "32MiB"}
    if "cpu.engine=perf cannot be used" in jvm.run(*args, settings=settings, flags=flags).stderr:
        pytest.skip("this kernel denies perf_event_open")


def test_the_stub_that_rethrows_has_its_caller_once(jvm, sandbox):
    """One of its instructions runs with a copy of the return address pushed, so it takes many samples to meet it."""
    run_densely(jvm, "Shapes", "rethrowing", 3, flags=["-XX:-Inline", "-Xbatch"])

    stacks = sandbox.profile().where(re.compile("rethrow")).stacks
    assert stacks and all(stack.count("Shapes.catchIt") <= 1 for stack in stacks)


@pytest.mark.min_jdk(11)
def test_a_call_into_the_interpreter_is_not_placed_by_the_one_before(jvm, sandbox):
    """The interpreter's sqrt leaves its caller's sp in a register, where the adapter of the next call finds it."""
    rules = ["quiet", "exclude,java/lang/Math.sqrt", "option,Shapes.*,ccstrlist,DisableIntrinsic,_dsqrt"]
    flags = [*MODES["C1 compiled"], "-XX:-Inline", "-XX:+UnlockDiagnosticVMOptions"]
    flags += [f"-XX:CompileCommand={rule}" for rule in rules]
    jvm.run("Shapes", "adapters", 2.5, settings=FAST, flags=flags)

    adapting = sandbox.profile().where(re.compile("I2C/C2I"))
    assert adapting.share("Shapes.roots", "Shapes.outerRoot") > 0.95, adapting
    assert adapting.under("Shapes.innerRoot") == adapting.under("Shapes.outerRoot", "Shapes.innerRoot") > 0, adapting


def assert_adapters_have_true_callers(profile):
    adapting = profile.where(re.compile("I2C/C2I"))
    loop = ("Adapters.main", "Adapters.interpretedLoop")
    callers = {stack[:-1] for stack in adapting.stacks if stack[-1].startswith("I2C/C2I") and loop[1] in stack}
    assert callers == {loop, (*loop, "Adapters.callsInterpreter")}, adapting
    assert adapting.share("[unwalkable]") < 0.02, adapting


def test_adapters_have_their_true_callers(jvm, sandbox):
    run_densely(jvm, "Adapters", 2, flags=ADAPTING)

    assert_adapters_have_true_callers(sandbox.profile())


def test_a_caller_stays_when_its_call_is_bound_to_another_class(jvm, sandbox):
    rules = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Rebound*.*"]
    jvm.run("Rebound", 0.5, settings=FAST, flags=["-Xbatch", "-XX:-UseOnStackReplacement", *rules])

    copying = sandbox.profile("cpu", "--thread", "copier").where(re.compile("arraycopy"))
    assert copying.share("java.lang.Thread.run", "Rebound.dispatch", "Rebound$Copying.run") > 0.98, copying


def test_a_walk_that_outlasts_the_period_lets_the_thread_go_on(jvm, sandbox):
    """The walk of 2,000 frames takes about as long as this period. Whether it is longer depends on the machine."""
    run_densely(jvm, "Shapes", "deep", 0.2, flags=["-Xint"])

    assert sandbox.profile().under("Shapes.descendFurther", "Spin.hot") > 0


def assert_switching_has_true_callers(profile, figure):
    callers = {
        "Shapes.raise": "Shapes.fail",
        "Shapes.switching": "Shapes.main",
        **{f"Shapes.{step}": "Shapes$$Lambda.apply" for step in ("add", "copy", "fail", "clock", "power")},
    }
    for stack in profile.stacks:
        for caller, callee in pairwise(stack):
            assert callers.get(callee, caller) == caller or caller.startswith("["), stack
    for stack in profile.where(re.compile("_arraycopy$")).where("Shapes.switching").stacks:
        assert stack[-2] in ("Shapes.copy", "[unwalkable]") or not stack[-2].startswith("Shapes"), stack
    assert profile.under("Shapes.copy", re.compile("arraycopy")) > 0
    unfinished = sum(value for stack, value in profile.stacks.items() if stack[0] in ("[unwalkable]", "[unknown code]"))
    figure(f"{unfinished / profile.total:.2%} are unfinished")
    assert unfinished <= 0.01 * profile.total, profile.where("[unwalkable]")


def assert_jobs_are_named_right(sandbox, at_least):
    named = set()
    for thread, stack in samples_by_thread(sandbox):
        numbers = set(re.findall(r"(?:Job|step)(\d{5})", stack))
        assert numbers <= {thread}, stack
        named |= numbers
    assert len(named) >= at_least


def test_names_are_right_after_classes_unload(jvm, sandbox):
    facts = jvm.run("Unloading", 60, 15, settings=FAST, flags=["-XX:+UseSerialGC", "-Xmx32m"]).facts()

    assert facts["unloaded"] >= 50
    assert_jobs_are_named_right(sandbox, at_least=50)


@pytest.mark.one_jdk
def test_a_full_name_table_renews_itself_and_misnames_nothing(jvm, sandbox):
    settings = FAST | {"ring.names": "64KiB", "window": "1s"}
    jvm.run("Unloading", 400, 8, settings=settings, flags=["-XX:+UseSerialGC", "-Xmx32m"])

    assert sandbox.counters()["names.renewed"] >= 2
    assert_jobs_are_named_right(sandbox, at_least=200)


def test_a_renamed_thread_is_recorded_under_each_name(jvm, sandbox):
    jvm.run("Renamed", settings=FAST)

    names = {
        (frame["method"]["name"], event["sampledThread"]["javaName"])
        for event in sandbox.events("jdk.ExecutionSample", depth=8)
        for frame in event["stackTrace"]["frames"]
        if frame["method"]["name"] in ("before", "after")
    }
    assert names == {("before", "first"), ("after", "second name, with caf\u00e9 and \U0001f525")}


@pytest.mark.one_jdk
def test_a_thread_that_the_jvm_does_not_know_is_sampled(jvm, sandbox):
    jvm.run("Foreigner", native_library("foreign_thread.c"), settings=FAST)

    assert {thread for thread, stack in samples_by_thread(sandbox) if "foreign_work" in stack} == {"foreigner"}
    assert sandbox.profile().under("foreign_work") >= 0.5e9


def with_libjvm(jdk, folder, change):
    """The same JDK, of links but for its launcher and a changed libjvm."""
    home = folder / "jdk"
    shutil.copytree(jdk.home, home, copy_function=os.symlink)
    libjvm = next(home.glob("**/server/libjvm.so"))
    for path in (libjvm, home / "bin/java", *home.glob("**/libjli.so"), *home.glob("**/libjava.so")):
        original = path.resolve()
        path.unlink()
        shutil.copy(original, path)
    change(libjvm)
    return Jdk(home, jdk.version)


def run_on(changed, jvm, *args):
    libraries = {"LD_LIBRARY_PATH": jvm.jdk.home.parent}
    argv = [changed.java, *jvm.command(*args)[1:]]
    process = jvm.sandbox.start(argv, {"JAVA_TOOL_OPTIONS": f"-agentpath:{AGENT}", **libraries})
    jvm.sandbox.jvms.append(process)
    return process


def test_it_works_on_a_stripped_libjvm(jvm, sandbox):
    changed = with_libjvm(jvm.jdk, sandbox.dir, lambda libjvm: output_of("strip", "--strip-all", libjvm))
    process = run_on(changed, jvm, "Attached")
    process.wait_for("ready")
    assert re.search(rf"{changed.home}/\S*libjvm.so", Path(f"/proc/{process.pid}/maps").read_text())
    process.send_line()

    old = process.wait().facts()["old"]
    assert sandbox.profile().under("Attached.old", "Spin.hot") == pytest.approx(old, rel=0.1)


def complaints(process):
    return [line for line in process.stderr.splitlines() if line.startswith("ringprof: ")]


def assert_refused(process, sandbox, reason):
    assert "hot=" in process.wait().stdout
    assert len(complaints(process)) == 1
    assert complaints(process)[0].startswith("ringprof: not profiling: ")
    assert reason in process.stderr
    assert not sandbox.windows()
    assert not list(sandbox.rings.iterdir())


def replacing(old, new):
    def change(libjvm):
        content = libjvm.read_bytes()
        assert old in content
        libjvm.write_bytes(content.replace(old, new))

    return change


@pytest.mark.one_jdk
def test_a_jvm_that_is_not_understood_gets_one_line_and_no_profiling(jvm, sandbox):
    changed = with_libjvm(jvm.jdk, sandbox.dir, replacing(b"_orig_pc_offset\0", b"_gone_pc_offset\0"))

    assert_refused(run_on(changed, jvm, "Spin", 0.1), sandbox, "_orig_pc_offset")


@pytest.mark.one_jdk
def test_a_jvm_that_lacks_what_only_some_features_need_is_profiled(jvm, sandbox):
    def change(libjvm):
        for name in (b"_vframe_array_head", b"_current_pending_monitor", b"_methods", b"_total_collections"):
            replacing(name + b"\0", name[:-1] + b"?\0")(libjvm)

    hot = run_on(with_libjvm(jvm.jdk, sandbox.dir, change), jvm, "Spin", 0.5).wait().facts()["hot"]

    assert sandbox.profile().under("Spin.main", "Spin.hot") == pytest.approx(hot, rel=0.1)
    assert sandbox.profile("wall").under("java.lang.ref.Reference$ReferenceHandler.run") > 0


@pytest.fixture
def untested(sandbox):
    return Jvm(sandbox, jdks.pinned_jdk(23))


@pytest.mark.tool("jdks")
@pytest.mark.parametrize("flag", ["-Xmixed", "-Xint", "-XX:CompileOnly=None::none"])
def test_an_untested_jdk_is_profiled_once_the_self_check_passes(untested, flag):
    process = untested.run("Spin", 0.5, flags=[flag])

    assert not complaints(process)
    assert untested.sandbox.profile().under("Spin.main", "Spin.hot") == pytest.approx(process.facts()["hot"], rel=0.1)


def swapping(one, other):
    def change(libjvm):
        parts = libjvm.read_bytes().split(one)
        assert len(parts) > 1
        libjvm.write_bytes(other.join(part.replace(other, one) for part in parts))

    return change


@pytest.mark.one_jdk
def test_another_build_of_a_tested_release_gets_the_self_check(jvm, sandbox):
    changed = with_libjvm(jvm.jdk, sandbox.dir, swapping(b"_last_Java_fp\0", b"_last_Java_pc\0"))

    assert_refused(run_on(changed, jvm, "Spin", 0.1), sandbox, "no stack matched")


@pytest.mark.tool("jdks")
@pytest.mark.parametrize("version", [8, 23], ids=["compiled-later", "compiled-at-start"])
def test_a_jdk_whose_compiled_code_is_misread_fails_the_self_check(sandbox, version):
    jvm = Jvm(sandbox, jdks.pinned_jdk(version))
    changed = with_libjvm(jvm.jdk, sandbox.dir, swapping(b"_metadata_offset\0", b"_osr_entry_point\0"))
    process = run_on(changed, jvm, "Attached")
    process.wait_for("compiled methods could not be decoded")
    process.wait_for("ready")
    process.send_line()

    assert "old=" in process.wait().stdout
    assert len(complaints(process)) == 1
    assert not sandbox.windows()


def test_attaching_samples_old_and_new_threads(jvm, sandbox):
    process = jvm.start("Attached", agent=None)
    process.wait_for("ready")
    attach = Jvm(sandbox, jdks.system_jdk())
    sandbox.start(attach.command("Attach", process.pid, AGENT, "cpu.throttle=4ms")).wait()
    process.send_line()
    truth = process.wait().facts()

    profile = sandbox.profile()
    assert profile.under("java.lang.Thread.run", "Attached.old", "Spin.hot") == pytest.approx(truth["old"], rel=0.1)
    assert profile.under("java.lang.Thread.run", "Attached.young", "Spin.hot") == pytest.approx(truth["young"], rel=0.1)
    assert {thread for thread, stack in samples_by_thread(sandbox) if "Attached.old" in stack} == {"old"}
    assert profile.under("[before sampling]") == 0
