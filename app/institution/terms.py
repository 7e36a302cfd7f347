"""Terms as they are spelled, to their place in time and back."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from app.institution.term_dates import MONTHS_A_YEAR, parse_date, shifts_of_dates, shifts_of_seasons
from app.institution.term_numbers import has_two_digit_terms, style_of_numbers
from app.institution.term_text import (
    DATE,
    FILLER,
    FULL_YEAR,
    GERMAN,
    GERMAN_SEASONS,
    MONTHS,
    ORDINALS,
    SEASONS,
    SHORT_NUMBERED,
    SHORT_YEAR,
    SPELLINGS,
    STARTS,
    are_terse_spans,
    full_year,
    letters,
    spelled_out,
    without,
    year_span,
)  # fmt: skip
from app.institution.text import fold, squeeze
from models.data.records import NO_TERM, YEAR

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
    # Whether academic years are written like 2026/7 or 202627.
    terse_years: bool = False
    # For dates: how many months on, from each month, is the one that stands for its term.
    month_shifts: dict[Month, int] = {}

    @property
    def are_class_levels(self) -> bool:
        """Whether a term says how far a student has come, and not when."""
        return any(re.search("freshm[ae]n|sophomore|junior|senior", fold(label)) for label in self.order)

    def settle(self, labels: Collection[str]) -> Self:
        """These rules, completed from the terms in use. Raises ValueError where the terms can be read two ways."""
        texts = [fold(label) for label in labels if label.strip()]
        if not texts:
            return self
        settled = self.model_copy(update={"day_first": self._day_first(texts)})
        if not self.style:
            settled = settled._first_settled(texts)
        if settled.style == "counted" and not self.per_year:
            raise ValueError(f"terms such as {texts[0]!r} show no years. Set `per_year` under [terms] in the settings")
        return settled

    def grouped(self, labels: Collection[str]) -> Self:
        """These rules, with dates grouped into terms. `labels` are all the terms in use, stored ones too."""
        if self.style == "dates":
            days = list(filter(None, map(self.date_of, labels)))
            shifts = shifts_of_dates(days, self.per_year, self.month_shifts)
        else:
            named = self._readings([fold(label) for label in labels])
            shifts = shifts_of_seasons({place % YEAR // 10 for style, place in named if style == "seasons"})
        return self.model_copy(update={"month_shifts": shifts})

    def date_of(self, label: str) -> date | None:
        with suppress(ValueError):
            return parse_date(match, self.day_first) if (match := DATE.fullmatch(fold(label))) else None
        return None

    def term_holding(self, label: str, seasons: Collection[int]) -> int:
        """As `place`, but a date is of the last term of `seasons` to begin by then."""
        place, day = self.place(label), self.date_of(label)
        if not day or not seasons:
            return place
        # Fall counts from September, and may begin in August.
        month = day.month + (self.month_shifts.get(day.month) == 1 and day.month != MONTHS_A_YEAR)
        begun = [season for season in seasons if season // 10 <= month]
        return day.year * YEAR + max(begun) if begun else (day.year - 1) * YEAR + max(seasons)

    def place(self, label: str) -> int:
        """year * 1000 + season. Raises ValueError, with a phrase that follows the label."""
        text = fold(label)
        if self.style == "counted":
            return self._counted(text)
        if self.style == "short_codes":
            if not re.fullmatch(r"[0-9]{2,4}", text):
                raise ValueError("is not a code like the other terms")
            if self.code_digits == 2:
                return full_year(int(text) // 100) * YEAR + int(text) % 100
            return (int(text) // 10 + 1) * YEAR + int(text) % 10
        style, place = self._read(text)
        if self.style and style != self.style and {style, self.style} != {"seasons", "dates"}:
            advice = (
                '. Give each season\'s month in --settings, as `"Semester 1" = 3` or `S1 = 6` under [terms.seasons]'
            )
            advice += ', and `style = "seasons"` under [terms]' * (self.style != "seasons")
            advice *= "seasons" in (style, self.style)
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
            names = [*self.seasons, *SEASONS]
            name = next((name for name in names if self._months[letters(fold(name))] == month), None)
            name = f"{name or MONTHS[month - 1]} {session or ''}".strip()
            if self.year_is in ("start", "end"):
                year += (self.year_is == "end") - (month < self.year_starts)
            return f"{name} {year}"
        numbered = f"{year}{season:0{self.code_digits}}" if self.code_digits else f"{year}-{season}"
        return {
            "dates": f"{year}-{season // 10:02}-01",
            "years": str(year),
            "academic_years": f"{year}-{(year + 1) % 100:02}",
            "short_codes": f"{year % 100:02}{season:02}" if self.code_digits == 2 else f"{year - 1}{season}",
        }.get(self.style or "", numbered)

    @property
    def example(self) -> str:
        return str(self.label(2024 * YEAR + (90 if self.style in ("seasons", "dates") else 1)))

    def seasons_named(self, name: str) -> list[int]:
        """The places in a year that a catalogue's season covers. It is a name, or a number as in the terms."""
        text = FILLER.sub(" ", fold(name))
        named = self._named_season(text) if self.style in ("seasons", "dates", None) else None
        if named is None and self.style in ("numbered", "short_codes") and re.fullmatch(r"[0-9]{1,3}", squeeze(text)):
            return [int(text)]
        if named is None:
            raise ValueError(f"is not a season of terms such as {self.example!r}")
        if self.style == "dates" and letters(text) not in map(letters, map(fold, self.seasons)):
            return [month * 10 for month in STARTS.get(named // 10, [named // 10])]
        # "Summer" covers each of its sessions.
        return [named] if named % 10 else [named + session for session in range(5)]

    @cached_property
    def _months(self) -> dict[str, int]:
        return SPELLINGS | {letters(fold(name)): month for name, month in self.seasons.items()}

    def _first_settled(self, texts: list[str]) -> Self:
        german = GERMAN_SEASONS if any(GERMAN.search(text) for text in texts) else {}
        terse = self.terse_years or are_terse_spans(texts)
        named = self.model_validate(self.model_dump() | {"seasons": german | self.seasons, "terse_years": terse})
        texts = list(map(spelled_out, texts)) if terse else texts
        style, digits = named._style(texts), self.code_digits
        codes = [text for text in texts if text.isdecimal()]
        if style == "numbered" and {len(code) for code in codes} & {5, 6, 7}:
            digits = min(map(len, codes)) - 4
        elif style == "short_codes" and has_two_digit_terms(sorted(set(map(int, codes)))):
            digits = 2
        elif style == "seasons":
            named._check_winter(texts)
        settled = named.model_copy(update={"style": style, "code_digits": digits})
        return settled.grouped(texts) if style == "dates" else settled

    def _style(self, texts: list[str]) -> Style:
        if self.order:
            return "counted"
        if all(re.fullmatch(r"[0-9]{1,4}", text) for text in texts):
            return style_of_numbers(sorted({int(text) for text in texts}), self.per_year)
        spans = [year_span(text) for text in texts]
        could_be_months = not self.terse_years and all(2000 <= span[0] < 2012 for span in spans if span)
        if all(span and not span[1].strip() for span in spans) and not could_be_months:
            return "academic_years"
        styles = [style for style, _ in self.model_copy(update={"day_first": True})._readings(texts)]
        # A code such as 2020S1 is a season of its own where others are named.
        return max(sorted(set(styles)), key=lambda style: (styles.count(style), style == "seasons"), default="seasons")

    def _readings(self, texts: list[str]) -> list[tuple[Style, int]]:
        readings = []
        for text in texts:
            with suppress(ValueError):
                readings.append(self._read(text))
        return readings

    def _check_winter(self, texts: list[str]) -> None:
        """Winter comes first in its year, unless it takes the place of Fall."""
        if any(SPELLINGS.get(letters(fold(name))) == SEASONS["Winter"] for name in self.seasons):
            return
        places = {place for _, place in self._readings([text for text in texts if not year_span(text)])}
        only_two = {place % YEAR // 10 for place in places} == {SEASONS["Winter"], SEASONS["Summer"]}
        # A few plain terms may just happen to include no Fall.
        if only_two and not self.year_is and (len(places) > 3 or any(place % 10 for place in places)):
            raise ValueError(
                "with no Fall, a Winter could begin or end its year. Under [terms.seasons] in the settings, "
                "set `Winter = 9` if Winter 2024 follows Summer 2024, or `Winter = 1` if it comes before"
            )

    def _day_first(self, texts: list[str]) -> bool | None:
        found = [match for text in texts if (match := DATE.fullmatch(text)) and match["first"]]
        orders = {side == "first" for match in found for side in ("first", "second") if int(match[side]) > 12}
        return orders.pop() if self.day_first is None and len(orders) == 1 else self.day_first

    def _counted(self, text: str) -> int:
        order = [fold(label) for label in self.order]
        if text not in order and not (re.fullmatch(r"[0-9]{1,5}", text) and not (order and order[0].isdecimal())):
            raise ValueError("is not in the `order` of terms, nor a term's number")
        year, season = divmod(order.index(text) if text in order else int(text), self.per_year or 1)
        return (year + 1) * YEAR + season

    def _read(self, text: str) -> tuple[Style, int]:
        if match := DATE.fullmatch(text):
            return "dates", self._date(match)
        text = FILLER.sub(" ", spelled_out(text) if self.terse_years or self.style == "academic_years" else text)
        if (span := year_span(text)) and (span[1].strip() or self.style == "academic_years"):
            return self._in_year(*span, "start") if span[1].strip() else ("academic_years", span[0] * YEAR)
        if code := re.fullmatch(r"((?:19|20)[0-9]{2})([0-9]{1,3})", text):
            return "numbered", int(code[1]) * YEAR + int(code[2])
        if year := FULL_YEAR.search(text):
            rest = without(year)
            return self._in_year(int(year[0]), rest, self.year_is) if letters(rest) else ("years", int(year[0]) * YEAR)
        if code := SHORT_NUMBERED.fullmatch(text):
            return "numbered", full_year(int(code[1])) * YEAR + int(code[2])
        if (year := SHORT_YEAR.search(text)) and re.search("[a-z]", text):
            rest = without(year)
            return self._in_year(full_year(int(year[0])), rest, self.year_is)
        raise ValueError(
            "is not a term. Spell it like `Fall 2016` or `2016-1`, or set `order` and `per_year` under [terms]"
        )

    def _in_year(self, year: int, rest: str, year_is: str | None) -> tuple[Style, int]:
        if (season := self._named_season(rest)) is not None:
            if year_is in ("start", "end"):
                year += (season // 10 < self.year_starts) - (year_is == "end")
            return "seasons", year * YEAR + season
        ordinal = re.fullmatch(r"[stq]?([0-9]{1,3})", letters(rest))
        if ordinal or letters(rest) in ORDINALS:
            return "numbered", year * YEAR + (int(ordinal[1]) if ordinal else ORDINALS[letters(rest)])
        raise ValueError("has an unknown season. Give the month in which it starts under [terms.seasons]")

    def _named_season(self, text: str) -> int | None:
        name = letters(text)
        if name in self._months:
            return self._months[name] * 10
        session = re.fullmatch(r"(.+?)([1-4]|i{1,3})", name)
        if session and session[1] in self._months:
            return self._months[session[1]] * 10 + (ORDINALS.get(session[2]) or int(session[2]))
        return None

    def _date(self, match: re.Match[str]) -> int:
        day = parse_date(match, self.day_first)
        years, month = divmod(day.month - 1 + self.month_shifts.get(day.month, 0), MONTHS_A_YEAR)
        return (day.year + years) * YEAR + (month + 1) * 10
