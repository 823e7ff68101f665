"""Many senders, and a backend that limits its rate as Pyroscope does."""

import shutil
import threading
import time
from collections import Counter

import pytest

from harness import wait_until
from harness.paths import RINGPROF
from harness.receiver import Receiver, Reply

pytestmark = pytest.mark.one_jdk


class PartTaker:
    """Decides about each profile of a request by itself, keeps those that fit, and heeds no id."""

    def __init__(self):
        self.kept = Counter()
        self.seen = self.refused = 0
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            refused = self.refused
            for profile in request.profiles:
                self.seen += 1
                if self.seen % 7 == 0:
                    self.refused += 1
                else:
                    self.kept[profile.type] += profile.total
            return Reply(429) if self.refused > refused else None


def record_an_outage(jvm, receiver, windows):
    jvm.sandbox.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.endpoint
    program = jvm.start("EveryType", settings={"window": "1s"})
    wait_until(lambda: len(jvm.sandbox.windows()) >= windows, "a backlog")
    program.wait()
    return len(jvm.sandbox.windows(".unsent"))


def copy_store(sandbox):
    return shutil.copytree(sandbox.store, sandbox.new_path("store"))


def test_eight_senders_totals_are_exact_although_requests_are_refused(jvm, sandbox):
    with Receiver(down=True) as receiver:
        record_an_outage(jvm, receiver, 2)
        stores = [copy_store(sandbox) for _ in range(8)]
        receiver.answer = backend = PartTaker()
        receiver.listen()
        senders = [sandbox.start([RINGPROF, "ship", "--follow", "--store", store]) for store in stores]
        wait_until(lambda: not any(list(store.glob("*/*.unsent")) for store in stores), "the backlogs to go")
        for sender in senders:
            sender.kill()

    assert backend.refused >= 8
    assert backend.kept["samples"] == 8 * sandbox.profile().total
    for type, name in (("wall", "wall"), ("alloc", "alloc_space"), ("lock", "delay")):
        assert backend.kept[name] == 8 * sandbox.profile(type).total > 0


def test_a_long_backlog_is_paced(jvm, sandbox):
    with Receiver(down=True) as receiver:
        record_an_outage(jvm, receiver, 1)
        # Under other services' folders, the same windows count as further ones.
        (folder,) = {path.parent for path in sandbox.windows()}
        for number in range(10):
            shutil.copytree(folder, sandbox.store / f"copy{number}")
        waiting = len(sandbox.windows(".unsent"))
        receiver.listen()
        started = time.monotonic()
        program = jvm.start("IdleCrowd", 0, 0, settings={"window": "10min"})
        wait_until(lambda: len(sandbox.windows(".unsent")) <= waiting - 8, "the first few")
        time.sleep(1)

        # Each further one is due a minute or more after the last.
        assert time.monotonic() - started > 60 or len(sandbox.windows(".unsent")) > max(0, waiting - 18)
        program.kill()
