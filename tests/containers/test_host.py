"""The other recipes, and what depends on the kernel."""

import pytest

from harness import Profile
from pods import cpu_received, facts_of

AGENT = "/usr/lib/ringprof/libringprof.so"
JAVA = "/payload/app/java/bin/java"
UNIT = f"""
[Service]
ExecStart={JAVA} -jar /payload/app/app.jar work 2
User=daemon
ProtectSystem=strict
PrivateTmp=yes
NoNewPrivileges=yes
SuccessExitStatus=143
"""


def cpu_of(guest, options):
    return Profile.parse(guest.run(f"ringprof dump {options} --type cpu --format collapsed -o -").stdout)


def test_the_example_dockerfile_sends_profiles(guest, images):
    guest.run("mkdir /root/app && cp /payload/Dockerfile /payload/app/app.jar /root/app/")
    guest.run("podman build --network=host --pull-never --build-arg RUNTIME=checkout:latest -t app /root/app")
    endpoint = "-e OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318"
    guest.run(f"podman run --detach --name=app --network=host {endpoint} app work 2")
    guest.wait("podman logs app | grep -q done")
    guest.run("podman stop app")

    log = guest.run("podman logs app 2>&1").stdout
    assert cpu_received(guest) >= facts_of(log)["hot"] * 0.97


def test_record_from_the_host_attaches_to_a_container(guest, images):
    restricted = "--network=none --user=65532 --cap-drop=ALL --read-only"
    notes = "--pidfile=/run/app.pid --log-driver=k8s-file --log-opt=path=/run/app.log"
    guest.run(f"podman run --detach --name=app {restricted} {notes} checkout:latest java -jar /app.jar work 1000")
    guest.wait("grep -qs ready /run/app.log")
    pid = guest.run("cat /run/app.pid").stdout.strip()

    # By stack, since code that was compiled before the attach may give its time to an inlined callee.
    guest.run(f"ringprof record {pid} --for 4s --format collapsed -o /run/recorded")
    profile = Profile.parse(guest.run("cat /run/recorded").stdout)
    assert profile.under("Shop.checkout") > 1e9, profile


def test_the_drop_in_profiles_a_hardened_service(guest):
    folder = "/etc/systemd/system/shop.service.d"
    guest.run(f"echo '{UNIT}' >/etc/systemd/system/shop.service && mkdir {folder}")
    guest.run(f"cp /usr/share/doc/ringprof/examples/systemd-drop-in.conf {folder}/ringprof.conf")
    guest.run("systemctl daemon-reload && systemctl restart shop")
    guest.wait("journalctl --unit=shop --output=cat | grep -qx done")
    assert guest.run("ringprof status --json").json()["jvms"][0]["service"] == "shop"
    # This signals the exporter too.
    guest.run("systemctl stop shop")

    log, store = guest.run("journalctl --unit=shop --output=cat").stdout, "--store /var/lib/ringprof/1"
    assert "ringprof: " not in log and "Deactivated successfully" in log
    assert cpu_of(guest, store).under("Shop.checkout") == pytest.approx(facts_of(log)["hot"], rel=0.03)
    assert guest.run(f"ringprof explain {store} --last-exit --json").json()["how"] == "exited"


@pytest.mark.each_kernel
def test_no_blocking_call_returns_early(guest, record_property):
    """Samples are ten times as frequent as they would be."""
    agent = f"-agentpath:{AGENT}=cpu.throttle=1ms,wall.throttle=10ms,budget.cpu=50%"
    truth = facts_of(guest.run(f"{JAVA} {agent} -cp /payload/app/app.jar Waits /payload/libwaits.so 15").stdout)

    record_property("figure", f"{truth} on Linux {guest.run('uname -r').stdout.strip()}")
    assert cpu_of(guest, "").under("Waits.waitFor") > 1e9
    assert truth["calls"] > 10_000 and truth["interrupted"] == 0
