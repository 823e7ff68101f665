"""`code.enabled` and `ringprof asm`."""

import platform
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import wait_until
from harness.receiver import Receiver
from test_recovery import kill_both

SOURCE = (Path(__file__).parent / "programs/Xorshift.java").read_text().splitlines()
SETTINGS = {"code.enabled": "true", "cpu.throttle": "1ms", "budget.cpu": "100%", "window": "1s"}
# With -Xbatch, how soon code is compiled does not depend on how busy the machine is.
FLAGS = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Xorshift::apart"]

reads_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it looks for instructions of x86-64")


def line_of(remark):
    (number,) = (n for n, text in enumerate(SOURCE, 1) if text.endswith(f"// {remark}"))
    return number


def asm(sandbox, *args):
    sandbox.settle()
    return sandbox.ringprof("asm", "--json", "--limit", 0, *args).json()


def instructions(regions):
    return [row for region in regions for row in region["instructions"]]


def texts(regions):
    return " ".join(row["text"] or "" for row in instructions(regions))


def lines(row):
    return [(frame["method"], frame["line"]) for frame in row["frames"]]


def failure(sandbox, *args, status=1):
    process = sandbox.ringprof("asm", *args, check=False)
    assert (process.returncode, process.stdout) == (status, "")
    return process.stderr


@pytest.fixture(scope="module")
def ran(shared_jvm):
    # A first copy can be from before the JVM has bound a call, so that scenario lasts into another window.
    shared_jvm.run("Xorshift", 0.5, "spin", *["call"] * 3, "before", "after", settings=SETTINGS, flags=FLAGS)
    shared_jvm.sandbox.settle()
    return shared_jvm.sandbox


@reads_x86
def test_most_samples_of_a_xorshift_loop_are_on_its_shifts_and_xors_under_their_lines(ran, figure):
    regions = asm(ran, "Xorshift.spin")["regions"]
    shifts = {"0xd": "first", "7": "second", "0x11": "third"}
    seen, chain = Counter(), None
    for row in instructions(regions[:1]):
        name, *operands = (row["text"] or "?").replace(",", "").split()
        if name in ("shl", "shr"):
            chain = [("Xorshift.next", line_of(shifts[operands[-1]])), ("Xorshift.spin", line_of("call"))]
        if name in ("shl", "shr", "xor") and row["samples"]:
            # Each xor takes the result of the shift before it, and is of the same line.
            seen[lines(row) == chain] += row["share"]
    share = seen[True] / sum(region["share"] for region in regions)
    figure(f"{share:.0%} of the loop's samples")
    assert share > 0.6 and seen[False] < 0.05 * seen[True], seen
    assert (regions[0]["compiler"], regions[0]["tier"]) == ("c2", 4)


def test_shares_agree_with_the_profile(ran):
    profile, found = ran.profile(), asm(ran, "--frame", "Xorshift.spin")
    assert found["total"] == pytest.approx(profile.under("Xorshift.spin"), rel=0.05)
    assert sum(row["share"] for row in instructions(found["regions"])) == pytest.approx(found["kept_share"])
    assert found["kept_share"] > 0.9


@reads_x86
def test_calls_are_named_and_jumps_have_labels(ran):
    rows = instructions(asm(ran, "--whole", "^Xorshift.call$")["regions"][:1])
    called = {row["target"] for row in rows if (row["text"] or "").startswith("call")}
    assert {"Xorshift.apart", "os::javaTimeNanos"} <= called, called
    assert any("arraycopy" in (name or "") for name in called), called
    labels = {row["label"] for row in rows}
    assert any(row["text"].split()[-1] in labels for row in rows if (row["text"] or "").startswith("j"))


def test_a_stub_is_listed(ran):
    (region, *_) = asm(ran, "arraycopy")["regions"]
    assert (region["compiler"], region["compile_id"]) == ("stub", 0) and "mov" in texts([region])


@reads_x86
def test_a_recompiled_method_keeps_each_version_of_its_code(ran):
    found = asm(ran, "--whole", "Xorshift.change")["regions"]
    regions = [region for region in found if region["tier"] == 4 and region["samples"] >= 3]
    before = [region for region in regions if "0x2222223" not in texts([region])]
    after = [region for region in regions if "0x2222223" in texts([region])]
    assert "0x1111111" in texts(before)
    assert max(region["compile_id"] for region in before) < min(region["compile_id"] for region in after)
    assert sum(r["share"] for r in before) == pytest.approx(sum(r["share"] for r in after), rel=0.3)


def test_each_window_has_the_code_of_its_samples(ran):
    windows = [ran.ringprof("asm", "--json", path, check=False) for path in ran.windows()]
    found = [window.json() for window in windows if window.returncode == 0]
    assert len(found) >= 2
    for window in found:
        # One sample can fall on the other side of a seal from its code.
        assert (1 - window["kept_share"] - window["native_share"]) <= 0.03 + 1 / window["samples"], window


@pytest.mark.one_jdk
@reads_x86
def test_the_listing_reads_well(ran):
    text = ran.ringprof("asm", "-n", 1, "Xorshift.next").stdout
    assert re.search(r"^\d+\.\d\d% in Xorshift.spin, c2, tier 4, .*compilation \d+, at 0x", text, re.MULTILINE), text
    assert f"; Xorshift.next:{line_of('second')} < Xorshift.spin:{line_of('call')}\n" in text
    assert re.search(r"^ +\d+\.\d\d% +[0-9a-f]+  shl r\w+, 0xd$", text, re.MULTILINE), text
    assert any(f" {label}:\n" in text for label in re.findall(r"  j\w+ (L[0-9a-f]+)$", text, re.MULTILINE)), text
    assert "shlq $0xd, %r" in ran.ringprof("asm", "--syntax", "att", "Xorshift.next").stdout


@pytest.mark.one_jdk
def test_a_dump_keeps_the_code_and_other_formats_have_none(ran):
    assert asm(ran, ran.dump("jfr", type=None))["regions"] == asm(ran)["regions"]
    pieces = ran.events("ringprof.Code")
    spin = max((piece["bytes"] for piece in pieces if piece["method"]["name"] == "spin"), key=len)[:40]
    assert {event["compiler"] for event in pieces} >= {"c2", "stub"}
    for data in (ran.dump("otlp", type=None).read_bytes(), unzipped(ran)):
        assert b"Xorshift.spin" in data and spin.encode() not in data and bytes.fromhex(spin) not in data


def unzipped(sandbox):
    return sandbox.start(["gzip", "-dc", *sandbox.windows(".pb.gz")]).wait().stdout_path.read_bytes()


@pytest.mark.one_jdk
def test_other_readers_take_windows_with_code(ran, jmc, converter):
    recording = ran.recording()
    seen = jmc.profile(recording)
    assert seen.under("ringprof.CodeSample") == asm(ran)["samples"]
    assert seen.under("jdk.ExecutionSample") == converter.profile(recording, "--cpu").total > 0


@pytest.mark.one_jdk
@reads_x86
def test_a_period_or_a_filter_keeps_the_code_of_the_samples_that_are_left(ran):
    times = sorted(event["startTime"] for event in ran.events("ringprof.CodeSample", depth=2) if in_spin(event))
    late = asm(ran, "--since", times[-10], "Xorshift.spin")["regions"]
    assert 0 < sum(region["samples"] for region in late) <= 11 and "shl" in texts(late)
    assert {region["method"] for region in asm(ran, "--frame", "Xorshift.change")["regions"]} >= {"Xorshift.change"}
    assert "no sampled code" in failure(ran, "--frame", "Xorshift.change", "Xorshift.spin")


def in_spin(event):
    return any(frame["method"]["name"] == "spin" for frame in event["stackTrace"]["frames"])


@pytest.mark.one_jdk
def test_what_finds_nothing_says_why(ran):
    assert re.search('no sampled code is of "Nonesuch".*The hottest code is of .*Xorshift', failure(ran, "Nonesuch"))
    assert "left out all" in failure(ran, "--thread", "nonesuch")
    assert "no window is of the service" in failure(ran, "--service", "nonesuch")
    assert "--limit cannot be" in failure(ran, "--limit", "many", status=2)


@reads_x86
def test_the_interpreter_is_listed_by_bytecode(jvm, sandbox):
    jvm.run("Xorshift", 0.3, "spin", settings=SETTINGS, flags=["-Xint"])
    known = {
        "lxor": "xor rax, rdx",
        "lshl": "shl rax, cl",
        "lushr": "shr rax, cl",
        "lload_0": "[r14 - 8]",
        "lstore_0": "[r14 - 8]",
    }
    found = {r["method"].removeprefix("Interpreter: "): r for r in asm(sandbox, "--whole", "^Interpreter: ")["regions"]}
    assert known.keys() & found.keys(), found.keys()
    for name in known.keys() & found.keys():
        assert found[name]["compiler"] == "interpreter" and found[name]["instructions"][0]["offset"] == 0
        assert known[name] in texts([found[name]])


@pytest.mark.one_jdk
def test_code_that_is_unloaded_lends_nothing_to_its_successor(jvm, sandbox, figure):
    """Class N runs on a thread named N."""
    jvm.run("Unloading", 40, 25, settings=SETTINGS, flags=["-Xbatch", "-XX:+UseSerialGC", "-Xmx32m"])

    regions = asm(sandbox, "--whole", "Job0")["regions"]
    figure(f"{len(regions)} compilations at {len({region['address'] for region in regions})} addresses")
    jobs = {
        job: sandbox.ringprof("asm", "--thread", job, "Job0", check=False).stdout
        for job in (f"{n:05}" for n in range(10, 41, 3))
    }
    # So short a job can go without a sample in its compiled code.
    assert sum(map(bool, jobs.values())) > len(jobs) / 2
    for job, listing in jobs.items():
        assert set(re.findall(r"^(?:[\d.]+% in| +;) Unloading\$Job(\d+)", listing, re.MULTILINE)) == (
            {job} if listing else set()
        )


@pytest.mark.one_jdk
def test_the_window_that_otlp_carries_has_no_code(jvm, sandbox):
    with Receiver() as receiver:
        sending = {"otlp.endpoint": receiver.endpoint, "otlp.attach": "jfr", "window": "10min"}
        jvm.run("Xorshift", 0.2, "spin", settings=SETTINGS | sending, flags=FLAGS)
        code = "".join(row["bytes"] for row in instructions(asm(sandbox, "Xorshift.spin")["regions"][:1]))
        (payload,) = (profile.payload for sent in receiver.requests for profile in sent.profiles if profile.payload)

    assert code.encode()[:40] in sandbox.recording().read_bytes() and code.encode()[:40] not in payload
    (sandbox.dir / "sent.jfr").write_bytes(payload)
    assert "Xorshift.next" in sandbox.ringprof("top", sandbox.dir / "sent.jfr").stdout


@pytest.mark.one_jdk
@reads_x86
def test_it_can_be_turned_on_in_a_running_jvm_and_survives_a_kill(jvm, sandbox):
    program = jvm.start("Xorshift", 600, "spin", settings={"window": "10min"}, flags=FLAGS)
    wait_until(lambda: "Xorshift.next" in sandbox.ringprof("top", check=False).stdout, "samples")
    assert "set code.enabled = true" in failure(sandbox)

    sandbox.config.write_text("code.enabled = true\n")
    wait_until(lambda: sandbox.ringprof("asm", "Xorshift.spin", program.pid, check=False).returncode == 0, "code")
    for window in sandbox.store.glob("*/*"):
        window.unlink()
    wait_for_samples(sandbox, 20)
    kill_both(sandbox, program)
    sandbox.settle()
    sandbox.ringprof("ship")

    assert "shl" in texts(asm(sandbox, "Xorshift.spin")["regions"])


def wait_for_samples(sandbox, count):
    def taken():
        return sandbox.jvm_status()["counters"]["samples.cpu"]

    goal = taken() + count
    wait_until(lambda: taken() >= goal, "more samples")
