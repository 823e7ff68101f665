"""A profiled JVM, and a backend that fails."""

import email.utils
import re
import signal
import time
from pathlib import Path

import pytest

from harness import RINGPROF, wait_until
from harness.receiver import STALL, Receiver, Reply

pytestmark = pytest.mark.one_jdk


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def down():
    with Receiver(down=True) as receiver:
        yield receiver


def aimed_at(receiver, **variables):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver and receiver.endpoint, **variables}


def start(jvm, receiver, env=None, **settings):
    settings = {"window": "1s", "exit.timeout": "30s"} | {key.replace("_", "."): v for key, v in settings.items()}
    return jvm.start("PartlyBusy", settings=settings, env=aimed_at(receiver, **(env or {})))


def record(jvm, receiver, **variables):
    """One short run, of one window."""
    process = jvm.run(
        "Spin", 0.1, settings={"window": "10min", "exit.timeout": "30s"}, env=aimed_at(receiver, **variables)
    )
    jvm.sandbox.settle()
    return process


def said(process):
    """The lines about sending."""
    return re.findall(r"^ringprof: .*(?:profiles|backlog|send).*", process.stderr, re.MULTILINE)


def unsent(sandbox):
    return sandbox.windows(".unsent")


def wait_for_stored(sandbox, count):
    wait_until(lambda: len(sandbox.windows()) >= count, f"{count} windows in the store")


def assert_all_arrived(sandbox, receiver):
    assert not unsent(sandbox)
    assert receiver.cpu_total() == sandbox.profile().total > 0


def test_outage_that_spans_a_restart_loses_nothing(jvm, sandbox, down):
    first = start(jvm, down)
    wait_for_stored(sandbox, 3)
    first.wait()
    backlog = len(unsent(sandbox))
    assert backlog >= 3
    [line] = said(first)
    assert "no connection" in line

    second = start(jvm, down)
    second.wait_for("no connection")
    # The backend comes back, and loses its first replies.
    down.answer = lambda request: Reply(raw=b"") if len(down.requests) < 2 else None
    down.listen()
    second.wait_for("works again")
    down.wait_for_windows(backlog + 1)
    second.wait()

    assert_all_arrived(sandbox, down)
    assert len(down.windows()) >= len(sandbox.windows()) - 2  # each run's last may be too short for a sample
    assert down.requests[0].body in [request.body for request in down.requests if request.accepted]


def test_fresh_window_goes_before_the_backlog(jvm, sandbox, receiver):
    def answer(request):
        seen = {earlier.window for earlier in receiver.requests}
        # Retry-After keeps the backlog back, until a fresh window shows that the backend is well.
        return Reply(503, headers={"Retry-After": "1"}) if len(seen | {request.window}) < 3 else None

    receiver.answer = answer
    process = start(jvm, receiver)
    receiver.wait_for_windows(3)
    process.wait()
    assert receiver.windows()[0] > receiver.requests[0].window
    assert_all_arrived(sandbox, receiver)
    assert len(said(process)) == 2


def test_sound_backend_gets_each_window_once_over_one_connection(jvm, sandbox, receiver):
    process = start(jvm, receiver)
    receiver.wait_for_windows(2)
    process.wait()
    assert_all_arrived(sandbox, receiver)
    assert not receiver.repeats()
    assert len({request.client_port for request in receiver.requests}) == 1
    assert not said(process)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_kept(jvm, sandbox, receiver, form):
    # The server's clock is years behind ours.
    then = {
        "Date": email.utils.formatdate(1e9, usegmt=True),
        "Retry-After": email.utils.formatdate(1e9 + 2, usegmt=True),
    }
    reply = Reply(429, headers={"Retry-After": "2"}) if form == "seconds" else Reply(503, headers=then)
    receiver.answer = lambda request: None if receiver.requests else reply
    record(jvm, receiver)
    first, second, *_ = receiver.requests
    assert second.time - first.time >= 2
    assert [request.body for request in receiver.requests].count(first.body) == 2 and receiver.repeats() == 1
    assert_all_arrived(sandbox, receiver)


FINAL = {
    "400": Reply(400, b"too old", {"Content-Type": "text/plain"}),
    "partial": Reply(200, b"\x0a\x0b\x08\x01\x12\x07too old"),
}


@pytest.mark.parametrize("refusal", FINAL)
def test_refused_window_is_not_sent_again(jvm, sandbox, receiver, refusal):
    receiver.for_first_window(FINAL[refusal])
    process = start(jvm, receiver)
    receiver.wait_for_windows(3)
    process.wait()
    assert not receiver.repeats()
    assert len(unsent(sandbox)) == (refusal == "400")
    [line] = said(process)
    assert "too old" in line


REFUSALS = {str(status): Reply(status) for status in (400, 401, 404, 500)} | {
    "login": Reply(200, b"<html>Log in</html>", {"Content-Type": "text/html"})
}


@pytest.mark.parametrize("refusal", REFUSALS)
def test_refusals_lose_nothing_and_ship_delivers_it_once(jvm, sandbox, down, refusal):
    for _ in range(3):
        record(jvm, down)
    down.answer = down.answer_others = lambda request: REFUSALS[refusal]
    down.listen()
    [line] = record(jvm, down).messages()
    assert "ringprof ship" in line
    # The new window, and before it one of the backlog.
    assert len({request.window for request in down.requests}) <= 2
    assert sandbox.ringprof("ship", env=aimed_at(down), check=False).returncode == 1
    assert len(unsent(sandbox)) == 4

    down.requests.clear()
    down.others.clear()
    down.answer = down.answer_others = lambda request: None
    for _ in range(2):
        sandbox.ringprof("ship", env=aimed_at(down))
    assert_all_arrived(sandbox, down)
    assert len(down.windows()) == 4 and not down.repeats()
    assert sum(request.path == "/v1/metrics" for request in down.others) == 4


def test_backlog_follows_the_first_accepted_window_and_refused_ones_do_not(jvm, sandbox, down):
    for _ in range(3):
        record(jvm, down)
    down.always(Reply(401))
    down.listen()
    process = start(jvm, down)
    wait_until(lambda: len(down.requests) >= 2)
    down.always(None)
    down.wait_for_windows(3)
    process.wait()
    refused = {request.window for request in down.requests if not request.accepted}
    assert len(unsent(sandbox)) == len(refused)
    assert not refused & set(down.windows())

    sandbox.ringprof("ship", env=aimed_at(down))
    assert_all_arrived(sandbox, down)


@pytest.mark.parametrize("reply", [Reply(429), STALL], ids=["429", "stall"])
def test_window_that_never_passes_blocks_no_other(jvm, sandbox, receiver, reply):
    receiver.for_first_window(reply)
    process = start(jvm, receiver, otlp_timeout="1s")
    receiver.wait_for_windows(3)
    process.wait()
    assert unsent(sandbox)
    assert receiver.requests[0].window not in receiver.windows()


def test_stalled_backend_delays_neither_storing_nor_exit(jvm, sandbox, receiver):
    receiver.always(STALL)
    process = start(jvm, receiver, otlp_timeout="1h", exit_timeout="500ms")
    wait_for_stored(sandbox, 3)
    process.wait(timeout=30)
    wait_until(lambda: not sandbox.exporters(), "the exporter to exit", timeout=30)
    assert len(receiver.requests) == 1

    receiver.always(None)
    sandbox.ringprof("ship", env=aimed_at(receiver))
    assert_all_arrived(sandbox, receiver)


def test_long_retry_after_does_not_hold_up_exit(jvm, receiver):
    receiver.always(Reply(503, headers={"Retry-After": "3600"}))
    process = start(jvm, receiver, exit_timeout="1s")
    process.wait_for("HTTP 503")
    process.signal(signal.SIGTERM)
    assert process.popen.wait(timeout=30) == 128 + signal.SIGTERM


def test_only_what_was_meant_for_the_destination_is_sent(jvm, sandbox, down, receiver):
    record(jvm, None)
    assert not unsent(sandbox)
    tenant = {"OTEL_EXPORTER_OTLP_HEADERS": "X-Scope-OrgID=one,Authorization=old"}
    record(jvm, down, **tenant)
    down.listen()

    sandbox.ringprof("ship", env=aimed_at(receiver, **tenant))
    ship = sandbox.ringprof("ship", env=aimed_at(down, OTEL_EXPORTER_OTLP_HEADERS="X-Scope-OrgID=two"))
    assert "another endpoint or tenant: 1" in ship.stderr
    assert not receiver.requests + down.requests

    sandbox.ringprof("ship", env=aimed_at(down, OTEL_EXPORTER_OTLP_HEADERS="X-Scope-OrgID=one,Authorization=new"))
    assert (len(down.windows()), len(sandbox.windows()), unsent(sandbox)) == (1, 2, [])


def test_senders_share_a_store_and_skip_a_damaged_window(jvm, sandbox, down):
    for _ in range(4):
        record(jvm, down)
    assert sandbox.ringprof("ship", env=aimed_at(down), check=False).returncode == 1
    damaged = sandbox.windows()[0]
    damaged.write_bytes(damaged.read_bytes()[:-20])

    down.answer = lambda request: time.sleep(0.1)
    down.listen()
    ships = [sandbox.start([RINGPROF, "ship"], aimed_at(down)) for _ in range(3)]
    printed = "".join(ship.wait(check=False).stderr for ship in ships)
    assert printed.count(f"{damaged.name}: it is damaged") == 1
    assert len(down.windows()) == 3 and not down.repeats()
    assert not unsent(sandbox)


def test_read_only_store_is_sent_once(jvm, sandbox, down):
    record(jvm, down)
    down.listen()
    mount = ["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c"]
    if sandbox.start([*mount, "true"]).wait(check=False).returncode:
        pytest.skip("needs user namespaces")
    script = 'mount --bind -o ro "$0" "$0" && exec "$1" ship --follow'
    ship = sandbox.start([*mount, script, sandbox.store, RINGPROF], aimed_at(down))
    down.wait_for_windows(1)
    ship.signal(signal.SIGTERM)  # it searches the store once more
    ship.wait()
    assert len(down.windows()) == len(unsent(sandbox)) == 1 and not down.repeats()


def test_rotated_token_is_picked_up_and_never_shown(jvm, sandbox, receiver):
    file = sandbox.dir / "headers"
    file.write_text("Authorization: Bearer first-t0ken\n")
    process = start(jvm, receiver, {"OTEL_EXPORTER_OTLP_HEADERS": "X-Key=fixed-t0ken"}, otlp_headers_file=file)
    receiver.wait_for_windows(1)
    assert receiver.requests[0].headers["Authorization"] == "Bearer first-t0ken"
    assert receiver.requests[0].headers["X-Key"] == "fixed-t0ken"

    receiver.answer = lambda request: None if request.headers["Authorization"] else Reply(401, b"no fixed-t0ken")
    file.unlink()
    process.wait_for("HTTP 401")
    shown = sandbox.ringprof("status", check=False).stdout.encode()
    shown += b"".join(ring.read_bytes() for ring in sandbox.rings.rglob("*.ring"))
    file.with_suffix(".new").write_text("Authorization: Bearer second-t0ken\n")
    file.with_suffix(".new").rename(file)
    process.wait_for("works again")
    process.wait()

    assert receiver.requests[-1].headers["Authorization"] == "Bearer second-t0ken"
    assert_all_arrived(sandbox, receiver)
    assert b"HTTP 401" in shown
    shown += process.stderr.encode() + sandbox.recording().read_bytes()
    assert b"t0ken" not in shown + b"".join(request.body for request in receiver.requests)


def test_windows_wait_in_memory_when_the_store_fails(jvm, sandbox, down):
    sandbox.store.write_text("a file where the folder should be")
    process = start(jvm, down)
    process.wait_for("no connection")
    began = time.time_ns()
    down.listen()
    wait_until(lambda: sum(start < began for start in down.windows()) >= 2, "a window that ended in the outage")
    process.wait()
    assert down.cpu_total() > 0


def test_the_code_of_libcurls_unused_libraries_does_not_stay_resident(jvm, sandbox, receiver):
    process = start(jvm, receiver)
    receiver.wait_for_windows(1)
    [exporter] = sandbox.exporters()
    mappings = Path(f"/proc/{exporter}/smaps").read_text()
    process.wait()
    resident = re.findall(r" r-xp .*/lib(?:crypto|gnutls)\.so.*\n(?:.*\n)*?Rss: +(\d+) kB", mappings)
    if not resident:
        pytest.skip("this exporter loads neither OpenSSL nor GnuTLS")
    # Their initialisation touches some 2 MB. The kernel maps up to 64 KB around a page that is used later.
    assert sum(map(int, resident)) <= 512


def test_libcurl_is_loaded_only_for_an_endpoint(jvm, sandbox, receiver):
    def has_libcurl():
        [exporter] = sandbox.exporters()
        return "libcurl" in Path(f"/proc/{exporter}/maps").read_text()

    process = start(jvm, None)
    wait_for_stored(sandbox, 1)
    assert not has_libcurl()
    sandbox.config.write_text(f"otlp.endpoint = {receiver.endpoint}\n")
    receiver.wait_for_windows(1)
    assert has_libcurl()
    process.wait()
    assert len(receiver.windows()) < len(sandbox.windows())
