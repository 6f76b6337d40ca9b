"""What two cases of one error have in common."""

import re
from typing import NamedTuple

from aforesaid.engine.index import analyser

SIMILARITY = 0.8
"""The share of its words that a line must have in common with another. At 0.7, "cannot find
module" passed for every such error."""

_LINE_CHARS = 300
_REPORTS_FAULT = re.compile(
    r"error|exception|fatal|fail|panic|cannot|can't|could ?n[o']t|unable|not found|no such|denied"
    r"|refused|invalid|missing|deprecated|rejected|timed out|unknown|unrecogni[sz]ed|unsupported"
    r"|not (?:a|allowed|permitted|installed|set|supported)\b|does(?: not|n't)|already|requires?\b"
    r"|locked|expired|mismatch|\bERR|\.\w+:\d+(?::\d+)?:? \w",
    re.IGNORECASE,
)
# A red test or a conflict has a new cause each time. A line of source or of a stack is no cause.
_EVERYDAY = re.compile(
    r"(?i:assert|\bexpect|merge conflict|fix conflicts|could not apply|\bhint:)"
    r"|\bFAIL|^Failed:|\(fail\)|\tfail\t|[✕✗●]|\b(?:INFO|DEBUG|STARTED|COMPLETED|SKIPPED)\b"
    r"|Error Trace|panicked at"
    r"|_test\.go:\d+: |^Traceback|^(?:at|File|raise|throw|func|return|if) |^\d+ *[|│]"
)
_RUNNER_PREFIX = re.compile(r"^(?:\[[a-z:-]+\] |[@\w/-]+:[\w:-]+: |@[\w/-]+ \w+: |E {2,}|\s)+")
_PARTICULAR = re.compile(
    r"""\w+://\S+|(?<![\w@])(?:[A-Za-z]:|~|\.\.?)?[/\\][^\s'"`:,)]+"""  # Addresses, whole paths
    r"|[\w./\\-]*[/\\][\w.-]+\.\w+|[\w.-]+\.\w{1,4}(?=[:(]\d)"  # Files, and where in them
    r"|\b(?![A-Z]{1,4}\d{3,5}\b)(?:[\w-]*\d[\w.-]*\d[\w-]*|\d\w*)"  # Numbers and ids, not TS2307
)
_MISSING_FILE = re.compile(r"no such file|ENOENT", re.IGNORECASE)
_FILE_NAME = re.compile(r"""[/\\]([\w.-]+)(?=['"`:\s]|$)""")
_RELATIVE_IMPORT = re.compile(r"""(?:module|resolve) ['"]\.[\w./-]*/([\w.-]+)""")
_WORD = re.compile(r"[\w./-]+")
_NAME = re.compile(r"""['"`(][\w-]+['"`)]|: [\w-]+$""")
_ANY_FAILURE = frozenset(
    analyser.terms(
        """error err fatal fail failure exit code status command task script job process run test
        lint build check typecheck finish complete return non zero npm pnpm yarn elifecycle make
        bash sh zsh eval line issue problem warning log husky pre commit unhandled between
        pass total suite result"""
    )
)
_LEAST_OWN_TERMS = 2


class Cause(NamedTuple):
    """A line of output that says what went wrong, and its terms less all that varies."""

    line: str
    terms: frozenset[str]

    @property
    def names(self) -> set[str]:
        """The terms of what it names: a module, a variable, a program or a linter's rule."""
        named = [*analyser.identifiers(self.line), *words(" ".join(_NAME.findall(self.line)))]
        return set(self.terms.intersection(named))

    def is_like(self, other: "Cause") -> bool:
        """Whether they say the same, but for a word or two that a tool puts in front."""
        less, more = sorted((self.terms, other.terms), key=len)
        return less <= more and len(less) >= SIMILARITY * len(more)


def causes(error: str) -> list[Cause]:
    """The lines that tell this failure from others. A bare exit code or a red test has none."""
    found: dict[frozenset[str], Cause] = {}
    for line in fault_lines(error):
        if _EVERYDAY.search(line):
            continue
        # Which file is missing is the whole of that error. Elsewhere a path is circumstance.
        names = _FILE_NAME.findall(line) if _MISSING_FILE.search(line) else []
        names += _RELATIVE_IMPORT.findall(line)
        terms = line_words(line).union(*map(words, names)) - _ANY_FAILURE
        if len(terms) >= _LEAST_OWN_TERMS:
            found.setdefault(terms, Cause(line, terms))
    return list(found.values())


def fault_lines(error: str) -> list[str]:
    """The lines that report a fault, or all of a short output in which none seems to."""
    lines = [_RUNNER_PREFIX.sub("", line[:_LINE_CHARS]).strip() for line in error.splitlines()]
    lines = list(filter(None, lines))
    reports = [line for line in lines if _REPORTS_FAULT.search(line)]
    return reports or (lines if len(lines) <= 3 else [])


def keys(error: str) -> set[int]:
    """The terms by which an error is found."""
    terms = {term for cause in causes(error) for term in cause.terms}
    terms.update(analyser.terms(_PARTICULAR.sub(" ", "\n".join(fault_lines(error)))))
    return set(map(analyser.code, terms))


def line_words(line: str) -> frozenset[str]:
    """The words of a line, less its paths, numbers and ids."""
    return words(_PARTICULAR.sub(" ", line))


def words(text: str) -> frozenset[str]:
    """One term for each word, so that `getUserName` counts once and not four times."""
    return frozenset(
        term
        for word in _WORD.findall(text)
        for term in analyser.terms(word)[: None if analyser.is_unspaced(word) else 1]
    )
