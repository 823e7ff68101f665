"""The harness's own guards: were they to fail, other tests would pass for nothing."""

import re
import sys
from pathlib import Path

import pytest

from harness import Jvm, Profile, Sandbox, native_library, wait_until


def test_programs_run_on_each_jdk(jvm):
    assert jvm.run("Spin", 0.01, agent=None).facts()["hot"] >= 1e7


@pytest.mark.one_jdk
def test_a_crash_fails_the_test_even_if_the_exit_status_is_ignored(tmp_path, jdk):
    with pytest.raises(AssertionError, match="SIGSEGV"), Sandbox(tmp_path) as sandbox:
        Jvm(sandbox, jdk).run("Crash", native_library("crash.c"), agent=None, check=False)


def test_closing_ends_the_orphans_of_this_sandbox_alone(sandbox, tmp_path_factory):
    bystander = sandbox.start(["sleep", "100"])
    with Sandbox(tmp_path_factory.mktemp("inner")) as inner:
        orphan = Path("/proc", inner.start(["sh", "-c", "sleep 100 & echo $!"]).wait().stdout.strip())
        assert orphan.exists()
    assert not orphan.exists()
    assert bystander.running


def test_a_ring_folder_is_cleared_once_its_owner_is_dead_and_not_before(sandbox, tmp_path_factory):
    script = "import harness, pathlib, time; print(harness.Sandbox(pathlib.Path()).rings, flush=True); time.sleep(100)"
    owner = sandbox.start([sys.executable, "-c", script], {"PYTHONPATH": Path(__file__).parent})
    wait_until(lambda: owner.stdout.endswith("\n"), "the owner's folder")
    left = Path(owner.stdout.strip(), "left.ring")
    left.touch()
    Sandbox(tmp_path_factory.mktemp("while-alive")).close()
    assert left.exists()
    owner.kill()
    Sandbox(tmp_path_factory.mktemp("once-dead")).close()
    # Another run of the tests may be in the middle of removing it.
    wait_until(lambda: not left.parent.exists(), "the folder to go")
    assert sandbox.rings.exists()


def test_profile_arithmetic():
    profile = Profile.parse("main;a;b 1\nmain;b;a;operator new 2\nmain;a;a 4\nmain;a;b 8\nother 1\n")
    assert profile.total == 16
    assert profile.under("a") == 15
    assert profile.under("a", "b") == 9
    assert profile.under("operator") == 0
    assert profile.self_time(re.compile("^operator")) == 2
    assert profile.share("b") == 11 / 16
