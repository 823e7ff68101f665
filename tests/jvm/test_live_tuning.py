"""Settings that change while the JVM runs."""

import mmap
import struct
import time

import pytest

from harness import wait_until
from harness.windows import assert_gapless

pytestmark = pytest.mark.one_jdk

MS = 10**6
MAILBOX_SECTION_AT = 128 + 6 * 16
LETTER = struct.Struct("IIi12xQ2016s")
OVERRIDE = 1


def start(jvm, **options):
    program = jvm.start("Relay", settings={"budget.cpu": "100%"}, **options)
    program.wait_for("ready")
    return program


def await_period(sandbox, milliseconds):
    wait_until(lambda: sandbox.jvm_status()["cpu_period_ns"] == milliseconds * MS, f"a period of {milliseconds} ms")


def save(sandbox, text):
    draft = sandbox.new_path("draft")
    draft.write_text(text)
    draft.rename(sandbox.config)


def finish(program):
    program.send_line()
    program.wait_for("last=")
    program.kill()


def test_changes_take_effect_with_no_gap_and_a_broken_file_changes_nothing(jvm, sandbox):
    program = start(jvm)
    await_period(sandbox, 10)
    sandbox.config.write_text("cpu.throttle = 5ms\nwindow = 1s\n")
    await_period(sandbox, 5)
    wait_until(lambda: len(sandbox.windows()) >= 2, "windows of the new length")

    save(sandbox, "cpu.throttle = 7ms\nwindow = 15\n")
    program.wait_for("stay in force")
    assert "window = 15" in program.messages()[0] and sandbox.jvm_status()["cpu_period_ns"] == 5 * MS

    save(sandbox, "cpu.throttle = 8ms\nring.size = 8MiB\n")
    await_period(sandbox, 8)
    assert program.messages()[2:] == ["the change to ring.size takes effect only when the JVM is started again"]
    sandbox.config.unlink()
    program.wait_for(f"{sandbox.config}: ")
    finish(program)

    assert sandbox.profile().under("Relay.early") == pytest.approx(program.facts()["early"], rel=0.05, abs=60e6)
    assert_gapless(sandbox)


def test_a_config_maps_swap_is_followed(jvm, sandbox, figure):
    def publish(number):
        folder = sandbox.new_path("..edition")
        folder.mkdir()
        (folder / "ringprof.conf").write_text(f"cpu.throttle = {number}ms\n")
        (sandbox.dir / "..data_tmp").symlink_to(folder.name)
        (sandbox.dir / "..data_tmp").rename(sandbox.dir / "..data")

    publish(4)
    sandbox.config.unlink()
    sandbox.config.symlink_to("..data/ringprof.conf")
    program = start(jvm)
    await_period(sandbox, 4)
    publish(6)
    published = time.monotonic()
    await_period(sandbox, 6)
    figure(f"in force after {time.monotonic() - published:.1f} s")

    assert not program.messages()


def test_off_and_on_again(jvm, sandbox):
    def sampled():
        counters = sandbox.jvm_status()["counters"]
        return counters["samples.cpu"], counters["samples.wall"]

    program = start(jvm)
    save(sandbox, "enabled = false\n")
    await_period(sandbox, 0)
    program.send_line()
    program.wait_for("last=")
    while_off = sampled()
    save(sandbox, "enabled = true\n")
    wait_until(lambda: all(now > then + 10 for now, then in zip(sampled(), while_off, strict=True)), "more samples")
    program.kill()

    profile = sandbox.profile()
    assert profile.under("Relay.last") == 0 and profile.under("Relay.after") > 0
    assert_gapless(sandbox)


def ask(sandbox, options, seconds):
    """Puts a request in the ring file's mailbox, and returns the reply's result and text."""
    (path,) = sandbox.rings.glob("*.ring")
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as ring:
        (request,) = struct.unpack_from("Q", ring, MAILBOX_SECTION_AT)
        sequence = LETTER.unpack_from(ring, request)[0] + 1
        letter = LETTER.pack(sequence, OVERRIDE, 0, seconds * 10**9, options.encode())
        ring[request + 4 : request + LETTER.size] = letter[4:]
        ring[request] = sequence
        wait_until(lambda: LETTER.unpack_from(ring, request + LETTER.size)[0] == sequence, "the reply")
        _, _, result, _, text = LETTER.unpack_from(ring, request + LETTER.size)
        return result, text.partition(b"\0")[0].decode()


def test_an_override_outlasts_a_change_of_the_file_and_ends_by_itself(jvm, sandbox):
    start(jvm)
    assert ask(sandbox, "cpu.throttle=2ms", 3600) == (0, "")
    await_period(sandbox, 2)
    assert ask(sandbox, "ring.size=1MiB", 1)[1] == "ring.size cannot change while the JVM runs"
    assert ask(sandbox, "cpu.throttle=soon", 1)[0] < 0
    save(sandbox, "cpu.throttle = 20ms\nwall.throttle = 50ms\n")
    wait_until(lambda: sandbox.jvm_status()["wall_period_ns"] == 50 * MS, "the file's change")
    assert sandbox.jvm_status()["cpu_period_ns"] == 2 * MS

    assert ask(sandbox, "cpu.throttle=3ms", 1) == (0, "")
    await_period(sandbox, 20)
