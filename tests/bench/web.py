"""wrk's load on the web server, and the latencies that it saw."""

import array
import signal
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from harness import Process, Sandbox
from measures import MEDIAN_LATENCY, P99_LATENCY, P99_SPIKE, WORST_SPIKE, Measures
from trial import HERE

CONNECTIONS = 4
# Latencies are compared in slices of this many seconds. That of a window's end begins a little before it.
SLICE = 0.25
LEAD = 0.02


def p99(latencies: Sequence[float]) -> float:
    return sorted(latencies)[len(latencies) * 99 // 100]


class Wrk:
    def __init__(self, sandbox: Sandbox, server: Process) -> None:
        self.sandbox = sandbox
        load = ["--threads", CONNECTIONS, "--connections", CONNECTIONS, "--duration", "1h", "--timeout", "60s"]
        url = f"http://127.0.0.1:{server.facts()['port']:.0f}/"
        self.process = sandbox.start(["wrk", *load, "--script", HERE / "latency.lua", url])

    def stop(self, start: float, end: float) -> list[tuple[float, float]]:
        """When each request of the period was sent, and its latency."""
        self.process.signal(signal.SIGINT)
        assert "Socket errors" not in self.process.wait().stdout, self.process
        numbers = array.array("d", b"".join(path.read_bytes() for path in self.sandbox.dir.glob("latency-*")))
        assert min(numbers, default=0) >= 0, "the server gave a wrong reply"
        return [(sent, took) for sent, took in zip(numbers[::2], numbers[1::2], strict=True) if start <= sent < end]


def spikes(requests: list[tuple[float, float]], ends: list[float]) -> Measures:
    """Compares the slices at the windows' ends with the 90th percentile of the others. Above 1 is a spike."""
    at_ends: defaultdict[float, list[float]] = defaultdict(list)
    ordinary: defaultdict[float, list[float]] = defaultdict(list)
    for sent, took in requests:
        if end := next((end for end in ends if 0 <= sent - end + LEAD < SLICE), None):
            at_ends[end].append(took)
        else:
            ordinary[sent // SLICE].append(took)
    if not at_ends or not ordinary:
        return {}

    def ratio(statistic: Callable[[Sequence[float]], float]) -> float:
        bad = sorted(map(statistic, ordinary.values()))[len(ordinary) * 9 // 10]
        return statistics.fmean(map(statistic, at_ends.values())) / bad

    return {P99_SPIKE: ratio(p99), WORST_SPIKE: ratio(max)}


def latencies(requests: list[tuple[float, float]], ends: list[float]) -> Measures:
    micros = [took * 1e6 for _, took in requests]
    if not micros:
        return {}
    return {MEDIAN_LATENCY: statistics.median(micros), P99_LATENCY: p99(micros), **spikes(requests, ends)}
