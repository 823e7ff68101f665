"""What the agent does, and what the JVM does for it, is never shown as the application's."""

import re

import pytest

import test_probes
from harness import Profile
from harness.recording import recording
from test_java_probes import perform
from test_probes import AMPLE, with_tracefs

SAMPLING = re.compile("^(on_allocation|callback_capture|ThreadHeapSampler::.*|.*_jvmti_sampler|.*post_sampled_.*)$")


@pytest.mark.min_jdk(11)
def test_time_in_allocation_sampling_is_under_the_agents_mark(jvm):
    settings = {"alloc.throttle": "4KiB", "ring.size": "32MiB", "exit.timeout": "30s", **AMPLE}
    jvm.run("Allocate", 1000, 1000, 1024, 400, settings=settings)
    sampling = jvm.sandbox.profile().where(SAMPLING)
    assert {stack[0] for stack in sampling.stacks} == {"[ringprof]"}, sampling.where("Allocate.main")


@test_probes.pytestmark
@pytest.mark.min_jdk(11)
def test_allocation_sampling_is_no_call_of_malloc(jvm):
    jvm.run("Allocate", 1000, 1000, 1024, 2000, settings={"probe": "malloc"}, flags=["-Xmx64m"])
    calls = jvm.sandbox.profile("malloc")
    assert calls.total > 1000
    assert calls.under(SAMPLING) == calls.under("[ringprof]") == 0, calls


@test_probes.pytestmark
@pytest.mark.one_jdk
def test_the_system_calls_of_cpu_samples_are_not_counted(jvm):
    probe = "trace:syscalls:sys_enter_rt_sigaction"
    assert jvm.run("Spin", 0.5, settings={"probe": probe}, wrapper=with_tracefs()).messages() == []
    assert jvm.sandbox.profile().under("Spin.hot") > 0
    calls = jvm.sandbox.ringprof("dump", "--type", probe, "--format", "collapsed", "-o", "-", check=False)
    assert "Spin.hot" not in calls.stdout


@pytest.mark.one_jdk
def test_java_code_that_the_agent_runs_is_not_counted(jvm, sandbox):
    """To set a probe after an attach, the agent asks each loader for its hook."""
    probe = "java.lang.ClassLoader.loadClass"
    program = jvm.start("Calls", "turns 1", agent=None)
    program.wait_for("done 1")
    output = sandbox.new_path("calls", ".txt")
    settings = [f"probe={probe}+Calls$Cart.total", "probe.throttle=1"]
    with recording(sandbox, program.pid, *settings, "--type", probe, "-o", output) as command:
        perform(program, "shapes")
        assert command.end() == 0
    assert Profile.parse(output.read_text()).share("Calls.main") == 1
