"""The tarball, on other C libraries and in a root that holds next to nothing."""

import shutil
import subprocess

import pytest

from artifacts import ARCHES, NATIVE, VERSION, kit, unpack_deb, unpack_tarball
from harness import ROOT, system_jdk
from harness.build import program_classpath
from harness.processes import descendants, output_of
from harness.receiver import Certificate, Receiver
from roots import USER, java_root, start_container

# It has glibc 2.25's getentropy(), and a fortified call, which musl lacks.
UNPORTABLE = """
#include <stdio.h>
#include <unistd.h>
int Agent_OnLoad(int n) { char text[8]; return getentropy(text, 8) + snprintf(text, n, "%d", n); }
"""

FIPS_ONLY = """
openssl_conf = init
[init]
alg_section = algorithms
[algorithms]
default_properties = fips=yes
"""


def emulator(arch):
    return [] if arch == NATIVE else [f"qemu-{arch}"]


def load(library, libc, arch, folder):
    program = folder / "load_agent"
    output_of(kit(arch) / "cc-agent", "-o", program, ROOT / "tests/dist/load_agent.c", "-ldl")
    old = kit(arch) / "glibc/lib64"
    loader = [old / "ld-2.17.so", "--library-path", old] if libc == "glibc-2.17" else [kit(arch) / "musl"]
    return output_of(*emulator(arch), *loader, program, library).strip()


@pytest.mark.parametrize("libc", ["glibc-2.17", "musl"])
@pytest.mark.parametrize("arch", ARCHES)
def test_the_agent_loads(tmp_path, arch, libc):
    assert load(unpack_tarball(tmp_path, arch) / "libringprof.so", libc, arch, tmp_path) == "loaded"


def test_an_unportable_agent_is_noticed(tmp_path):
    source, library = tmp_path / "agent.c", tmp_path / "agent.so"
    source.write_text(UNPORTABLE)
    output_of("cc", "-shared", "-fPIC", "-O2", "-D_FORTIFY_SOURCE=2", "-o", library, source)
    assert "GLIBC_2.25" in load(library, "glibc-2.17", NATIVE, tmp_path)
    assert "__snprintf_chk" in load(library, "musl", NATIVE, tmp_path)
    check = subprocess.run([ROOT / "packaging/check-agent", "--portable", library], capture_output=True, text=True)
    assert check.returncode == 1
    assert "getentropy@GLIBC_2.25" in check.stderr


@pytest.mark.parametrize("arch", ARCHES)
def test_the_command_speaks_https_and_has_its_notices(sandbox, arch):
    folder = unpack_tarball(sandbox.dir, arch)
    authority = Certificate.issue(sandbox.dir, "authority")
    with Receiver(tls=Certificate.issue(sandbox.dir, "server", authority, "IP:127.0.0.1").serving()) as receiver:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.endpoint, "RINGPROF_OTLP_TIMEOUT": "100s"}
        command = [*emulator(arch), folder / "ringprof", "check", "--send"]
        assert "certificate" in sandbox.start(command, env).wait(check=False).stderr
        sandbox.start(command, {**env, "SSL_CERT_FILE": authority.pem}).wait()
    assert len(receiver.windows()) == 1
    notices = (folder / "NOTICES").read_text()
    assert all(f"======== {name}\n" in notices for name in ("glibc", "elfutils", "openssl", "curl", "libunwind"))


@pytest.mark.parametrize("foreign_settings", [False, True], ids=["bare", "foreign-settings"])
def test_pid_1_in_a_bare_root_delivers_over_https(sandbox, foreign_settings):
    authority = Certificate.issue(sandbox.dir, "authority")
    server = Certificate.issue(sandbox.dir, "server", authority, "IP:127.0.0.1,DNS:backend.test")
    mounts = {
        "/opt/any folder": unpack_tarball(sandbox.dir),
        "/app": program_classpath(system_jdk())[0],
        "/etc/pki/tls/certs/ca-bundle.crt": authority.pem,
    }
    # A static program that obeyed the last two could neither resolve the name nor speak TLS.
    foreign = {
        "/etc/hosts": "127.0.0.1 backend.test\n",
        "/etc/nsswitch.conf": "hosts: myhostname [UNAVAIL=return] files\n",
        "/usr/lib/ssl/openssl.cnf": FIPS_ONLY,
    }
    for inside, text in foreign.items() if foreign_settings else ():
        mounts[inside] = sandbox.new_path("file")
        mounts[inside].write_text(text)

    with Receiver(tls=server.serving()) as receiver:
        endpoint = receiver.endpoint.replace("127.0.0.1", "backend.test") if foreign_settings else receiver.endpoint
        env = {
            "JAVA_TOOL_OPTIONS": "'-agentpath:/opt/any folder/libringprof.so=window=1s,exit.timeout=100s'",
            "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        }
        command = ["/java/bin/java", "-cp", "/app", "BaseOnly", 1.5]
        jvm = start_container(sandbox, java_root(), command, env, mounts).wait()
    facts = jvm.facts()
    assert (facts["pid"], facts["uid"]) == (1, USER)
    assert receiver.cpu_total() >= 0.9 * facts["hot"], jvm
    assert any(b"BaseOnly.hot" in request.body for request in receiver.requests)
    assert receiver.requests[0].headers["User-Agent"] == f"ringprof/{VERSION}"


@pytest.mark.parametrize("package", ["tarball", "deb", "deb-without-loader"])
def test_record_from_the_host_brings_its_agent_into_a_bare_root(sandbox, package):
    folder = unpack_tarball(sandbox.dir) if package == "tarball" else unpack_deb(sandbox.dir / "deb") / "bin"
    temporary = sandbox.new_path("tmp")
    temporary.mkdir()
    mounts = {"/app": program_classpath(system_jdk())[0]}
    root, java = java_root(), ["/java/bin/java", "-cp", "/app", "BaseOnly", 600]
    if package == "deb-without-loader":
        # As in an image with another C library, programs of ours find no loader.
        root = sandbox.dir / "root"
        shutil.copytree(java_root() / "java", root / "java")
        shutil.copytree(java_root() / "lib64", root / "libc")
        loader = next((root / "libc").glob("ld-linux-*")).name
        output_of("patchelf", "--set-interpreter", f"/libc/{loader}", root / "java/bin/java")
    container = start_container(sandbox, root, java, {"LD_LIBRARY_PATH": "/libc"}, mounts, {"/tmp": temporary})
    container.wait_for("pid=")
    (pid,) = [process.pid for process in descendants() if process.parent == container.pid]

    assert "BaseOnly.hot" in sandbox.start([folder / "ringprof", "record", pid, "--for", "1s"]).wait().stdout
    (exporter,) = temporary.glob(".ringprof-agent-*/ringprof-exporter")
    assert ("INTERP" in output_of("readelf", "--program-headers", exporter)) == (package == "deb")
