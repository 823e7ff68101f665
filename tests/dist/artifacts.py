"""Where the packages are, and what they were made from."""

import platform
import re
from pathlib import Path

from harness import BUILD, ROOT
from harness.paths import TOOLS
from harness.processes import output_of

DIST = BUILD / "dist"
EXAMPLES = ROOT / "packaging/examples"
VERSION = re.findall(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[0]
NATIVE = platform.machine()
ARCHES = [arch for arch in ("x86_64", "aarch64") if arch == NATIVE or any(DIST.glob(f"*{arch}*"))]
IMAGE = DIST / f"ringprof-{VERSION}-linux-{NATIVE}.oci.tar"


def kit(arch: str = NATIVE) -> Path:
    return TOOLS / "portable" / arch


def unpack_tarball(folder: Path, arch: str = NATIVE) -> Path:
    name = f"ringprof-{VERSION}-linux-{arch}"
    folder.mkdir(parents=True, exist_ok=True)
    output_of("tar", "-xzf", DIST / f"{name}.tar.gz", "-C", folder)
    return folder / name


def native_deb() -> Path:
    return DIST / f"ringprof_{VERSION}_{output_of('dpkg', '--print-architecture').strip()}.deb"


def unpack_deb(folder: Path) -> Path:
    """Returns its /usr."""
    output_of("dpkg-deb", "--extract", native_deb(), folder)
    return folder / "usr"


def unpack_image(folder: Path) -> Path:
    """Returns a runtime bundle, made by umoci: rootfs/ and config.json."""
    (folder / "layout").mkdir(parents=True)
    output_of("tar", "-xf", IMAGE, "-C", folder / "layout")
    output_of("umoci", "unpack", "--rootless", "--image", f"{folder}/layout:{VERSION}", folder / "bundle")
    return folder / "bundle"
