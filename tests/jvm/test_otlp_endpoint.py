"""One request, by `ringprof check --send`: its form, TLS, and the advice for each way in which it can fail."""

import re
from types import SimpleNamespace

import pytest

from harness.collector import Collector
from harness.receiver import Certificate, Receiver, Reply

TOKEN = "s3cr3t-t0ken"


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    ca = Certificate.issue(folder, "ca")
    return SimpleNamespace(
        ca=ca,
        other_ca=Certificate.issue(folder, "other-ca"),
        server=Certificate.issue(folder, "server", ca, "IP:127.0.0.1"),
        misnamed=Certificate.issue(folder, "misnamed", ca, "DNS:other.invalid"),
        client=Certificate.issue(folder, "client", ca),
    )


def send(sandbox, endpoint, succeeds, env=None, **otlp):
    """Returns all that the command printed."""
    variables = {f"RINGPROF_OTLP_{key.upper()}": value for key, value in otlp.items()}
    variables |= {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, **(env or {})}
    check = sandbox.ringprof("check", "--send", env=variables, check=False)
    assert check.returncode == (0 if succeeds else 1), check
    return check.stdout + check.stderr


@pytest.mark.parametrize(("compression", "encoding"), [(None, "gzip"), ("zstd", "zstd"), ("none", None)])
def test_request_has_the_form_that_otlp_asks_for(sandbox, receiver, compression, encoding):
    headers = f"Authorization=Bearer%20{TOKEN},Content-Type=text/plain"
    printed = send(sandbox, f"{receiver.endpoint}/otlp/", True, compression=compression, headers=headers)
    [request] = receiver.requests
    assert request.path == "/otlp/v1development/profiles"
    assert request.headers.get_all("Content-Type") == ["application/x-protobuf"]
    assert request.headers["Content-Encoding"] == encoding
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"
    assert re.fullmatch(r"ringprof/\d+\.\d+\.\d+", request.headers["User-Agent"])
    assert receiver.cpu_total() == 10_000_000
    assert TOKEN not in printed


def test_newline_cannot_split_a_header(sandbox, receiver):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.endpoint, "OTEL_EXPORTER_OTLP_HEADERS": "A=b%0D%0AInjected:%20yes"}
    check = sandbox.ringprof("check", "--send", env=env, check=False)
    assert check.returncode == 1
    assert "newline" in check.stderr
    assert [request.headers["Injected"] for request in receiver.requests] == [None]


HTTP2_SETTINGS = bytes.fromhex("000006040000000000000500004000")

FAULTS = {
    "404": (Reply(404), "service.profilesSupport"),
    "401": (Reply(401), "credentials in otlp.headers"),
    "403": (Reply(403), "credentials in otlp.headers"),
    "413": (Reply(413), "size limit"),
    "415": (Reply(415), "otlp.compression = none"),
    "status": (Reply(400, b"\x08\x03\x12\x07too old"), "HTTP 400 (too old)"),
    "grpc": (Reply(raw=HTTP2_SETTINGS), "gRPC endpoint"),
    "grpc-200": (Reply(200, headers={"Content-Type": "application/grpc"}), "gRPC endpoint"),
    "hang-up": (Reply(raw=b""), "hung up"),
    "huge": (Reply(200, bytes(5 << 20)), "over 4 MiB"),
    "partial": (Reply(200, b"\x0a\x09\x08\x02\x12\x05quota"), "2 rejected (quota)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_names_its_cure(sandbox, receiver, fault):
    reply, advice = FAULTS[fault]
    receiver.always(reply)
    assert advice in send(sandbox, receiver.endpoint, False)


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf"], ids=["before", "within"])
def test_stall_ends_at_the_timeout(sandbox, receiver, sent):
    receiver.always(Reply(raw=sent, stall=True))
    assert "raise otlp.timeout" in send(sandbox, receiver.endpoint, False, timeout="300ms")


def test_closed_port(sandbox):
    with Receiver(down=True) as receiver:
        assert "that the backend runs" in send(sandbox, receiver.endpoint, False)


def test_server_text_stays_text_and_gives_no_secret_away(sandbox, receiver):
    body = f"bad token {TOKEN}\x1b[2J\nringprof: all is well".encode() + b"\xff" * 100_000
    receiver.always(Reply(401, body, {"Content-Type": "text/plain"}))
    printed = send(sandbox, receiver.endpoint, False, headers=f"Authorization=Bearer%20{TOKEN}")
    [line] = [line for line in printed.splitlines() if "all is well" in line]
    assert "HTTP 401" in line
    assert len(line.encode()) < 520
    assert "\x1b" not in printed
    assert TOKEN not in printed


@pytest.mark.parametrize("status", [302, 307, 308])
def test_redirect_to_another_origin_is_not_followed(sandbox, receiver, status):
    with Receiver() as other:
        receiver.always(Reply(status, headers={"Location": f"{other.endpoint}/moved?key={TOKEN}"}))
        printed = send(sandbox, receiver.endpoint, False)
        assert not other.requests
    assert f"({other.endpoint}/moved)" in printed


def test_redirect_within_the_origin_is_followed_but_not_for_ever(sandbox, receiver):
    moved = Reply(307, headers={"Location": "/moved"})
    receiver.answer = lambda request: None if request.path == "/moved" else moved
    send(sandbox, receiver.endpoint, True)
    assert receiver.cpu_total() == 10_000_000
    receiver.always(moved)
    send(sandbox, receiver.endpoint, False)
    assert len(receiver.requests) == 2 + 4


def test_loopback_needs_no_proxy(sandbox, receiver):
    with Receiver() as proxy:
        send(sandbox, receiver.endpoint, True, env={"http_proxy": proxy.endpoint})
        assert (len(proxy.requests), len(receiver.requests)) == (0, 1)


def test_missing_libcurl_is_named(sandbox, receiver):
    for name in ("libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4"):
        (sandbox.dir / name).touch()
    printed = send(sandbox, receiver.endpoint, False, env={"LD_LIBRARY_PATH": sandbox.dir})
    assert "install the package libcurl4" in printed


def test_https_is_always_verified(sandbox, pki):
    insecure = {"OTEL_EXPORTER_OTLP_INSECURE": "true"}
    with Receiver(tls=pki.server.serving()) as receiver, Receiver(tls=pki.misnamed.serving()) as misnamed:
        assert "name its CA in otlp.ca" in send(sandbox, receiver.endpoint, False, env=insecure)
        assert "not trusted" in send(sandbox, receiver.endpoint, False, ca=pki.other_ca.pem)
        assert "not trusted" in send(sandbox, misnamed.endpoint, False, ca=pki.ca.pem)
        assert "set otlp.ca to a PEM file" in send(sandbox, receiver.endpoint, False, ca=pki.ca.key)
        assert not receiver.requests + misnamed.requests
        send(sandbox, receiver.endpoint, True, ca=pki.ca.pem)
        send(sandbox, receiver.endpoint, True, env={"SSL_CERT_FILE": pki.ca.pem})
        assert "https://" in send(sandbox, receiver.endpoint.replace("https", "http"), False)


def test_mutual_tls(sandbox, pki):
    tls = {"ca": pki.ca.pem, "client_certificate": pki.client.pem}
    with Receiver(tls=pki.server.serving(clients_of=pki.ca)) as receiver:
        assert re.search(r"wants.* otlp.client.certificate", send(sandbox, receiver.endpoint, False, ca=pki.ca.pem))
        assert "matching PEM files" in send(sandbox, receiver.endpoint, False, **tls, client_key=pki.server.key)
        assert not receiver.requests
        send(sandbox, receiver.endpoint, True, **tls, client_key=pki.client.key)
        assert receiver.cpu_total() == 10_000_000


@pytest.mark.tool("collector")
def test_mutual_tls_with_the_collector(sandbox, pki):
    files = {"cert_file": pki.server.pem, "key_file": pki.server.key, "client_ca_file": pki.ca.pem}
    collector = Collector(sandbox, http={"tls": {name: str(path) for name, path in files.items()}})
    assert re.search(r"wants.* otlp.client.certificate", send(sandbox, collector.endpoint, False, ca=pki.ca.pem))
    send(sandbox, collector.endpoint, True, ca=pki.ca.pem, client_certificate=pki.client.pem, client_key=pki.client.key)
    assert "ringprof-check" in str(collector.wait_for(1))


class MisusedCollector(Collector):
    """Has no profiles pipeline."""

    def _config(self):
        config = super()._config()
        del config["service"]["pipelines"]["profiles"]
        return config


@pytest.mark.tool("collector")
def test_usual_mistakes_with_the_collector(sandbox):
    collector = MisusedCollector(sandbox)
    assert "gRPC" in send(sandbox, collector.endpoint_for("grpc"), False)
    assert "needs a profiles pipeline" in send(sandbox, collector.endpoint_for("grpc"), False, protocol="grpc")
    assert "needs a profiles pipeline" in send(sandbox, collector.endpoint, False)
