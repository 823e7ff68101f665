"""`ringprof record` on a JVM that has no agent, on the host and in containers."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import AGENT, BUILD, RINGPROF, Profile, system_jdk, wait_until
from harness.processes import descendants
from harness.recording import ready, recording, thread_names
from harness.users import AS_STRANGER, STRANGER, available, strangers_jvm

one_jdk = pytest.mark.one_jdk


def record(sandbox, pid, *arguments, check=True):
    return sandbox.ringprof("record", pid, "--for", "400ms", "cpu.throttle=2ms", *arguments, check=check)


def test_an_agent_is_attached_idles_and_serves_the_next_recording(jvm, sandbox):
    program = ready(jvm, agent=None, env={"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:9"})
    for done in (record(sandbox, program.pid, "service.name=attached"), record(sandbox, program.pid)):
        assert "Spin.hot" in done.stdout
        wait_until(lambda: not Path(f"/proc/{program.pid}/timers").read_text(), "the timers to go")

    status = sandbox.jvm_status()
    assert status["service"] == "attached" and not status["problems"]
    assert not list(sandbox.store.rglob("*.unsent")), "that endpoint is the application's"
    assert thread_names(program.pid).count("ringprof") == len(sandbox.exporters()) == 1
    assert program.wait().stdout == "ready\n" and not program.messages()
    assert ("loaded dynamically" in program.stderr) == (jvm.jdk.version >= 21)


@one_jdk
def test_an_idle_agent_seldom_wakes(jvm, sandbox):
    program = ready(jvm, agent=None)
    record(sandbox, program.pid)
    tasks = Path(f"/proc/{program.pid}/task")
    wait_until(lambda: "ringprof errand" not in thread_names(program.pid), "the errands' end")
    (agent_thread,) = [task for task in tasks.iterdir() if (task / "comm").read_text() == "ringprof\n"]

    def wakings():
        return int((agent_thread / "status").read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0])

    def rests():
        before = wakings()
        time.sleep(1)
        return wakings() == before

    wait_until(rests, "a second's rest", timeout=10)


@one_jdk
@pytest.mark.parametrize(("switch", "flags"), [({"enabled": False}, []), ({}, ["-Dotel.sdk.disabled=true"])])
def test_a_jvm_with_enabled_false_records_under_its_own_options(jvm, sandbox, switch, flags):
    program = ready(jvm, settings={**switch, "service.name": "asleep"}, flags=flags)

    assert "Spin.hot" in record(sandbox, program.pid).stdout
    assert sandbox.jvm_status()["service"] == "asleep"
    wait_until(lambda: not sandbox.jvm_status()["cpu_period_ns"], "the switch to be off again")
    assert "WARNING" not in program.stderr


@one_jdk
@pytest.mark.parametrize("flag", ["-Xrs", "-XX:-UsePerfData"])
def test_a_jvm_that_has_only_just_been_started(jvm, sandbox, flag):
    program = jvm.start("PartlyBusy", agent=None, flags=[flag])
    wait_until(lambda: "libjli" in Path(f"/proc/{program.pid}/maps").read_text(), "the launcher")

    assert record(sandbox, program.pid, "--type", "wall").stdout.startswith("wall:")
    assert program.wait().stdout == "ready\n"


@one_jdk
@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["@options"], "has -XX:+DisableAttachMechanism"),
        (["-XX:+DisableAttachMechanism", "-XX:-UsePerfData"], "has -XX:+DisableAttachMechanism"),
        (["-XX:-EnableDynamicAgentLoading"], "start it with -XX:+EnableDynamicAgentLoading"),
    ],
    ids=["argfile", "no counters", "no loading"],
)
def test_a_jvm_that_refuses_is_left_in_peace(jvm, sandbox, flags, cure):
    (sandbox.dir / "options").write_text("-XX:+DisableAttachMechanism")
    program = ready(jvm, agent=None, flags=flags)
    done = record(sandbox, program.pid, check=False)

    assert done.returncode == 1 and cure in done.stderr
    assert program.wait().stdout == "ready\n", "no thread dump"


@one_jdk
def test_the_agents_reason_for_not_starting_reaches_the_command(jvm, sandbox):
    program = ready(jvm, agent=None)
    done = record(sandbox, program.pid, f"ring.dir={sandbox.config}/rings", check=False)

    assert done.returncode == 1 and "not profiling: cannot make a ring file" in done.stderr
    assert "Spin.hot" in record(sandbox, program.pid).stdout, "a second try, with the cure"
    program.wait()


@one_jdk
@pytest.mark.parametrize("links_libjvm", [False, True], ids=["plain", "links libjvm"])
def test_what_is_no_jvm_gets_no_signal(sandbox, jdk, links_libjvm):
    script = ["import ctypes, signal, sys", "signal.signal(signal.SIGQUIT, lambda *_: print('quit'))"]
    home = (system_jdk() if jdk.own_libc else jdk).home
    script += [f"ctypes.CDLL('{next(home.rglob('server/libjvm.so'))}')"] * links_libjvm
    script += ["print('ready', flush=True)", "sys.stdin.read()"]
    program = sandbox.start([sys.executable, "-c", "; ".join(script)])
    program.wait_for("ready")

    assert "is not a JVM" in record(sandbox, program.pid, check=False).stderr
    assert program.wait().stdout == "ready\n"
    assert "there is no process" in record(sandbox, program.pid, check=False).stderr


@pytest.fixture
def stranger(jdk):
    with strangers_jvm(jdk) as jvm:
        yield jvm


@one_jdk
@pytest.mark.unsanitized
def test_an_ordinary_user_attaches_to_their_own_jvm_alone(stranger):
    sandbox = stranger.sandbox
    theirs = ready(stranger, agent=None, wrapper=AS_STRANGER)
    roots = ready(stranger, agent=None)
    command = [*AS_STRANGER, RINGPROF, "record", "--for", "500ms"]

    assert "Spin.hot" in sandbox.start([*command, theirs.pid]).wait().stdout
    assert "belongs to user 0; run this as" in sandbox.start([*command, roots.pid]).wait(check=False).stderr
    theirs.wait()


class Container:
    """Another user's, with its own users, processes and mounts, a read-only root, and none of ringprof's files."""

    def __init__(self, jvm, main="PartlyBusy", tmp=("--tmpfs", "/tmp"), more=()):
        command = [*AS_STRANGER, "bwrap", "--unshare-user", "--uid", 1000, "--gid", 1000, "--cap-drop", "ALL"]
        command += ["--unshare-pid", "--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *tmp]
        classes = jvm.command(main)[-2].split(":")
        command += ["--tmpfs", BUILD, *(word for path in classes for word in ("--ro-bind", path, path))]
        command += ["--ro-bind", jvm.jdk.home.resolve(), jvm.jdk.home, *more, "--chdir", "/"]
        defaults = dict.fromkeys(["RINGPROF_CONFIG", "RINGPROF_RING_DIR", "RINGPROF_STORE_DIR", "TMPDIR"])
        self.program = ready(jvm, main, agent=None, wrapper=available(command), env=defaults)
        (self.pid,) = [process.pid for process in descendants() if process.parent == self.program.pid]
        self.root = Path(f"/proc/{self.pid}/root")
        assert not (self.root / AGENT.relative_to("/")).exists()


@pytest.mark.unsanitized
def test_from_the_host_into_a_container_that_then_dies(stranger):
    container = Container(stranger, "Phases")
    with recording(stranger.sandbox, container.pid, "--format", "collapsed") as command:
        assert {path.stat().st_uid for path in (container.root / "tmp").glob(".ringprof-agent-*/*")} == {STRANGER}
        assert not [*container.root.glob("tmp/.attach_pid*"), *container.root.glob("tmp/.ringprof-reply-*")]
        for phase in ("before", "during"):
            container.program.send_line(f"{phase} 0.2")
            container.program.wait_for(f"{phase}=")
            if phase == "before":
                stranger.sandbox.ringprof("top", container.pid)
        os.kill(container.pid, signal.SIGKILL)
        assert command.end(None) == 0
        assert "left out" not in command.shown

    profile = Profile.parse(command.command.stdout)
    for phase in ("before", "during"):  # one from its store, and one from its ring file
        assert profile.under(f"Phases.{phase}") == pytest.approx(container.program.facts()[phase], rel=0.2)


@one_jdk
@pytest.mark.unsanitized
def test_a_containers_links_lead_nowhere_but_into_itself(stranger):
    outside = stranger.sandbox.new_path("outside")
    outside.mkdir()
    os.chown(outside, STRANGER, STRANGER)
    links = ["--dir", outside, "--symlink", outside, "/tmp/absolute", "--symlink", f"../../../..{outside}", "/tmp/up"]
    container = Container(stranger, more=links)

    done = record(
        stranger.sandbox, container.pid, "--agent-dir", "/tmp/up", "store.dir=/tmp/absolute/store", "ring.dir=/tmp/up"
    )

    assert "Spin.hot" in done.stdout and not list(outside.iterdir())
    assert list((container.root / outside.relative_to("/")).glob(".ringprof-agent-*/libringprof.so"))


@one_jdk
@pytest.mark.unsanitized
def test_a_container_with_a_read_only_tmp_gets_no_signal(stranger):
    container = Container(stranger, more=["--remount-ro", "/tmp"])
    done = record(stranger.sandbox, container.pid, check=False)

    assert done.returncode == 1 and "give it a writable /tmp" in done.stderr
    assert container.program.wait().stdout == "ready\n"
