"""What a bad export would do to good records, and so must be confirmed."""

from collections.abc import Mapping
from typing import NamedTuple

from app.institution.terms import TermRules
from models.data.terms import TermSize, stray_terms

# Corrections remove less than this share of what is stored.
CORRECTED_SHARE = 0.05


class Doubt(NamedTuple):
    # A confirmation covers a doubt on the same subject, up to the same number of rows.
    subject: str
    rows: int
    message: str


def large_removal(things: str, removed: int, stored: int) -> list[Doubt]:
    if removed <= CORRECTED_SHARE * stored:
        return []
    return [Doubt(things, removed, f"The snapshot removes {removed:,} of {stored:,} {things}. Is it cut short?")]


def new_strays(before: Mapping[int, TermSize], after: Mapping[int, TermSize], terms: TermRules) -> list[Doubt]:
    """A term that was confirmed once is not asked about again."""
    return [
        Doubt(
            f"stray {term}",
            after[term].rows,
            f"{after[term].rows:,} rows are in {terms.label(term)}, years after the other terms. Is the year mistyped?",
        )
        for term in stray_terms(after)
        if term not in before
    ]
