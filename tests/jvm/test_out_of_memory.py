"""OutOfMemoryErrors, and a JVM that ends itself for one."""

import signal

import pytest

from harness import native_library
from harness.windows import endings


def errors(sandbox):
    """The kind of each, and the program's method that it came from."""
    found = []
    for event in sandbox.events("ringprof.OutOfMemoryError"):
        methods = [frame["method"] for frame in (event["stackTrace"] or {"frames": []})["frames"]]
        own = [method["name"] for method in methods if method["type"]["name"] in ("RunOut", "FillHeap")]
        found += [(event["kind"], own[0] if own else None)] * event["count"]
    return found


def test_each_error_is_an_event_with_its_kind_and_stack(jvm, sandbox):
    kinds = {"heap": "heap", "array_size": "arraySize", "direct_buffers": "directBuffers", "threads": "threads"}
    program = jvm.run("RunOut", *kinds, "negative", "heap", flags=["-Xmx64m"])

    assert errors(sandbox) == [*kinds.items(), ("heap", "heap")]
    assert "jvmti" not in program.stdout and not program.messages()


def test_an_error_in_a_class_initialiser_counts_once(jvm, sandbox):
    jvm.run("RunOut", "initialiser", "object_array_size", flags=["-Xmx64m"])

    assert errors(sandbox) == [("heap", "heap"), ("array_size", "objectArraySize")]


def test_a_full_metaspace_is_an_event_too(jvm, sandbox):
    jvm.run("RunOut", "metaspace", flags=["-XX:MaxMetaspaceSize=16m"], check=False)

    assert ("metaspace", "metaspace") in errors(sandbox) and {kind for kind, _ in errors(sandbox)} == {"metaspace"}


@pytest.mark.parametrize(
    ("flag", "words"), [("Exit", "exited with status 3 on an OutOfMemoryError"), ("Crash", "aborted")]
)
def test_a_jvm_that_ends_itself_for_lack_of_memory_is_told_from_a_kill(jvm, sandbox, flag, words):
    flags = ["-Xmx32m", f"-XX:+{flag}OnOutOfMemoryError"]
    # However short the run, an end like this one is worth keeping.
    program = jvm.run(
        "FillHeap", flags=flags, wrapper=["prlimit", "--core=0"], settings={"min.uptime": "1h"}, check=False
    )
    for log in sandbox.dir.glob("hs_err_pid*.log"):
        log.unlink()

    assert program.returncode == {"Exit": 3, "Crash": -signal.SIGABRT}[flag]
    assert endings(sandbox) == [("out_of_memory", 0)]
    assert errors(sandbox) == [("heap", "main")]
    assert words in " ".join(sandbox.ringprof("explain", "--last-exit").stdout.split())
    assert sandbox.profile().under("Spin.hot") == pytest.approx(program.facts()["hot"], rel=0.15)


def test_the_same_status_from_the_application_is_an_ordinary_exit(jvm, sandbox):
    program = jvm.run("Steps", native_library("children.c"), "halt", flags=["-XX:+ExitOnOutOfMemoryError"], check=False)

    assert program.returncode == 3 and endings(sandbox) == [("exited", 0)]
