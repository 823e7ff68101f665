"""Collections, against the JVM's own log of the same run."""

import re

import pytest

from harness.events import NO_SAMPLES, Events, seconds
from harness.processes import output_of

MIB = 1 << 20
NAMES = {
    "Serial": {"Young": "DefNew", "Full": "SerialOld"},
    "Parallel": {"Young": "ParallelScavenge", "Full": "ParallelOld"},
    "G1": {"Young": "G1New", "Full": "G1Full"},
}


class Run:
    def __init__(self, jvm, gc, heap="48m"):
        log = jvm.sandbox.new_path("gc")
        flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{gc}GC", f"-Xmx{heap}"]
        flags.append(f"-Xloggc:{log}" if jvm.jdk.version == 8 else f"-Xlog:gc,gc+phases:file={log}:tags")
        process = jvm.run("Churn", 120, settings=NO_SAMPLES, flags=flags, check=False)
        if "Unrecognized VM option" in process.stderr or "not supported" in process.stdout + process.stderr:
            pytest.skip(f"this JDK has no {gc}")
        assert process.returncode == 0 and process.stdout == "" and "ringprof:" not in process.stderr, process
        self.log = log.read_text()
        self.events = Events(jvm.sandbox)
        self.collections = {event["gcId"]: event for event in self.events["GarbageCollection"]}
        assert len(self.collections) == len(self.events["GarbageCollection"])
        self.heap = {(event["gcId"], event["when"]): event for event in self.events["GCHeapSummary"]}

    def sizes(self, gc_id):
        return self.heap[gc_id, "Before GC"]["heapUsed"], self.heap[gc_id, "After GC"]["heapUsed"]

    def check_pauses(self):
        """Every collection that ended has the pauses that the log gives for its id."""
        logged = re.findall(r"GC\((\d+)\) ((?:\w: )?Pause .*?) (?:\d+M->\S+ )?([\d.]+)ms", self.log)
        for gc_id, collection in self.collections.items():
            pauses = sorted((name, round(float(ms), 3)) for number, name, ms in logged if int(number) == gc_id)
            ours = [event for event in self.events["GCPhasePause"] if event["gcId"] == gc_id]
            assert sorted((event["name"], round(seconds(event["duration"]) * 1e3, 3)) for event in ours) == pauses
            assert seconds(collection["sumOfPauses"]) * 1e3 == pytest.approx(sum(ms for _, ms in pauses))
            assert seconds(collection["longestPause"]) * 1e3 == pytest.approx(max((ms for _, ms in pauses), default=0))


def check_jdk8(run, gc):
    # G1's concurrent thread prints in the middle of others' lines.
    log = re.sub(r"(?:[\d.]+: )?\[GC concurrent[^\]]*\]\n", "", run.log)
    logged = re.findall(r"\[(Full GC|GC)(?: pause)? \((.*?\)?)\)[^\d\n]*(\d+)([KM])->(\d+)([KM])", log)
    # Serial does not log a young collection that gives way to a full one, and we report the pair as one.
    assert len(run.collections) == len(logged) >= 5
    for gc_id, (kind, cause, before, before_unit, after, after_unit) in enumerate(logged):
        collection = run.collections[gc_id]
        assert collection["name"] == NAMES[gc]["Full" if kind == "Full GC" else "Young"]
        assert collection["cause"] == cause
        for ours, theirs, unit in zip(run.sizes(gc_id), (before, after), (before_unit, after_unit), strict=True):
            scale = 1024 if unit == "K" else MIB
            # G1 leaves out the region that is being allocated in.
            assert ours == pytest.approx(int(theirs) * scale, abs=2 * scale + (MIB if gc == "G1" else 0))


@pytest.mark.parametrize("gc", NAMES)
def test_stop_the_world_collections(jvm, gc):
    run = Run(jvm, gc)

    (configuration,) = run.events["GCConfiguration"]
    assert configuration["youngCollector"] == NAMES[gc]["Young"]
    assert run.events["GCHeapConfiguration"][0]["maxSize"] == 48 * MIB
    if jvm.jdk.version == 8:
        check_jdk8(run, gc)
        return
    logged = re.findall(r"GC\((\d+)\) Pause (Young|Full) (.*) (\d+)M->(\d+)M\((\d+)M\)", run.log)
    assert len(logged) >= 5
    for number, kind, remarks, before, after, committed in logged:
        collection = run.collections[int(number)]
        assert collection["name"] == NAMES[gc][kind]
        assert f"({collection['cause']})" in remarks and collection["cause"] not in ("Normal", "Mixed")
        assert run.sizes(int(number)) == (int(before) * MIB, int(after) * MIB)
        assert run.heap[int(number), "After GC"]["heapSpace"]["committedSize"] == int(committed) * MIB
    cycles = {gc_id for gc_id, collection in run.collections.items() if collection["name"] == "G1Old"}
    logged_cycles = [int(number) for number in re.findall(r"GC\((\d+)\) Concurrent \w* ?Cycle [\d.]+ms", run.log)]
    # The last may have ended after the JVM told its agents that it is exiting.
    assert set(logged_cycles[:-1]) <= cycles <= set(logged_cycles)
    assert len(run.collections) == len(logged) + len(cycles)
    assert "System.gc()" in {collection["cause"] for collection in run.collections.values()}
    run.check_pauses()
    if jvm.jdk.version >= 21 and gc == "G1":
        table = output_of(jvm.jdk.tool("jfr"), "view", "--width", 160, "gc", run.events.recording)
        rows = re.findall(r"^\d\d:\d\d:\d\d +(\d+) (?:(?:Young|Old) Garbage Collection|G1[A-Z])", table, re.MULTILINE)
        assert sorted(map(int, rows)) == sorted(run.collections), table


@pytest.mark.min_jdk(11)
def test_zgc(jvm):
    run = Run(jvm, "Z", heap="128m")

    logged = re.findall(r"GC\((\d+)\) (\w+) Collection \((.*?)\) (\d+)M\(\d+%\)->(\d+)M", run.log)
    last_explicit = max(i for i, line in enumerate(logged) if line[2] == "System.gc()")
    for i, (number, kind, cause, before, after) in enumerate(logged):
        if i <= last_explicit or int(number) in run.collections:
            collection = run.collections[int(number)]
            assert (collection["name"], collection["cause"]) == ("Z" if kind == "Garbage" else f"ZGC {kind}", cause)
            assert run.sizes(int(number)) == (int(before) * MIB, int(after) * MIB)
    assert len(run.collections) >= len(logged) - 2
    run.check_pauses()


@pytest.mark.min_jdk(11)
def test_shenandoah(jvm):
    run = Run(jvm, "Shenandoah", heap="64m")

    logged = sorted({int(number) for number in re.findall(r"GC\((\d+)\) Pause", run.log)})
    assert len(run.collections) >= 2
    assert set(logged[:-2]) <= set(run.collections) <= set(logged)
    assert "System.gc()" in {collection["cause"] for collection in run.collections.values()}
    for gc_id in run.collections:
        if sizes := re.findall(rf"GC\({gc_id}\) .* (\d+)M->(\d+)M", run.log):
            assert run.sizes(gc_id) == (int(sizes[0][0]) * MIB, int(sizes[-1][1]) * MIB)
    run.check_pauses()
