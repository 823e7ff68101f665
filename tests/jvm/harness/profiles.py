"""Reads profiles: collapsed stacks, and JFR events as the JDK prints them."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .jdks import Jdk, system_jdk
from .processes import output_of

Stack = tuple[str, ...]
# A string is a frame's whole name; a compiled pattern may match any part of it.
Frame = str | re.Pattern[str]


def matches(frame: Frame, name: str) -> bool:
    return name == frame if isinstance(frame, str) else frame.search(name) is not None


class Profile:
    """Stacks, root first, with their values in the sample type's unit."""

    def __init__(self, stacks: Mapping[Stack, int]) -> None:
        self.stacks = Counter(stacks)

    @classmethod
    def parse(cls, collapsed: str) -> "Profile":
        stacks: Counter[Stack] = Counter()
        for line in collapsed.splitlines():
            frames, _, value = line.rpartition(" ")
            stacks[tuple(frames.split(";"))] += int(value)
        return cls(stacks)

    @property
    def total(self) -> int:
        return self.stacks.total()

    def where(self, *frames: Frame) -> "Profile":
        """The stacks that hold all these frames in this order, callers first, adjacent or not."""

        def holds(stack: Stack) -> bool:
            rest = iter(stack)
            return all(any(matches(frame, name) for name in rest) for frame in frames)

        return Profile({stack: value for stack, value in self.stacks.items() if holds(stack)})

    def under(self, *frames: Frame) -> int:
        return self.where(*frames).total

    def self_time(self, frame: Frame) -> int:
        return sum(value for stack, value in self.stacks.items() if matches(frame, stack[-1]))

    def share(self, *frames: Frame) -> float:
        assert self.total > 0, "the profile is empty"
        return self.under(*frames) / self.total

    def collapsed(self, limit: int | None = None) -> str:
        return "".join(f"{';'.join(stack)} {value}\n" for stack, value in self.stacks.most_common(limit))

    def __repr__(self) -> str:
        return f"Profile of {self.total} in {len(self.stacks)} stacks; the largest:\n{self.collapsed(8)}"


def jfr_events(recording: Path, events: str, depth: int = 64, jdk: Jdk | None = None) -> list[dict[str, Any]]:
    """The fields of each event that `jfr print --events` selects, with its type's name under "@type"."""
    jfr = (jdk or system_jdk()).tool("jfr")
    printed = output_of(jfr, "print", "--json", "--events", events, "--stack-depth", depth, recording)
    return [event["values"] | {"@type": event["type"]} for event in json.loads(printed)["recording"]["events"]]
