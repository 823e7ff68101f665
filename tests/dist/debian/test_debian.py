"""The deb in real systems of Debian's releases, each with its own Java and libcurl. `make test-debian` runs these."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from artifacts import native_deb, unpack_deb
from harness import Profile, wait_until
from harness.paths import TOOLS
from harness.processes import output_of
from harness.receiver import Certificate, Receiver
from roots import Machine

HERE = Path(__file__).parent
RELEASES = {"11": "bullseye", "12": "bookworm", "13": "trixie"}
FIRST_RELEASE = "6554dbc"
ALICE = 4001
AGENT = "/usr/lib/ringprof/libringprof.so"
EXPORTER = "/usr/lib/ringprof/ringprof-exporter"
# It also takes a file whose version is the installed one, as between two releases.
INSTALL = "apt-get install --yes --reinstall --option Dpkg::Options::=--force-confold"


@pytest.fixture(params=RELEASES, ids="debian{}".format)
def machine(request, sandbox):
    root = TOOLS / "roots" / RELEASES[request.param]
    made = subprocess.run([HERE / "make-root", root.name, root], capture_output=True, text=True)
    if made.returncode == 3:
        pytest.skip(f"the mirror does not serve {root.name}: {made.stderr.strip()}")
    assert made.returncode == 0, made.stderr
    machine = Machine(sandbox, root)
    assert machine.run("cat /etc/debian_version").stdout.startswith(f"{request.param}.")
    shutil.copy(native_deb(), machine.shared / "new.deb")
    return machine


@pytest.fixture(scope="module")
def first_deb():
    folder = TOOLS / "releases" / FIRST_RELEASE
    output_of(HERE / "build-release", FIRST_RELEASE, folder, timeout=3600)
    return next(folder.glob("*.deb"))


@pytest.fixture
def backend(sandbox, machine):
    """It is down at first, and the machine has yet to trust it."""
    authority = Certificate.issue(sandbox.dir, "authority")
    shutil.copy(authority.pem, machine.shared / "authority.crt")
    server = Certificate.issue(sandbox.dir, "server", authority, "IP:127.0.0.1")
    with Receiver(down=True, tls=server.serving()) as receiver:
        yield receiver


def trust_the_backend(machine):
    machine.run("cp /shared/authority.crt /usr/local/share/ca-certificates/ && update-ca-certificates")


def configure(machine, backend):
    settings = f"window = 1s\nexit.timeout = 100s\notlp.timeout = 100s\notlp.endpoint = {backend.endpoint}"
    machine.run(f"echo '{settings}' >>/etc/ringprof/ringprof.conf")


def stored(machine, suffix=".jfr.zst"):
    return sorted(machine.run(f"find /var/lib/ringprof -name '*{suffix}' || true").stdout.split())


def cpu_profile(machine):
    return Profile.parse(machine.run("ringprof dump --type cpu --format collapsed -o -", ALICE).stdout)


def has_samples(machine, window):
    """One that the exporter's death or the JVM's cut short may have none, and then makes no profile to send."""
    done = machine.run(f"ringprof top {window} || ringprof top --type wall {window}", ALICE, check=False)
    assert done.returncode == 0 or "no wall samples" in done.stderr, done.stderr
    return done.returncode == 0


def exporter_pid(machine):
    (status,) = machine.run("ringprof status --json", ALICE, check=False).json()["jvms"]
    return status["exporter_pid"]


def test_apt_brings_libcurl_and_the_systems_authorities_count(machine, backend):
    machine.run("test -z $(find /usr/lib -name 'libcurl*')")
    machine.run(f"{INSTALL} /shared/new.deb")
    configure(machine, backend)
    backend.listen()
    assert "not trusted" in machine.run("ringprof check --send", ALICE, check=False).stderr

    trust_the_backend(machine)
    truth = machine.run("ringprof run -- java Spin 2", ALICE).facts()
    profile = cpu_profile(machine)
    assert profile.under("Spin.hot") == pytest.approx(truth["hot"], rel=0.1)
    assert backend.cpu_total() == pytest.approx(profile.total, rel=0.02)

    machine.run("apt-get purge --yes ringprof && test ! -e /usr/lib/ringprof -a ! -e /var/lib/ringprof")


def test_an_upgrade_from_the_first_release_loses_nothing(sandbox, machine, backend, first_deb):
    """The old agent runs throughout. The new exporter takes over its ring file, and the old one's backlog."""
    shutil.copy(first_deb, machine.shared / "old.deb")
    machine.run(f"{INSTALL} /shared/old.deb")
    configure(machine, backend)
    trust_the_backend(machine)
    service = machine.start(f"echo pid=$$; JAVA_TOOL_OPTIONS=-agentpath:{AGENT} exec java Relay", ALICE)
    wait_until(lambda: len(stored(machine, ".unsent")) >= 3, "a backlog")
    old_exporter, pid = exporter_pid(machine), int(service.facts()["pid"])

    machine.run(f"{INSTALL} /shared/new.deb")
    shutil.copy(unpack_deb(sandbox.dir / "deb") / "lib/ringprof/ringprof-exporter", machine.shared)
    machine.run(f"cmp /shared/ringprof-exporter {EXPORTER} && grep -F '{AGENT} (deleted)' /proc/{pid}/maps")
    before = stored(machine)
    wait_until(lambda: len(stored(machine)) > len(before), "another window from the old exporter")
    assert exporter_pid(machine) == old_exporter
    assert "Spin.hot" in machine.run(f"ringprof top {pid} --since 1m", ALICE).stdout

    machine.run(f"kill -KILL {old_exporter}", ALICE)
    wait_until(lambda: exporter_pid(machine) not in (old_exporter, None, 0), "the new exporter")
    backend.listen()
    backend.wait_for_windows(len(before) + 2)
    new_exporter = exporter_pid(machine)
    machine.run(f"cmp /proc/{new_exporter}/exe {EXPORTER} && grep '/usr/lib/.*/libcurl' /proc/{new_exporter}/maps")
    service.send_line()
    service.wait_for("last=")
    machine.run(f"kill -TERM {pid}", ALICE)
    service.wait(check=False)
    wait_until(lambda: not sandbox.exporters(), "the exporter to exit")

    profile, truth, windows = cpu_profile(machine), service.facts(), stored(machine)
    assert profile.under("Relay.early") == pytest.approx(truth["early"], rel=0.03)
    assert profile.under("Relay.last") == pytest.approx(truth["last"], rel=0.15)
    numbers = [int(re.search(r"-(\d+)-\d+ms", name)[1]) for name in windows]
    assert numbers == list(range(numbers[0], numbers[0] + len(windows)))
    sampled = [name for name in windows if has_samples(machine, name)]
    assert len(backend.windows()) == len(sampled) >= len(windows) - 2 and not stored(machine, ".unsent")
    assert backend.cpu_total() == pytest.approx(profile.total, rel=0.01)
