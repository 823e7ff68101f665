"""The profile of exceptions, at default settings."""

import pytest

from harness import wait_until


def test_counts_are_true_and_each_is_its_makers(jvm, sandbox, figure):
    made = jvm.run("Throwing", 8).facts()
    profile = sandbox.profile("exceptions")
    classes = sandbox.ringprof("top", "--type", "exceptions", "--by", "classes", "--json").json()["rows"]
    methods = sandbox.ringprof("top", "--type", "exceptions", "--json").json()["rows"]

    figure(f"{profile.total / sum(made.values()):.3f} of {sum(made.values())}")
    assert profile.total == pytest.approx(sum(made.values()), rel=0.05)
    assert profile.under("Throwing.<init>") == pytest.approx(made["refused"], rel=0.15)
    assert profile.under("Throwing.parse") > profile.under("Throwing.reflect") > 0
    assert (methods[0]["name"], classes[0]["name"]) == ("Throwing.<init>", "Throwing$Refusal")
    assert b"customer" not in sandbox.recording().read_bytes()


def test_every_one_counts_without_a_throttle(jvm, sandbox):
    settings = {"exceptions.throttle": 1, "budget.cpu": "100%", "ring.size": "32MiB"}
    made = jvm.run("Throwing", 0, flags=["-Xcheck:jni"], settings=settings)
    profile = sandbox.profile("exceptions")

    # JDK 8's launcher earns one by itself.
    assert made.stdout.count("WARNING") <= (jvm.jdk.version == 8)
    assert [profile.under(f"Throwing.{site}") for site in ("<init>", "parse", "reflect")] == [*made.facts().values()]


@pytest.mark.one_jdk
def test_it_can_be_turned_on_and_off_while_the_jvm_runs(jvm, sandbox):
    def seen():
        counters = sandbox.jvm_status()["counters"]
        return counters["samples.exceptions"] + counters["left_out.exceptions"]

    sandbox.config.write_text("exceptions.enabled = false\n")
    program = jvm.start("Throwing", 600)
    wait_until(lambda: list(sandbox.rings.glob("*.ring")) and sandbox.jvm_status()["samples"])
    assert not seen()
    sandbox.config.write_text("exceptions.enabled = true\n")
    wait_until(seen, "exceptions")
    sandbox.config.write_text("exceptions.enabled = false\n")
    wait_until(lambda: not sandbox.jvm_status()["exceptions"], "the source to stop")
    wait_until(lambda: seen() == seen(), "the count to stand still")
    program.signal(15)
    program.wait(check=False)
