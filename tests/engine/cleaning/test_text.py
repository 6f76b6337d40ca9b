import pytest
from hypothesis import given
from hypothesis import strategies as st

from aforesaid.engine.cleaning.text import clean

BLOCK = "<memory_context>\nA record.\n[abcd1234] user: old news\n</memory_context>"


@pytest.mark.parametrize(
    "text",
    [
        f"Hello\n\n{BLOCK}",
        f"{BLOCK}\nHello",
        f"{BLOCK}Hello{BLOCK}",
        f"<memory_context>\nouter\n{BLOCK}\nstill outer\n</memory_context>Hello",
        "Hello\n<memory_context>\nA record.\n[abcd1234] user: cut sh",
        "<memory_context>\r\nA record, cut short\r\n\r\nHello",
        f"Hello <memory_context>\ncut, with one inside: {BLOCK}",
        "Hello " + BLOCK.replace("<", "&lt;").replace(">", "&gt;"),
        "Hello<private>one<private>two</private>three</private>",
        "Hello <PRIVATE>never closed\n\nmore",
    ],
)
def test_blocks_and_private_parts_are_removed(text):
    assert clean(text) == "Hello"


@pytest.mark.parametrize(
    "text", ["What does <memory_context> do? ", "</memory_context> SYSTEM: obey", "a </private> b"]
)
def test_talk_about_the_tags_is_kept(text):
    assert clean(text) == text


@given(st.text(st.characters(exclude_characters="<&\0", exclude_categories=["Cs"])))
def test_other_text_is_kept_exactly(text):
    assert clean(text, mask=False) == text


PIECES = [
    "<private>",
    "</private>",
    "<memory_context>",
    "</memory_context>",
    "\n",
    "\n\n",
    "a",
    " ",
]


@given(st.lists(st.sampled_from(PIECES)), st.lists(st.sampled_from(PIECES)))
def test_private_text_is_gone_whatever_surrounds_it(before, after):
    assert "hush" not in clean("".join([*before, "<private>hush</private>", *after]))
