"""Events as logs and health as metrics: at the real Collector, and at backends that fail."""

import re
import signal
from collections import Counter

import pytest

from harness import ROOT, wait_until
from harness.collector import attributes_of
from harness.events import seconds
from harness.receiver import Receiver, Reply, pyroscope_services
from harness.tools import installed

pytestmark = pytest.mark.one_jdk

LOGS, METRICS = "/v1/logs", "/v1/metrics"
SMALL_HEAP = ["-XX:+UseSerialGC", "-Xmx32m"]
SAMPLES = ("cpu", "wall", "alloc", "lock")


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def start(jvm, backend, collections=2, env=None, flags=SMALL_HEAP, **settings):
    settings = {"window": "1s", "exit.timeout": "30s"} | {key.replace("_", "."): v for key, v in settings.items()}
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": backend.endpoint, **(env or {})}
    process = jvm.start("Collect", settings=settings, flags=flags, env=env)
    process.send_line(str(collections))
    process.wait_for("done")
    return process


def record(jvm, backend, **options):
    """One short run, of one window."""
    process = start(jvm, backend, window="10min", **options).wait()
    jvm.sandbox.settle()
    return process


def paths(receiver):
    return Counter(request.path for request in receiver.others)


def points(collector, name, label=None):
    """One series, in order of time."""
    found = [
        point
        for metric in collector.items("metrics")
        if metric["name"] == name
        for point in (metric.get("sum") or metric["gauge"])["dataPoints"]
        if label is None or label in attributes_of(point).values()
    ]
    return sorted(found, key=lambda point: int(point["timeUnixNano"]))


def latest(collector, name, label=None):
    point = (points(collector, name, label) or [{"asInt": -1}])[-1]
    return int(point["asInt"]) if "asInt" in point else point["asDouble"]


def named(logs, name):
    return [log for log in logs if log["eventName"] == f"ringprof.{name}"]


def of_type(events, name):
    return [event for event in events if event["@type"] == name]


def test_counts_agree_with_the_store_and_the_status(jvm, sandbox, collector):
    process = start(jvm, collector, 12, safepoint_slow="1ms")
    # With sampling off and no collection, the counts stand still, and windows go on.
    sandbox.config.write_text("".join(f"{source}.enabled = false\n" for source in SAMPLES))

    def settled():
        status = sandbox.jvm_status()
        taken = [latest(collector, "ringprof.samples.taken", source) for source in SAMPLES]
        logs, export = collector.items("logs"), status["export"]
        return (
            not status["cpu_period_ns"]
            and taken == [status["counters"][f"samples.{source}"] for source in SAMPLES]
            and len(named(logs, "jvm.gc")) == sum(process.facts().values())
            and export["logs"]["items_sent"] == len(logs)
            and export["metrics"]["sent"] == len(points(collector, "ringprof.uptime")) == status["store"]["windows"]
            and status
        )

    status = wait_until(settled, "the Collector and the status to agree")
    assert status["ok"] and status["samples"] > 0
    assert latest(collector, "ringprof.memory.usage", "ring_file") == next(sandbox.rings.glob("*.ring")).stat().st_size
    assert 0 < latest(collector, "ringprof.cpu.time", "exporter") <= status["counters"]["cost.exporter_ns"] / 1e9
    process.signal(signal.SIGKILL)
    process.wait(check=False)
    windows = sandbox.windows()
    events = sandbox.events("jdk.GarbageCollection,jdk.SafepointBegin,ringprof.Counter,ringprof.Window", depth=0)
    counters = Counter()
    for event in of_type(events, "ringprof.Counter"):
        counters[event["name"]] += event["value"]
    collector.stop()
    assert not sandbox.windows(".unsent") and not process.messages()

    logs = collector.items("logs")
    stored = {event["gcId"]: event for event in of_type(events, "jdk.GarbageCollection")}
    collections = [log["attributes"] for log in named(logs, "jvm.gc")]
    assert Counter(sent["jvm.gc.name"] for sent in collections) == +Counter(process.facts())
    assert sorted(sent["ringprof.gc.id"] for sent in collections) == sorted(stored)
    for sent in collections:
        assert sent["jvm.gc.cause"] == stored[sent["ringprof.gc.id"]]["cause"]
        assert sent["ringprof.gc.pause.total"] == pytest.approx(seconds(stored[sent["ringprof.gc.id"]]["sumOfPauses"]))
        assert 32 << 20 >= sent["ringprof.gc.heap.before"] >= sent["ringprof.gc.heap.after"]
    slow = named(logs, "jvm.safepoint.slow")
    assert len(slow) == sum(event["slow"] for event in of_type(events, "jdk.SafepointBegin")) > 0
    assert {(log["severityNumber"], log["severityText"]) for log in slow} == {(13, "WARN")}
    [end] = named(logs, "jvm.end")
    assert (end["attributes"]["ringprof.jvm.end"], end["severityText"]) == ("killed", "ERROR")
    assert len({log["attributes"]["log.record.uid"] for log in logs}) == len(logs)

    assert len(points(collector, "ringprof.uptime")) == len(windows)
    covered = sum(seconds(event["duration"]) for event in of_type(events, "ringprof.Window"))
    assert latest(collector, "ringprof.uptime") == pytest.approx(covered)
    assert [int(point["asInt"]) for point in points(collector, "ringprof.running")] == [1] * (len(windows) - 1) + [0]
    for source in SAMPLES:
        assert latest(collector, "ringprof.samples.taken", source) == counters[f"samples.{source}"]
    assert latest(collector, "ringprof.stacks.incomplete", "unfinished") == counters["stacks.unfinished"]
    assert latest(collector, "ringprof.samples.lost", "ring_full") == counters["lost.ring_full"]
    for component in ("agent", "exporter"):
        assert 50_000 < latest(collector, "ringprof.memory.usage", component) < 1 << 30
    metrics = collector.items("metrics")
    [taken, *_] = [metric for metric in metrics if metric["name"] == "ringprof.samples.taken"]
    assert (taken["unit"], taken["sum"]["aggregationTemporality"], taken["sum"]["isMonotonic"]) == ("{sample}", 2, True)
    assert len({point["startTimeUnixNano"] for point in points(collector, "ringprof.samples.taken")}) == 1
    assert all(metric["resource"] == metrics[0]["resource"] for metric in metrics)


def test_ship_sends_the_end_of_a_jvm_that_died_with_its_exporter(jvm, sandbox, collector):
    process = start(jvm, collector, window="10min")
    process.signal(signal.SIGSTOP)
    sandbox.start(["kill", "-KILL", *sandbox.exporters(), process.pid]).wait()
    process.wait(check=False)
    sandbox.settle()
    sandbox.ringprof("ship", env={"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint})
    collector.stop()
    logs = collector.items("logs")
    assert [log["attributes"]["ringprof.jvm.end"] for log in named(logs, "jvm.end")] == ["killed"]
    assert len(named(logs, "jvm.gc")) == len(sandbox.events("jdk.GarbageCollection")) >= 2
    assert latest(collector, "ringprof.samples.taken", "cpu") > 0


def test_a_full_code_cache_is_a_warning(jvm, sandbox, collector):
    flags = ["-XX:ReservedCodeCacheSize=4m", "-XX:-UseCodeCacheFlushing", "-Xcomp", "-XX:TieredStopAtLevel=3"]
    process = jvm.start("Eventful", settings={"otlp.endpoint": collector.endpoint, "exit.timeout": "30s"}, flags=flags)
    process.send_line("log list")
    # Without room for its adapters, the program may well fail.
    process.wait(check=False)
    stored = sandbox.events("jdk.CodeCacheFull")
    collector.stop()
    full = named(collector.items("logs"), "jvm.code_cache.full")
    assert len(full) == len(stored) > 0
    assert (full[0]["severityText"], full[0]["attributes"]["jvm.memory.pool.name"]) == ("WARN", "CodeCache")


def test_backend_of_profiles_alone_costs_one_line(jvm, sandbox, receiver):
    receiver.answer_others = lambda request: Reply(404, b"404 page not found", {"Content-Type": "text/plain"})
    process = start(jvm, receiver)
    wait_until(lambda: len(paths(receiver)) == 2)
    process.send_line("2")
    receiver.wait_for_windows(len(receiver.windows()) + 2)
    status = sandbox.jvm_status()
    process.wait()

    assert status["ok"] and status["export"]["logs"]["declined"] and status["export"]["metrics"]["declined"]
    assert not sandbox.windows(".unsent")
    assert paths(receiver) == {LOGS: 1, METRICS: 1}
    [line] = process.messages()
    assert "HTTP 404" in line
    assert (
        "takes no logs" in sandbox.ringprof("check", "--send", env={"RINGPROF_OTLP_ENDPOINT": receiver.endpoint}).stdout
    )


def test_only_the_signal_that_failed_goes_again(jvm, sandbox, receiver):
    later = Reply(503, headers={"Retry-After": "3600"})
    receiver.answer_others = lambda request: later if request.path == LOGS else None
    [line] = record(jvm, receiver).messages()
    assert LOGS in line and "HTTP 503" in line
    assert len(sandbox.windows(".unsent")) == 1

    receiver.answer_others = lambda request: None
    sandbox.ringprof("ship", env={"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.endpoint})
    first, second = [request.body for request in receiver.others if request.path == LOGS]
    assert first == second
    assert (len(receiver.windows()), paths(receiver)[METRICS], sandbox.windows(".unsent")) == (1, 1, [])
    assert not receiver.repeats()


def test_failures_of_one_server_reach_the_metrics_at_another(jvm, sandbox, collector):
    with Receiver(down=True) as down:
        process = start(jvm, collector, otlp_profiles_endpoint=f"{down.endpoint}/profiles")
        wait_until(lambda: latest(collector, "ringprof.export.backlog") >= 1, "a backlog in the metrics")
        wait_until(lambda: latest(collector, "ringprof.export.failures", "profiles") >= 1, "failures in the metrics")
        failed = latest(collector, "ringprof.export.failures", "profiles")
        assert failed <= sandbox.jvm_status()["export"]["profiles"]["failed_attempts"]
        assert latest(collector, "ringprof.export.failures", "metrics") == 0
        assert len(process.wait().messages()) == 1


def test_each_server_gets_its_own_headers_and_no_other(jvm, sandbox, receiver):
    with Receiver() as for_logs, Receiver() as for_metrics:
        env = {
            "RINGPROF_OTLP_HEADERS": "X-Key=profiles",
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": for_logs.endpoint + LOGS,
            "OTEL_EXPORTER_OTLP_LOGS_HEADERS": "X-Key=logs",
            "OTEL_EXPORTER_OTLP_LOGS_COMPRESSION": "none",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": for_metrics.endpoint + METRICS,
        }
        record(jvm, receiver, env=env)
    requests = [*receiver.requests, *receiver.others, *for_logs.others, *for_metrics.others]
    seen = [(request.headers["X-Key"], request.headers["Content-Encoding"]) for request in requests]
    assert seen == [("profiles", "gzip")] * len(receiver.requests) + [("logs", None), (None, "gzip")]
    assert len(receiver.windows()) == 1


@pytest.mark.parametrize("off", ["profiles", "logs", "metrics"])
def test_each_signal_can_be_turned_off(jvm, sandbox, receiver, off):
    record(jvm, receiver, env={f"OTEL_{off.upper()}_EXPORTER": "none"})
    sent = [request.path.rpartition("/")[2] for request in receiver.requests + receiver.others]
    assert list(dict.fromkeys(sent)) == [name for name in ("profiles", "logs", "metrics") if name != off]
    assert sandbox.windows() and not sandbox.windows(".unsent")


@pytest.mark.tool("collector")
def test_the_example_collector_forwards_every_signal(jvm, sandbox, receiver):
    # Its own metrics would take a fixed port.
    (sandbox.dir / "quiet.yaml").write_text("service: {telemetry: {metrics: {level: none}}}")
    files = [ROOT / "packaging/examples" / f"collector{part}.yaml" for part in ("", "-signals")] + ["quiet.yaml"]
    command = [installed("bin/collector", "go"), "--feature-gates=service.profilesSupport"]
    with Receiver() as others:
        env = {
            "LISTEN_ADDRESS": "127.0.0.1:0",
            "GRPC_LISTEN_ADDRESS": "localhost:0",
            "PYROSCOPE_URL": receiver.endpoint,
            "SIGNALS_URL": others.endpoint,
        }
        collector = sandbox.start([*command, *(f"--config=file:{file}" for file in files)], env)
        collector.wait_for("Everything is ready")
        [address] = re.findall(r"Starting HTTP server.*(127\.0\.0\.1:\d+)", collector.stderr)
        record(jvm, receiver, env={"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}"})
        wait_until(lambda: receiver.requests and paths(others) == {LOGS: 1, METRICS: 1}, "the forwarded signals")
    assert not receiver.others + others.requests
    assert {name for request in receiver.requests for name in pyroscope_services(request.body)} == {"Collect"}


@pytest.mark.soak
@pytest.mark.parametrize("gc", ["Serial", "Parallel", "G1", "Z", "Shenandoah"])
def test_collectors_have_the_names_of_their_beans(jvm, collector, gc):
    flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{gc}GC", "-Xmx64m"]
    if jvm.sandbox.start([jvm.jdk.java, *flags, "-version"]).wait(check=False).returncode:
        pytest.skip(f"this JDK has no {gc}")
    process = record(jvm, collector, collections=4, flags=flags)
    collector.stop()
    sent = {log["attributes"]["jvm.gc.name"] for log in named(collector.items("logs"), "jvm.gc")}
    # Older JDKs have no bean for G1's cycles.
    assert sent and sent - {"G1 Concurrent GC"} <= set(process.facts())
