"""The manual's pages lead to each other, and name what the commands take."""
import re

from harness import LEVEE, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    found = [(page.name, target, anchor) for page in PAGES for target, anchor in links(page)]
    assert len(found) > len(PAGES)
    assert [(name, target.name, anchor) for name, target, anchor in found
            if not target.exists() or anchor and anchor not in anchors(target)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {target for target, _ in links(readme)} == set()


def test_the_page_on_operating_has_every_option_of_serve():
    options = set(re.findall(r"^  (--[a-z-]+)", run(LEVEE, "serve", "--help").stdout, re.M))
    described = set(re.findall(r"`(--[a-z-]+)", (ROOT / "docs/operating.md").read_text()))
    assert "--listen" in options and options - described == set()
