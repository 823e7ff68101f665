"""Hostile containers, imitated with namespaces and seccomp."""

import errno
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import AGENT, denying, wait_until
from harness.processes import descendants
from harness.users import available
from harness.windows import assert_gapless, endings

# The sanitizers need /proc and ptrace themselves.
pytestmark = [pytest.mark.one_jdk, pytest.mark.unsanitized]

# /tmp/hsperfdata is the JVM's own trouble.
FLAGS = ["-XX:-UsePerfData"]
DEFAULT_RINGS = {"RINGPROF_RING_DIR": None}


def bubblewrap(*arguments):
    """A read-only root, in which the program is PID 1, has no capabilities and no passwd entry."""
    command = ["bwrap", "--unshare-user", "--uid", 54321, "--gid", 54321, "--cap-drop", "ALL", "--unshare-pid"]
    command += ["--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *arguments]
    return available(command)


def after_mounting(script):
    return available(["unshare", "-Urm", "sh", "-c", f'{script} && exec "$@"', "sh"])


def writable(*folders):
    return [word for folder in folders for word in ("--bind", folder, folder)]


def spin(jvm, wrapper=(), env=None, seconds=0.4, **settings):
    # With PID 1 the exporter dies too, so on a busy machine it needs the time.
    settings = {"exit.timeout": "60s"} | settings
    return jvm.run("Spin", seconds, wrapper=wrapper, flags=FLAGS, env=env, settings=settings)


def assert_profiled(sandbox, program):
    assert sandbox.profile().under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.15)


def test_pid_1_with_no_user_and_a_read_only_root(jvm, sandbox):
    program = spin(jvm, bubblewrap(*writable(sandbox.dir)), DEFAULT_RINGS | {"HOME": None})

    assert not program.messages() and endings(sandbox) == [("exited", 0)]
    assert_profiled(sandbox, program)


def test_two_jvms_that_are_both_pid_1_share_a_volume(jvm, sandbox):
    wrapper = bubblewrap(*writable(sandbox.dir, sandbox.rings))
    first, second = (
        jvm.start("Relay", wrapper=wrapper, flags=FLAGS, settings={"service.name": name, "exit.timeout": "60s"})
        for name in ("first", "second")
    )
    for program in (first, second):
        program.wait_for("ready")
    assert [seen["pid"] for seen in sandbox.ringprof("status", "--json", check=False).json()["jvms"]] == [1, 1]
    for program, number in ((first, signal.SIGKILL), (second, signal.SIGTERM)):
        program.send_line()
        program.wait_for("last=")
        (java,) = [process.pid for process in descendants() if process.parent == program.pid]
        os.kill(java, number)
        program.wait(check=False)
        sandbox.ringprof("ship")

    assert sorted(endings(sandbox)) == [("exited", 0), ("killed", 0)]
    for program, name in ((first, "first"), (second, "second")):
        profile = sandbox.profile("cpu", "--service", name)
        assert profile.under("Relay.last") == pytest.approx(program.facts()["last"], rel=0.15)


def test_with_nothing_writable_the_application_runs_and_one_line_says_why(jvm, sandbox):
    program = spin(jvm, bubblewrap("--remount-ro", "/dev"), DEFAULT_RINGS, seconds=0)

    (message,) = program.messages()
    assert message.startswith("not profiling") and "set ring.dir" in message and "hot" in program.facts()


@pytest.mark.parametrize(
    ("mount", "reason"),
    [("mount -t tmpfs -o size=1m none /dev/shm", "No space left"), ("mount -t tmpfs none /dev", "No such file")],
    ids=["full", "missing"],
)
def test_without_dev_shm_a_noexec_temporary_folder_serves(jvm, sandbox, mount, reason):
    temporary = sandbox.new_path("temporary")
    temporary.mkdir()
    wrapper = after_mounting(f"mount -t tmpfs -o noexec none {temporary} && {mount}")
    program = spin(jvm, wrapper, DEFAULT_RINGS | {"TMPDIR": temporary})

    (message,) = program.messages()
    assert reason in message and f"so it is in {temporary}" in message
    assert_profiled(sandbox, program)


def test_a_ring_file_is_whole_before_samples_are_taken_although_no_exporter_helps(jvm, sandbox):
    # With this much room, the agent leaves the file sparse as it loads, and the exporter may not fill it.
    folder = sandbox.new_path("agent")
    folder.mkdir()
    shutil.copy(AGENT, folder)
    (folder / "ringprof-exporter").write_text("#!/bin/sh\n")
    (folder / "ringprof-exporter").chmod(0o755)
    wrapper = after_mounting(f"mount -t tmpfs -o size=1g none {sandbox.rings}")
    # Nor may the agent's later prefaulting.
    program = jvm.start("Relay", agent=folder / AGENT.name, wrapper=wrapper, flags=FLAGS, env=denying("madvise"))
    program.wait_for("ready")

    [ring] = Path(f"/proc/{program.pid}/root{sandbox.rings}").glob("*.ring")
    assert ring.stat().st_blocks * 512 >= ring.stat().st_size


def test_without_proc(jvm, sandbox):
    # The launcher finds its own library through /proc.
    libraries = {"LD_LIBRARY_PATH": next(jvm.jdk.home.rglob("libjli.so")).parent}
    program = spin(jvm, after_mounting("mount -t tmpfs none /proc"), libraries)

    assert not program.messages() and not list(sandbox.rings.iterdir())
    assert_profiled(sandbox, program)


@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOSYS], ids=errno.errorcode.get)
def test_denied_system_calls_are_not_needed(jvm, sandbox, error):
    calls = ["perf_event_open", "memfd_create", "pidfd_open", "close_range", "getrandom", "process_vm_readv", "ptrace"]
    calls += ["membarrier", "linkat", "renameat2", "inotify_init1", "fallocate"]
    # After EPERM from clone3, glibc starts no thread at all, for the JVM either.
    calls += ["clone3", "statx"] * (error == errno.ENOSYS)
    program = spin(jvm, env=denying(*calls, error=error))

    assert not program.messages()
    assert_profiled(sandbox, program)


def test_where_no_process_can_be_started_the_application_runs(jvm, sandbox):
    program = spin(jvm, env=denying("execve"), seconds=0)

    (message,) = program.messages()
    assert message.startswith("not profiling: cannot start") and not list(sandbox.rings.iterdir())


@pytest.mark.parametrize("limited", ["pod/app", "pod"], ids=["own", "parent"])
def test_the_budget_is_a_share_of_the_quota(jvm, sandbox, limited):
    membership = sandbox.new_path("cgroup")
    membership.write_text("0::/pod/app\n")
    wrapper = after_mounting(
        f"mount --bind {membership} /proc/$$/cgroup && mount -t tmpfs none /sys/fs/cgroup && "
        f"mkdir -p /sys/fs/cgroup/pod/app && echo 5000 100000 >/sys/fs/cgroup/{limited}/cpu.max"
    )
    program = jvm.start("PartlyBusy", wrapper=wrapper, flags=[*FLAGS, "-XX:-UseContainerSupport"])
    program.wait_for("ready")

    wait_until(lambda: sandbox.jvm_status()["cpu_period_ns"] > 40e6, "a period of four times the setting")


def test_a_shifted_monotonic_clock_changes_no_date(jvm, sandbox):
    wrapper = available(["unshare", "-UrTf", "--monotonic", 10**8])
    started = time.time()
    program = spin(jvm, wrapper, window="1s", seconds=1.2)

    since = sandbox.profile("cpu", "--since", "10min")
    assert since.total == sandbox.profile().total and sandbox.seconds() <= time.time() - started
    assert_profiled(sandbox, program)
    assert_gapless(sandbox)
