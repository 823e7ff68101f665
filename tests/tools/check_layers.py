"""Fails on an include that points up or sideways against the layers, and on any cycle between folders."""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

# Top first. The parts of a layer that ends in /* may not include each other.
SHARED = ["conf", "schema", "ring", "base"]
LIBRARY = [f"lib/{name}" for name in ("analysis", "otlp", "drain", "store", "formats", "symbols", "window", "util")]
COLUMNS = [
    ["agent/main", "agent/sources/*", "agent/sample", "agent/walk", "agent/jvm", "agent/base", *SHARED],
    ["exporter", *LIBRARY, *SHARED],
    ["cli/main", "cli/commands/*", "cli/common", *LIBRARY, *SHARED],
]
PROCESSORS = {"x86_64", "aarch64"}


def place(path: str, column: list[str]) -> tuple[int, str] | None:
    """The row of a file, and its part within that row."""
    stem = str(PurePosixPath(path).with_suffix(""))
    for row, layer in enumerate(column):
        folder = layer.removesuffix("/*")
        if f"{stem}/".startswith(f"{folder}/"):
            return row, stem.removeprefix(f"{folder}/").partition("/")[0] if layer != folder else ""
    return None


def is_allowed(path: str, included: str) -> bool:
    places = ((place(path, column), place(included, column)) for column in COLUMNS)
    return any(here and there and (here == there or here[0] < there[0]) for here, there in places)


def folder_of(path: str) -> str:
    """A processor's folder is a part of the one that holds it."""
    return "/".join(part for part in PurePosixPath(path).parent.parts if part not in PROCESSORS)


def complaints(includes: Iterable[tuple[str, str]]) -> Iterator[str]:
    uses = defaultdict(set)
    for path, included in includes:
        if not is_allowed(path, included):
            yield f"{path} may not include {included}: see the layers in docs/architecture.md"
        elif folder_of(path) != folder_of(included):
            uses[folder_of(path)].add(folder_of(included))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield "these folders include each other: " + " -> ".join(reversed(error.args[1]))


def includes_in(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        for included in re.findall(r'^\s*#\s*include\s*"([^"]+)"', Path(path).read_text(), re.M):
            yield path, included


if __name__ == "__main__":
    sys.exit("\n".join(complaints(includes_in(sys.argv[1:]))) or None)
