import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aforesaid.importers import jsonstream
from aforesaid.importers.items import Broken
from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.skips import Skip

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


class Trickle(io.StringIO):
    """Hands out a few characters at a time, so that every token meets the end of a window."""

    def read(self, size):
        return super().read(min(size, 7))


def entries(text, stream=io.StringIO):
    found = jsonstream.read_records(stream(text))
    return [one.fields if isinstance(one, Record) else one for one in found]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(VALUES, max_size=4), st.sampled_from([None, 2]), st.booleans())
def test_any_layout_gives_the_same_records(values, indent, ensure_ascii):
    def dump(value):
        return json.dumps(value, indent=indent, ensure_ascii=ensure_ascii)

    records = [{"id": value} for value in values]
    for text in (dump(records), "\n".join(map(dump, records)), "".join(map(dump, records))):
        assert entries(text, Trickle) == records
    page = dump({"meta": {"results": [1]}, "results": records, "next": ['"]}\\']})
    assert entries(page + page) == records + records


def test_a_record_with_a_list_called_results_is_not_a_wrapper():
    record = {"role": "user", "results": [{"a": 1}]}
    assert entries(json.dumps(record)) == [record]


@pytest.mark.parametrize("stream", [io.StringIO, Trickle])
@pytest.mark.parametrize("torn", ['{"b": "cut', '{"b":', '{"b": [1,', "garbage"])
def test_a_torn_line_costs_only_itself(torn, stream):
    first, broken, *rest = entries(f'{{"a": 1}}\n{torn}\n{{"c": 3}}\n{{"d": 4}}\n', stream)
    assert (first, rest) == ({"a": 1}, [{"c": 3}, {"d": 4}])
    assert broken.reason.startswith("line 2: not valid JSON")


def test_a_half_written_last_line_is_no_fault():
    assert entries('{"a": 1}\n{"b": "cu') == [{"a": 1}, Skip.HALF_WRITTEN]


@pytest.mark.parametrize("stream", [io.StringIO, Trickle])
def test_a_damaged_element_costs_only_itself(stream):
    found = entries(
        '[{"a": 1}, {"b": nope, "x": ["}\\"", "\\\\"], "y": "and more"}, 7, {"c": 3}]', stream
    )
    assert [type(one) for one in found] == [dict, Broken, Broken, dict]


@pytest.mark.parametrize("end", [', {"b": "cu', ",", ""])
def test_an_array_that_is_cut_short_gives_its_records_and_then_an_error(end):
    found = jsonstream.read_records(io.StringIO('[{"a": 1}' + end))
    assert next(found).fields == {"a": 1}
    with pytest.raises(InvalidInputError, match="cut short"):
        next(found)


def test_half_an_emoji_is_read():
    assert entries('[{"a": "ok \\ud83c"}, {"a": "\\udf89"}]') == [
        {"a": "ok \ud83c"},
        {"a": "\udf89"},
    ]


@pytest.mark.parametrize("layout", ["[{}, {}]", "{}\n{}"])
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ('"' + "x" * 400_000 + '"', "over the limit"),
        ("[" * 50_000 + "]" * 50_000, "nested too deeply"),
    ],
    ids=["large", "deep"],
)
def test_a_record_past_a_limit_is_passed_over(monkeypatch, layout, value, reason):
    monkeypatch.setattr(jsonstream, "MAX_RECORD_CHARS", 200_000)
    broken, following = entries(layout.format(f'{{"a": {value}}}', '{"b": 2}'))
    assert reason in broken.reason
    assert following == {"b": 2}


def test_endless_damage_is_given_up_on():
    with pytest.raises(InvalidInputError, match="gave up after 1,000"):
        entries("{nope}\n" * 5000)


def test_parsing_work_is_linear_in_the_size_of_a_record(monkeypatch):
    parsed = []
    decode = jsonstream._decode

    def counting(text, at):
        parsed.append(len(text) - at)
        return decode(text, at)

    monkeypatch.setattr(jsonstream, "_decode", counting)
    text = json.dumps([{"a": "x" * 8_000_000}])
    assert len(entries(text)) == 1
    assert sum(parsed) < 4 * len(text)
