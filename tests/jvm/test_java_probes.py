"""Probes of Java methods."""

import math
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import Profile, native_library, wait_until
from harness.processes import output_of
from harness.recording import recording

TOTAL = "Calls$Cart.total"
# At the default rate a quarter of a brief burst is counted to some 4%, which would miss 10% now and then.
GENEROUS = "4000/s"
CALLERS = ("Calls.main", "Calls.perform", "Calls.shapes")

# Each is called by Calls.shapes(): its count, and the frames that follow.
SHAPES = {
    "Calls$Item.<init>": (100, "Calls$Item.<init>"),
    "Calls$Item.<clinit>": (1, "Calls$Item.<clinit>"),
    "Calls$Item.get": (100, "Calls$Item.get", "Calls$Item.get"),
    "Calls.Item.add": (300, "Calls$Item.add"),
    "Calls$Item.add(I)V": (200, "Calls$Item.add"),
    "Calls$Item.fail": (100, "Calls$Item.fail"),
    "Calls$Priced.tax": (100, "Calls$Priced.tax"),
    "java.util.BitSet.flip": (100, "java.util.BitSet.flip"),
    "java.util.logging.Level.parse": (100, "java.util.logging.Level.parse"),
}

REFUSALS = {
    "Calls$Item.outside": "is native",
    "Calls$Priced.price": "is abstract",
    "Calls$Item.remove": "no such method",
    "Calls$Item.add(J)V": "no such method",
    "Calls$Plugin.run": "does not leave java.lang to the JVM",
    "Calls$$Lambda.price": "is hidden",
    "java.lang.Math.max": "is an intrinsic",
    "java.lang.Object.<init>": "is an intrinsic",
    "java.lang.Object.finalize": "empty finalize",
    "java.lang.String.<clinit>": "has already run",
    "java.lang.StringBuilder.length": "only inherits",
    "com.sun.crypto.provider.GHASH.processBlocks": "is an intrinsic",
}

# What the JVM and the probes' own machinery call all the time.
FOUNDATIONS = (
    "java.lang.String.charAt",
    "java.lang.Class.forName",
    "java.lang.ClassLoader.loadClass",
    "java.lang.Thread.<init>",
    "java.lang.Thread.getId",
    "java.lang.Throwable.<init>",
    "java.util.HashMap.hash",
    "java.util.concurrent.ConcurrentHashMap.get",
)


def agent_output(process):
    """The JVM's warnings go to stdout."""
    return [line for line in process.stdout.splitlines() if not line.startswith("done ")] + process.messages()


def perform(process, line):
    number = len(re.findall("^done ", process.stdout, re.MULTILINE)) + 1
    process.send_line(line)
    process.wait_for(f"done {number} {line}")


def watches_class_files(pid):
    """Reads HotSpot's own note of whether any agent does."""
    mapping = next(line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if "libjvm.so" in line)
    symbol = re.search(r"^(\w+) b _ZN11JvmtiExport33_should_post_class_file", output_of("nm", mapping[-1]), re.M)
    if not symbol:
        pytest.skip("this libjvm.so has no symbol table")
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        memory.seek(int(mapping[0].partition("-")[0], 16) + int(symbol[1], 16))
        return memory.read(1) != b"\0"


def assert_turns(profile, rounds, *callers):
    assert {stack[-1] for stack in profile.stacks} == {TOTAL}
    assert profile.under(*callers, "Calls.turns", "Calls.often", TOTAL) == pytest.approx(3 * rounds, rel=0.1)
    assert profile.under(*callers, "Calls.turns", "Calls.seldom", TOTAL) == pytest.approx(rounds, rel=0.1)


@pytest.fixture(scope="module")
def exact(shared_jvm):
    settings = {"probe": "+".join([*SHAPES, "Calls$Plugin.run"]), "probe.throttle": 1, "budget.cpu": "100%"}
    scenarios = ["shapes", "load", "strict", "load", "plugins"]
    process = shared_jvm.run("Calls", *scenarios, settings=settings, flags=["-Xcheck:jni", "-Xverify:all"])
    return SimpleNamespace(process=process, profile=shared_jvm.sandbox.profile)


def test_each_shape_of_method_is_counted_once_a_call(exact, jdk):
    for probe, (count, *frames) in SHAPES.items():
        stacks = exact.profile(probe).stacks
        assert {stack: n for stack, n in stacks.items() if stack[:3] == CALLERS} == {(*CALLERS, *frames): count}
    # JDK 8's launcher draws that warning by itself.
    assert [line for line in agent_output(exact.process) if jdk.version > 8 or "CallStaticObject" not in line] == []


def test_a_class_is_probed_in_each_loader_that_can_reach_the_hook(exact):
    assert exact.profile("Calls$Plugin.run").stacks == {
        ("Calls.main", "Calls.perform", "Calls.plugins", "Calls$Plugin.run"): 200
    }


def test_what_cannot_work_is_refused_with_its_reason(jvm):
    process = jvm.run("Calls", "shapes", "strict", "plugins", "cipher", settings={"probe": "+".join(REFUSALS)})
    said = dict(message.removeprefix("probe ").split(" is refused: ") for message in process.messages())
    assert said.keys() == REFUSALS.keys()
    for probe, reason in REFUSALS.items():
        assert reason in said[probe] and "; " in said[probe], probe


def test_a_hot_method_is_counted_after_an_attach_and_left_alone_afterwards(jvm, sandbox):
    program = jvm.start("Calls", "turns 3000000", agent=None)
    program.wait_for("done 1")
    output = sandbox.new_path("calls", ".txt")
    with recording(sandbox, program.pid, f"probe={TOTAL}", f"probe.throttle={GENEROUS}", "-o", output) as command:
        perform(program, "turns 5000000")
        perform(program, "crowd 8 2000000")
        watched = watches_class_files(program.pid)
        assert command.end() == 0
    profile = Profile.parse(output.read_text())
    assert_turns(profile, 5_000_000, "Calls.main")
    assert_turns(profile, 16_000_000, "java.lang.Thread.run")
    assert watched
    wait_until(lambda: not watches_class_files(program.pid), "the hook to be turned off")
    assert agent_output(program) == []


@pytest.mark.one_jdk
def test_samples_keep_to_the_rate(jvm, sandbox):
    jvm.run("Calls", "turns 25000000", settings={"probe": TOTAL, "probe.throttle": "100/s"})
    assert sandbox.profile(TOTAL).total == pytest.approx(100_000_000, rel=0.1)
    # A burst may run ahead of the rate, by a second's samples each time that its count doubles.
    assert len(sandbox.events("ringprof.ProbeSample", depth=1)) < 100 * (sandbox.seconds() + math.log2(100_000_000))


@pytest.mark.one_jdk
def test_no_hook_is_set_for_no_probe_or_a_refused_one(jvm):
    program = jvm.start("Calls", "turns 1", settings={"probe": "java.lang.Object.hashCode"})
    program.wait_for("done 1")
    assert not watches_class_files(program.pid)


@pytest.mark.one_jdk
def test_another_agents_changes_and_the_probe_both_hold(jvm, sandbox):
    other = f"-agentpath:{native_library('transformer.c')}"
    program = jvm.start("Calls", "Neighbourly", flags=[other], settings={"events": "none"})
    program.wait_for("done 1")
    plain = program.facts()
    output = sandbox.new_path("calls", ".txt")
    with recording(sandbox, program.pid, f"probe={TOTAL}", "probe.throttle=1", "-o", output) as command:
        for _ in range(2):
            perform(program, "Neighbourly")
            assert program.facts() == {"size": plain["size"] + 4, "total": 33 + 7}
        assert command.end() == 0
    wait_until(lambda: perform(program, "Neighbourly") or program.facts() == plain, "the method to be restored")
    assert plain["total"] == 33 + 7
    assert Profile.parse(output.read_text()).under("Neighbourly.run", TOTAL) == 2


def test_the_jdks_foundations_can_be_probed(jvm, sandbox):
    process = jvm.run("Calls", "shapes", "load", "crowd 2 1", settings={"probe": "+".join(FOUNDATIONS)})
    assert agent_output(process) == []
    for probe in ("java.lang.String.charAt", "java.lang.ClassLoader.loadClass"):
        assert {stack[-1] for stack in sandbox.profile(probe).stacks} == {probe}
    assert sandbox.profile("java.lang.Thread.<init>").under("Calls.crowd") >= 2


@pytest.mark.min_jdk(21)
def test_virtual_threads_are_counted_under_their_own_callers(jvm, sandbox):
    mounting = ["java.lang.VirtualThread.mount", "java.lang.VirtualThread.unmount"]
    settings = {"probe": "+".join([TOTAL, *mounting]), "probe.throttle": GENEROUS}
    process = jvm.run("Calls", "VirtualCalls", settings=settings)
    profile = sandbox.profile(TOTAL)
    assert_turns(profile, 400_000, "VirtualCalls.task")
    assert profile.under("VirtualCalls.task", "VirtualCalls.yieldAndGoOn") == pytest.approx(800_000, rel=0.2)
    assert sandbox.profile(mounting[0]).total == pytest.approx(4000, rel=0.1)
    assert agent_output(process) == []


def test_loaded_methods_are_found_in_order_over_many_pages(jvm, sandbox):
    program = jvm.start("Calls", "shapes", "load", "load")
    program.wait_for("done 3")

    def search(pattern):
        found = sandbox.ringprof("list", program.pid, "--json", "-n", 5000, pattern).json()
        entries = [entry for entry in found["entries"] if entry["kind"] == "java"]
        return [(entry["name"], entry["state"] == "available") for entry in entries], "java" in found["more"]

    item = {"<clinit>": False, "<init>": True, "add": True, "fail": True, "get": True, "outside": False}
    assert search("Calls$Item.*") == ([(f"Calls$Item.{name}", works) for name, works in item.items()], False)
    assert search("*Plugin.run") == ([("Calls$Plugin.run", True)], False)
    assert search("BitSet.flip") == ([("java.util.BitSet.flip", True)], False)
    many, more = search("java.*")
    assert more and len(set(many)) == 1000 and many == sorted(many)


@pytest.mark.soak
def test_stacks_stay_right_while_a_running_class_is_retransformed(jvm, sandbox):
    program = jvm.start("Calls", "turns 1", settings={"cpu.throttle": "1ms", "budget.cpu": "100%"})
    program.wait_for("done 1")
    program.send_line(f"crowd 2 {10**15}")
    for _ in range(15):
        sandbox.ringprof("record", program.pid, "--for", "200ms", f"probe={TOTAL}+Calls.often")
    ours = sandbox.profile("cpu").where(TOTAL)
    right = sum(ours.under("Calls.turns", caller, TOTAL) for caller in ("Calls.often", "Calls.seldom"))
    assert right > 0.99 * ours.total
    assert {stack[-3:-1] for stack in sandbox.profile(TOTAL).stacks} == {
        ("Calls.turns", "Calls.often"),
        ("Calls.turns", "Calls.seldom"),
    }


def cycle(sandbox, program, times):
    """Return: the JVM's memory afterwards, in bytes."""
    for number in range(1, times + 1):
        with recording(sandbox, program.pid, f"probe={TOTAL}+java.util.BitSet.flip") as command:
            perform(program, "turns 100000")
            perform(program, "shapes")
            assert command.end() == 0
        # Only a full collection frees the old versions of a class.
        if number % 10 == 0:
            perform(program, "memory")
    status = Path(f"/proc/{program.pid}/status").read_text()
    return program.facts() | {"anonymous": int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) * 1024}


@pytest.mark.soak
def test_a_hundred_probes_leave_memory_flat(jvm, sandbox, figure):
    # The heap and the optimizing compiler's arenas would hide a leak.
    steady = ["-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"]
    # JDK 11 puts off sweeping discarded code for as long as its cache is roomy.
    program = jvm.start("Calls", "memory", flags=[*steady, "-XX:ReservedCodeCacheSize=5m"])
    program.wait_for("done 1")
    before, after = cycle(sandbox, program, 30), cycle(sandbox, program, 100)
    growth = {name: (after[name] - before[name]) / 1024 for name in before}
    figure(", ".join(f"{name} {kib:+.0f} KiB" for name, kib in growth.items()))
    assert growth["metaspace"] < 512 and growth["code"] < 1024 and growth["anonymous"] < 4096
