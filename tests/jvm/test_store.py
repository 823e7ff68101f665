"""Windows, retention and the exporter process, on JVMs that end in good order."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import wait_until
from harness.jvm import agent_option
from harness.receiver import Receiver
from harness.windows import assert_gapless, assert_nothing_left, endings

pytestmark = pytest.mark.one_jdk


def store_size(sandbox):
    return sum(path.stat().st_size for path in sandbox.store.glob("[!.]*/*"))


def test_windows_have_no_gaps_and_the_last_is_there_when_the_jvm_exits(jvm, sandbox):
    program = jvm.run("Spin", 2.5, settings={"window": "1s", "exit.timeout": "60s", "service.name": "a/../b"})
    at_exit = sorted(sandbox.store.glob("*/*.jfr.zst"))

    assert not list(sandbox.rings.iterdir())
    assert at_exit == sandbox.windows() and len(at_exit) >= 3
    assert {path.parent.name for path in at_exit} == {"a%2F..%2Fb"}
    assert len(sandbox.windows(".pb.gz")) == len(at_exit)
    assert_gapless(sandbox)
    assert endings(sandbox) == [("exited", 0)]
    assert sandbox.profile().under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.1)
    assert not [path for path in [sandbox.store, *sandbox.store.rglob("*")] if path.stat().st_mode & 0o077]


def test_a_short_lived_jvm_leaves_nothing(jvm, sandbox):
    jvm.run("Spin", 0.1, settings={"min.uptime": "10min"})

    assert_nothing_left(sandbox)


def test_full_rings_are_sealed_early_but_at_most_once_a_second(jvm, sandbox):
    settings = {
        "window": "10min",
        "min.uptime": "10min",
        "ring.size": "128KiB",
        "cpu.throttle": "1ms",
    }
    program = jvm.start("Relay", settings=settings | {"wall.throttle": "1ms"})
    wait_until(lambda: len(sandbox.windows()) >= 2, "two early windows")
    program.kill()

    lengths = [int(re.findall(r"-(\d+)ms", path.name)[0]) for path in sandbox.windows()]
    assert min(lengths[1:-1]) >= 1000
    assert_gapless(sandbox)


def test_retention_by_size_covers_earlier_runs_and_spares_other_files(jvm, sandbox):
    jvm.run("Spin", 0.1, settings={"service.name": "small"})
    jvm.run("Spin", 0.1, settings={"service.name": "large"})
    window = next(path for path in sandbox.windows() if path.parent.name == "large")
    for number in range(2, 100):
        window.with_name(window.name.replace("-000001-", f"-{number:06}-")).write_bytes(bytes(20_000))
    notes = window.with_name("notes.txt")
    notes.touch()

    jvm.run("Spin", 0.1, settings={"service.name": "fresh", "retention.size": "256KiB"})

    assert {path.parent.name for path in sandbox.windows()} == {"small", "large", "fresh"}
    # A JVM that lasted long enough has left an unwind table, which takes its part of the size.
    tables = sum(path.stat().st_size for path in sandbox.store.glob(".unwind/*"))
    assert 128 * 1024 - tables < store_size(sandbox) <= 256 * 1024
    assert notes.exists() and not window.exists()


def test_retention_by_age_says_when_it_drops_unsent_windows(jvm, sandbox):
    with Receiver(down=True) as receiver:
        settings = {"window": "1s", "retention.age": "1s", "otlp.endpoint": receiver.endpoint}
        program = jvm.start("Relay", settings=settings)
        wait_until(lambda: any("-000005-" in path.name for path in sandbox.windows()), "the fifth window")
        program.wait_for("dropping unsent windows")
        program.kill()

    assert program.stderr.count("dropping unsent windows") == 1
    assert not [path for path in sandbox.store.glob("*/*") if re.search("-00000[12]-", path.name)]


def test_the_exporter_keeps_nothing_of_the_jvm_and_outlasts_its_signals(jvm, sandbox):
    inherited, other_end = os.pipe()
    program = jvm.start("Relay", settings={"window": "1s"}, pass_fds=[inherited])
    os.close(inherited)
    os.close(other_end)
    wait_until(sandbox.windows, "a window")
    exporter = sandbox.ringprof("status", "--json").json()["jvms"][0]["exporter_pid"]

    assert os.getsid(exporter) == exporter
    assert [os.readlink(f"/proc/{exporter}/fd/{fd}") for fd in range(3)] == ["/dev/null"] * 3
    held = subprocess.run(["ls", "-l", f"/proc/{exporter}/fd"], capture_output=True, text=True).stdout
    assert os.readlink(f"/proc/{program.pid}/fd/{inherited}") not in held
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE):
        os.kill(exporter, number)
    assert sandbox.ringprof("status", "--json").json()["jvms"][0]["exporter_pid"] == exporter
    program.signal(signal.SIGTERM)
    assert program.wait(check=False).returncode == 128 + signal.SIGTERM
    assert endings(sandbox) == [("exited", 0)]


def test_an_idle_exporter_sleeps(jvm, sandbox):
    jvm.start("Relay", settings={"window": "10min", "wall.enabled": False}).wait_for("ready")
    exporter = sandbox.ringprof("status", "--json").json()["jvms"][0]["exporter_pid"]

    def wakeups():
        return re.findall(r"^voluntary_ctxt_switches:\s*(\d+)", Path(f"/proc/{exporter}/status").read_text(), re.M)

    def still_for_a_while():
        before = wakeups()
        time.sleep(1.5)
        return wakeups() == before

    wait_until(still_for_a_while, "the exporter to fall asleep", timeout=30)


@pytest.mark.parametrize(("mount", "error"), [("size=4k", "No space left"), ("ro", "Read-only")])
def test_export_goes_on_when_the_store_takes_nothing(jvm, sandbox, mount, error):
    if subprocess.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "none", sandbox.dir], check=False).returncode:
        pytest.skip("no user namespaces here")
    sandbox.store.mkdir()
    script = f'mount -t tmpfs -o {mount} none "$0" && (head -c 4096 /dev/zero >"$0/fill"; exec "$@")'
    with Receiver() as receiver:
        option = agent_option({"window": "1s", "exit.timeout": "60s", "otlp.endpoint": receiver.endpoint})
        argv = ["unshare", "-Urm", "sh", "-c", script, sandbox.store, *jvm.command("Spin", 2.5, flags=[option])]
        program = sandbox.start(argv).wait()

        assert receiver.cpu_total() >= 0.9 * program.facts()["hot"]
    (line,) = [line for line in program.stderr.splitlines() if "cannot write to the store" in line]
    assert error in line and "sent from memory" in line
