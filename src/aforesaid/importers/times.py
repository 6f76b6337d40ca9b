"""Times as programs and people spell them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias

from dateutil import parser

from aforesaid.values.errors import InvalidInputError

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_SECONDS = 1e11  # The year 5138. As milliseconds it is 1973, so the units cannot be confused.
_MAX_LENGTH = 100  # No date is longer, and parsing long text is slow.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
_UNIX_TIME = re.compile(r"\d{9,19}(\.\d+)?")
_COMPACT_TIME = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}(\d\d)?)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?\d{2,4}(?!\d)")
_ZONE_NAME = re.compile(r" ?(\([A-Za-z ]+\)|\[[\w/+-]+\])$")  # JavaScript and Java append one.
_GMT_PREFIX = re.compile(r"(GMT|UTC)(?=[+-]\d)")  # dateutil would flip the sign, as POSIX does.
_ZONE_HOURS = {
    "UTC": 0,
    "GMT": 0,
    "UT": 0,
    "Z": 0,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
} | {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class _AmbiguousError(InvalidInputError):
    pass


@dataclass(frozen=True, slots=True)
class Times:
    """How one file's times are read."""

    order: DateOrder | None = None
    warn: Callable[[str], None] = lambda reason: None

    def read(self, value: object, name: str) -> datetime | None:
        """A field's time. What is no time costs only a warning, but an ambiguous one is refused."""
        try:
            return parse_time(value, self.order)
        except _AmbiguousError as error:
            raise InvalidInputError(f"{name} {error}") from None
        except InvalidInputError as error:
            self.warn(f"{name} {error} The text was kept without it.")
            return None


def parse_time(value: object, order: DateOrder | None = None) -> datetime | None:
    """Read a Unix time, ISO 8601 or a written date; None, "" and 0 mean that there is none.

    A time without an offset is in this machine's zone. 01/02/2024 is refused without `order`.
    """
    if isinstance(value, int) and 0 < value < 1e14 and _COMPACT_TIME.fullmatch(str(value)):
        value = str(value)  # As a Unix time it would be in the 1970s, or centuries ahead.
    if isinstance(value, str):
        value = " ".join(value.split())
        if _UNIX_TIME.fullmatch(value) and not _COMPACT_TIME.fullmatch(value):
            value = float(value)
    if not value:
        return None
    moment = None
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < 1e20:
        while value >= _MAX_SECONDS:
            value /= 1000
        moment = _EPOCH + timedelta(seconds=value)
    elif isinstance(value, str) and len(value) <= _MAX_LENGTH:
        moment = _written(value, day_first=_is_day_first(value, order))
    if moment is None:
        raise InvalidInputError(f"{value!r:.60} is not a time. Write it like 2024-03-01T09:30:00Z.")
    return moment


def _is_day_first(text: str, order: DateOrder | None) -> bool:
    if not (match := _DAY_AND_MONTH.search(text)):
        return False
    first, second = int(match[1]), int(match[3])
    if order:
        return order == "dmy"
    if match[2] == "." or first > 12:
        return True
    if second > 12 or first == second:
        return False
    raise _AmbiguousError(
        f"{text!r} could have the day or the month first. Pass --date-order dmy or mdy."
    )


def _written(text: str, *, day_first: bool) -> datetime | None:
    with suppress(ValueError, ArithmeticError, OSError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _loosely_written(text, day_first=day_first)
        if 1900 <= moment.year <= 9000:
            return moment if moment.utcoffset() is not None else moment.astimezone()
    return None


def _loosely_written(text: str, *, day_first: bool) -> datetime:
    text = _GMT_PREFIX.sub("", _ZONE_NAME.sub("", text))
    # dateutil fills whatever is missing from a default, so two defaults reveal a partial date.
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset_s)
        for default in _DEFAULTS
    )
    if one != other:
        raise ValueError(text)
    return one


def _zone_offset_s(name: str | None, offset_s: int | None) -> int | None:
    if offset_s is not None or name is None:
        return offset_s
    if name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name] * 3600
