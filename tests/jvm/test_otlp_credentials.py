"""Two servers, and keys that are each for one of them."""

import pytest

from harness.receiver import Receiver

pytestmark = pytest.mark.one_jdk


@pytest.fixture
def servers():
    with Receiver() as one, Receiver() as other:
        yield one, other


def keys_at(receiver):
    return {request.headers["X-Key"] for request in receiver.requests + receiver.others}


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


@pytest.mark.parametrize("form", ["variable", "property"])
def test_the_key_for_traces_stays_away_from_ringprofs_own_server(jvm, sandbox, servers, form):
    theirs, ours = servers
    env = {"OTEL_EXPORTER_OTLP_HEADERS": "X-Key=theirs", "RINGPROF_OTLP_ENDPOINT": ours.endpoint}
    flags = [f"-Dotel.exporter.otlp.endpoint={theirs.endpoint}"] if form == "property" else []
    if not flags:
        env["OTEL_EXPORTER_OTLP_ENDPOINT"] = theirs.endpoint
    [line] = jvm.run("Spin", 0.1, settings={"exit.timeout": "30s"}, env=env, flags=flags).messages()
    check = sandbox.ringprof("check", "--send", env=env | {"JAVA_TOOL_OPTIONS": " ".join(flags)})

    assert (keys_at(ours), keys_at(theirs)) == ({None}, set())
    assert "OTEL_EXPORTER_OTLP_HEADERS is not sent" in line and "set otlp.headers" in line
    assert "OTEL_EXPORTER_OTLP_HEADERS is not sent" in check.stdout


def test_an_edit_changes_endpoint_and_key_together_or_not_at_all(jvm, sandbox, servers):
    old, new = servers
    edited = f"otlp.endpoint = {new.endpoint}\notlp.headers = X-Key=new\n"
    replace(sandbox.config, f"otlp.endpoint = {old.endpoint}\notlp.headers = X-Key=old\n")
    process = jvm.start("PartlyBusy", settings={"window": "1s"})
    old.wait_for_windows(1)
    replace(sandbox.config, edited + "window = soon\n")
    process.wait_for("stay in force")
    old.wait_for_windows(len(old.windows()) + 1)
    replace(sandbox.config, edited)
    new.wait_for_windows(1)
    process.wait()

    assert (keys_at(old), keys_at(new)) == ({"old"}, {"new"})


def test_a_key_in_a_variable_stays_with_the_first_endpoint(jvm, sandbox, servers):
    old, new = servers
    replace(sandbox.config, f"otlp.endpoint = {old.endpoint}\n")
    process = jvm.start("PartlyBusy", settings={"window": "1s"}, env={"RINGPROF_OTLP_HEADERS": "X-Key=old"})
    old.wait_for_windows(1)
    replace(sandbox.config, f"otlp.endpoint = {new.endpoint}\n")
    new.wait_for_windows(1)
    process.wait()

    assert (keys_at(old), keys_at(new)) == ({"old"}, {None})
    assert process.stderr.count("RINGPROF_OTLP_HEADERS is not sent") == 1
