"""The application need not know of the exporter, whatever its own place among the processes."""

import os
import signal
import sys
from pathlib import Path

import pytest

from harness import native_library, wait_until
from harness.processes import descendants
from harness.users import available
from harness.windows import assert_gapless, endings

pytestmark = [pytest.mark.one_jdk, pytest.mark.unsanitized]

PLACES = ["ordinary", "PID 1", "subreaper"]
BECOME_SUBREAPER = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); os.execv(sys.argv[1], sys.argv[1:])"
# Two JVMs that are both PID 1 would meet in /tmp/hsperfdata.
FLAGS = ["-XX:-UsePerfData"]


def start(jvm, place, *command):
    wrapper = {"ordinary": [], "subreaper": [sys.executable, "-c", BECOME_SUBREAPER]}.get(place)
    if wrapper is None:
        wrapper = available(["unshare", "-Urpf", "--mount-proc"])
    # As PID 1 the exporter ends with the JVM, so on a busy machine it needs the time.
    return jvm.start(*command, wrapper=wrapper, flags=FLAGS, settings={"exit.timeout": "60s"})


def assert_stored_whole(sandbox, program, service):
    profile = sandbox.profile("cpu", "--service", service)
    assert profile.under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.15)


@pytest.mark.min_jdk(11)
@pytest.mark.parametrize("way", ["children", "descendants"])
@pytest.mark.parametrize("place", PLACES)
def test_process_handle_finds_the_applications_processes_alone(jvm, sandbox, place, way):
    """The child is a profiled JVM too, whose exporter falls to a parent that adopts orphans."""
    program = start(jvm, place, "Parent", way, *jvm.command("IdleCrowd", 0, 0, flags=FLAGS))
    program.wait_for("hot=")
    if place != "ordinary":
        wait_until(lambda: all(process.alive for process in descendants() if process.parent != os.getpid()), "reaping")
    program.wait()

    assert program.facts()["found"] == 1 and not program.messages()
    assert_stored_whole(sandbox, program, "Parent")


@pytest.mark.parametrize("place", PLACES)
def test_native_code_can_wait_until_it_has_no_child_also_after_a_restart(jvm, sandbox, place):
    program = start(jvm, place, "Steps", native_library("children.c"), "reap_all", "wait", "reap_all", 0.3)
    program.wait_for("done reap_all")
    wait_until(lambda: sandbox.jvm_status()["exporter_pid"], "the exporter")
    first = wait_until(lambda: len(found := sandbox.exporters()) == 1 and found, "a lone exporter")
    os.kill(*first, signal.SIGKILL)
    wait_until(lambda: set(sandbox.exporters()) - set(first), "another exporter")
    program.wait()

    assert program.stdout.count("reaped=1\n") == 2 and endings(sandbox) == [("exited", 0)]
    assert_stored_whole(sandbox, program, "Steps")
    assert_gapless(sandbox)


def test_as_pid_1_no_other_process_looks_like_the_jvm(jvm):
    def looks_like_it(process):
        return process.name == "java" or b"IdleCrowd" in Path(f"/proc/{process.pid}/cmdline").read_bytes()

    program = start(jvm, "PID 1", "IdleCrowd", 0, 0)
    program.wait_for("ready")
    (java,) = [process.pid for process in descendants() if process.parent == program.pid]
    (helper,) = [process for process in descendants() if process.parent == java]

    assert helper.name == "ringprof-parent" and not looks_like_it(helper)
