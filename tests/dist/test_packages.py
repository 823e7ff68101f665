"""The deb and the rpm, from installing to removing, and their linters."""

import hashlib
import io
import re
import shutil
import zipfile
from typing import NamedTuple

import pytest

from artifacts import ARCHES, DIST, NATIVE, VERSION, unpack_deb, unpack_image, unpack_tarball
from harness import BUILD, JAR, ROOT, Profile, wait_until
from harness.processes import output_of
from harness.receiver import Certificate, Receiver
from roots import Machine

ALICE, BOB = 4001, 4002
AGENT = "/usr/lib/ringprof/libringprof.so"
SETTINGS = "/etc/ringprof/ringprof.conf"
NEXT = f"{VERSION}.1"


class Manager(NamedTuple):
    install: str
    remove: str
    version: str
    kept_settings: str


MANAGERS = {
    "deb": Manager("dpkg --install --force-confold", "dpkg --remove", "dpkg-query --show", SETTINGS),
    # The root's rpm database knows no libc. test_the_rpm_needs_only_what_rhel_8_has covers the dependencies.
    "rpm": Manager("rpm --upgrade --nodeps", "rpm --erase", "rpm --query", f"{SETTINGS}.rpmsave"),
}


def build_next_release(format, sandbox, out):
    """Its programs and its default settings differ from this release's."""
    tree = shutil.copytree(BUILD / "portable" / NATIVE / "system/tree", sandbox.dir / "tree")
    for path in (tree / SETTINGS[1:], *tree.glob("usr/lib/ringprof/*")):
        path.write_bytes(path.read_bytes() + b"\n# next release\n")
    out.mkdir()
    output_of(ROOT / f"packaging/{format}/build", tree, NEXT, NATIVE, out)


def count_windows(machine, user):
    return len(machine.run(f"find /var/lib/ringprof/{user} -name '*.jfr.zst' || true").stdout.split())


@pytest.mark.parametrize("format", MANAGERS)
def test_install_use_upgrade_and_remove(sandbox, format):
    manager, machine = MANAGERS[format], Machine(sandbox)
    arch = output_of("dpkg", "--print-architecture").strip() if format == "deb" else NATIVE
    shutil.copy(next(DIST.glob(f"*{arch}.{format}")), machine.shared)
    build_next_release(format, sandbox, machine.shared / "next")

    machine.run(f"{manager.install} /shared/*.{format}")
    machine.run("java Spin 0.1 && test -z $(ls -A /var/lib/ringprof /dev/shm | grep -v :)", ALICE)
    assert "ringprof-dump" in machine.run("zcat /usr/share/man/man1/ringprof.1.gz").stdout.replace("\\", "")
    machine.run(f"echo 'window = 1s' >>{SETTINGS}")

    truth = machine.run("ringprof run exit.timeout=100s -- java Spin 1", BOB).facts()
    profile = Profile.parse(machine.run("ringprof dump --type cpu --format collapsed -o -", BOB).stdout)
    assert profile.under("Spin.hot") == pytest.approx(truth["hot"], rel=0.15)
    assert "Permission denied" in machine.run(f"ls /var/lib/ringprof/{BOB}", ALICE, check=False).stderr

    service = machine.start(f"echo pid=$$; JAVA_TOOL_OPTIONS=-agentpath:{AGENT} exec java PartlyBusy", ALICE)
    wait_until(lambda: count_windows(machine, ALICE), "the service's first window")
    upgrade = machine.run(f"{manager.install} /shared/next/*.{format}")
    assert "no longer start" not in upgrade.stderr
    assert NEXT in machine.run(f"{manager.version} ringprof").stdout
    assert machine.run(f"tail -n 1 {SETTINGS}").stdout == "window = 1s\n"

    def exporter():
        (status,) = machine.run("ringprof status --json", ALICE, check=False).json()["jvms"]
        return status["exporter_pid"]

    machine.run(f"kill -KILL {exporter()}", ALICE)
    service.wait_for("starting another")
    stored = count_windows(machine, ALICE)
    wait_until(lambda: count_windows(machine, ALICE) > stored, "a window from the next release's exporter")
    machine.run(f"cmp /proc/{exporter()}/exe /usr/lib/ringprof/ringprof-exporter")

    machine.run(f"echo JAVA_OPTS=-agentpath:{AGENT} >/etc/shop.env")
    warning = machine.run(f"{manager.remove} ringprof").stderr
    assert f"a JVM that names {AGENT} will no longer start" in warning
    assert "named in /etc/shop.env" in warning
    assert "loaded in process" in warning
    machine.run(f"test ! -e /usr/lib/ringprof -a ! -e /usr/bin/ringprof && grep 'window = 1s' {manager.kept_settings}")
    service.wait()
    assert count_windows(machine, ALICE) > stored
    if format == "deb":
        machine.run("dpkg --purge ringprof && test ! -e /etc/ringprof -a ! -e /var/lib/ringprof")


def test_the_deb_speaks_https_through_the_systems_libcurl(sandbox):
    folder = unpack_deb(sandbox.dir / "deb")
    programs = [folder / "bin/ringprof", *folder.glob("lib/ringprof/ringprof-exporter*")]
    assert len(programs) == 3
    assert not any(re.search(rb"OpenSSL \d|libcurl/\d", program.read_bytes()) for program in programs)

    authority = Certificate.issue(sandbox.dir, "authority")
    with Receiver(tls=Certificate.issue(sandbox.dir, "server", authority, "IP:127.0.0.1").serving()) as receiver:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.endpoint, "SSL_CERT_FILE": authority.pem, "LD_DEBUG": "files"}
        check = sandbox.start([programs[0], "check", "--send"], env | {"RINGPROF_OTLP_TIMEOUT": "100s"}).wait()
    assert len(receiver.windows()) == 1
    assert re.search(r"calling init: /(usr/)?lib/\S+/libcurl.so.4", check.stderr)


def test_every_package_has_the_same_jar(tmp_path):
    jar = (BUILD / "portable" / NATIVE / JAR.name).read_bytes()
    assert "ringprof/otel/SdkHook.class" in zipfile.ZipFile(io.BytesIO(jar)).namelist()
    folders = [unpack_tarball(tmp_path / arch, arch) for arch in ARCHES]
    folders.append(unpack_image(tmp_path / "image") / "rootfs/usr/lib/ringprof")
    output_of(folders[ARCHES.index(NATIVE)] / "ringprof", "install", tmp_path / "installed")
    folders.append(tmp_path / "installed")
    for deb in DIST.glob("*.deb"):
        output_of("dpkg-deb", "--extract", deb, tmp_path / deb.name)
        folders.append(tmp_path / deb.name / "usr/lib/ringprof")
    assert all((folder / JAR.name).read_bytes() == jar for folder in folders)
    digests = ["rpm", "--dbpath", tmp_path, "--query", "--queryformat", "[%{FILENAMES} %{FILEDIGESTS}\\n]", "--package"]
    listed = output_of(*digests, *DIST.glob("*.rpm")).splitlines()
    assert listed.count(f"/usr/lib/ringprof/{JAR.name} {hashlib.sha256(jar).hexdigest()}") == len(ARCHES)


def test_the_rpm_needs_only_what_rhel_8_has(tmp_path):
    needs = output_of("rpm", "--dbpath", tmp_path, "--query", "--requires", "--package", *DIST.glob("*.rpm"))
    glibc = (
        "libc.so.6(",
        "libdl.so.2(",
        "libpthread.so.0(",
        "librt.so.1(",
        "libm.so.6(",
        "ld-linux-",
        "rtld(GNU_HASH)",
    )
    rpm = ("rpmlib(CompressedFileNames)", "rpmlib(FileDigests)", "rpmlib(PayloadFilesHavePrefix)")
    others = {need for need in needs.splitlines() if not need.startswith((*glibc, *rpm, "/bin/sh", "config("))}
    assert others == {"libcurl.so.4()(64bit)"}
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)) <= 17


def test_lintian_finds_nothing():
    output_of("lintian", "--allow-root", "--fail-on", "error,warning", *DIST.glob("*.deb"), timeout=600)


def test_rpmlint_finds_nothing():
    output_of("rpmlint", "--strict", "--config", ROOT / "packaging/rpm/rpmlint.toml", *DIST.glob("*.rpm"), timeout=600)


def test_each_file_has_its_checksum():
    listed = {name: digest for digest, name in map(str.split, (DIST / "SHA256SUMS").read_text().splitlines())}
    files = [path for path in DIST.iterdir() if path.name != "SHA256SUMS"]
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
