import re
from datetime import UTC, date, datetime, timedelta
from html.parser import HTMLParser
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aforesaid.server.web import chart, markup, wording
from aforesaid.values.reports import Activity

TAGS = "a blockquote br code div em hr li ol p pre s span strong table tbody td th thead tr ul"
ATTRIBUTES = {"class", "dir", "href", "rel", "start", "tabindex", "target", "title", "value"}
PIECES = [
    *"\n`*_[]()<>!\"'|#&\\ ",
    *("\n\n", "```", "```html\n", "> ", "- ", "1. ", "](", "![", "\n|:-:|\n", "&#x6a;", "    "),
    *("<script>", "<img src=x onerror=x>", "javascript:x", "https://a.example.test/", "data:,"),
]


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(page))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_markdown_yields_only_harmless_elements(text):
    for tag, attributes in Parsed(markup.markdown(text)).tags:
        assert tag in TAGS.split()
        assert attributes.keys() <= ATTRIBUTES
        assert attributes.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    "text",
    [
        "<!-- a comment -->",
        "[hidden]: https://a.example.test/",
        "[here](/ui/forget)",
        "src/__init__.py",
        "5*60*1000 and (a)*(b)*(c)",
        "src/*/tests/*.py, **/*.js and **/*.ts",
        "f(*args, **kwargs) or g(*args, **kwargs)",
        "_private_ SELECT * FROM t WHERE n = count(*)",
        r"\\server\share C:\.config a\_b",
        "&amp; &lt;",
        "> " * 60 + "deep",
        "*a* " * 20_000,
    ],
    ids=lambda text: text[:20],
)
def test_markdown_hides_nothing(text):
    assert Parsed(markup.markdown(text)).text.strip() == text.strip()


def test_whole_words_are_still_emphasised_and_a_list_keeps_its_numbers():
    page = markup.markdown("**Note:** use (*this*), **`x`**. 这是**重点**吗\n\n3. a\n7. b")
    assert re.findall("<(?:strong|em)>(.*?)</", page) == ["Note:", "this", "<code>x", "重点"]
    assert re.findall(r'value="(\d)"', page) == ["3", "7"]


def test_an_image_becomes_a_link():
    parsed = Parsed(markup.markdown("![A chart](https://a.example.test/c.png)"))
    assert [tag for tag, _ in parsed.tags] == ["p", "a"]
    assert parsed.text.strip() == "Image: A chart"


def test_code_in_any_language_reads_as_it_was_written():
    code = '\n  if a < b: say("hi") # </pre>\n'
    for language in (*markup.COLOURED_LANGUAGES, "Python", "unheard-of"):
        assert Parsed(markup.markdown(f"```{language}\n{code}```")).text == language + code


def test_a_message_of_ours_has_its_commands_as_code_and_no_other_markup():
    assert markup.sentence("Run `a <b>` for <i>") == "Run <code>a &lt;b&gt;</code> for &lt;i&gt;"


def test_a_row_shows_words_without_markdown():
    text = "# Plan\n\nUse **the** `queue` in __init__.py\n\n```py\nx = 1\n```"
    assert markup.plain(text).split() == "Plan Use the queue in __init__.py x = 1".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("The keys were rotated.", "the rotating key", ["keys", "rotated"]),
        ("Call getUserById now", "user", ["getUserById"]),
        ("Set retry_ceiling to 5", "retry_ceiling", ["retry", "ceiling"]),
        ("我们决定把缓存迁移到Redis集群", "缓存 redis", ["缓存", "Redis"]),
        ("배포는 금요일에", "배포", ["배포"]),
        ("Un café & <mark>", "cafe amp lt", ["café"]),
    ],
)
def test_matches_are_marked(text, query, marked):
    assert re.findall("<mark>(.*?)</mark>", markup.highlight(text, query)) == marked


@given(st.text(), st.text())
def test_marking_keeps_the_text(text, query):
    parsed = Parsed(markup.highlight(text, query + text[:5]))
    assert parsed.text == text
    assert {tag for tag, _ in parsed.tags} <= {"mark"}


@given(
    st.lists(
        st.builds(
            Activity,
            day=st.dates(date(2025, 11, 1), date(2026, 2, 1))
            | st.dates(date(2015, 1, 1), date(2026, 2, 1)),
            source=st.sampled_from([None, *"abcdefgh"]),
            count=st.integers(1, 99),
        ),
        min_size=1,
    )
)
def test_the_chart_counts_everything_once_in_bars_without_gaps(activity):
    drawn = chart.draw(activity)
    assert len(drawn.bars) < 100
    assert all(b.first - a.last == timedelta(days=1) for a, b in pairwise(drawn.bars))
    assert sum(drawn.totals) == sum(entry.count for entry in activity)
    assert [sum(bar.counts) for bar in drawn.bars] == [
        sum(entry.count for entry in activity if bar.first <= entry.day <= bar.last)
        for bar in drawn.bars
    ]


@pytest.mark.parametrize(
    ("ago", "words"),
    [
        (timedelta(seconds=-5), "just now"),
        (timedelta(seconds=61), "1 minute ago"),
        (timedelta(hours=47), "1 day ago"),
        (timedelta(days=14), "1 Mar 2026"),
        (timedelta(days=-2), "17 Mar 2026"),
    ],
)
def test_ages(ago, words):
    now = datetime(2026, 3, 15, 12, tzinfo=UTC)
    assert wording.age(now - ago, now) == words
