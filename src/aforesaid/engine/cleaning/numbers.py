"""Payment cards, bank accounts and US social security numbers, known by checksum or form."""

import re
from collections.abc import Iterator

from aforesaid.engine.cleaning.rules import Rule, Span, after, before, rule

_DIGITS = "|".join("0123456789")
_ISSUED = (  # Visa, Mastercard and Mir, Amex, Diners, JCB, Discover and UnionPay
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[068]\d{12}|35\d{14}|6[0245]\d{14,17}"
)
_CARD_WORD = (
    r"(?i)card|visa|amex|\b(?:cc|pan|cvv|cvc|exp)(?![a-z])|credit|debit|karte|carte|tarjeta|cartão"
    r"|carta|карт|カード|카드|卡"
)
_OTHER_NUMBER = (  # One in ten of these passes a card's checksum.
    r"(?i)(?:order|invoice|tracking|ticket|serial|part|item|sku|parcel|shipment|ref(?:erence)?|imei"
    r"|build|run|job|trace|case|seed|timestamp|transaction|isbn|phone|(?<![a-z])id)"
    r"(?:[ _]?(?:number|no|id|code))?(?: is| was)?[\W_]{0,5}$"
)
_SSN_WORD = r"(?i)(?<![a-z])(?:ssns?|ss#|i?tin)(?![a-z])|social[ _-]?sec|my social|tax ?(payer|id)"
_IBAN_COUNTRIES = (  # Each with the length of its IBANs.
    "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 "
    "EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IR26 "
    "IS26 IT27 JO30 KW30 KZ20 LB28 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 "
    "NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SE24 SI19 SK24 SM27 SV28 TN24 TR26 "
    "UA29 VA22 VG24 XK20 "
)
_IBAN_LENGTHS = {one[:2]: int(one[2:]) for one in _IBAN_COUNTRIES.split()}


def _if_card(match: re.Match[str]) -> bool:
    digits, ahead = re.sub(r"\D", "", match["secret"]), before(match, 60)
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    if not re.fullmatch(_ISSUED, digits) or (sum(map(int, digits[::-2])) + sum(doubled)) % 10:
        return False
    if re.search(_CARD_WORD, ahead[-20:]):
        return True
    if re.search(_OTHER_NUMBER, ahead):
        return False
    if re.search(_CARD_WORD, ahead + after(match, 30)):
        return True
    # With no word for it, it must stand by itself, and not in a row of other figures.
    if digits != match["secret"]:
        return not re.search(r"\d{4}[ -]$", ahead) and not re.match(r"[ -]\d{4}", after(match, 5))
    return bool(re.search(r"(?:^|[^\W\d]:? |\n)$", ahead))


def _if_ssn(match: re.Match[str]) -> bool:
    ahead = before(match, 400 if "-" in match["secret"] else 40)  # A table's heading is far.
    is_named = re.search(_SSN_WORD, ahead + " " + after(match, 40))
    return bool(is_named) and not re.search(_OTHER_NUMBER, re.sub("(?i)tax ?id", "", ahead[-40:]))


def _ibans(text: str) -> Iterator[Span]:
    for head in re.finditer(r"(?<![A-Za-z0-9])([A-Za-z]{2})[0-9]{2}", text):
        length = _IBAN_LENGTHS.get(head[1].upper())
        shape = rf"(?:[ \xa0-]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9]|-[0-9a-f])"
        if length and (found := re.compile(shape).match(text, head.start())):
            iban = re.sub(r"\W", "", found[0])
            is_figures = len(re.findall(r"\d", iban)) >= 10  # One phrase in 97 has the checksum.
            if is_figures and int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1:
                yield found.span()


RULES = [
    rule(
        _DIGITS,
        r"(?<![\w/-])(?<!\d[.,])(?P<secret>[2-6]\d{3}(?P<gap>[ \xa0.-]?)(?:\d{4}(?P=gap)\d{4}"
        r"(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5})|[46]\d{18})(?!\w|[.-]\d)",
        _if_card,
    ),
    rule(
        "ssn|ss#|tin|social|tax",
        r"(?<![\w.-])(?P<secret>(?!000|666)\d{3}(?P<gap>[ -]?)(?!00)\d\d(?P=gap)(?!0000)\d{4})"
        r"(?!\w|[.-]\d)",
        _if_ssn,
    ),
    Rule(_DIGITS.split("|"), _ibans),
]
