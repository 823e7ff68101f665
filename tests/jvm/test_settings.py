"""Settings as a real JVM takes them."""

import pytest

pytestmark = pytest.mark.one_jdk


@pytest.mark.parametrize("strongest", ["file", "otel", "variable", "option"])
def test_the_strongest_source_names_the_service(sandbox, jvm, strongest):
    sandbox.config.write_text("service.name = file\n")
    env = {
        "OTEL_SERVICE_NAME": "otel" if strongest != "file" else None,
        "RINGPROF_SERVICE_NAME": "variable" if strongest in ("variable", "option") else None,
    }
    jvm.run("Spin", 0.1, env=env, settings={"service.name": "option"} if strongest == "option" else None)
    assert {window.parent.name for window in sandbox.windows()} == {strongest}


def test_faults_leave_the_jvm_running_and_profiled(sandbox, jvm):
    lines = ["window = 15", "cpu.throtle = 1ms", "service.name = kept", *(f"key{n} = 1" for n in range(5))]
    sandbox.config.write_bytes("\r\n".join(lines).encode("utf-16"))
    done = jvm.run("Spin", 0.5, env={"RINGPROF_SERVICE_NAME": "a\nb"}, settings={"ring.size": "lots"})
    messages = [line for line in done.stderr.splitlines() if line.startswith("ringprof: ")]
    assert len(messages) == 6
    assert f"{sandbox.config}:1: window = 15 is ignored" in messages[0]
    assert "did you mean cpu.throttle?" in messages[1]
    assert "4 more faults" in messages[5]
    assert {window.parent.name for window in sandbox.windows()} == {"kept"}
    assert sandbox.profile().under("Spin.hot") == pytest.approx(done.facts()["hot"], rel=0.2)


def test_the_standard_off_switch_leaves_nothing_behind(sandbox, jvm):
    done = jvm.run("Spin", 0.1, env={"OTEL_SDK_DISABLED": "true"})
    assert done.facts()["hot"] > 0
    assert not sandbox.store.exists()
    assert not list(sandbox.rings.iterdir())
