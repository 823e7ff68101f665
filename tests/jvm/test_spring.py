"""ringprof explain, on a Spring Boot service whose connection pool runs dry."""

import http.client
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import ROOT, system_jdk, tools, wait_until
from harness.build import compile_java
from test_virtual_waits import period

pytestmark = [pytest.mark.tool("maven"), pytest.mark.min_jdk(21), pytest.mark.one_jdk]

CONNECTIONS = 2
STUCK = 13
PERIOD_SECONDS = 2


def start_store(jvm, name):
    libraries = tools.spring_boot()
    classes = compile_java("store", [ROOT / "tests/jvm/spring/Store.java"], system_jdk(), 17, libraries)
    properties = {
        "server.address": "127.0.0.1",
        "server.port": 0,
        "spring.datasource.url": "jdbc:h2:mem:store",
        "spring.datasource.hikari.maximum-pool-size": CONNECTIONS,
        "spring.threads.virtual.enabled": name == "virtual",
    }
    flags = ["-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={jvm.sandbox.dir}"]
    flags += [f"-D{key}={str(value).lower()}" for key, value in properties.items()]
    return jvm.start("store.Store", flags=flags, classpath=[classes, *libraries], settings={"service.name": name})


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=100)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        assert reply.status == 200
        return reply.read().decode()


def run_incident(store, name):
    """Returns the options that set the incident against the steady work before it."""
    store.wait_for("port=", timeout=600)
    port = int(store.facts()["port"])
    assert (get(port, "/order") == "java.lang.VirtualThread") == (name == "virtual")
    steady = time.time()
    while time.time() < steady + PERIOD_SECONDS:
        get(port, "/order")
    base = period(steady * 1000, time.time() * 1000, "base-")
    with ThreadPoolExecutor(CONNECTIONS + STUCK) as clients:
        requests = [clients.submit(get, port, "/report") for _ in range(CONNECTIONS)]
        wait_until(lambda: store.stdout.count("holding") == CONNECTIONS, "the reports to take every connection")
        requests += [clients.submit(get, port, "/order") for _ in range(STUCK)]
        time.sleep(0.5)
        stuck = time.time()
        time.sleep(PERIOD_SECONDS)
        incident = period(stuck * 1000, time.time() * 1000)
        get(port, "/release")
        for request in requests:
            request.result()
    store.wait()
    return [*incident, *base]


def test_an_exhausted_pool_is_explained_alike_with_virtual_threads_and_without(jvm, figure):
    stores = {name: start_store(jvm, name) for name in ("platform", "virtual")}
    periods = {name: run_incident(store, name) for name, store in stores.items()}
    jvm.sandbox.settle()
    answers = {}
    for name, options in periods.items():
        causes = jvm.sandbox.ringprof("explain", "--json", "--service", name, *options).json()["causes"]
        assert causes, name
        figure(f"{name}: {causes[0]['summary']}")
        assert causes[0]["cause"] == "blocking", causes
        assert causes[0]["after"] == pytest.approx(STUCK + CONNECTIONS, rel=0.15), causes
        # The leaf is where the JDK parks that kind of thread.
        answers[name] = [evidence["stack"][1:] for evidence in causes[0]["evidence"]]
    assert answers["virtual"] == answers["platform"]
    holder, waiter = answers["virtual"][:2]
    assert "store.Store.report" in holder
    assert waiter[0] == "com.zaxxer.hikari.util.ConcurrentBag.borrow"
    assert "store.Store.order" in waiter
