"""Who holds the locks that others wait for, and deadlocks, at default settings."""

import pytest

from harness import native_library, wait_until


def check_blame(jvm, figure, *arguments, flags=()):
    waited = jvm.run("Holders", 4, *arguments, flags=flags).facts()
    blame = jvm.sandbox.profile("blame")
    computing, sleeping = blame.under("Holders.computeGuiltily"), blame.under("Holders.sleepGuiltily")

    figure(f"computing {computing / waited['monitor']:.2f}, sleeping {sleeping / waited['lock']:.2f}")
    assert blame.total == pytest.approx(sum(waited.values()), rel=0.15), blame
    # Nobody holds a lock while the thread that is next waits for a processor, as it may on a loaded machine.
    for blamed, truth in ((computing, waited["monitor"]), (sleeping, waited["lock"])):
        assert truth * 0.85 - blame.under("[holder unknown]") < blamed < truth * 1.15, blame
    assert blame.share("[holder unknown]") < 0.25, blame
    assert blame.under("Holders.beInnocent") == 0, blame
    (cause,) = (c for c in jvm.sandbox.ringprof("explain", "--json").json()["causes"] if c["cause"] == "lock")
    assert any("held a lock" in e["text"] and "Guiltily" in str(e["stack"]) for e in cause["evidence"])


def test_waits_go_to_the_holders_stack_whether_it_computes_or_sleeps(jvm, figure):
    check_blame(jvm, figure)


@pytest.mark.min_jdk(21)
@pytest.mark.parametrize("gc", ["G1", "Z"])
def test_so_do_those_of_virtual_threads(jvm, figure, gc):
    check_blame(jvm, figure, "virtual", flags=[f"-XX:+Use{gc}GC"])


@pytest.mark.min_jdk(24)
@pytest.mark.parametrize("gc", ["G1", "Z"])
def test_so_do_those_for_a_monitor_when_neither_side_has_a_carrier(jvm, figure, gc):
    waited = jvm.run("Holders", 4, "virtual", "all", flags=[f"-XX:+Use{gc}GC"]).facts()
    blame = jvm.sandbox.profile("blame")

    figure(f"{blame.under('Holders.useMonitor') / waited['monitor']:.2f} of the truth")
    assert blame.total == pytest.approx(sum(waited.values()), rel=0.15), blame
    truth = waited["monitor"]
    assert truth * 0.85 - blame.under("[holder unknown]") < blame.under("Holders.useMonitor") < truth * 1.15, blame
    assert blame.share("[holder unknown]") < 0.25, blame


def test_two_locks_of_one_class_are_told_apart_and_stock_events_name_the_owner(jvm, sandbox):
    waited = jvm.run("TwoLocks", *(["after a virtual thread"] if jvm.jdk.version >= 21 else [])).facts()

    for type_ in ("lock", "blame"):
        rows = sandbox.ringprof("top", "--type", type_, "--by", "locks", "--json").json()["rows"]
        for kind, prefix in (("monitor", "TwoLocks@0x"), ("lock", "java.util.concurrent.locks.ReentrantLock")):
            found = [row["self"] for row in rows if row["name"].startswith(prefix) and row["self"] > 0.5e9]
            assert found == pytest.approx([waited[f"long_{kind}"], waited[f"short_{kind}"]], rel=0.2), rows
    entries = [e for e in sandbox.events("jdk.JavaMonitorEnter") if e["monitorClass"]["name"] == "TwoLocks"]
    assert {(e["eventThread"]["javaName"], e["previousOwner"]["javaName"]) for e in entries} == {
        (f"{length}_monitor waiter", f"{length}_monitor holder") for length in ("short", "long")
    }
    assert len({event["address"] for event in entries + sandbox.events("jdk.ThreadPark")} - {0}) >= 4


def embrace(jvm, *kind, **options):
    program = jvm.start("Embrace", *kind, settings={"window": "1s"}, **options)
    wait_until(jvm.sandbox.windows, "a window")
    return program


@pytest.mark.parametrize("kind", ["monitors", pytest.param("locks", marks=pytest.mark.one_jdk), "mixed"])
def test_a_deadlock_is_recorded_with_each_threads_stack(jvm, sandbox, kind):
    program = embrace(jvm, kind)
    wait_until(lambda: sandbox.jvm_status()["deadlocked_threads"] == 2, "the deadlock to be found")
    assert "a deadlock of 2 threads" in sandbox.ringprof("status").stdout
    program.wait()
    events = sandbox.events("ringprof.Deadlock")

    assert {(e["eventThread"]["javaName"], e["holder"]["javaName"]) for e in events} == {
        ("left", "right"),
        ("right", "left"),
    }
    assert all("want" in [frame["method"]["name"] for frame in e["stackTrace"]["frames"]] for e in events)
    assert sandbox.ringprof("explain", "--json").json()["causes"][0]["cause"] == "deadlock"


@pytest.mark.min_jdk(21)
@pytest.mark.parametrize("kind", ["monitors", "locks", "mixed"])
def test_so_is_one_of_virtual_threads(jvm, sandbox, kind):
    # Before JDK 24, each that holds or wants a monitor keeps its carrier.
    program = embrace(jvm, kind, "virtual", flags=["-Djdk.virtualThreadScheduler.parallelism=4"])
    wait_until(lambda: sandbox.jvm_status()["deadlocked_threads"] == 2, "the deadlock to be found")
    program.wait()
    events = sandbox.events("ringprof.Deadlock")
    pairs = {(e["eventThread"]["javaThreadId"], e["holder"]["javaThreadId"]) for e in events}

    assert len(pairs) == 2 and pairs == {pair[::-1] for pair in pairs}
    assert all("want" in [frame["method"]["name"] for frame in e["stackTrace"]["frames"]] for e in events)


@pytest.mark.one_jdk
def test_a_deadlock_is_told_for_as_long_as_it_lasts(jvm, sandbox, collector):
    def told():
        return [log for log in collector.items("logs") if log["eventName"] == "ringprof.jvm.deadlock"]

    program = embrace(jvm, "locks", env={"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint})
    wait_until(lambda: len(told()) >= 4, "logs from several windows")
    program.send_line()
    wait_until(lambda: not sandbox.jvm_status()["deadlocked_threads"], "its end")
    program.wait()

    assert all("Embrace.want" in log["attributes"]["code.stacktrace"] for log in told())


@pytest.mark.one_jdk
@pytest.mark.unsanitized
def test_a_deadlock_is_found_where_thread_clocks_are_coarse(jvm, sandbox):
    program = embrace(jvm, "monitors", env={"LD_PRELOAD": native_library("coarse_clock.c")})
    wait_until(lambda: sandbox.jvm_status()["deadlocked_threads"] == 2, "the deadlock to be found")
    program.wait()

    assert {event["holder"]["javaName"] for event in sandbox.events("ringprof.Deadlock")} == {"left", "right"}


def assert_no_deadlock(jvm, kind, windows):
    program = embrace(jvm, *kind.split())
    wait_until(lambda: len(jvm.sandbox.windows()) >= windows, "some windows", timeout=2 * windows + 60)
    program.wait()

    assert jvm.sandbox.profile("blame").total > 0 and not jvm.sandbox.events("ringprof.Deadlock")


@pytest.mark.parametrize(
    "kind",
    ["timed", "busy", *(pytest.param(f"{kind} virtual", marks=pytest.mark.min_jdk(24)) for kind in ("timed", "busy"))],
)
def test_a_wait_that_will_end_is_no_deadlock(jvm, kind):
    assert_no_deadlock(jvm, kind, 3)


@pytest.mark.soak
@pytest.mark.parametrize("kind", ["busy", pytest.param("busy virtual", marks=pytest.mark.min_jdk(24))])
def test_ten_minutes_of_heavy_contention_show_no_deadlock(jvm, kind):
    assert_no_deadlock(jvm, kind, 600)
