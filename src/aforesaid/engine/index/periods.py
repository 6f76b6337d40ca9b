"""Find the days that a text speaks of: "yesterday", "last March", "3 May 2024"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeAlias

_DAY = timedelta(days=1)
_YEARS_BACK = 4
"""How many years a date without a year may reach back."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven")
_COUNTS = {"a": 1, "an": 1, "couple of": 2, "couple": 2, "few": 3, "several": 4, "twelve": 12} | {
    word: number for number, word in enumerate(_NUMBERS, 1)
}
_UNIT_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_DAYS_BACK = {
    "day before yesterday": 2, "yesterday": 1, "last night": 1, "today": 0, "tonight": 0,
    "this morning": 0, "this afternoon": 0, "this evening": 0, "tomorrow": -1,
}  # fmt: skip

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY_OF_MONTH = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_NO_UNIT = r"(?![.,]\d|[-%]| ?(?:[kmgt]i?b|m?s|px|x|(?!was|is|as|has|this)[a-z]+s)\b)"
"""In "in 2048 bytes" or "in 2000 ms" the number is a size."""
# Before another word "may" is the verb, unless what leads up to it makes it a date.
_MAY = re.compile(
    r"(\b(?:(?:on|by|from|since|until|before|after) \d\d?|\d\d?(?:st|nd|rd|th)"
    r"|in|of|during|last|since|early|late|mid)[ -]may\b)"
    r"|\bmay(?= (?!(?:at|and|or|to|in|the|we|i|was|is)\b)[a-z])"
)
_UNIT = r"(?P<unit>day|weekend|week|month|year)s?"


@dataclass(frozen=True, slots=True)
class Period:
    """A run of days, both ends included."""

    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def gap(self, other: "Period") -> int:
        """The days between two periods; 0 when they overlap."""
        return max(0, (other.first - self.last).days, (self.first - other.last).days)


_Reader: TypeAlias = Callable[[re.Match[str], date], list[Period]]


def periods(text: str, today: date) -> list[Period]:
    """The periods named in `text`, as meant by someone who speaks on `today`."""
    return [period for readings in _mentions(text, today) for period in readings]


def nearest(text: str, today: date) -> Period | None:
    """Of the times that `text` mentions, the one that is closest to `today`."""
    likeliest = (readings[0] for readings in _mentions(text, today))
    return min(likeliest, key=Period(today, today).gap, default=None)


def without_times(text: str) -> str:
    """The text in lower case, less the words that name a time."""
    text = _plain(text)
    for pattern, _ in _READERS:
        text = pattern.sub("|", text)
    return text


def _mentions(text: str, today: date) -> Iterator[list[Period]]:
    """For each mention of a time, the periods that it may mean, the likeliest first."""
    text = _plain(text)
    if not _HINT.search(text):
        return
    for pattern, read in _READERS:
        for match in pattern.finditer(text):
            # "31 February" and "999 years ago" name no day that anything was said on.
            with suppress(ValueError, OverflowError):
                if readings := read(match, today):
                    yield readings
        text = pattern.sub("|", text)


def _plain(text: str) -> str:
    return _MAY.sub(lambda match: match[1] or "might", text.lower())


def _months(year: int, month: int, count: int = 1) -> Period:
    def start(offset: int) -> date:
        years, index = divmod(month - 1 + offset, 12)
        return date(year + years, index + 1, 1)

    return Period(start(0), start(count) - _DAY)


def _around(day: date, slack_days: int = 0) -> Period:
    return Period(day - slack_days * _DAY, day + slack_days * _DAY)


def _calendar(match: re.Match[str], today: date) -> list[Period]:
    """A day, month or season, in its year or else in each of the last few."""
    named = match.groupdict()
    name = named["month"]
    month = int(name) if name.isdigit() else _SEASONS.get(name) or _MONTHS.index(name[:3]) + 1
    years = [int(named["year"])] if named["year"] else range(today.year, 0, -1)[: _YEARS_BACK + 1]
    found = []
    for year in years:
        whole = _months(year, month, 3 if name in _SEASONS else 1)
        if not named.get("day"):
            found.append(whole)
        elif int(named["day"]) <= whole.days:
            found.append(_around(date(year, month, int(named["day"]))))
    return found if named["year"] else [period for period in found if period.first <= today]


def _numeric(match: re.Match[str], _today: date) -> list[Period]:
    """Day and month in either order, since both are in use."""
    year, one, other = int(match["year"]), int(match["one"]), int(match["other"])
    orders = dict.fromkeys([(one, other), (other, one)])
    return [_around(date(year, month, day)) for month, day in orders if month <= 12]


def _year(match: re.Match[str], _today: date) -> list[Period]:
    return [_months(int(match["year"]), 1, 12)]


def _named_day(match: re.Match[str], today: date) -> list[Period]:
    return [_around(today - _DAYS_BACK[match[0]] * _DAY)]


def _count(match: re.Match[str]) -> int:
    return _COUNTS.get(match["count"]) or int(match["count"])


def _ago(match: re.Match[str], today: date) -> list[Period]:
    unit = _UNIT_DAYS[match["unit"]]
    is_vague = match["count"].startswith(("couple", "few", "several"))
    return [_around(today - _count(match) * unit * _DAY, unit if is_vague else unit // 2)]


def _past(match: re.Match[str], today: date) -> list[Period]:
    count = _count(match) if match["count"] else 1
    return [Period(today - count * _UNIT_DAYS[match["unit"]] * _DAY, today)]


def _adjacent(match: re.Match[str], today: date) -> list[Period]:
    step = {"this": 0, "next": 1}.get(match["which"], -1)
    if match["unit"] == "year":
        return [_months(today.year + step, 1, 12)]
    if match["unit"] == "month":
        return [_months(today.year, today.month + step)]
    monday = today + (7 * step - today.weekday()) * _DAY
    return [Period(monday + (5 if match["unit"] == "weekend" else 0) * _DAY, monday + 6 * _DAY)]


def _weekday(match: re.Match[str], today: date) -> list[Period]:
    days_back = (today.weekday() - _WEEKDAYS.index(match["weekday"]) - 1) % 7 + 1
    return [_around(today - days_back * _DAY)]


# Most specific first: what one pattern has read is hidden from those after it.
_PATTERNS: tuple[tuple[str, _Reader], ...] = (
    (rf"\b{_YEAR}[-/.](?P<month>0?[1-9]|1[0-2])[-/.](?P<day>[0-3]?\d)(?!\d)", _calendar),
    (rf"(?:{_YEAR}[年년] ?)?(?P<month>1[0-2]|[1-9])[月월] ?(?:(?P<day>\d\d?)[日号일])?", _calendar),
    (rf"\b(?P<one>[0-3]?\d)[-/.](?P<other>[0-3]?\d)[-/.]{_YEAR}\b", _numeric),
    (rf"\b{_DAY_OF_MONTH} (?:of )?{_MONTH}(?:,? ?{_YEAR}\b)?", _calendar),
    (rf"\b{_MONTH} (?:the )?{_DAY_OF_MONTH}(?:,? ?{_YEAR}\b)?", _calendar),
    (rf"\b{_MONTH},? (?:of )?{_YEAR}\b", _calendar),
    (rf"\b(?P<month>{'|'.join(_SEASONS)}),? (?:of )?{_YEAR}\b", _calendar),
    (rf"\b(?:in|of|during|last|since|early|late|mid)[ -]{_MONTH}{_YEAR}?", _calendar),
    (rf"\b(?:last|this) (?P<month>{'|'.join(_SEASONS)})\b{_YEAR}?", _calendar),
    (rf"\b(?:in|during|(?:end|start|half|quarter) of) {_YEAR}\b{_NO_UNIT}", _year),
    (rf"\b(?:{'|'.join(_DAYS_BACK)})\b", _named_day),
    (rf"\b{_COUNT} {_UNIT} (?:ago|back)\b", _ago),
    (rf"\b(?:the last|past) (?:{_COUNT} )?(?P<unit>day|week|month|year)s?\b(?! of)", _past),
    (rf"\blast {_COUNT} (?P<unit>day|week|month|year)s\b(?! of)", _past),
    (r"\b(?P<which>last|past|this|next) (?P<unit>weekend|week|month|year)\b(?! of)", _adjacent),
    (rf"\b(?:last|past|on) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _weekday),
)
_READERS = tuple((re.compile(pattern), read) for pattern, read in _PATTERNS)
_HINT = re.compile(
    rf"(?:19|20)\d\d|\d[月월]|day|week|month|year|night|tomorrow|this |last |\b{_MONTH}"
)
