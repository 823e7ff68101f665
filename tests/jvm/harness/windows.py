"""What the stored windows say about themselves."""

import struct
from collections import defaultdict
from itertools import pairwise

from .processes import wait_until
from .sandbox import Sandbox


def _period(recording: bytes) -> tuple[int, int]:
    """The start and the length of a JFR file's last chunk, in nanoseconds."""
    size, start, length = struct.unpack_from(">8xQ16xQQ", recording)
    return _period(recording[size:]) if size < len(recording) else (start, length)


def assert_gapless(sandbox: Sandbox) -> None:
    """Each run has its windows from number 1 on, once each, and each starts where the last one ended."""
    runs: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for path in sandbox.windows():
        start, length = _period(sandbox.start(["zstd", "-dc", path]).wait().stdout_path.read_bytes())
        _, run, number, _ = path.name.split("-")
        runs[run].append((int(number), start, start + length))
    assert runs, "the store has no window"
    for windows in runs.values():
        assert [number for number, _, _ in windows] == list(range(1, len(windows) + 1))
        assert all(earlier[2] == later[1] for earlier, later in pairwise(windows)), windows


def assert_nothing_left(sandbox: Sandbox) -> None:
    """But for unwind tables, which a JVM may leave that a busy machine has kept for over a second."""
    wait_until(lambda: not sandbox.exporters(), "the exporters to exit")
    assert not sandbox.store.exists() or [path.name for path in sandbox.store.iterdir()] == [".unwind"]
    assert not list(sandbox.rings.iterdir())


def endings(sandbox: Sandbox) -> list[tuple[str, int]]:
    """How each run ended, and by which signal."""
    return [(event["how"], event["signal"]) for event in sandbox.events("ringprof.JvmEnd")]
