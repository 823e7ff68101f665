"""What a real Parca gives back. `make test-backends` runs this."""

import pytest

from harness import wait_until
from harness.parca import Parca

pytestmark = [pytest.mark.backend, pytest.mark.one_jdk]

# For each type: its name in Parca, and a method that must have some of it.
TYPES = {
    "cpu": ("cpu:cpu:nanoseconds:cpu:nanoseconds:delta", "EveryType.compute"),
    "wall": ("wall:wall:nanoseconds:wall:nanoseconds:delta", "EveryType.contend"),
    "alloc": ("alloc:alloc_space:bytes:alloc_space:bytes:delta", "EveryType.allocate"),
    "lock": ("lock:delay:nanoseconds:delay:nanoseconds:delta", "EveryType.contend"),
}


def java_frames(profile):
    """By the program's own methods, since pprof spells native and unnamed code in its own way."""
    totals = {}
    for stack, value in profile.stacks.items():
        own = tuple(frame for frame in stack if frame.startswith("EveryType."))
        totals[own] = totals.get(own, 0) + value
    return totals


@pytest.mark.parametrize("outage", [False, True], ids=["steady", "after an outage"])
def test_each_type_comes_back_with_its_stacks_and_totals(jvm, sandbox, pprof, outage, figure):
    parca = Parca(sandbox)
    if not outage:
        parca.start()
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": parca.endpoint, "OTEL_SERVICE_NAME": "shop"}
    program = jvm.start(
        "EveryType", env=env, settings={"otlp.protocol": "parca", "window": "1s", "exit.timeout": "60s"}
    )
    wait_until(lambda: len(sandbox.windows()) >= 4, "some windows")
    if outage:
        assert len(sandbox.windows(".unsent")) >= 4
        parca.start()
        wait_until(lambda: len(sandbox.windows(".unsent")) <= 1, "the backlog to go")
    program.wait()

    assert not sandbox.windows(".unsent") and len(program.messages()) == 2 * outage
    assert {name for name, _ in TYPES.values()} <= parca.types()
    for type, (name, method) in TYPES.items():
        merged = parca.merged(f'{name}{{service_name="shop"}}')
        theirs = pprof.profile(merged, sample_type="0", unit="B" if type == "alloc" else "ns")
        ours = sandbox.profile(type)
        top = sandbox.ringprof("top", "--type", type, "--json").json()["total"]
        figure(f"{type}: {theirs.total / top:.4f} of top's total")
        assert theirs.total == pytest.approx(top, rel=0.02)
        assert theirs.under(method) > 0 and java_frames(theirs) == pytest.approx(java_frames(ours), rel=0.02)
