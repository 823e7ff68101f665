"""Runs copies of the Spring Boot service in spring/market/ side by side, under load, with one incident in each."""

import asyncio
import contextlib
import os
import random
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from . import tools
from .build import compile_java
from .jdks import system_jdk
from .jvm import Jvm
from .paths import ROOT
from .processes import Process

ORDERS_A_SECOND = 4
MOST_OPEN_REQUESTS = 25  # for each path, as a balancer would limit them
STARTING_AT_ONCE = 3


@dataclass(frozen=True)
class Incident:
    name: str
    causes: tuple[str, ...] = ()  # any of these is a right answer
    method: str = ""
    requests: Mapping[str, float] = field(default_factory=dict)  # that begin with it, a second, by path
    onset: int = 20  # seconds after which it must be named


@dataclass
class Service:
    name: str
    incident: Incident
    is_virtual: bool
    process: Process
    port: int = 0


def _start(jvm: Jvm, incident: Incident, threads: str, partner_port: int) -> Service:
    libraries = tools.spring_boot()
    sources = sorted((ROOT / "tests/jvm/spring/market").glob("*.java"))
    classes = compile_java("market", sources, system_jdk(), 17, libraries)
    properties = {
        "server.address": "127.0.0.1",
        "server.port": 0,
        "spring.datasource.url": "jdbc:h2:mem:market",
        "spring.datasource.hikari.maximum-pool-size": 4,
        "spring.threads.virtual.enabled": str(threads == "virtual").lower(),
        "partner.port": partner_port,
        "planted": incident.name if incident.name == "slow_start" else "",
        "java.io.tmpdir": jvm.sandbox.dir,
    }
    flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseG1GC", "-Xmx256m", "-Xmn24m"]
    flags += ["-XX:+ExitOnOutOfMemoryError"] if incident.name == "out_of_memory" else []
    flags += [f"-D{key}={value}" for key, value in properties.items()]
    name = f"{incident.name}-{threads}"
    # So many JVMs would fill one store.
    settings = {"service.name": name, "store.dir": jvm.sandbox.store / name}
    jvm.sandbox.store.mkdir(exist_ok=True)
    process = jvm.start("market.Market", flags=flags, classpath=[classes, *libraries], settings=settings)
    return Service(name, incident, threads == "virtual", process)


async def _get(port: int, path: str) -> bytes:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return await reader.read()
    finally:
        writer.close()


async def _answer_late(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError), contextlib.closing(writer):
        while True:
            request = await reader.readuntil(b"\r\n\r\n")
            await asyncio.sleep(int(request.split()[1][1:]) / 1000)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


async def _load(port: int, path: str, rate: float) -> None:
    """Requests arrive whether or not earlier ones were answered."""
    chance = random.Random(path)
    waiting: set[asyncio.Task[None]] = set()

    async def request() -> None:
        with contextlib.suppress(OSError):
            await _get(port, path)

    while True:
        if len(waiting) < MOST_OPEN_REQUESTS:
            task = asyncio.create_task(request())
            waiting.add(task)
            task.add_done_callback(waiting.discard)
        await asyncio.sleep(chance.uniform(0.5, 1.5) / rate)


async def _record(jvm: Jvm, plan: Iterable[tuple[Incident, str]], calm: float, length: float) -> float:
    partner = await asyncio.start_server(_answer_late, "127.0.0.1", 0)
    turns = asyncio.Semaphore(STARTING_AT_ONCE)
    loads = []

    async def start(incident: Incident, threads: str) -> Service:
        async with turns:
            service = _start(jvm, incident, threads, partner.sockets[0].getsockname()[1])
            await asyncio.to_thread(service.process.wait_for, "port=", timeout=600)
            service.port = int(service.process.facts()["port"])
            assert (b"VirtualThread" in await _get(service.port, "/plant/nothing")) == service.is_virtual
            await _get(service.port, "/order")
        return service

    services = await asyncio.gather(*(start(*entry) for entry in plan))
    loads += [asyncio.create_task(_load(service.port, "/order", ORDERS_A_SECOND)) for service in services]
    # The partner must stay quick on a busy machine, or it would be an incident in every service.
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, -10)
    await asyncio.sleep(calm)
    onset = time.time()
    (jvm.sandbox.dir / "onset").write_text(str(onset))
    await asyncio.gather(*(_get(service.port, f"/plant/{service.incident.name}") for service in services))
    for service in services:
        loads += [asyncio.create_task(_load(service.port, *entry)) for entry in service.incident.requests.items()]
    await asyncio.sleep(length)
    for service in services:
        service.process.kill()
    partner.close()
    return onset


def record(jvm: Jvm, plan: Iterable[tuple[Incident, str]], calm: float, length: float) -> float:
    """Each entry is an incident, and "platform" or "virtual". Returns when they began, in seconds since 1970."""
    # A thread of its own has a priority of its own.
    with ThreadPoolExecutor(1) as thread:
        onset = thread.submit(asyncio.run, _record(jvm, plan, calm, length)).result()
    jvm.sandbox.settle()
    return onset


INCIDENTS = [
    Incident("slow_partner", ("blocking",), "Partners.authorize"),
    Incident("rare_slow_call", ("blocking",), "Partners.lookUpTax", {"/quote": 15, "/tax": 0.2}),
    Incident("pool", ("blocking",), "Market.exportSales", {"/report": 0.8}),
    Incident("executor", ("blocking",), "Partners.fetchPicture"),
    Incident("monitor", ("lock",), "Locks.restock", {"/restock": 0.5}),
    Incident("convoy", ("lock",), "Locks.flushBooks"),
    Incident("deadlock", ("deadlock", "lock"), "Locks.transfer", {"/transfer": 1}),
    Incident("regex", ("hot_code",), "Computing.isValidCoupon"),
    Incident("exceptions", ("exceptions",), "Computing.parseQuantities"),
    Incident("allocation", ("gc", "allocation"), "Memory.renderInvoice"),
    Incident("explicit_gc", ("gc",), "Memory.tidy", {"/tidy": 0.5}),
    Incident("heap_leak", ("heap_leak",), "Memory.remember", onset=75),
    Incident("native_leak", ("native_leak",), "Memory.compress", onset=75),
    Incident("thread_leak", ("thread_leak",), "Memory.announce", onset=75),
]
BRIEF_INCIDENTS = [
    Incident("write_lock", ("lock",), "Chores.reloadPrices"),
    Incident("hung_job", ("blocking",), "Chores.sendReminders"),
    Incident("quadratic_job", ("hot_code",), "Chores.findDuplicates"),
    Incident("slow_loader", ("lock",), "Chores.loadRate"),
    Incident("semaphore", ("blocking",), "Chores.printLabel"),
    Incident("many_calls", ("blocking",), "Chores.loadLines"),
]
OUT_OF_MEMORY = Incident("out_of_memory", ("out_of_memory",), "Memory.remember")
FULL_HEAP = Incident("full_heap", ("gc", "heap_leak", "out_of_memory"), "Memory.cacheCatalogue")
CALM = Incident("calm")
SLOW_START = Incident("slow_start", ("slow_start",), "Market.awaitRegistry")
MORE_TRAFFIC = Incident("more_traffic", requests={"/order": 6 * ORDERS_A_SECOND})
