"""The JVM keeps no more for a virtual thread than under an empty agent, and no agent loses an event by that."""

import re

import pytest

from harness import native_library, tools
from harness.jvm import agent_option

pytestmark = pytest.mark.min_jdk(21)

THREADS = 40_000
# With -Xbatch, the last compiler takes over the threads' start however loaded the machine is.
COUNTING = ["-XX:NativeMemoryTracking=summary", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintNMTStatistics", "-Xbatch"]
# A thread's JVMTI state is over 200 bytes even with one environment. Only a thread that was sampled may have one.
MOST_ADDED_BYTES = 50


def empty_agent(options=""):
    return f"-agentpath:{native_library('empty_agent.c')}={options}"


def bytes_per_parked_thread(jvm, *flags):
    """Of the two kinds of native memory that JVMTI's states count as."""
    printed = jvm.run("VirtualFresh", "park", THREADS, agent=None, flags=[*COUNTING, *flags]).stdout
    sizes = re.findall(r"(?:Internal|Serviceability) \(reserved=\d+, committed=(\d+)", printed)
    assert len(sizes) == 2, printed
    return sum(map(int, sizes)) / THREADS


def assert_nothing_is_kept(jvm, figure, *flags):
    added = bytes_per_parked_thread(jvm, *flags) - bytes_per_parked_thread(jvm, empty_agent())
    figure(f"{added:.1f} bytes more for each thread")
    assert added < MOST_ADDED_BYTES


def test_a_parked_thread_takes_no_more_memory_than_under_an_empty_agent(jvm, figure):
    assert_nothing_is_kept(jvm, figure, agent_option())


@pytest.fixture
def jvm21(jvm):
    if jvm.jdk.version != 21:
        pytest.skip("the agent changes how virtual threads start only on JDK 21")
    return jvm


def test_nor_beside_a_java_agent_and_a_profiler_with_an_intrinsic_disabled(jvm21, async_profiler, figure):
    java_agent = [f"-javaagent:{tools.opentelemetry_agent()}", "-Dotel.javaagent.enabled=false"]
    profiler = f"-agentpath:{async_profiler}=start,event=ctimer,file={jvm21.sandbox.dir}/theirs.collapsed"
    assert_nothing_is_kept(jvm21, figure, "-XX:DisableIntrinsic=_hashCode", *java_agent, agent_option(), profiler)


def test_a_thread_whose_first_event_is_an_allocation_is_sampled(jvm, sandbox):
    facts = jvm.run("VirtualFresh", "allocate", 100_000, settings={"alloc.throttle": "128KiB"}).facts()
    assert sandbox.profile("alloc").under("VirtualFresh.makeArrays") == pytest.approx(facts["bytes"], rel=0.15)


def test_a_thread_whose_first_event_is_a_wait_for_a_monitor_is_sampled(jvm, sandbox):
    facts = jvm.run("VirtualFresh", "block", 60, settings={"lock.throttle": "1ms"}).facts()
    assert sandbox.profile("lock").under("VirtualFresh.enter") == pytest.approx(facts["waited"], rel=0.15)


@pytest.mark.parametrize("order", ["before", "after", "attached"])
def test_an_agent_that_follows_virtual_threads_hears_of_every_start(jvm21, order):
    theirs = [empty_agent("starts")]
    flags = {"before": [*theirs, agent_option()], "after": [agent_option(), *theirs], "attached": [agent_option()]}
    process = jvm21.start("VirtualFresh", "park", THREADS, "wait", agent=None, flags=["-Xbatch", *flags[order]])
    process.wait_for("ready")
    if order == "attached":
        load = ["JVMTI.agent_load", native_library("empty_agent.c"), "starts"]
        jvm21.sandbox.start([jvm21.jdk.tool("jcmd"), process.pid, *load]).wait()
    process.send_line()
    assert f"starts {THREADS}\n" in process.wait().stdout
