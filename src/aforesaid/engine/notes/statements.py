"""Recognises where a person states something lasting: a fact about themselves, or a rule.

Wording alone settles the plainest forms, so those need no model. The rest is scored. A wrong line
is repeated in every session while a missed one is still found as a message, so doubt says no.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from aforesaid.embed import Embedder
from aforesaid.engine.cleaning.sentences import introduces_text, own_sentences
from aforesaid.engine.notes import probe
from aforesaid.engine.notes.probe import CLASSES, Scores
from aforesaid.values.memory import TOPIC, Memory, NoteKind

_MOST_CHARACTERS = 300  # A quarter of the profile. A longer sentence is more likely pasted.
MOST_CANDIDATES = 20  # Bounds the model's time on one message, and a pasted style guide's notes.


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """Something lasting, in the person's own words."""

    text: str
    topic: str | None
    """One of `probe.CLASSES`; None for another fact that they asked to have remembered."""
    personal: bool = True
    """Whether it is about them, and so follows them to every project."""
    sure: bool = True
    """False for what should be reviewed before it is applied."""

    @property
    def kind(self) -> NoteKind:
        """The kind of note that it makes."""
        return "preference" if self.topic in ("rule", "manner", "likes") else "fact"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("'", "['’]"), re.IGNORECASE)


_LEAD_IN = _pattern(
    r"(?:(?:ok(?:ay)?|also|and|but|so|oh|no|yes|yeah|well|hey|hi|hello|please|just|btw|by the way"
    r"|fyi|actually|personally|in general|generally|as a rule|for the record|important|note|rule"
    r"|reminder|one more thing|thanks|since|note that|now"
    r"|(?:quick |good |big )?(?:update|news|correction)"
    r"|(?:for )?context|recently|last \w+|(?:a bit )?about me|as an? [\w -]{3,40}(?=, i\b)"
    r"|(?:in|for|on|across) (?:this|our|all|every|any|my)(?: of)?(?: my)?"
    r" (?:repo|project|codebase|team|package|service)\w*|here)\b[\s,:!—–-]*){0,4}"
)
_REMEMBER = _pattern(
    r"(?:(?:i (?:want|need) you to |always )?(?:remember|keep in mind|bear in mind)|don't forget)"
    r"(?: (?:this|for (?:later|next time|the future)))?(?: that |: ?"
    # "Remember, ..." mostly opens advice or comfort, unless it goes on about the speaker's own.
    r"|,? (?=(?:i|we)[ ']|(?:my|our) .{1,60} (?:is|are) |always |never |this (?:repo|project)))"
    r"|(?:store|save|memori[sz]e|note) this(?: for later| down| fact)?: ?"
    r"|make a note(?: that |: ?)|for future reference[,:] |remember to (?=always|never)"
    r"|请?[记記]住[：:，,]|merke? dir[,:] |recuerda que |retiens que |запомни[,:] "
)
_HENCEFORTH = (
    r"(?:from now on|from here on|going forwards?|henceforth|from this point (?:on|forward)"
    r"|in (?:all )?future (?:sessions|conversations|answers|responses)|in (?:the )?future,? please"
    r"|[从從][现現]在(?:[开開]始|起)|今後は|ab (?:jetzt|sofort) |(?:de|a partir de) ahora"
    r"|désormais|dorénavant|отныне)"
)
_VERB = (
    r"(?:use|prefer|run|write|add|include|put|keep|format|indent|name|commit|push|merge|rebase"
    r"|squash|deploy|test|lint|pin|install|import|edit|modify|change|touch|delete|remove|create"
    r"|generate|log|store|check|update|validate|wrap|sign|sort|force.push|hard-?code|mock|skip"
    r"|amend|answer|reply|respond|explain|speak|talk|address|call me|ask|tell me|show|give(?! up)"
    r"|provide|mention|suggest|recommend|apologi[sz]e|cite|summari[sz]e|specify|confirm)"
)
# A few words that point at nothing in particular: "co-author lines", as against "the last line".
_GENERIC = r"(?: (?!(?:the|this|that|these|those|it|them|an?|any\w*|i|we|\d+)\b)[^\s?]+){1,8}$"
_PROHIBITION = _pattern(rf"(?:we )?(?:don'?t|do not) {_VERB}{_GENERIC}")
_PLAIN_RULE = _pattern(
    rf"{_HENCEFORTH}.{{5}}|(?:{_VERB}|we|let's|be|no|don't|do not|stop)\b.* {_HENCEFORTH}"
    r"|(?:you (?:should|must) |i (?:want|need|'d like) you to |(?:i|we)(?: should| must)? )?"
    rf"(?:always|never(?: ever)?|only ever|(?:don't|do not) ever) {_VERB} "
    r"|keep (?:your |all )?(?:answers|replies|responses) |(?:stop|quit) (?!\w*thing)\w+ing \S"
    r"|we (?:only |now |don't |do not |no longer )?(?:use|prefer) "
    r"|we(?:'ve| have)? (?:now |just )?(?:switched|migrated) (?:over |back )?(?:from .+ )?to "
    r"|use \S+(?: here| everywhere| (?:in|for) this (?:repo|project)"
    r"|,? (?:not|instead of|rather than) \w+)[.!]?$"
)
_NOT_AN_OCCUPATION = r"(?!(?:bit|little|lot|big|huge|fan|total|complete|good|great)\b)"
_PLAIN_FACTS = {
    "health": r"i(?:'m| am) (?:\w+ )?(?:allergic|(?:an? )?(?:vegan|vegetarian|pescatarian|diabetic)"
    r"(?! \w+ing)|c?o?eliac|intolerant|colou?r-?blind|dyslexic|pregnant)\b"
    r"|.*, i'm allergic[.!]?$"
    r"|i(?: have|'ve got) (?:an? )?(?:[\w-]+ ){0,3}(?:allerg(?:y|ies)|intolerance|diabetes|asthma)",
    "name": r"my name(?: is|'s) |(?:(?:you can )?call me|address me as|i go by) (?-i:[A-Z][a-z])",
    "home": r"(?:i|we)(?:'m|'ve|'re| am| have| are)? (?:(?:now|just|recently|currently) )?"
    r"(?:(?:lives?|living|based) in|relocated to) (?-i:[A-Z][a-z])",
    "job": r"i (?:now |currently )?works? (?:as an? |(?:at|for) (?:an? |the )?(?-i:[A-Z]))"
    rf"|i(?:'m| am) (?:now )?an? {_NOT_AN_OCCUPATION}(?:[\w-]+ ){{0,2}}"
    r"(?:nurse|\w+(?:ist|ian)|\w+(?:eer|oper|cher|gner|ager|yer|tor|tant)|student|chef)"
    r"(?:[.,!]|$| (?:at|in|for) )",
    "life": r"i(?:'m| am) \d\d years old|my (?:birthday|pronouns|time ?zone) (?:is|are) "
    r"|i(?: have|'ve got) (?:an?|one|two|three|four|\d) (?:(?:kid|son|daughter|dog|cat)s?\b|child"
    r"|(?:\w+ ){1,3}(?:named|called) (?-i:[A-Z][a-z]+)[.!]?$)",
    "likes": r"i (?:(?:really|strongly|much|generally|usually) )?prefer |my preference is ",
}
_FACT_PATTERNS = {topic: _pattern(source) for topic, source in _PLAIN_FACTS.items()}
_MOVED = _pattern(r"(?:i|we)(?:'ve| have)? (?:\w+ )?moved (?:back |from [\w ,]+ )?to (?-i:[A-Z])")
_NO_SUBJECT = _pattern(
    r"(?:live in|work (?:as|at|for|in)|moved to|am|(?-i:have) an?|(?:living|based) in) "
)
# The model sees a sentence's subject matter but hardly its tense, and takes "I went running" for "I
# run". So it only confirms, and picks among the topics of, the forms that tell of a lasting state.
_I = r"i (?:(?:\w+ly|also|always|never|only|much|now|still|just|must|no longer) ){0,2}"
_I_AM = r"i(?:'?m| am) (?:(?:\w+ly|also|now|not|no longer|very|more|super) ){0,2}"
_NOT_A_POSSESSION = (
    r"(?:been|got|to|\w+e[dn]|never|always|also|had|found|no idea|some|another|a lot|a few)\b"
    r"|.*\b(?:friends?|colleagues?|scheduled|interview|appointment)\b"
)
_LASTING_FORMS = {
    ("name",): r"(?:i(?:'m| am)(?: called)?) (?-i:[A-Z][a-z]+)(?: (?-i:[A-Z])\w+)?(?:[.,!]|$)",
    (
        "home",
    ): r"(?:i|we)(?:'m|'ve|'re| am| are| have)? (?:(?:\w+ly|now|just|been|also|still) ){0,2}"
    r"(?:live|living|reside|based|located|settled|moved|relocated)(?: \w+){0,3}"
    r" (?:in|to|near|outside) "
    # A place with no name, such as "the city", must not supersede one that has a name.
    r"(?!on |(?:an?|my|the|downtown)\b(?!(?: [\w-]+){0,3} (?-i:[A-Z][a-z])))|my home is ",
    ("job", "life", "health", "likes"): rf"{_I_AM}(?:an?|the) {_NOT_AN_OCCUPATION}"
    rf"|{_I}(?:work|teach|run|own|study|lead|manage|speak|play|drive|follow|keep|take|eat|use|live"
    r"|suffer|learn|wear|grew up|was (?:born|diagnosed)|got (?:married|promoted)|(?:quit|left) my"
    r"|(?:started|got) (?:a new|working))\b"
    rf"|(?:{_I}have (?:got )?|i've got )(?!{_NOT_A_POSSESSION})"
    r"|i(?:'ve| have) been (?:(?:work|liv|teach|study|play)ing|(?!\w+ing))\b.*\b(?:years|since)\b"
    r"|my (?:job|birthday|native|editor|diet|\w* ?allerg"
    r"|(?:wife|husband|partner|son|daughter|dog|cat)(?:'s name| is (?:called|named)))",
    ("likes",): rf"{_I}(?:love|like|enjoy|hate|dislike|prefer)\b|my favou?rite "
    rf"|{_I_AM}(?:into|a (?:\w+ )?fan|afraid of) ",
    ("likes", "health"): rf"{_I}(?:avoid|refuse)\b|\w+ gives? me "
    rf"|{_I}(?:(?:do|will|can) ?not|don'?t|won't|can'?t) (?:\w+ly )?(?:like|enjoy|stand|eat"
    r"|drink|have(?! a (?:\w+ )?(?:pref|fav)| any| the| to)"
    rf"|consume|tolerate|wear|drive)\b",
    ("health", "life"): rf"{_I_AM}(?:from |(?!\w+ing\b)[\w-]+(?:[.,!]|$| in one| (?:and|now)\b))",
}
_FORM_PATTERNS = {topics: _pattern(source) for topics, source in _LASTING_FORMS.items()}
_NEEDS_CONTEXT = _pattern(
    r"(?:\S+ ){0,5}(?:it|them|him|her|their|there|this|your?|number \d)\b"
    r"|.*\b(?:these(?! days)|those(?! \w+ed)|(?:it|them)\W*$)"
)
_OF_ONESELF = _pattern(r"i'm |i (?!\w+ed )|my ")
_THE_USER = _pattern(r"^(?:the )?user('s | is | has | )")  # As a model writes of the person.
_FIRST_PERSON = {"'s ": "my ", " is ": "I am ", " has ": "I have "}
_CLAUSE_BREAK = _pattern(
    r"(?:(?:[,;:]| [—–-]) (?:(?:and|but|because|since|so|as) )?|—| (?:and|but|because|since|so) )"
    r"(?=(?:i(?!'m allergic[.!]|'m allergic$)|my|wh(?:at|ere|o|y)|how|any|please)\b"
    r"|(?:can|could|would|do|is|are|should) (?:you|i|there)\b)|, so |, (?=[^,]*\?$)"
)
# "I'm a vet living in Leeds" tells of a home, and "I avoid living in cities" does not.
_INTRODUCTION = _pattern(r"(?:i'?m|i am|my name|i (?:\w+ )?(?:live|work|have an?))\b")
_SAME_SUBJECT = _pattern(
    r"(?:,? (?:and|but)|,) (?=(?:live in|work (?:as|at|for|in)|am|have an?) )"
    r"|(?<!'m|am|ly|of|to)(?<!now|for),? (?:and )?(?=(?:living|based) in )"
)
_NOT_MEANT = _pattern(
    r"\b(?:for now|right now|yet|today|tonight|tomorrow|this (?:time|once|week(?:end)?|morning)"
    r"|(?:this|our) (?:chat|conversation|session|task|one|question|game|story|exercise|review)"
    r"|at the moment|just kidding|maybe|i guess|you(?: are|'re| will be)|(?:previous|prior)"
    r" instructions)\b"
)
_SUPPOSES = _pattern(r"\b(?:if|suppos\w+|assum\w+|wish|say|said|says|told|hypothetical\w*)\b")
_ROLE_PLAY = _pattern(
    r"\b(?:pretend\w*|role.?play\w*|in character|my character|let's (?:play|imagine)"
    r"|(?:imagine|suppose) (?:that )?(?:i|we|you))\b"
)
_POINTS_BACK = _pattern(
    r"^(?:it|that|this(?! (?:repo|project|codebase|service|app))|they|these|those|he|she)\b"
    r"|\b(?:use|prefer|do|keep|like|love|enjoy|hate|run|\w+ing) (?:it|that|this|them|these|those)\b"
    r"|\b(?:prefer|like|love) (?:the|your?|how|what)\b|\b(?:that|this) (?:style|way|format)\b"
    r"|\bthe (?:first|second|third|last|former|latter|other|above)\b|\b(?:option|version) [\dA-C]\b"
)
_NO_ORDER = _pattern(r"(?:i|we|you|this|why)\b")
_ADVICE = _pattern(r"\b(?:your?|yourself|it's (?:ok|okay|important)|the (?:key|goal) is)\b")
_ABOUT_THE_PROJECT = _pattern(
    r"\b(?:(?:this|the|our|that) (?:\w+ )?(?:repo(?:sitory)?|project|codebase|team|package|service"
    r"|app|module|branch|folder|file)|we|our|us|here)\b|\w/\w|\w\.[a-z]{2,4}\b"
)
_ABOUT_EVERY_PROJECT = _pattern(r"\b(?:all|every|any)(?: of)?(?: my)? (?:project|repo)")
_ABOUT_ANSWERS = _pattern(
    r"\b(?:answers?|repl(?:y|ies)|respond|responses?|explain|explanations?|speak|emojis?"
    r"|apologi[sz]\w+|concise|brief|(?:call|address|ask|tell|show|give) me|when i ask)\b"
)

_ORDER = r"(?:^|[,;:-] |\b(?:please|and|also|but|so|just|let'?s|ok|no) )"
_CUES = {
    "always": rf"{_ORDER}(?:always|never)\b|\b(?:should|must|we|you|to)(?: \w+)? (?:always|never)\b"
    r"|(?:not|n't)\b.*\bever\b|no matter what",
    "habit": r"\b(?:whenever|(?:every|each) ?time|everywhere|anywhere|throughout|in general"
    r"|(?:as \w+ as|wherever|where) possible|as a rule|in this (?:repo|project|codebase)"
    r"|(?:before|after|when) (?:you |we )?(?:\w+ing|every|each|any)|(?:on|for) (?:any|every|each))",
    "remember": r"\b(?:for future|next time|(?:keep|bear|have) in mind|remember|memori[sz]e"
    r"|(?:don'?t|do not) forget|on purpose|deliberately|convention|policy is"
    r"|i told you|(?:i|we) said|note this|you keep)\b",
    "write down": r"\b(?:update|add|extend|put|write|mention|create|note|document|make)\b.*?"
    r"(?:(?:claude|agents|gemini)\.md|\b(?:(?:cursor|a|your|my) rules?|guidance"
    r"|a (?:\w+ )?skill)\b)",
    "don't": rf"{_ORDER}(?:don'?t|do not|avoid)\b"
    r"(?! (?:worry|know|think|see|understand|have|need))",
    "dislike": r"\b(?:i|we)(?:'d)? (?:\w+ )?(?:(?:don'?t|do not) want|prefer|rather|to avoid"
    r"|hate)\b|better not|\b(?:should|must) ?n[o']?t\b",
    "we use": r"\bwe(?:'re| are|'ve| have)? (?:\w+ )?(?:use|using|only|switched|moved|no longer)\b",
    "should": r"\b(?:should|must|needs? to|ha(?:ve|s) to|make sure|ensure)\b",
    "want": r"\b(?:i|we)(?:'d)? (?:\w+ )?(?:want|like)\b",
    "every": r"\b(?:all|every|any|anything|everything|each|only)\b",
    "capitals": r"(?-i:\b(?:NEVER|ALWAYS|NOT|ONLY|MUST|IMPORTANT)\b)",
    "question": r"\?",
    "hedge": r"\b(?:might|could|would|wonder\w*|potentially|probably|if|consider"
    r"|now|first|still)\b",
    "curt": r"^(?:(?:no|please|also|and),? )*(?:(?:we )?(?:don'?t|do not)|avoid|no|use|keep)"
    + _GENERIC,
    "code": r"(?-i:[a-z][A-Z])|\w\(|_\w",
}
_DICTATED = _pattern(
    r"(?:(?:\bthat|\bmakes? sure|\bmention|\bsaying|:),? )+(?!help|can|will)(.{12,})"
)
_CUE_PATTERNS = {name: _pattern(source) for name, source in _CUES.items()}
# A logistic regression, printed by `benchmarks/profile_fit.py`. The scores are log odds.
_WEIGHTS = {
    "always": 2.1, "habit": 1.6, "remember": 2.2, "write down": 2.9, "don't": 2.1, "dislike": 1.5,
    "we use": 2.0, "should": 0.8, "want": 1.1, "every": 0.7, "capitals": 0.3, "question": -1.3,
    "hedge": -0.5, "curt": 1.4, "code": -1.3, "meaning": 2.3, "length": -0.3, "bias": -4.6,
}  # fmt: skip
# Held out by repository, over 70% are rules from the first score on, and 45% from the second.
_APPLY, _SUGGEST = 0.2, -1.5
_FACTS = ("name", "home", "job", "health", "life", "likes")
# A fact needs a likely sum over its topics and some score for one, or a clear score for one. Below
# these, passing states and events outnumber lasting facts in public chats.
_LIKELY, _LIKELY_TOPIC, _CLEAR_TOPIC = 0.55, 0.2, 0.42
_MOST_SIMILARITY = (
    0.8  # The model seldom scores a rule higher, so what fails even then is not read.
)
_CURT_CHARACTERS = 100


def parts(text: str) -> Iterator[str]:
    """The sentences of a message, or their clauses, that are meant in earnest and to last."""
    for sentence in dict.fromkeys(own_sentences(text)):
        if _ROLE_PLAY.search(sentence):
            return
        for part in _clauses(sentence) if len(sentence) <= _MOST_CHARACTERS else ():
            if not (_NOT_MEANT.search(part) or part.endswith((":", "：", "..."))):
                yield part


def candidates(text: str, *, refuses: bool = False) -> list[str]:
    """Those parts of a message that are worth the model's time."""
    found = (
        part
        for part in parts(text)
        if outright(part)
        or _is_about_oneself(part)
        or _rule_score(part, _MOST_SIMILARITY, refuses) >= _SUGGEST
    )
    return list(islice(found, MOST_CANDIDATES))


def classify(embedder: Embedder, texts: Sequence[str]) -> dict[str, Scores]:
    """The model's scores for each candidate; empty ones from a model that has no weights."""
    scores = probe.classify(embedder, [claim_of(text) for text in texts])
    return {text: scores.get(claim_of(text), {}) for text in texts}


def judge(
    text: str, scores: Scores | None, *, in_project: bool, refuses: bool = False
) -> Statement | None:
    """What a candidate states, if anything.

    `scores` is None until the model has read it, and empty where no model will. `refuses` says
    that the words are the reason for refusing a tool call.
    """
    if found := outright(text, in_project=in_project):
        return found
    if scores == {} and not in_project and _MOVED.match(claim_of(text)):  # Or was it to Linux?
        return Statement(text=text, topic="home")
    scores = scores or dict.fromkeys(CLASSES, 0.0)
    least = _LIKELY_TOPIC if sum(scores[one] for one in _FACTS) >= _LIKELY else _CLEAR_TOPIC
    if topics := [one for one in _topics(text) if scores[one] >= least]:
        return Statement(text=text, topic=max(topics, key=scores.__getitem__))
    meaning = scores["rule"] + scores["manner"]
    score = _rule_score(text, meaning, refuses)
    # Outside a project, an order is mostly for the one answer, or is advice to a friend.
    is_curt = len(text) <= _CURT_CHARACTERS and meaning >= _LIKELY and score >= _APPLY
    if score < _SUGGEST or not (in_project or (is_curt and not _NO_ORDER.match(claim_of(text)))):
        return None
    if order := _CUE_PATTERNS["write down"].search(text):
        # Having a rule written down is a task, and is done once. What lasts is the rule.
        rule = _DICTATED.search(text, order.end())
        return _rule(rule[1] if rule else text, sure=bool(rule) and score >= _APPLY)
    return _rule(text, sure=score >= _APPLY)


def topic_of(note: Memory) -> str | None:
    """What a fact or a preference is about, whoever wrote it; None if it is not for the profile."""
    if (topic := note.metadata.get(TOPIC)) in CLASSES[:-1]:
        return str(topic)
    text = _THE_USER.sub(lambda m: _FIRST_PERSON.get(m[1].lower(), "I "), note.text)
    if topic := _plain_topic(text):
        return topic
    if note.kind == "preference":
        return _rule(text).topic
    return "life" if _OF_ONESELF.match(claim_of(text)) else None


def opens_role_play(text: str) -> bool:
    """Whether a message asks for a game in which what follows is not meant in earnest."""
    return bool(_ROLE_PLAY.search(text[:_MOST_CHARACTERS]))


def _plain_topic(text: str) -> str | None:
    claim = claim_of(text)
    return next((topic for topic, form in _FACT_PATTERNS.items() if form.match(claim)), None)


def features(text: str, meaning: float) -> dict[str, float]:
    """What a rule is scored by. `meaning` is the classifier's score for rules."""
    cues = {name: float(bool(cue.search(text))) for name, cue in _CUE_PATTERNS.items()}
    return cues | {"meaning": meaning, "length": len(text) / 100, "bias": 1.0}


def _rule_score(text: str, meaning: float, refuses: bool) -> float:
    found = features(text, meaning) | ({"don't": 1.0} if refuses else {})
    return sum(_WEIGHTS[name] * value for name, value in found.items())


def _clauses(sentence: str) -> Iterator[str]:
    """A sentence or, where it tells of the writer, its clauses, since each may go out of date."""
    start = len(sentence) - len(_after(_LEAD_IN, sentence))
    first, *rest = chain.from_iterable(map(_claims, _CLAUSE_BREAK.split(sentence[start:])))
    clauses = [sentence[:start] + first, *rest]
    if introduces_text(sentence) or not any(map(_is_about_oneself, clauses)):
        yield sentence
        return
    for clause in clauses:
        yield clause
        if _SUPPOSES.search(clause):
            return


def _claims(clause: str) -> list[str]:
    """A clause, or each of the things that it says of the writer."""
    claims = _SAME_SUBJECT.split(clause)
    return claims if _INTRODUCTION.match(clause) and _is_about_oneself(claims[0]) else [clause]


def _after(prefix: re.Pattern[str], text: str) -> str:
    match = prefix.match(text)
    return text[match.end() :] if match else text


def claim_of(text: str) -> str:
    """What a sentence says, without the words that lead up to it."""
    claim = _after(_REMEMBER, _after(_LEAD_IN, text))
    return f"I {claim}" if _NO_SUBJECT.match(claim) else claim


def _is_statement(claim: str) -> bool:
    return not (claim.endswith(("?", "？", "?!")) or _POINTS_BACK.search(claim))


def _topics(text: str) -> list[str]:
    """What a sentence may be about, if its form is that of a lasting fact about the writer."""
    claim = claim_of(text)
    if not _is_statement(claim) or _NEEDS_CONTEXT.match(claim):
        return []
    forms = [topics for topics, form in _FORM_PATTERNS.items() if form.match(claim)]
    return [topic for topics in forms for topic in topics]


def _is_about_oneself(text: str) -> bool:
    return bool(_plain_topic(text) or _topics(text))


def outright(text: str, *, in_project: bool = True) -> Statement | None:
    """What a sentence states so plainly that its wording settles it."""
    claim = claim_of(text)
    if not _is_statement(claim):
        return None
    if topic := _plain_topic(text):
        is_rule = topic == "likes" and _ABOUT_THE_PROJECT.search(text)
        return _rule(text) if is_rule else Statement(text=text, topic=topic)
    if _PLAIN_RULE.match(claim) or (in_project and _PROHIBITION.match(claim)):
        return _rule(text)
    if _REMEMBER.match(_after(_LEAD_IN, text)) and len(claim.encode()) > 12:
        if re.match(rf"(?i)(?:don't |do not |only )?{_VERB} ", claim):
            return _rule(text)
        if not _ADVICE.search(claim):
            personal = bool(_OF_ONESELF.match(claim))
            return Statement(text=text, topic="life" if personal else None, personal=personal)
    return None


def _rule(text: str, *, sure: bool = True) -> Statement:
    if _ABOUT_THE_PROJECT.search(text) and not _ABOUT_EVERY_PROJECT.search(text):
        return Statement(text=text, topic="rule", personal=False, sure=sure)
    if _ABOUT_ANSWERS.search(text):
        return Statement(text=text, topic="manner", sure=sure)
    habit = re.match(r"(?i)i (?:always|never) ", claim_of(text))
    personal = bool(habit or _ABOUT_EVERY_PROJECT.search(text))
    return Statement(text=text, topic="rule", personal=personal, sure=sure)
