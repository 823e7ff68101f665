"""Resource attributes, against what the JVM and the stock OpenTelemetry Java agent say of the same process."""

import zipfile

import pytest

from harness import wait_until
from harness.build import program_classpath
from harness.jvm import agent_option
from harness.processes import TIMEOUT
from harness.receiver import Receiver
from harness.tools import opentelemetry_agent

SECRET = "hunter2-s3cret"

# Only the JVM's own metrics, to carry the resource. No detector that asks a cloud is on.
QUIET_AGENT = [
    "-XX:TieredStopAtLevel=1",
    "-Dotel.instrumentation.common.default-enabled=false",
    "-Dotel.instrumentation.runtime-telemetry.enabled=true",
    "-Dotel.metric.export.interval=1000",
    *(f"-Dotel.resource.providers.{cloud}.enabled=false" for cloud in ("aws", "azure", "gcp", "cloudfoundry")),
]
NOT_SHARED = ("telemetry.", "process.command", "service.instance.id")


def make_jar(jvm, name, manifest="", files=None):
    path = jvm.sandbox.dir / name
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\r\nMain-Class: Collect\r\n{manifest}\r\n")
        jar.write(program_classpath(jvm.jdk)[0] / "Collect.class", "Collect.class")
        for entry, text in (files or {}).items():
            jar.writestr(entry, text)
    return path


def launch(jvm, *arguments, env=None):
    options = {"JAVA_TOOL_OPTIONS": agent_option({"exit.timeout": "30s"}), **(env or {})}
    process = jvm.sandbox.start([jvm.jdk.java, *arguments, f"--password={SECRET}"], options)
    jvm.sandbox.jvms.append(process)
    return process


def stored(sandbox):
    return {event["name"]: event["value"] for event in sandbox.events("ringprof.Attribute")}


def compare(jvm, collector, *arguments, env=None):
    """Returns ringprof's resource, once it has proved equal to the Java agent's."""
    endpoint = f"-Dotel.exporter.otlp.endpoint={collector.endpoint}"
    process = launch(jvm, f"-javaagent:{opentelemetry_agent()}", *QUIET_AGENT, endpoint, *arguments, env=env)
    wait_until(
        lambda: any(metric["scope"] != "ringprof" for metric in collector.items("metrics")),
        "the Java agent's metrics",
        timeout=5 * TIMEOUT,
    )
    process.wait()
    jvm.sandbox.settle()
    collector.stop()
    resources = {metric["scope"] == "ringprof": metric["resource"] for metric in collector.items("metrics")}
    ours, theirs = resources[True], resources[False]
    shared = {key: value for key, value in theirs.items() if not key.startswith(NOT_SHARED)}
    assert {key: ours.get(key) for key in shared} == shared
    assert {"service.name", "process.pid", "process.runtime.version", "host.name", "os.type"} <= set(shared)
    assert {window.parent.name for window in jvm.sandbox.windows()} == {ours["service.name"]}
    assert SECRET not in str([ours, collector.requests("profiles")])
    return ours, theirs


TITLED = "Implementation-Title: titled-and-\r\n wrapped\r\nImplementation-Version: 2.5\r\n"
SPRING_YAML = "server:\n  name: no\nspring:\n  main:\n    name: no\n  application:\n    name: 'from-yaml' # a remark\n"
CASES = {
    "yaml": ("from-yaml", {"BOOT-INF/classes/": "", "BOOT-INF/classes/application.yml": SPRING_YAML}, TITLED),
    "properties": (
        "from-file",
        {
            "application.properties": "spring.application.name : from-\\\n  file\n",
            "META-INF/build-info.properties": "build.version=3.0",
        },
        TITLED,
    ),
    "manifest": ("titled-and-wrapped", {}, TITLED),
    "name": ("shop-1.2", {}, ""),
}


@pytest.mark.tool("maven")
@pytest.mark.one_jdk
def test_properties_then_variables_then_the_agents_file(jvm, sandbox, collector):
    file = sandbox.dir / "otel.properties"
    file.write_text("otel.service.name = old\notel.service.name = from-file\notel.resource.attributes = team=file\n")
    env = {"OTEL_RESOURCE_ATTRIBUTES": "team=variable,only=variable", "OTEL_JAVAAGENT_CONFIGURATION_FILE": file}
    attributes = "-Dotel.resource.attributes=team=a%20b,service.instance.id=one"
    ours, theirs = compare(jvm, collector, attributes, "-jar", make_jar(jvm, "shop.jar", TITLED), env=env)
    assert (ours["service.name"], ours["service.version"], ours["team"]) == ("from-file", "2.5", "a b")
    assert ours["service.instance.id"] == theirs["service.instance.id"] == "one"
    assert "only" not in ours


def check_fallback(jvm, collector, case):
    name, files, manifest = CASES[case]
    ours, _ = compare(jvm, collector, "-jar", make_jar(jvm, "shop-1.2.war", manifest, files))
    assert ours["service.name"] == name


@pytest.mark.tool("maven")
@pytest.mark.one_jdk
def test_name_from_springs_file(jvm, collector):
    check_fallback(jvm, collector, "yaml")


@pytest.mark.soak
@pytest.mark.tool("maven")
@pytest.mark.parametrize("case", CASES)
def test_each_fallback_on_each_jdk(jvm, collector, case):
    check_fallback(jvm, collector, case)


def test_without_that_agent_a_jar_keeps_its_name(jvm, sandbox):
    process = launch(jvm, "-jar", make_jar(jvm, "shop.jar", TITLED, CASES["yaml"][1])).wait()
    attributes = stored(sandbox)
    assert sandbox.windows()[0].parent.name == attributes["service.name"] == "shop"
    for name in ("runtime.name", "runtime.version"):
        assert f"java.{name} {attributes[f'process.{name}']}\n" in process.stdout
    assert all(key.isprintable() for key in attributes)


@pytest.mark.one_jdk
@pytest.mark.parametrize(
    ("jar", "name", "version"),
    [
        ("shop-1.jar", "shop", "1"),
        ("my-shop-0.0.1-SNAPSHOT.jar", "my-shop", "0.0.1-SNAPSHOT"),
        ("shop-2fa-v2.1.jar", "shop-2fa", "v2.1"),
        ("s3-sync.jar", "s3-sync", None),
    ],
)
def test_a_jars_version_is_no_part_of_the_name(jvm, sandbox, jar, name, version):
    launch(jvm, "-jar", make_jar(jvm, jar)).wait()
    attributes = stored(sandbox)
    assert {window.parent.name for window in sandbox.windows()} == {attributes["service.name"]} == {name}
    assert attributes.get("service.version") == version


@pytest.mark.one_jdk
def test_a_declarative_file_is_said_to_be_unread(jvm, sandbox):
    env = {"OTEL_CONFIG_FILE": "otel.yaml"}
    (message,) = launch(jvm, "-jar", make_jar(jvm, "shop.jar"), env=env).wait().messages()
    assert "OTEL_CONFIG_FILE is not read" in message
    assert message in sandbox.ringprof("check", env=env).stderr


@pytest.mark.one_jdk
@pytest.mark.parametrize("strongest", range(4))
def test_the_strongest_source_names_the_service(jvm, sandbox, strongest):
    flags = ["-Dotel.service.name=0"] * (strongest < 1) + ["-Dspring.application.name=2"] * (strongest < 3)
    arguments = ["--spring.application.name=1"] * (strongest < 2)
    jvm.run("Collect", *arguments, flags=flags, env={"SPRING_APPLICATION_NAME": 3})
    assert sandbox.windows()[0].parent.name == str(strongest)


@pytest.mark.one_jdk
def test_properties_for_another_server_do_not_touch_our_own(jvm, sandbox):
    with Receiver() as ours, Receiver() as theirs:
        flags = [f"-Dotel.exporter.otlp.endpoint={theirs.endpoint}", f"-Dotel.exporter.otlp.headers=X-Key={SECRET}"]
        check = sandbox.ringprof("check", "--json", env={"JAVA_TOOL_OPTIONS": " ".join(flags)})
        assert check.json()["logs_url"] == f"{theirs.endpoint}/v1/logs"
        sandbox.config.write_text(f"otlp.endpoint = {ours.endpoint}\n")
        jvm.run("Spin", 0.1, flags=flags, settings={"exit.timeout": "30s"})
        assert not theirs.requests + theirs.others
        assert {request.headers["X-Key"] for request in ours.requests + ours.others} == {None}
    assert SECRET.encode() not in sandbox.recording().read_bytes()


@pytest.mark.one_jdk
def test_the_property_that_disables_opentelemetry(jvm, sandbox):
    assert not jvm.run("Spin", 0.1, flags=["-Dotel.sdk.disabled=true"]).messages()
    assert not sandbox.windows()
