"""`ringprof install`, and the presets. The packages have their own tests, in tests/dist/."""

import os
import resource
import signal

import pytest

from harness import AGENT, EXPORTER, JAR, RINGPROF, ROOT, wait_until


def contents(folder):
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in folder.iterdir()}


@pytest.mark.one_jdk
def test_installing_over_a_running_jvm_leaves_it_working(jvm):
    sandbox, folder = jvm.sandbox, jvm.sandbox.dir / "made/on the way"
    sandbox.start([RINGPROF, "install", folder], umask=0o077).wait()
    first = contents(folder)
    assert {name: data for name, (_, data) in first.items()} == {
        path.name: path.read_bytes() for path in (AGENT, EXPORTER, JAR, RINGPROF)
    }
    assert all(path.stat().st_mode & 0o007 == 0o005 for path in (folder.parent, folder, folder / EXPORTER.name))

    option = f"'-agentpath:{folder / AGENT.name}=window=1s'"
    running = jvm.start("PartlyBusy", agent=None, env={"JAVA_TOOL_OPTIONS": option})
    running.wait_for("ready")
    exporter = wait_until(sandbox.windows) and sandbox.exporters()[0]
    # From the folder onto itself, as a restarted init container might.
    sandbox.start([folder / RINGPROF.name, "install", folder]).wait()
    assert all(inode != first[name][0] and data == first[name][1] for name, (inode, data) in contents(folder).items())

    os.kill(exporter, signal.SIGKILL)
    running.wait_for("starting another")
    stored = len(sandbox.windows())
    wait_until(lambda: len(sandbox.windows()) > stored, "a window from the new exporter")
    running.wait()


@pytest.mark.unsanitized
def test_a_failed_install_replaces_nothing(sandbox):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    folder = sandbox.dir / "copy"
    sandbox.ringprof("install", folder)
    before = contents(folder)
    size = max(len(data) for _, data in before.values()) - 1
    failed = sandbox.start([RINGPROF, "install", folder], preexec_fn=limit_file_size).wait(check=False)
    assert failed.returncode == 1
    assert "File too large" in failed.stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [([], 2, "name the folder"), (["ringprof.conf/below"], 1, "Not a directory"), (["a=b"], 1, "holds a =")],
)
def test_install_names_what_is_wrong_with_the_folder(sandbox, args, status, message):
    refused = sandbox.ringprof("install", *args, check=False)
    assert refused.returncode == status
    assert message in refused.stderr


@pytest.mark.parametrize("preset", sorted(ROOT.glob("packaging/presets/*.conf")), ids=lambda path: path.stem)
def test_each_line_of_a_preset_changes_a_default(sandbox, preset):
    defaults = sandbox.ringprof("check", "--json", ROOT / "conf/ringprof.conf").json()["settings"]
    settings = sandbox.ringprof("check", "--json", preset).json()["settings"]
    changed = {key for key in settings if settings[key]["value"] != defaults[key]["value"]} - {"config"}
    assert changed == {line.split()[0] for line in preset.read_text().splitlines() if line[:1].isalpha()}
