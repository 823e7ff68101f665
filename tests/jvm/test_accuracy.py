"""The profile against what a program measured about itself, and whole stacks on a large real program."""

import re
from collections import Counter
from typing import NamedTuple

import pytest

from harness import Jvm, Profile, Sandbox, jdks
from harness.jvm import JAVAC_MAIN

# Each tick of the usual kernel: the most distinct samples that CPU timers give.
PERIOD_MS = 4
TABLES_READY_MS = 2000

GC_THREAD = re.compile(r"GC Thread|G1 |(GangWorker|WorkerThread|GCTaskThread|ConcurrentGCThread)::|VM_\w*(GC|Collect)")
COMPILER_THREAD = re.compile(r"C[12] Compiler|CompileBroker::compiler_thread_loop")
THREAD_START = re.compile(r"\b(thread_native_entry|java_start)\b")


class Sample(NamedTuple):
    millis: int
    thread: int
    thread_name: str
    stack: tuple[str, ...]

    @property
    def finished(self):
        return not self.stack[0].startswith("[") or self.stack[0].startswith("[lib")


@pytest.fixture(scope="module")
def self_timed(shared_jvm):
    truth = shared_jvm.run("SelfTimed").facts()
    return truth, shared_jvm.sandbox.profile()


@pytest.mark.parametrize("method", ["arithmetic", "allocate", "recurse", "dispatch", "compress", "napping"])
def test_a_methods_cpu_time_is_within_10_percent(self_timed, shared_jvm, method):
    truth, profile = self_timed
    # A thread's clock counts the hooks on its allocations, which the profile files under the agent.
    thread = {"allocate": "main", "compress": "second"}.get(method)
    hooks = shared_jvm.sandbox.profile("cpu", "--thread", thread).under("[ringprof]") if thread else 0
    name = f"SelfTimed.{method}"
    assert profile.under(name) + hooks == pytest.approx(truth[name], rel=0.10), profile


def test_a_method_without_calls_has_its_time_as_self_time(self_timed):
    truth, profile = self_timed
    assert profile.self_time("SelfTimed.arithmetic") == pytest.approx(truth["SelfTimed.arithmetic"], rel=0.10), profile


def test_the_total_is_within_5_percent_of_the_process(self_timed, figure):
    truth, profile = self_timed
    figure(f"the profile has {profile.total / truth['process']:.1%} of the process's CPU time")
    assert profile.total == pytest.approx(truth["process"], rel=0.05)


@pytest.fixture(scope="module")
def javac_samples(tmp_path_factory, jdk, javac_sources):
    """In order of time. The store is new, so no unwind table is cached."""
    with Sandbox(tmp_path_factory.mktemp("javac")) as sandbox:
        Jvm(sandbox, jdk).javac(javac_sources, settings={"cpu.throttle": f"{PERIOD_MS}ms"})
        printed = Jvm(sandbox, jdks.pinned_jdk(21)).run("PrintSamples", sandbox.recording(), agent=None).stdout
    rows = (line.split("\t") for line in printed.splitlines())
    return sorted(Sample(int(time), int(thread), name, tuple(stack.split(";"))) for time, thread, name, stack in rows)


def assert_share(samples, is_whole, least, figure, folder):
    broken = Profile(Counter(sample.stack for sample in samples if not is_whole(sample)))
    share = 1 - broken.total / len(samples)
    figure(f"{share:.2%} of {len(samples)} samples are whole")
    if share < least:
        (folder / "broken.txt").write_text(broken.collapsed())
        pytest.fail(f"{share:.2%} are whole, not {least:.1%}. The others are in {folder}/broken.txt. {broken}")


def threads_showing(pattern, samples):
    """JDK 8 does not name its own threads, so their frames count too."""
    distinct = {(sample.thread, sample.thread_name, sample.stack) for sample in samples}
    return {thread for thread, name, stack in distinct if pattern.search(";".join([name, *stack]))}


def test_javacs_main_thread_reaches_main(javac_samples, figure, tmp_path):
    def reaches_main(sample):
        return sample.finished and f"{JAVAC_MAIN}.main" in sample.stack

    first = next(filter(reaches_main, javac_samples))
    samples = [sample for sample in javac_samples if sample.thread == first.thread and sample.millis >= first.millis]
    samples = [sample for sample in samples if sample.stack[0] != "[ringprof]"]
    assert len(samples) >= 500
    assert_share(samples, reaches_main, 0.999, figure, tmp_path)


@pytest.mark.parametrize("kind", [GC_THREAD, COMPILER_THREAD], ids=["gc", "compiler"])
def test_the_jvms_threads_reach_their_start(javac_samples, kind, figure, tmp_path):
    def reaches_start(sample):
        return sample.stack[0] == "[ringprof]" or (sample.finished and any(map(THREAD_START.search, sample.stack)))

    # Two seconds, or on a machine so busy that the JVM gets less than a core, two seconds of its CPU time.
    ready = max(javac_samples[0].millis + TABLES_READY_MS, javac_samples[TABLES_READY_MS // PERIOD_MS].millis)
    threads = threads_showing(kind, javac_samples) - threads_showing(re.compile(JAVAC_MAIN), javac_samples)
    samples = [sample for sample in javac_samples if sample.thread in threads and sample.millis >= ready]
    assert len(samples) >= 20
    assert_share(samples, reaches_start, 0.99, figure, tmp_path)
