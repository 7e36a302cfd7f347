"""Terms that are bare numbers of up to four digits."""

from datetime import date
from itertools import pairwise
from typing import Literal

# From a year's last code to the next year's first, as from 2240 to 2310, is at least this far.
_YEAR_GAP = 40


def style_of_numbers(numbers: list[int], per_year: int | None) -> Literal["years", "counted", "short_codes"]:
    """`numbers` are distinct and in order. Raises ValueError where they do not show how many make a year."""
    gaps = sorted(later - earlier for earlier, later in pairwise(numbers))
    years = numbers[0] >= 1950 and numbers[-1] <= date.today().year + 2
    if years and (not gaps or gaps[len(gaps) // 2] == 1):
        return "years"
    if not years and has_two_digit_terms(numbers):
        return "short_codes"
    if per_year or numbers[0] < 100:
        return "counted"
    endings = len({number % 10 for number in numbers})
    if years or endings >= 8 or (endings == 1 and len(numbers) > 2):
        raise ValueError(
            f"terms such as {numbers[0]} do not show how many make a year. Under [terms] in the settings, set "
            '`style = "years"`; or `style = "short_codes"` if the last digit is the term, with `code_digits = 2` if '
            "the last two are; or `order` and `per_year`"
        )
    return "short_codes"


def has_two_digit_terms(numbers: list[int]) -> bool:
    """As in 2210, 2230, 2310: two digits of the year, then two of the term."""
    years, terms = {number // 100 for number in numbers}, {number % 100 for number in numbers}
    if numbers[0] < 100 or len(years) == len(numbers):
        return False
    year_gaps = [later - earlier for earlier, later in pairwise(numbers) if later // 100 != earlier // 100]
    recurring = len(terms) < len(numbers) and min(year_gaps) >= _YEAR_GAP
    return recurring or all(term % 10 == 0 for term in terms)
