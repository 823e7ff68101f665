"""An AOT cache that is made under the agent is as good as one made without it."""

import pytest

from harness import JAR, tools
from harness.build import program_classpath
from harness.jvm import agent_option
from harness.processes import output_of
from test_traces import ids_of, spans_classpath

pytestmark = pytest.mark.min_jdk(25)

TOTAL = "Calls$Cart.total"


def jar_of(jvm, folder):
    """A cache takes no classes from a folder."""
    jar = jvm.sandbox.new_path("classes", ".jar")
    output_of(jvm.jdk.tool("jar"), "cf", jar, "-C", folder, ".")
    return jar


def java(jvm, *arguments):
    process = jvm.sandbox.start([jvm.jdk.java, *arguments])
    jvm.sandbox.jvms.append(process)
    return process.wait()


def test_a_cache_holds_none_of_the_agents_classes_or_probes(jvm):
    cache = jvm.sandbox.dir / "calls.aot"
    program = ["-cp", jar_of(jvm, program_classpath(jvm.jdk)[0]), "Calls", "shapes", "turns 1"]
    agent = agent_option({"probe": f"{TOTAL}+java.lang.String.charAt", "probe.throttle": 1})
    (refusal,) = java(jvm, agent, f"-XX:AOTCacheOutput={cache}", *program).messages()
    assert "String.charAt is refused: this JVM is training an AOT cache" in refusal
    trained = jvm.sandbox.profile(TOTAL).total

    cached = ["-XX:AOTMode=on", f"-XX:AOTCache={cache}"]
    loaded = java(jvm, *cached, "-verbose:class", *program).stdout
    assert " Calls source: shared objects file" in loaded
    assert "ringprof" not in loaded.lower().replace(str(jvm.sandbox.dir).lower(), "")
    assert java(jvm, *cached, agent_option({"probe": TOTAL, "probe.throttle": 1}), *program).messages() == []
    assert jvm.sandbox.profile(TOTAL).total == 2 * trained > 0


@pytest.mark.tool("maven")
def test_a_cache_is_made_in_two_steps_with_the_jar(jvm):
    cache, configuration = jvm.sandbox.dir / "spans.aot", jvm.sandbox.dir / "spans.aotconf"
    paths = [jar_of(jvm, spans_classpath()[0]), *tools.opentelemetry_sdk(), JAR]
    program = ["-cp", ":".join(map(str, paths)), "Spans", "platform=1"]
    steps = [f"-XX:AOTConfiguration={configuration}", agent_option()]
    java(jvm, *steps, "-XX:AOTMode=record", *program)
    java(jvm, *steps, "-XX:AOTMode=create", f"-XX:AOTCache={cache}", *program[:2])

    cached = ["-XX:AOTMode=on", f"-XX:AOTCache={cache}", "-verbose:class"]
    assert "ringprof.agent.ThreadContext" not in java(jvm, *cached, *program).stdout
    java(jvm, *cached, agent_option(), *program[:-1], "naps")
    assert jvm.sandbox.profile("wall", "--span", ids_of(1)[1]).under("Spans.nap") > 0
