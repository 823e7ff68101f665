"""Compiles the tests' Java programs and native libraries, once for each state of their sources."""

import fcntl
import functools
import hashlib
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from .jdks import VERSIONS, Jdk, pinned_jdk, system_jdk
from .paths import CACHE, NATIVE, PROGRAMS, ROOT
from .processes import output_of

_RELEASE_FOLDER = re.compile(r"jdk(\d+)")


def cached(name: str, sources: Iterable[Path], recipe: object, build: Callable[[Path], object]) -> Path:
    """Returns a folder that `build` filled. Safe between parallel workers."""
    digest = hashlib.sha256(repr(recipe).encode())
    for source in sorted(sources):
        digest.update(source.name.encode() + source.read_bytes())
    folder = CACHE / f"{name}-{digest.hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
    return folder


def compile_java(name: str, sources: list[Path], jdk: Jdk, release: int = 8, classpath: Iterable[Path] = ()) -> Path:
    """Warnings are errors, but for the notice that Java 8 is an old target."""
    options = ["-g", "-encoding", "UTF-8", "-Xlint:all,-options,-path", "-Werror"]
    options += ["-cp", ":".join(map(str, classpath)) or str(CACHE)]
    if jdk.version > 8:
        options += ["--release", str(release)]
    return cached(name, sources, options, lambda out: output_of(jdk.tool("javac"), *options, "-d", out, *sources))


def _release_of(source: Path) -> int:
    folder = _RELEASE_FOLDER.fullmatch(source.relative_to(PROGRAMS).parts[0])
    return int(folder[1]) if folder else 8


def _compiler_for(release: int) -> Jdk:
    """Not the JDK under test, which may be one for another processor."""
    if system_jdk().version >= release:
        return system_jdk()
    return pinned_jdk(min(version for version in VERSIONS if version >= release))


@functools.cache
def program_classpath(jdk: Jdk) -> list[Path]:
    """programs/ is Java 8. programs/jdkN/ is Java N, and is left out for an older JDK."""
    sources = sorted(PROGRAMS.rglob("*.java"))
    classpath: list[Path] = []
    for release in sorted({_release_of(source) for source in sources}):
        if release <= jdk.version:
            group = [source for source in sources if _release_of(source) == release]
            classpath.append(compile_java(f"programs{release}", group, _compiler_for(release), release, classpath))
    return classpath


def native_library(source: str | Path, *flags: str, compiler: Iterable[str] = ()) -> Path:
    """Builds tests/jvm/native/NAME.c (or .cpp) into libNAME.so, with jni.h at hand. Later flags win."""
    path = NATIVE / source
    include = system_jdk().home / "include"
    library = f"lib{path.stem}.so"
    command = [
        *(compiler or ["c++" if path.suffix == ".cpp" else "cc"]),
        "-shared",
        "-fPIC",
        "-O2",
        "-g",
        "-D_GNU_SOURCE",
    ]
    command += ["-Wall", "-Wextra", "-Werror", f"-I{ROOT}", f"-I{include}", f"-I{include}/linux", str(path), *flags]
    inputs = [path, *path.parent.glob("*.h")]
    return cached(path.stem, inputs, command, lambda out: output_of(*command, "-o", out / library)) / library
