"""Denies system calls to a program and its children."""

import errno
import subprocess

from .build import native_library


def _number_of(call: str) -> str:
    source = f"#include <sys/syscall.h>\nSYS_{call}\n"
    return subprocess.run(
        ["cc", "-E", "-P", "-"], input=source, capture_output=True, text=True, check=True
    ).stdout.split()[-1]


def denying(*calls: str, error: int = errno.EPERM) -> dict[str, object]:
    """The environment in which a program gets `error` from each of these calls."""
    numbers = " ".join(map(_number_of, calls))
    return {"LD_PRELOAD": native_library("deny.c"), "DENIED_CALLS": numbers, "DENIED_ERRNO": error}
