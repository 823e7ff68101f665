"""The check of includes that `make lint` runs."""

import subprocess
import sys

import pytest

from harness import ROOT


def complaints(folder, includes):
    for path, included in includes.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f'#include "{included}"\n')
    command = [sys.executable, ROOT / "tests/tools/check_layers.py", *includes]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


def test_an_include_may_point_down(tmp_path):
    assert not complaints(tmp_path, {"agent/sources/cpu/a.c": "agent/walk/a.h", "cli/commands/top.c": "lib/store/a.h"})


@pytest.mark.parametrize(
    ("path", "included"),
    [
        ("agent/walk/a.c", "agent/sample/a.h"),
        ("agent/sources/cpu/a.c", "agent/sources/wall/a.h"),
        ("cli/commands/top.c", "cli/commands/diff.h"),
        ("cli/common/a.c", "agent/jvm/a.h"),
        ("agent/main/a.c", "lib/util/a.h"),
        ("unlisted/a.c", "base/a.h"),
    ],
)
def test_an_include_may_not_point_up_or_sideways(tmp_path, path, included):
    assert f"{path} may not include {included}" in complaints(tmp_path, {path: included})


def test_folders_of_one_layer_may_not_form_a_cycle(tmp_path):
    includes = {"agent/jvm/a.c": "agent/jvm/heap/a.h", "agent/jvm/heap/a.c": "agent/jvm/a.h"}
    assert "include each other" in complaints(tmp_path, includes)
