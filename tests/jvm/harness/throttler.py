"""A gRPC server that puts off the first call with a RetryInfo, and takes the others. It speaks just enough HTTP/2."""

import base64
import socketserver
import threading
import time
from typing import Self

DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def _short(lead: int, data: bytes) -> bytes:
    """Under 127 bytes, protobuf's fields and HPACK's literals are spelled alike."""
    return bytes([lead, len(data)]) + data


def _status(seconds: int) -> bytes:
    retry_info = _short(0x0A, bytes([0x08, seconds]))
    return b"\x08\x08" + _short(
        0x1A, _short(0x0A, b"type.googleapis.com/google.rpc.RetryInfo") + _short(0x12, retry_info)
    )


class _Handler(socketserver.StreamRequestHandler):
    server: "Throttler"

    def handle(self) -> None:
        body = b""
        self.rfile.read(24)
        self.wfile.write(_frame(SETTINGS, 0, 0, b"\0\4\x40\0\0\0") + _frame(WINDOW_UPDATE, 0, 0, b"\x40\0\0\0"))
        while len(head := self.rfile.read(9)) == 9:
            kind, flags, payload = head[3], head[4], self.rfile.read(int.from_bytes(head[:3]))
            if kind == SETTINGS and not flags & ACK:
                self.wfile.write(_frame(SETTINGS, ACK, 0))
            body += payload if kind == DATA else b""
            if kind == DATA and flags & END_STREAM:
                self._answer(int.from_bytes(head[5:]), body)

    def _answer(self, stream: int, body: bytes) -> None:
        fields = {b":status": b"200", b"content-type": b"application/grpc", b"grpc-status": b"0"}
        if not self.server.calls:
            details = base64.b64encode(_status(self.server.seconds)).rstrip(b"=")
            fields |= {b"grpc-status": b"8", b"grpc-status-details-bin": details}
        self.server.calls.append((time.monotonic(), body))
        block = b"".join(_short(0, name) + bytes([len(value)]) + value for name, value in fields.items())
        self.wfile.write(_frame(HEADERS, END_STREAM | END_HEADERS, stream, block))


class Throttler(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, seconds: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seconds = seconds
        self.calls: list[tuple[float, bytes]] = []
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
