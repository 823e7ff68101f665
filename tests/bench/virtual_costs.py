"""What a virtual thread costs to start, to yield and to keep."""

from measures import VIRTUAL_COSTS, Measures
from profilers import Ringprof
from trial import Trial

BATCHES, KEPT = 1200, 400_000
FLAGS = (
    "-Xms512m",
    "-Xmx512m",
    "-XX:+AlwaysPreTouch",
    "-XX:-UseDynamicNumberOfCompilerThreads",
    # With more carriers, their search for work would be most of the time, and all of the noise.
    "-Djdk.virtualThreadScheduler.parallelism=1",
)


def virtual_costs(trial: Trial) -> Measures:
    facts = trial.start("Plenty", (50, 1000) if trial.smoke else (BATCHES, KEPT), flags=FLAGS).wait().facts()
    if isinstance(trial.profiler, Ringprof):
        trial.require_samples("cpu", "jdk.internal.vm.Continuation.enter")
    return {measure: facts[name] for name, measure in VIRTUAL_COSTS.items()}
