"""Running things as another user than root, and in namespaces."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from .build import program_classpath
from .jdks import Jdk
from .jvm import Jvm
from .paths import RINGPROF
from .sandbox import Sandbox

STRANGER = 54321
AS_STRANGER = ["setpriv", "--reuid", STRANGER, "--regid", STRANGER, "--clear-groups"]


def available(wrapper: Sequence[object]) -> Sequence[object]:
    """Skips the test unless this command can run another."""
    if not shutil.which(str(wrapper[0])):
        pytest.skip(f"needs {wrapper[0]}")
    trial = subprocess.run([*map(str, wrapper), "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        pytest.skip(f"no such namespace here: {trial.stderr.strip()}")
    return wrapper


@contextlib.contextmanager
def strangers_jvm(jdk: Jdk) -> Iterator[Jvm]:
    """A sandbox whose folders belong to STRANGER. Wrap what is started there in AS_STRANGER."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    for needed in (jdk.java, RINGPROF, *program_classpath(jdk)):
        if subprocess.run([*map(str, AS_STRANGER), "test", "-r", needed], check=False).returncode:
            pytest.skip(f"another user cannot read {needed}")
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        for path in (sandbox.dir, sandbox.rings):
            os.chown(path, STRANGER, STRANGER)
        yield Jvm(sandbox, jdk)
