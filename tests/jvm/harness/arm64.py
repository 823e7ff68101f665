"""Runs the cross build on Debian's arm64 JDKs, under qemu-user. make test-arm64 prepares both."""

import shlex
import shutil
from collections.abc import Iterable
from typing import Any

from .jdks import Jdk
from .jvm import Jvm
from .paths import AGENT, EXPORTER, ROOT, TOOLS
from .processes import Process
from .sandbox import Sandbox

SYSROOT = TOOLS / "arm64"
BUILD = ROOT / "build/aarch64"
JDK = Jdk(SYSROOT / "usr/lib/jvm/java-17-openjdk-arm64", 17)
# The later JDKs need a newer C library, and have it here.
NEWER_ROOT = TOOLS / "arm64-jdks"
COMPILER = ("aarch64-linux-gnu-gcc", f"--sysroot={SYSROOT}")
# Return addresses are signed, by an algorithm that is quick to emulate.
QEMU = ("qemu-aarch64", "-cpu", "max,sve=off,pauth-impdef=on")


class EmulatedJvm(Jvm):
    """The kernel cannot start the arm64 exporter, so a script of that name, beside a copy of the agent, does."""

    def __init__(self, sandbox: Sandbox, qemu_options: Iterable[str] = (), version: int = JDK.version) -> None:
        root = SYSROOT if version == JDK.version else NEWER_ROOT
        super().__init__(sandbox, Jdk(root / f"usr/lib/jvm/java-{version}-openjdk-arm64", version))
        self.qemu = [*QEMU, "-L", str(root), *qemu_options]
        folder = sandbox.new_path("agent")
        folder.mkdir()
        self.agent = folder / AGENT.name
        shutil.copy(BUILD / AGENT.name, self.agent)
        wrapper = folder / EXPORTER.name
        exporter = shlex.join([*QEMU, "-L", str(SYSROOT), str(BUILD / EXPORTER.name)])
        wrapper.write_text(f'#!/bin/sh\nexec {exporter} "$@"\n')
        wrapper.chmod(0o755)

    def command(self, main: str, *args: object, **options: Any) -> list[str]:
        return [*self.qemu, *super().command(main, *args, **options)]

    def start(self, main: str, *args: object, **options: Any) -> Process:
        # The sandbox cannot tell an emulated exporter by its name, so the JVM waits for it.
        patient = {"exit.timeout": "60s", "budget.cpu": "100%", "cpu.throttle": "4ms"}
        options["settings"] = patient | options.get("settings", {})
        return super().start(main, *args, agent=self.agent, **options)
