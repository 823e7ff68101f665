"""A virtual machine of the tests' own: emulated in software, with one processor and no network device."""

import base64
import json
import select
import signal
import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

from harness import Sandbox, wait_until
from harness.paths import TOOLS
from harness.processes import output_of

FOLDER = TOOLS / "guest"
# In seconds of the host, which may be far slower.
PATIENCE = 900.0

_KERNEL_OPTIONS = "root=/dev/nvme0n1 rw console=ttyS0 panic=-1 mitigations=off systemd.mask=serial-getty@ttyS0.service"
_EVIDENCE = "podman ps -aq | xargs -rn1 podman logs --tail=9; find /var/lib/pod /run/received ! -type d"


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


class Guest:
    """It has the files of `payload` in /payload, and forgets all else when its sandbox closes."""

    def __init__(self, sandbox: Sandbox, kernel: Path, payload: Path) -> None:
        disk, control = sandbox.dir / "payload.ext4", sandbox.dir / "control"
        self._console = sandbox.dir / "console"
        output_of("mke2fs", "-q", "-t", "ext4", "-d", payload, disk, "512M")
        command: list[object] = ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-nic", "none"]
        command += ["-accel", "tcg", "-cpu", "Westmere", "-smp", 1, "-m", "2G"]
        # Each instruction takes 2 ns of the guest's time, so the load on the host changes nothing that it measures.
        command += ["-icount", "shift=1", "-rtc", "clock=vm"]
        command += ["-kernel", kernel, "-append", _KERNEL_OPTIONS, "-serial", f"file:{self._console}"]
        command += ["-serial", f"unix:{control},server=on,wait=off"]
        command += ["-drive", f"id=root,if=none,format=raw,snapshot=on,file={FOLDER}/root.ext4"]
        command += ["-drive", f"id=payload,if=none,format=raw,file={disk}"]
        command += ["-device", "nvme,serial=disks", "-device", "nvme-ns,drive=root", "-device", "nvme-ns,drive=payload"]
        self._qemu = sandbox.start(command, start_new_session=False)
        wait_until(lambda: not self._nudge() or "Multi-User System" in self.console(), "the boot", PATIENCE)
        assert self._qemu.running, f"{self._qemu}\n{self.console()[-4000:]}"
        self._connect(control)
        self.run("mount /dev/nvme0n2 /payload")

    def _nudge(self) -> bool:
        """A qemu that counts instructions may sleep for good while its guest idles. Returns whether it runs."""
        # It handles the signal by the time that it has made the console's file.
        if self._qemu.running and self._console.exists():
            self._qemu.signal(signal.SIGIO)
        return self._qemu.running

    def _connect(self, control: Path) -> None:
        self._link, self._unread, self._number = socket.socket(socket.AF_UNIX), b"", 0
        self._link.connect(str(control))
        # What comes before the agent has opened its port is lost.
        wait_until(self._answers, "the guest's agent", PATIENCE)

    def _answers(self) -> bool:
        self._link.sendall(b'{"execute": "guest-ping"}\n')
        return self._has_written()

    def _has_written(self) -> bool:
        assert self._nudge(), f"{self._qemu}\n{self.console()[-4000:]}"
        return bool(select.select([self._link], [], [], 2)[0])

    def _next_reply(self) -> Any:
        while b"\n" not in self._unread:
            wait_until(self._has_written, "the guest's reply", PATIENCE)
            self._unread += self._link.recv(1 << 16)
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def _call(self, name: str, **arguments: object) -> Any:
        self._number += 1
        self._link.sendall(json.dumps({"execute": name, "arguments": arguments, "id": self._number}).encode() + b"\n")
        while (reply := self._next_reply()).get("id") != self._number:
            pass
        assert "return" in reply, reply
        return reply["return"]

    def console(self) -> str:
        return self._console.read_text(errors="replace") if self._console.exists() else ""

    def run(self, script: str, check: bool = True) -> Done:
        """Runs it as root, to its end. What is to go on must be started through systemd or Podman."""
        options = {"path": "/bin/bash", "arg": ["-euc", script], "capture-output": True}
        pid, deadline = self._call("guest-exec", **options)["pid"], time.monotonic() + PATIENCE
        pause = 0.1
        while not (state := self._call("guest-exec-status", pid=pid))["exited"]:
            assert time.monotonic() < deadline, f"still running: {script}\n{self.console()[-2000:]}"
            # Each question costs the guest milliseconds.
            time.sleep(pause := min(2 * pause, 2))
        out, err = (base64.b64decode(state.get(key, "")).decode(errors="replace") for key in ("out-data", "err-data"))
        done = Done(state.get("exitcode", -1), out, err)
        assert not check or done.status == 0, f"{script}\nexited with {done.status}:\n{out[-4000:]}{err[-4000:]}"
        return done

    def wait(self, condition: str, seconds: int = 60, pause: float = 0.5) -> None:
        """The limit is in the guest's time."""
        give_up = f"[ $SECONDS -lt {seconds} ] || {{ {_EVIDENCE}; exit 1; }}"
        self.run(f"until {condition}; do {give_up}; sleep {pause}; done")
