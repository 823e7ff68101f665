"""The JVM events of a store, by type."""

import itertools
import re
from collections import Counter, defaultdict
from typing import Any

from .processes import Process
from .profiles import jfr_events
from .sandbox import Sandbox

Event = dict[str, Any]

# A JVM with nothing to record but its events.
NO_SAMPLES = {
    "cpu.enabled": False,
    "wall.enabled": False,
    "alloc.enabled": False,
    "lock.enabled": False,
    "blame.enabled": False,
    "exceptions.enabled": False,
    "native.enabled": False,
}

_numbers = itertools.count()


def ask(process: Process, *lines: str) -> str:
    """Has Eventful obey the lines, and returns what it printed."""
    start = len(process.stdout)
    for line in lines:
        numbered = f"{line} #{next(_numbers)}"
        process.send_line(numbered)
    process.wait_for(f"done {numbered}")
    return process.stdout[start:]


def seconds(duration: str) -> float:
    """From what `jfr print --json` gives, such as PT0.0015S."""
    match = re.fullmatch(r"PT([\d.]+)S", duration)
    assert match, duration
    return float(match[1])


def methods(event: Event) -> list[str]:
    """The event's stack, leaf first."""
    frames = (event["stackTrace"] or {}).get("frames", [])
    return [f"{frame['method']['type']['name']}.{frame['method']['name']}" for frame in frames]


class Events:
    """`events["GarbageCollection"]` lists those of jdk.GarbageCollection."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.recording = sandbox.recording()
        self.by_type: dict[str, list[Event]] = defaultdict(list)
        for event in jfr_events(self.recording, "*", depth=8):
            self.by_type[event["@type"].removeprefix("jdk.")].append(event)
        self.counters: Counter[str] = Counter()
        for counter in self["ringprof.Counter"]:
            self.counters[counter["name"]] += counter["value"]

    def __getitem__(self, name: str) -> list[Event]:
        return self.by_type.get(name, [])

    def safepoints(self) -> list[Event]:
        return sorted(self["SafepointBegin"], key=lambda event: event["safepointId"])

    def operations(self) -> list[str]:
        return [event["operation"] for event in self.safepoints()]
