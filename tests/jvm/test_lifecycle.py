"""JVMs that inherit the agent without wanting it, and exporters that die or hang."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from harness import AGENT, EXPORTER, wait_until
from harness.jvm import agent_option
from harness.processes import TIMEOUT, descendants
from harness.windows import assert_gapless, assert_nothing_left, endings

pytestmark = pytest.mark.one_jdk


@pytest.mark.parametrize("second", ["the same path", "a copy"])
def test_named_twice_it_runs_once(jvm, sandbox, second):
    library = AGENT
    if second == "a copy":
        shutil.copy(EXPORTER, sandbox.dir)
        library = shutil.copy(AGENT, sandbox.dir)
    program = jvm.run("Spin", 0.5, flags=[agent_option({"service.name": "second"}, library)])

    assert program.messages() == [
        "the agent is named twice; it runs once, and the options of the later mention are ignored"
    ]
    assert [path.parent.name for path in sandbox.windows()] == ["Spin"]
    assert sandbox.profile().under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.1)


@pytest.mark.parametrize("command", ["java -version", "jcmd -h", "jps -help", "jstack -h", "keytool -help"])
def test_the_jdks_tools_say_and_leave_nothing_more(jvm, sandbox, command):
    tool, argument = command.split()

    def outcome(options):
        done = sandbox.start([jvm.jdk.tool(tool), argument], {"JAVA_TOOL_OPTIONS": options}).wait(check=False)
        return done.returncode, done.stdout, done.stderr.replace(options, "")

    assert outcome(agent_option({"window": "faulty"})) == outcome("-Dno.agent")
    assert_nothing_left(sandbox)


@pytest.mark.parametrize("flag", ["-Xmx1k", "-Xss1k", "-agentpath:/missing.so", "-javaagent:/missing.jar"])
def test_a_jvm_that_fails_to_start_leaves_nothing(jvm, sandbox, flag):
    program = jvm.run("Spin", 0, flags=[flag], check=False)

    assert program.returncode == 1 and not program.messages()
    assert_nothing_left(sandbox)


def test_a_stopped_exporter_holds_neither_the_jvms_exit_nor_its_pipe(jvm, sandbox):
    program = jvm.start("Relay", settings={"exit.timeout": "500ms"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert any(line == b"ready\n" for line in program.popen.stdout)
    exporter = sandbox.jvm_status()["exporter_pid"]
    os.kill(exporter, signal.SIGSTOP)
    program.signal(signal.SIGTERM)
    program.popen.communicate(timeout=TIMEOUT)

    assert program.returncode == 128 + signal.SIGTERM
    os.kill(exporter, signal.SIGCONT)
    assert endings(sandbox) == [("exited", 0)]


@pytest.mark.parametrize("kills", [5, pytest.param(10, marks=pytest.mark.soak)])
def test_an_exporter_that_keeps_dying_is_replaced_ever_more_slowly(jvm, sandbox, kills):
    def successor(victim):
        pid = sandbox.jvm_status()["exporter_pid"]
        return pid != victim and pid

    program = jvm.start("Relay", settings={"window": "1s"})
    program.wait_for("ready")
    exporter = wait_until(lambda: successor(None), "the exporter")
    for _ in range(kills):
        killed_at = time.monotonic()
        os.kill(exporter, signal.SIGKILL)
        exporter = wait_until(lambda victim=exporter: successor(victim), "another exporter")
    assert time.monotonic() - killed_at >= 0.1 * 2 ** (kills - 2)
    assert not [process for process in descendants() if process.parent == program.pid]
    program.send_line()
    program.wait_for("last=")
    program.signal(signal.SIGTERM)
    program.wait(check=False)

    assert len(program.messages()) == 1 and sandbox.counters()["exporter.restarts"] == kills
    assert sandbox.profile().under("Relay.early") == pytest.approx(program.facts()["early"], rel=0.05, abs=60e6)
    assert_gapless(sandbox)


@pytest.mark.parametrize("count", [4, pytest.param(200, marks=pytest.mark.soak)])
def test_many_brief_jvms_leave_nothing(jvm, sandbox, count):
    for _ in range(count // 4):
        for program in [jvm.start("Spin", 0, settings={"min.uptime": "10min"}) for _ in range(4)]:
            assert not program.wait().messages()

    assert_nothing_left(sandbox)
