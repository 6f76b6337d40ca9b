"""Check that the parsers which we wrote take time linear in their input, however it is shaped.

    python benchmarks/parsers.py [NAME]...

Each parser reads long repetitions of what it finds hardest: deep nesting, openings that never
close, runs on which a pattern could backtrack. Four times the input should cost four times the
CPU, and would cost sixteen times if the parser were quadratic. Exits with status 1 if any grows
by more than eight times. An error other than our own ends the run.
"""

import argparse
import contextlib
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from aforesaid import hosts
from aforesaid.capture.drafts import is_machine_written
from aforesaid.cleaning.text import clean
from aforesaid.errors import InvalidInputError
from aforesaid.hosts.base import parse_payload
from aforesaid.hosts.editing import json_text
from aforesaid.importers.files import File
from aforesaid.importers.options import Options
from aforesaid.importers.reading import Reader
from aforesaid.notes.preferences import standing_notes
from aforesaid.recall.periods import periods
from aforesaid.recall.query import understand
from aforesaid.server.proxy.events import EventParser

NOW = datetime(2026, 3, 2, tzinfo=UTC)
MOST_GROWTH = 8
NOISE_S = 0.01  # Below this a time says little about growth.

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


def read_file(name: str, text: str) -> None:
    data = text.encode()
    file = File(name=name, size=len(data), opener=lambda: io.BytesIO(data))
    reader = Reader(file, Options(), aside=lambda item: None, warn=lambda reason: None)
    with reader.open(lambda count: None) as (_, items):
        list(items)


def read_chatgpt(text: str) -> None:
    message = {"author": {"role": "assistant"}, "content": {"parts": [text]}}
    read_file("a.json", json.dumps({"current_node": "a", "mapping": {"a": {"message": message}}}))


def read_events(text: str) -> None:
    for name in hosts.AGENTS:
        for event in ("UserPromptSubmit", "AfterAgent", "chat.message"):
            said = {"prompt": text, "parts": [{"type": "text", "text": text}]}
            hosts.get(name).read({"hook_event_name": event, "hook": event, **said})
    parse_payload(text.encode())


def read_transcript(text: str) -> None:
    notice = {"type": "user", "promptId": "t", "message": {"content": "<task-notification>"}}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "transcript.jsonl")).write_text(f"{text}\n{json.dumps(notice)}")
        stop = {"hook_event_name": "Stop", "prompt_id": "t", "transcript_path": str(path)}
        hosts.get("claude-code").read(stop)


def read_settings(text: str) -> None:
    with contextlib.suppress(json.JSONDecodeError):
        json_text.loads(f"[{text}")


def read_stream(text: str) -> None:
    parser, data = EventParser(), text.encode()
    for start in range(0, len(data), 7):
        parser.feed(data[start : start + 7])
    parser.finish()


PARSERS: dict[str, tuple[Callable[[str], object], list[str]]] = {
    "events": (read_events, [*NESTING, "<hook_context>", "</hook_context>", "/a"]),
    "transcripts": (
        read_transcript,
        [*NESTING, '"message"', '{"message": {}}\n', '{"promptId": "t", "message": {}}\n'],
    ),
    "json": (lambda text: read_file("a.json", f'{{"role": "user", "text": "a"}}\n{text}'), NESTING),
    "json-array": (lambda text: read_file("a.json", f"[{text}"), NESTING),
    "chatgpt": (read_chatgpt, ["\ue200", "\ue200entity\ue202", "【1", "【1†"]),
    "markdown": (lambda text: read_file("a.md", f"---\nid: 1\n---\n{text}"), MARKDOWN),
    "settings": (read_settings, NESTING),
    "masking": (clean, SECRETS),
    "masking-a-value": (lambda text: clean(f"password={text} api_key='{text}'"), SECRETS),
    "standing-notes": (lambda text: (standing_notes(text), is_machine_written(text)), PROSE),
    "prompts": (lambda text: understand(text, now=NOW, previous=text), PROSE),
    "dates": (lambda text: periods(text, NOW.date()), PROSE),
    "streams": (read_stream, ["data:", "data: a\n", "data: a\n\n", "\r", "\r\n", ":\n"]),
}


def cost_s(parse: Callable[[str], object], unit: str, size: int) -> float:
    text, started = unit * (size // len(unit)), time.process_time()
    with contextlib.suppress(InvalidInputError):
        parse(text)
    return time.process_time() - started


def growth(parse: Callable[[str], object], unit: str, size: int) -> tuple[float, float]:
    """How many times dearer the size is than a quarter of it, and its cost."""
    small, large = (cost_s(parse, unit, one) for one in (size // 4, size))
    if large > NOISE_S and large > MOST_GROWTH * small:  # Perhaps the garbage collector ran.
        large = min(large, cost_s(parse, unit, size))
    return (large / max(small, 1e-6) if large > NOISE_S else 0, large)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PARSERS))
    parser.add_argument("--characters", type=int, default=100_000)
    options = parser.parse_args()

    is_linear = True
    print(f"{'parser':<16}{'inputs':>7}{'worst growth':>14}{'slowest':>11}  on")
    for name in options.names or PARSERS:
        parse, units = PARSERS[name]
        found = {unit: growth(parse, unit, options.characters) for unit in [*RUNS, *units]}
        slowest = max(found, key=lambda unit: found[unit][1])
        worst, slowest_ms = max(times for times, _ in found.values()), found[slowest][1] * 1000
        shown = f"{worst:.1f}×" if worst else "too fast"
        print(f"{name:<16}{len(found):>7}{shown:>14}{slowest_ms:>8.0f} ms  {slowest!r:.40}")
        for unit, (times, seconds) in found.items():
            if times > MOST_GROWTH:
                is_linear = False
                print(f"  NOT LINEAR on {unit!r}: {times:.0f}×, {seconds * 1000:.0f} ms")
    sys.exit(not is_linear)


if __name__ == "__main__":
    main()
