"""Loads stopwatch.c into a JVM, and reads what it has timed."""

import array
import statistics
import struct
from pathlib import Path
from typing import NamedTuple

from harness import Sandbox, native_library
from measures import HANDLER_TIME, Measures

TOTALS = struct.Struct("3Q")
SLOTS = 1 << 16


class Totals(NamedTuple):
    signals: int
    handler_ns: int
    callback_ns: int


class Stopwatch:
    def __init__(self, sandbox: Sandbox) -> None:
        library = native_library(Path(__file__).with_name("stopwatch.c"))
        self.file = sandbox.dir / "stopwatch"
        self.file.write_bytes(bytes(TOTALS.size + 4 * SLOTS))
        self.env = {"LD_PRELOAD": library, "STOPWATCH_FILE": self.file}
        self.flags = [f"-agentpath:{library}"]

    def totals(self) -> Totals:
        with self.file.open("rb") as file:
            return Totals(*TOTALS.unpack(file.read(TOTALS.size)))

    def handler_times(self, first: int, last: int) -> Measures:
        """Of the signals with these numbers. Only the first SLOTS are kept."""
        micros = [nanos / 1000 for nanos in array.array("I", self.file.read_bytes()[TOTALS.size :])[first:last]]
        if len(micros) < 2:
            return {}
        return {
            HANDLER_TIME: statistics.fmean(micros),
            "Its median, µs": statistics.median(micros),
            "Its 99th percentile, µs": statistics.quantiles(micros, n=100, method="inclusive")[-1],
        }
