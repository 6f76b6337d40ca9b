"""Finds the sentences of a message that its writer says in their own voice."""

import re
from collections.abc import Iterator

# Past this length a message is mostly something pasted, so only its opening is the writer's.
_TYPED_CHARACTERS = 1500

_CODE_FENCE = re.compile(r"(?ms)^[ \t]{0,8}(```|~~~).*?(?:^[ \t]{0,8}\1|\Z)|```.*?(?:```|\Z)")
_QUOTATION = re.compile(
    r'"""(?s:.*?)(?:"""|\Z)|"[^"]*+"?|“[^”]*+”?|«[^»]*+»?|「[^」]*+」?|`[^`\n]*+`'
    r"|(?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,400}+['’]"
)
_NOT_PROSE = re.compile(r"\t| {4}|\s*(?:[>|$#{}+@]|//|/\*|\[|\d+:\d\d)")
_SPEAKER = re.compile(
    r"(?!(?i:remember|note|important|also|rule|ps|btw|fyi|reminder|store|save|keep|from|going"
    r"|for|please|one|preference|update|correction|context|about|(?:quick|good|big) \w+)\b)"
    r"\w+(?: \w+){0,2}: "
)
_HANDS_OVER = re.compile(
    r"(?i)\b(?:translate|summari[sz]e|proofread|rewrite|rephrase|paraphrase|transcript|pasted?"
    r"|pretend|imagine|role-?play|act as|wrote|writes)\b|\bthe following\b|\bbelow\b"
    r"|\bhere(?:['’]s| is| are) (?:the|an?|my|what|some)\b"
    r"|\b(?:said|says|reads|this|these|text|e-?mail|message|example)\s?:"
    r"|\b(?:write|draft|correct|edit|improve|sentence|paragraph|bio|letter|saying)\b[^:]{0,80}: "
)
_STARTS_A_PASTE = re.compile(r"\s*(?:<[\w-]+[ >]|[-=_*]{3,}\s*$|(?:Dear|From:|Subject:) )")
_OWN_LIST = re.compile(
    r"(?i)\b(?:remember|in mind|(?:store|save|note) this|from now on|going forward"
    r"|about (?:me|myself)|(?:my|ground|house|some|few) (?:rules|preferences))\b"
)
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[DM]r)(?<!\bM[sr]s)(?<!\b[A-Z]\.[A-Z])"
    r"[.!?](?=\s|$)|[。！？]"
)


def own_sentences(text: str) -> Iterator[str]:
    """Yield each sentence as written, but for code, quotations and whatever seems pasted."""
    prose = _CODE_FENCE.sub("\n", text.replace("\r\n", "\n")).strip("\n\ufeff")
    if len(prose) > _TYPED_CHARACTERS:
        prose = prose[:_TYPED_CHARACTERS].rpartition("\n")[0].partition("\n\n")[0]
    # Blanking quotations in a twin of the same length keeps their stops from ending a sentence.
    twin = _QUOTATION.sub(lambda quotation: "_" * len(quotation[0]), prose)
    for start, end in _lines(twin):
        line = twin[start:end]
        if _STARTS_A_PASTE.match(line):
            return
        if _NOT_PROSE.match(line):
            continue
        if bullet := _BULLET.match(line):
            start += bullet.end()
        if _SPEAKER.match(twin, start, end) and not _HANDS_OVER.search(line):
            continue
        for stop in [*(m.end() for m in _SENTENCE_END.finditer(twin, start, end)), end]:
            plain = twin[start:stop].strip()
            if plain:
                yield " ".join(prose[start:stop].split())
            if (_HANDS_OVER.search(plain) or plain.endswith(":")) and not _OWN_LIST.search(plain):
                return
            start = stop


def introduces_text(sentence: str) -> bool:
    """Whether what follows a sentence's colon is handed over, and not said."""
    return (
        ": " in sentence and bool(_HANDS_OVER.search(sentence)) and not _OWN_LIST.search(sentence)
    )


def _lines(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each line, with a sentence that was wrapped by hand kept in one."""
    for line in re.finditer(r"(?:[^\n]|(?<=[^\n]{50}[\w,])\n(?=[a-z]))+", text):
        yield line.span()
