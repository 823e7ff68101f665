"""Runs in the guest. Takes OTLP/HTTP on loopback, and keeps each request of profiles as a file in /run/received."""

import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/profiles"):
            Path("/run/arriving").write_bytes(body)
            Path("/run/arriving").rename(f"/run/received/{time.monotonic_ns():020}")
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


server = HTTPServer(("127.0.0.1", 4318), Handler)
Path("/run/received").mkdir()
server.serve_forever()
