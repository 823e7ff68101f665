"""Plays the kubelet for the example pod, with Podman in the guest as the engine."""

import base64
import gzip
import shlex
from collections.abc import Iterable
from email.message import Message
from typing import Any

from artifacts import EXAMPLES
from examples import environment_of, read_yaml
from guest import Done, Guest
from harness import Profile
from harness.receiver import Request

VOLUMES = "/var/lib/pod"
STORE = f"{VOLUMES}/ringprof-store/store"


def facts_of(text: str) -> dict[str, int]:
    """The last of each `name=number`."""
    lines = (line.partition("=") for line in text.splitlines())
    return {name: int(value) for name, _, value in lines if value.isdigit()}


def received(guest: Guest) -> list[Request]:
    lines = guest.run("for file in $(ls /run/received); do base64 -w0 /run/received/$file; echo; done").stdout.split()
    return [Request("", Message(), gzip.decompress(base64.b64decode(line)), 0) for line in lines]


def cpu_received(guest: Guest) -> int:
    """Counts each profile id once."""
    return sum({profile.id: profile.cpu for request in received(guest) for profile in request.profiles}.values())


class Pod:
    """Makes the volumes, and runs the init container. Its containers share the guest's loopback."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        config_map, pod = read_yaml(EXAMPLES / "pod.yaml")
        self._spec = pod["spec"]
        [self._init], [self._app] = self._spec["initContainers"], self._spec["containers"]
        script = []
        for volume in self._spec["volumes"]:
            folder, kind = f"{VOLUMES}/{volume['name']}", volume.get("emptyDir")
            script.append(f"mkdir -p -m {755 if kind is None else 777} {folder}")
            if kind is None:
                script += [f"echo {shlex.quote(text)} >{folder}/{name}" for name, text in config_map["data"].items()]
            elif kind.get("medium") == "Memory":
                script.append(f"mount -t tmpfs -o size={kind['sizeLimit'].removesuffix('i')} none {folder}")
        guest.run("\n".join(script))
        guest.run(f"podman run --rm {self._options(self._init)} {self._init['image']} {shlex.join(self._init['args'])}")

    def _options(self, container: dict[str, Any]) -> str:
        user, limits = self._spec["securityContext"], container["securityContext"]
        assert limits["seccompProfile"] == {"type": "RuntimeDefault"}
        words = ["--network=host", f"--user={user['runAsUser']}:{user['runAsGroup']}"]
        words += [f"--cap-drop={name}" for name in limits["capabilities"]["drop"]]
        words += ["--read-only", "--read-only-tmpfs=false"] * limits["readOnlyRootFilesystem"]
        words += ["--security-opt=no-new-privileges"] * (not limits["allowPrivilegeEscalation"])
        words += [f"--env={name}={value}" for name, value in environment_of(container).items()]
        for mount in container["volumeMounts"]:
            words.append(f"--volume={VOLUMES}/{mount['name']}:{mount['mountPath']}{':ro' * mount.get('readOnly', 0)}")
        return shlex.join(words)

    def start(self, work: str, options: Iterable[str] = (), until: str = "ready") -> int:
        """Starts Shop as the container `app`, and returns its process id in the guest."""
        java = f"java -XX:MaxDirectMemorySize=1g -jar /app.jar {work}"
        run = f"podman run --detach --name=app --log-driver=k8s-file --log-opt=path={VOLUMES}/log"
        run += f" --pidfile={VOLUMES}/pid"
        self._guest.run(f"{run} {self._options(self._app)} {shlex.join(options)} {self._app['image']} {java}")
        pid = int(self._guest.run(f"cat {VOLUMES}/pid").stdout)
        self.wait_for(until)
        return pid

    def start_sidecar(self) -> None:
        options = self._options(self._app | {"env": []})
        self._guest.run(f"podman run --detach --name=sidecar {options} {self._init['image']} ship --follow")

    def wait_for(self, line: str, seconds: int = 300) -> None:
        self._guest.wait(f"grep -qs ' {line}$' {VOLUMES}/log", seconds)

    def log(self) -> str:
        return self._guest.run(f"cut -d' ' -f4- {VOLUMES}/log").stdout

    def remove(self) -> None:
        self._guest.run(f"podman rm --force --time=0 app && rm {VOLUMES}/log")

    def ringprof(self, arguments: str, check: bool = True) -> Done:
        """As `kubectl exec` would."""
        return self._guest.run(f"podman exec app /ringprof/ringprof {arguments}", check)

    def explain_last_exit(self) -> str:
        text = self._guest.run(f"ringprof explain --last-exit --store {STORE}").stdout
        return " ".join(text.split())

    def stored_cpu(self, options: str = "") -> Profile:
        dump = f"ringprof dump --store {STORE} --type cpu --format collapsed -o - {options}"
        return Profile.parse(self._guest.run(dump).stdout)
