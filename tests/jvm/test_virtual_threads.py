"""Whole stacks and true ids for virtual threads, under each collector and each layout of objects."""

import re
from collections import Counter
from typing import NamedTuple

import pytest

from harness import Jvm, Profile, jdks
from harness.jvm import agent_option
from harness.paths import AGENT

pytestmark = pytest.mark.min_jdk(21)

ROOT = "jdk.internal.vm.Continuation.enter"
YIELD = "jdk.internal.vm.Continuation.yield0"
MARKS = {"[continuation]", "[unwalkable]", "[deoptimizing]", "[no unwind rules]", "[unknown code]"}
CARRIER_FRAME = re.compile(
    r"Continuation\.(run|enterSpecial)$|VirtualThread\.runContinuation$|ForkJoinWorkerThread\.run"
)
UNKNOWN_ID = -1
CPU, WALL = "jdk.ExecutionSample", "profiler.WallClockSample"

# Without perf events the agent falls back to timers, which give fewer samples.
FAST = {"cpu.engine": "perf", "cpu.throttle": "1ms", "budget.cpu": "100%", "ring.size": "32MiB"}

SMALL = ["-Xmx64m"]
# Compressed oops are shifted once the heap reaches past 4 GiB, and have a base too once it reaches past 32 GiB.
HEAPS = {
    "g1": ["-XX:+UseG1GC", *SMALL],
    "g1-6g": ["-XX:+UseG1GC", "-Xms6g", "-Xmx6g"],
    "parallel": ["-XX:+UseParallelGC", "-Xmn2m", *SMALL],
    "parallel-6g-based": ["-XX:+UseParallelGC", "-Xms64m", "-Xmx6g", "-XX:HeapBaseMinAddress=64g"],
    "serial-wide": ["-XX:+UseSerialGC", "-XX:-UseCompressedOops", "-Xmn2m", *SMALL],
    "zgc": ["-XX:+UseZGC", "-Xmx128m"],
    "zgc-6g": ["-XX:+UseZGC", "-Xms64m", "-Xmx6g"],
    "shenandoah": ["-XX:+UseShenandoahGC", *SMALL],
}
GENERATIONAL_SHENANDOAH = ["-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational", *SMALL]

# Frames of the interpreter and of compiled code alternate in one chain, and a frame of leaf is never a guess.
MIXED = [f"-XX:CompileCommand={rule}" for rule in ("quiet", "exclude,*.wideB", "dontinline,*.leaf")]
MODES = {"compiled": [MIXED[0], MIXED[2]], "mixed": MIXED, "interpreted": ["-Xint"]}


class Sample(NamedTuple):
    event: str
    virtual: bool
    id: int
    stack: tuple[str, ...]
    inlined_at_top: int


def heap_flags(jvm, heap):
    """The heap "own" has the kind of ZGC, or of Shenandoah and of headers, that is not the release's default."""
    if heap != "own":
        return HEAPS[heap]
    if jvm.jdk.version < 25:
        return [*HEAPS["zgc"], f"-XX:{'+' if jvm.jdk.version < 23 else '-'}ZGenerational"]
    return [*GENERATIONAL_SHENANDOAH, f"-XX:{'+' if jvm.jdk.version < 27 else '-'}UseCompactObjectHeaders"]


def carriers(count):
    return f"-Djdk.virtualThreadScheduler.parallelism={count}"


def read_samples(jvm):
    """The application's: the agent's own work has no Java frames."""
    # An emulated JVM would take long.
    reader = jvm if type(jvm) is Jvm else Jvm(jvm.sandbox, jdks.pinned_jdk(21))
    printed = reader.run("PrintVirtualSamples", jvm.sandbox.recording(), flags=["-XX:TieredStopAtLevel=1"], agent=None)
    rows = (line.split("\t") for line in printed.stdout.splitlines())
    samples = (
        Sample(event, virtual == "true", int(id), tuple(stack.split(";")), int(inlined))
        for event, virtual, id, stack, inlined in rows
    )
    return [sample for sample in samples if sample.stack[0] != "[ringprof]"]


def ids_of(kind, process):
    return {int(id) for id in re.findall(rf"^{kind} (\d+)$", process.stdout, re.MULTILINE)}


def show(samples):
    return repr(Profile(Counter(sample.stack for sample in samples)))


def assert_yielders_are_whole(jvm, figure):
    samples = [sample for sample in read_samples(jvm) if sample.event == CPU]
    virtual = [sample for sample in samples if sample.virtual or "VirtualYield.leaf" in sample.stack]
    # A stack with no gap and no task is of a thread that is starting or ending.
    virtual = [
        s for s in virtual if "VirtualYield.task" in s.stack or s.stack[0] != ROOT or MARKS.intersection(s.stack)
    ]
    short = [sample for sample in virtual if "VirtualYield.task" not in sample.stack]
    share = 1 - len(short) / len(virtual)
    figure(f"{share:.2%} of {len(virtual)} samples reach the task")
    assert len(virtual) >= 100
    assert share >= 0.99, show(short)
    for sample in virtual:
        if "VirtualYield.leaf" in sample.stack and not MARKS.intersection(sample.stack):
            assert (sample.virtual, sample.stack[0], sample.stack.count("VirtualYield.descend")) == (True, ROOT, 40)


@pytest.mark.parametrize("heap", ["g1", "g1-6g", "parallel-6g-based", "zgc-6g", "own"])
def test_threads_that_yield_40_deep_reach_their_task(jvm, heap, figure):
    jvm.run("VirtualYield", 1, 40, settings=FAST, flags=[*heap_flags(jvm, heap), *MODES["compiled"], carriers(2)])
    assert_yielders_are_whole(jvm, figure)


@pytest.mark.soak
@pytest.mark.parametrize("gc", ["G1", "Parallel", "Z"])
def test_they_do_so_above_gigabytes_of_live_objects(jvm, gc, figure):
    flags = [f"-XX:+Use{gc}GC", "-Xmx8g", *MODES["compiled"], carriers(2)]
    jvm.run("VirtualYield", 2, 40, 4200, settings=FAST, flags=flags, timeout=600)
    assert_yielders_are_whole(jvm, figure)


@pytest.mark.one_jdk
def test_too_many_frozen_frames_are_marked_as_truncated(jvm):
    jvm.run("VirtualYield", 1, 3000, flags=[carriers(2)])
    deep = jvm.sandbox.profile().where("VirtualYield.leaf")
    assert deep.share("[truncated]", *["VirtualYield.descend"] * 2000) > 0.8, deep


@pytest.mark.one_jdk
def test_an_agent_attached_later_reads_frozen_frames_too(jvm, figure):
    process = jvm.start("VirtualYield", 3, 40, flags=[*MODES["compiled"], carriers(1)], agent=None)
    process.wait_for("running")
    options = agent_option(FAST).partition("=")[2]
    jvm.sandbox.start([jvm.jdk.tool("jcmd"), process.pid, "JVMTI.agent_load", AGENT, f'"{options}"']).wait()
    process.wait()
    assert_yielders_are_whole(jvm, figure)


def chain_fault(sample):
    """What is wrong with a sample of VirtualChains, or None."""
    own = [frame.removeprefix("VirtualChains.") for frame in sample.stack if frame.startswith("VirtualChains.")]
    links = [name for name in own if name.endswith(("A", "B"))]
    roots = [name for name in own if name.startswith("root")]
    if len({name[:-1] for name in links}) > 1:
        return "two chains"
    # Between calls, compiled code may be credited to an inlined call that it is not going to make.
    certain = sample.stack[: -max(1, sample.inlined_at_top)]
    too_deep = sum(frame.startswith("VirtualChains.") and frame.endswith(("A", "B")) for frame in certain) > 30
    if too_deep or len(roots) > 1 or sample.stack.count(YIELD) > 1:
        return "frames twice"
    if roots and sample.id != UNKNOWN_ID and roots != [f"root{sample.id % 3}"]:
        return "another thread's id"
    if any(CARRIER_FRAME.search(frame) for frame in sample.stack):
        return "frames of the carrier"
    if MARKS.intersection(sample.stack) or sample.stack == ("[no Java frames]",):
        return None
    if sample.stack[-1] == YIELD and "".join(name[-1] for name in links) != ("AB" * 15)[: len(links)]:
        return "a chain out of order"
    if sample.stack[0] != ROOT:
        return "another root"
    if "leaf" in own and ("".join(name[-1] for name in links) != "AB" * 15 or not roots):
        return "frames missing"
    return None


def check_chains(jvm, flags, seconds, turns, figure, least=0.97, settings=FAST):
    flags = [*flags, carriers(3)]
    process = jvm.run("VirtualChains", seconds, turns, settings={"wall.throttle": "10ms", **settings}, flags=flags)
    samples = read_samples(jvm)
    virtual = [sample for sample in samples if sample.virtual]
    on_cpu = [sample for sample in virtual if sample.event == CPU]
    assert len(on_cpu) >= 100
    whole = sum(sample.stack[0] == ROOT for sample in on_cpu) / len(on_cpu)
    named = sum(sample.id != UNKNOWN_ID for sample in on_cpu) / len(on_cpu)
    unmounted = [sample for sample in virtual if sample.event == WALL and sample.stack[-1] == YIELD]
    unread = [sample for sample in virtual if sample.event == WALL and sample.stack == ("[continuation]",)]
    collections = process.facts()["collections"]
    figure(
        f"of {len(on_cpu)} samples {whole:.2%} reach the root and {named:.2%} have an id; "
        f"{len(unmounted)} unmounted were read and {len(unread)} not; {collections:.0f} collections"
    )

    faults = [(fault, sample) for sample in virtual if (fault := chain_fault(sample))]
    assert not faults, f"{Counter(fault for fault, _ in faults)}: {show(sample for _, sample in faults)}"
    threads, carrier_ids = ids_of("virtual", process), ids_of("carrier", process)
    assert carrier_ids
    assert {sample.id for sample in virtual} <= threads | {UNKNOWN_ID}
    assert len({sample.id for sample in virtual}) > len(carrier_ids)
    mistaken = [s for s in samples if not s.virtual and {ROOT, "VirtualChains.leaf"}.intersection(s.stack)]
    assert not mistaken, show(mistaken)
    assert carrier_ids & {sample.id for sample in samples if not sample.virtual}
    assert collections >= 3
    assert whole >= least, show(sample for sample in on_cpu if sample.stack[0] != ROOT)
    assert named >= 0.99
    assert len(unmounted) >= max(100, 10 * len(unread))


@pytest.mark.parametrize(
    ("heap", "mode"),
    [
        ("g1", "mixed"),
        ("parallel", "compiled"),
        ("serial-wide", "interpreted"),
        ("zgc", "mixed"),
        ("shenandoah", "compiled"),
        ("own", "mixed"),
    ],
)
def test_no_sample_mixes_chains_or_ids_under_constant_collection(jvm, heap, mode, figure):
    check_chains(jvm, [*heap_flags(jvm, heap), *MODES[mode]], 1, 20_000, figure)


@pytest.mark.soak
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("heap", [*HEAPS, "own"])
def test_threads_that_do_little_but_yield_give_no_wrong_stack(jvm, heap, mode, figure):
    settings = FAST | {"cpu.throttle": "200us"}
    check_chains(jvm, [*heap_flags(jvm, heap), *MODES[mode]], 4, 200, figure, least=0.8, settings=settings)


@pytest.mark.soak
@pytest.mark.min_jdk(23)
def test_a_barrier_of_c1_has_its_true_callers(jvm):
    flags = [*HEAPS["zgc"], *MODES["compiled"], "-XX:TieredStopAtLevel=3", carriers(2)]
    jvm.run("VirtualChains", 16, 200, settings=FAST | {"cpu.throttle": "200us"}, flags=flags)
    in_barrier = jvm.sandbox.profile().where("VirtualChains.leaf", "store_barrier_on_oop_field_without_healing")
    callers = {stack[stack.index("VirtualChains.leaf") - 1] for stack in in_barrier.stacks} - MARKS
    assert callers == {"VirtualChains.plainB", "VirtualChains.wideB", "VirtualChains.throwingB"}, in_barrier


def test_a_pinned_thread_has_its_wall_time_and_its_whole_stack(jvm):
    id = jvm.run("VirtualPinned", 1, settings={"wall.throttle": "20ms"}).facts()["id"]
    pinned = [s for s in read_samples(jvm) if s.event == WALL and "VirtualPinned$Initialiser.<clinit>" in s.stack]
    assert pinned
    for sample in pinned:
        assert (sample.virtual, sample.id) == (True, id)
        assert (sample.stack[0], sample.stack.count("VirtualPinned.descend")) == (ROOT, 40)
    assert jvm.sandbox.profile("wall").under(ROOT, "VirtualPinned$Initialiser.<clinit>") >= 0.5e9
    printed = jvm.sandbox.start([jvm.jdk.tool("jfr"), "print", "--events", WALL, jvm.sandbox.recording()]).wait()
    assert f"(javaThreadId = {id:.0f}, virtual)" in printed.stdout


def test_other_continuations_are_not_taken_for_virtual_threads(jvm):
    flags = ["--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED"]
    id = jvm.run("VirtualNested", settings=FAST, flags=flags).facts()["id"]
    samples = read_samples(jvm)
    plain = [sample for sample in samples if "VirtualNested.platformWork" in sample.stack]
    nested = [sample for sample in samples if "VirtualNested.virtualWork" in sample.stack]
    assert {sample.virtual for sample in plain} == {False}
    assert {(sample.virtual, sample.id) for sample in nested} == {(True, id)}
    for sample in nested:
        assert sample.stack[0] in MARKS or "VirtualNested.onVirtual" in sample.stack, sample


@pytest.mark.min_jdk(25)
def test_a_thread_that_is_being_unmounted_at_a_monitor_has_its_frames_once(jvm):
    """About two samples of this run fall between the freeze and the interpreter's leaving."""
    jvm.run("VirtualPreempted", 40, flags=["-Xint"], settings=FAST | {"cpu.throttle": "100us", "lock.enabled": False})
    stacks = jvm.sandbox.profile().where("VirtualPreempted.contend").stacks

    assert stacks and [stack for stack in stacks if stack.count("VirtualPreempted.contend") > 1] == []
