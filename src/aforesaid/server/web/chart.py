"""The bars of a chart by day."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, TypeAlias

from aforesaid.values.reports import Activity

Unit: TypeAlias = Literal["day", "week", "month", "year"]

_COLOURS = 6
"""The stylesheet has `series-0` up to this number, the last for all remaining sources."""
_LEAST_DAYS = 30  # So that a new vault's few bars are not huge.
_MOST_BARS = 92  # A quarter of a year by the day. More get too thin.
_UNIT_DAYS: dict[Unit, int] = {"day": 1, "week": 7, "month": 31}
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Bar:
    """The days from `first` to `last`, with a count for each series."""

    first: date
    last: date
    counts: list[int]


@dataclass(frozen=True, slots=True)
class Chart:
    """Stacked bars, with a series for each of the busiest sources."""

    unit: Unit
    sources: list[str | None]
    totals: list[int]
    """For each series. One more than `sources` if there are remaining ones."""
    bars: list[Bar]

    @property
    def peak(self) -> int:
        """The height of the tallest bar."""
        return max(sum(bar.counts) for bar in self.bars)

    def series(self, source: str | None) -> int:
        """The number of the series in which a source is counted."""
        return self.sources.index(source) if source in self.sources else _COLOURS


def draw(activity: Sequence[Activity], order: Sequence[str | None] = ()) -> Chart | None:
    """Chart activity, if there is any, in the finest unit that fits and with its gaps.

    The series are in the `order` given, or else the largest is first.
    """
    if not activity:
        return None
    last = max(entry.day for entry in activity)
    first = min(last - timedelta(days=_LEAST_DAYS - 1), *(entry.day for entry in activity))
    fitting = (unit for unit, days in _UNIT_DAYS.items() if (last - first).days < days * _MOST_BARS)
    unit: Unit = next(fitting, "year")

    by_source: Counter[str | None] = Counter()
    for entry in activity:
        by_source[entry.source] += entry.count
    sources = list(order) or [source for source, _ in by_source.most_common(_COLOURS)]
    chart = Chart(unit, sources, totals=[0] * min(len(by_source), _COLOURS + 1), bars=[])
    counts: dict[date, list[int]] = defaultdict(lambda: [0] * len(chart.totals))
    for entry in activity:
        series = chart.series(entry.source)
        counts[_start(entry.day, unit)][series] += entry.count
        chart.totals[series] += entry.count

    while last >= first:
        start = _start(last, unit)
        chart.bars.insert(0, Bar(start, last, counts[start]))
        last = start - _DAY
    return chart


def _start(day: date, unit: Unit) -> date:
    return {
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }[unit]
