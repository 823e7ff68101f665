"""Native frames in real JVMs: their names, their order among Java frames, and libraries that come and go."""

import functools
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import native_library, wait_until
from harness.jvm import agent_option
from harness.processes import output_of

FLAGS = ("-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-Wl,--build-id")
SETTINGS = {"cpu.throttle": "4ms"}
GAP = re.compile(r"^\[(no unwind rules|unknown code|unwalkable|truncated)\]$")
PARTS = ("spin", "descend", "readClock", "callThroughPlt", "deflate")


@functools.cache
def table_pattern(library):
    """Matches the name of the library's unwind table, which holds the range of its code."""
    code = re.search(r"LOAD +\w+ (\w+) \w+ (\w+) \w+ R E", output_of("readelf", "--segments", "--wide", library))
    start, size = int(code[1], 16), int(code[2], 16)
    return f"-{start:x}-{start + size:x}.v"


def has_mapped_tables(process, names, last_loaded="libframes.so"):
    """Whether the agent has a table for each loaded library with such a name."""
    maps = Path(f"/proc/{process.pid}/maps").read_text()
    libraries = re.findall(rf"r-xp .* (/\S*/(?:{names})[.\d]*)$", maps, flags=re.MULTILINE)
    return last_loaded in maps and all(table_pattern(library) in maps for library in libraries)


def warm_up(jvm, library, parts=("spin",), is_ready=lambda process: has_mapped_tables(process, "libframes.so")):
    process = jvm.start("NativeFrames", library, 0.4, *parts, settings=SETTINGS)
    wait_until(lambda: is_ready(process), "the unwind tables")
    return process


def measure(jvm, process):
    process.send_line()
    process.wait()
    return jvm.sandbox.profile().where("NativeFrames.measured")


def share_with_run(profile, *frames):
    """The share of the stacks in which these frames directly follow each other."""
    run = f";{';'.join(frames)};"
    return sum(value for stack, value in profile.stacks.items() if run in f";{';'.join(stack)};") / profile.total


@pytest.fixture(scope="module")
def library():
    return native_library("frames.c", *FLAGS, "-Wl,-z,norelro", "-pthread")


@pytest.fixture(scope="module")
def profile(shared_jvm, library):
    def is_ready(process):
        return has_mapped_tables(process, "libframes.so|libjvm.so|libc.so|libz.so|libzip.so", "libzip.so")

    return measure(shared_jvm, warm_up(shared_jvm, library, PARTS, is_ready))


def test_jni_frames_are_named_by_their_symbols(profile):
    spin = profile.where("NativeFrames.spin")
    assert share_with_run(spin, "NativeFrames.spin", "Java_NativeFrames_spin", "hidden_middle", "burn") > 0.95, spin
    assert spin.self_time("burn") > 0.7 * spin.total, spin


def test_java_and_native_frames_interleave_in_true_order(profile):
    calls = profile.where("Spin.hot")
    into_native = ("NativeFrames.descend", "Java_NativeFrames_descend", "call_back")
    round_trip = (*into_native, re.compile("^jni_CallStaticVoidMethod"), "JavaCalls::call_helper")
    round_trip += ("NativeFrames.calledBack",)
    assert calls.share("NativeFrames.main", *round_trip, *round_trip, "Spin.hot") > 0.95, calls
    assert share_with_run(calls, "NativeFrames.calledBack", *into_native) > 0.95, calls


def test_deflater_shows_zlib_under_its_java_caller(profile):
    deflating = profile.where("NativeFrames.deflate")
    in_zlib = deflating.where("java.util.zip.Deflater.deflate", re.compile("^(z_)?deflate$"))
    assert in_zlib.total > 0.8 * deflating.total, deflating
    assert in_zlib.share(re.compile("^Java_java_util_zip_Deflater_deflateBytes")) > 0.9, in_zlib


def test_the_vdso_leads_to_its_callers(profile):
    in_vdso = profile.where(re.compile("vdso"))
    chain = ("NativeFrames.readClock", "Java_NativeFrames_readClock", re.compile("clock_gettime$"))
    assert in_vdso.under(*chain) > 0.1 * profile.under("NativeFrames.readClock"), profile.where(chain[0])


def test_a_plt_stub_is_named_and_leads_to_its_caller(profile):
    calls = profile.where("NativeFrames.callThroughPlt")
    assert share_with_run(calls, "Java_NativeFrames_callThroughPlt", "trifle@plt") > 0.9, calls


def test_stacks_have_no_gaps(profile):
    assert profile.share(GAP) < 0.02, profile.where(GAP)


@pytest.mark.one_jdk
def test_a_separate_debug_file_names_a_stripped_library(jvm, library):
    stripped, debug = jvm.sandbox.dir / library.name, jvm.sandbox.dir / "libframes.debug"
    output_of("objcopy", "--only-keep-debug", library, debug)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library, stripped)
    assert measure(jvm, warm_up(jvm, stripped)).share("Java_NativeFrames_spin", "hidden_middle", "burn") > 0.95


@pytest.mark.one_jdk
def test_pprof_gets_the_build_id_and_addresses_of_unnamed_code(jvm, library, pprof):
    stripped = jvm.sandbox.dir / library.name
    output_of("objcopy", "--strip-all", library, stripped)
    assert (
        measure(jvm, warm_up(jvm, stripped)).share("Java_NativeFrames_spin", "[libframes.so]", "[libframes.so]") > 0.95
    )

    build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "--notes", library))[1]
    raw = pprof.run("-raw", *jvm.sandbox.windows(".pb.gz"))
    mapping = re.search(rf"^(\d+): (\w+)/\w+/(\w+) {stripped} {build_id}", raw, flags=re.MULTILINE)
    assert mapping, raw[raw.find("Mappings") :]
    addresses = re.findall(rf"^ *\d+: (0x[1-9a-f]\w+) M={mapping[1]} ", raw, flags=re.MULTILINE)
    # As a backend would name them. In this library a code address equals its offset in the file.
    offsets = [hex(int(address, 16) - int(mapping[2], 16) + int(mapping[3], 16)) for address in addresses]
    assert {"hidden_middle", "burn"} <= set(output_of("addr2line", "-f", "-e", library, *offsets).split())


@pytest.mark.one_jdk
def test_a_library_deleted_after_its_first_sample_keeps_its_names(jvm, library):
    copy = Path(shutil.copy(library, jvm.sandbox.dir))
    process = warm_up(jvm, copy)
    copy.unlink()
    assert measure(jvm, process).share("Java_NativeFrames_spin", "hidden_middle", "burn") > 0.95


@pytest.mark.one_jdk
def test_a_library_deleted_as_soon_as_it_is_loaded_is_read_from_memory(jvm, library):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and yama.read_text().strip() != "0":
        pytest.skip("Yama does not let the exporter read the JVM's memory")
    copy = shutil.copy(library, jvm.sandbox.dir)
    command = jvm.command("NativeFrames", copy, 0.4, "spin", flags=["-Ddelete=true", agent_option(SETTINGS)])
    # With its capabilities, root would reach the deleted file itself.
    powerless = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    process = jvm.sandbox.start([*powerless, *command])
    jvm.sandbox.jvms.append(process)
    wait_until(lambda: table_pattern(library) in Path(f"/proc/{process.pid}/maps").read_text(), "the unwind table")
    spin = measure(jvm, process)
    assert share_with_run(spin, "Java_NativeFrames_spin", "[libframes.so]", "[libframes.so]") > 0.95, spin


@pytest.mark.one_jdk
def test_without_a_store_tables_serve_and_are_removed(jvm, library):
    jvm.sandbox.store.touch()
    process = warm_up(jvm, library)
    assert list(jvm.sandbox.rings.glob("*.unwind/*"))
    process.send_line()
    process.wait()
    jvm.sandbox.settle()
    assert not list(jvm.sandbox.rings.glob("*.unwind"))


@pytest.mark.one_jdk
def test_a_jvm_that_ends_before_min_uptime_leaves_no_table(jvm):
    started = time.monotonic()
    jvm.run("Spin", 0.05, settings={"min.uptime": "60s"})
    jvm.sandbox.settle()
    if time.monotonic() - started >= 1:
        pytest.skip("the machine is too busy for a JVM to end within the second for which tables are held back")
    assert not jvm.sandbox.store.exists()
    assert not list(jvm.sandbox.rings.iterdir())


def plugins(*flags):
    return [
        native_library("plugin.c", *FLAGS, f"-DNAME={name}", f"-DPADDING={padding}", *flags)
        for name, padding in (("in_first", 200), ("in_second", 2000))
    ]


@pytest.mark.one_jdk
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_at_an_unloaded_ones_address_has_its_own_names_and_rules(jvm, build_id):
    libraries = native_library("loading.cpp", *FLAGS), *plugins(f"-Wl,--build-id={build_id}")
    process = jvm.start("NativeLoading", *libraries, settings=SETTINGS)
    tables = f".unwind/*{table_pattern(libraries[1])}*"
    wait_until(lambda: len(list(jvm.sandbox.store.glob(tables))) == 2, "the plugins' unwind tables")
    process.send_line()
    assert process.wait().facts()["sameAddress"] > 0

    profile = jvm.sandbox.profile()
    for own, other in (("first", "second"), ("second", "first")):
        runs = profile.where(f"NativeLoading.{own}")
        assert runs.under(f"in_{other}") == 0, runs
        assert runs.self_time("burn") > 0.5 * runs.total, runs
        whole = ("Java_NativeLoading_runPlugin", "plugin_run", f"in_{own}", "burn")
        assert share_with_run(runs.where("NativeLoading.measured"), *whole) > 0.3, runs


@pytest.mark.parametrize("seconds", [2, pytest.param(60, marks=pytest.mark.soak)])
def test_loading_exceptions_and_malloc_neither_hang_nor_crash(jvm, seconds):
    libraries = native_library("loading.cpp", *FLAGS), *plugins()
    settings = {"cpu.throttle": "1ms", "budget.cpu": "100%", "window": "1s"}
    env = {"MALLOC_ARENA_MAX": 1, "LD_PRELOAD": native_library("allocator.c")}
    process = jvm.run("NativeLoading", *libraries, seconds, settings=settings, env=env, timeout=seconds + 60)
    assert process.facts()["handlers"] > 0
    assert min(process.facts()[thread] for thread in ("first", "second", "throw", "allocate")) > 10

    profile = jvm.sandbox.profile()
    assert profile.under("NativeLoading.runPlugin") > 0
    assert profile.under("NativeLoading.throwAndCatch") > 0
    assert profile.under("NativeLoading.allocate") > 0
