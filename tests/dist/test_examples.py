"""The image, and the examples as far as they run without an engine, a cluster or an init system."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from artifacts import EXAMPLES, VERSION, unpack_image, unpack_tarball
from examples import environment_of, read_yaml
from harness import ROOT, system_jdk, wait_until
from harness.build import program_classpath
from harness.processes import output_of
from harness.receiver import Receiver, pyroscope_services
from harness.tools import installed
from roots import java_root, start_container


def mounts_of(container, volumes):
    mounts = {"read_only": {}, "writable": {}}
    for mount in container["volumeMounts"]:
        mounts["read_only" if mount.get("readOnly") else "writable"][mount["mountPath"]] = volumes[mount["name"]]
    return mounts


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_pod_recovers_a_killed_container(sandbox):
    """Plays the kubelet: the image runs as the init container, and the application's container runs twice."""
    config_map, pod = read_yaml(EXAMPLES / "pod.yaml")
    [init], [app] = pod["spec"]["initContainers"], pod["spec"]["containers"]
    volumes = {volume["name"]: sandbox.dir / volume["name"] for volume in pod["spec"]["volumes"]}
    for folder in volumes.values():
        folder.mkdir()

    assert init["image"] == f"ringprof:{VERSION}"
    bundle = unpack_image(sandbox.dir / "image")
    entrypoint, _default_argument = json.loads((bundle / "config.json").read_text())["process"]["args"]
    start_container(sandbox, bundle / "rootfs", [entrypoint, *init["args"]], **mounts_of(init, volumes)).wait()

    mounts = mounts_of(app, volumes)
    mounts["read_only"]["/app"] = program_classpath(system_jdk())[0]
    env = environment_of(app) | {"RINGPROF_WINDOW": "10min"}
    with Receiver() as receiver:
        settings = config_map["data"]["ringprof.conf"].replace("http://collector:4318", receiver.endpoint)
        assert receiver.endpoint in settings
        (volumes["ringprof-settings"] / "ringprof.conf").write_text(settings)
        start_container(sandbox, java_root(), ["/ringprof/ringprof", "check"], env, **mounts).wait()

        java = ["/java/bin/java", "-cp", "/app", "BaseOnly"]
        killed = start_container(sandbox, java_root(), [*java, 1.5], env, **mounts)
        killed.wait_for("hot=")
        # Or it might store the window in the instant before it dies too.
        os.kill(sandbox.exporters()[0], signal.SIGSTOP)
        killed.kill()
        wait_until(lambda: not sandbox.exporters(), "the container to end")
        assert not receiver.requests

        restarted = start_container(sandbox, java_root(), [*java, 0], env, **mounts)
        receiver.wait_for_windows(1)
        assert receiver.cpu_total() >= 0.9 * killed.facts()["hot"]
        assert all(word in receiver.requests[0].body for word in (b"killed", b"checkout-1", b"node-7"))
        restarted.wait()
    assert any(volumes["ringprof-store"].glob("store/checkout/*.jfr.zst"))


def test_the_dockerfiles_build(sandbox):
    """ringprof's own gives the files of the image, and the example takes them from it."""
    storage = ["--root", sandbox.dir / "storage", "--runroot", sandbox.dir / "run", "--storage-driver", "vfs"]
    buildah = ["buildah", *storage]
    probe = subprocess.run([*buildah, "from", "scratch"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"buildah cannot run here: {probe.stderr.strip()}")

    def build(dockerfile, context, tag, *options):
        out = sandbox.new_path("built")
        options = ["--pull-never", "--isolation=chroot", "--output", out, *options]
        output_of(*buildah, "build", *options, "--file", dockerfile, "--tag", tag, context)
        return files_of(out / "usr/lib/ringprof")

    expected = files_of(unpack_image(sandbox.dir / "image") / "rootfs/usr/lib/ringprof")
    assert len(expected) > 3
    assert build(ROOT / "packaging/image/Dockerfile", unpack_tarball(sandbox.dir), f"ringprof:{VERSION}") == expected
    (sandbox.dir / "app").mkdir()
    (sandbox.dir / "app/app.jar").touch()
    assert build(EXAMPLES / "Dockerfile", sandbox.dir / "app", "app", "--build-arg=RUNTIME=scratch") == expected


def test_the_example_image_has_the_agent_at_run_time_only():
    steps = [
        line.split(maxsplit=1) for line in (EXAMPLES / "Dockerfile").read_text().splitlines() if line[:1].isupper()
    ]
    [(instruction, command)] = [step for step in steps if "-agentpath" in step[1]]
    assert instruction == "ENTRYPOINT"
    assert json.loads(command)[:2] == ["java", "-agentpath:/usr/lib/ringprof/libringprof.so"]


def test_systemd_takes_the_drop_in(sandbox):
    unit = sandbox.dir / "shop.service"
    unit.write_text("[Service]\nExecStart=/bin/true\nProtectSystem=strict\n")
    (sandbox.dir / "shop.service.d").mkdir()
    shutil.copy(EXAMPLES / "systemd-drop-in.conf", sandbox.dir / "shop.service.d/ringprof.conf")
    verify = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
    parsed = sandbox.start(verify, {"SYSTEMD_LOG_LEVEL": "debug"}).wait().stdout
    assert "Environment: JAVA_TOOL_OPTIONS=-agentpath:/usr/lib/ringprof/libringprof.so" in parsed
    assert "Environment: OTEL_SERVICE_NAME=shop" in parsed
    assert "ReadWritePaths: -/var/lib/ringprof" in parsed


def test_the_collector_forwards_what_pyroscope_takes(sandbox):
    ringprof = unpack_tarball(sandbox.dir) / "ringprof"
    command = [installed("bin/collector", "go"), "--feature-gates=service.profilesSupport"]
    # Its own metrics would take a fixed port.
    command += [f"--config=file:{EXAMPLES}/collector.yaml", f"--config=file:{sandbox.dir}/quiet.yaml"]
    (sandbox.dir / "quiet.yaml").write_text("service: {telemetry: {metrics: {level: none}}}")
    with Receiver() as pyroscope:
        collector = sandbox.start(
            command,
            {
                "LISTEN_ADDRESS": "127.0.0.1:0",
                "GRPC_LISTEN_ADDRESS": "localhost:0",
                "PYROSCOPE_URL": pyroscope.endpoint,
            },
        )
        collector.wait_for("Everything is ready")
        [address] = re.findall(r"Starting HTTP server.*(127\.0\.0\.1:\d+)", collector.stderr)
        sandbox.start([ringprof, "check", "--send"], {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}"}).wait()
        request = wait_until(lambda: pyroscope.requests, "the forwarded profile")[0]
    assert (request.path, request.headers["Content-Encoding"]) == ("/v1development/profiles", "gzip")
    assert request.headers["Content-Type"] == "application/x-protobuf"
    assert pyroscope_services(request.body) == {"ringprof-check"}
