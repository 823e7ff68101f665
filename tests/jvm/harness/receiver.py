"""An OTLP/HTTP receiver on loopback that fails on demand. For what a sound backend does, use the Collector."""

import contextlib
import gzip
import ssl
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self

from .processes import output_of, wait_until


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        shift, at = shift + 7, at + 1
        if data[at - 1] < 0x80:
            return value, at


def _fields(message: bytes) -> defaultdict[int, list[Any]]:
    """A protobuf message's values by field number."""
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        size, at = _varint(message, at) if key & 7 in (0, 2) else ({1: 8, 5: 4}[key & 7], at)
        fields[key >> 3].append(message[at : at + size] if key & 7 else size)
        at += size if key & 7 else 0
    return fields


def _numbers(values: list[int | bytes]) -> Iterator[int]:
    """A repeated field's integers, packed or not."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            number, at = _varint(value, at)
            yield number


class Received(NamedTuple):
    id: bytes
    start: int
    cpu: int  # nanoseconds; 0 in a profile of another type
    payload_format: bytes
    payload: bytes
    type: str
    total: int  # in nanoseconds for CPU time too


def _profiles(body: bytes) -> Iterator[Received]:
    request = _fields(body)
    strings = _fields(request[2][0])[5]
    for resource in request[1]:
        for scope in _fields(resource)[2]:
            for profile in map(_fields, _fields(scope)[2]):
                type = strings[_fields(profile[1][0])[1][0]].decode()
                total = sum(sum(_numbers(_fields(sample)[4])) for sample in profile[2])
                start, cpu = int.from_bytes(profile[3][0], "little"), (type == "samples") * total * profile[6][0]
                payload = b"".join(profile[9]), b"".join(profile[10])
                yield Received(profile[7][0], start, cpu, *payload, type, cpu or total)


def pyroscope_services(body: bytes) -> set[str]:
    """The services under which Pyroscope 2.2 would file a request. It fails where that would drop it.

    Pyroscope reads only the keys and values that stand in the resource itself, and not those in the table of strings.
    """
    request = _fields(body)
    tables = _fields(request[2][0])
    services = set()
    for resource in map(_fields, request[1]):
        labels = {}
        for pair in map(_fields, _fields(resource[1][0])[1]):
            value = _fields(pair[2][0])
            if value[1] or value[3]:
                labels[b"".join(pair[1])] = (value[1] or value[3])[0]
        assert b"" not in labels, "a label has no name"
        for sample in (_fields(row) for scope in resource[2] for item in _fields(scope)[2] for row in _fields(item)[2]):
            assert len(list(_numbers(sample[4]))) == 1, "a sample must have one value"
            attributes = (_fields(tables[6][index]) for index in _numbers(sample[2]))
            own = [_fields(each[2][0])[1][0] for each in attributes if tables[5][each[1][0]] == b"service.name"]
            services.add((own or [labels.get(b"service.name", b"unknown_service")])[0].decode())
    return services


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    raw: bytes | None = None  # sent in place of an HTTP reply; the connection then ends
    stall: bool = False  # after `raw`, stay silent and connected


STALL = Reply(raw=b"", stall=True)


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes  # decompressed
    client_port: int
    time: float = field(default_factory=time.monotonic)
    accepted: bool = False

    @property
    def profiles(self) -> list[Received]:
        return list(_profiles(self.body))

    @property
    def window(self) -> int:
        """The start of the window that it carries."""
        return self.profiles[0].start


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Receiver"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        elif self.headers["Content-Encoding"] == "zstd":
            body = subprocess.run(["zstd", "-dc"], input=body, capture_output=True, check=True).stdout
        request = Request(self.path, self.headers, body, self.client_address[1])
        with self.server.lock:
            is_other = self.path.endswith(("/v1/logs", "/v1/metrics"))
            reply = (self.server.answer_others if is_other else self.server.answer)(request) or Reply()
            request.accepted = reply.status == 200 and reply.raw is None
            (self.server.others if is_other else self.server.requests).append(request)
        if reply.raw is not None:
            self.wfile.write(reply.raw)
            self.close_connection = True
            self.server.closing.wait(None if reply.stall else 0)
            return
        self.send_response_only(reply.status)
        headers = {"Content-Type": "application/x-protobuf", "Content-Length": str(len(reply.body)), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Receiver(ThreadingHTTPServer):
    """`answer` decides each reply; None accepts. With `down`, the port refuses connections until `listen`.

    Logs and metrics are kept apart, in `others`, and `answer_others` decides about them.
    """

    def __init__(self, down: bool = False, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.bind(("127.0.0.1", 0))
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.socket.getsockname()[1]}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.answer: Callable[[Request], Reply | None] = lambda request: None
        self.requests: list[Request] = []
        self.answer_others: Callable[[Request], Reply | None] = lambda request: None
        self.others: list[Request] = []
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True)
        if not down:
            self.listen()

    def listen(self) -> None:
        self.server_activate()
        self._thread.start()

    def always(self, reply: Reply | None) -> None:
        self.answer = lambda request: reply

    def for_first_window(self, reply: Reply) -> None:
        """Gives this reply whenever the first window comes, and accepts all others."""
        self.answer = lambda request: reply if request.window == (self.requests or [request])[0].window else None

    def windows(self) -> list[int]:
        """The accepted ones, in the order of their arrival."""
        return list(dict.fromkeys(request.window for request in self.requests if request.accepted))

    def repeats(self) -> int:
        """How often a profile came that had come before."""
        ids = [profile.id for request in self.requests for profile in request.profiles]
        return len(ids) - len(set(ids))

    def wait_for_windows(self, count: int) -> None:
        wait_until(lambda: len(self.windows()) >= count, f"{count} windows at the receiver")

    def cpu_total(self) -> int:
        """Counts each profile id once."""
        accepted = [profile for request in self.requests if request.accepted for profile in request.profiles]
        return sum({profile.id: profile.cpu for profile in accepted}.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()


class Certificate(NamedTuple):
    pem: Path
    key: Path

    @classmethod
    def issue(cls, folder: Path, name: str, issuer: "Certificate | None" = None, names: str = "") -> "Certificate":
        """Without an issuer it is an authority. `names` is a subjectAltName."""
        made = cls(folder / f"{name}.pem", folder / f"{name}.key")
        options: list[object] = ["-subj", f"/CN={name}", "-days", 2, "-keyout", made.key, "-out", made.pem]
        if issuer:
            options += ["-CA", issuer.pem, "-CAkey", issuer.key, "-addext", "basicConstraints=CA:FALSE"]
        if names:
            options += ["-addext", f"subjectAltName={names}"]
        output_of("openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *options)
        return made

    def serving(self, clients_of: "Certificate | None" = None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.pem, self.key)
        if clients_of:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(clients_of.pem)
        return context
