"""Numbers, times and names as the pages write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime

from aforesaid.values.memory import Hit
from aforesaid.values.reports import Injected

_AGES = (("day", 86_400), ("hour", 3600), ("minute", 60))
_RECENT_S = 14 * 86_400  # After two weeks a date says more than "so many days ago".
_NOTICES = {
    "accept": "Accepted.",
    "dismiss": "Marked as not relevant. Such prompts no longer get it; its page can undo that.",
    "undismiss": "It can be given for any prompt again.",
    "share": "Shared. Every user of this vault can now be told this copy.",
    "unshare": "It is no longer shared.",
    "edit": "Saved.",
    "expiry": "The expiry is saved.",
    "outcome": "The outcome is recorded.",
    "pin": "Pinned.",
    "reinstate": "Reinstated. Models can be told it again, in place of any successor.",
    "reject": "Rejected. It is out of recall, and whatever it superseded is back.",
    "remember": "Remembered.",
    "retire": "Retired. No model is told it until you reinstate it.",
    "revoke": "Revoked. It stopped working at once.",
    "supersede": "Superseded. Models are now told this in place of the old one.",
    "unpin": "Unpinned.",
}


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 note" or "1,200 memories"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def day(when: date) -> str:
    """Such as "3 Mar 2026"."""
    return f"{when.day} {when:%b %Y}"


def day_heading(when: date, today: date) -> str:
    """Such as "Yesterday" or "Tuesday 3 March 2026"."""
    near = {0: "Today", 1: "Yesterday"}
    return near.get((today - when).days) or f"{when:%A} {when.day} {when:%B %Y}"


def age(moment: datetime, now: datetime) -> str:
    """Such as "5 minutes ago"; the day, for what is long past or still to come."""
    seconds = int((now - moment).total_seconds())
    if not -60 < seconds < _RECENT_S:
        return day(moment)
    ages = (f"{counted(seconds // size, unit)} ago" for unit, size in _AGES if seconds >= size)
    return next(ages, "just now")


def project_name(project: str) -> str:
    """The last two parts of a remote or a path, which is how people know a project."""
    return "/".join(re.split(r"[/\\]+", project.strip("/\\"))[-2:]) or project


def project_names(ids: Iterable[str]) -> dict[str, str]:
    """For each project, a name that tells it from the others."""
    names = {id: project_name(id) for id in ids}
    uses = Counter(names.values())
    return {id: name if uses[name] == 1 else id for id, name in names.items()}


def verdict(given: Sequence[Hit | Injected], gate: str | None) -> str:
    """What a prompt gets and why. `gate` speaks only of what was searched for."""
    unasked = sum(not item.signals.keys().isdisjoint(("standing", "brief")) for item in given)
    why = re.sub(r"^(?:Open|Shut): (.)", lambda start: start[1].upper(), gate or "")
    opening = f"{counted(unasked, 'memory', 'memories')} that the session gets whatever the prompt"
    if matched := len(given) - unasked:
        found = counted(matched, "memory that bears on it", "memories that bear on it")
        return f"{found}{f', and {opening}' if unasked else ''}. {why}"
    return f"Only {opening}. {why}" if unasked else f"No memories. {why}"


def notice(done: str | None, erased: str | None) -> str | None:
    """What to say after a change. An address can only pick a sentence, never supply one."""
    if done == "forget" and erased and erased.isdecimal() and len(erased) < 15:
        return f"Erased {counted(int(erased), 'memory', 'memories')} for good."
    return _NOTICES.get(done or "")
