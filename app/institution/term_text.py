"""The words and patterns in which terms are written. All of it reads folded text."""

import re

# A named season's place in the year is ten times the month in which it starts, plus its session.
SEASONS = {"Winter": 1, "Spring": 2, "Summer": 6, "Fall": 9}
# The months in which a term of each named season may begin.
STARTS = {1: [11, 12, 1], 2: [1, 2, 3, 4], 6: [5, 6, 7], 9: [8, 9, 10]}
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
SPELLINGS = {
    **dict.fromkeys(["winter", "wi", "win", "wn", "wint"], 1),
    **dict.fromkeys(["spring", "sp", "spr", "sprg"], 2),
    **dict.fromkeys(["summer", "su", "sum", "summ"], 6),
    **dict.fromkeys(["fall", "fa", "fal", "f", "autumn", "au", "aut"], 9),
    **{name.lower()[:length]: month for month, name in enumerate(MONTHS, 1) for length in (3, 4, 9)},
}
GERMAN_SEASONS = {"WS": 10, "SS": 4, "WiSe": 10, "SoSe": 4, "Wintersemester": 10, "Sommersemester": 4}
# SS alone is no sign, since it is also a summer session.
GERMAN = re.compile(r"(?<![a-z])(ws|wise|sose|wintersemester|sommersemester)(?![a-z])")
FILLER = re.compile(r"(?<![a-z])(semester|semestre|sem|term|quarter|session|trimester|ay|fy)(?![a-z])")
FULL_YEAR = re.compile(r"(?:19|20)[0-9]{2}$|^(?:19|20)[0-9]{2}|(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
SHORT_YEAR = re.compile(r"(?<![0-9])[0-9]{2}(?![0-9])")
SHORT_NUMBERED = re.compile(r" *([0-9]{2}) ?[-/. ] ?([1-9]) *")
DATE = re.compile(
    r"(?P<day>[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|(?:19|20)[0-9]{6}"
    r"|(?P<first>[0-9]{1,2})[-/.](?P<second>[0-9]{1,2})[-/.](?:[0-9]{4}|[0-9]{2})"
    r"|[0-9]{1,2}[- ][a-z]{3,9}[- ,]+(?:[0-9]{4}|[0-9]{2})|[a-z]{3,9}\.? [0-9]{1,2}, ?[0-9]{4})([t ][0-9]+:.*)?"
)
ORDINALS = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "first": 1, "second": 2, "third": 3, "1st": 1, "2nd": 2, "3rd": 3}
_SPAN = re.compile(r"(?<![0-9])((?:19|20)[0-9]{2}) ?[-/] ?((?:19|20)?[0-9]{2})(?![0-9])")
_SHORT_SPAN = re.compile(r"(?<![0-9])([0-9]{2}) ?[-/] ?([0-9]{2})(?![0-9])")
# 2026/7 and 202627. One of them alone could as well be a year and a term.
_TERSE_SPAN = re.compile(r"(?<![0-9])((?:19|20)[0-9]{2})(/[0-9]|[0-9]{2})(?![0-9])")
# Two-digit years from this one on are of the last century.
_OLDEST_SHORT_YEAR = 60


def full_year(short: int) -> int:
    return short + (2000 if short < _OLDEST_SHORT_YEAR else 1900)


def year_span(text: str) -> tuple[int, str] | None:
    """The first year of an academic year such as 2018-19 or 18/19, and the rest of the text."""
    span = _SPAN.search(text) or (None if FULL_YEAR.search(text) else _SHORT_SPAN.search(text))
    if not span:
        return None
    first = int(span[1]) if len(span[1]) == 4 else full_year(int(span[1]))
    return (first, without(span)) if int(span[2]) in (first + 1, (first + 1) % 100) else None


def spelled_out(text: str) -> str:
    """With an academic year such as 2026/7 or 202627 written as 2026/2027."""
    span = _TERSE_SPAN.search(text)
    if not span or not str(following := int(span[1]) + 1).endswith(span[2].lstrip("/")):
        return text
    return f"{text[: span.start()]}{span[1]}/{following}{text[span.end() :]}"


def are_terse_spans(texts: list[str]) -> bool:
    """A year and a term can look like one by chance, but not in every term of several years."""
    spans = [year_span(spelled_out(text)) for text in texts]
    terse_years = {span[0] for span, text in zip(spans, texts, strict=True) if span and spelled_out(text) != text}
    return all(spans) and len(terse_years) > 1


def without(match: re.Match[str]) -> str:
    return match.string[: match.start()] + " " + match.string[match.end() :]


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
