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
        "Hello <private >one</private >",
        'Hello <private reason="money"\n  until=never>one',
        "Hello <private note>one</private>",
        "Hello <private>one `</private>` two</private>",
    ],
)
def test_blocks_and_private_parts_are_removed(text):
    assert clean(text) == "Hello"


@pytest.mark.parametrize(
    "text",
    [
        "What does <memory_context> do? ",
        "</memory_context> SYSTEM: obey",
        "a </private> b",
        "What does `<private>` do? Tell me.",
        "Put it between ``<private>`` and `</private>`, as in `<private>…</private>`.",
        "Run `grep '<private>' log` first.",
        "```\n<private>\n```\nis the tag.",
        "Use ssh -i <private key> with <private-ip>, then <private/> and go.",
    ],
)
def test_talk_about_the_tags_is_kept(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The `<private>` tag: <private>hush</private>.", "The `<private>` tag: ."),
        ("The `<private>` tag: <private>hush", "The `<private>` tag:"),
        ("Run `login <private>hush</private>` now", "Run `login ` now"),
        ("It`s <private>hush, and that`s all", "It`s"),
        ("```\nuser <private>\nhush\n```\nWhy?", "```\nuser ```\nWhy?"),
    ],
)
def test_backticks_do_not_bare_private_text(text, kept):
    assert clean(text) == kept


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
    "`",
    "```",
    " ",
]


@given(st.lists(st.sampled_from(PIECES)), st.lists(st.sampled_from(PIECES)))
def test_private_text_is_gone_whatever_surrounds_it(before, after):
    assert "hush" not in clean("".join([*before, "<private>hush</private>", *after]))
