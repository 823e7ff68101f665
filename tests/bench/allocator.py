"""What following native memory adds to a malloc() and free()."""

from harness.build import compile_java, native_library
from measures import MALLOC_PAIR, Measures
from profilers import Rates
from trial import HERE, Trial

BATCHES = 500


def allocator(trial: Trial) -> Measures:
    sandbox, jdk = trial.sandbox, trial.jvm.jdk
    classes = compile_java("allocator-pairs", [HERE / "Allocator.java"], jdk, 21)
    program = ["-cp", classes, "Allocator", native_library(HERE / "malloc_pairs.c"), 4 if trial.smoke else BATCHES]
    trial.prepare_store()
    flags = ["--enable-native-access=ALL-UNNAMED", *trial.profiler.flags(sandbox, Rates())]
    process = sandbox.start([jdk.java, *flags, *program])
    sandbox.jvms.append(process)
    return {MALLOC_PAIR: process.wait().facts()["pair"]}
