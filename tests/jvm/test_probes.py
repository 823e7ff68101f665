"""Probes that the kernel counts, against a program that does things a known number of times."""

import os
import re
import resource
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import Profile, denying, native_library, wait_until
from harness.users import AS_STRANGER, available, strangers_jvm

CALLS, READS, PAGES, NAPS = 8000, 20000, 12000, 300
READ = "trace:syscalls:sys_enter_read"
TARGET = ("Probed.call", "Java_Probed_call", "probed_target")
# A debug register is slow to load in a virtual machine, and these tests are not about the budget.
AMPLE = {"budget.cpu": "100%"}
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")

pytestmark = pytest.mark.skipif(
    not PARANOID.exists() or (os.geteuid() != 0 and int(PARANOID.read_text()) > 2), reason="needs perf_event_open"
)


def with_tracefs():
    """A mount that only the command which follows can see."""
    return available(["unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh"])


def without_tracefs():
    hide = "mount -t tmpfs none /sys/kernel/tracing && mount -t tmpfs none /sys/kernel/debug"
    return available(["unshare", "--mount", "sh", "-c", f'{hide} && exec "$@"', "sh"])


def by_id(sandbox, event):
    path = f"/sys/kernel/tracing/events/{event}/id"
    return "trace:" + sandbox.start([*with_tracefs(), "cat", path]).wait().stdout.strip()


def start(jvm, probes, *steps, settings=None, **more):
    settings = {"probe": "+".join(probes), **(settings or {})} if probes else settings
    process = jvm.start("Probed", native_library("probed.c"), *steps, settings=settings, **more)
    process.wait_for("ready")
    return process


def step(process, text):
    before = process.stdout.count(f"done {text}\n")
    process.send_line(text)
    wait_until(lambda: process.stdout.count(f"done {text}\n") > before or not process.running, text)


def states(sandbox):
    return {probe["name"]: probe for probe in sandbox.jvm_status()["probes"]}


def await_state(sandbox, name, state):
    def reached():
        probe = states(sandbox).get(name)
        return probe if probe and probe["state"] == state else None

    return wait_until(reached, f"{name} to be {state}")


def perf_descriptors(process):
    links = [os.path.realpath(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
    return sum("perf_event" in link for link in links)


def assert_shared(profile, total, *frames):
    assert profile.under("Probed.often", *frames) == pytest.approx(total * 3 / 4, rel=0.1), profile
    assert profile.under("Probed.seldom", *frames) == pytest.approx(total / 4, rel=0.1), profile


def test_calls_reads_and_pages_are_counted_under_their_callers(jvm):
    steps = (f"calls:{CALLS}", f"reads:{READS}", f"pages:{PAGES}")
    process = start(jvm, ["probed_target", READ, "page-faults"], *steps, wrapper=with_tracefs()).wait()
    assert_shared(jvm.sandbox.profile("probed_target"), CALLS, *TARGET)
    # In a newer glibc, read() ends by jumping to a function that has no symbol.
    in_libc = re.compile(r"^\[libc\.so\.6\]$" if jvm.jdk.own_libc else "^_*read$")
    assert_shared(jvm.sandbox.profile(READ), READS, "java.io.FileInputStream.read0", in_libc)
    assert_shared(jvm.sandbox.profile("page-faults"), PAGES, "Java_Probed_touch")
    assert process.messages() == []


@pytest.mark.one_jdk
def test_an_ordinary_user_gets_the_same_or_the_reason(sandbox, jdk):
    if int(PARANOID.read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    entry, switch = by_id(sandbox, "syscalls/sys_enter_read"), by_id(sandbox, "sched/sched_switch")
    with strangers_jvm(jdk) as jvm:
        library = shutil.copy(native_library("probed.c"), jvm.sandbox.dir)
        process = jvm.run(
            "Probed",
            *(library, f"calls:{CALLS}", f"reads:{READS}", f"pages:{PAGES}"),
            settings={"probe": f"probed_target+{entry}+page-faults+context-switches+{switch}+{READ}"},
            wrapper=[*with_tracefs(), *AS_STRANGER],
        )
        assert_shared(jvm.sandbox.profile("probed_target"), CALLS, *TARGET)
        assert_shared(jvm.sandbox.profile(entry), READS, "java.io.FileInputStream.read0")
        assert_shared(jvm.sandbox.profile("page-faults"), PAGES, "Java_Probed_touch")
        switches, tracepoint, unreadable = process.messages()
    assert re.match(r"probe context-switches is refused: .*perf_event_paranoid at 2 .*set it to 1", switches)
    assert tracepoint == switches.replace("context-switches", switch)
    assert re.match(f"probe {READ} is refused: tracefs is not readable .*write trace:ID", unreadable)


@pytest.mark.one_jdk
def test_events_in_the_kernel_interrupt_nothing_and_do_not_count_themselves(jvm):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 11):
        pytest.skip("needs Linux 6.11")
    every_call, nap = "trace:raw_syscalls:sys_enter", by_id(jvm.sandbox, "syscalls/sys_enter_clock_nanosleep")
    probes = ["context-switches", every_call, nap, "trace:syscalls:sys_enter_ioctl"]
    settings = {"probe.throttle": 1, "cpu.enabled": False, **AMPLE}
    # The kernel delivers a pending SIGTRAP ahead of a fault, even a blocked one.
    steps = (f"naps:{NAPS}", "reads:4000", "block:1", "reads:400", "fault")
    truth = start(jvm, probes, *steps, settings=settings, wrapper=with_tracefs()).wait().facts()
    assert truth["interrupted"] == 0
    switches = jvm.sandbox.profile("context-switches").under("Probed.nap")
    assert 0.9 * truth["voluntary"] <= switches <= 1.1 * (truth["voluntary"] + truth["involuntary"])
    assert jvm.sandbox.profile(nap).under("Probed.nap") == pytest.approx(NAPS, rel=0.1)
    assert jvm.sandbox.profile(every_call).under("Probed.read") == pytest.approx(4000, rel=0.1)


@pytest.mark.one_jdk
def test_names_of_each_sort_are_found(jvm):
    """The handler itself calls memcpy, an IFUNC. The malloc is a preloaded one."""
    allocator = native_library("allocator.c")
    variable = "mem:probed_variable/8:w"
    probes = ["malloc", "memcpy", "probed_local", variable]
    process = start(jvm, probes, "uses:4000", settings=AMPLE, env={"LD_PRELOAD": allocator})
    assert states(jvm.sandbox)["malloc"]["detail"].endswith(f" in {allocator.name}")
    process.wait()
    for probe in probes:
        assert_shared(jvm.sandbox.profile(probe), 4000, "Java_Probed_use")


def test_functions_of_the_jvm_have_their_java_callers(jvm):
    """Compiled code calls the clock directly, and leaves no note of its last frame."""
    probes = ["os::javaTimeNanos", "JVM_GC"]
    start(jvm, probes, "times:8000", "collect", "collect", settings=AMPLE, flags=["-Xbatch"]).wait()
    assert_shared(jvm.sandbox.profile("os::javaTimeNanos"), 8000, "Probed.tellTime", "os::javaTimeNanos")
    assert jvm.sandbox.profile("JVM_GC").under("java.lang.System.gc", "JVM_GC") == 2


@pytest.mark.one_jdk
def test_short_and_masked_threads_count(jvm):
    steps = ("threads:200", "block:1", "calls:4000")
    start(jvm, ["probed_target"], *steps, settings={"probe.throttle": 150, **AMPLE}).wait()
    profile = jvm.sandbox.profile("probed_target")
    assert profile.under("Probed.briefly", *TARGET) == pytest.approx(200 * 100, rel=0.2)
    assert profile.under("[signals blocked]") == pytest.approx(4000, rel=0.1)


@pytest.mark.one_jdk
def test_a_very_hot_function_is_rationed_and_says_so(jvm):
    process = start(jvm, ["probed_target"], "keep:1500:0", settings={"budget.cpu": "0.2%"})
    wait_until(lambda: process.messages(), "the agent to say that the function is too hot")
    status = jvm.sandbox.jvm_status()
    assert "too often to be counted within budget.cpu" in process.messages()[0]
    assert status["counters"]["cost.breakpoints_ns"] < 0.7e9
    calls = process.wait().facts()["calls"]
    profile = jvm.sandbox.profile("probed_target")
    assert profile.under("[too hot to count]", *TARGET) > 0
    assert profile.total < calls


@pytest.mark.one_jdk
def test_short_threads_that_are_rationed_say_so(jvm):
    process = start(jvm, ["probed_target"], "threads:100", settings={"budget.cpu": "0.001%", "probe.throttle": 1})
    wait_until(lambda: re.search("estimates|too often", states(jvm.sandbox)["probed_target"]["detail"]), "a remark")
    process.wait()


@pytest.mark.soak
@pytest.mark.one_jdk
def test_a_function_beyond_the_budget_is_estimated(jvm, figure):
    calls = start(jvm, ["probed_target"], "keep:30000:60000").wait().facts()["calls"]
    profile = jvm.sandbox.profile("probed_target")
    traps = jvm.sandbox.counters()["cost.breakpoints_ns"] / 1e9
    figure(f"{profile.total / calls:.3f} of {calls:.0f} calls, with {traps:.2f} s in traps")
    assert profile.under(*TARGET) == pytest.approx(calls, rel=0.1)
    assert profile.share("Probed.often") == pytest.approx(0.75, rel=0.1)


@pytest.mark.one_jdk
def test_probes_come_and_go_and_leave_no_descriptor(jvm):
    sandbox, plugin = jvm.sandbox, native_library("overloads.cpp")
    total, add, missing = "shop::Cart::total", "shop::Cart::add", "total@liboverloads"
    process = start(jvm, [])
    sandbox.config.write_text(f"probe = {total} + {add} + {missing} + page-faults\n")
    assert "no library that is loaded has such a function" in await_state(sandbox, total, "waiting")["detail"]
    await_state(sandbox, "page-faults", "active")
    alone = perf_descriptors(process)
    assert alone > 0

    step(process, f"open:{plugin}")
    assert await_state(sandbox, total, "active")["detail"].endswith(" in liboverloads.so")
    choices = await_state(sandbox, add, "refused")["detail"]
    assert "ambiguous" in choices
    assert {"_ZN4shop4Cart3addEi", "_ZN4shop4Cart3addEd"} == set(re.findall(r"(\w+)@liboverloads.so", choices))
    assert "that library has no such function" in await_state(sandbox, missing, "refused")["detail"]
    status = sandbox.ringprof("status", check=False)
    assert status.returncode == 1
    assert f"probe {add} is refused: {choices}" in status.stdout
    assert "probe page-faults is active, and has counted " in status.stdout

    step(process, "close")
    await_state(sandbox, total, "waiting")
    sandbox.config.write_text("probe = malloc + free + calloc + realloc + connect\n")
    wait_until(lambda: Counter(p["state"] for p in states(sandbox).values()) == {"active": 4, "refused": 1}, "four")
    assert "breakpoint registers" in process.messages()[-1]
    sandbox.config.write_text("")
    wait_until(lambda: not states(sandbox), "the probes to go")
    assert perf_descriptors(process) == 0


@pytest.mark.one_jdk
def test_a_probe_moves_when_a_library_takes_its_signal(jvm):
    """Also with no room in the queue of signals."""
    process = start(jvm, ["probed_target"], "take:URG", settings=AMPLE)
    resource.prlimit(process.pid, resource.RLIMIT_SIGPENDING, (0, 0))

    def counts_again():
        step(process, "calls:40")
        assert process.running, process
        return states(jvm.sandbox)["probed_target"]["count"] > 0

    wait_until(counts_again, "samples by another signal")
    step(process, "take:WINCH")
    assert "has taken both SIGURG and SIGWINCH" in await_state(jvm.sandbox, "probed_target", "refused")["detail"]
    assert perf_descriptors(process) == 0
    process.wait()


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))


@pytest.mark.one_jdk
@pytest.mark.parametrize(
    ("probe", "how", "reason"),
    [
        ("malloc", lambda: {"env": denying("perf_event_open")}, "a seccomp filter denies .*CAP_PERFMON"),
        (READ, lambda: {"wrapper": without_tracefs()}, "tracefs is not mounted; .*write trace:ID"),
        ("trace:no:such", lambda: {"wrapper": with_tracefs()}, "this kernel has no such tracepoint"),
        ("__restore_rt", dict, "taking a sample runs that very code"),
        ("trace:65000", dict, "this kernel has no tracepoint with that id"),
        ("page-faults", lambda: {"preexec_fn": few_files}, "it needs a descriptor for each thread.*RLIMIT_NOFILE"),
        ("context-switches", lambda: {"wrapper": available(["setarch", "--uname-2.6"])}, "it happens in the kernel"),
    ],
    ids=["seccomp", "unmounted", "name", "handler", "id", "descriptors", "old-kernel"],
)
def test_a_refusal_names_cause_and_cure(jvm, probe, how, reason):
    process = start(jvm, [probe], **how())
    wait_until(process.messages, "a refusal")
    assert re.match(f"probe {probe} is refused: {reason}", process.messages()[0])
    assert perf_descriptors(process) == 0
    process.wait()


@pytest.mark.one_jdk
def test_a_hardware_event_counts_or_blames_the_pmu(jvm):
    process = start(jvm, ["instructions"], "keep:100:1000").wait()
    if any(Path("/sys/bus/event_source/devices").glob("*/events/inst*")):
        assert jvm.sandbox.profile("instructions").under("Java_Probed_call") > 1000 * process.facts()["calls"]
    else:
        assert "probe instructions is refused: this machine has no PMU" in process.messages()[0]


@pytest.mark.one_jdk
@pytest.mark.min_jdk(11)
def test_other_readers_see_the_same_counts(jvm, collector, pprof):
    sandbox, name = jvm.sandbox, "mem:probed_target:x"
    start(jvm, [name], "calls:2000", settings={"otlp.endpoint": collector.endpoint}).wait()
    profile = sandbox.profile(name)
    assert_shared(profile, 2000, *TARGET)
    assert name in sandbox.ringprof("top", "--type", name).stdout

    by_pprof = pprof.profile(*sandbox.windows(".pb.gz"), sample_type=name, unit="count")
    assert by_pprof.under("Probed.often", *TARGET) == profile.under("Probed.often", *TARGET)

    by_jfr = Counter()
    for event in sandbox.events("ringprof.ProbeSample"):
        assert event["probe"] == name
        by_jfr[tuple(frame["method"]["name"] for frame in reversed(event["stackTrace"]["frames"]))] += event["count"]
    assert Profile(by_jfr).under("often", "probed_target") == profile.under("Probed.often", *TARGET)

    def sent():
        return sum(
            int(value)
            for request in collector.requests()
            for resource_profiles in request["resourceProfiles"]
            for scope in resource_profiles["scopeProfiles"]
            for each in scope["profiles"]
            if request["dictionary"]["stringTable"][each["sampleType"]["typeStrindex"]] == "mem_probed_target_x"
            for sample in each["samples"]
            for value in sample["values"]
        )

    assert wait_until(sent, "the probe's profile at the Collector") == profile.total
