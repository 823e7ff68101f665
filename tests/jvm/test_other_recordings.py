"""Recordings by the JDK and async-profiler, in the shapes in which people keep them."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import zipfile

import pytest

from harness import RINGPROF, jfr_events

pytestmark = [pytest.mark.one_jdk, pytest.mark.min_jdk(11)]


def record(jvm, name):
    path = jvm.sandbox.dir / name
    jvm.run("MostlyIdlePool", 0.5, agent=None, flags=[f"-XX:StartFlightRecording=filename={path}"])
    return path


@pytest.fixture(scope="module")
def recording(shared_jvm):
    return record(shared_jvm, "jdk.jfr")


def top(sandbox, *args):
    return sandbox.ringprof("top", "--json", "-n", 0, *args).json()


def test_only_parks_for_a_lock_are_lock_waits(sandbox, recording, jdk):
    parked = {event["parkedClass"]["name"] for event in jfr_events(recording, "jdk.ThreadPark", jdk=jdk)}
    assert any(name.endswith("$ConditionObject") for name in parked)
    rows = top(sandbox, "--type", "lock", "--state", "parked", "--by", "classes", recording)["rows"]
    assert [row["name"] for row in rows] == ["java.util.concurrent.locks.ReentrantLock$NonfairSync"]


@pytest.mark.parametrize("type", ["cpu", "lock"])
def test_a_chunk_that_is_in_two_dumps_counts_once(sandbox, recording, type):
    joined = sandbox.dir / "joined.jfr"
    joined.write_bytes(2 * recording.read_bytes())
    once = top(sandbox, "--type", type, recording)
    assert top(sandbox, "--type", type, joined) == once
    assert top(sandbox, "--type", type, recording, joined) == once


def test_the_times_of_two_jvms_add_up(sandbox, shared_jvm, recording):
    """The second is moved to the start of the first, as if they had run side by side."""
    other = record(shared_jvm, "other.jfr")
    moved = bytearray(other.read_bytes())
    moved[32:40] = recording.read_bytes()[32:40]
    other.write_bytes(moved)
    apart = [top(sandbox, path)["seconds"] for path in (recording, other)]
    assert top(sandbox, recording, other)["seconds"] == pytest.approx(sum(apart))


def test_two_recorders_in_one_file_cover_their_time_once(jvm, async_profiler, converter):
    path = jvm.sandbox.dir / "sync.jfr"
    agent = f"-agentpath:{async_profiler}=start,event=ctimer,jfrsync=default,file={path}"
    jvm.run("MostlyIdlePool", 0.5, agent=None, flags=[agent])
    data, offset, periods = path.read_bytes(), 0, []
    while offset < len(data):
        size, _, _, start, duration = struct.unpack_from(">5q", data, offset + 8)
        periods.append((start, start + duration))
        offset += size
    whole = max(end for _, end in periods) - min(start for start, _ in periods)
    assert sum(end - start for start, end in periods) > whole + 0.4e9
    assert top(jvm.sandbox, path)["seconds"] == pytest.approx(whole / 1e9, abs=0.01)
    assert jvm.sandbox.profile("cpu", path).total == converter.profile(path, "--cpu").total * 10_000_000


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def as_jfr_1_0(chunk):
    """Gives the types the names that JDK 9 and 10 had for them, in a new copy of the metadata at the chunk's end."""
    stream = io.BytesIO(chunk)
    stream.seek(start := struct.unpack_from(">q", chunk, 24)[0])

    def number():
        value = shift = 0
        while (byte := stream.read(1)[0]) & 0x80 and shift < 56:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    size, *head, count = (number() for _ in range(6))
    body = b"".join(map(varint, [*head, count]))
    for _ in range(count):
        encoding = stream.read(1)[0]
        text = "".join(chr(number()) for _ in range(number() if encoding > 1 else 0))
        if text.startswith("jdk.") and not text.startswith("jdk.jfr."):
            text = "com.oracle." + text.replace("jdk.types.", "jfr.types.")
        body += b"\3" + varint(len(text.encode())) + text.encode()
    body += chunk[stream.tell() : start + size]
    old = bytearray(chunk + varint(len(body) + 3) + body)
    struct.pack_into(">HHq", old, 4, 1, 0, len(old))
    struct.pack_into(">q", old, 24, len(chunk))
    assert b"com.oracle.jdk.ExecutionSample" in old
    return old


@pytest.mark.parametrize("type", ["cpu", "lock"])
def test_jfr_1_0_reads_as_its_successor(sandbox, recording, type):
    old = sandbox.dir / "old.jfr"
    old.write_bytes(as_jfr_1_0(recording.read_bytes()))
    assert top(sandbox, "--type", type, old) == top(sandbox, "--type", type, recording)


def test_gzip_and_standard_input(sandbox, recording):
    data = recording.read_bytes()
    packed = sandbox.dir / "jdk.jfr.gz"
    packed.write_bytes(gzip.compress(data[:1000]) + gzip.compress(data[1000:]))
    expected = top(sandbox, recording)
    assert top(sandbox, packed) == expected
    command = [RINGPROF, "top", "--json", "-n", 0, "-"]
    with packed.open("rb") as file:
        assert sandbox.start(command, stdin=file).wait().json() == expected
    with subprocess.Popen(["cat", recording], stdout=subprocess.PIPE) as cat:
        assert sandbox.start(command, stdin=cat.stdout).wait().json() == expected
    # A page of differences reads each side twice.
    with packed.open("rb") as file:
        sandbox.start([RINGPROF, "diff", "-", recording, "--fail-over", "1%", "-o", "diff.html"], stdin=file).wait()


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("jdk.jfr", data)
    return out.getvalue()


def tarred(data):
    entry = tarfile.TarInfo("jdk.jfr")
    entry.size = len(data)
    return entry.tobuf() + data


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (zipped, "unzip -p FILE"),
        (lzma.compress, "xz -dc FILE | ringprof top -"),
        (bz2.compress, "bzip2 -dc FILE"),
        (lambda data: b"\x04\x22\x4d\x18" + data, "lz4 -dc FILE"),
        (tarred, "tar -xOf FILE"),
        (lambda data: gzip.compress(tarred(data)), "tar -xOf FILE"),
        (lambda data: gzip.compress(data)[:-9], "damaged or cut short"),
        (lambda data: gzip.compress(data[:4] + b"\0\0\0\11" + data[8:]), "JFR 0.9"),
    ],
)
def test_what_cannot_be_read_is_named(sandbox, recording, wrap, message):
    path = sandbox.dir / "wrapped.jfr"
    path.write_bytes(wrap(recording.read_bytes()))
    done = sandbox.ringprof("top", path, check=False)
    assert done.returncode == 1
    assert message in done.stderr
