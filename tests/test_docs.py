import re
from pathlib import Path

import pytest
from pytest_examples import find_examples

from scripts import settings_docs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# An example that shows its output is whole, and needs no server or provider.
EXAMPLES = [example for example in find_examples(*PAGES) if "#> " in example.source]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.path.name)
def test_examples_print_what_they_say(example, eval_example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AFORESAID_HOME", str(tmp_path / "home"))
    eval_example.set_config(line_length=100)
    eval_example.run_print_check(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_settings_page_is_current():
    assert settings_docs.PAGE.read_text() == settings_docs.render(), settings_docs.__doc__
