"""Turn text in any script into search terms, the same way for every database."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

EXACT = "="
"""Starts the term that stands for a whole identifier, path or code."""

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, and Hangul, whose words carry their particles.
_UNSPACED = f"\u0e01-\u0fbc\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3{_HAN}"
# `\w` leaves out combining marks, without which Hebrew, Arabic and Indic words fall apart.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_WORD = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}]){{1,80}}"
_TOKEN = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)|{_WORD}(?:[-_./\\:@']{{1,2}}{_WORD}){{0,24}}(?:\+\+|#(?!\w))?"
)
_CONTRACTION = re.compile(r"(?:n't|'(?:s|m|d|re|ve|ll))$", re.IGNORECASE)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_DIGIT_EDGE = re.compile(r"(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_IS_CODE = re.compile(r"[a-z][A-Z]|_|::|\+\+|[a-zA-Z]{2}[./][a-zA-Z]|[a-zA-Z]-?\d")
_IS_HAN = re.compile(f"[{_HAN}]")
# An identifier is found by each of these, from its path segments down to its plain words.
_SEPARATORS = tuple(re.compile(pattern) for pattern in (r"[/\\@']+", r"[.:]+", r"[-_]+"))

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by
    ca can could did do does doing during each for from had has have having he her here hers
    herself him himself his how i if in into is it its itself just me might more most much must my
    myself no nor not of on once only or other our ours ourselves out over own same shall she should
    so some such than that the their theirs them themselves then there these they this those
    through to too until up us very was we were what when where which while who whom whose why will
    with wo would you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_STEMMERS = {
    script: Stemmer.Stemmer(language)
    for script, language in {
        "LATIN": "english",
        "CYRILLIC": "russian",
        "GREEK": "greek",
        "ARABIC": "arabic",
        "DEVANAGARI": "hindi",
        "TAMIL": "tamil",
    }.items()
}
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """Stems, whole identifiers with their parts, and bigrams for scripts without spaces."""
    found: list[str] = []
    for match in _TOKEN.finditer(unicodedata.normalize("NFKC", text).replace("’", "'")):
        found += _bigrams(match[0]) if match["unspaced"] else _word_terms(match[0])
    return found


def code(term: str) -> int:
    """The 31-bit number under which a term is stored, so that no index holds a word."""
    return zlib.crc32(term.encode()) >> 1


def codes(text: str) -> list[int]:
    """The codes of a text's terms, in order and with repeats."""
    return [code(term) for term in terms(text)]


def identifiers(text: str) -> list[str]:
    """The whole terms of the words that are code: `retry_max`, `getUser`, `--dry-run`."""
    return [
        term
        for match in _TOKEN.finditer(text)
        if not match["unspaced"]
        and (_IS_CODE.search(match[0]) or text.endswith("--", 0, match.start()))
        for term in _word_terms(match[0])[:1]
    ]


def is_unspaced(text: str) -> bool:
    """Whether the text starts in a script that does not set its words apart."""
    match = _TOKEN.match(text)
    return bool(match and match["unspaced"])


def _bigrams(run: str) -> list[str]:
    pairs = [run[i : i + 2] for i in range(len(run) - 1)]
    # One Han character is often a word.
    return [*pairs, *_IS_HAN.findall(run)] or [run]


@lru_cache(maxsize=16384)
def _word_terms(word: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_parts(_CONTRACTION.sub("", word), _SEPARATORS)))


def _parts(word: str, separators: tuple[re.Pattern[str], ...]) -> Iterator[str]:
    if separators:
        pieces = separators[0].split(word)
        if len(pieces) > 1:
            yield EXACT + word.casefold()
        for piece in pieces:
            yield from _parts(piece, separators[1:])
        return
    pieces = [part for hump in _CAMEL_HUMP.split(word) for part in _DIGIT_EDGE.split(hump)]
    if len(pieces) > 1:
        # Unmarked, so that "github" finds "GitHub".
        yield _stem(word.casefold())
    for piece in filter(None, pieces):
        # In capitals, a stop word is a keyword or a name: NOT, IT, US.
        if piece.casefold() not in STOP_WORDS or (piece.isupper() and len(piece) > 1):
            yield _stem(piece.casefold())


def _stem(word: str) -> str:
    if not word.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
        word = unicodedata.normalize("NFC", bare) or word
    stemmer = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    if stemmer is None:
        return word
    with _stemming:
        return str(stemmer.stemWord(word)) or word
