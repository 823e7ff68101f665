"""OTLP over gRPC, beside HTTP, with the real Collector."""

import pytest

from harness import wait_until
from harness.collector import Collector
from harness.receiver import Certificate, Receiver, Reply
from harness.throttler import Throttler
from test_otlp_collector import cpu_profile, totals_by_type

pytestmark = [pytest.mark.tool("collector"), pytest.mark.one_jdk]

OTLP = "OTEL_EXPORTER_OTLP_"
OTHER = {"grpc": "http/protobuf", "http/protobuf": "grpc"}


def start_collector(sandbox, tls):
    """Returns it, and the variables with which it is trusted."""
    if not tls:
        return Collector(sandbox), {}
    folder = sandbox.new_path("pki")
    folder.mkdir()
    ca = Certificate.issue(folder, "ca")
    server = Certificate.issue(folder, "server", ca, "IP:127.0.0.1")
    files = {"cert_file": str(server.pem), "key_file": str(server.key)}
    return Collector(sandbox, http={"tls": files}), {f"{OTLP}CERTIFICATE": ca.pem}


def record(jvm, env, windows=2, **settings):
    program = jvm.start(
        "EveryType", flags=["-Xmn8m"], env=env, settings={"window": "1s", "exit.timeout": "60s"} | settings
    )
    wait_until(lambda: len(jvm.sandbox.windows()) >= windows, "some windows")
    return program.wait()


def assert_all_arrived(sandbox, collector):
    collector.stop()
    sent = totals_by_type(collector.requests())
    collections = sandbox.events("jdk.GarbageCollection")

    assert not sandbox.windows(".unsent")
    assert cpu_profile(collector.requests()).total == sandbox.profile().total > 0
    for type, name in (("wall", "wall"), ("alloc", "alloc_space"), ("lock", "delay")):
        assert sent[name] == sandbox.profile(type).total > 0
    assert sum(log.get("eventName") == "ringprof.jvm.gc" for log in collector.items("logs")) == len(collections) > 0
    assert sum(metric["name"] == "ringprof.running" for metric in collector.items("metrics")) == len(sandbox.windows())


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "TLS"])
@pytest.mark.parametrize("protocol", OTHER)
def test_a_pods_variables_are_enough_for_all_three_signals(jvm, sandbox, protocol, tls):
    collector, env = start_collector(sandbox, tls)
    program = record(jvm, env | {f"{OTLP}ENDPOINT": collector.endpoint_for(protocol), f"{OTLP}PROTOCOL": protocol})

    assert not program.messages()
    assert_all_arrived(sandbox, collector)


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "TLS"])
@pytest.mark.parametrize("protocol", OTHER)
def test_the_other_protocols_port_gets_one_line_and_loses_nothing(jvm, sandbox, protocol, tls):
    collector, env = start_collector(sandbox, tls)
    env |= {f"{OTLP}ENDPOINT": collector.endpoint_for(OTHER[protocol]), f"{OTLP}PROTOCOL": protocol}
    check = sandbox.ringprof("check", "--send", env=env, check=False)
    (message,) = record(jvm, env).messages()

    assert check.returncode == 1 and "otlp.protocol" in check.stderr and "otlp.protocol" in message
    # Either cure will do.
    cure = {f"{OTLP}PROTOCOL": OTHER[protocol]} if tls else {f"{OTLP}ENDPOINT": collector.endpoint_for(protocol)}
    sandbox.ringprof("ship", env=env | cure)
    assert_all_arrived(sandbox, collector)


@pytest.mark.parametrize(
    ("mistake", "cure"), [("no CA", "otlp.ca"), ("no TLS", "https://"), ("a closed port", "its port")]
)
def test_other_mistakes_with_grpc_get_one_line_and_lose_nothing(jvm, sandbox, mistake, cure):
    collector, env = start_collector(sandbox, tls=True)
    env |= {f"{OTLP}ENDPOINT": collector.endpoint_for("grpc"), f"{OTLP}PROTOCOL": "grpc"}
    with Receiver(down=True) as nobody:
        wrong = {
            "no CA": {f"{OTLP}CERTIFICATE": None},
            "no TLS": {f"{OTLP}ENDPOINT": env[f"{OTLP}ENDPOINT"].replace("https", "http")},
            "a closed port": {f"{OTLP}ENDPOINT": nobody.endpoint},
        }[mistake]
        check = sandbox.ringprof("check", "--send", env=env | wrong, check=False)
        (message,) = record(jvm, env | wrong).messages()

    assert cure in check.stderr and cure in message
    sandbox.ringprof("ship", *["--redirect"] * (mistake == "a closed port"), env=env)
    assert_all_arrived(sandbox, collector)


@pytest.mark.parametrize("compression", ["gzip", "zstd", "none"])
def test_each_compression_is_taken(sandbox, collector, compression):
    env = {f"{OTLP}ENDPOINT": collector.endpoint_for("grpc"), f"{OTLP}PROTOCOL": "grpc"}
    sandbox.ringprof("check", "--send", env=env | {f"{OTLP}COMPRESSION": compression})

    assert "ringprof-check" in str(collector.wait_for(1))


class Relay(Collector):
    """Passes each call on at once, and gives the next server's answer in gRPC's terms."""

    def __init__(self, sandbox, onward):
        self._onward = onward
        super().__init__(sandbox)

    def _config(self):
        config = super()._config()
        at_once = {"sending_queue": {"enabled": False}, "retry_on_failure": {"enabled": False}}
        config["exporters"] = {"otlp_http": {"endpoint": self._onward, **at_once}}
        config["service"]["pipelines"] = {"profiles": {"receivers": ["otlp"], "exporters": ["otlp_http"]}}
        return config


def test_a_refused_call_waits_for_the_operator_and_other_signals_are_dropped(jvm, sandbox):
    """The Collector passes a 429 on without RetryInfo, which makes it final."""
    with Receiver() as backend:
        backend.answer = lambda request: None if backend.requests else Reply(429)
        env = {f"{OTLP}ENDPOINT": Relay(sandbox, backend.endpoint).endpoint_for("grpc"), f"{OTLP}PROTOCOL": "grpc"}
        refused, declined = record(jvm, env, windows=3).messages()
        assert "RESOURCE_EXHAUSTED" in refused and "takes no" in declined and "UNIMPLEMENTED" in declined
        assert backend.cpu_total() < sandbox.profile().total

        sandbox.ringprof("ship", env=env)
        assert backend.cpu_total() == sandbox.profile().total


def test_a_call_is_repeated_no_sooner_than_its_retry_info_says(jvm, sandbox):
    with Throttler(seconds=3) as backend:
        env = {f"{OTLP}ENDPOINT": backend.endpoint, f"{OTLP}PROTOCOL": "grpc"}
        program = jvm.start("EveryType", env=env, settings={"window": "1s", "exit.timeout": "60s"})
        (repeat,) = wait_until(
            lambda: [at for at, body in backend.calls[1:] if body == backend.calls[0][1]], "a repeat"
        )
        program.wait()

        assert repeat - backend.calls[0][0] >= 3
        assert "RESOURCE_EXHAUSTED" in program.messages()[0] and not sandbox.windows(".unsent")
