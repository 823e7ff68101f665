"""Measures what ringprof costs beside its peers, and prints a report in Markdown. See docs/testing.md."""

import argparse
import contextlib
import itertools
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

import paired
from harness import BUILD, Jdk, Jvm, Sandbox, jdks
from measures import Measures
from profilers import ASYNC, ASYNC_4_5, DEFAULTS, PROFILERS, Profiler, Rates, Ringprof
from report import report
from results import Results
from steady import Steady
from trial import Trial, classpath, unwind_tables
from workloads import ALL, PAIRED, WORKLOADS, Workload


def parse_arguments() -> argparse.Namespace:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise argparse.ArgumentTypeError("must be at least 1")
        return int(text)

    def settings(text: str) -> dict[str, object]:
        items = [item.partition("=") for item in text.split(",")]
        if not all(key and value for key, _, value in items):
            raise argparse.ArgumentTypeError("must be KEY=VALUE, or several of those joined by commas")
        return {key: value for key, _, value in items}

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    names = [*WORKLOADS, *PAIRED, "magnified", "scaling", "paired"]
    add("--workload", action="append", choices=names, help="may be repeated")
    add("--profiler", action="append", choices=PROFILERS, help="may be repeated; `none` is the baseline")
    add("--rounds", type=positive, default=3)
    add("--seconds", type=positive, default=15, help="the measured period; under 15, the window shrinks to it")
    add("--minutes", type=positive, default=4, help="the measured period of a paired workload")
    add("--cpu-ms", type=positive, default=4, help="the period of CPU samples at equal rates, in a paired workload")
    add("--set", type=settings, default={}, help="in a paired workload, settings in place of ringprof's defaults")
    add("--against", type=settings, help="in a paired workload, settings to compare with, in place of no profiling")
    add("--brief", action="store_true", help="only the runs that the targets need")
    add("--one-at-a-time", action="store_true", help="run nothing side by side")
    add("--smoke", action="store_true", help="one short round, only to see that everything runs")
    add("--jdk", type=int, default=25, choices=[21, 25])
    add("--results", type=Path, default=BUILD / "bench.json", help="the file of every run's measures")
    add("--report", action="store_true", help="run nothing; print the report of that file")
    arguments = parser.parse_args()
    if (arguments.set or arguments.against) and not paired_plan(arguments):
        parser.error("--set and --against need a paired workload, such as --workload paired-web")
    return arguments


def paired_profilers(arguments: argparse.Namespace) -> tuple[Profiler, ...]:
    """With other settings, `defaults` takes another key, since the targets are not about those."""

    def text(settings: dict[str, object]) -> str:
        return ", ".join(f"`{key}={value}`" for key, value in settings.items())

    chosen = tuple(each for each in ALL if each.key in (arguments.profiler or [each.key]))
    if not arguments.set and not arguments.against:
        return chosen
    name = f"ringprof, {text(arguments.set) or 'defaults'}"
    name += f", against {text(arguments.against)}" if arguments.against else ""
    changed = replace(DEFAULTS, key="changed", name=name, settings=arguments.set, against=arguments.against)
    return (changed, *(each for each in chosen if arguments.profiler and each is not DEFAULTS))


def paired_plan(arguments: argparse.Namespace) -> list[tuple[str, Profiler]]:
    """These take minutes each, so they run only when named, and once."""
    named = arguments.workload or (["paired"] if arguments.smoke else [])
    return [
        (name, profiler)
        for name, (_, _, smoke) in PAIRED.items()
        if name in named or "paired" in named
        for profiler in (smoke if arguments.smoke and not arguments.workload else paired_profilers(arguments))
        if profiler.min_jdk <= arguments.jdk
    ]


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


@contextlib.contextmanager
def trials_of(group: tuple[Profiler, ...], arguments: argparse.Namespace) -> Iterator[list[Trial]]:
    """Closing a sandbox ends all that was started after it, so none closes before every run has ended."""
    jdk, together = jdks.pinned_jdk(arguments.jdk), threading.Barrier(len(group))
    with contextlib.ExitStack() as stack:
        trials = []
        for profiler in group:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ringprof-bench-"))
            sandbox = stack.enter_context(Sandbox(Path(folder)))
            trials.append(Trial(Jvm(sandbox, jdk), profiler, arguments.smoke, arguments.seconds, together))
        yield trials


def failure(error: Exception) -> str:
    traceback.print_exc()
    return f"{error!s:.200}".partition("\n")[0] or repr(error)


def run_paired(results: Results, arguments: argparse.Namespace) -> Iterator[None]:
    """Yields after each run."""
    for name, profiler in paired_plan(arguments):
        print(f"{name}: {profiler.name}", file=sys.stderr)
        description, workload, _ = PAIRED[name]
        results.descriptions[name] = f"{description}. Equal rates are a CPU sample each {arguments.cpu_ms} ms"
        results.profilers[profiler.key] = profiler.name
        run = paired.Paired(workload, Rates(cpu=arguments.cpu_ms, wall=None), arguments.minutes)
        try:
            with trials_of((profiler, profiler), arguments) as trials:
                pairs = run(trials)
            results.paired.setdefault(name, {})[profiler.key] = pairs
        except Exception as error:
            results.failures.append(f"`{name}`, {profiler.key}: {failure(error)}")
        yield


def run_group(workload: Workload, group: tuple[Profiler, ...], arguments: argparse.Namespace) -> dict[str, Measures]:
    def run(trial: Trial) -> Measures | None:
        try:
            return workload.run(trial)
        except threading.BrokenBarrierError:
            return None
        except BaseException:
            trial.together.abort()
            raise

    with trials_of(group, arguments) as trials, ThreadPoolExecutor(len(trials)) as pool:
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
                        who = ", ".join(each.key for each in group)
                        results.failures.append(f"`{name}`, round {number + 1}, {who}: {failure(error)}")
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
    if not workloads.keys() - ({"floor"} - set(arguments.workload or ())) and not paired_plan(arguments):
        sys.exit("None of these workloads runs under these profilers: docs/testing.md lists which do.")
    if arguments.smoke:
        arguments.rounds = 1
    else:
        runs = sum(each.turns * len(groups(each, 0)) * each.duration(arguments.seconds) for each in workloads.values())
        seconds = arguments.rounds * runs + len(paired_plan(arguments)) * paired.duration(arguments.minutes)
        print(f"About {seconds / 60:.1f} minutes. The load average is {os.getloadavg()[0]:.1f}.", file=sys.stderr)
    jdk = jdks.pinned_jdk(arguments.jdk)
    classpath(jdk)
    unwind_tables(jdk)
    command = f"make bench BENCH_FLAGS={shlex.quote(shlex.join(sys.argv[1:]))}" if sys.argv[1:] else "make bench"
    profilers = [*PROFILERS.values(), *(profiler for each in workloads.values() for profiler in each.profilers)]
    results = Results(machine(jdk), command, arguments.smoke, {each.key: each.name for each in profilers})
    try:
        for _ in itertools.chain(run_rounds(workloads, results, arguments), run_paired(results, arguments)):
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
