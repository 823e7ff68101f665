"""The manual's links lead somewhere, and so does each mention of a page in the source."""

import os
import re
from pathlib import Path

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_SOURCE = {".git", ".tools", "build", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def source_files():
    for folder, folders, names in os.walk(ROOT):
        folders[:] = set(folders) - NOT_SOURCE
        yield from (path for name in names if not (path := Path(folder, name)).is_symlink())


def test_every_link_leads_somewhere():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert found
    assert [f"{page.name}: {link}" for page, link in found if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert {f"docs/{page.name}" for page in pages} - set(links(readme)) == set()


def test_every_page_that_the_source_names_exists():
    mention = re.compile(rb"\bdocs/[\w-]+\.md(?:#[\w-]+)?")
    found = [(path, name.decode()) for path in source_files() for name in mention.findall(path.read_bytes())]
    assert found
    assert [f"{path}: {name}" for path, name in found if not leads_somewhere(ROOT / "README.md", name)] == []


def test_all_that_the_agent_patches_is_documented():
    source = (ROOT / "agent/jvm/patches.h").read_text()
    patched = re.findall(r'\b(?:IMPORT|NATIVE|FUNCTION|FLAG)\(\w+, "(\w+)"', source)
    patched += re.findall(r"\bHANDLER\((\w+)\)", source)
    page = (ROOT / "docs/inside-the-jvm.md").read_text()
    assert patched
    assert [name for name in patched if not re.search(rf"[`.]{name}`", page)] == []
