"""The flame graph page, as Chromium shows it."""

import json
import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from harness import wait_until
from harness.browser import Browser

pytestmark = pytest.mark.one_jdk
in_browser = pytest.mark.tool("chromium")

HOSTILE = '</script><img src=x onerror=alert(1)><!--"\\\x1b[2J'
EVERY_ALLOCATION = """<?xml version="1.0"?>
<configuration version="2.0"><event name="jdk.ObjectAllocationOutsideTLAB">
<setting name="enabled">true</setting><setting name="stackTrace">true</setting>
</event></configuration>"""


@pytest.fixture(scope="module")
def profiled(shared_jvm):
    sandbox = shared_jvm.sandbox
    run = sandbox.ringprof("run", "--", *shared_jvm.command("BurnCollectRest", HOSTILE))
    interval = int(run.facts()["interval"])
    return SimpleNamespace(sandbox=sandbox, run=run, interval=interval, page=sandbox.store / "last-run.html")


@pytest.fixture(scope="module")
def chromium(profiled):
    browser = Browser(profiled.sandbox)
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """Fails the test if its page raised an error, broke its own policy, or asked for anything."""
    yield chromium
    address = chromium.evaluate("location.href")
    assert [sent["request"]["url"] for sent in chromium.reported("Network.requestWillBeSent")] == [address]
    for trouble in ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"):
        assert not chromium.reported(trouble)


@pytest.fixture
def page(browser, profiled):
    browser.open(profiled.page)
    return browser


def boxes(page):
    """The widest box of each name: its width, and its middle on the screen."""
    page.evaluate("""globalThis.copy = new OffscreenCanvas(2000, 1000).getContext("2d", {willReadFrequently: true});
        copy.drawImage(graph.canvas, 0, 0)""")
    return page.evaluate("""Object.fromEntries(graph.rows.flat().sort((a, b) => a.width - b.width).map((box) => {
        const {left, top} = graph.canvas.getBoundingClientRect();
        const y = (box.frame.depth + 0.5) * ROW - graph.scroller.scrollTop;
        const [r, g, b] = copy.getImageData(box.x + box.width / 2, y - 7, 1, 1).data;
        return [data.names[box.frame.name], {share: box.width / graph.canvas.clientWidth, colour: [r, g, b],
            middle: [left + box.x + box.width / 2, top + y]}];
    }))""")


def search(page, text):
    page.press("/")
    page.evaluate("searchBox.select()")
    page.call("Input.insertText", text=text)
    return page.text("matches")


def test_run_ends_with_a_private_page_that_no_name_can_break(profiled):
    assert f"open {profiled.page} in a browser" in profiled.run.stderr
    assert profiled.page.stat().st_mode & 0o777 == 0o600
    dumped = profiled.sandbox.ringprof("dump", "--format", "html")
    assert dumped.stderr == ""
    for text in (profiled.page.read_text(), dumped.stdout):
        assert "default-src 'none'" in text
        assert "<img" not in text
        assert "\x1b" not in text
        data = json.loads(re.search(r'application/json">(.*?)</script>', text, re.DOTALL)[1])
        (cpu,) = (profile for profile in data["profiles"] if profile["type"] == "cpu")
        assert sum(cpu["cells"][1::4]) == pytest.approx(profiled.sandbox.profile().total)


def test_an_empty_selection_makes_no_page(profiled):
    path = profiled.sandbox.dir / "empty.html"
    assert profiled.sandbox.ringprof("dump", "--frame", "NoSuchFrame", "-o", path, check=False).returncode == 1
    assert not path.exists()


@pytest.mark.parametrize(
    ("name", "start"),
    [("x.htm", b"<!doctype"), ("X.HTML", b"<!doctype"), ("x.JFR", b"FLR\0"), ("x.pprof.gz", b"\x1f\x8b")],
)
def test_a_file_holds_what_its_name_promises(profiled, name, start):
    profiled.sandbox.ringprof("dump", "-o", name)
    assert (profiled.sandbox.dir / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "command",
    ["dump -o y.svg", "dump -o y.JSON", "dump -o y.jfr.gz", "dump --type jvm -o y.html", "diff --since 1m -o y.jfr"],
)
def test_a_name_that_promises_another_format_is_refused(profiled, command):
    path = profiled.sandbox.dir / command.split()[-1]
    assert profiled.sandbox.ringprof(*command.split(), check=False).returncode == 2
    assert not path.exists()
    profiled.sandbox.ringprof("dump", "--format", "collapsed", "-o", path)
    assert "BurnCollectRest.first;" in path.read_text()
    path.unlink()


@in_browser
def test_a_click_zooms_and_escape_goes_back(page, profiled):
    first = boxes(page)["BurnCollectRest.first"]
    assert first["share"] == pytest.approx(profiled.sandbox.profile().share("BurnCollectRest.first"), abs=1e-6)
    page.drag(first["middle"], first["middle"])
    assert page.text("name") == "BurnCollectRest.first"
    assert boxes(page)["BurnCollectRest.first"]["share"] == pytest.approx(1)
    assert "BurnCollectRest.second" not in boxes(page)
    page.press("Escape")
    assert boxes(page)["BurnCollectRest.first"] == first


@in_browser
def test_search_colours_its_matches_and_counts_a_stack_once(page, profiled):
    plain = boxes(page)
    share = float(search(page, "burncollectrest.").split("%")[0]) / 100
    assert share == pytest.approx(profiled.sandbox.profile().share(re.compile(r"BurnCollectRest\..*")), abs=0.001)
    share = float(search(page, "burncollectrest.SECOND").split("%")[0]) / 100
    assert share == pytest.approx(profiled.sandbox.profile().share("BurnCollectRest.second"), abs=0.001)
    assert boxes(page)["BurnCollectRest.second"]["colour"] != plain["BurnCollectRest.second"]["colour"]
    assert boxes(page)["BurnCollectRest.first"]["colour"] == plain["BurnCollectRest.first"]["colour"]
    assert search(page, "(no such") == "No match"


@in_browser
def test_dragging_over_the_timeline_narrows_the_graph(page, profiled):
    assert page.evaluate("timeline.tracks.slice(0, 4).map((track) => Math.max(...track.amounts) > 0)") == [True] * 4
    left, interval, right, y = page.evaluate(f"""(() => {{
        const {{left, right, top}} = timeline.canvas.getBoundingClientRect(), {{start, step, slots}} = data.timeline;
        const share = ({profiled.interval} - start) / (step * slots);
        return [left + LABELS, left + LABELS + share * (right - left - LABELS), right, top + 10];
    }})()""")
    both = {"BurnCollectRest.first", "BurnCollectRest.second"}
    for end, shown in ((left, {"BurnCollectRest.first"}), (right + 5, {"BurnCollectRest.second"}), (interval, both)):
        page.drag((interval, y), (end, y))
        assert both & boxes(page).keys() == shown


@in_browser
def test_the_keyboard_does_it_all(page):
    search(page, "BurnCollectRest.first")
    page.press("Enter", "ArrowDown")
    assert page.text("name") == "BurnCollectRest.burn"
    page.press("ArrowUp", "ArrowUp", "Enter")
    assert boxes(page)["BurnCollectRest.main"]["share"] == pytest.approx(1)
    page.press("Escape", "Escape", "2")
    assert page.text("matches") == ""
    assert page.evaluate("document.querySelector('[aria-pressed=true]').textContent") == "wall"

    page.press("1")
    whole = page.text("period")
    page.evaluate("timeline.canvas.focus()")
    page.press("End")
    page.press("ArrowLeft", shift=True)
    assert page.text("period") != whole
    assert "BurnCollectRest.first" not in boxes(page)
    page.press("Escape")
    assert page.text("period") == whole


@in_browser
def test_hostile_names_are_text(page):
    page.press("t")
    search(page, "onerror")
    page.press("Enter")
    assert page.text("name").startswith("</script><img src=x onerror=alert(1)><!--")
    assert page.text("name").endswith("\\x1b[2J")
    assert page.evaluate("document.images.length") == 0


@in_browser
def test_colours_follow_the_system_or_a_key(page):
    light = boxes(page)["all"]["colour"]
    page.prefer("dark")
    wait_until(lambda: sum(boxes(page)["all"]["colour"]) < sum(light) / 2, "the dark colours")
    page.press("d")
    assert boxes(page)["all"]["colour"] == light


@in_browser
def test_a_diff_is_red_where_it_grew_and_blue_where_it_shrank(browser, profiled):
    path = profiled.sandbox.dir / "diff.html"
    interval = datetime.fromtimestamp(profiled.interval / 1000, UTC).isoformat(timespec="milliseconds")
    profiled.sandbox.ringprof("diff", "--since", interval, "--base-since", "1h", "-o", path)
    browser.open(path)
    red, _, blue = boxes(browser)["BurnCollectRest.second"]["colour"]
    assert red > blue + 100
    assert "BurnCollectRest.first" not in boxes(browser)
    browser.press("2")
    red, _, blue = boxes(browser)["BurnCollectRest.first"]["colour"]
    assert blue > red + 100
    search(browser, "BurnCollectRest.first")
    browser.press("Enter")
    assert browser.text("numbers").endswith("0 ns/s after (-100.0%)")


@in_browser
@pytest.mark.min_jdk(11)
def test_over_100_000_stacks_from_the_jdks_recorder(browser, shared_jvm, figure):
    sandbox = shared_jvm.sandbox
    (sandbox.dir / "every.jfc").write_text(EVERY_ALLOCATION)
    recording = "-XX:StartFlightRecording=settings=./every.jfc,filename=branches.jfr"
    shared_jvm.run("Branches", agent=None, flags=["-XX:-UseTLAB", recording])
    sandbox.ringprof("dump", "--frame", "Branches.left", "-o", "branches.html", "branches.jfr")
    browser.open(sandbox.dir / "branches.html")
    assert browser.evaluate("view.stacks.length") >= 1 << 17
    assert search(browser, "Branches[]").startswith("100.0%")
    browser.press("Escape", "r", "ArrowDown")
    assert browser.text("name") == "Branches[]"
    browser.press("ArrowDown")
    assert "(50.0%)" in browser.text("numbers")
    took = browser.evaluate("(start => (rebuild(), performance.now() - start))(performance.now())")
    figure(f"the graph of 131,072 stacks is rebuilt in {took:.0f} ms")
