"""Allocation samples, against what the program's thread says that it allocated."""

import pytest

from harness import native_library

# Neither a loaded machine nor the other sources may change the number of samples.
ALONE = {"cpu.enabled": False, "wall.enabled": False, "exit.timeout": "30s"}
FLAGS = ["-Xmx256m", "-XX:+UseG1GC"]
SITES = ("first", "second")


def samples(sandbox):
    return sandbox.events("jdk.ObjectAllocationSample", depth=1)


@pytest.mark.min_jdk(11)
@pytest.mark.parametrize(
    ("throttle", "lengths", "turn_kib"),
    [("2000/s", (100, 200_000), 256), ("256KiB", (40, 3_000_000), 1024)],
    ids=["rate", "bytes"],
)
def test_bytes_of_small_and_huge_objects_are_true(jvm, sandbox, figure, throttle, lengths, turn_kib):
    settings = ALONE | {"alloc.throttle": throttle}
    facts = jvm.run("Allocate", *lengths, turn_kib, 600, settings=settings, flags=FLAGS).facts()
    profile = sandbox.profile("alloc")
    ratios = [profile.under("Allocate.main", f"Allocate.{site}") / facts[f"{site}.bytes"] for site in SITES]
    figure(f"small {ratios[0]:.2f} and huge {ratios[1]:.2f} of the truth")
    assert ratios == pytest.approx([1, 1], rel=0.15)


@pytest.mark.min_jdk(11)
@pytest.mark.one_jdk
def test_a_burst_keeps_to_the_rate_and_its_total(jvm, sandbox):
    facts = jvm.run("Allocate", 500, 5000, 1024, 1500, settings=ALONE, flags=FLAGS).facts()
    events = [event for event in samples(sandbox) if site_of(event) in SITES]
    assert 20 < len(events) < 100 * (facts["elapsed"] / 1e9 + 1)
    total = facts["first.bytes"] + facts["second.bytes"]
    assert sum(event["weight"] for event in events) == pytest.approx(total, rel=0.15)
    assert {(site_of(event), event["objectClass"]["name"]) for event in events} == {("first", "[B"), ("second", "[J")}


@pytest.mark.soak
@pytest.mark.min_jdk(25)
def test_lasting_pressure_wastes_fewer_reports_and_keeps_the_totals(jvm, sandbox, figure):
    process = jvm.start("Allocate", 500, 5000, 1024, 100_000, settings=ALONE | {"window": "5s"}, flags=FLAGS)
    facts = process.wait(600).facts()
    profile = sandbox.profile("alloc")
    ratios = [profile.under(f"Allocate.{site}") / facts[f"{site}.bytes"] for site in SITES]
    counters = sandbox.counters()
    reports = counters["samples.alloc"] + counters["left_out.alloc"]
    each = (facts["first.bytes"] + facts["second.bytes"]) / reports / 2**20
    figure(f"{ratios[0]:.2f} and {ratios[1]:.2f} of the truth, with a report for each {each:.1f} MiB")
    assert ratios == pytest.approx([1, 1], rel=0.10)
    # The interval is 2 MiB at most for the first ten seconds.
    assert each > 2.1 or facts["elapsed"] < 15e9


def site_of(event):
    return event["stackTrace"]["frames"][0]["method"]["name"]


def test_off_means_off_whatever_the_throttle(jvm, sandbox):
    settings = ALONE | {"alloc.enabled": False, "alloc.throttle": "1KiB"}
    process = jvm.run("Allocate", 100, 1000, 64, 20, settings=settings)
    assert "ringprof:" not in process.stderr
    assert not samples(sandbox)


def test_jdk_8_says_that_it_is_unavailable_only_when_asked(jvm):
    assert "ringprof:" not in jvm.run("Allocate", 100, 1000, 64, 1, settings=ALONE).stderr
    asked = jvm.run("Allocate", 100, 1000, 64, 1, settings=ALONE | {"alloc.enabled": True})
    assert asked.stderr.count("unavailable on JDK 8") == (jvm.jdk.version == 8)


@pytest.mark.min_jdk(11)
@pytest.mark.one_jdk
def test_another_agent_keeps_the_heap_sampler(jvm, sandbox):
    other = f"-agentpath:{native_library('heap_sampler.c')}"
    process = jvm.run("Allocate", 100, 1000, 64, 20, settings=ALONE, flags=[other])
    [line] = [line for line in process.stderr.splitlines() if line.startswith("ringprof:")]
    assert "another agent" in line
    assert not samples(sandbox)


@pytest.mark.min_jdk(21)
@pytest.mark.one_jdk
def test_other_readers_agree_on_allocation_and_locks(jvm, sandbox, pprof, collector):
    settings = ALONE | {"alloc.throttle": "128KiB", "live.enabled": True, "otlp.endpoint": collector.endpoint}
    facts = jvm.run("Allocate", 40, 30_000, 256, 200, settings=settings, flags=FLAGS).facts()
    jvm.run("Contend", 50, settings=settings)
    jvm.run("ManySites", settings=settings)
    files = sandbox.windows(".pb.gz")
    objects = pprof.profile(*files, sample_type="alloc_objects", unit="count")
    for site in SITES:
        assert objects.under(f"Allocate.{site}") == pytest.approx(facts[f"{site}.objects"], rel=0.15)
    assert pprof.profile(*files, sample_type="alloc_space", unit="B").total == sandbox.profile("alloc").total
    assert pprof.profile(*files, sample_type="delay").total == sandbox.profile("lock").total
    assert pprof.profile(*files, sample_type="inuse_space", unit="B").under("ManySites.main") > 0

    recording = sandbox.recording()
    for view, site in [("allocation-by-site", "Allocate.first"), ("contention-by-site", "Contend.useMonitor")]:
        assert site in sandbox.start([jvm.jdk.tool("jfr"), "view", "--width", 200, view, recording]).wait().stdout

    collector.stop()
    types = {
        request["dictionary"]["stringTable"][profile["sampleType"]["typeStrindex"]]
        for request in collector.requests()
        for resource in request["resourceProfiles"]
        for scope in resource["scopeProfiles"]
        for profile in scope["profiles"]
    }
    assert types >= {"alloc_space", "alloc_objects", "inuse_space", "inuse_objects", "delay", "contentions"}
