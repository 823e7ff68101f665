"""What is run, and under which profilers. To add a workload, write a function or a Steady and list it in WORKLOADS."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import reading
from allocator import allocator
from context_switch import context_switch
from floor import floor
from harness.paths import TOOLS
from measures import Measures
from profilers import ASYNC, ASYNC_THINNED, DEFAULTS, EMPTY, FIRST_RUN, JFR, NONE, RINGPROF, STORING, Profiler, Rates
from startup import startup
from steady import Steady
from trial import Trial
from virtual_costs import virtual_costs

MAGNIFIABLE = (NONE, RINGPROF, ASYNC)
EQUALS = (*MAGNIFIABLE, JFR)
ALL = (NONE, RINGPROF, DEFAULTS, ASYNC, JFR)
# The interpreter touches 80 KB of a thread's stack and compiled code does not, so memory would vary with the JIT.
INTERPRETED_CROWD = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,IdleCrowd::*")


@dataclass(frozen=True)
class Workload:
    description: str
    run: Callable[[Trial], Measures]
    profilers: tuple[Profiler, ...] = ALL
    # Those that --brief keeps. None keeps them all.
    brief: tuple[Profiler, ...] | None = None
    # Those of a smoke run. None keeps the first ringprof.
    smoke: tuple[Profiler, ...] | None = None
    # For the estimate: the length of one run, unless it is a Steady.
    seconds: float = 1
    # How many turns each profiler has in a round.
    turns: int = 1
    side_by_side: bool = False

    def duration(self, seconds: int) -> float:
        return self.run.duration(seconds) if isinstance(self.run, Steady) else self.seconds


def parked(threads: int) -> Steady:
    return Steady(
        "IdleCrowd",
        (threads, 30),
        "IdleCrowd.descend",
        warm_up=None,
        heap_mb=64,
        flags=INTERPRETED_CROWD,
        idle=True,
        smoke_args=(20, 30),
    )


def magnified(workload: Steady) -> Steady:
    return replace(workload, rates=Rates(cpu=1, wall=10, window=5, perf=True), warm_up=3, fixed=True)


def scaled(what: str, threads: int = 200, depth: int = 30, classes: int = 500, cpu_ms: int = 10) -> Workload:
    # With the first compiler alone, compiling is over before the period begins.
    run = Steady(
        "Scaled",
        (threads, depth, classes),
        "Scaled.work",
        Rates(cpu_ms, 10 * cpu_ms, window=2),
        warm_up=2.5,
        fixed=True,
        heap_mb=64,
        flags=("-XX:TieredStopAtLevel=1", *INTERPRETED_CROWD),
        smoke_args=(threads // 20, depth, classes // 20),
    )
    return Workload(what, run, (NONE, RINGPROF), side_by_side=True)


JAVAC = Steady("Compile", (TOOLS / "maven/sources",), "Compile.work")
H2 = Steady("Bank", (2, 20_000), "Bank.work", smoke_args=(2, 200))
WEB = Steady("Shop", (), "org.apache.catalina.connector.CoyoteAdapter.service", warm_up=10, under_wrk=True)
VIRTUAL = Steady("Swarm", (10_000,), "Swarm.work", smoke_args=(200,))
XML = Steady("Markup", (2, 50), "Markup.work")
FAST = "CPU samples each 1 ms, wall each 10 ms, 5 s windows"

# Those of the paired measure, each with the profilers of its smoke run.
PAIRED = {
    "paired-xml": ("Two threads parse and format XML, some 60 frames deep", XML, (DEFAULTS, JFR)),
    "paired-web": ("Tomcat under wrk, with four connections", WEB, (ASYNC,)),
    "paired-h2": ("H2 in memory, with two clients", H2, ()),
    "paired-virtual": ("10,000 virtual threads that work and sleep", VIRTUAL, ()),
}

WORKLOADS = {
    "floor": Workload("A thread spins under a 10 ms CPU timer whose handler does nothing", floor, (NONE,), seconds=2),
    "startup": Workload(
        "An empty program",
        startup,
        (NONE, RINGPROF, DEFAULTS, STORING, FIRST_RUN, ASYNC, JFR),
        smoke=(NONE, DEFAULTS, FIRST_RUN, ASYNC),
        seconds=0.6,
        turns=3,
    ),
    "idle": Workload("20 threads parked 30 calls deep", parked(20), brief=(NONE, DEFAULTS), side_by_side=True),
    "parked": Workload(
        "2,000 threads parked 30 calls deep",
        parked(2000),
        (NONE, RINGPROF, DEFAULTS, ASYNC, ASYNC_THINNED, JFR),
        smoke=(NONE, DEFAULTS, ASYNC),
        side_by_side=True,
    ),
    "javac-cpu": Workload(
        "javac from its start, CPU samples only",
        replace(JAVAC, rates=Rates(wall=None), warm_up=1.5, from_start=True),
        EQUALS,
        brief=(RINGPROF, ASYNC, JFR),
        smoke=(RINGPROF, ASYNC, JFR),
    ),
    "javac": Workload("javac on Commons Math and Commons Lang", JAVAC, brief=(DEFAULTS,), smoke=(DEFAULTS,)),
    "javac-sending": Workload("The same, sending over OTLP", replace(JAVAC, sends=True), (DEFAULTS,)),
    "h2": Workload("H2 in memory, with two clients", H2, brief=(DEFAULTS,), smoke=(DEFAULTS,)),
    "web": Workload(
        "Tomcat under wrk, with four connections", WEB, brief=(NONE, DEFAULTS, ASYNC, JFR), smoke=(DEFAULTS,)
    ),
    "virtual": Workload("10,000 virtual threads that work and sleep", VIRTUAL, brief=(DEFAULTS,), smoke=(DEFAULTS,)),
    "virtual-costs": Workload(
        "Virtual threads that only start, only yield, or stay parked, on one carrier",
        virtual_costs,
        (NONE, EMPTY, STORING),
        brief=(EMPTY, STORING),
        smoke=(EMPTY, STORING),
        seconds=4,
        turns=2,
    ),
    "magnified-h2": Workload(f"H2; {FAST}", magnified(H2), EQUALS, brief=MAGNIFIABLE),
    "magnified-virtual": Workload(
        f"The virtual threads; {FAST}", magnified(VIRTUAL), EQUALS, brief=MAGNIFIABLE, smoke=(ASYNC,)
    ),
    "scaling-base": scaled("One busy thread and 200 parked ones, 30 calls deep, with 500 hot classes"),
    "scaling-threads": scaled("2,000 threads", threads=2000),
    "scaling-depth": scaled("300 calls deep", depth=300),
    "scaling-classes": scaled("5,000 classes", classes=5000),
    "scaling-slow": scaled("CPU samples each 40 ms, wall each 400 ms", cpu_ms=40),
    "scaling-fast": scaled("CPU samples each 4 ms, wall each 40 ms", cpu_ms=4),
    "malloc": Workload("One malloc and free after another", allocator, (NONE, DEFAULTS), seconds=3),
    "context": Workload(
        "One span after another, with ringprof-otel.jar", context_switch, (NONE, DEFAULTS), brief=(DEFAULTS,), seconds=5
    ),
    "store": Workload("A simulated week of javac's windows", reading.week, (RINGPROF,), brief=(), seconds=200),
    "convert": Workload(
        "async-profiler's recording of javac to collapsed stacks, by each one's tool; start-up included",
        reading.convert,
        (RINGPROF, ASYNC),
        brief=(),
        smoke=(RINGPROF, ASYNC),
        seconds=2,
    ),
}
