"""`ringprof list` tells the truth: what it calls available records, and the rest is refused with its reason."""

import os
import random
import re

import pytest

from harness import RINGPROF, denying
from harness.recording import ready, recording, thread_names
from harness.users import AS_STRANGER, available, strangers_jvm

one_jdk = pytest.mark.one_jdk

SMALL = ["-Xmx32m", "-XX:+UseSerialGC"]
PROBES_AT_ONCE = 16
# Assorted does each of these all the time.
BUSY = {"cpu", "wall", "alloc", "lock", "page-faults", "context-switches", "malloc", "Assorted.step"}
BUSY |= {"trace:syscalls:sys_enter_read", "trace:syscalls:sys_exit_read", "trace:sched:sched_switch"}


class User:
    """Runs the command on one JVM."""

    def __init__(self, jvm, wrapper=(), command_wrapper=(), flags=(), **start):
        self.sandbox = jvm.sandbox
        self.command_wrapper = command_wrapper
        self.program = ready(jvm, "Assorted", wrapper=wrapper, flags=[*SMALL, *flags], **start)

    def run(self, command, *arguments):
        argv = [*self.command_wrapper, RINGPROF, command, self.program.pid, *arguments]
        return self.sandbox.start(argv).wait(check=False)

    def list(self, *arguments):
        done = self.run("list", "--json", *arguments)
        assert done.returncode == 0, done
        return {entry["name"]: entry for entry in done.json()["entries"]}

    def assert_refused(self, entry):
        done = self.run("record", "--for", "1h", entry["setting"])
        assert done.returncode == 1 and entry["reason"] in done.stderr, (entry, done)

    def assert_recorded(self, entries):
        probes = [entry["name"] for entry in entries if entry["setting"].startswith("probe=")]
        settings = [entry["setting"] for entry in entries if entry["name"] not in probes]
        settings += [f"probe={'+'.join(probes)}"] * bool(probes)
        done = self.run("record", "--for", "700ms", *settings)

        assert "cannot record" not in done.stderr and " waits: " not in done.stderr, done
        tables = set(re.findall(r"^(\S+): .* in \d", done.stdout, re.MULTILINE))
        assert tables >= BUSY & {entry["name"] for entry in entries} and "cpu" in tables, done

    def assert_true(self, entries):
        assert {entry["state"] for entry in entries} <= {"available", "unavailable"}
        for entry in entries:
            if entry["state"] == "unavailable":
                self.assert_refused(entry)
        working = [entry for entry in entries if entry["state"] == "available"]
        for start in range(0, len(working), PROBES_AT_ONCE):
            self.assert_recorded(working[start : start + PROBES_AT_ONCE])


def of_kind(entries, *kinds):
    return [entry for entry in entries.values() if entry["kind"] in kinds]


def with_tracefs():
    if os.geteuid() != 0:
        pytest.skip("only root can mount tracefs")
    return available(["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh"])


def test_samplers_and_groups_on_each_jdk(jvm):
    user = User(jvm, flags=["-XX:+UnlockDiagnosticVMOptions", "-XX:-LogEvents"])
    entries = user.list()
    sources = of_kind(entries, "sampler", "group")

    lacking = {"compile", "deopt"} | ({"alloc", "live"} if jvm.jdk.version == 8 else set())
    assert {entry["name"] for entry in sources if entry["state"] != "available"} == lacking and len(sources) == 17
    user.assert_true(sources)
    assert entries["jdk.ThreadSleep"]["state"] == "available"
    assert not [name for name in thread_names(user.program.pid) if "JFR" in name], "Flight Recorder is not set up"


def assert_catalogue_is_true(jvm):
    user = User(jvm)
    before = of_kind(user.list("jdk.*"), "jfr")
    user.assert_refused(next(entry for entry in before if entry["name"] == "jdk.InitialEnvironmentVariable"))

    assert of_kind(user.list("jdk.*"), "jfr") == before, "the recorder's own catalogue, now that it is set up"
    return user, before


@one_jdk
def test_the_jfr_catalogue_is_known_without_starting_the_recorder(jvm):
    assert len(assert_catalogue_is_true(jvm)[1]) > 100


@pytest.mark.soak
def test_every_jfr_event(jvm):
    user, entries = assert_catalogue_is_true(jvm)
    names = [entry["name"] for entry in entries if entry["state"] == "available"]
    for entry in entries:
        if entry["name"] not in names:
            user.assert_refused(entry)
    for start in range(0, len(names), 24):
        events = "+".join(names[start : start + 24])
        done = user.run("record", "--for", "250ms", f"jfr.events={events}", "--type", "jvm", "-o", "events.jfr")
        assert done.returncode == 0 and "jfr.events" not in done.stderr, done


@one_jdk
def test_a_jvm_without_a_recorder(jvm):
    user = User(jvm, flags=["-XX:-FlightRecorder"])
    (entry,) = of_kind(user.list("jdk.*", "-n", 1), "jfr")

    assert entry["state"] == "unavailable"
    user.assert_refused(entry)


def assert_probes_are_true(user, tracepoints=6):
    entries = user.list()
    traces = of_kind(entries, "tracepoint")
    chosen = [entry for entry in traces if entry["name"] in BUSY]
    others = [entry for entry in traces if entry["name"] not in BUSY]
    chosen += random.Random(8).sample(others, min(tracepoints, len(others)))
    found = [user.list("malloc*")["malloc"], user.list("Assorted.*")["Assorted.step"]]

    assert len(of_kind(entries, "perf")) == 12 and chosen
    user.assert_true(of_kind(entries, "perf", "breakpoint") + found + chosen)
    return entries | {entry["name"]: entry for entry in found}


@one_jdk
def test_probes_as_root(jvm, figure):
    entries = assert_probes_are_true(User(jvm, wrapper=with_tracefs()))

    assert {entries[name]["state"] for name in BUSY} == {"available"}
    traces = of_kind(entries, "tracepoint")
    figure(f"{len(traces)} tracepoints, of which {sum(not entry['tried_as'] for entry in traces)} were opened")


@one_jdk
@pytest.mark.soak
def test_every_tracepoint(jvm):
    # Setting probes without a pause would spend the budget, and leave a brief recording with no CPU sample.
    user = User(jvm, wrapper=with_tracefs(), settings={"budget.cpu": "100%"})
    assert_probes_are_true(user, tracepoints=10**6)


@one_jdk
@pytest.mark.unsanitized
def test_probes_as_an_ordinary_user(jdk):
    with strangers_jvm(jdk) as jvm:
        user = User(jvm, wrapper=[*with_tracefs(), *AS_STRANGER], command_wrapper=AS_STRANGER, agent=None)
        entries = assert_probes_are_true(user)
        user.assert_true(of_kind(entries, "sampler", "group"))
        user.command_wrapper = ()

        assert user.list("context-switches")["context-switches"] == entries["context-switches"], "root asks the JVM too"
        user.program.wait()


@one_jdk
def test_probes_under_seccomp(jvm):
    entries = assert_probes_are_true(User(jvm, env=denying("perf_event_open")))

    assert all("seccomp" in entry["reason"] for entry in [*of_kind(entries, "perf", "breakpoint"), entries["malloc"]])
    assert entries["Assorted.step"]["state"] == "available"


@pytest.mark.unsanitized
def test_with_no_pid_things_are_tried_in_the_command(sandbox):
    free = sandbox.ringprof("list").stdout
    denied = sandbox.ringprof("list", "page-faults", env=denying("perf_event_open")).stdout

    assert re.search(r"cpu +available", free) and re.search(r"alloc +untried \[1\]", free)
    assert re.search(r"page-faults +unavailable \[1\]\s+\[1\] a seccomp filter", denied)
    assert "nothing matches" in sandbox.ringprof("list", "no such thing", check=False).stderr


@one_jdk
def test_a_pattern_finds_functions_and_methods_as_probe_spells_them(jvm):
    user = User(jvm)
    limited = user.run("list", "--json", "-n", 2, "JVM_Get*").json()

    assert len(limited["entries"]) == 2 and limited["more"] == ["native"]
    assert user.list("Deoptimization::uncommon_trap")["Deoptimization::uncommon_trap"]["state"] == "available"
    overloads = of_kind(user.list("os::malloc"), "native")
    assert len([entry for entry in overloads if entry["note"].startswith("os::malloc in libjvm.so")]) > 1
    user.assert_true(overloads[:3] + list(user.list("java.lang.Object.hash*").values()))
    with recording(jvm.sandbox, user.program.pid, "cpu.throttle=5ms") as command:
        states = {entry["name"]: entry["state"] for entry in of_kind(user.list(), "sampler", "group")}
        assert (states["cpu"], states["thread"]) == ("available", "untried")
        assert jvm.sandbox.jvm_status()["cpu_period_ns"] >= 5e6 and command.command.running
