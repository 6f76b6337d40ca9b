"""Tell whether an English-only model can read a text."""

import re

from aforesaid.engine.index.analyser import STOP_WORDS, terms

_WORD = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00c0-\u024f\u1e00-\u1eff]")

# The commonest words of other languages in Latin script that are not English words or code.
_FOREIGN_WORDS = """
    aber auch auf das dem den der ein eine einen für haben ich ist nicht oder sich sind und von
    warum welche wie wir wird zu aus avec ce cette dans des du est et je le les mais nous pas
    pour pourquoi quel quelle qui sur une vous el ella es está están la las los para pero por
    porque qué que una cómo cuál não são uma você também che della di il gli perché sono questo
    een het niet zijn voor och att är inte för och jest się nie że jak czy bir için değil ve bu
    yang dan tidak untuk dengan của và không được là những
"""
_FOREIGN = frozenset(_FOREIGN_WORDS.split())
_CHATTER = """
    thanks thank thx ty ok okay k yes yeah yep yup sure nope please continue proceed go ahead keep
    going carry next stop wait cancel look good great nice cool perfect awesome excellent fine lgtm
    sound right correct work worked done hi hello hey bye goodbye morning evening night cheers lot
    try retry got get see understood agree agreed makes sense never mind nevermind hmm huh oh ah wow
    lol haha sorry well now let alright exactly indeed really appreciate help helpful job one ship
    merci beaucoup gracias muchas danke schön vielen dank grazie obrigado obrigada oui ja nein sí
    si bonjour hola hallo спасибо да нет привет 谢谢 好的 继续 你好 ありがとう はい 감사합니다
"""
CHATTER_TERMS = frozenset(terms(_CHATTER))
"""The terms of small talk, which name nothing to look for."""


def is_english(text: str) -> bool:
    """True for English, code and anything too short to tell; false for other languages."""
    words = _WORD.findall(text.lower())
    if not text.isascii() and len(_NOT_LATIN.findall(text)) * 4 > sum(map(len, words)):
        return False
    foreign = sum(word in _FOREIGN for word in words)
    return foreign < 2 or foreign <= sum(word in STOP_WORDS for word in words)
