"""Finds the JDKs to test on."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .paths import TOOLS
from .processes import output_of

LONG_TERM = (8, 11, 17, 21, 25)
VERSIONS = (*LONG_TERM, 26, 27)


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: int

    def tool(self, name: str) -> Path:
        return self.home / "bin" / name

    @property
    def java(self) -> Path:
        return self.tool("java")

    @property
    def own_libc(self) -> Path | None:
        """The folder of the newer C library that came with it, if one did. See tests/tools/unpack-jdks."""
        found = self.home.parent.parent.glob("*/libc.so.6") if self.home.is_relative_to(TOOLS.resolve()) else ()
        return next((path.parent for path in found), None)

    @property
    def link_flags(self) -> list[str]:
        """For a program that is to load its libjvm."""
        if not self.own_libc:
            return []
        loader = next(self.own_libc.glob("ld-linux-*.so.?"))
        return [f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath={self.own_libc}"]


@functools.cache
def system_jdk() -> Jdk:
    """The JDK in JAVA_HOME, else the one whose javac is on the PATH."""
    home = os.environ.get("JAVA_HOME")
    javac = shutil.which("javac", path=f"{home}/bin" if home else None)
    if not javac:
        raise FileNotFoundError("no javac: install a JDK, or point JAVA_HOME at one")
    real_home = Path(javac).resolve().parents[1]
    banner = output_of(real_home / "bin/java", "-version", with_stderr=True)
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    assert version, banner
    return Jdk(real_home, int(version[1]))


def pinned_jdk(version: int) -> Jdk:
    javac = TOOLS / f"jdk{version}/bin/javac"
    if not javac.exists():
        raise FileNotFoundError(f"JDK {version} is not installed: run tests/tools/install jdks new-jdks early-jdk")
    return Jdk(javac.resolve().parents[1], version)


@functools.cache
def select(names: str) -> list[Jdk]:
    """`all`, `lts`, or a list of `system` and versions, such as `8,25`. Oldest first."""
    if names in ("all", "lts"):
        return [pinned_jdk(version) for version in (VERSIONS if names == "all" else LONG_TERM)]
    chosen = [system_jdk() if name == "system" else pinned_jdk(int(name)) for name in names.split(",")]
    return sorted(chosen, key=lambda jdk: jdk.version)
