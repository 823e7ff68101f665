"""Options, markers and fixtures of the tests on real JVMs. See docs/testing.md."""

import pytest

from harness import Collector, Jvm, Sandbox, jdks, system_jdk, tools

# A test that uses one of these fixtures needs no `tool` marker.
TOOL_FIXTURES = {"pprof", "collector", "jmc", "converter", "async_profiler", "javac_sources", "jars", "allocator"}


def pytest_addoption(parser):
    parser.addoption("--jdks", default="system", help="all, lts, or a list such as system,8,25")
    parser.addoption("--tools", action="store_true", help="also run the tests that need tests/tools/")
    parser.addoption("--arm64", action="store_true", help="also run the tests of the cross build")
    parser.addoption("--backends", action="store_true", help="also run the tests of a real Parca")
    parser.addoption("--incidents", action="store_true", help="also run the whole suite of planted incidents")
    parser.addoption("--soak", action="store_true", help="run the long tests, and no others")
    parser.addoption("--rest", action="store_true", help="leave out what a run without options covers")


def oldest_jdk(node):
    return max((marker.args[0] for marker in node.iter_markers("min_jdk")), default=0)


def tools_needed(item):
    named = {name for marker in item.iter_markers("tool") for name in marker.args}
    return sorted(named | TOOL_FIXTURES.intersection(item.fixturenames))


def jdk_of(item):
    return item.callspec.params.get("jdk") if hasattr(item, "callspec") else None


def covered_by_plain_run(item):
    system, jdk = system_jdk(), jdk_of(item)
    if tools_needed(item) or oldest_jdk(item) > system.version:
        return False
    return not jdk or jdk.version == system.version or bool(item.get_closest_marker("one_jdk"))


def pytest_generate_tests(metafunc):
    if "jdk" not in metafunc.fixturenames:
        return
    selected = jdks.select(metafunc.config.option.jdks)
    suitable = [jdk for jdk in selected if jdk.version >= oldest_jdk(metafunc.definition)] or selected[-1:]
    if metafunc.definition.get_closest_marker("one_jdk"):
        suitable = suitable[-1:]
    metafunc.parametrize("jdk", suitable, indirect=True, scope="module", ids=lambda jdk: f"jdk{jdk.version}")


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        is_soak = bool(item.get_closest_marker("soak"))
        return is_soak == config.option.soak and not (config.option.rest and covered_by_plain_run(item))

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)
    for item in items:
        jdk, needed = jdk_of(item), tools_needed(item)
        if jdk and jdk.version < oldest_jdk(item):
            item.add_marker(pytest.mark.skip(f"needs JDK {oldest_jdk(item)} or later: make test-all runs it"))
        elif item.get_closest_marker("arm64") and not config.option.arm64:
            item.add_marker(pytest.mark.skip("needs the cross build and qemu: make test-arm64 runs it"))
        elif item.get_closest_marker("backend") and not config.option.backends:
            item.add_marker(pytest.mark.skip("needs Parca: make test-backends runs it"))
        elif item.get_closest_marker("incidents") and not config.option.incidents:
            item.add_marker(pytest.mark.skip("takes a quarter of an hour: make test-incidents runs it"))
        elif needed and not config.option.tools:
            item.add_marker(pytest.mark.skip(f"needs {', '.join(needed)}: make test-all runs it"))


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for _, text in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {text}")


@pytest.fixture
def figure(record_property):
    """figure(text) prints what a test measured, at the end of the run."""
    return lambda text: record_property("figure", text)


@pytest.fixture(scope="module")
def jdk(request):
    """Each selected JDK in turn."""
    return request.param


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox


@pytest.fixture
def jvm(sandbox, jdk):
    return Jvm(sandbox, jdk)


@pytest.fixture(scope="module")
def shared_jvm(tmp_path_factory, jdk):
    """For a module-scoped fixture that runs a program once, for several tests to read. Has a sandbox of its own."""
    with Sandbox(tmp_path_factory.mktemp("shared")) as sandbox:
        yield Jvm(sandbox, jdk)


@pytest.fixture
def collector(sandbox):
    """A running Collector. Send to `collector.endpoint`."""
    return Collector(sandbox)


@pytest.fixture(scope="session")
def pprof():
    return tools.Pprof()


@pytest.fixture(scope="session")
def jmc():
    return tools.Jmc()


@pytest.fixture(scope="session")
def converter():
    return tools.Converter()


@pytest.fixture(scope="session")
def async_profiler():
    return tools.async_profiler()


@pytest.fixture(scope="session")
def javac_sources():
    return tools.javac_sources()
