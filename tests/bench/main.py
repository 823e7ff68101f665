"""Measures what ringprof costs beside its peers. They take turns, in an order that rotates from round to round."""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from harness import BUILD, Jdk, Jvm, Sandbox, jdks
from profilers import Profiler
from report import BASELINE, Round, table
from trial import Trial
from workloads import WORKLOADS, Workload


def run_round(workload: Workload, number: int, jdk: Jdk, smoke: bool) -> Round:
    turns: list[Profiler | None] = [*workload.profilers, None] if workload.has_baseline else [*workload.profilers]
    first = number % len(turns)
    results = {}
    for profiler in turns[first:] + turns[:first]:
        with tempfile.TemporaryDirectory(prefix="ringprof-bench-") as folder, Sandbox(Path(folder)) as sandbox:
            results[profiler.name if profiler else BASELINE] = workload.run(Trial(Jvm(sandbox, jdk), profiler, smoke))
    return results


def machine(jdk: Jdk) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"JDK {jdk.version}, Linux {platform.release()}, {len(os.sched_getaffinity(0))} CPUs ({processor})"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated; all by default")
    parser.add_argument("--jdk", default="25", choices=["system", *map(str, jdks.VERSIONS)])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--smoke", action="store_true", help="one short round, only to see that everything runs")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    [jdk] = jdks.select(arguments.jdk)
    count = 1 if arguments.smoke else arguments.rounds
    note = "A smoke run: the figures mean nothing." if arguments.smoke else f"Means of {count} rounds, 95% intervals."
    print(f"{machine(jdk)}. {note}")
    results: dict[str, list[Round]] = {}
    for name in arguments.workload or WORKLOADS:
        rounds = results[name] = []
        for number in range(count):
            print(f"{name}: round {number + 1} of {count}", file=sys.stderr)
            rounds.append(run_round(WORKLOADS[name], number, jdk, arguments.smoke))
        names = [profiler.name for profiler in WORKLOADS[name].profilers]
        print(f"\n{WORKLOADS[name].description}\n\n{table(rounds, names)}\n")
    (BUILD / "bench.json").write_text(json.dumps({"machine": machine(jdk), "note": note, "rounds": results}, indent=1))
    print(f"Each run's figures are in {BUILD / 'bench.json'}")


if __name__ == "__main__":
    main()
