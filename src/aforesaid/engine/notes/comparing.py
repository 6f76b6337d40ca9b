"""Whether one statement repeats another, or takes its place. Both stay when it is not plain."""

import re

from aforesaid.engine.index.analyser import terms

_FILLER = frozenset(
    terms(
        "always never ever please remember use using stop avoid want like now longer anymore"
        " actually really also ok forward going make sure instead keep mind told said"
    )
)
_NEGATION = re.compile(r"(?i)\b(?:not|no longer|never|stop|avoid|dont)\b|n['’]t\b")
_CHANGE = re.compile(r"(?i)\b(?:now|new job|no longer|quit|left|switched|started|promoted)\b")
_ABANDONED = re.compile(
    r"(?i)(?:\b(?:switched|moved|migrated)(?: \S+){0,3} from|instead of|rather than|, not) (\S+)"
)
_ORDERS = re.compile(r"(?i).*\b(over|instead of|than|, not|to|before|after)\b(.*)")
_NAME = re.compile(r"(?<= )[A-Z][a-z]+")
_PURPOSE = re.compile(r"(?i)\bfor ((?:\w+ ?){1,3})")
_CHOOSES = re.compile(r"(?i)\b(?:us(?:e|ing)|prefer|switched|migrated)\b")
_ONE_ANSWER = re.compile(
    r"(?i)(?P<age>\d years old)|(?P<role>\bwork as )|(?P<employer>\bwork(?:ing)? (?:at|for) )"
    r"|(?P<language>\b(?:answer|reply|respond|speak)\b[\w ]{0,12} in (?-i:[A-Z]))"
    r"|\bmy (?P<own>favou?rite \w+|birthday|pronouns|time ?zone|editor) (?:is|are) "
)
# The embedding model cannot tell: it puts pnpm nearer to pytest (0.48) than to yarn (0.21).
_ALTERNATIVES = """
    npm pnpm yarn bun, pip poetry uv pipenv pdm conda, tabs spaces, jest vitest mocha jasmine
    , pytest unittest, webpack vite parcel, cypress playwright selenium, maven gradle, black ruff
    , flake8 pylint ruff, eslint biome, prettier biome, mypy pyright, docker podman
    , postgres postgresql mysql mariadb, metric imperial, celsius fahrenheit
"""
_RIVALS = [frozenset(terms(group)) for group in _ALTERNATIVES.split(",")]
_ALIKE = 0.5  # Half of the shorter one's words: "no mocks" and "avoid mocks and stubs".


def content(text: str) -> frozenset[str]:
    """The terms that say what a statement is about."""
    return frozenset(terms(text.lower())) - _FILLER


def repeats(new: str, old: str) -> bool:
    """Whether two statements say the same, in nearly the same words."""
    ours = content(new)
    return bool(ours) and ours == content(old) and agree(new, old) and not _is_reversed(new, old)


def resembles(new: str, old: str) -> bool:
    """Whether two orders seem to be the same correction."""
    ours, theirs = content(new), content(old)
    return len(ours & theirs) >= max(2, _ALIKE * min(len(ours), len(theirs))) and agree(new, old)


def replaces(new: str, old: str, topic: str | None) -> bool:
    """Whether the newer statement ends the older. `topic` is the one that they share, if any."""
    ours, theirs = content(new), content(old)
    if theirs and theirs == ours and (not agree(new, old) or _is_reversed(new, old)):
        return True
    if _NEGATION.search(old):
        return False
    if topic == "name":
        return set(_NAME.findall(new)).isdisjoint(_NAME.findall(old))
    if topic == "home":
        return not _NEGATION.search(new)
    if (question := _question(new)) and question == _question(old):
        return agree(new, old)
    if topic == "job":  # One can be a nurse and a musician.
        return bool(_CHANGE.search(new))
    return bool(_CHOOSES.search(old)) and _chooses_otherwise(new, old)


def _is_reversed(new: str, old: str) -> bool:
    """Whether the same words are turned round: "tabs over spaces", "spaces over tabs"."""
    ours, theirs = (_ORDERS.search(text) for text in (new, old))
    if not (ours and theirs):
        return False
    is_opposite = {ours[1].lower(), theirs[1].lower()} == {"before", "after"}
    return is_opposite or content(ours[2]) != content(theirs[2])


def agree(new: str, old: str) -> bool:
    """Whether both statements are negated, or neither."""
    return bool(_NEGATION.search(new)) == bool(_NEGATION.search(old))


def _question(text: str) -> str | None:
    """The question with only one answer at a time that a statement answers, if it is known."""
    match = _ONE_ANSWER.search(text)
    return match and (match["own"] or match.lastgroup or "").lower()


def _chooses_otherwise(new: str, old: str) -> bool:
    ours, theirs = (content(_ABANDONED.sub("", text)) for text in (new, old))
    if content(" ".join(_ABANDONED.findall(new))) & theirs:
        return True
    if _NEGATION.search(_ABANDONED.sub("", new)) or not _CHOOSES.search(new):
        return False
    purposes = [content(" ".join(_PURPOSE.findall(text))) for text in (new, old)]
    are_rivals = any(ours & group and theirs & group - ours for group in _RIVALS)
    if not all(purposes):
        return are_rivals
    # Two named tools for one purpose exclude each other. Two habits, such as docstrings, do not.
    excludes = are_rivals or _CHANGE.search(new) or (_NAME.search(new) and _NAME.search(old))
    return bool(excludes) and purposes[0] == purposes[1] and not (ours <= theirs or theirs <= ours)
