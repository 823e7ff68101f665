"""ringprof dump: what it selects, and what it says when there is nothing or damage."""

import os
import pty
import shutil
import subprocess

import pytest

from harness import RINGPROF, ROOT, Jvm, Profile, Sandbox, jfr_events, system_jdk

# Its samples are one second apart, from 12:00:01. See fixture_example_window() in tests/unit/window_fixture.c.
EXAMPLE = ROOT / "tests/fuzz/jfr_reader/version1.jfr"
MS = 1_000_000


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Two services, sampled at different periods."""
    with Sandbox(tmp_path_factory.mktemp("stored")) as sandbox:
        jvm = Jvm(sandbox, system_jdk())
        jvm.run("Spin", 1.2, settings={"window": "1s", "service.name": "coarse"})
        jvm.run("Generated", 0.3, settings={"window": "1s", "service.name": "fine", "cpu.throttle": "4ms"})
        sandbox.settle()
        yield sandbox


def refusal(sandbox, *args, status=1):
    process = sandbox.ringprof("dump", *args, check=False)
    assert (process.returncode, process.stdout) == (status, "")
    return process.stderr


def test_collapsed_values_are_in_the_types_unit(sandbox):
    def lines(type):
        return sandbox.ringprof("dump", "--type", type, EXAMPLE).stdout.splitlines()

    assert lines("cpu") == [
        "[truncated];call_stub;java.util.zip.Deflater.deflateBytes;deflate;[libz.so.1];clear_page 10000000",
        "shop.Main.main;java.util.HashMap.put 30000000",
        "shop.Main.main;shop.Cart.pay 20000000",
    ]
    assert lines("alloc") == ["shop.Main.main;java.util.HashMap.put;byte[] 4096"]
    assert lines("lock") == ["shop.Main.main;shop.Cart.pay;shop.Cart 7000000"]
    assert lines("page-faults") == ["shop.Main.main;java.util.HashMap.put 9"]


def test_live_snapshots_of_one_run_are_not_added_up(sandbox):
    assert sandbox.profile("alloc", EXAMPLE, EXAMPLE).total == 4096
    assert sandbox.profile("live", EXAMPLE, EXAMPLE).total == 512
    assert sandbox.profile("live", sandbox.dump("jfr", EXAMPLE, EXAMPLE, type=None)).total == 512


def test_a_period_cuts_through_a_window(sandbox):
    cut = "2026-03-01T12:00:02Z"
    assert sandbox.profile("cpu", EXAMPLE, "--until", cut).stacks == {
        ("shop.Main.main", "java.util.HashMap.put"): 30 * MS
    }
    assert sandbox.profile("cpu", EXAMPLE, "--since", cut).total == 30 * MS


def test_a_name_cannot_break_a_line_or_steer_a_terminal(sandbox):
    recording = sandbox.dir / "names.jfr"
    recording.write_bytes(EXAMPLE.read_bytes().replace(b"shop/Cart", b"a;\n\x1b[2J\xffb"))
    assert sandbox.profile("cpu", recording).under("a:\\x0a\\x1b[2J\ufffdb.pay") == 20 * MS


def test_a_service_is_selected(stored):
    coarse, fine = (stored.profile("cpu", "--service", name) for name in ("coarse", "fine"))
    assert (coarse.under("Generated.main"), fine.under("Spin.main")) == (0, 0)
    assert coarse.stacks + fine.stacks == stored.profile().stacks


def test_jfr_output_has_one_period(stored):
    recording = stored.dump("jfr")
    assert {event["cpuPeriod"] for event in jfr_events(recording, "ringprof.Window")} == {"PT0.01S"}
    resampled = len(jfr_events(recording, "jdk.ExecutionSample")) * 10 * MS
    assert abs(resampled - stored.profile().total) < 10 * MS * len(stored.windows())


def test_a_damaged_window_is_skipped_by_name(stored, sandbox):
    shutil.copytree(stored.store, sandbox.store)
    damaged, *whole = sandbox.windows()
    damaged.write_bytes(damaged.read_bytes()[:-20])
    process = sandbox.ringprof("dump")
    assert f"skipped {damaged}: " in process.stderr
    assert Profile.parse(process.stdout).stacks == sandbox.profile("cpu", *whole).stacks
    assert sandbox.ringprof("dump", "-o", "all.jfr").stderr == process.stderr


def test_a_recording_that_is_cut_short_gives_its_whole_chunks(sandbox):
    recording = sandbox.dir / "cut.jfr"
    recording.write_bytes((EXAMPLE.read_bytes() * 2)[:-1])
    process = sandbox.ringprof("dump", recording)
    assert f"skipped part of {recording}: the file is cut short" in process.stderr
    assert Profile.parse(process.stdout).total == 60 * MS


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["--until", "2001-01-01"], "no window is in that period"),
        (["--service", "nobody"], "no window is of the service nobody; --service can be "),
        (["--type", "page-faults"], "no page-faults samples in the "),
    ],
)
def test_an_empty_result_says_why_and_what_the_store_covers(stored, args, reason):
    message = refusal(stored, *args)
    assert reason in message
    assert f"the store {stored.store} covers 20" in message


def test_a_missing_store_or_file_is_named(sandbox):
    assert f"there is no store at {sandbox.store}" in refusal(sandbox)
    sandbox.store.mkdir()
    assert "has no windows yet" in refusal(sandbox)
    assert "cannot read nothing.jfr: No such file" in refusal(sandbox, "nothing.jfr")
    assert "it is not a JFR recording" in refusal(sandbox, __file__)
    assert "--type can be cpu, alloc" in refusal(sandbox, "--type", "cpus", EXAMPLE)
    assert "not both" in refusal(sandbox, "--store", sandbox.store, EXAMPLE, status=2)


@pytest.mark.parametrize("format", ["collapsed", "jfr", "pprof", "otlp"])
def test_a_failure_leaves_the_output_file_alone(sandbox, format):
    folder = sandbox.dir / "out"
    folder.mkdir()
    (folder / "kept").write_text("earlier")
    refusal(sandbox, "--format", format, "-o", folder / "kept", "--since", "2099-01-01", EXAMPLE)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("kept", "earlier")]
    assert "No space left" in refusal(sandbox, "--format", format, "-o", "/dev/full", EXAMPLE)


@pytest.mark.parametrize("format", ["jfr", "pprof", "otlp"])
def test_binary_output_never_goes_to_a_terminal(sandbox, format):
    master, terminal = pty.openpty()
    argv = [RINGPROF, "dump", "--format", format, EXAMPLE]
    result = subprocess.run(argv, env=sandbox.env, stdout=terminal, stderr=subprocess.PIPE, timeout=60, check=False)
    os.write(terminal, b"end")
    shown = os.read(master, 100)
    os.close(terminal)
    os.close(master)
    assert (result.returncode, shown) == (1, b"end")
    assert b"give -o FILE" in result.stderr


def test_a_file_behind_a_link_is_kept_until_there_is_something_to_write(sandbox):
    link, target = sandbox.dir / "latest.txt", sandbox.dir / "earlier.txt"
    earlier = "an earlier and much longer profile 1\n" * 100
    target.write_text(earlier)
    link.symlink_to(target)
    refusal(sandbox, "--type", "no-such-probe", "-o", link, EXAMPLE)
    assert target.read_text() == earlier
    sandbox.ringprof("dump", "-o", link, EXAMPLE)
    assert link.is_symlink()
    assert target.read_text() == sandbox.ringprof("dump", EXAMPLE).stdout


def test_the_jvms_chunks_are_sought_in_a_store_that_is_an_operand(stored):
    assert f"is selected in {stored.store}" in refusal(stored, "--type", "jvm", stored.store)
    assert "takes no recording" in refusal(stored, "--type", "jvm", EXAMPLE, status=2)
