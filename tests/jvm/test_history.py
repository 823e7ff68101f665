"""Two real exporters merge a store that is nearly full, and other people's readers still agree with us."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from harness import Jvm, Sandbox, jfr_events, system_jdk, wait_until

pytestmark = pytest.mark.one_jdk

MS = 1_000_000
WINDOWS = 20


def old(sandbox, suffix=".jfr.zst"):
    return sorted(sandbox.store.glob(f"old/*{suffix}"))


def is_merged(path):
    return re.search(r"-1\d{18}-", path.name)


def totals(sandbox):
    def total(type):
        return sandbox.ringprof("top", "--service", "old", "--type", type, "--json").json()["total"]

    return {type: total(type) for type in ("cpu", "wall")}


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """The sandbox, and the totals of the service `old` before it was merged."""
    with Sandbox(tmp_path_factory.mktemp("history")) as sandbox:
        # With no place for unwind tables, the store's size is that of its windows.
        sandbox.store.mkdir(mode=0o700)
        (sandbox.store / ".unwind").touch()
        jvm = Jvm(sandbox, system_jdk())
        program = jvm.start("Spin", 600, settings={"service.name": "old"})
        program.wait_for("ready")
        wait_until(lambda: sandbox.ringprof("top", check=False) and len(old(sandbox)) >= WINDOWS, "the windows")
        program.kill()
        sandbox.settle()
        before = totals(sandbox)
        size = sum(path.stat().st_blocks * 512 for path in old(sandbox, ""))

        settings = {"service.name": "new", "window": "10min", "retention.size": size * 13 // 10, "budget.cpu": "50%"}
        rivals = [jvm.start("Relay", settings=settings) for _ in range(2)]
        for rival in rivals:
            rival.wait_for("ready")
        # Exporters look at the store after a window, which this closes.
        sandbox.ringprof("top", "--service", "new", "--since", "1s", check=False)
        wait_until(lambda: any(map(is_merged, old(sandbox))), "a merge")
        for rival in rivals:
            rival.kill()
        sandbox.settle()
        yield sandbox, before


@pytest.fixture(scope="module")
def tidy_copy(merged):
    """An exporter may have ended between a merge and the removal of its parts, which only our own readers hide."""
    sandbox, _ = merged
    folder = sandbox.dir / "copy"
    folder.mkdir()
    ranges = [re.search(r"-1(\d{9})(\d{9})-|-((\d{6}))-", path.name) for path in old(sandbox)]
    spans = [tuple(int(number) for number in found.groups() if number) for found in ranges]
    for path, (first, last) in zip(old(sandbox), spans, strict=True):
        if not any(a <= first and last <= b and (a, b) != (first, last) for a, b in spans):
            for file in path.parent.glob(path.name.removesuffix("jfr.zst") + "*"):
                shutil.copy(file, folder)
    assert any(first < last for first, last in spans)
    return folder


def test_merging_changes_no_total(merged):
    sandbox, before = merged

    # A merged window has one CPU period, to which its total is rounded.
    assert totals(sandbox) == {"cpu": pytest.approx(before["cpu"], abs=30 * MS), "wall": before["wall"]}
    assert before["cpu"] > 300 * MS


def test_the_jdk_reads_merged_windows(merged, tidy_copy):
    sandbox, _ = merged

    def events(names, *files):
        return jfr_events(
            sandbox.start(["zstd", "-dc", *files]).wait().stdout_path.rename(sandbox.new_path("joined", ".jfr")), names
        )

    files = sorted(tidy_copy.glob("*.jfr.zst"))
    one = next(filter(is_merged, files))
    found = events("jdk.ExecutionSample,ringprof.Window", one)
    (period,) = (float(event["cpuPeriod"][2:-1]) * 1e9 for event in found if "cpuPeriod" in event)

    assert (len(found) - 1) * period == pytest.approx(sandbox.ringprof("top", one, "--json").json()["total"])
    assert [event["how"] for event in events("ringprof.JvmEnd", *files)] == ["killed"]


def test_pprof_reads_merged_windows(merged, tidy_copy, pprof):
    sandbox, before = merged
    files = sorted(tidy_copy.glob("*.pb.gz"))

    assert {type: pprof.profile(*files, sample_type=type).total for type in before} == totals(sandbox)


def test_status_says_how_far_back_the_store_goes(jvm, sandbox):
    jvm.start("Relay", settings={"service.name": "shop", "window": "1s"})
    window = wait_until(sandbox.windows, "a window")[0]
    earlier = datetime.now(UTC).replace(microsecond=0) - timedelta(days=3, hours=2, minutes=30)
    shutil.copy(window, window.with_name(f"{earlier:%Y%m%dT%H%M%S}.000Z-{'1' * 32}-000001-1000ms.jfr.zst"))

    assert sandbox.jvm_status()["store"]["oldest_epoch_ns"] // 1000 == pytest.approx(earlier.timestamp() * 1e6, abs=1)
    heading, row = sandbox.ringprof("status", check=False).stdout.splitlines()[:2]
    assert (heading.split()[-2], row.split()[-2]) == ("HISTORY", "3d2h")
