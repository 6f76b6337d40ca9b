from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aforesaid.engine.index import analyser
from aforesaid.engine.index.language import is_english
from aforesaid.engine.index.passages import PASSAGE_CHARS, split
from aforesaid.engine.index.periods import periods
from aforesaid.engine.index.traits import traits_of
from aforesaid.engine.recall.excerpts import best_passage, excerpt
from aforesaid.engine.recall.query import understand
from tests.support.talk import at

TODAY = date(2024, 3, 1)  # A Friday.
PROSE = st.lists(
    st.sampled_from(["word ", "Stop. ", "\n", "\n\n", "缓存", "x" * 90, "a_b.c ", "?", "é"]),
    max_size=400,
).map("".join)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("deploying", "We deployed it"),
        ("user by id", "call getUserById first"),
        ("vault.py", "see src/aforesaid/vault.py"),
        ("retry_ceiling", "config.retry_ceiling = 9"),
        ("github", "on GitHub"),
        ("cafe", "Café"),
        ("ＡＰＩ", "api"),
        ("缓存", "我们决定把缓存迁移到新集群"),
        ("猫", "我有一只猫"),
        ("redis", "使用Redis缓存"),
        ("배포", "배포는 금요일에 합니다"),
        ("ประชุม", "ประชุมทีมวันจันทร์"),
        ("база", "в базе данных"),
        ("किताब", "मेरी किताब यहाँ है"),
        ("Ann", "Ann’s desk"),
    ],
)
def test_a_querys_terms_are_among_those_of_its_text(query, text):
    assert set() < set(analyser.terms(query)) <= set(analyser.terms(text))


def test_c_and_its_descendants_are_told_apart():
    assert len({tuple(analyser.terms(name)) for name in ("C", "C++", "C#")}) == 3


@given(st.text())
def test_any_text_can_be_read(text):
    assert all(0 <= code < 2**31 for code in analyser.codes(text))
    assert traits_of(text) >= 0
    assert len(understand(text, now=at(3, 1), previous=text).text) < 2000


@given(PROSE)
def test_passages_cover_a_text_exactly(text):
    spans = split(text)
    assert "".join(text[start:stop] for start, stop in spans) == text
    assert all(stop - start <= PASSAGE_CHARS * 7 // 6 for start, stop in spans)


@given(PROSE, PROSE, st.integers(100, 700))
def test_an_excerpt_is_a_bounded_quotation_that_holds_the_match(before, after, chars):
    text, weights = f"{before} quillfern {after}", dict.fromkeys(analyser.codes("quillfern"), 1.0)
    cut = excerpt(text, best_passage(text, weights), weights, chars)
    assert "quillfern" in cut
    assert cut.strip("…") in text
    assert len(cut) <= chars * 1.35


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2024-02-29", "2024-02-29"),
        ("the day before yesterday", "2024-02-28", "2024-02-28"),
        ("last week", "2024-02-19", "2024-02-25"),
        ("in the past week", "2024-02-23", "2024-03-01"),
        ("last 3 days", "2024-02-27", "2024-03-01"),
        ("last two weeks", "2024-02-16", "2024-03-01"),
        ("last weekend", "2024-02-24", "2024-02-25"),
        ("last month", "2024-02-01", "2024-02-29"),
        ("last Friday", "2024-02-23", "2024-02-23"),
        ("3 days ago", "2024-02-27", "2024-02-27"),
        ("three months ago", "2023-11-17", "2023-12-17"),
        ("in May", "2023-05-01", "2023-05-31"),
        ("in March", "2024-03-01", "2024-03-31"),
        ("Sept. 2021", "2021-09-01", "2021-09-30"),
        ("on the 3rd of May, 2022", "2022-05-03", "2022-05-03"),
        ("May 3", "2023-05-03", "2023-05-03"),
        ("2022-05-03T10:00", "2022-05-03", "2022-05-03"),
        ("23.05.2022", "2022-05-23", "2022-05-23"),
        ("5/23/2022", "2022-05-23", "2022-05-23"),
        ("2022年5月3日", "2022-05-03", "2022-05-03"),
        ("in 2022", "2022-01-01", "2022-12-31"),
        ("winter 2022", "2022-12-01", "2023-02-28"),
    ],
)
def test_times_are_read_in_their_usual_spellings(text, first, last):
    likeliest = periods(text, TODAY)[0]
    assert (str(likeliest.first), str(likeliest.last)) == (first, last)


@pytest.mark.parametrize(
    "text", ["you may march on", "31 February 2023", "version 1.2.3", "port 2024"]
)
def test_what_is_no_date_names_no_period(text):
    assert periods(text, TODAY) == []


DATE_WORDS = "0 00 31 999 2024 may last in of ago years week - / 月"


@given(st.lists(st.sampled_from(DATE_WORDS.split())), st.sampled_from(["", " "]), st.dates())
def test_no_run_of_date_words_fails(words, between, today):
    assert all(period.first <= period.last for period in periods(between.join(words), today))


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Let's meet at the café in Łódź", True),
        ("for el in els: die(el)", True),
        ("The button says 保存 and it should say Save instead", True),
        ("Wir haben die Datenbank auf den neuen Server umgezogen", False),
        ("我们决定把 Redis 迁移到新集群", False),
        ("Мы перенесли базу", False),
    ],
)
def test_english_is_told_from_other_languages(text, english):
    assert is_english(text) is english
