"""Native code that calls Java keeps its frames, in every type of sample."""

import re
from pathlib import Path

import pytest

from harness import native_library, system_jdk, wait_until
from harness.build import program_classpath
from harness.jvm import agent_option
from harness.paths import NATIVE
from harness.processes import output_of
from test_native_frames import FLAGS, table_pattern

SCENARIOS = {"cpu": "compute", "wall": "nap", "alloc": "allocate", "live": "allocate", "lock": "contend"}
CALLERS = {
    "main": ("_start", "main", "from_main"),
    "thread": ("from_thread",),
    "callback": ("_start", "main", "Hosted.relay", "Hosted.callBack", "from_callback"),
}


@pytest.fixture(scope="module")
def hosted(shared_jvm):
    sandbox, jdk = shared_jvm.sandbox, shared_jvm.jdk
    host, include = sandbox.dir / "host", system_jdk().home / "include"
    flags = [*FLAGS, f"-I{include}", f"-I{include}/linux", *jdk.link_flags]
    output_of("cc", "-O2", *flags, NATIVE / "host.c", "-o", host, "-ldl", "-pthread")
    libjvm = next(jdk.home.glob("**/server/libjvm.so"))
    classpath = ":".join(map(str, program_classpath(jdk)))
    # Under a rate, the garbage of the step before would leave the live heap only a sample or two.
    agent = agent_option({"exit.timeout": "30s"} | ({"alloc.throttle": "256KiB"} if jdk.version > 8 else {}))
    process = sandbox.start([host, libjvm, agent, f"-Djava.class.path={classpath}", "-Xms256m"])
    sandbox.jvms.append(process)

    def has_tables():
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        libc = re.findall(r"r-xp .* (/\S*/libc\.so[.\d]*)$", maps, flags=re.MULTILINE)
        return all(table_pattern(library) in maps for library in (host, libjvm, *libc))

    wait_until(has_tables, "the unwind tables")
    process.send_line()
    process.wait()
    return sandbox


@pytest.mark.parametrize("type", SCENARIOS)
def test_a_host_its_thread_and_a_callback_keep_their_frames(hosted, jdk, type):
    if type in ("alloc", "live") and jdk.version == 8:
        pytest.skip("JDK 8 has no allocation samples")
    acting = hosted.profile(type).where("Hosted.work", f"Hosted.{SCENARIOS[type]}")
    parts = {name: acting.under(*frames, "Hosted.work") for name, frames in CALLERS.items()}
    assert all(parts.values()), acting
    assert sum(parts.values()) == acting.total, acting


def test_the_jvms_own_threads_start_in_java(hosted):
    holding = hosted.profile("wall").where(re.compile(r"^Hosted\.lambda"))
    assert {stack[0] for stack in holding.stacks} == {"java.lang.Thread.run"}


@pytest.mark.min_jdk(22)
def test_frames_beyond_a_gap_are_not_those_of_calls_that_have_returned(jvm):
    library = native_library(
        "opaque.c", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
    )
    flags = [f"-Dlibrary={library}", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Leftovers.*"]
    jvm.run("Leftovers", flags=flags)
    calls = jvm.sandbox.profile().where("opaque")
    assert calls.share("Leftovers.main") > 0.9, calls
    assert calls.under(re.compile(r"^(Leftovers\.finished|Cpu\.|sun\.management\.)")) == 0, calls
