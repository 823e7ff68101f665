"""What ringprof-otel.jar adds to a change of OpenTelemetry's current span."""

from harness import JAR, tools
from harness.build import compile_java
from measures import SWITCH_ADDED, Measures
from profilers import NONE, Rates
from trial import HERE, Trial

BATCHES = 150


def context_switch(trial: Trial) -> Measures:
    """With no profiler the jar is still there, and finds no agent."""
    sandbox, jdk, sdk = trial.sandbox, trial.jvm.jdk, tools.opentelemetry_sdk()
    classes = compile_java("context-switch", [HERE / "ContextSwitch.java"], jdk, 21, sdk)
    program = ["-cp", ":".join(map(str, [classes, *sdk, JAR])), "ContextSwitch", 4 if trial.smoke else BATCHES]
    trial.prepare_store()
    process = sandbox.start([jdk.java, *trial.profiler.flags(sandbox, Rates()), *program])
    sandbox.jvms.append(process)
    facts = process.wait().facts()
    if trial.profiler is not NONE:
        assert any(event["spanId"] for event in sandbox.events("ringprof.SampleDetail")), "no sample has a link"
    measures = {}
    for thread, added in SWITCH_ADDED.items():
        measures[added] = facts[f"{thread}.linked"] - facts[f"{thread}.bare"]
        measures[f"The whole switch on a {thread} thread, ns"] = facts[f"{thread}.linked"]
    return measures
