"""What a bad export would do to good records, and so must be confirmed."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from app.db.merge import DROPPED_SHARE, Changes, TermChanges
from app.institution.term_text import SEASONS
from app.institution.terms import TermRules
from models.data.records import YEAR, Scale
from models.data.terms import TermSize, stray_terms

# Corrections remove or blank less than this share of final results, or else only a few rows.
CORRECTED_SHARE = 0.05
FEW_RESULTS = 5
# Changes of grade touch less than this share of a term's results. Like drops, they may also touch one class.
REGRADED_SHARE = 0.25
ONE_CLASS = 20
# So many graduates cannot all have taken a degree in a major that they never declared.
SEVERAL_GRADUATES = 10
# No institution fails this share of its grades.
MOSTLY = 0.75
# The order of the seasons goes by the latest years, and must be clearly wrong.
YEARS_COMPARED, SWAPPED_RATIO = 4, 1.1


class Doubt(NamedTuple):
    # A confirmation covers a doubt on the same subject, up to the same number of rows.
    subject: str
    rows: int
    message: str


def large_removal(things: str, removed: int, stored: int) -> list[Doubt]:
    if removed <= CORRECTED_SHARE * stored:
        return []
    return [Doubt(things, removed, f"The snapshot removes {removed:,} of {stored:,} {things}. Is it cut short?")]


def lost_results(changes: Changes, before: Mapping[int, TermSize], terms: TermRules, regraded: bool) -> list[Doubt]:
    """Final results rarely change, so each term's are guarded. `regraded` means that the scale or its codes changed."""
    doubts = []
    for term in sorted(changes.terms.keys() & before.keys()):
        doubts += _of_term(terms.label(term) or "the records", changes.terms[term], before[term], regraded)
    removed = sum(own.removed for own in changes.terms.values())
    doubts += large_removal("results", removed, max(sum(size.finished for size in before.values()), removed))
    # A file of a few students is a small part of every term.
    blanked = sum(own.blanked for own in changes.terms.values())
    if blanked > max(FEW_RESULTS, changes.unchanged):
        doubts.append(Doubt("blanked", blanked, f"{blanked:,} results would be in progress again. Are grades missing?"))
    return doubts


def new_strays(before: Mapping[int, TermSize], after: Mapping[int, TermSize], terms: TermRules) -> list[Doubt]:
    """A term that was confirmed once is not asked about again."""
    question = "years after the other terms. Is the year mistyped?"
    return [
        Doubt(f"stray {term}", after[term].rows, f"{after[term].rows:,} rows are in {terms.label(term)}, {question}")
        for term in stray_terms(after)
        if term not in before
    ]


def certificates(before: Sequence[str], after: Sequence[str]) -> list[Doubt]:
    """Each holds the majors whose graduates mostly studied on."""
    question = "Is it a certificate on the way to a degree? Leave those out, or their holders count as graduates."
    return [
        Doubt(f"award {major}", 1, f"Most who completed {major or 'a degree'!r} studied on within a year. {question}")
        for major in after
        if major not in before
    ]


def majors_years_ahead(before: int, after: int, label: str | None) -> list[Doubt]:
    """Each counts the majors and degrees dated after the term `label`. Such a major would count as today's."""
    message = f"{after:,} majors or degrees are dated after {label}, years from now. Is the year mistyped?"
    return [Doubt("majors ahead", after, message)] if after > before else []


def other_scales(
    rows: pd.DataFrame, scale: Scale, before: Mapping[int, TermSize], after: Mapping[int, TermSize], terms: TermRules
) -> list[Doubt]:
    """A term that was confirmed once is not asked about again."""
    passing = rows.points.isin([points for points in rows.points.unique() if scale.passes(points)])
    with_a_pass = pd.unique(rows.term_order.to_numpy()[passing])
    others, doubts = rows.loc[~rows.term_order.isin(with_a_pass), ["term_order", "points"]], []
    for term in others.term_order.unique().tolist():
        points = others.points[others.term_order == term]
        # The first results to come in can all be fails.
        is_graded = term in after and points.count() > max(ONE_CLASS, after[term].rows / 2)
        if is_graded and points.nunique() > 2 and not (term in before and before[term].is_graded):
            message = (
                f"None of {points.count():,} grades in {terms.label(term) or 'the file'} reaches the pass mark of the "
                f"scale {scale}. Are they on another scale?"
            )
            doubts.append(Doubt(f"scale {term}", points.count(), message))
    return doubts


def mostly_fails(rows: pd.DataFrame, scale: Scale) -> list[Doubt]:
    """Where only the fails have points, or points only say right or wrong, the scale is not in doubt."""
    failed = int(((rows.status == "failed") & rows.points.notna()).sum())
    graded = int(rows.status.isin(["passed", "failed"]).sum())
    if scale.letters or failed <= max(MOSTLY * graded, ONE_CLASS) or rows.points.nunique() <= 2:
        return []
    message = (
        f"{failed:,} of {graded:,} grades fail on the scale {scale}. It is written WORST..BEST: "
        f"is it {scale.best:g}..{scale.worst:g}, or is the pass mark another?"
    )
    return [Doubt("mostly fails", failed, message)]


def seasons_out_of_order(rows: pd.DataFrame, before: Collection[int], in_file: Collection[int]) -> list[Doubt]:
    """Neighbouring terms share the most students. A term that was confirmed once is not asked about again."""
    spring, fall = SEASONS["Spring"] * 10, SEASONS["Fall"] * 10
    years = [term - fall for term in sorted(in_file) if term % YEAR == fall]
    whole = [year for year in years if {year + spring, year + YEAR + spring, year + YEAR + fall} <= set(in_file)]
    whole = whole[-YEARS_COMPARED:]
    if not whole or whole[-1] + YEAR + fall in before:
        return []

    def shared(earlier: int, later: int) -> int:
        one, other = (rows.student_id[rows.term_order == term].unique() for term in (earlier, later))
        return len(set(one) & set(other))

    as_read = sum(shared(year + fall, year + YEAR + spring) for year in whole)
    swapped = sum(shared(year + spring, year + YEAR + fall) for year in whole)
    message = (
        "More students go on from a Spring to next year's Fall than from a Fall to next year's Spring. Does Fall come "
        "first in its year? South of the equator, set `Autumn = 3` and `Spring = 8` under [terms.seasons]. "
        'If the years are academic ones, set `year_is` to "start" or "end" under [terms].'
    )
    return [Doubt("seasons", 1, message)] if swapped > max(SWAPPED_RATIO * as_read, ONE_CLASS) else []


def sessions_beside_terms(
    before: Mapping[int, TermSize], after: Mapping[int, TermSize], terms: TermRules
) -> list[Doubt]:
    """As short terms of their own, Fall I and Fall II would look like breaks, and not like registrations for Fall."""

    def sessions(sizes: Mapping[int, TermSize]) -> list[int]:
        in_long_season = [term for term in sizes if term % YEAR // 10 in (SEASONS["Spring"], SEASONS["Fall"])]
        return sorted(term for term in in_long_season if term % 10 and term - term % 10 in sizes)

    if sessions(before) or not (found := sessions(after)):
        return []
    message = (
        f"{terms.label(found[0])} would be a term of its own, beside {terms.label(found[0] - found[0] % 10)}, and its "
        "students would seem to be away. If it is a part of that term, export it under that term's name."
    )
    return [Doubt("sessions", 1, message)]


def lost_zeros(kind: str, twins: Mapping[str, str]) -> list[Doubt]:
    if not twins:
        return []
    new, stored = next(iter(twins.items()))
    message = (
        f"{len(twins):,} new {kind} ids differ from stored ones only in leading zeros, as {new!r} does from "
        f"{stored!r}, and would be other {kind}s. Was that column exported as numbers rather than text?"
    )
    return [Doubt(f"{kind} zeros", len(twins), message)]


def majors_named_apart(before: Sequence[tuple[str, str]], after: Sequence[tuple[str, str]]) -> list[Doubt]:
    """Each holds graduates' degrees with the other majors that they declared. It is asked about only once."""
    if not len(before) < SEVERAL_GRADUATES <= len(after):
        return []
    degree, declared = after[0]
    message = (
        f"No degree is in a major that its holder declared: one who declared {declared!r} has a degree in {degree!r}. "
        "Each major would count as two. Does one file have codes, and the other names?"
    )
    return [Doubt("major names", 1, message)]


def _of_term(label: str, own: TermChanges, size: TermSize, regraded: bool) -> list[Doubt]:
    def many(lost: int) -> bool:
        return lost > max(CORRECTED_SHARE * size.finished, FEW_RESULTS) or lost >= size.finished > 1

    results, shrunk = f"of {size.finished:,} results in {label}", own.dropped - own.added
    found = []
    if many(own.blanked) and not regraded:
        found.append(("blanked", own.blanked, f"{results} would be in progress again. Are grades missing?"))
    if many(own.removed):
        found.append(("removed", own.removed, f"{results} would be removed. Is the export cut short?"))
    if own.altered > max(REGRADED_SHARE * size.finished, ONE_CLASS) and not regraded:
        found.append(("altered", own.altered, f"{results} would change. Is it the right column?"))
    if shrunk > max(DROPPED_SHARE * size.rows, ONE_CLASS):
        found.append(("dropped", shrunk, f"of {size.rows:,} rows in {label} would go. Is the export cut short?"))
    return [Doubt(f"{kind} {label}", rows, f"{rows:,} {rest}") for kind, rows, rest in found]
