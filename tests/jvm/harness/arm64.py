"""Runs the cross build on Debian's arm64 JDK, under qemu-user. make test-arm64 prepares both."""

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
COMPILER = ("aarch64-linux-gnu-gcc", f"--sysroot={SYSROOT}")
# Return addresses are signed, by an algorithm that is quick to emulate.
QEMU = ("qemu-aarch64", "-cpu", "max,sve=off,pauth-impdef=on", "-L", str(SYSROOT))


class EmulatedJvm(Jvm):
    """The kernel cannot start the arm64 exporter, so a script of that name, beside a copy of the agent, does."""

    def __init__(self, sandbox: Sandbox, qemu_options: Iterable[str] = ()) -> None:
        super().__init__(sandbox, JDK)
        self.qemu = [*QEMU, *qemu_options]
        folder = sandbox.new_path("agent")
        folder.mkdir()
        self.agent = folder / AGENT.name
        shutil.copy(BUILD / AGENT.name, self.agent)
        wrapper = folder / EXPORTER.name
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([*QEMU, str(BUILD / EXPORTER.name)])} "$@"\n')
        wrapper.chmod(0o755)

    def command(self, main: str, *args: object, **options: Any) -> list[str]:
        return [*self.qemu, *super().command(main, *args, **options)]

    def start(self, main: str, *args: object, **options: Any) -> Process:
        # The sandbox cannot tell an emulated exporter by its name, so the JVM waits for it.
        patient = {"exit.timeout": "60s", "budget.cpu": "100%", "cpu.throttle": "4ms"}
        options["settings"] = patient | options.get("settings", {})
        return super().start(main, *args, agent=self.agent, **options)
