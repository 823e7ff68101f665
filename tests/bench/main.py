"""Measures what ringprof costs beside its peers, and prints a report in Markdown. See docs/testing.md."""

import argparse
import contextlib
import os
import platform
import re
import shlex
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import BUILD, Jdk, Jvm, Sandbox, jdks
from measures import Measures
from profilers import ASYNC, ASYNC_4_5, PROFILERS, Profiler, Ringprof
from report import report
from results import Results
from steady import Steady
from trial import Trial, classpath, unwind_tables
from workloads import WORKLOADS, Workload


def parse_arguments() -> argparse.Namespace:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise argparse.ArgumentTypeError("must be at least 1")
        return int(text)

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workload", action="append", choices=[*WORKLOADS, "magnified", "scaling"], help="may be repeated")
    add("--profiler", action="append", choices=PROFILERS, help="may be repeated; `none` is the baseline")
    add("--rounds", type=positive, default=3)
    add("--seconds", type=positive, default=15, help="the measured period; under 15, the window shrinks to it")
    add("--brief", action="store_true", help="only the runs that the targets need")
    add("--one-at-a-time", action="store_true", help="run nothing side by side")
    add("--smoke", action="store_true", help="one short round, only to see that everything runs")
    add("--jdk", type=int, default=25, choices=[21, 25])
    add("--results", type=Path, default=BUILD / "bench.json", help="the file of every run's measures")
    add("--report", action="store_true", help="run nothing; print the report of that file")
    return parser.parse_args()


def chosen_profilers(name: str, arguments: argparse.Namespace) -> tuple[Profiler, ...]:
    workload = WORKLOADS[name]
    offered = workload.profilers
    if arguments.brief and workload.brief is not None:
        offered = workload.brief
    if arguments.smoke and not arguments.profiler:
        offered = workload.smoke or tuple(each for each in offered if isinstance(each, Ringprof))[:1] or offered
    if arguments.profiler and name != "floor":
        offered += (ASYNC_4_5,) if ASYNC in offered else ()
        offered = tuple(profiler for profiler in offered if profiler.key in arguments.profiler)
    return tuple(profiler for profiler in offered if profiler.min_jdk <= arguments.jdk)


def plan(arguments: argparse.Namespace) -> dict[str, Workload]:
    """The workloads to run, each with the profilers that were chosen."""
    names = [name for name in WORKLOADS if name in (arguments.workload or WORKLOADS)]
    names += [
        name for name in WORKLOADS if re.sub(r"^(magnified|scaling)-.*", r"\1", name) in (arguments.workload or ())
    ]
    if any(isinstance(run := WORKLOADS[name].run, Steady) and not run.idle for name in names):
        names.append("floor")
    planned = {}
    for name, workload in WORKLOADS.items():
        if name in names and (profilers := chosen_profilers(name, arguments)):
            together = workload.side_by_side or (arguments.smoke and isinstance(workload.run, Steady))
            planned[name] = replace(
                workload,
                profilers=profilers,
                turns=1 if arguments.smoke else workload.turns,
                side_by_side=together and not arguments.one_at_a_time,
            )
    return planned


def groups(workload: Workload, number: int) -> list[tuple[Profiler, ...]]:
    """Who runs when. The order rotates from round to round."""
    first = number % len(workload.profilers)
    order = workload.profilers[first:] + workload.profilers[:first]
    return [order] if workload.side_by_side else [(profiler,) for profiler in order]


def run_group(workload: Workload, group: tuple[Profiler, ...], arguments: argparse.Namespace) -> dict[str, Measures]:
    jdk, together = jdks.pinned_jdk(arguments.jdk), threading.Barrier(len(group))

    def run(trial: Trial) -> Measures | None:
        try:
            return workload.run(trial)
        except threading.BrokenBarrierError:
            return None
        except BaseException:
            together.abort()
            raise

    # Closing a sandbox ends all that was started after it, so none closes before every run has ended.
    with contextlib.ExitStack() as stack:
        trials = []
        for profiler in group:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ringprof-bench-"))
            sandbox = stack.enter_context(Sandbox(Path(folder)))
            trials.append(Trial(Jvm(sandbox, jdk), profiler, arguments.smoke, arguments.seconds, together))
        with ThreadPoolExecutor(len(trials)) as pool:
            runs = list(pool.map(run, trials) if len(trials) > 1 else map(run, trials))
    return {profiler.key: measures for profiler, measures in zip(group, runs, strict=True) if measures}


def run_rounds(workloads: dict[str, Workload], results: Results, arguments: argparse.Namespace) -> Iterator[None]:
    """Yields after each run. A round goes through all workloads, so that a run cut short has something of each."""
    started = time.monotonic()
    for number in range(arguments.rounds):
        for name, workload in workloads.items():
            print(f"{time.monotonic() - started:4.0f} s  round {number + 1}: {name}", file=sys.stderr)
            results.descriptions[name] = workload.description
            rounds = results.rounds.setdefault(name, [])
            for _ in range(workload.turns):
                rounds.append({})
                for group in groups(workload, len(rounds) - 1):
                    try:
                        rounds[-1] |= run_group(workload, group, arguments)
                    except Exception as error:
                        traceback.print_exc()
                        who, why = ", ".join(each.key for each in group), f"{error!s:.200}".partition("\n")[0]
                        results.failures.append(f"`{name}`, round {number + 1}, {who}: {why or repr(error)}")
                    yield


def machine(jdk: Jdk) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    release = re.search(r'JAVA_VERSION="(.*)"', (jdk.home / "release").read_text())
    processors = f"{len(os.sched_getaffinity(0))} CPUs ({model[1] if model else platform.machine()})"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = platform.release().partition("-")[0]
    return f"JDK {release[1] if release else jdk.version} and Linux {kernel}, with {processors} and {memory:.0f} GiB"


def measure(arguments: argparse.Namespace) -> Results:
    workloads = plan(arguments)
    if not workloads.keys() - ({"floor"} - set(arguments.workload or ())):
        sys.exit("None of these workloads runs under these profilers: docs/testing.md lists which do.")
    if arguments.smoke:
        arguments.rounds = 1
    else:
        runs = sum(each.turns * len(groups(each, 0)) * each.duration(arguments.seconds) for each in workloads.values())
        load = os.getloadavg()[0]
        print(f"About {arguments.rounds * runs / 60:.1f} minutes. The load average is {load:.1f}.", file=sys.stderr)
    jdk = jdks.pinned_jdk(arguments.jdk)
    classpath(jdk)
    unwind_tables(jdk)
    command = f"make bench BENCH_FLAGS={shlex.quote(shlex.join(sys.argv[1:]))}" if sys.argv[1:] else "make bench"
    profilers = [*PROFILERS.values(), *(profiler for each in workloads.values() for profiler in each.profilers)]
    results = Results(machine(jdk), command, arguments.smoke, {each.key: each.name for each in profilers})
    try:
        for _ in run_rounds(workloads, results, arguments):
            results.save(arguments.results)
    except KeyboardInterrupt:
        results.failures.append("The rest: the run was interrupted.")
        results.save(arguments.results)
    return results


def main() -> None:
    arguments = parse_arguments()
    if arguments.report:
        try:
            results = Results.load(arguments.results)
        except (OSError, ValueError, TypeError) as error:
            sys.exit(f"{arguments.results} does not hold a benchmark's results ({error}). Run make bench first.")
    else:
        results = measure(arguments)
    text = report(results)
    arguments.results.with_suffix(".md").write_text(f"{text}\n")
    print(text)
    sys.exit(1 if results.failures and not arguments.report else 0)


if __name__ == "__main__":
    main()
