"""Instants as callers give them and as the store holds them."""

from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import overload

from aforesaid.values.errors import InvalidInputError

SECOND = 1_000_000  # Times are stored in microseconds.
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> datetime:
    """The present, in this machine's zone."""
    return datetime.now().astimezone()


def aware(value: object, name: str, *, end_of_day: bool = False) -> datetime:
    """Read a datetime, a date or their ISO text; with no offset it is in this machine's zone."""
    try:
        if isinstance(value, str):
            value = (date if len(value) <= 10 else datetime).fromisoformat(value)
        if isinstance(value, date) and not isinstance(value, datetime):
            value = datetime.combine(value + timedelta(days=end_of_day), time())
        if isinstance(value, datetime) and 1000 <= value.year <= 9000:
            return value if value.utcoffset() is not None else value.astimezone()
    except (ValueError, OverflowError, OSError):
        pass
    shown = value.isoformat() if isinstance(value, date) else value
    raise InvalidInputError(
        f"{name} must be a datetime, a date or ISO 8601 text in the years 1000 to 9000, "
        f"not {shown!r:.60}."
    )


def zone(name: object) -> tzinfo:
    """The time zone of this IANA name."""
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(str(name))
    except (LookupError, ValueError, OSError):
        raise InvalidInputError(f"{name!r:.60} is not a time zone such as Europe/Paris.") from None


def last_instant(value: object, name: str) -> datetime:
    """As `aware`, but a date stands for the last instant of its day."""
    start, end = aware(value, name), aware(value, name, end_of_day=True)
    return end if start == end else end - _MICROSECOND


@overload
def to_micros(moment: datetime) -> int: ...
@overload
def to_micros(moment: datetime | None) -> int | None: ...
def to_micros(moment: datetime | None) -> int | None:
    """Microseconds since the epoch."""
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


@overload
def from_micros(micros: int, offset_s: int = 0) -> datetime: ...
@overload
def from_micros(micros: int | None, offset_s: int = 0) -> datetime | None: ...
def from_micros(micros: int | None, offset_s: int = 0) -> datetime | None:
    """The reverse of `to_micros`, at the given offset from UTC."""
    if micros is None:
        return None
    moment = _EPOCH + micros * _MICROSECOND
    return moment.astimezone(timezone(timedelta(seconds=offset_s))) if offset_s else moment


def offset_s(moment: datetime) -> int:
    """Its offset from UTC, in seconds."""
    return int((moment.utcoffset() or timedelta()).total_seconds())
