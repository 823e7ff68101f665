"""The profile of native memory that is still held."""

import ctypes.util
import platform
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness import AGENT, wait_until
from harness.build import compile_java, native_library
from harness.jdks import system_jdk
from harness.paths import TOOLS

# For leaks that last a second, of which the default rate would take too few samples.
DENSE = {"native.throttle": "64KiB"}


@pytest.fixture(params=["jemalloc", "tcmalloc_minimal"])
def allocator(request):
    library = ctypes.util.find_library(request.param)
    assert library, "run packaging/install-deps wide"
    return library


@pytest.fixture
def jars():
    found = sorted((TOOLS / "maven/native").glob("*.jar"))
    assert found, "make test-all installs Netty and RocksDB"
    return found


def preloading(*libraries):
    return {"LD_PRELOAD": " ".join(map(str, filter(None, libraries)))}


def start(jvm, *args, **options):
    library = native_library("leaks.cpp", "-std=c++17")
    return jvm.start("NativeLeaks", args[0], library, *args[1:], stdin=subprocess.PIPE, **options)


def finish(program):
    program.wait_for("done=")
    program.send_line()
    return program.wait().facts()


def check_leaks(sandbox, held, figure):
    profile = sandbox.profile("native")
    jni, buffers = profile.under("NativeLeaks.leak"), profile.under("NativeLeaks.buffers")

    figure(f"JNI {jni / held['jni']:.3f}, buffers {buffers / held['buffers']:.3f}")
    assert jni == pytest.approx(held["jni"], rel=0.15)
    assert profile.under("NativeLeaks.leak", "Java_NativeLeaks_leak") > profile.total / 2
    assert buffers > 0 and not profile.under("NativeLeaks.churn")
    return profile


def check_all_freed(jvm, sandbox, allocator):
    plugin = native_library("early_free.c", "-DPLUGIN", "-Wl,-z,lazy")
    env = preloading(allocator, native_library("early_free.c", "-Wl,-z,now,-z,relro"))
    # RTLD_DEEPBIND would hand another allocator's block to libc.
    finish(start(jvm, "free", plugin, not allocator, env=env))
    profile = sandbox.profile("native")

    assert profile.under("NativeLeaks.freeAll", "java.nio.ByteBuffer.allocateDirect") >= 16 << 20
    for method in ("freeEveryWay", "freeInPlugin", "churn"):
        assert profile.under(f"NativeLeaks.{method}") < 1 << 20
    assert profile.total < 48 << 20


def test_leaked_bytes_are_true_and_the_guilty_site_is_first(jvm, sandbox, figure):
    held = finish(start(jvm, "leak", flags=["-Dpause=9"]))
    profile = check_leaks(sandbox, held, figure)

    assert profile.under("NativeLeaks.buffers") == pytest.approx(held["buffers"], rel=0.15)
    assert profile.under("NativeLeaks.inflaters", "java.util.zip.Inflater.init") > 0


@pytest.mark.one_jdk
def test_a_program_that_frees_all_shows_no_leak(jvm, sandbox):
    check_all_freed(jvm, sandbox, None)


@pytest.mark.one_jdk
def test_nor_does_it_beside_another_allocator(jvm, sandbox, allocator):
    check_all_freed(jvm, sandbox, allocator)


@pytest.mark.one_jdk
def test_a_leak_beside_another_allocator_outlives_a_kill(jvm, sandbox, figure, allocator):
    program = start(jvm, "leak", env=preloading(allocator), settings=DENSE)
    program.wait_for("done=")
    held = program.facts()
    wait_until(lambda: sandbox.profile("native").under("NativeLeaks.inflaters"), "a snapshot")
    program.signal(signal.SIGKILL)
    program.wait(check=False)
    check_leaks(sandbox, held, figure)


@pytest.mark.one_jdk
def test_thinning_keeps_the_totals(jvm, sandbox, figure):
    settings = {"native.throttle": "16KiB", "budget.cpu": "100%"}
    check_leaks(sandbox, finish(start(jvm, "leak", settings=settings)), figure)
    assert sandbox.counters()["samples.native"] > 4096


@pytest.mark.one_jdk
def test_a_stack_outlives_renewals_of_the_names(jvm, sandbox):
    settings = {"alloc.throttle": "64KiB", "ring.names": "64KiB", "window": "1s"}
    program = jvm.start("NativeLeaks", "buffers", "Leak", 1, "on", settings=settings)
    program.wait_for("leaked=")
    before = sandbox.jvm_status()["counters"]["names.renewed"]
    wait_until(lambda: sandbox.jvm_status()["counters"]["names.renewed"] >= before + 3, "names to be renewed")
    program.send_line()
    program.wait()

    held = sandbox.profile("native").under("NativeLeaks.main", "java.nio.ByteBuffer.allocateDirect")
    assert held == pytest.approx(64 << 20, rel=0.15)


@pytest.mark.one_jdk
def test_leaks_through_netty_and_rocksdb_are_found(jvm, sandbox, figure, jars):
    classes = compile_java("library-leaks", [Path(__file__).with_name("LibraryLeaks.java")], system_jdk(), 8, jars)
    with zipfile.ZipFile(TOOLS / f"maven/native/tcnative-{platform.machine()}.jar") as jar:
        tls = sandbox.dir / "libnetty_tcnative.so"
        tls.write_bytes(jar.read(next(name for name in jar.namelist() if name.endswith(".so"))))
    flags = [f"-Djava.io.tmpdir={sandbox.dir}"]
    options = {"classpath": [classes, *jars], "flags": flags, "settings": DENSE}
    held = jvm.run("LibraryLeaks", tls, sandbox.new_path("db"), **options).facts()
    profile = sandbox.profile("native")
    found = {site: profile.under(f"LibraryLeaks.{site}") for site in held}

    figure(", ".join(f"{site} {found[site] / held[site]:.3f}" for site in held))
    assert found == pytest.approx(held, rel=0.15)
    assert profile.under("LibraryLeaks.batch") == found["rocks"]


@pytest.mark.one_jdk
def test_it_can_be_turned_off_and_on_again_while_the_jvm_runs(jvm, sandbox):
    program = start(jvm, "leak")
    wait_until(lambda: list(sandbox.rings.glob("*.ring")) and sandbox.jvm_status()["native"])
    for on in (False, True):
        sandbox.config.write_text(f"native.enabled = {str(on).lower()}\n")
        wait_until(lambda on=on: sandbox.jvm_status()["native"] == on, "the source to follow")
    program.kill()


@pytest.mark.one_jdk
def test_list_says_why_it_cannot_begin_later(jvm, sandbox):
    program = start(jvm, "leak", settings={"native.enabled": False})
    wait_until(lambda: list(sandbox.rings.glob("*.ring")) and sandbox.jvm_status()["samples"])
    assert "as the JVM starts" in sandbox.ringprof("list", program.pid).stdout
    program.kill()


@pytest.mark.one_jdk
def test_the_growth_of_the_resident_set_is_split(jvm, sandbox, figure):
    def last():
        events = sandbox.events("ringprof.ResidentMemory")
        return events[-1] if events else None

    program = start(jvm, "fill", flags=["-Xmx512m"], settings={"window": "1s"})
    wait_until(sandbox.windows)
    before = wait_until(last)
    program.send_line()
    after = wait_until(lambda: (event := last())["nativeHeld"] >= 100 << 20 and event)
    program.kill()
    grown = {part: (after[part] - before[part]) / (100 << 20) for part in ("heap", "nativeHeld", "unexplained")}

    figure(str(grown))
    assert grown == pytest.approx(dict.fromkeys(grown, 1), abs=0.15)


@pytest.mark.one_jdk
@pytest.mark.parametrize("order", ["before", "after"])
def test_beside_async_profilers_nativemem(jvm, sandbox, async_profiler, figure, order):
    theirs = sandbox.new_path("theirs", ".collapsed")
    agents = [f"-agentpath:{async_profiler}=start,nativemem=1m,collapsed,file={theirs}"]
    agents.insert(order == "before", f"-agentpath:{AGENT}=native.throttle=64KiB")
    check_leaks(sandbox, finish(start(jvm, "leak", agent=None, flags=agents)), figure)
    assert "NativeLeaks.leak" in theirs.read_text()
