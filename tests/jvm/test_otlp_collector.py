"""What the real OpenTelemetry Collector makes of our windows."""

import base64
from collections import Counter

import pytest

from harness import Profile, jfr_events


def run(jvm, collector, seconds, settings):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint, "OTEL_SERVICE_NAME": "checkout"}
    process = jvm.run("Spin", seconds, settings={"exit.timeout": "30s", **settings}, env=env)
    assert not jvm.sandbox.windows(".unsent"), process
    collector.stop()
    return process, collector.requests()


def profiles_of(request):
    scopes = [scope for resource in request["resourceProfiles"] for scope in resource["scopeProfiles"]]
    return [profile for scope in scopes for profile in scope["profiles"]]


def stacks_of(tables, profile):
    """Of each of the profile's samples in turn."""
    strings = tables["stringTable"]
    functions = [strings[function.get("nameStrindex", 0)] for function in tables["functionTable"]]
    frames = [[functions[line["functionIndex"]] for line in at.get("lines", [])] for at in tables["locationTable"]]
    for sample in profile["samples"]:
        locations = tables["stackTable"][sample.get("stackIndex", 0)].get("locationIndices", [])
        yield tuple(reversed([name for location in locations for name in frames[location]]))


def cpu_profile(requests):
    stacks = Counter()
    for request in requests:
        tables = request["dictionary"]
        for profile in profiles_of(request):
            if tables["stringTable"][profile["sampleType"]["typeStrindex"]] == "samples":
                for sample, stack in zip(profile["samples"], stacks_of(tables, profile), strict=True):
                    stacks[stack] += sum(map(int, sample["values"])) * int(profile["period"])
    return Profile(stacks)


def totals_by_type(requests):
    totals = Counter()
    for request in requests:
        for profile in profiles_of(request):
            name = request["dictionary"]["stringTable"][profile["sampleType"]["typeStrindex"]]
            start = int(profile["timeUnixNano"])
            for sample in profile["samples"]:
                ((value,), (time,)) = sample["values"], sample["timestampsUnixNano"]
                assert start <= int(time) < start + int(profile["durationNano"])
                totals[name] += int(value)
    return totals


def payload(sandbox, requests, format):
    [profile] = [profile for request in requests for profile in profiles_of(request) if "originalPayload" in profile]
    assert profile["originalPayloadFormat"] == format
    path = sandbox.dir / f"payload.{format}"
    path.write_bytes(base64.b64decode(profile["originalPayload"]))
    return path


def test_hot_method_and_service_arrive(jvm, sandbox, collector):
    process, requests = run(jvm, collector, 1.5, {"window": "1s"})
    assert len(requests) >= 2
    for request in requests:
        # The Collector moves the resource's text into the dictionary.
        key, value = map(request["dictionary"]["stringTable"].index, ("service.name", "checkout"))
        attributes = request["resourceProfiles"][0]["resource"]["attributes"]
        assert {"keyStrindex": key, "value": {"stringValueStrindex": value}} in attributes
    profile = cpu_profile(requests)
    assert profile.under("Spin.main", "Spin.hot") == pytest.approx(process.facts()["hot"], rel=0.1)
    assert profile.total == sandbox.profile().total


def test_attached_jfr_opens_in_jfr(jvm, sandbox, collector):
    _, requests = run(jvm, collector, 0.3, {"window": "10min", "otlp.attach": "jfr", "otlp.compression": "zstd"})
    events = jfr_events(payload(sandbox, requests, "jfr"), "jdk.ExecutionSample")
    period = int(profiles_of(requests[0])[0]["period"])
    assert len(events) * period == cpu_profile(requests).total
    assert any(frame["method"]["name"] == "hot" for event in events for frame in event["stackTrace"]["frames"])


def test_attached_pprof_opens_in_pprof(jvm, sandbox, collector, pprof):
    _, requests = run(jvm, collector, 0.3, {"window": "10min", "otlp.attach": "pprof", "otlp.compression": "none"})
    attached = pprof.profile(payload(sandbox, requests, "pprof"))
    assert attached.under("Spin.hot") == cpu_profile(requests).under("Spin.hot") > 0
