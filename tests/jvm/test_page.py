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
def acts(shared_jvm):
    sandbox = shared_jvm.sandbox
    run = sandbox.ringprof("run", "budget.cpu=100%", "--", *shared_jvm.command("Acts", HOSTILE))
    interval = int(run.facts()["interval"])
    return SimpleNamespace(sandbox=sandbox, run=run, interval=interval, page=sandbox.store / "last-run.html")


@pytest.fixture(scope="module")
def chromium(acts):
    browser = Browser(acts.sandbox)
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
def page(browser, acts):
    browser.open(acts.page)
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


def test_run_ends_with_a_private_page_that_no_name_can_break(acts):
    assert f"open {acts.page} in a browser" in acts.run.stderr
    assert acts.page.stat().st_mode & 0o777 == 0o600
    dumped = acts.sandbox.ringprof("dump", "--format", "html")
    assert dumped.stderr == ""
    for text in (acts.page.read_text(), dumped.stdout):
        assert "default-src 'none'" in text
        assert "<img" not in text
        assert "\x1b" not in text
        data = json.loads(re.search(r'application/json">(.*?)</script>', text, re.DOTALL)[1])
        (cpu,) = (profile for profile in data["profiles"] if profile["type"] == "cpu")
        assert sum(cpu["cells"][1::4]) == pytest.approx(acts.sandbox.profile().total)


def test_an_empty_selection_makes_no_page(acts):
    path = acts.sandbox.dir / "empty.html"
    assert acts.sandbox.ringprof("dump", "--frame", "NoSuchFrame", "-o", path, check=False).returncode == 1
    assert not path.exists()


@in_browser
def test_a_click_zooms_and_escape_goes_back(page, acts):
    first = boxes(page)["Acts.first"]
    assert first["share"] == pytest.approx(acts.sandbox.profile().share("Acts.first"), abs=1e-6)
    page.drag(first["middle"], first["middle"])
    assert page.text("name") == "Acts.first"
    assert boxes(page)["Acts.first"]["share"] == pytest.approx(1)
    assert "Acts.second" not in boxes(page)
    page.press("Escape")
    assert boxes(page)["Acts.first"] == first


@in_browser
def test_search_colours_its_matches_and_counts_a_stack_once(page, acts):
    plain = boxes(page)
    share = float(search(page, "acts.").split("%")[0]) / 100
    assert share == pytest.approx(acts.sandbox.profile().share(re.compile(r"Acts\..*")), abs=0.001)
    share = float(search(page, "acts.SECOND").split("%")[0]) / 100
    assert share == pytest.approx(acts.sandbox.profile().share("Acts.second"), abs=0.001)
    assert boxes(page)["Acts.second"]["colour"] != plain["Acts.second"]["colour"]
    assert boxes(page)["Acts.first"]["colour"] == plain["Acts.first"]["colour"]
    assert search(page, "(no such") == "No match"


@in_browser
def test_dragging_over_the_timeline_narrows_the_graph(page, acts):
    assert page.evaluate("timeline.tracks.slice(0, 4).map((track) => Math.max(...track.amounts) > 0)") == [True] * 4
    left, interval, right, y = page.evaluate(f"""(() => {{
        const {{left, right, top}} = timeline.canvas.getBoundingClientRect(), {{start, step, slots}} = data.timeline;
        const share = ({acts.interval} - start) / (step * slots);
        return [left + LABELS, left + LABELS + share * (right - left - LABELS), right, top + 10];
    }})()""")
    both = {"Acts.first", "Acts.second"}
    for end, shown in ((left, {"Acts.first"}), (right + 5, {"Acts.second"}), (interval, both)):
        page.drag((interval, y), (end, y))
        assert both & boxes(page).keys() == shown


@in_browser
def test_the_keyboard_does_it_all(page):
    search(page, "Acts.first")
    page.press("Enter", "ArrowDown")
    assert page.text("name") == "Acts.burn"
    page.press("ArrowUp", "ArrowUp", "Enter")
    assert boxes(page)["Acts.main"]["share"] == pytest.approx(1)
    page.press("Escape", "Escape", "2")
    assert page.text("matches") == ""
    assert page.evaluate("document.querySelector('[aria-pressed=true]').textContent") == "wall"

    page.press("1")
    whole = page.text("period")
    page.evaluate("timeline.canvas.focus()")
    page.press("End")
    page.press("ArrowLeft", shift=True)
    assert page.text("period") != whole
    assert "Acts.first" not in boxes(page)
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
def test_a_diff_is_red_where_it_grew_and_blue_where_it_shrank(browser, acts):
    path = acts.sandbox.dir / "diff.html"
    interval = datetime.fromtimestamp(acts.interval / 1000, UTC).isoformat(timespec="milliseconds")
    acts.sandbox.ringprof("diff", "--since", interval, "--base-since", "1h", "-o", path)
    browser.open(path)
    red, _, blue = boxes(browser)["Acts.second"]["colour"]
    assert red > blue + 100
    assert "Acts.first" not in boxes(browser)
    browser.press("2")
    red, _, blue = boxes(browser)["Acts.first"]["colour"]
    assert blue > red + 100
    search(browser, "Acts.first")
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
