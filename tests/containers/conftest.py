"""Tests in a guest with a real kernel, engine and init system. `make test-containers` runs them."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest

from artifacts import EXAMPLES, IMAGE, native_deb
from guest import FOLDER, Guest
from harness import Sandbox, native_library
from harness.build import cached, compile_java
from harness.jdks import pinned_jdk
from harness.processes import output_of
from pods import VOLUMES, Pod

HERE = Path(__file__).parent
PROGRAMS = [*sorted(HERE.glob("*.java")), HERE.parent / "jvm/programs/Spin.java"]
SUITES = ("trixie", "bookworm", "bullseye", "buster")

CLEAR_AWAY = f"""
podman rm --all --force --time=0
systemctl stop shop.service pod.slice || true
! mountpoint --quiet {VOLUMES}/ringprof-rings || umount {VOLUMES}/ringprof-rings
rm -rf {VOLUMES} /run/received/* /var/lib/ringprof/*
"""


def pytest_addoption(parser):
    parser.addoption("--kernels", default="newest,oldest", help="newest, oldest or both")


def pytest_generate_tests(metafunc):
    chosen = metafunc.config.option.kernels.split(",")
    metafunc.parametrize("booted", chosen, indirect=True, scope="session")


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        return item.callspec.params["booted"] == "newest" or item.get_closest_marker("each_kernel")

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for _, text in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {text}")


def fill_payload(folder):
    """The application's image is a jlink'd JDK with its libraries and app.jar: no shell, /tmp or passwd file."""
    jdk, root = pinned_jdk(21), folder / "app"
    classes = compile_java("guest", PROGRAMS, jdk, 21)
    modules = ["--add-modules", "java.management", "--no-header-files", "--no-man-pages", "--generate-cds-archive"]
    output_of(jdk.tool("jlink"), *modules, "--output", root / "java")
    (root / "java/lib/server/classes_nocoops.jsa").unlink()
    (root / "lib64").mkdir()
    needs = output_of("ldd", jdk.java, jdk.home / "lib/server/libjvm.so", jdk.home / "lib/libzip.so")
    for path in map(Path, set(re.findall(r"\s(/\S+) \(0x", needs))):
        if not (root / "java/lib" / path.name).exists():
            place = root / ("lib64" if path.name.startswith("ld-") else "lib")
            place.mkdir(exist_ok=True)
            shutil.copy(path, place)
    output_of(jdk.tool("jar"), "--create", "--main-class=Shop", "--file", root / "app.jar", "-C", classes, ".")
    shutil.copy(native_library(HERE / "waits.c"), folder)
    with tarfile.open(folder / "app.tar", "w") as archive:
        archive.add(root, ".")


@pytest.fixture(scope="session")
def payload(tmp_path_factory):
    sources = [Path(__file__), HERE / "waits.c", *PROGRAMS]
    folder = tmp_path_factory.mktemp("payload")
    shutil.copytree(cached("guest-payload", sources, pinned_jdk(21), fill_payload), folder, dirs_exist_ok=True)
    for path, name in ((IMAGE, "ringprof.tar"), (native_deb(), "ringprof.deb"), (HERE / "backend.py", "backend.py")):
        shutil.copy(path, folder / name)
    shutil.copy(EXAMPLES / "Dockerfile", folder)
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def booted(request, payload, tmp_path_factory):
    kernels = [path for suite in SUITES for path in FOLDER.glob(f"{suite}.vmlinuz")]
    if request.param == "oldest" and len(kernels) < 2:
        pytest.skip("the mirror serves no older release than Debian 13")
    with Sandbox(tmp_path_factory.mktemp("guest")) as sandbox:
        guest = Guest(sandbox, kernels[0 if request.param == "newest" else -1], payload)
        assert guest.run("ls /sys/class/net; stat -f -c %T /sys/fs/cgroup").stdout.split() == ["lo", "cgroup2fs"]
        guest.run("systemd-run --unit=backend python3 /payload/backend.py")
        guest.run("dpkg --install /payload/ringprof.deb")
        guest.wait("test -d /run/received")
        yield guest


@pytest.fixture(scope="session")
def images(booted):
    booted.run("podman load --input /payload/ringprof.tar")
    booted.run("podman import --change ENV=PATH=/java/bin /payload/app.tar checkout:latest")


@pytest.fixture
def guest(booted):
    yield booted
    booted.run(CLEAR_AWAY)


@pytest.fixture
def pod(guest, images):
    return Pod(guest)
