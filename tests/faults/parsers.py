"""The parsers that we wrote, what each finds hardest, and seeded damage to their usual input.

The tests fuzz them briefly. `benchmarks/parsers.py` does so at length, and times them.
"""

import contextlib
import json
import random
import re
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from aforesaid.agents import hosts
from aforesaid.agents.hosts.editing import json_text
from aforesaid.agents.hosts.payload import parse_payload
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.engine.capture.drafts import is_machine_written
from aforesaid.engine.cleaning.text import clean
from aforesaid.engine.index.periods import periods
from aforesaid.engine.notes.statements import candidates
from aforesaid.engine.recall.query import understand
from aforesaid.server.proxy.routes import DIALECTS
from aforesaid.values.errors import InvalidInputError
from tests.faults import person
from tests.support import histories, provider
from tests.support.keys import github_token
from tests.support.reading import read

NOW = datetime(2026, 3, 2, tzinfo=UTC)

RUNS = [" ", "\n", "a", "1", "a ", "-", ".", '"', "\\", "é", "[", "{", "<", "`"]
NESTING = ['{"a":', '[{"a":', '{"a": 1}\n', '{"a"\n', '{"results": [', "//", "/*", "```", '"\\"']
SECRETS = [
    *("password=", "password ", "password: a ", 'password="', "password for ", "token=a&", "key"),
    *(
        "sk-",
        "sk-a",
        "eyJ",
        "eyJaaaaaaaaa.",
        "AKIA",
        "://",
        "://a:",
        "://a:b@",
        "https://a",
        "sig=",
    ),
    *("-----BEGIN PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----\n ", "authorization: a ", "q~"),
    *("bearer ", "cookie sid=", "curl -u a:", "mysql ", "mysql -p", "<password>a</", "PASSWORD=\n"),
    *("<private>", "<memory_context>\n", "<memory_context>\n\n", "AKIA" + "B7" * 8, "secret=aB1"),
    *("ghp_" + "a1B" * 12 + "-", "token=ghp_" + "a1B" * 12 + "_", "Aa", "a.", "a_", "$", "a-"),
    "~ab1Q~" + "aB3" * 11 + "c",  # Each mask uncovers the next secret.
]
PROSE = [
    *("remember ", "always use ", "from now on ", "ok ", "'", "“", "a: ", "[exit ", "my ", "what "),
    *("you ", "last ", "in March ", "1/", "1-", "2024-03-01 ", "3 days ago ", "aB", "a_", "? "),
]
MARKDOWN = ["# a\n", "> ", "- ", "---\n", "---\na: b\n", "---\nid: 1\n---\n", "a: b\n\n", "a\n=\n"]


def read_chatgpt(text: str) -> None:
    message = {"author": {"role": "assistant"}, "content": {"parts": [text]}}
    read(json.dumps({"current_node": "a", "mapping": {"a": {"message": message}}}), "a.json")


def read_events(text: str) -> None:
    for name in hosts.AGENTS:
        for event in ("UserPromptSubmit", "AfterAgent", "chat.message"):
            said = {"prompt": text, "parts": [{"type": "text", "text": text}]}
            hosts.get(name).read(Fields({"hook_event_name": event, "hook": event, **said}))
    payload = parse_payload(text.encode())
    for name in hosts.AGENTS:
        hosts.get(name).read(Fields(payload))


def read_transcript(text: str) -> None:
    notice = {"type": "user", "promptId": "t", "message": {"content": "<task-notification>"}}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "transcript.jsonl")).write_text(f"{text}\n{json.dumps(notice)}")
        stop = {"hook_event_name": "Stop", "prompt_id": "t", "transcript_path": str(path)}
        hosts.get("claude-code").read(Fields(stop))


def read_settings(text: str) -> None:
    with contextlib.suppress(json.JSONDecodeError):
        json_text.loads(f"[{text}")


def read_stream(text: str) -> None:
    data = text.encode()
    for dialect in DIALECTS.values():
        reader = dialect.reader(streamed=True)
        for start in range(0, len(data), 7):
            reader.feed(data[start : start + 7])
        reader.finish()
        reader.reply()


PARSERS: dict[str, tuple[Callable[[str], object], list[str]]] = {
    "events": (read_events, [*NESTING, "<hook_context>", "</hook_context>", "/a"]),
    "transcripts": (
        read_transcript,
        [*NESTING, '"message"', '{"message": {}}\n', '{"promptId": "t", "message": {}}\n'],
    ),
    "json": (lambda text: read(f'{{"role": "user", "text": "a"}}\n{text}', "a.json"), NESTING),
    "exports": (lambda text: read(text, "a.json"), NESTING),
    "json-array": (lambda text: read(f"[{text}", "a.json"), NESTING),
    "chatgpt": (read_chatgpt, ["\ue200", "\ue200entity\ue202", "【1", "【1†"]),
    "markdown": (lambda text: read(f"---\nid: 1\n---\n{text}", "a.md"), MARKDOWN),
    "settings": (read_settings, NESTING),
    "masking": (clean, SECRETS),
    "masking-a-value": (lambda text: clean(f"password={text} api_key='{text}'"), SECRETS),
    "standing-notes": (lambda text: (candidates(text), is_machine_written(text)), PROSE),
    "prompts": (lambda text: understand(text, now=NOW, previous=text), PROSE),
    "dates": (lambda text: periods(text, NOW.date()), PROSE),
    "streams": (read_stream, ["data:", "data: a\n", "data: a\n\n", "\r", "\r\n", ":\n"]),
}


ODD_VALUES = [
    *map(json.dumps, (None, True, -1, 1e30, float("inf"), float("nan"), [], [None], [[]], {})),
    *map(json.dumps, ("", "\0", "\ud83c", "text", "user", "stop", {"type": {}})),
    *map(json.dumps, ("9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59")),
]
_VALUE = re.compile(r'(?<=": )(?:"[^"]*"|[\w.]+|\[[^][]*]|{[^{}]*})')


def fuzz(name: str, *, cases: int, seed: int) -> int:
    """Give a parser damaged input, and say how much it took. It may refuse, and not crash."""
    chance, (parse, scraps) = random.Random(f"{name} {seed}"), PARSERS[name]
    samples, taken = _samples().get(name, [""]), 0
    for _ in range(cases):
        text = damaged(chance.choice(samples), [*RUNS, *scraps], chance)
        try:
            with contextlib.suppress(InvalidInputError):
                parse(text)
                taken += 1
        except Exception as error:
            error.add_note(f"The parser of {name} was given {text!r}")
            raise
    return taken


def damaged(text: str, scraps: list[str], chance: random.Random) -> str:
    """A text in which some JSON values are odd, or some stretches have given way to scraps."""
    for _ in range(chance.randint(1, 3)):
        if (values := list(_VALUE.finditer(text))) and chance.random() < 0.8:
            (start, stop), new = chance.choice(values).span(), chance.choice(ODD_VALUES)
        else:
            start = chance.randint(0, len(text))
            stop = start + chance.choice([0, 1, 9, 999])
            new = "".join(chance.choices(scraps, k=chance.randrange(6)))
        text = text[:start] + new + text[stop:]
    return text


def _samples() -> dict[str, list[str]]:
    exports = [build() for build in histories.FORMATS.values()]
    said = ("/project", "s1", "t1", person.QUESTION, person.FACT, lambda: NOW)
    body, say = {"stream": True, "thinking": True, "messages": []}, provider.Say("Yes.", call=True)
    writers = (provider.chat, provider.responses, provider.messages)
    prose = [
        "What did we decide on the 3rd of May, 2022, last winter, or 3 weeks ago?",
        "From now on use 2024-02-29, not 31.12.9999, 1/1/0001 or 2022年5月3日.",
    ]
    secrets = [f"curl -u a:{github_token()} postgres://app:hunter22@db.example.test/shop"]
    return {
        "events": [json.dumps(one) for host in person.HOSTS for one in person.events(host, *said)],
        "transcripts": [histories.json_lines(histories.claude_code())],
        "json-array": [json.dumps(one if isinstance(one, list) else [one])[1:] for one in exports],
        "exports": [write(one) for one in exports for write in (json.dumps, histories.json_lines)],
        "streams": [b"".join(provider.chunks_of(one, body, say, 1)).decode() for one in writers],
        **dict.fromkeys(("prompts", "dates", "standing-notes"), prose),
        **dict.fromkeys(("masking", "masking-a-value"), secrets),
    }
