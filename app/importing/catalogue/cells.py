"""The plain cells of a catalogue. Each reader raises ValueError with a phrase that follows the value."""

import re

from app import limits
from app.institution.term_text import FILLER
from app.institution.terms import TermRules
from app.institution.text import MISSING, fold, number

MOST_SEATS = 1_000_000
_YES, _NO = {"yes", "y", "true", "t", "1", "x", "retired", "repeatable"}, {"no", "n", "false", "f", "0", "active"}
_AMOUNT = r"([0-9]+(?:[.,][0-9]+)?)"
_CREDITS = re.compile(
    rf"\(?(?:var\w*\.? ?\(?)?{_AMOUNT}(?:(?: ?(?:-|/|to|or|\.\.) ?|, ){_AMOUNT})* ?(?:cr|unit|hour|hr|ects)?[a-z .]*\)?"
)
_ANY_TERM = MISSING | {"all", "any", "every", "each", "both", "all year", "year round", "all terms", "all semesters"}
_JOINING = {"and", "or", "every", "each", "only", "in", "the", "offered", "terms", "semesters", "quarters", "both"}
# These say how often a course runs in its seasons, and rule none of them out.
_HOW_OFTEN = {"odd", "even", "year", "years", "alternate", "alternating", "other", "numbered", "of", "annually"}


def yes_or_no(text: str) -> bool | None:
    if fold(text) not in _YES | _NO | MISSING:
        raise ValueError("is neither yes nor no")
    return None if fold(text) in MISSING else fold(text) in _YES


def repeatable(text: str) -> bool | None:
    """A number is how many times it may be repeated, and "Yes, up to 6 credits" is a yes."""
    times = number(text)
    return times > 0 if times is not None else bool(re.match(r"yes\b|may be repeated", fold(text))) or yes_or_no(text)


def capacity(text: str) -> int | None:
    """Student systems give 0 for a course with no limit."""
    seats = number(re.sub(r"[,. ](?=[0-9]{3}\b)", "", text))
    if fold(text) in MISSING | {"unlimited", "tba", "tbd"}:
        return None
    if seats is None or not seats.is_integer() or not 0 <= seats <= MOST_SEATS:
        raise ValueError("is not a number of seats. To leave the column out, pass --column capacity=")
    return int(seats) or None


def credits(text: str) -> float | None:
    """Of a range such as 1-4, the least."""
    if fold(text) in MISSING | {"variable", "var", "var.", "v", "varies", "arranged", "arr"}:
        return None
    amounts = _CREDITS.fullmatch(fold(text))
    least = number(amounts[1]) if amounts and number(text) is None else number(text)
    if least is None or not 0 <= least <= limits.MOST_CREDITS:
        raise ValueError("is not a number of credits. To leave the column out, pass --column credits=")
    return least


def seasons(text: str, terms: TermRules) -> tuple[tuple[int, ...], bool]:
    """The seasons in which a course runs, and whether that is all that the text says. Odd words rule nothing out."""
    plain = " ".join(FILLER.sub(" ", fold(text)).split())
    if fold(text) in _ANY_TERM or plain in _ANY_TERM:
        return (), True
    found, others = set[int](), set[str]()
    words = re.findall(r"[^\W_]+", plain)
    while words:
        # A season may be two words, as "Summer II" is.
        length = next((n for n in (2, 1) if _named(" ".join(words[:n]), terms, n)), 0)
        found.update(_named(" ".join(words[:length]), terms, length))
        others.update(() if length else words[:1])
        words = words[length or 1 :]
    if not found and any(_named(word, TermRules(), 1) for word in others):
        raise ValueError(
            f"is not a season of terms such as {terms.example!r}. Give their numbers, or pass --column terms_offered="
        )
    others -= _JOINING
    return tuple(sorted(found)) if others <= _HOW_OFTEN else (), not others


def _named(name: str, terms: TermRules, length: int) -> list[int]:
    if not name or (length > 1 and name[0].isdecimal()):
        return []
    try:
        return terms.seasons_named(name)
    except ValueError:
        return []
