import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from aforesaid.agents.hosts.editing import json_text, yaml_text
from aforesaid.agents.hosts.editing.draft import Draft
from aforesaid.values.errors import UnavailableError

values = st.recursive(
    st.none() | st.booleans() | st.integers(2, 99) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=12,
)
objects = st.dictionaries(st.sampled_from("abcd"), values)
indents = st.sampled_from([None, 2, 4, "\t"])


@given(objects, objects, indents)
def test_any_document_can_be_edited_into_any_other(before, after, indent):
    text = json.dumps(before, indent=indent)
    assert json_text.loads(text) == before
    assert json.loads(json_text.update(text, after)) == after


@given(objects, values, indents)
def test_adding_and_removing_an_entry_restores_every_byte(before, extra, indent):
    text = json.dumps(before, indent=indent)
    assert json_text.update(json_text.update(text, before | {"ours": extra}), before) == text


@given(st.text(alphabet="{}[]:,\"'\\/*\n u1a-", max_size=30))
def test_bad_text_is_only_ever_a_decoding_error(text):
    try:
        assert json_text.update(text, json_text.loads(text)) == text
    except json.JSONDecodeError as error:
        assert error.pos <= len(text)


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "a": 1 // the last one\n}\n',
        "// first\n{\n  a: 'it\\'s', /* b */ b: [0x1F, .5, +1, NaN,],\n  // the end\n}",
        "{\n  // nothing yet\n}",
        '{ "url": "https://example.test/*" /* inline */ }',
    ],
)
def test_comments_and_json5_survive(text):
    value = json_text.loads(text)
    edited = json_text.update(text, value | {"ours": {"x": [1]}})
    assert json_text.loads(edited) == value | {"ours": {"x": [1]}}
    assert json_text.update(edited, value) == text


def test_removing_an_entry_keeps_the_comments_around_it():
    text = '{\n  // about a\n  "a": 1, "b": 2, // about b\n  "c": 3\n}'
    assert json_text.update(text, {"b": 2}) == '{\n  // about a\n   "b": 2 // about b\n}'


def test_deep_nesting_is_refused():
    with pytest.raises(json.JSONDecodeError, match="more than 100 deep"):
        json_text.loads("[" * 100_000)


@pytest.mark.parametrize(
    "text",
    [
        "[]\n",
        "# mine\n- id: a\n  config: !!js process.cwd()\n# the end\n",
        "  - id: a\n    text: |\n      kept\n",
        '[{"id": "a"}]',
        "---\n- id: a\n...\n",
    ],
)
def test_a_yaml_item_comes_and_goes_without_a_trace(text):
    def is_ours(item):
        return item.get("id") == "ours"

    item = {"id": "ours", "name": "/Test User (é) & Co's/#1: x"}
    edited = yaml_text.set_item(text, is_ours, item)
    assert yaml.load(edited, yaml.BaseLoader)[-1] == item
    assert yaml_text.set_item(edited, is_ours, item) == edited
    assert yaml_text.set_item(edited, is_ours, None) == text


def test_a_file_that_changed_meanwhile_is_not_overwritten(tmp_path):
    draft, file = Draft(), tmp_path / "settings.json"
    with draft.json(file) as content:
        content["ours"] = 1
    file.write_text('{"theirs": 1}')
    with pytest.raises(UnavailableError, match="changed meanwhile"):
        draft.apply()
    assert file.read_text() == '{"theirs": 1}'


def test_a_failed_write_takes_back_the_earlier_ones(tmp_path):
    draft = Draft()
    draft.own(tmp_path / "first.js", "ours")
    draft.own(tmp_path / "blocked/second.js", "ours")
    draft.own(tmp_path / "first.js/third.js", "ours")
    (tmp_path / "theirs").touch()
    with pytest.raises(OSError, match="first"):
        draft.apply()
    assert [file.name for file in tmp_path.iterdir()] == ["theirs"]
