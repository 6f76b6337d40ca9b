"""What a message is for, from its wording: a question, an order, a permission or small talk."""

import re

from aforesaid.engine.index import analyser
from aforesaid.engine.index.language import CHATTER_TERMS, is_english

_KEYWORDS = 5
"""More words than this, with no stop word among them, are a headline or a log line."""
_STATEMENT_TERMS = 3
"""Fewer, as in "lint fails", mean nothing outside their session."""
_LEAD_IN = (
    r"(?:^|[.!?:;,\n]\s*)(?:(?:ok|okay|yes|yeah|no|now|and|but|so|also|then|please|just)\W+)*"
)
_VERBS = """add apply build bump change check clean commit continue create delete deploy do drop fix
    go implement install let's make merge move open publish pull push rebase refactor release remove
    rename rerun reset revert review rewrite run set ship skip squash switch test try update upgrade
    use write"""
_ORDER = re.compile(
    rf"{_LEAD_IN}(?:(?:{'|'.join(_VERBS.split())})(?= )(?! (?:i|we|you|is|are|was|were)\b)"
    r"|(?:can|could|would|will) (?:you|we)\b)"
)
_PERMISSION = re.compile(
    r"\b(?:you (?:may|are allowed|have (?:my )?permission)|go ahead|feel free|just this (?:once"
    r"|time)|this time only|for now|i (?:approve|authori[sz]e|allow)"
    r"|(?:ok|okay|fine|safe) (?:for you )?to)\b|(?<!\bif )(?<!\bso )\byou can\b(?!'t| see)"
    r"|^(?:yes|yeah|yep|sure|approved)\b"
)
_WISH = re.compile(r"\b(?:(?:need|have|want|like)s? (?:you )?to|should|let'?s|please|work on)\b")
_STATES = re.compile(r"\b(?:is|are|was|were|has|have|uses?|because|must|only|we|our|my)\b")
_QUESTION_WORD = r"(?:what|when|where|who|whose|which|why|how)\b"
_QUESTION = re.compile(
    rf"[?？؟](?![\w=])|^(?:{_QUESTION_WORD}|(?:did|does|is|are|was|were)\b|(?:do|have) (?:i|we)\b)"
    r"|什么|什麼|怎么|怎麼|哪|谁|誰|多少|[吗嗎呢]\W*$|ですか|ますか|[나가까]요\W*$|니까\W*$"
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:did|didn'?t|have|had|was|were) (?:i|we|you|my|our)\b"
    r"|\b(?:we|you) (?:\w+ly )?(?:said|told|agreed|decided|discussed|settled|chose|mentioned)\b"
    r"|\b(?:what|how|why) (?:was|were|\w+[^e\W]ed)\b|\bbefore[.,?]"
    r"|\b(?:last|previous|earlier|other) (?:time|session|chat|conversation|day)\b"
)
_ASKS_TO_RECALL = re.compile(r"\bremind me\b(?! to\b)|\b(?:do you|you) (?:remember|recall)\b")
_AT_HAND = re.compile(r"\b(?:this|these(?! days)|here)\b|(?:^|\s)@\S|^[/$]|://")
_LONGEST_AT_WORK = 200
"""A longer prompt describes a problem, whatever question it ends on."""
ADVICE = r"\b(?:recommend|suggest|advice|advise|tips|ideas)|\b(?:should i|for me)\b"
_ABOUT_SELF = re.compile(rf"^{_QUESTION_WORD}.*\b(?:i|my|we|our)\b")


def plain(text: str) -> str:
    """The form of a text that the functions here read."""
    return text.strip().lower().replace("’", "'")


def is_small_talk(text: str) -> bool:
    """Whether it names nothing to look for: "thanks", "good job", "y" or "8"."""
    named = {term for term in analyser.terms(text) if len(term) > 1 or analyser.is_unspaced(term)}
    named = {term for term in named if not (term.isdigit() and len(term) < 3)}
    # "Where do I work?" has no other term than "that works" has.
    return not named or (named <= CHATTER_TERMS and not _ABOUT_SELF.search(text))


def is_order(text: str) -> bool:
    """Whether it tells someone to do something, however politely."""
    return bool(_ORDER.search(text))


def is_permission(text: str) -> bool:
    """Whether it allows something, which held for that occasion alone."""
    return bool(_PERMISSION.search(text))


def is_statement(text: str) -> bool:
    """Whether it tells something, in enough words to stand alone, and asks for nothing."""
    is_request = is_order(text) or is_permission(text) or asks(text) or _WISH.search(text)
    states = _STATES.search(text) or not is_english(text)
    return bool(states) and not is_request and len(analyser.terms(text)) >= _STATEMENT_TERMS


def is_about_the_past(text: str) -> bool:
    """Whether it asks what was said or done before."""
    return bool(_ASKS_TO_RECALL.search(text) or (asks(text) and _ABOUT_THE_PAST.search(text)))


def asks(text: str) -> bool:
    """Whether it has the form of a question."""
    return bool(_QUESTION.search(text))


def is_keywords(text: str) -> bool:
    """Whether it is a few words to search for, and no sentence."""
    words = text.split()
    return len(words) <= _KEYWORDS and analyser.STOP_WORDS.isdisjoint(words) and not is_order(text)


def is_question(text: str, at_work: bool = False) -> bool:
    """Whether it wants an answer, as against work done.

    At work, one that points at a file, a link or "this" is answered by looking, not from memory.
    """
    is_at_hand = len(text) > _LONGEST_AT_WORK or (
        _AT_HAND.search(text) and not is_about_the_past(text)
    )
    if at_work and is_at_hand and not _ASKS_TO_RECALL.search(text):
        return False
    if is_about_the_past(text) or re.search(ADVICE, text) or is_keywords(text):
        return True
    first = re.split(r"(?<=[.!?])\s", text, maxsplit=1)[0]
    return asks(text) and not _ORDER.match(first)
