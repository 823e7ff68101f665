"""Root file systems of a test's own."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

import pytest

from artifacts import kit
from harness import Process, Sandbox, system_jdk
from harness.build import cached, program_classpath
from harness.jdks import pinned_jdk
from harness.processes import output_of

USER = 65532
_HERE = Path(__file__).parent


def skip_unless(*probe: str) -> None:
    done = subprocess.run(probe, capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"namespaces are denied: {done.stderr.strip()}")


class Machine:
    """This machine's programs, with no package installed, under overlays that vanish with the sandbox.

    With `debian`, it is that root instead, and can reach this machine's loopback.
    """

    def __init__(self, sandbox: Sandbox, debian: Path | None = None) -> None:
        skip_unless("unshare", "--mount", "--pid", "--fork", "true")
        self._sandbox = sandbox
        self.shared = sandbox.dir / "shared"
        shutil.copytree(program_classpath(system_jdk())[0], self.shared / "classes")
        self._namespaces = ["--mount", "--pid", *([] if debian else ["--net"])]
        folders = [sandbox.dir / "root", self.shared, system_jdk().home, *([debian] if debian else [])]
        holder = sandbox.start(["unshare", *self._namespaces, "--fork", "--kill-child", _HERE / "hold-root", *folders])
        holder.wait_for("ready")
        self._first = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().strip()

    def start(self, script: str, user: int = 0) -> Process:
        # /in-test-root exists nowhere else, so a script cannot run on the machine itself.
        enter = ["nsenter", "--target", self._first, *self._namespaces, "--root", "--wd"]
        shell = ["--setuid", user, "--setgid", user, "/in-test-root", "-euc", script]
        path = "/jdk/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        env = dict.fromkeys(self._sandbox.env) | {"PATH": path, "CLASSPATH": "/shared/classes"}
        return self._sandbox.start([*enter, *shell], env)

    def run(self, script: str, user: int = 0, check: bool = True) -> Process:
        return self.start(script, user).wait(check=check)


def _fill_java_root(root: Path) -> None:
    jdk = pinned_jdk(21)
    modules = ["--add-modules", "java.base", "--no-header-files", "--no-man-pages"]
    output_of(jdk.tool("jlink"), *modules, "--output", root / "java")
    (root / "lib64").mkdir()
    needs = output_of("ldd", jdk.java, jdk.home / "lib/server/libjvm.so", jdk.home / "lib/libzip.so")
    for path in map(Path, set(re.findall(r"\s(/\S+) \(0x", needs))):
        old = kit() / "glibc/lib64" / path.name
        if not (root / "java/lib" / path.name).exists():
            shutil.copy(old if old.exists() else path, root / "lib64")


def java_root() -> Path:
    """Holds a jlink'd java.base in /java, and in /lib64 the libraries that it needs, with glibc 2.17 as its libc."""
    return cached("java-root", [Path(__file__)], pinned_jdk(21), _fill_java_root)


def start_container(
    sandbox: Sandbox,
    image: Path,
    argv: Iterable[object],
    env: Mapping[str, object] | None = None,
    read_only: Mapping[str, Path] | None = None,
    writable: Mapping[str, Path] | None = None,
) -> Process:
    """As PID 1 and as USER, with no capability, on a read-only root: `image`, the mounts, /proc and /dev."""
    isolation = ["bwrap", "--unshare-user", "--unshare-pid", "--uid", str(USER), "--gid", str(USER)]
    skip_unless(*isolation, "--ro-bind", "/", "/", "--proc", "/proc", "true")
    command: list[object] = [*isolation, "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL", "--clearenv"]
    for inside, outside in {**{f"/{path.name}": path for path in image.iterdir()}, **(read_only or {})}.items():
        command += ["--ro-bind", outside, inside]
    for inside, outside in (writable or {}).items():
        command += ["--bind", outside, inside]
    for name, value in (env or {}).items():
        command += ["--setenv", name, value]
    return sandbox.start([*command, "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/", "--chdir", "/", *argv])
