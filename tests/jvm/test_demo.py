"""What `make demo` runs: its story must be the one that explain tells."""

import re

import pytest

from harness import RINGPROF, ROOT

pytestmark = pytest.mark.one_jdk

GUILTY = "Shop.isValidCoupon"


def test_explain_names_the_guilty_method_first(sandbox, jdk):
    folder = sandbox.dir / "demo"
    text = sandbox.start([ROOT / "demo/run", RINGPROF, jdk.home, folder, 6]).wait().stdout

    story, explained, top, _ = text.split("\n$ ")
    assert "A sale starts." in story
    # Where the tests themselves run under a CPU quota, that is a true finding.
    causes = [cause for cause in re.split(r"^\d+\. ", explained, flags=re.M)[1:] if "throttl" not in cause.lower()]
    assert causes, explained
    assert GUILTY in causes[0], explained
    assert GUILTY in top
    assert (folder / "shop.html").stat().st_size > 0
