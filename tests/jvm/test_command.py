"""The command's frame, `ringprof check` and `ringprof run`."""

import re
import shutil
import signal
import socket

import pytest

from harness import AGENT, EXPORTER, RINGPROF


def test_help_covers_every_command(sandbox):
    commands = re.findall(r"^  ([a-z]+) ", sandbox.ringprof("--help").stdout, re.MULTILINE)
    assert {"run", "check"} <= set(commands)
    for command in commands:
        assert sandbox.ringprof(command, "--help").stdout.startswith(f"Usage: ringprof {command} ")
    assert re.fullmatch(r"ringprof \d+\.\d+\.\d+\n", sandbox.ringprof("--version").stdout)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["chekc"], "did you mean check?"),
        (["check", "--jsno"], "did you mean --json?"),
        (["run", "window=1s"], "name the program"),
        (["run", "windw=1s", "--", "echo", "ran"], "did you mean window?"),
        (["run", "otlp.headers=a=hunter2,b=hunter2", "echo", "ran"], "RINGPROF_OTLP_HEADERS"),
        ([], "Usage: ringprof COMMAND"),
    ],
)
def test_mistakes_get_a_hint(sandbox, args, message):
    done = sandbox.ringprof(*args, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "hunter2" not in done.stderr


def test_check_shows_each_source_and_no_secret(sandbox):
    sandbox.config.write_text("\n[cpu]\nthrottle = 5 ms\n")
    env = {
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=cart",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=hunter2",
        "JAVA_TOOL_OPTIONS": f"-Xss1m -agentpath:{AGENT}=window=5s",
    }
    table = sandbox.ringprof("check", env=env).stdout
    rows = {line.split()[0]: line.split(maxsplit=2)[1:] for line in table.splitlines() if line}
    assert rows["cpu.throttle"] == ["5ms", f"{sandbox.config}:3"]
    assert rows["service.name"] == ["cart", "OTEL_RESOURCE_ATTRIBUTES"]
    assert rows["store.dir"] == [str(sandbox.store), "RINGPROF_STORE_DIR"]
    assert rows["window"] == ["5s", "agent options"]
    assert rows["otlp.headers"] == ["(hidden)", "OTEL_EXPORTER_OTLP_HEADERS"]

    as_json = sandbox.ringprof("check", "--json", env=env)
    assert as_json.json()["ok"]
    assert as_json.json()["settings"]["window"] == {"value": "5s", "source": "option", "from": "agent options"}
    assert "hunter2" not in table + as_json.stdout
    assert not sandbox.store.exists()


def test_check_lists_every_fault_and_fails(sandbox):
    file = sandbox.dir / "other, file.conf"
    file.write_text("".join(f"key{number} = 1\n" for number in range(7)) + "otlp.ca = missing.pem\n")
    done = sandbox.ringprof("check", file, "--json", check=False)
    faults = done.json()["faults"]
    assert (done.returncode, done.json()["ok"]) == (1, False)
    assert [(fault["where"], fault["line"]) for fault in faults[:7]] == [(str(file), line) for line in range(1, 8)]
    assert "missing.pem" in faults[7]["message"]
    assert done.stderr.splitlines() == [f"ringprof: {fault['message']}" for fault in faults]
    assert sandbox.ringprof("check", "missing.conf", check=False).returncode == 1


def test_check_send_reaches_the_collector(sandbox, collector):
    done = sandbox.ringprof("check", "--send", "--json", env={"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint})
    assert done.json()["sent"]
    collector.wait_for(1)
    assert "ringprof-check" in str(collector.requests())


def test_check_send_fails_with_nobody_there(sandbox):
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" in sandbox.ringprof("check", "--send", check=False).stderr
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = {"RINGPROF_OTLP_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        sandbox.ringprof("check", env=env)
        assert sandbox.ringprof("check", "--send", env=env, check=False).returncode == 1


def test_run_reports_a_short_program_from_an_awkward_folder(sandbox, jvm):
    home = sandbox.dir / "it's my, folder"
    home.mkdir()
    for file in (AGENT, EXPORTER, RINGPROF):
        shutil.copy(file, home)
    env = {"RINGPROF_MIN_UPTIME": "1h", "JAVA_TOOL_OPTIONS": "-Dkept='a b'"}
    java = jvm.command("Spin", 0.5, flags=["-XshowSettings:properties"])
    done = sandbox.start([home / "ringprof", "run", f"store.dir={home.name}/store", "--", *java], env).wait()
    assert re.fullmatch(r"ready\nhot=\d+\n", done.stdout)
    assert "kept = a b" in done.stderr
    assert "Spin.hot" in done.stderr
    assert f"1 window of this run in {home}/store/Spin\n" in done.stderr


@pytest.mark.one_jdk
def test_run_leaves_out_other_jvms_of_the_store(sandbox, jvm):
    other = jvm.start("Spin", 100, settings={"window": "1s"})
    other.wait_for("ready")
    script = f'"$@"; rm -f {sandbox.store}/Spin/*; until ls {sandbox.store}/Spin/*.zst; do sleep 0.1; done; exit 7'
    java = jvm.command("Spin", 0.1)
    done = sandbox.ringprof("run", "service.name=mine", "--", "sh", "-c", script, "sh", *java, check=False)
    assert done.returncode == 7
    assert re.findall(r"(\d+) windows? of this run in (.*)", done.stderr) == [("1", f"{sandbox.store}/mine")]


@pytest.mark.one_jdk
def test_run_passes_a_signal_on_and_still_reports(sandbox, jvm):
    run = sandbox.start([RINGPROF, "run", *jvm.command("Spin", 100)])
    run.wait_for("ready")
    run.signal(signal.SIGTERM)
    assert run.wait(check=False).returncode == 128 + signal.SIGTERM
    assert "of this run in" in run.stderr


@pytest.mark.one_jdk
def test_run_waits_for_the_last_window_of_a_killed_jvm(sandbox, jvm):
    script = '"$@" > out & until grep -q ready out; do sleep 0.1; done; sleep 0.5; kill -9 $!'
    done = sandbox.ringprof(
        "run", "window=10min", "exit.timeout=1min", "sh", "-c", script, "sh", *jvm.command("Spin", 100)
    )
    assert "1 window of this run" in done.stderr


def test_run_gives_the_status_that_a_shell_would(sandbox):
    assert sandbox.ringprof("run", "--", "no-such-program", check=False).returncode == 127
    killed = sandbox.ringprof("run", "--", "sh", "-c", "kill -9 $$", check=False)
    assert killed.returncode == 128 + signal.SIGKILL
    assert "started no JVM" in killed.stderr
