"""The rewriter of Java probes, on every method of real classes, with the JVM's verifier as the judge."""

import hashlib

import pytest

from harness import ROOT, native_library
from harness.paths import PROGRAMS

REWRITER = ROOT / "agent/sources/probe/java/classfile"


@pytest.fixture(scope="session")
def rewriting():
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(REWRITER.iterdir()))).hexdigest()
    library = native_library("rewrite_all.c", *map(str, sorted(REWRITER.glob("*.c"))), f"-DSOURCES_{digest}")
    return {"flags": [f"-agentpath:{library}", "-Xverify:all", "-Xshare:off", "-XX:TieredStopAtLevel=1"], "agent": None}


def rewritten(process):
    facts = process.facts()
    assert (facts["malformed"], facts["rejected"]) == (0, 0)
    assert facts["rolled"] > 0
    return facts["rewritten"]


def test_a_program_computes_the_same(jvm, rewriting):
    probed = jvm.run("Intricate", **rewriting)
    assert rewritten(probed) > 200
    assert probed.facts()["sum"] == jvm.run("Intricate", agent=None).facts()["sum"]


@pytest.mark.one_jdk
def test_javac_writes_the_same_classes(jvm, rewriting):
    assert rewritten(jvm.javac([PROGRAMS / "Intricate.java"], **rewriting)) > 1000
    jvm.javac([PROGRAMS / "Intricate.java"], agent=None)
    probed, plain = (path.read_bytes() for path in jvm.sandbox.dir.glob("classes*/Intricate.class"))
    assert probed == plain


@pytest.mark.soak
def test_every_class_of_the_jdk_verifies(jvm, rewriting, figure):
    process = jvm.run("LinkAll", **rewriting)
    assert process.facts()["linked"] > 15000
    assert rewritten(process) > 12000
    figure(f"{process.facts()['linked']:.0f} classes linked, {rewritten(process):.0f} of them rewritten")
