"""What the first release stored of a killed JVM with a span, a probe and machine code. Never make these files anew."""

import pytest

from harness import ROOT

DATA = ROOT / "tests/unit/data"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
RUN = "a1d02400caae476b5348d45e69033fbd"


@pytest.fixture(params=["ring file", "window"])
def old_store(request, sandbox):
    if request.param == "ring file":
        ring = sandbox.rings / f"ringprof-{RUN}.ring"
        sandbox.start(["zstd", "-qd", DATA / "version-1-details.ring.zst", "-o", ring]).wait()
        ring.chmod(0o600)
        sandbox.ringprof("ship", "--store", sandbox.store)
    else:
        window = sandbox.store / f"shop/20261225T173452.158Z-{RUN}-000001-4488ms.jfr.zst"
        window.parent.mkdir(parents=True)
        window.write_bytes((DATA / "version-1-details.jfr.zst").read_bytes())
    return sandbox


def test_links_probes_and_code_of_version_1_are_read(old_store):
    assert old_store.profile("cpu", "--trace", TRACE).total == 430_000_000
    wall = old_store.profile("wall", "--trace", TRACE)
    assert (wall.under("Cart.spin"), wall.under("java.lang.Thread.sleep")) == (1_500_000_000, 1_900_000_000)
    assert old_store.profile("Cart.total").under("Cart.main", "Cart.total") == 50

    regions = old_store.ringprof("asm", "--json", "--limit", 0, "Cart.spin").json()["regions"]
    assert [(region["compiler"], region["samples"]) for region in regions] == [("c2", 41), ("c1", 1)]
    (shift,) = (row for row in regions[0]["instructions"] if row["offset"] == 70)
    assert (shift["bytes"], shift["frames"]) == ("49c1e10d", [{"method": "Cart.spin", "line": 5, "bci": 13}])
