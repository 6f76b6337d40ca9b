"""The line that a host shows the person: what memory was given, or a failure that lasts."""

import hashlib
import json
import re
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

from aforesaid.agents import hosts
from aforesaid.agents.link import address
from aforesaid.home import failures
from aforesaid.values import moments
from aforesaid.values.memory import Recall

_WORD = re.compile(r"\w(?:[\w./-]*\w)?|[^\w\s]")
_READ_CHARS = 2000  # Of a prompt and of an excerpt, so that a pasted log costs no time.
_TOPIC_WORDS = 3
_TOPIC_CHARS = 40  # With the rest, it fits a line of 80 to 100 columns.
_TIMES = 3  # Once or twice is a busy moment.
_WITHIN = timedelta(hours=1)
_NEW_AGAIN_AFTER = timedelta(days=7)  # Longer than a weekend away from a failure that is known.


def of_recall(recall: Recall, prompt: str) -> str:
    """As in "Aforesaid: 2 memories from 14 March (export queue)"."""
    if not (hits := recall.hits):
        return ""
    found = [hit for hit in hits if not hit.signals.keys() & {"brief", "standing"}]
    if found:
        topic = _topic(prompt, [hit.excerpt for hit in found])
    elif found := [hit for hit in hits if "brief" in hit.signals]:
        topic = "where you left off"
    else:
        topic = "what always holds"
    days = sorted(hit.memory.said_at.astimezone().date() for hit in hits)
    when = " to ".join(dict.fromkeys(map(_day, (days[0], days[-1]))))
    count = "1 memory" if len(hits) == 1 else f"{len(hits)} memories"
    return f"Aforesaid: {count} from {when}" + (f" ({topic})" if topic else "")


def of_failure() -> str:
    """A failure that goes on and that the person has not been told of, with what to run."""
    recent = failures.since(moments.now() - _WITHIN)
    # A server tries for the model in the background, and records only its first failure.
    times = Counter(
        one.cause for one in recent for _ in range(_TIMES if one.part == "model" else 1)
    )
    for cause, count in times.items():
        if count >= _TIMES and _is_news(cause):
            advice = "" if "`aforesaid " in cause else " Run `aforesaid check`."
            return f"Aforesaid: {' '.join(cause.split()).rstrip('.')}.{advice}"
    return ""


def failure_reply(host_name: str) -> bytes:
    """What a hook prints when it has failed: nothing, unless the failure lasts."""
    key = hosts.get(host_name).notice_key if host_name in hosts.NAMES else None
    return json.dumps({key: line}).encode() if key and (line := of_failure()) else b""


def _is_news(cause: str) -> bool:
    mark = Path(address.run_path(f"said-{hashlib.sha256(ascii(cause).encode()).hexdigest()[:16]}"))
    seen_at = mark.stat().st_mtime if mark.exists() else 0
    with suppress(OSError):  # With nowhere to note it, it is better said twice than never.
        address.make_run_folder()
        mark.touch()
    return moments.now().timestamp() - seen_at > _NEW_AGAIN_AFTER.total_seconds()


def _day(day: date) -> str:
    today = moments.now().astimezone().date()
    named = {today: "today", today - timedelta(days=1): "yesterday"}
    return named.get(day) or f"{day.day} {day:%B}" + (
        f" {day.year}" if day.year != today.year else ""
    )


def _topic(prompt: str, excerpts: list[str]) -> str:
    """The longest phrase of the memories that the prompt has too, or else their longest."""
    from aforesaid.engine.index.analyser import terms
    from aforesaid.engine.index.language import CHATTER_TERMS

    def says_something(word: str, among: set[str] | None) -> bool:
        own = set(terms(word)) - CHATTER_TERMS
        return bool(own if among is None else own and own <= among)

    words = _WORD.findall(" . ".join(excerpt[:_READ_CHARS] for excerpt in excerpts[:3]))
    for among in (set(terms(prompt[:_READ_CHARS])), None):
        runs = groupby(words, key=lambda word: says_something(word, among))
        if phrases := [list(run)[:_TOPIC_WORDS] for is_kept, run in runs if is_kept]:
            topic = " ".join(max(phrases, key=lambda phrase: (len(phrase), len("".join(phrase)))))
            return topic if len(topic) <= _TOPIC_CHARS else f"{topic[: _TOPIC_CHARS - 1]}…"
    return ""
