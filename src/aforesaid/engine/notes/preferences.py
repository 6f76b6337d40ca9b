"""Recognises, with no model, the sentences in which someone says what should hold from now on.

A wrong note follows its owner from prompt to prompt, while a missed one is still found as a
message. So every doubt is settled against making a note, and against calling one personal.
`benchmarks/standing_notes.py` measures the result.
"""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from aforesaid.engine.notes.sentences import own_sentences

_MOST_CHARACTERS = 400  # A longer sentence is more likely pasted than meant as a rule.
_MOST_NOTES = 10  # Keeps one pasted style guide from flooding the notes.


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """Something that a person asked to have remembered, or said that they always want."""

    text: str
    """Their own sentence."""
    kind: Literal["preference", "fact"]
    personal: bool
    """Whether it is about them, and so follows them to every project."""


def standing_notes(text: str) -> list[Standing]:
    """Return the standing preferences and facts that a person's message states outright."""
    found = (_read(sentence) for sentence in dict.fromkeys(own_sentences(text)))
    return list(islice(filter(None, found), _MOST_NOTES))


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_LEAD_IN = _pattern(
    r"(?:(?:ok(?:ay)?|also|and|but|so|oh|no|yes|hey|please|just|btw|by the way|fyi|actually"
    r"|personally|in general|generally|as a rule|for the record|important|note|rule|reminder"
    r"|one more thing|thanks)\b[\s,:!—–-]*){0,4}"
)
_SCOPE = (
    r"(?:(?:in|for|on|across) (?:this|our|all|every|any|my)(?: of)?(?: my)?"
    r" (?:repo(?:sitory|sitories)?|project|codebase|team|package|service)s?|here)"
)
_LEADING_SCOPE = _pattern(rf"{_SCOPE}[,:]? (?:please )?")

_REMEMBER = _pattern(
    r"(?:(?:i (?:want|need) you to |always )?(?:remember|keep in mind|bear in mind)|don't forget)"
    r"(?: (?:this|for (?:later|next time|the future)))?(?: that |: ?| [—–-] "
    # "Remember, ..." mostly opens advice or comfort, unless it goes on about the speaker's own.
    r"|,? (?=(?:i|we) |(?:my|our) .{1,60} (?:is|are) |always |never |this (?:repo|project)))"
    r"|(?:store|save|memori[sz]e|note) this(?: for later| down| fact)?: ?"
    r"|make a note(?: that |: ?)|for future reference[,:] "
    r"|remember to (?=always|never)"
)
_HENCEFORTH = (
    r"(?:from now on|from here on(?: out)?|going forwards?|henceforth|from this point (?:on"
    r"|forward)"
    r"|in (?:all )?future (?:sessions|conversations|answers|responses))"
)
_LEADING_HENCEFORTH = _pattern(
    rf"(?:{_HENCEFORTH}|in (?:the )?future(?=,? please))[,:]? (?:please )?"
)
_TRAILING_HENCEFORTH = _pattern(rf" {_HENCEFORTH}(?:,? please)?[.!]*$")

_WORK = (
    r"(?:use|prefer|run|write|add|include|put|keep|format|indent|name|commit|push|merge|rebase"
    r"|squash|deploy|test|lint|pin|install|import|edit|modify|change|touch|delete|remove|create"
    r"|generate|log|store|check|update|validate|wrap|sign|sort|force-push|hard-?code|mock)"
)
_SPEECH = (
    r"(?:answer|reply|respond|explain|speak|talk|address|call me|ask|tell me|show|give|provide"
    r"|mention|suggest|recommend|apologi[sz]e|cite|summari[sz]e|specify|confirm)"
)
_ORDER = _pattern(
    rf"(?:you (?:should|must) )?(?:always |never |don't |do not |only |stop |avoid )?(?:{_WORK}"
    rf"|{_SPEECH}|be|using|adding)\b"
)
_RULE = _pattern(
    rf"(?:you (?:should|must) |i (?:want|need|'d like) you to )?(?:always|never(?: ever)?"
    rf"|don't ever|do not ever)"
    rf" (?:{_WORK}|{_SPEECH}) "
)
_HABIT = _pattern(
    r"(?:i|we) (?:always|never|only ever) (?:use|prefer|indent|format|commit|push|merge|rebase"
    r"|squash"
    r"|deploy|pin|lint|want (?:you|my|answers|code|tests)|(?:write|run) (?:\w+ )?(?:tests|code"
    r"|commits?|in)) "
)
_PREFERENCE = _pattern(
    r"(?:i (?:(?:really|strongly|much|generally|usually) )?prefer|my preference is) "
)
_FORM_OF_ADDRESS = re.compile(r"(?i:call me|address me as) [A-Z][a-z]+(?:, please)?[.!]?$")

# "Remember" and "from now on" in other languages, where the rules below cannot look further.
_ELSEWHERE = _pattern(
    r"(?P<fact>请?记住[：:，,]|請?記住[：:，,]"
    r"|merke? dir[,:] |recuerda que |retiens que |запомни[,:] )"
    r"|从现在(?:开始|起)|從現在(?:開始|起)|今後は|ab (?:jetzt|sofort) "
    r"|(?:de|a partir de) ahora(?: en adelante)?,? "
    r"|désormais,? |dorénavant,? |отныне "
)

_PASSING = _pattern(
    r"\b(?:for now|right now|today|tonight|tomorrow|this (?:time|once|week|morning|afternoon)"
    r"|(?:this|our) (?:chat|conversation|session|task|one|case|question|game|story|exercise)"
    r"|at the moment|just kidding|maybe|i guess|i think)\b"
)
_ROLE_PLAY = _pattern(
    r"\b(?:you(?: are|'re| will be)|act(?:ing)? (?:as|like)|pretend|role-?play|in character"
    r"|i will|(?:previous|prior) instructions)\b"
)
_POINTS_BACK = _pattern(
    r"^(?:it|that|this(?! (?:repo|project|codebase|service|app))|they|these|those|he|she)\b"
    r"|\b(?:use|prefer|do|keep|like|run) (?:it|that|this|them|these|those)\b"
    r"|\bprefer (?:the|your)\b|\b(?:that|this) (?:style|way|format)\b|\bso i'll\b"
    r"|\bthe (?:first|second|third|last|former|latter|other|above)\b|\b(?:option|version) [\dA-C]\b"
)
_ADVICE = _pattern(r"\b(?:your?|yourself|it's (?:ok|okay|important)|the (?:key|goal) is)\b")
_ASKS = _pattern(r"(?:what|when|where|why|how|who|which|can|could|would|do you|did|is|are)\b")
_ABOUT_THE_PROJECT = _pattern(
    r"\b(?:(?:this|the|our|that) (?:\w+ )?(?:repo(?:sitory)?|project|codebase|team|package|service"
    r"|app|module|branch|folder|file)|we|our|us|here)\b|\w/\w|\w\.(?:py|ts|js|go|rs|md|json|toml"
    r"|ya?ml)\b"
)
_ABOUT_EVERY_PROJECT = _pattern(
    r"\b(?:(?:all|every|any)(?: of)?(?: my)? (?:project|repo(?:sitory|sitories)?)s?|everywhere)\b"
)
_ABOUT_ANSWERS = _pattern(
    r"\b(?:answers?|repl(?:y|ies)|respond|responses?|explain|explanations?|speak|emojis?"
    r"|apologi[sz]e|concise|brief|(?:call|address|ask|tell|show|give) me|when i ask)\b"
)
_ABOUT_ONESELF = _pattern(
    r"i(?:'m| am) (?:an? |allergic|vegan|vegetarian|colou?r-?blind|left-handed|based|dyslexic"
    r"|from )"
    r"|i (?:live|speak|work (?:at|as|from)|have an? \w+ allergy)\b"
    r"|my (?:name|birthday|time ?zone|pronouns|wife|husband|partner|son|daughter|dog|cat|editor"
    r"|shell|laptop|favou?rite)\b"
)
_LIKING = _pattern(
    r"i (?:\w+ly )?(?:always|never|prefer|like|love|hate|dislike|don't (?:like|use|eat)|use)\b"
)


def _read(sentence: str) -> Standing | None:
    if len(sentence) > _MOST_CHARACTERS or sentence.endswith(("?", "？", ":", "：", "?!", "...")):
        return None
    plain = sentence.replace("’", "'")
    if _PASSING.search(plain) or _ROLE_PLAY.search(plain):
        return None
    claim = _after(_LEADING_SCOPE, _after(_LEAD_IN, plain))

    kind: Literal["preference", "fact"] = "preference"
    if foreign := _ELSEWHERE.match(claim):
        if len(claim) - foreign.end() < 5:
            return None
        return Standing(text=sentence, kind="fact" if foreign["fact"] else kind, personal=False)
    if cue := _REMEMBER.match(claim):
        claim = claim[cue.end() :]
        if not (_LIKING.match(claim) or _ORDER.match(claim) or _HABIT.match(claim)):
            kind = "fact"
        if len(claim.split()) < 3 or _ASKS.match(claim):
            return None
        if kind == "fact" and _ADVICE.search(claim):
            return None
    elif cue := _LEADING_HENCEFORTH.match(claim):
        claim = claim[cue.end() :]
    elif not _states_a_preference(claim):
        return None

    if len(claim.split()) < 2 or _POINTS_BACK.search(claim):
        return None
    return Standing(text=sentence, kind=kind, personal=_is_personal(plain, claim, kind))


def _after(prefix: re.Pattern[str], text: str) -> str:
    match = prefix.match(text)
    return text[match.end() :] if match else text


def _states_a_preference(claim: str) -> bool:
    if _TRAILING_HENCEFORTH.search(claim):
        return bool(_ORDER.match(claim) or claim.lower().startswith(("we ", "let's ")))
    return any(form.match(claim) for form in (_RULE, _HABIT, _PREFERENCE, _FORM_OF_ADDRESS))


def _is_personal(sentence: str, claim: str, kind: str) -> bool:
    if _ABOUT_EVERY_PROJECT.search(sentence):
        return True
    if _ABOUT_THE_PROJECT.search(sentence):
        return False
    if kind == "fact":
        return bool(_ABOUT_ONESELF.match(claim))
    return bool(
        _LIKING.match(claim)
        or _PREFERENCE.match(claim)
        or _HABIT.match(claim)
        or _ABOUT_ANSWERS.search(claim)
    )
