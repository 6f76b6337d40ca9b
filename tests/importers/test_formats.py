"""What each format's reader keeps, with no vault involved."""

import codecs
import gzip
import json

import pytest

from aforesaid.importers.items import Message, Note
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.skips import Skip
from tests.support import histories as h
from tests.support.reading import read

every_format = pytest.mark.parametrize("source", h.FORMATS)

SAVED_AS = {
    "lines": lambda records: h.json_lines(records),
    "array": lambda records: json.dumps(records),
    "wrapped": lambda records: json.dumps({"conversations": records}),
    "sorted and pretty": lambda records: json.dumps(records, indent="\t", sort_keys=True),
    "pretty lines": lambda records: "\n\n".join(json.dumps(one, indent=2) for one in records),
    "fenced": lambda records: f"```json\n// copied\n{json.dumps(records)}\n```\n",
    "CRLF": lambda records: h.json_lines(records).replace("\n", "\r\n"),
    "BOM": lambda records: h.json_lines(records).encode("utf-8-sig"),
    "UTF-16": lambda records: h.json_lines(records).encode("utf-16"),
    "UTF-16 BE": lambda records: codecs.BOM_UTF16_BE + h.json_lines(records).encode("utf-16-be"),
    "UTF-16 with no BOM": lambda records: h.json_lines(records).encode("utf-16-le"),
    "gzip": lambda records: gzip.compress(h.json_lines(records).encode()),
}


@every_format
def test_requests_and_final_answers_are_kept_however_the_file_was_saved(source):
    for way, save in SAVED_AS.items():
        found = read(save(h.FORMATS[source]()), "--shop--/s" if source == "pi" else "s")
        assert (found.said, found.broken, found.warnings) == (h.said(), [], []), way
        assert {(one.thread.source, one.thread.session) for one in found.of(Message)} == {
            (source, "s1")
        }


@every_format
def test_other_spellings_of_the_times_change_nothing(source):
    text = original = h.json_lines(h.FORMATS[source]())
    for number in range(6):
        written = json.dumps(f"{h.at(number):%a, %d %b %Y %H:%M:%S} GMT")
        for spelling in (f'"{h.iso(number)}"', str(h.ms(number)), str(h.at(number).timestamp())):
            text = text.replace(spelling, written)
    assert text != original
    assert read(text).of(Message) == read(original).of(Message)


@pytest.mark.parametrize("host", ["codex", "deepseek", "gemini", "opencode"])
def test_a_subagents_session_is_left_out(host):
    assert read(h.HOSTS[host](subagent=True)).items == [Skip.SUBAGENT]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ({"weather": "fine"}, "no known shape: its first record has the keys weather"),
        ("[1, 2]", "line 1: not a JSON object"),
        ("<html></html>", "not valid JSON"),
        ("", "nothing to import"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe", "not text"),
        (
            {"data_files": [{"filename": "conversations-000.zip"}]},
            "export_url of conversations-000.zip",
        ),
    ],
)
def test_an_unknown_file_is_refused_with_the_reason(data, reason):
    with pytest.raises(InvalidInputError, match=reason):
        read(data)


def test_json_in_a_text_file_never_becomes_a_note():
    assert read(h.chatgpt(), "export.txt").said == h.said()
    with pytest.raises(InvalidInputError, match="no known shape"):
        read({"weather": "fine"}, "export.txt")


def test_a_legacy_encoding_is_guessed_aloud_or_can_be_named():
    text = "El niño pidió un café — “sin azúcar”, por favor."
    guessed = read(text.encode("cp1252"), "a.txt")
    assert guessed.texts == [text]
    assert "read as cp1252" in guessed.warnings[0]
    named = read("請求書".encode("shift_jis"), "a.txt", encoding="shift_jis")
    assert (named.texts, named.warnings) == (["請求書"], [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Ąžuolų gatvėje šiandien uždaryta viena eismo juosta, todėl vėluosiu.", "cp1257"),
        ("Zażółć gęślą jaźń: spotkanie przełożono na środę po południu.", "cp1250"),
        ("Встреча перенесена на среду, счёт отправим позже.", "cp1251"),
        ("請求書は毎月末に送付し、倉庫は六時に閉まります。", "shift_jis"),
    ],
)
def test_code_pages_are_told_apart(text, encoding):
    assert read(text.encode(encoding), "a.txt").texts == [text]


def test_a_character_torn_in_two_does_not_change_the_encoding():
    data = b'{"role": "user", "content": "\xe2\x9c\n' + h.json_lines(h.chat()).encode()
    assert read(data).said == h.said()


class TestClaudeCode:
    user, assistant = staticmethod(h.claude_code_user), staticmethod(h.claude_code_assistant)

    @pytest.mark.parametrize(
        ("text", "fields"),
        [
            ("x", {"isMeta": True}),
            ("x", {"isCompactSummary": True}),
            ("x", {"isSidechain": True}),
            ("x", {"origin": {"kind": "task-notification"}}),
            ("<bash-input>ls</bash-input>", {}),
            ("<local-command-stdout>x</local-command-stdout>", {}),
            ("[Request interrupted by user]", {}),
        ],
    )
    def test_machine_prompts_are_left_out(self, text, fields):
        assert read([self.user(text, "t1", **fields)]).texts == []

    def test_turns_follow_the_prompt_ids(self):
        queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "also"}}
        found = read(
            [
                self.user("interrupted", "t1"),
                self.user("ask", "t2"),
                queued,
                self.assistant("first stop", "m1"),
                self.user("Stop hook feedback", "t2", isMeta=True),
                self.assistant("one", "m2"),
                self.assistant("two", "m2"),
                self.user("<task-notification>done", "t3"),
                self.assistant("it finished", "m3"),
                self.user("again", "t4"),
                self.assistant("API Error: 500", "m4", isApiErrorMessage=True),
            ]
        )
        assert [(one.turn, one.text) for one in found.of(Message)] == [
            ("t1", "interrupted"),
            ("t2", "ask"),
            ("t2", "also"),
            ("t2", "one\n\ntwo"),
            ("t2", "it finished"),
            ("t4", "again"),
        ]

    def test_old_transcripts_have_no_prompt_ids_or_stop_reasons(self):
        records = [one | {"promptId": None} for one in h.claude_code()]
        for record in records:
            record.get("message", {}).pop("stop_reason", None)
        assert read(records).said == h.said()


def test_old_codex_rollouts():
    events = [
        (0, "user_message", "ask"),
        (0, "agent_message", h.NOISE),
        (1, "agent_message", "answer"),
    ]
    records = [h.codex_event(n, type=kind, message=text) for n, kind, text in events]
    assert read(h.codex([]) + records).said == h.said([("ask", "answer")])


def test_old_gemini_chats_are_one_object():
    header, *records = h.gemini()
    assert read(header | {"messages": records}).said == h.said()


def test_a_failed_deepseek_turn_keeps_only_its_request():
    records = h.deepseek([("ask", h.NOISE)])
    records[-1]["data"]["reason"]["kind"] = "error"
    assert read(records).texts == ["ask"]


class TestChatGpt:
    def test_the_newest_leaf_stands_in_for_the_current_node(self):
        assert read([h.chatgpt()[0] | {"current_node": None}]).said == h.said()

    def test_the_branch_in_view_wins_over_a_newer_one(self):
        nodes = [h.chatgpt_node(key, "root", "user", [key], n) for n, key in enumerate("ab")]
        found = read(h.chatgpt_conversation(nodes, current_node="a"))
        assert (found.texts, found.skips) == (["a"], [Skip.BRANCH])

    def test_a_cycle_ends(self):
        nodes = [h.chatgpt_node("a", "b", "user", ["a"]), h.chatgpt_node("b", "a", "user", ["b"])]
        assert read(h.chatgpt_conversation(nodes)).texts == ["a", "b"]

    def test_a_message_with_no_time_takes_its_parents(self):
        nodes = [
            h.chatgpt_node("a", "root", "user", ["a"], 4),
            h.chatgpt_node("b", "a", "assistant", ["b"]),
        ]
        assert [at for _, _, at in read(h.chatgpt_conversation(nodes)).said] == [h.at(4)] * 2

    def test_voice_and_images_leave_their_words(self):
        parts = [
            {"content_type": "image_asset_pointer"},
            {"content_type": "audio_transcription", "text": "hi"},
        ]
        node = h.chatgpt_node("a", "root", "user", parts, kind="multimodal_text")
        assert read(h.chatgpt_conversation([node])).texts == ["hi"]

    def test_citation_marks_go_and_names_stay(self):
        text = '\ue203\ue200entity\ue202["city", "Seoul", 0]\ue201'
        text += " is mild【3†source】.\ue204 \ue200cite\ue202turn0\ue201"
        node = h.chatgpt_node("a", "root", "assistant", [text])
        assert read(h.chatgpt_conversation([node])).texts == ["Seoul is mild."]

    def test_a_saved_memory_becomes_a_fact(self):
        node = h.chatgpt_node("a", "root", "assistant", ["Is vegetarian."], 2, recipient="bio")
        (note,) = read(h.chatgpt_conversation([node])).of(Note)
        assert (note.text, note.kind, note.origin, note.said_at) == (
            "Is vegetarian.",
            "fact",
            "model",
            h.at(2),
        )

    def test_do_not_remember_is_honoured(self):
        assert read(h.chatgpt()[0] | {"is_do_not_remember": True}).items == [Skip.OPTED_OUT]


class TestClaudeAi:
    def test_without_parents_or_blocks_the_list_and_its_flat_text_count(self):
        messages = [
            {"uuid": "a", "sender": "human", "text": "ask", "created_at": h.iso(0)},
            {
                "uuid": "b",
                "sender": "assistant",
                "text": "answer",
                "content": [],
                "created_at": h.iso(1),
            },
        ]
        assert read([{"uuid": "s1", "chat_messages": messages}]).said == h.said([("ask", "answer")])

    def test_memories_become_notes(self):
        memories = {
            "conversations_memory": "# Work\nRuns a shop.\n# Home\nHas a cat.",
            "project_memories": {"p1": "Uses Go."},
            "memory_files": [{"path": "/tea.md", "content": "Likes tea.", "updated_at": h.iso(3)}],
        }
        found = read([memories])
        assert found.texts == [
            "# Work\n\nRuns a shop.",
            "# Home\n\nHas a cat.",
            "Uses Go.",
            "Likes tea.",
        ]
        assert found.of(Note)[-1].said_at == h.at(3)


class TestChatLog:
    def test_a_real_repeat_has_its_own_turn(self):
        first, second = read([{"role": "user", "content": "yes"}] * 2).of(Message)
        assert first.turn != second.turn

    def test_each_record_of_messages_is_a_session(self):
        records = [
            {"messages": [{"role": "Human", "content": text, "name": "Ann"}]} for text in "ab"
        ]
        first, second = read(h.json_lines(records)).of(Message)
        assert first.thread.session != second.thread.session
        assert (first.role, first.speaker) == ("user", "Ann")

    def test_a_longer_log_under_another_name_starts_with_the_same_messages(self):
        records = [{"role": "user", "content": text} for text in "abc"]
        assert read(records, "new.json").items[:2] == read(records[:2], "old.json").items

    @pytest.mark.parametrize(
        ("record", "reason"),
        [
            ({"role": "narrator", "content": "x"}, "line 2: the role 'narrator' is neither"),
            ({"content": "x"}, 'line 2: a message needs a "role"'),
            (
                {"role": "user", "content": "x", "date": "01/02/2024"},
                "line 2: date '01/02/2024' could",
            ),
        ],
    )
    def test_a_bad_line_is_named_and_the_rest_is_read(self, record, reason):
        good = {"role": "user", "content": "fine"}
        found = read(h.json_lines([good, record, good]))
        assert found.texts == ["fine", "fine"]
        assert found.broken[0].startswith(reason)


class TestNotes:
    def test_each_section_is_a_note_under_its_headings(self):
        text = "Intro.\n\n# Shop\n## Queue\n```sh\n# no heading\n```\n"
        text += "## Cache\n\n  - 300 s\n# Bare\n"
        expected = [
            "Intro.",
            "# Shop\n## Queue\n\n```sh\n# no heading\n```",
            "# Shop\n## Cache\n\n  - 300 s",
            "# Bare",
        ]
        assert read(text, "a.md").texts == expected
        assert read(text.replace("\n", "\r\n").encode("utf-16"), "a.md").texts == expected

    def test_front_matter_gives_the_date_and_kind(self):
        text = "---\ndate: 2024-03-01T09:30Z\ntype: Decision\n"
        text += "tags:\n  - a\ntitle: 'Queue'\n---\nUse it.\n"
        (note,) = read(text, "2020-01-01.md").of(Note)
        assert (note.text, note.kind, note.said_at) == ("Use it.", "decision", h.START)
        assert note.metadata["title"] == "Queue"

    def test_a_date_in_the_name_counts(self):
        assert f"{read('Ran.', 'log/2024-03-01.md').of(Note)[0].said_at:%F}" == "2024-03-01"

    def test_repeated_front_matter_is_one_note_each(self):
        text = "".join(
            f"---\nid: m{n}\ncreated_at: {h.iso(n)}\n---\nFact {n}.\n\n" for n in range(2)
        )
        notes = read(text, "mem0-export.md").of(Note)
        assert [(one.text, one.said_at) for one in notes] == [
            ("Fact 0.", h.at(0)),
            ("Fact 1.", h.at(1)),
        ]

    def test_private_text_is_dropped_even_across_headings(self):
        text = f"# A\nKept. <private>\n# B\n{h.NOISE}\n# C\n</private>\n# D\nKept too."
        assert read(text, "a.md").texts == ["# A\n\nKept.", "# D\n\nKept too."]

    def test_a_file_past_the_limit_is_refused(self):
        with pytest.raises(InvalidInputError, match="2 MiB for notes"):
            read("é" * 1_100_000, "a.txt")
