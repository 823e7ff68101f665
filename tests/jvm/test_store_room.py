"""The store on a tmpfs and on a file system that is nearly full, with the default retention."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import wait_until

pytestmark = pytest.mark.one_jdk

MIB = 1 << 20


class Mounted:
    """A JVM whose store is a tmpfs of its own, in a cgroup with this limit on memory. `script` runs first."""

    def __init__(self, jvm, size, memory, script):
        sandbox = jvm.sandbox
        if subprocess.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "none", sandbox.dir], check=False).returncode:
            pytest.skip("no user namespaces here")
        sandbox.store.mkdir()
        # Either version of cgroups, whichever group the exporter is in.
        cgroup = (
            f"mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup && mkdir memory && "
            f"echo {memory} | tee memory.max >memory/memory.limit_in_bytes)"
        )
        script = f'mount -t tmpfs -o size={size} none "$0" && {cgroup} && (cd "$0" && {script}) && exec "$@"'
        wrapper = ["unshare", "-Urm", "sh", "-c", script, sandbox.store]
        self.process = jvm.start("PartlyBusy", wrapper=wrapper, settings={"window": "1s"})
        self.process.wait_for("ready")
        self.store = Path(f"/proc/{self.process.pid}/root{sandbox.store}")

    def free(self):
        status = os.statvfs(self.store)
        return status.f_bavail * status.f_frsize

    def has(self, pattern):
        return any(self.store.glob(pattern))


def earlier_windows(megabytes):
    stamp = time.strftime("%Y%m%dT%H%M%S.000Z", time.gmtime(time.time() - 3600))
    name = f"earlier/{stamp}-{'ab' * 16}-$number-15000ms.jfr.zst"
    numbers = f"$(seq -f %06g {4 * megabytes})"
    return f"mkdir earlier && for number in {numbers}; do head -c {MIB // 4} /dev/zero >{name}; done"


def test_a_store_in_memory_keeps_to_a_small_part_of_the_limit(jvm):
    mounted = Mounted(jvm, 1024 * MIB, 256 * MIB, earlier_windows(16))
    wait_until(lambda: mounted.has(".unwind/*") and mounted.has("PartlyBusy/*.jfr.zst"), "a table and a window")
    # The total that retention keeps takes a page.
    wait_until(lambda: 1024 * MIB - mounted.free() <= 4 * MIB + 4096, "the store to shrink, tables included")
    assert mounted.has("earlier/*")
    assert not mounted.process.wait().messages()


def test_the_store_gives_way_as_others_fill_the_disk(jvm):
    mounted = Mounted(jvm, 40 * MIB, 1 << 40, earlier_windows(8) + f" && head -c {22 * MIB} /dev/zero >other")
    wait_until(lambda: mounted.free() >= 14 * MIB, "the store to shrink to a quarter of the room")
    assert mounted.has("earlier/*")

    # Leaves less than the reserve, even once the store is empty. Tables that the JVM has mapped cannot be freed.
    with (mounted.store / "other").open("ab", buffering=0) as other:
        for megabytes in range(23, 39):
            wait_until(lambda: mounted.free() >= 1.25 * MIB, f"room for {megabytes} MiB of the application's")
            other.write(bytes(MIB))
    mounted.process.wait_for("No space left")
    wait_until(lambda: not mounted.has("earlier/*") and not mounted.has(".unwind/*"), "the store to give up the rest")
    assert mounted.free() > 0
    mounted.process.wait()
