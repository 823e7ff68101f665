"""The flame graph page, as Chromium and Firefox show it."""

import json
import re
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cache
from types import SimpleNamespace

import pytest

from harness import Jvm, Sandbox, wait_until
from harness.browser import Chromium, Firefox

pytestmark = pytest.mark.one_jdk
in_browser = pytest.mark.tool("chromium", "firefox")
in_chromium = pytest.mark.parametrize("tab", [Chromium], indirect=True)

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
def queued(tmp_path_factory, jdk):
    with Sandbox(tmp_path_factory.mktemp("queued")) as sandbox:
        Jvm(sandbox, jdk).run("Turnstile")
        sandbox.settle()
    return sandbox.store


@pytest.fixture(scope="module")
def branches(shared_jvm):
    """branches(n) is a page of 2^n stacks of one weight, from the JDK's own recorder."""
    sandbox = shared_jvm.sandbox
    (sandbox.dir / "every.jfc").write_text(EVERY_ALLOCATION)

    @cache
    def page(depth):
        recording = f"-XX:StartFlightRecording=settings=./every.jfc,filename={depth}.jfr"
        shared_jvm.run("Branches", str(depth), agent=None, flags=["-XX:-UseTLAB", recording])
        sandbox.ringprof("dump", "--frame", "Branches.left", "-o", f"{depth}.html", f"{depth}.jfr")
        return sandbox.dir / f"{depth}.html"

    return page


@pytest.fixture(scope="module")
def tabs(profiled):
    """Starts each browser once, in whatever order the tests come."""
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(closing(kind(profiled.sandbox))))


@pytest.fixture(params=[Chromium, Firefox])
def tab(request, tabs):
    return tabs(request.param)


@pytest.fixture
def browser(tab):
    """Fails the test if its page raised an error, broke its own policy, or asked for anything."""
    tab.resize(1200, 720)
    yield tab
    assert not tab.take_troubles()


@pytest.fixture
def page(browser, profiled):
    browser.open(profiled.page)
    return browser


def boxes(page):
    """The widest box of each name: its width, and its middle on the screen."""
    page.evaluate("""((copy) => {
        copy.drawImage(graph.canvas, 0, 0);
        globalThis.pixels = copy.getImageData(0, 0, 1200, 720);
    })(new OffscreenCanvas(1200, 720).getContext("2d", {willReadFrequently: true}))""")
    return page.evaluate("""Object.fromEntries(graph.rows.flat().sort((a, b) => a.width - b.width).map((box) => {
        const {left, top} = graph.canvas.getBoundingClientRect();
        const y = (box.frame.depth + 0.5) * ROW - graph.scroller.scrollTop;
        const at = 4 * ((y - 7) * pixels.width + Math.floor(box.x + box.width / 2));
        const [r, g, b] = pixels.data.subarray(at, at + 3);
        return [data.names[box.frame.name], {share: box.width / graph.canvas.clientWidth, colour: [r, g, b],
            middle: [left + box.x + box.width / 2, top + y]}];
    }))""")


def search(page, text):
    """Types it over what the box holds, and leaves the cursor there."""
    page.evaluate("void (searchBox.focus(), searchBox.select())")
    page.press(*text)
    return page.text("matches")


def share_in(text):
    return float(re.search(r"([\d.]+)%", text)[1]) / 100


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll('{selector}')].map((found) => found.textContent)")


def shown(page):
    """All that tells one view from another."""
    return {
        "words": texts(page, "[aria-pressed=true], #period, #zoom, #matches, #warning"),
        "search": page.evaluate("searchBox.value"),
        "content": page.evaluate("""view.isTable ? document.getElementById("table").textContent :
            graph.rows.flat().map(({frame, width}) => `${data.names[frame.name]} ${width.toFixed(1)}`)"""),
    }


def data_of(text):
    return json.loads(re.search(r'application/json">(.*?)</script>', text, re.DOTALL)[1])


def moment(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")


def test_run_ends_with_a_private_page_that_no_name_can_break(profiled):
    assert f"open {profiled.page} in a browser" in profiled.run.stderr
    assert profiled.page.stat().st_mode & 0o777 == 0o600
    dumped = profiled.sandbox.ringprof("dump", "--format", "html")
    assert dumped.stderr == ""
    for text in (profiled.page.read_text(), dumped.stdout):
        assert "default-src 'none'" in text
        assert "<img" not in text
        assert "\x1b" not in text
        (cpu,) = (profile for profile in data_of(text)["profiles"] if profile["type"] == "cpu")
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


def test_each_bar_has_the_wall_time_that_other_commands_select(profiled):
    data = data_of(profiled.page.read_text())
    start, step, slots = (data["timeline"][key] for key in ("start", "step", "slots"))
    (cells,) = (profile["cells"] for profile in data["profiles"] if profile["type"] == "wall")
    bars = range(slots // 2, slots // 2 + 4)
    period = ["--since", moment(start + bars.start * step), "--until", moment(start + bars.stop * step)]
    amount = sum(amount for slot, amount in zip(cells[::4], cells[1::4], strict=True) if slot in bars)
    assert amount == pytest.approx(profiled.sandbox.profile("wall", *period).total, rel=0.001)


@in_browser
def test_an_error_in_a_page_is_noticed(tab, profiled):
    tab.open(profiled.page)
    tab.evaluate("setTimeout(() => go(null))")
    wait_until(tab.take_troubles, "the error")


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
    share = share_in(search(page, "burncollectrest."))
    assert share == pytest.approx(profiled.sandbox.profile().share(re.compile(r"BurnCollectRest\..*")), abs=0.001)
    share = share_in(search(page, "burncollectrest.SECOND"))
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
    for end, left_over in (
        (left, {"BurnCollectRest.first"}),
        (right + 5, {"BurnCollectRest.second"}),
        (interval, both),
    ):
        page.drag((interval, y), (end, y))
        assert both & boxes(page).keys() == left_over


@in_browser
def test_the_keyboard_does_it_all(page):
    page.press("/", *"Rest.first", "Enter", "ArrowDown", "ArrowDown")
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
@in_chromium
def test_colours_follow_the_system_or_a_key(page):
    light = boxes(page)["all"]["colour"]
    page.prefer("dark")
    wait_until(lambda: sum(boxes(page)["all"]["colour"]) < sum(light) / 2, "the dark colours")
    page.press("d")
    assert boxes(page)["all"]["colour"] == light
    page.prefer("light")


@in_browser
def test_back_forward_a_reload_and_a_link_give_the_same_view(page, profiled):
    def zoom():
        middle = boxes(page)["BurnCollectRest.first"]["middle"]
        page.drag(middle, middle)

    def narrow():
        left, y = page.evaluate("[timeline.left + 20, timeline.canvas.getBoundingClientRect().top + 10]")
        page.drag((left, y), (left + 850, y))

    actions = [
        zoom,
        lambda: page.click("#profiles :nth-child(3)"),
        narrow,
        lambda: search(page, "rest.b*n"),
        lambda: page.press("Enter"),
        lambda: page.click("#reversed"),
        lambda: page.click("#methods"),
    ]
    views = [shown(page)]
    links = []
    for action in actions:
        action()
        assert shown(page) not in views
        views.append(shown(page))
        links.append(page.evaluate("location.hash"))
    page.reload()
    for view in reversed(views[1:]):
        assert shown(page) == view
        page.travel(-1)
    assert shown(page) == views[0]
    page.travel(5)
    assert shown(page) == views[5]
    for index in (2, 4, 6):
        page.open(profiled.page, links[index])
        assert shown(page) == views[index + 1]


@in_browser
def test_a_link_that_does_not_fit_says_so(browser, profiled):
    browser.open(profiled.page, "#type=<b>none&from=1999-01-01&to=1999-01-02&under=No.such~zzzzzzz&match=9&sort=%ff")
    assert (
        browser.text("warning") == "This page has no profile “<b>none”. The period in the address is not on this page."
    )
    assert "No.such has no samples here" in browser.text("zoom")
    assert "BurnCollectRest.first" in boxes(browser)


@in_browser
@pytest.mark.min_jdk(11)
def test_enter_steps_to_matches_too_narrow_to_draw(browser, branches):
    browser.open(branches(12))
    assert 'Filtered by --frame "Branches.left"' in browser.text("filter")
    assert "Branches[]" not in boxes(browser)
    assert search(browser, "^Bran*[] ").startswith("4,096 matches")
    paths = []
    for number, shift in ((1, False), (2, False), (3, False), (2, True), (1, True), (4096, True)):
        browser.press("Enter", shift=shift)
        assert browser.text("matches").startswith(f"{number:,} of 4,096")
        assert browser.text("name") == "Branches[]"
        assert browser.evaluate("graph.boxOf(graph.marked).width") >= 100
        assert 0 < browser.evaluate("graph.marked.depth * ROW - graph.scroller.scrollTop") < 400
        paths.append(browser.evaluate("graph.marked.path().map(({name}) => name).join()"))
    assert len(set(paths)) == 4
    last = shown(browser)
    browser.reload()
    assert shown(browser) == last
    assert browser.text("name") == "Branches[]"


@in_browser
def test_the_zoom_outlasts_reversing_and_another_type(page):
    middle = boxes(page)["BurnCollectRest.first"]["middle"]
    page.drag(middle, middle)
    for key in "r3r":
        page.press(key)
        assert "Under BurnCollectRest.first" in page.text("zoom")
        assert "BurnCollectRest.first" in boxes(page)
        assert "BurnCollectRest.second" not in boxes(page)


@in_browser
@in_chromium
def test_the_table_ranks_methods_with_their_callers_and_callees(page, profiled):
    profile = profiled.sandbox.profile()
    page.press("m")
    assert search(page, "Rest.burn") == "1 of 1"
    assert share_in(texts(page, "#body td")[1].split("s")[1]) == pytest.approx(
        profile.share("BurnCollectRest.burn"), abs=0.001
    )
    assert sorted(texts(page, "#callers .method")[:2]) == ["BurnCollectRest.first", "BurnCollectRest.second"]
    page.click("#callers button")
    assert texts(page, "#callees .method")[0] == "BurnCollectRest.burn"
    page.press("Escape")
    for column in (1, 2):
        shares = [share_in(text) for text in texts(page, f"#body td:nth-child({column}) small")]
        assert len(shares) > 3
        assert shares == sorted(shares, reverse=True)
        page.click("#headings :nth-child(2)")
    turned = [share_in(text) for text in texts(page, "#body td:nth-child(2) small")]
    assert turned == sorted(turned)
    assert turned[0] < shares[0]


@in_browser
@in_chromium
def test_a_pool_is_one_frame(browser, profiled, queued):
    browser.open(profiled.sandbox.dump("html", "--store", queued, "--thread", "worker", type="wall"))
    assert 'Filtered by --thread "worker"' in browser.text("filter")
    browser.press("t")
    assert {f"worker-{number}" for number in range(1, 5)} < boxes(browser).keys()
    browser.press("p")
    assert boxes(browser)["worker-*"]["share"] == pytest.approx(1)


@in_browser
def test_a_finding_leads_to_its_view(browser, profiled, queued):
    path = profiled.sandbox.dump("html", "--store", queued, type=None)
    findings = data_of(path.read_text())["findings"]
    index, finding = next(pair for pair in enumerate(findings) if pair[1]["title"].startswith("Lock"))
    browser.open(path)
    before = shown(browser)
    assert finding["text"] in texts(browser, "#findings a")[index]
    browser.click(f"#findings :nth-child({index + 1}) a")
    wait_until(lambda: texts(browser, "#findings [aria-current]"), "the finding's view")
    assert texts(browser, "#profiles [aria-pressed=true]") == [finding["type"]]
    assert browser.text("name") == finding["method"]
    assert boxes(browser)["Turnstile.pass"]["share"] == pytest.approx(1)
    browser.travel(-1)
    assert shown(browser) == before


@in_browser
@in_chromium
def test_the_table_credits_a_wait_to_the_code_that_took_the_lock(browser, profiled, queued):
    browser.open(profiled.sandbox.dump("html", "--store", queued, type=None), "#type=lock&view=methods")
    assert browser.text("name") == "Turnstile.pass"
    assert browser.text("warning") == ""


def test_a_page_of_one_type_has_the_findings_of_all(profiled, queued):
    found = [
        data_of(profiled.sandbox.dump("html", "--store", queued, type=type).read_text())["findings"]
        for type in (None, "cpu")
    ]
    assert found[0]
    assert found[0] == found[1]


@in_browser
@pytest.mark.parametrize("size", [(500, 320), (700, 480)])
def test_the_details_stay_in_a_small_window(page, size):
    page.resize(*size)
    page.press("t")
    search(page, "onerror")
    page.press("Enter")
    assert page.evaluate("""[...document.querySelectorAll("#name, #numbers")].every((part) => {
        const {left, top, right, bottom} = part.getBoundingClientRect();
        return left >= 0 && top >= 0 && right > left && right <= innerWidth && bottom <= innerHeight;
    })""")


@in_browser
@in_chromium
def test_a_diff_is_red_where_it_grew_and_blue_where_it_shrank(browser, profiled):
    path = profiled.sandbox.dir / "diff.html"
    profiled.sandbox.ringprof("diff", "--since", moment(profiled.interval), "--base-since", "1h", "-o", path)
    browser.open(path)
    red, _, blue = boxes(browser)["BurnCollectRest.second"]["colour"]
    assert red > blue + 100
    assert "BurnCollectRest.first" not in boxes(browser)
    browser.press("2")
    red, _, blue = boxes(browser)["BurnCollectRest.first"]["colour"]
    assert blue > red + 100

    browser.press("1")
    assert search(browser, "Rest.first").startswith("1 match")
    browser.press("Enter")
    assert browser.text("name") == "BurnCollectRest.first"
    assert browser.text("numbers").endswith("0 ns/s after (gone)")
    browser.press("Escape", "Escape", "m")
    search(browser, "Rest.first")
    assert texts(browser, "#body td:nth-child(2) small") == ["gone"]


@in_browser
@in_chromium
@pytest.mark.min_jdk(11)
def test_over_100_000_stacks_from_the_jdks_recorder(browser, branches, figure):
    browser.open(branches(17))
    assert browser.evaluate("view.stacks.length") >= 1 << 17
    browser.evaluate("go({q: 'Branches[]'})")
    assert browser.text("matches").startswith("131,072 matches")
    browser.press("Escape")
    took = browser.evaluate("(start => (switchView('reversed'), performance.now() - start))(performance.now())")
    figure(f"the graph of 131,072 stacks is reversed in {took:.0f} ms")
    browser.press("ArrowDown")
    assert browser.text("name") == "Branches[]"
    browser.press("ArrowDown")
    assert "(50.0%)" in browser.text("numbers")
