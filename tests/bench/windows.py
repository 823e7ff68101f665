"""The windows, or chunks, that a profiler has written."""

import struct
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from measures import WINDOW_SIZE, Measures
from trial import Trial


class Chunk(NamedTuple):
    """Times are seconds since 1970."""

    start: float
    end: float
    content: bytes


def zstd(data: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


def split(rest: bytes) -> Iterator[Chunk]:
    while rest:
        magic, size, start, length = struct.unpack_from(">4s4xQ16xQQ", rest)
        assert magic == b"FLR\0" and 0 < size <= len(rest), "a recording has an unfinished chunk"
        yield Chunk(start / 1e9, (start + length) / 1e9, rest[:size])
        rest = rest[size:]


def chunks(trial: Trial) -> Iterator[Chunk]:
    """A window of ringprof's counts as one chunk, with the empty one that opens its file."""
    for path in trial.profiler.recordings(trial.sandbox):
        if path.suffix == ".zst":
            content = zstd(path.read_bytes(), "-d")
            yield list(split(content))[-1]._replace(content=content)
        else:
            yield from split(path.read_bytes())


def first_size(trial: Trial, window: int) -> Measures:
    """ringprof's file counts as it is stored. A chunk that runs on past the window is scaled down to it."""
    chunk = next(chunks(trial))
    path = trial.profiler.recordings(trial.sandbox)[0]
    packed = path.stat().st_size if path.suffix == ".zst" else len(zstd(chunk.content))
    scale = min(1, window / (chunk.end - chunk.start)) / 1e3
    return {"A window as plain JFR, KB": len(chunk.content) * scale, WINDOW_SIZE: packed * scale}
