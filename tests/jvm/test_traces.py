"""Samples carry the span that their thread was in. The programs in traces/ spell that span's number in their stacks."""

import functools
import http.client
import math
import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from harness import AGENT, JAR, ROOT, Jvm, jfr_events, system_jdk, tools, wait_until
from harness.build import compile_java
from harness.jvm import agent_option
from test_otlp_collector import profiles_of, stacks_of
from test_virtual_threads import HEAPS, YIELD, heap_flags

pytestmark = pytest.mark.tool("maven", "pprof")

SOURCES = ROOT / "tests/jvm/traces"
FACTORS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93)
BITS = 24
CLIENTS = 6
FIRST_REQUEST = {"platform": 0, "virtual": 1_000_000}
# Without perf events the agent falls back to timers, which give fewer samples.
FAST = {
    "cpu.engine": "perf",
    "cpu.throttle": "1ms",
    "wall.throttle": "10ms",
    "alloc.throttle": "1000/s",
    "lock.throttle": "100us",
    "ring.size": "32MiB",
    "exit.timeout": "100s",
}
SHOP = {**FAST, "cpu.throttle": "4ms", "wall.throttle": "20ms", "alloc.throttle": "300/s"}
# A frame that is not inlined is never a guess.
EXACT = [f"-XX:CompileCommand={rule}" for rule in ("quiet", "dontinline,Spelled.*", "dontinline,Spans.outside")]
# On JDK 21, each virtual thread that waits for a monitor needs one.
CARRIERS = "-Djdk.virtualThreadScheduler.parallelism=6"
PPROF_TYPES = {"cpu": "cpu", "wall": "wall", "alloc": "alloc_space", "lock": "delay"}


class Sample(NamedTuple):
    stack: tuple[str, ...]
    value: int
    ids: tuple[str, str] | None
    is_blocked: bool = False

    @property
    def bits(self):
        return "".join({"Spelled.one": "1", "Spelled.zero": "0"}.get(frame, "") for frame in self.stack)

    @property
    def is_virtual(self):
        """During a GC pause, the frames that are on the heap are left out."""
        return self.stack[0] in ("jdk.internal.vm.Continuation.enter", "[continuation]")

    def may_be_of(self, number):
        """The stack may have been caught with only some of its bits."""
        whole = "Spelled.run" in self.stack
        return f"{number:0{BITS}b}".startswith(self.bits) if whole else self.bits in f"{number:0{BITS}b}"


def ids_of(number):
    words = [f"{number * factor % 2**64:016x}" for factor in FACTORS]
    return words[0] + words[1], words[2]


def number_of(ids):
    return int(ids[1], 16) * pow(FACTORS[2], -1, 2**64) % 2**64


def total(samples):
    return sum(sample.value for sample in samples)


def spans_classpath():
    sources = [SOURCES / f"{name}.java" for name in ("Spans", "Spelled", "OwnStorage")]
    sdk = tools.opentelemetry_sdk()
    return [compile_java("spans", sources, system_jdk(), 8, sdk), *sdk, JAR]


def start_spans(jvm, *scenarios, settings=FAST, flags=(), classpath=()):
    """Unlike Jvm.start(), it grants no native access. With `settings=None` there is no agent."""
    agent = [agent_option(settings)] if settings else []
    paths = ":".join(map(str, [*classpath, *spans_classpath()]))
    process = jvm.sandbox.start([jvm.jdk.java, *agent, *EXACT, *flags, "-cp", paths, "Spans", *scenarios])
    jvm.sandbox.jvms.append(process)
    return process


def read_samples(sandbox, type="cpu", files=None):
    """As pprof reads the stored profiles."""
    unit = "B" if type == "alloc" else "ns"
    options = ["-traces", f"-sample_index={PPROF_TYPES[type]}", f"-unit={unit}"]
    samples = []
    for trace in re.split(r"^-+\+-+\n", tools.Pprof().run(*options, *files or sandbox.windows(".pb.gz")), flags=re.M):
        if found := re.search(r"^ *([1-9]\d*)[a-zA-Z]*   (.*)", trace, flags=re.M | re.S):
            labels = dict(re.findall(r"^ *(trace_id|span_id): +(\w+)", trace, flags=re.M))
            stack = tuple(line.strip().removesuffix(" (inline)") for line in reversed(found[2].splitlines()))
            samples.append(Sample(stack, int(found[1]), (labels["trace_id"], labels["span_id"]) if labels else None))
    return samples


def assert_none_wrong(samples):
    for sample in (sample for sample in samples if sample.ids):
        assert sample.ids == ids_of(number_of(sample.ids)), f"torn: {sample}"
        assert sample.may_be_of(number_of(sample.ids)), f"another span's: {sample}"
        assert "Spans.outside" not in sample.stack, f"stale: {sample}"
        assert "java.util.concurrent.ForkJoinWorkerThread.run" not in sample.stack, f"a carrier's: {sample}"


def linked_share(samples):
    """Of the work that was done in a span."""
    inside = [sample for sample in samples if "Spelled.run" in sample.stack]
    assert inside
    return total(sample for sample in inside if sample.ids) / total(inside)


@pytest.fixture(scope="module")
def run(shared_jvm):
    virtual = ["virtual=12"] if shared_jvm.jdk.version >= 21 else []
    return start_spans(shared_jvm, "platform=12", *virtual, "naps", flags=[CARRIERS]).wait()


@pytest.fixture(scope="module")
def samples(shared_jvm, run):
    return {type: read_samples(shared_jvm.sandbox, type) for type in PPROF_TYPES}


@pytest.mark.parametrize("type", PPROF_TYPES)
def test_each_sample_has_its_own_span_or_none(jdk, samples, type):
    if type == "alloc" and jdk.version == 8:
        pytest.skip("JDK 8 has no allocation samples")
    assert_none_wrong(samples[type])
    assert linked_share(sample for sample in samples[type] if sample.stack[0] == "java.lang.Thread.run") == 1
    assert type == "lock" or any("Spans.outside" in sample.stack for sample in samples[type])


@pytest.mark.min_jdk(21)
@pytest.mark.parametrize("type", ["cpu", "alloc", "lock"])
def test_virtual_threads_have_theirs(samples, type):
    assert linked_share(sample for sample in samples[type] if sample.is_virtual) > 0.95


@pytest.mark.min_jdk(21)
def test_unmounted_ones_have_theirs_too(samples):
    assert linked_share(sample for sample in samples["wall"] if sample.stack[-1] == YIELD) == 1


def test_some_samples_fell_within_a_change_of_span(samples):
    assert any("ringprof.agent.ThreadContext.write" in sample.stack for sample in samples["cpu"])


def test_one_stack_is_shared_out_among_its_spans(run, samples):
    naps = Counter()
    for sample in samples["wall"]:
        if "Spans.nap" in sample.stack:
            naps[number_of(sample.ids) if sample.ids else 0] += sample.value
    assert naps == {number: pytest.approx(run.facts()[f"nap{number}"], rel=0.4) for number in range(4)}


def test_the_jvm_warns_of_nothing(run):
    assert run.stderr.splitlines() == [f"ringprof: {message}" for message in run.messages()]
    assert "WARNING" not in run.stdout


@pytest.mark.min_jdk(25)
def test_readers_of_jfr_take_linked_samples(shared_jvm, samples, jmc, converter):
    sandbox = shared_jvm.sandbox
    recording = sandbox.recording()
    details = jfr_events(recording, "ringprof.SampleDetail")
    in_pprof = {sample.ids for of_type in samples.values() for sample in of_type if sample.ids}
    assert {(event["traceId"], event["spanId"]) for event in details if event["spanId"]} == in_pprof
    period = math.gcd(*(sample.value for sample in samples["cpu"]))
    count = total(samples["cpu"]) // period
    assert converter.profile(recording, "--cpu").total == count
    assert sum(n for stack, n in jmc.profile(recording).stacks.items() if stack[0] == "jdk.ExecutionSample") == count


@pytest.mark.min_jdk(25)
def test_commands_select_a_trace_or_a_span(shared_jvm, samples):
    sandbox = shared_jvm.sandbox
    by_span = Counter()
    for sample in samples["cpu"]:
        by_span[sample.ids] += sample.value if sample.ids else 0
    ((trace, span), cpu), ((_, other_span), _) = by_span.most_common(2)
    for chosen in (["--trace", trace], ["--span", span.upper()], ["--trace", trace, "--span", span]):
        assert sandbox.profile("cpu", *chosen).total == cpu
        assert sandbox.ringprof("top", "--json", *chosen).json()["total"] == cpu
    dumped = read_samples(sandbox, files=[sandbox.dump("pprof", "--trace", trace)])
    assert {sample.ids for sample in dumped} == {(trace, span)}
    assert "Spans.nap" in sandbox.ringprof("explain", "--span", ids_of(1)[1]).stdout

    for command in (["top"], ["explain"], ["dump", "-o", "-", "--format", "collapsed"]):
        empty = sandbox.ringprof(*command, "--trace", trace, "--span", other_span, check=False)
        assert (empty.returncode, empty.stdout) == (1, "")
        assert "a short span may have had no sample" in empty.stderr
        misused = sandbox.ringprof(*command, "--trace", span, check=False)
        assert misused.returncode == 2
        assert "32 hexadecimal digits" in misused.stderr


@pytest.mark.one_jdk
def test_probes_have_links_too(jvm):
    start_spans(jvm, "naps", settings={"probe": "Spans.nap", "exit.timeout": "100s"}).wait()
    assert jvm.sandbox.profile("Spans.nap").total == 4
    assert [jvm.sandbox.profile("Spans.nap", "--span", ids_of(number)[1]).total for number in (1, 2, 3)] == [1, 1, 1]


def test_a_span_ends_when_a_pool_erases_the_threads_locals(jvm):
    opened = ["--add-opens=java.base/java.lang=ALL-UNNAMED"] if jvm.jdk.version > 8 else []
    start_spans(jvm, "erasing", settings={"cpu.throttle": "1ms", "exit.timeout": "100s"}, flags=opened).wait()
    samples = read_samples(jvm.sandbox)
    assert any("Spans.outside" in sample.stack for sample in samples)
    assert_none_wrong(samples)
    assert linked_share(samples) == 1


def check_heap(jvm, flags, figure):
    start_spans(jvm, "virtual=12", flags=[*flags, CARRIERS]).wait()
    samples = read_samples(jvm.sandbox)
    assert_none_wrong(samples)
    share = linked_share(sample for sample in samples if sample.is_virtual)
    figure(f"{share:.2%} of the virtual threads' work in spans is linked")
    assert share > 0.9


@pytest.mark.min_jdk(21)
def test_records_are_followed_while_the_collector_moves_them(jvm, figure):
    check_heap(jvm, heap_flags(jvm, "own"), figure)


@pytest.mark.soak
@pytest.mark.min_jdk(21)
@pytest.mark.parametrize("heap", [*HEAPS, "wide-classes"])
def test_records_are_found_in_every_kind_of_heap(jvm, heap, figure):
    check_heap(jvm, HEAPS.get(heap, ["-XX:-UseCompressedClassPointers", "-Xmx64m"]), figure)


@pytest.mark.soak
@pytest.mark.min_jdk(25)
def test_a_million_virtual_threads_in_spans_at_once(jvm, figure):
    start_spans(jvm, "multitude=1000000", settings={"exit.timeout": "100s"}, flags=["-Xmx3g"]).wait(600)
    samples = read_samples(jvm.sandbox)
    assert_none_wrong(samples)
    figure(f"{linked_share(samples):.2%} linked")
    assert linked_share(samples) > 0.99


@pytest.mark.one_jdk
@pytest.mark.parametrize(
    "settings", [None, {"enabled": False}, {"trace.enabled": False}], ids=["absent", "off", "no-links"]
)
def test_the_jar_does_nothing_unless_links_are_on(jvm, settings):
    process = start_spans(jvm, "platform=1", settings=settings, flags=["-verbose:class"]).wait()
    assert "storage ringprof.otel.LinkingStorage" in process.stdout
    assert "ringprof.agent.ThreadContext" not in process.stdout
    assert not process.stderr


@pytest.mark.one_jdk
@pytest.mark.parametrize(
    "members", ["", "public static boolean open(int protocol) { return false; }"], ids=["other-methods", "refusing"]
)
def test_the_jar_leaves_an_agent_of_another_protocol_alone(jvm, members):
    source = jvm.sandbox.dir / "ThreadContext.java"
    trap = "public static ThreadContext own() { Runtime.getRuntime().halt(3); return null; }"
    source.write_text(f"package ringprof.agent; public class ThreadContext {{ {members} {trap} }}")
    other = compile_java("other-agent", [source], system_jdk())
    assert not start_spans(jvm, "platform=1", settings=None, flags=[f"-Xbootclasspath/a:{other}"]).wait().stderr


@pytest.mark.one_jdk
@pytest.mark.parametrize("chosen", [False, True], ids=["alone", "chosen"])
def test_the_application_keeps_a_storage_of_its_own(jvm, chosen):
    services = jvm.sandbox.dir / "own/META-INF/services"
    services.mkdir(parents=True)
    (services / "io.opentelemetry.context.ContextStorageProvider").write_text("OwnStorage\n")
    flags = ["-Dio.opentelemetry.context.contextStorageProvider=OwnStorage"] if chosen else []
    process = start_spans(jvm, "platform=3", flags=flags, classpath=[jvm.sandbox.dir / "own"]).wait()
    assert process.facts()["own_attaches"] > 0
    samples = read_samples(jvm.sandbox)
    assert_none_wrong(samples)
    assert linked_share(samples) > 0.9


@pytest.mark.one_jdk
def test_links_begin_when_the_agent_is_attached(jvm):
    sandbox = jvm.sandbox
    process = start_spans(jvm, "pause", "platform=3", settings=None, flags=["-Xcheck:jni"])
    process.wait_for("paused")
    options = agent_option(FAST).partition("=")[2]
    sandbox.start(Jvm(sandbox, system_jdk()).command("Attach", process.pid, AGENT, options)).wait()
    process.send_line()
    process.wait()
    samples = read_samples(sandbox)
    assert_none_wrong(samples)
    assert linked_share(samples) > 0.9
    assert "WARNING in native method" not in process.stdout.partition("paused")[2]


def collected_samples(collector):
    """By sample type, from the profiles that the Collector has received."""
    samples = defaultdict(list)
    for request in collector.requests():
        tables = request["dictionary"]
        for profile in profiles_of(request):
            type = tables["stringTable"][profile["sampleType"]["typeStrindex"]]
            for sample, stack in zip(profile["samples"], stacks_of(tables, profile), strict=True):
                link = tables["linkTable"][sample.get("linkIndex", 0)]
                ids = (link["traceId"], link["spanId"]) if sample.get("linkIndex") else None
                values = [tables["attributeTable"][index]["value"] for index in sample.get("attributeIndices", [])]
                is_blocked = {"stringValue": "blocked"} in values
                samples[type].append(Sample(stack, sum(map(int, sample["values"])), ids, is_blocked))
    return samples


def shop(port, count, first):
    """Every third request is a quick one. Returns the classes of the threads that served them."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=100)
    threads = set()
    for number in range(first, first + count):
        connection.request("GET", f"/{'slow' if number % 3 else 'quick'}/{number}")
        threads.add(connection.getresponse().read().decode())
    connection.close()
    return threads


def check_shop(jvm, collector, flags, requests, figure):
    sources = [SOURCES / "Shop.java", SOURCES / "Spelled.java"]
    classpath = [compile_java("shop", sources, system_jdk(), 17, tools.tomcat()), *tools.tomcat()]
    env = {
        "OTEL_SERVICE_NAME": "shop",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint,
        "OTEL_BSP_SCHEDULE_DELAY": 200,
        "OTEL_JAVAAGENT_EXTENSIONS": JAR,
        **{f"OTEL_RESOURCE_PROVIDERS_{cloud}_ENABLED": "false" for cloud in ("AWS", "GCP", "AZURE")},
    }
    server = jvm.start("Shop", flags=[*flags, *EXACT], classpath=classpath, env=env, agent=None)
    server.wait_for("ready", timeout=600)
    for threads, first in FIRST_REQUEST.items():
        load = functools.partial(shop, int(server.facts()[threads]), requests)
        with ThreadPoolExecutor(CLIENTS) as clients:
            (served_by,) = set().union(*clients.map(load, range(first, first + CLIENTS * requests, requests)))
        assert (served_by == "java.lang.VirtualThread") == (threads == "virtual")
    wait_until(lambda: len(collector.items("traces")) == 2 * CLIENTS * requests, "a span for each request")
    server.wait()
    jvm.sandbox.settle()
    collector.stop()

    paths = {(span["traceId"], span["spanId"]): span["attributes"]["url.path"] for span in collector.items("traces")}
    assert all(span["attributes"]["pyroscope.profile.id"] == span["spanId"] for span in collector.items("traces"))
    endpoints = jvm.sandbox.ringprof("top", "--by", "endpoints", "--json").json()["rows"]
    assert {row["name"]: row["requests"] for row in endpoints if row["requests"]} == Counter(
        span["name"] for span in collector.items("traces")
    )
    collected = collected_samples(collector)
    for type in ("samples", "wall", "alloc_space", "delay"):
        for sample in (sample for sample in collected[type] if sample.ids):
            assert sample.may_be_of(int(paths[sample.ids].split("/")[2])), f"{paths[sample.ids]} has {sample}"
        for threads, frame in [("platform", "Shop.slow"), ("virtual", "Shop.slow"), ("platform", "Shop.slowInPool")]:
            handler = [sample for sample in collected[type] if frame in sample.stack]
            handler = [sample for sample in handler if sample.is_virtual == (threads == "virtual")]
            linked = [sample for sample in handler if sample.ids]
            assert all(paths[sample.ids].startswith("/slow/") for sample in linked)
            if type != "delay" or frame == "Shop.slow":
                share = total(linked) / total(handler)
                figure(f"{type} in {frame} on {threads} threads: {share:.2%} of {total(handler)} has its span")
                if (type, threads) == ("wall", "virtual"):
                    # One that is held by a GC pause has its record on a heap that cannot be read just then.
                    handler = [sample for sample in handler if sample.ids or not sample.is_blocked]
                assert total(linked) >= 0.99 * total(handler)


@pytest.mark.min_jdk(21)
@pytest.mark.one_jdk
def test_a_slow_endpoint_is_linked_to_the_spans_that_the_collector_has(jvm, collector, figure):
    """The tracer is named first, so it has started before ringprof does. The other flags shorten its start."""
    flags = [f"-javaagent:{tools.opentelemetry_agent()}", agent_option(SHOP), "-XX:TieredStopAtLevel=1"]
    flags += ["-Dotel.instrumentation.common.default-enabled=false"]
    flags += [f"-Dotel.instrumentation.{name}.enabled=true" for name in ("tomcat", "servlet", "executors")]
    check_shop(jvm, collector, flags, 20, figure)


@pytest.mark.soak
@pytest.mark.min_jdk(21)
def test_the_same_for_longer_with_all_of_the_tracers_defaults(jvm, collector, figure):
    check_shop(jvm, collector, [agent_option(SHOP), f"-javaagent:{tools.opentelemetry_agent()}"], 200, figure)
