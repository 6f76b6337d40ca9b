from datetime import UTC, datetime, timedelta

import pytest

from aforesaid.importers.times import parse_time
from aforesaid.values.errors import InvalidInputError

MOMENT = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    [
        1709285400,
        1709285400.0,
        1709285400_000,
        1709285400_000_000,
        1709285400_000_000_000,
        "1709285400",
        " 1709285400000 ",
        "2024-03-01T09:30:00Z",
        "2024-03-01t09:30:00z",
        "2024-03-01T09:30:00.000000000Z",
        "2024-03-01 18:30:00+09:00",
        "2024-03-01 04:30:00 -0500",
        "2024-03-01 09:30 UTC",
        "20240301T093000Z",
        "2024/03/01 09:30 UTC",
        "2024-03-01T10:30:00+01:00[Europe/Paris]",
        "Fri, 01 Mar 2024 09:30:00 GMT",
        "Fri Mar 01 2024 10:30:00 GMT+0100 (Central European Standard Time)",
        "March 1st, 2024 at 4:30\u202fAM EST",
        "01.03.2024 10:30 CET",
    ],
)
def test_every_spelling_is_the_same_instant(spelling):
    assert parse_time(spelling) == MOMENT


def test_the_offset_is_kept():
    assert parse_time("2026-01-10T00:30+09:00").utcoffset() == timedelta(hours=9)


def test_a_time_without_an_offset_is_local():
    assert parse_time("1 March 2024 09:30") == MOMENT.replace(tzinfo=None).astimezone()
    assert parse_time("20240301093000") == MOMENT.replace(tzinfo=None).astimezone()


@pytest.mark.parametrize("nothing", [None, "", " ", 0])
def test_no_time(nothing):
    assert parse_time(nothing) is None


def test_an_ambiguous_date_needs_an_order():
    with pytest.raises(InvalidInputError, match="--date-order"):
        parse_time("01/02/2024")
    assert parse_time("01/02/2024", "dmy").month == 2
    assert parse_time("01/02/2024", "mdy").month == 1
    assert parse_time("2024/01/02", "dmy").month == 1
    assert parse_time("13/02/2024") == parse_time("02/13/2024")


@pytest.mark.parametrize(
    "value",
    [
        "yesterday",
        "March 1",
        "09:30",
        "2024-02-30",
        "2024-03-01 09:30 XYZ",
        -5,
        1e300,
        True,
        [1],
        "9" * 5000,
        float("nan"),
    ],
    ids=lambda value: f"{value!r:.20}",
)
def test_what_is_not_a_whole_date_is_refused(value):
    with pytest.raises(InvalidInputError, match="is not a time"):
        parse_time(value)


@pytest.mark.parametrize("value", [20240301, 202403010930, "202403010930", 20240301093000])
def test_a_date_without_separators_is_no_unix_time(value):
    assert str(parse_time(value).date()) == "2024-03-01"
