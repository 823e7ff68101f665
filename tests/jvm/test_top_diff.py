"""ringprof top and diff, on three JVMs that do fixed work side by side, so that the machine's load cancels out."""

import contextlib
import fcntl
import os
import pty
import re
import shutil
import struct
import termios
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from harness import wait_until
from harness.paths import RINGPROF

pytestmark = pytest.mark.one_jdk

SECONDS = {"old": 7, "same": 7, "slower": 8.4}
HOSTILE = "</script>\x1b[2J\x9b31m\u202e"


@pytest.fixture(scope="module")
def canaries(shared_jvm):
    """The JVMs stay alive and have stored no window, so each answer has to come from their open ones."""
    jvms = {}
    for name, seconds in SECONDS.items():
        settings = {"store.dir": shared_jvm.sandbox.dir / name, "window": "10m", "cpu.throttle": "4ms"}
        flags = ["-XX:+UseSerialGC", "-Xmx96m" if name == "slower" else "-Xmx64m"]
        jvms[name] = shared_jvm.start("Canary", seconds, settings=settings, flags=flags)
    for jvm in jvms.values():
        jvm.wait_for("ready")
    start = datetime.now(UTC)
    for jvm in jvms.values():
        jvm.send_line()
    for jvm in jvms.values():
        jvm.wait_for("done", timeout=600)
    period = ["--since", start.isoformat(), "--until", datetime.now(UTC).isoformat()]
    return SimpleNamespace(sandbox=shared_jvm.sandbox, run=shared_jvm.sandbox.ringprof, period=period, **jvms)


class Terminal:
    """Runs the command on a terminal of 60 columns."""

    def __init__(self, sandbox, *args, env=None):
        self.fd, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 12, 60, 0, 0))
        os.set_blocking(self.fd, False)
        self.process = sandbox.start([RINGPROF, *args], env, stdout=device)
        os.close(device)
        self.bytes = b""

    def read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.fd, 65536):
                self.bytes += chunk
        return self.bytes.decode(errors="replace")

    def finish(self, check=True):
        self.process.wait(check=check)
        text = self.read()
        os.close(self.fd)
        return text


def row_of(document, name):
    return next(row for row in document["rows"] if row["name"] == name)


def test_top_of_a_live_jvm_agrees_with_the_program(canaries):
    top = canaries.run("top", canaries.old.pid, "--json", "-n", 0).json()
    checkout = row_of(top, "Canary.checkout")
    assert checkout["total"] == pytest.approx(canaries.old.facts()["checkout"], rel=0.1)
    assert checkout["self"] < checkout["total"] / 10
    assert top["rows"][0]["name"] == "Spin.hot"
    assert sum(row["self"] for row in top["rows"]) == top["total"]

    lines = canaries.run("top", canaries.old.pid, "--by", "lines", "--sort", "total", "--frame", "Canary.browse").stdout
    assert re.search(r"100\.0% .* Canary\.browse:\d+\n", lines)
    assert "checkout" not in lines


def test_filters_and_what_an_empty_result_says(canaries):
    store = canaries.sandbox.dir / "same"
    assert row_of(canaries.run("top", store, "--type", "wall", "--state", "running", "--json").json(), "Spin.hot")
    for filters in (["--state", "sleeping,parked"], ["--thread", "nobody"], ["--frame", "^checkout"]):
        empty = canaries.run("top", store, *filters, check=False)
        assert (empty.returncode, empty.stdout) == (1, "")
        assert "left out all" in empty.stderr
        assert f"the store {store} covers" in empty.stderr


def test_a_hostile_name_stays_text(canaries):
    query = ["top", canaries.old.pid, "--by", "threads"]
    document = canaries.run(*query, "--json")
    assert document.json()["rows"][0]["name"] == HOSTILE
    assert document.stdout.replace("\n", "").replace("\t", "").isprintable()
    assert r"</script>\x1b[2J\x9b31m\u202e" in canaries.run(*query).stdout


def test_only_a_terminal_gets_colour_and_cut_lines(canaries):
    query = ["top", canaries.old.pid, "--once", "--type", "wall", "--sort", "total"]
    piped = canaries.run(*query).stdout
    assert "\x1b" not in piped
    assert max(map(len, piped.splitlines())) > 60
    assert "\x1b[1mTOTAL" in Terminal(canaries.sandbox, *query).finish()
    plain = Terminal(canaries.sandbox, *query, env={"NO_COLOR": "1"}).finish()
    assert "\x1b" not in plain
    assert max(map(len, plain.splitlines())) == 60


def test_the_applications_methods_take_the_time_of_what_they_call(canaries):
    query = ["top", canaries.old.pid, "--json", "-n", 0, "--app", *canaries.period]
    top = canaries.run(*query).json()
    assert all(row["name"].startswith(("Canary", "Spin", "Facts", "[no application")) for row in top["rows"])
    assert sum(row["self"] for row in top["rows"]) == top["total"]
    narrower = canaries.run(*query, env={"RINGPROF_APP_PACKAGES": "Canary"}).json()
    assert row_of(narrower, "Canary.checkout")["self"] == row_of(top, "Canary.checkout")["total"]
    assert "app.packages" in canaries.run(*query, env={"RINGPROF_APP_PACKAGES": "Can"}).stderr


def test_callers_and_callees_each_add_up_to_the_method(canaries):
    query = ["top", canaries.old.pid, "-n", 0, *canaries.period]
    whole = canaries.run(*query, "--json").json()
    around = canaries.run(*query, "--json", "--method", "^Canary.checkout$").json()
    for part in ("methods", "callers", "callees"):
        assert sum(row["total"] for row in around[part]) == row_of(whole, "Canary.checkout")["total"]
    table = canaries.run(*query, "--method", "Spin.hot", "--frame", "Canary.checkout", "--app").stdout
    assert re.search(r"Spin\.hot\n.*CALLED BY\n.*\n.*CALLS\n.*\[itself\]", table)
    unknown = canaries.run(*query, "--method", "nothing", check=False)
    assert (unknown.returncode, unknown.stdout) == (1, "")


def test_a_live_top_shows_the_open_window_and_leaves_it_open(jvm):
    process = jvm.start("Canary", 3, settings={"window": "10m"})
    process.wait_for("ready")
    process.send_line()
    # A JVM that has just started has no store yet.
    shutil.rmtree(jvm.sandbox.store, ignore_errors=True)
    terminal = Terminal(jvm.sandbox, "top", process.pid)
    wait_until(lambda: terminal.read().count("Spin.hot") >= 2, "a second screen")
    terminal.process.kill()
    assert not jvm.sandbox.windows()


def test_top_refreshes_on_a_terminal(canaries):
    terminal = Terminal(canaries.sandbox, "top", canaries.same.pid, "--since", "1h")
    wait_until(lambda: terminal.read().count("Spin.hot") >= 2, "a second screen")
    terminal.process.kill()
    assert terminal.finish(check=False).count("\x1b[H") >= 2


def test_diff_finds_the_slower_method_and_the_changed_flag(canaries):
    done = canaries.run("diff", "old", "slower", *canaries.period, "--fail-over", "5%", "--json", check=False)
    diff = done.json()
    assert (done.returncode, diff["ok"]) == (1, False)
    assert "grew by more than 5%" in done.stderr
    slower = row_of(diff, "Canary.checkout")["total"]
    assert slower["real"]
    assert slower["change"] == pytest.approx(0.2, abs=0.05)
    assert {"name": "-XX:MaxHeapSize", "before": str(64 << 20), "after": str(96 << 20)} in diff["jvm_changes"]

    table = canaries.run("diff", "old", "slower", *canaries.period, "--fail-over", "30%", "-n", 0).stdout
    assert re.search(r"real .* total  Canary\.checkout\n", table)
    assert re.search(r"noise .* Canary\.browse\n", table)


def test_diff_passes_two_runs_of_the_same_code(canaries):
    table = canaries.run("diff", "old", canaries.same.pid, *canaries.period, "--fail-over", "5%").stdout
    assert "No change stands out" in table
    assert "changed from" not in table
