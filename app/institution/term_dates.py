"""Dates, grouped by month into an institution's terms."""

import re
from collections.abc import Collection
from datetime import date

from dateutil import parser

from app.institution.term_text import STARTS

MONTHS_A_YEAR = 12
DAYS_A_YEAR = 366
# A term starts on about the same day each year, so dates this close in the year are of one season.
DRIFT_DAYS = 21
# Dates that run on for more months than this are a log of every day, and show no terms.
LONGEST_GROUP = 3
# For each month, how many months later the month is that stands for its term.
Shifts = dict[int, int]


def parse_date(match: re.Match[str], day_first: bool | None) -> date:
    if match["first"] and day_first is None:
        raise ValueError("could be day-first or month-first. Set `day_first` to true or false under [terms]")
    if match["first"] and int(match["second" if day_first else "first"]) > MONTHS_A_YEAR:
        raise ValueError("has its day and month in another order than the other dates")
    try:
        day = parser.parse(match["day"], dayfirst=bool(match["first"] and day_first))
    except ValueError, OverflowError:
        raise ValueError("is not a date") from None
    if not 1900 <= day.year < 2100:
        raise ValueError("is not a date in this century or the last")
    return day.date()


def shifts_of_dates(days: Collection[date], per_year: int | None, before: Shifts) -> Shifts:
    """The year is cut at the widest gaps between dates. A month that stood for a term `before` still does."""
    shifts: Shifts = {}
    for group in _groups(days, per_year):
        anchor = next((month for month in group if before.get(month) == 0), group[0])
        shifts |= {month: _months_on(group[0], anchor) - _months_on(group[0], month) for month in group}
    # A date that only a request has yet may fall just outside the months in use.
    nearby = {_month(month + step): shifts[month] - step for step in (1, -1) for month in shifts}
    return nearby | shifts


def shifts_of_seasons(season_months: Collection[int]) -> Shifts:
    """Among named terms, a date is of the season that may begin in its month."""
    return {
        month: (season - month + MONTHS_A_YEAR // 2) % MONTHS_A_YEAR - MONTHS_A_YEAR // 2
        for season in sorted(season_months, reverse=True)
        for month in STARTS.get(season, [])
        if month not in season_months
    }


def _groups(days: Collection[date], per_year: int | None) -> list[list[int]]:
    """The months in use, in runs that are each a term. A run may pass from December to January."""
    in_year = sorted({day.replace(year=2000) for day in days})
    first = {day.month: day for day in reversed(in_year)}
    last = {day.month: day for day in in_year}
    months = sorted(last)
    gap_before = {month: (first[month] - last[months[n - 1]]).days % DAYS_A_YEAR for n, month in enumerate(months)}
    widest = sorted(months, key=lambda month: -gap_before[month])
    cuts = [month for month in widest if gap_before[month] > DRIFT_DAYS][:per_year]
    if per_year and len(months) > LONGEST_GROUP * len(cuts):
        cuts = widest[:per_year]
    if not cuts:
        return [[month] for month in months]
    groups: list[list[int]] = []
    for month in sorted(months, key=lambda month: _months_on(cuts[0], month)):
        if month in cuts:
            groups.append([])
        groups[-1].append(month)
    if not per_year and max(map(len, groups)) > LONGEST_GROUP:
        return [[month] for month in months]
    return groups


def _months_on(start: int, end: int) -> int:
    return (end - start) % MONTHS_A_YEAR


def _month(count: int) -> int:
    return (count - 1) % MONTHS_A_YEAR + 1
