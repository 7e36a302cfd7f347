"""Terms as they are spelled, to their place in time and back."""

import re
from collections.abc import Collection
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

from dateutil import parser as dates
from pydantic import BaseModel, ConfigDict, Field

from app.institution.text import fold, squeeze
from models.data.records import NO_TERM, YEAR

# A named season's place in the year is ten times the month in which it starts, plus its session.
SEASONS = {"Winter": 1, "Spring": 2, "Summer": 6, "Fall": 9}
# The months in which a term of each named season may begin.
_STARTS = {1: [11, 12, 1], 2: [1, 2, 3, 4], 6: [5, 6, 7], 9: [8, 9, 10]}
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_SPELLINGS = {
    **dict.fromkeys(["winter", "wi", "win", "wn", "wint"], 1),
    **dict.fromkeys(["spring", "sp", "spr", "sprg"], 2),
    **dict.fromkeys(["summer", "su", "sum", "summ"], 6),
    **dict.fromkeys(["fall", "fa", "fal", "f", "autumn", "au", "aut"], 9),
    **{name.lower()[:length]: month for month, name in enumerate(MONTHS, 1) for length in (3, 4, 9)},
}
_FILLER = re.compile(r"(?<![a-z])(semester|semestre|sem|term|quarter|session|trimester|ay)(?![a-z])")
_SPAN = re.compile(r"(?<![0-9])((?:19|20)[0-9]{2}) ?[-/] ?((?:19|20)?[0-9]{2})(?![0-9])")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}$|^(?:19|20)[0-9]{2}|(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
_SHORT_YEAR = re.compile(r"(?<![0-9])[0-9]{2}(?![0-9])")
_DATE = re.compile(
    r"(?P<day>[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|(?:19|20)[0-9]{6}"
    r"|(?P<first>[0-9]{1,2})[-/.](?P<second>[0-9]{1,2})[-/.](?:[0-9]{4}|[0-9]{2})"
    r"|[0-9]{1,2}[- ][a-z]{3,9}[- ,]+(?:[0-9]{4}|[0-9]{2})|[a-z]{3,9}\.? [0-9]{1,2}, ?[0-9]{4})([t ][0-9]+:.*)?"
)
_ORDINALS = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "first": 1, "second": 2, "third": 3, "1st": 1, "2nd": 2, "3rd": 3}

Style = Literal["seasons", "dates", "numbered", "years", "academic_years", "short_codes", "counted"]
Month = Annotated[int, Field(ge=1, le=12)]


class TermRules(BaseModel):
    """`style` and the like are worked out from the first terms seen, and then kept."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    style: Style | None = None
    seasons: dict[str, Month] = {}
    order: list[str] = []
    per_year: Annotated[int, Field(ge=1, le=400)] | None = None
    day_first: bool | None = None
    year_starts: Month = 8
    year_is: Literal["calendar", "start", "end"] | None = None
    # The digits after the year in a code such as 202410; 0 where a separator stands between, as in 2016-1.
    code_digits: Annotated[int, Field(ge=0, le=3)] = 0

    def settle(self, labels: Collection[str]) -> Self:
        """These rules, completed from the terms in use. Raises ValueError where the terms can be read two ways."""
        texts = [fold(label) for label in labels if label.strip()]
        if not texts:
            return self
        found = {} if self.style else {"style": self._style(texts)}
        lengths = {len(text) for text in texts if text.isdecimal()}
        digits = {"code_digits": min(lengths) - 4} if found.get("style") == "numbered" and lengths & {5, 6, 7} else {}
        settled = self.model_copy(update=found | digits | {"day_first": self._day_first(texts)})
        if settled.style == "counted" and not self.per_year:
            raise ValueError(f"terms such as {texts[0]!r} show no years. Set `per_year` under [terms] in the settings")
        return settled

    def place(self, label: str) -> int:
        """year * 1000 + season. Raises ValueError, with a phrase that follows the label."""
        text = fold(label)
        if self.style == "counted":
            return self._counted(text)
        if self.style == "short_codes":
            if not re.fullmatch(r"[0-9]{2,4}", text):
                raise ValueError("is not a code like the other terms")
            return (int(text) // 10 + 1) * YEAR + int(text) % 10
        style, place = self._read(text)
        if self.style and style != self.style and {style, self.style} != {"seasons", "dates"}:
            advice = ". If it has a season's code, add its month to --settings, as `S1 = 6` under [terms.seasons]" * (
                self.style == "seasons"
            )
            raise ValueError(f"cannot be put in order with terms such as {self.example!r}{advice}")
        return place

    def label(self, place: int) -> str | None:
        """The institution's spelling of a term that may not have happened yet."""
        if place == NO_TERM:
            return None
        year, season = divmod(place, YEAR)
        if self.style == "counted":
            count = (year - 1) * (self.per_year or 1) + season
            return self.order[count] if count < len(self.order) else str(count)
        if self.style == "seasons":
            month, session = divmod(season, 10)
            name = next(
                (
                    n
                    for n, m in [*self.seasons.items(), *SEASONS.items()]
                    if self._months[_letters(fold(n))] == m == month
                ),
                None,
            )
            name = f"{name or MONTHS[month - 1]} {session or ''}".strip()
            if self.year_is in ("start", "end"):
                year += (self.year_is == "end") - (month < self.year_starts)
            return f"{name} {year}"
        numbered = f"{year}{season:0{self.code_digits}}" if self.code_digits else f"{year}-{season}"
        return {
            "dates": f"{year}-{season // 10:02}-01",
            "years": str(year),
            "academic_years": f"{year}-{(year + 1) % 100:02}",
            "short_codes": f"{year - 1}{season}",
        }.get(self.style or "", numbered)

    @property
    def example(self) -> str:
        return str(self.label(2024 * YEAR + (90 if self.style in ("seasons", "dates") else 1)))

    def seasons_named(self, name: str) -> list[int]:
        """The places in a year that a catalogue's season covers. It is a name, or a number as in the terms."""
        text = _FILLER.sub(" ", fold(name))
        named = self._named_season(text) if self.style in ("seasons", "dates", None) else None
        if named is None and self.style in ("numbered", "short_codes") and re.fullmatch(r"[0-9]{1,3}", squeeze(text)):
            return [int(text)]
        if named is None:
            raise ValueError(f"is not a season of terms such as {self.example!r}")
        if self.style == "dates" and _letters(text) not in map(_letters, map(fold, self.seasons)):
            return [month * 10 for month in _STARTS.get(named // 10, [named // 10])]
        # "Summer" covers each of its sessions.
        return [named] if named % 10 else [named + session for session in range(5)]

    @cached_property
    def _months(self) -> dict[str, int]:
        return _SPELLINGS | {_letters(fold(name)): month for name, month in self.seasons.items()}

    def _style(self, texts: list[str]) -> Style:
        if self.order:
            return "counted"
        if all(re.fullmatch(r"[0-9]{1,4}", text) for text in texts):
            return self._style_of_numbers(sorted({int(text) for text in texts}))
        spans = [_span(text) for text in texts]
        if all(span and not span[1].strip() for span in spans) and any(not 2000 <= s[0] < 2012 for s in spans if s):
            return "academic_years"
        styles: list[Style] = []
        for text in texts:
            try:
                styles.append(self.model_copy(update={"day_first": True})._read(text)[0])
            except ValueError:
                continue
        return max(sorted(set(styles)), key=styles.count, default="seasons")

    def _style_of_numbers(self, numbers: list[int]) -> Style:
        gaps = sorted(later - earlier for earlier, later in pairwise(numbers))
        years = numbers[0] >= 1950 and numbers[-1] <= date.today().year + 2
        if years and (not gaps or gaps[len(gaps) // 2] == 1):
            return "years"
        if self.per_year or numbers[0] < 100:
            return "counted"
        endings = len({number % 10 for number in numbers})
        if years or endings >= 8 or (endings == 1 and len(numbers) > 2):
            raise ValueError(
                f"terms such as {numbers[0]} do not show how many make a year. Under [terms] in the settings, set "
                '`style = "years"`, or `style = "short_codes"` if the last digit is the term, or `order` and `per_year`'
            )
        return "short_codes"

    def _day_first(self, texts: list[str]) -> bool | None:
        found = [match for text in texts if (match := _DATE.fullmatch(text)) and match["first"]]
        orders = {side == "first" for match in found for side in ("first", "second") if int(match[side]) > 12}
        return orders.pop() if self.day_first is None and len(orders) == 1 else self.day_first

    def _counted(self, text: str) -> int:
        order = [fold(label) for label in self.order]
        if text not in order and not (re.fullmatch(r"[0-9]{1,5}", text) and not (order and order[0].isdecimal())):
            raise ValueError("is not in the `order` of terms, nor a term's number")
        year, season = divmod(order.index(text) if text in order else int(text), self.per_year or 1)
        return (year + 1) * YEAR + season

    def _read(self, text: str) -> tuple[Style, int]:
        if match := _DATE.fullmatch(text):
            return "dates", self._date(match)
        text = _FILLER.sub(" ", text)
        if (span := _span(text)) and (span[1].strip() or self.style == "academic_years"):
            return self._in_year(*span, "start") if span[1].strip() else ("academic_years", span[0] * YEAR)
        if code := re.fullmatch(r"((?:19|20)[0-9]{2})([0-9]{1,3})", text):
            return "numbered", int(code[1]) * YEAR + int(code[2])
        if year := _YEAR.search(text):
            rest = text[: year.start()] + " " + text[year.end() :]
            return self._in_year(int(year[0]), rest, self.year_is) if _letters(rest) else ("years", int(year[0]) * YEAR)
        if (year := _SHORT_YEAR.search(text)) and re.search("[a-z]", text):
            rest = text[: year.start()] + " " + text[year.end() :]
            return self._in_year(int(year[0]) + (2000 if int(year[0]) < 60 else 1900), rest, self.year_is)
        raise ValueError("is not a term. Spell it like `Fall 2016`, `2016FA` or `2016-1`, or set `order` under [terms]")

    def _in_year(self, year: int, rest: str, year_is: str | None) -> tuple[Style, int]:
        if (season := self._named_season(rest)) is not None:
            if year_is in ("start", "end"):
                year += (season // 10 < self.year_starts) - (year_is == "end")
            return "seasons", year * YEAR + season
        ordinal = re.fullmatch(r"[stq]?([0-9]{1,3})", _letters(rest))
        if ordinal or _letters(rest) in _ORDINALS:
            return "numbered", year * YEAR + (int(ordinal[1]) if ordinal else _ORDINALS[_letters(rest)])
        raise ValueError("has an unknown season. Give the month in which it starts under [terms.seasons]")

    def _named_season(self, text: str) -> int | None:
        name = _letters(text)
        if name in self._months:
            return self._months[name] * 10
        session = re.fullmatch(r"(.+?)([1-4]|i{1,3})", name)
        if session and session[1] in self._months:
            return self._months[session[1]] * 10 + (_ORDINALS.get(session[2]) or int(session[2]))
        return None

    def _date(self, match: re.Match[str]) -> int:
        if match["first"] and self.day_first is None:
            raise ValueError("could be day-first or month-first. Set `day_first` to true or false under [terms]")
        if match["first"] and int(match["second" if self.day_first else "first"]) > 12:
            raise ValueError("has its day and month in another order than the other dates")
        try:
            day = dates.parse(match["day"], dayfirst=bool(match["first"] and self.day_first))
        except (ValueError, OverflowError):
            raise ValueError("is not a date") from None
        if not 1900 <= day.year < 2100:
            raise ValueError("is not a date in this century or the last")
        return day.year * YEAR + day.month * 10


def _span(text: str) -> tuple[int, str] | None:
    """The first year of an academic year such as 2018-19, and the rest of the text."""
    span = _SPAN.search(text)
    if span and int(span[2]) in (int(span[1]) + 1, (int(span[1]) + 1) % 100):
        return int(span[1]), text[: span.start()] + " " + text[span.end() :]
    return None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
