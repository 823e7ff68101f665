"""What cannot be true is left out of a real JVM's window, and nothing else is."""

import mmap
import os
import signal
import struct

import pytest

from harness import wait_until

pytestmark = pytest.mark.one_jdk

# From ring/layout.h and ring/records.h.
RING_COUNT_AT, SECTIONS_AT, CURSORS, DATA, CURSORS_SIZE = 60, 128, 8, 10, 256
SAMPLE, CPU, WEIGHT_AT, KIND_AT = 1, 0, 24, 36


def cpu_samples(ring):
    """The offset of each in a ring file that has not wrapped."""
    count, size = struct.unpack_from("II", ring, RING_COUNT_AT)
    cursors, data = (struct.unpack_from("Q", ring, SECTIONS_AT + 16 * section)[0] for section in (CURSORS, DATA))
    for index in range(count):
        at = data + index * size
        end = at + struct.unpack_from("Q", ring, cursors + index * CURSORS_SIZE)[0]
        while at < end:
            length, type = struct.unpack_from("IH", ring, at)
            if type == SAMPLE and ring[at + KIND_AT] == CPU:
                yield at
            at += length


def test_damaged_weights_are_counted_as_lost(jvm, sandbox):
    program = jvm.start("Relay", settings={"window": "10min"})
    program.wait_for("ready")
    program.send_line()
    program.wait_for("last=")
    program.signal(signal.SIGSTOP)
    for exporter in sandbox.exporters():
        os.kill(exporter, signal.SIGKILL)
    program.kill()
    wait_until(lambda: not sandbox.exporters(), "the exporter's death")

    (path,) = sandbox.rings.glob("*.ring")
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as ring:
        samples = list(cpu_samples(ring))
        weights = [struct.unpack_from("Q", ring, at + WEIGHT_AT)[0] for at in samples]
        for at, weight, bit in zip(samples, weights, (63, 49, 42), strict=False):
            struct.pack_into("Q", ring, at + WEIGHT_AT, weight | 1 << bit)
    sandbox.ringprof("ship")
    assert sandbox.counters()["lost.damaged_records"] == 3
    assert sandbox.profile("cpu").total == pytest.approx(sum(weights[3:]), rel=0.05)


def test_the_heavy_samples_of_a_crowd_are_all_kept(jvm, sandbox):
    jvm.run("Crowd")
    assert sandbox.profile("wall").total > 100e9
    assert sandbox.counters()["lost.damaged_records"] == 0
