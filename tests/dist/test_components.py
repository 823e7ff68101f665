"""What is linked statically is listed, and its source comes with it."""

import hashlib
import json
import re
import tarfile
from pathlib import Path

import pytest

from artifacts import ARCHES, DIST, VERSION, kit, unpack_tarball
from harness import BUILD, ROOT

SOURCES = f"ringprof-{VERSION}-library-sources"
# Each archive that the linker may read, by the source package that it comes from.
ARCHIVES = {
    "capstone": "capstone",
    "cjson": "cjson",
    "curl": "curl",
    "elfutils": "elf",
    "glibc": r"c|c_nonshared|pthread_nonshared|dl|m|m-[\d.]+|mvec|pthread",
    "libiberty": "iberty",
    "libunwind": r"unwind(-\w+)?",
    "libyaml": "yaml",
    "libzstd": "zstd",
    "minizip": "minizip",
    "nghttp2": "nghttp2",
    "openssl": "ssl|crypto",
    "protobuf-c": "protobuf-c",
    "xz-utils": "lzma",
    "zlib": "z",
}


def libraries_of(name):
    """The versions by name, without the compiler's runtime."""
    listed = json.loads((DIST / f"ringprof-{VERSION}-{name}.cdx.json").read_text())
    assert listed["metadata"]["component"]["version"] == VERSION
    versions = {component["name"]: component["version"] for component in listed["components"]}
    (runtime,) = [name for name in versions if name.startswith("gcc-")]
    del versions[runtime]
    return versions


def linked_into(folder, arch):
    linked = {"xxhash"}  # from its header alone
    inputs = "".join(path.read_text() for path in folder.glob("*.inputs"))
    for path in {(ROOT / word).resolve() for word in re.findall(r"\S+/lib[^/\s]+\.a\b", inputs)}:
        if not path.name.startswith("libgcc"):
            assert path.is_relative_to(kit(arch).resolve()), "the kit has no source of it"
            linked |= {next((name for name, stems in ARCHIVES.items() if re.fullmatch(stems, path.stem[3:])), path)}
    return linked


@pytest.mark.parametrize("arch", ARCHES)
def test_the_lists_have_all_that_the_linker_read(tmp_path, arch):
    libraries = libraries_of(f"linux-{arch}")
    assert linked_into(BUILD / "portable" / arch, arch) == set(libraries)
    assert linked_into(BUILD / "portable" / arch / "system", arch) == set(libraries_of(f"deb-rpm-{arch}"))

    folder = unpack_tarball(tmp_path, arch)
    notices = (folder / "NOTICES").read_text()
    assert f"{SOURCES}.tar" in notices
    assert all(f"    {name} {version}\n" in notices for name, version in libraries.items())
    assert f"OpenSSL {libraries['openssl'].split('-')[0]} ".encode() in (folder / "ringprof-exporter").read_bytes()


def test_each_listed_library_has_its_whole_source_or_is_named_as_missing():
    with tarfile.open(DIST / f"{SOURCES}.tar") as archive:
        files = {Path(member.name).name: archive.extractfile(member).read() for member in archive if member.isfile()}
    missing = {tuple(line.split()) for line in files.pop("MISSING", b"").decode().splitlines()}
    libraries = {library for arch in ARCHES for library in libraries_of(f"linux-{arch}").items()}
    assert missing < libraries and not {name for name, _ in missing} & {"glibc", "elfutils", "libiberty"}
    wanted = set()
    for name, version in libraries - missing:
        control = f"{name}_{version.split(':')[-1]}.dsc"
        if name == "glibc" and control not in files:
            wanted.add(f"glibc-source_{version}_all.deb")
            continue
        parts = re.findall(r"^ ([0-9a-f]{64}) \d+ (\S+)$", files[control].decode(), re.MULTILINE)
        assert f"\nVersion: {version}\n" in files[control].decode()
        assert parts and all(hashlib.sha256(files[part]).hexdigest() == digest for digest, part in parts)
        wanted |= {control, *(part for _, part in parts)}
    assert wanted == set(files)


@pytest.mark.parametrize(("library", "status"), [("zlib", 0), ("elfutils", 1)])
def test_a_source_that_was_not_served_is_named(sandbox, library, status):
    folder = sandbox.dir / "kit"
    (folder / "sources").mkdir(parents=True)
    (folder / "sources/curl_1.dsc").touch()
    (folder / "unserved").write_text(f"{library} 1.0-1\n")
    done = sandbox.start([ROOT / "packaging/portable/pack-sources", VERSION, sandbox.dir, folder]).wait(check=False)
    assert done.returncode == status and f"did not serve the source of {library} 1.0-1" in done.stderr
    assert (sandbox.dir / f"{SOURCES}.tar").exists() == (status == 0)
