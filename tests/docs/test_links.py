"""Every relative link of the manual leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from perspective_sim.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors_of(page):
    """As GitHub makes them: a heading that repeats gets a number."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    counts = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    if url.fragment:
        return target.is_file() and url.fragment in anchors_of(target)
    return target.exists()


def broken_links(page):
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)", without_code) if not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_broken_link_is_caught(tmp_path):
    (tmp_path / "other.md").write_text("# Linux's `own`\n## Twice\n## Twice\n```sh\n# code\n```\n")
    good = ["other.md", "other.md#linuxs-own", "other.md#twice-1", "#here", "https://example.org"]
    bad = ["gone.md", "gone.md#here", "other.md#here", "other.md#code", "other.md#twice-2", "#gone"]
    page = tmp_path / "page.md"
    page.write_text("# Here\n`[code](no.md)`\n" + " ".join(f"[`a`]({to})" for to in good + bad))
    assert broken_links(page) == bad
