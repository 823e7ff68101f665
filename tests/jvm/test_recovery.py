"""The last seconds survive whoever is killed; `ringprof ship` and `ringprof status`."""

import contextlib
import mmap
import os
import random
import signal
import struct
import subprocess
import time

import pytest

from harness import native_library, wait_until
from harness.jvm import agent_option
from harness.paths import RINGPROF
from harness.processes import descendants
from harness.receiver import Receiver, Reply
from harness.windows import assert_gapless, endings

pytestmark = pytest.mark.one_jdk

SEALS_SECTION_AT = 128 + 2 * 16


def start_relay(jvm, **settings):
    program = jvm.start("Relay", settings={"window": "1s", "service.name": "relay"} | settings)
    program.wait_for("ready")
    return program


def run_last(program):
    program.send_line()
    program.wait_for("last=")


def kill_exporters(sandbox):
    for pid in sandbox.exporters():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def kill_both(sandbox, program):
    program.signal(signal.SIGSTOP)
    wait_until(lambda: kill_exporters(sandbox) or not sandbox.exporters(), "the exporter's death")
    program.kill()


def await_seal(sandbox, patience):
    """Returns while a window is being stored, which chance alone would seldom hit."""
    (path,) = sandbox.rings.glob("*.ring")
    deadline = time.monotonic() + patience
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as ring:
        (seals,) = struct.unpack_from("Q", ring, SEALS_SECTION_AT)
        while len(set(struct.unpack_from("QQ", ring, seals))) == 1 and time.monotonic() < deadline:
            time.sleep(0.0002)


def assert_each_sample_stored_once(sandbox, program):
    profile = sandbox.profile("cpu", "--service", "relay")
    for method in ("early", "last"):
        assert profile.under(f"Relay.{method}") == pytest.approx(program.facts()[method], rel=0.05, abs=60e6)
    assert_gapless(sandbox)
    assert not list(sandbox.rings.iterdir())


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[pytest.mark.soak] * (n >= 6)) for n in range(100)])
def test_kill_at_a_random_moment(jvm, sandbox, seed):
    victim = ("jvm", "exporter", "both")[seed % 3]
    chance = random.Random(seed)

    def random_moment():
        if seed % 2:
            await_seal(sandbox, patience=1.5)
        time.sleep(chance.uniform(0, 0.004 if seed % 2 else 1))

    program = start_relay(jvm)
    time.sleep(chance.uniform(0, 1))
    run_last(program)
    random_moment()
    if victim == "exporter":
        kill_exporters(sandbox)
        wait_until(lambda: sandbox.ringprof("status", check=False).returncode == 0, "another exporter")
        program.signal(signal.SIGTERM)
        program.wait(check=False)
    elif victim == "jvm":
        program.kill()
    else:
        kill_both(sandbox, program)
        sandbox.settle()
        sandbox.ringprof("ship")

    assert_each_sample_stored_once(sandbox, program)
    assert endings(sandbox) == [("exited" if victim == "exporter" else "killed", 0)]
    for path in sandbox.windows(".pb.gz"):
        sandbox.start(["gzip", "--test", path]).wait()


def test_what_a_killed_jvm_committed_is_sent(jvm, sandbox):
    with Receiver() as receiver:
        program = start_relay(jvm, **{"window": "10min", "min.uptime": "10min", "otlp.endpoint": receiver.endpoint})
        run_last(program)
        program.kill()

        assert sandbox.profile().total == receiver.cpu_total() >= program.facts()["last"]


def test_a_crash_is_stored_with_its_signal(jvm, sandbox):
    jvm.run(
        "Crash", native_library("crash.c"), flags=["-XX:-CreateCoredumpOnCrash"] * (jvm.jdk.version > 8), check=False
    )
    (log,) = sandbox.dir.glob("hs_err_pid*.log")
    log.unlink()

    assert endings(sandbox) == [("crashed", signal.SIGSEGV)]
    assert_gapless(sandbox)


def test_the_next_jvm_recovers_one_that_was_pid_1(jvm, sandbox):
    if subprocess.run(["unshare", "-Urpf", "--mount-proc", "true"], check=False).returncode:
        pytest.skip("no user namespaces here")
    option = agent_option({"service.name": "relay", "window": "10min"})
    # Without it, two JVMs that are both PID 1 meet in /tmp/hsperfdata.
    flags = [option, "-XX:-UsePerfData"]
    first = sandbox.start(["unshare", "-Urpf", "--mount-proc", *jvm.command("Relay", flags=flags)])
    first.wait_for("ready")
    run_last(first)
    (java,) = [process.pid for process in descendants() if process.parent == first.pid]
    assert sandbox.ringprof("status", java, "--json").json()["jvms"][0]["pid"] == 1
    os.kill(java, signal.SIGKILL)
    first.wait(check=False)
    assert not sandbox.windows()

    second = jvm.start("Relay", settings={"service.name": "next", "min.uptime": "10min"})
    wait_until(lambda: len(list(sandbox.rings.glob("*.ring"))) == 1 and sandbox.windows(), "the recovery")
    second.wait_for("ready")
    second.signal(signal.SIGTERM)
    second.wait(check=False)

    assert [path.parent.name for path in sandbox.windows()] == ["relay"]
    assert_each_sample_stored_once(sandbox, first)


def test_ship_loses_nothing_to_a_bad_store_and_then_sends(jvm, sandbox):
    with Receiver() as receiver:
        sandbox.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.endpoint
        program = start_relay(jvm, window="10min")
        run_last(program)
        assert "No ring file to recover" in sandbox.ringprof("ship").stdout
        kill_both(sandbox, program)
        status = sandbox.ringprof("status", check=False)
        assert status.returncode == 1 and "ringprof ship" in status.stdout

        without_endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": None}
        refused = sandbox.ringprof("ship", "--store", sandbox.config, env=without_endpoint, check=False)
        assert refused.returncode == 1 and "it is kept" in refused.stderr
        assert f"Recovered 1 window of relay (pid {program.pid}, killed)" in sandbox.ringprof("ship").stdout

        assert_each_sample_stored_once(sandbox, program)
        assert receiver.cpu_total() == sandbox.profile().total


def test_ship_follows_as_a_sidecar(jvm, sandbox):
    with Receiver() as receiver:
        sandbox.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.endpoint
        sidecar = sandbox.start([RINGPROF, "ship", "--follow", "--rings", sandbox.rings], {"RINGPROF_RING_DIR": None})
        program = start_relay(jvm, window="10min")
        run_last(program)
        kill_both(sandbox, program)
        receiver.wait_for_windows(1)
        sidecar.signal(signal.SIGTERM)

        assert sidecar.wait().stdout.count("Recovered") == 1
        assert receiver.cpu_total() == sandbox.profile().total


def test_status_tells_a_sound_jvm_from_one_in_trouble(jvm, sandbox):
    def status(*args, **run):
        process = sandbox.ringprof("status", "--json", *args, check=False, **run)
        assert process.returncode == (not process.json()["ok"])
        return process.json()["jvms"][0]

    with Receiver() as receiver:
        program = start_relay(jvm, **{"otlp.endpoint": receiver.endpoint})
        wait_until(lambda: status()["export"]["sent"], "a sent window")
        seen = status(program.pid, env={"RINGPROF_RING_DIR": sandbox.dir})
        assert (seen["pid"], seen["service"], seen["state"], seen["problems"]) == (program.pid, "relay", "running", [])
        assert seen["samples"] > 0 and seen["counters"]["cost.exporter_ns"] > 0 and seen["store"]["windows"] > 0
        assert "The profiler is well" in sandbox.ringprof("status").stdout
        assert "not a profiled JVM" in sandbox.ringprof("status", os.getpid(), check=False).stderr

        receiver.always(Reply(503))
        failing = wait_until(lambda: (seen := status())["problems"] and seen, "a problem")
        assert "503" in failing["problems"][0] and failing["export"]["backlog"] > 0

        os.kill(seen["exporter_pid"], signal.SIGSTOP)
        assert "does not answer" in status()["problems"][0]
