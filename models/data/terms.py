"""Where an institution stands in its year, as its enrolments show."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from models.data.records import NO_TERM, YEAR

# A season with less than this share of the busiest one's rows, such as a summer session, is not a main term.
MAIN_SHARE = 0.4
# A term without grades is still being registered for until it has this share of its usual rows.
FULL_SHARE = 0.8
# One that has begun is half loaded below this share. Terms can shrink a good deal by themselves.
LOADED_SHARE = 0.7
# A term with less than this share of its usual rows has only a few early ones, whatever their grades.
BEGUN_SHARE = 0.15
# A term this long after the one before it, with few rows from there on, is a mistyped year.
LONGEST_GAP = 2 * YEAR
STRAY_SHARE = 0.2
# Once this share of a term's rows has a result, if only a withdrawal, its classes have started.
STARTED_SHARE = 0.01
# Below this share of the usual number, a term's results or degrees are still being posted.
POSTED_SHARE = 0.8


class TermSize(NamedTuple):
    rows: int
    # Those that are no longer in progress.
    finished: int

    @property
    def is_graded(self) -> bool:
        return 2 * self.finished >= self.rows


@dataclass(frozen=True)
class Present:
    """With no terms in the records, every term here is NO_TERM."""

    # The term that forecasts are for. Students may have registered for it.
    coming: int = NO_TERM
    # The main term before it, running or over.
    latest: int = NO_TERM
    # Whether `latest` is still without its grades.
    running: bool = False
    # The last main term whose enrolments are all there. It is `latest`, unless that is half loaded.
    last_full: int = NO_TERM
    main_seasons: tuple[int, ...] = ()
    strays: tuple[int, ...] = ()
    # Terms such as Freshman and Senior order each student's courses, but do not say who is enrolled now.
    by_class_level: bool = False

    @classmethod
    def of(cls, sizes: Mapping[int, TermSize], coming: int = NO_TERM) -> Self:
        """`coming` is the operator's choice. It holds until that term has its grades."""
        strays = stray_terms(sizes)
        sizes = {term: sizes[term] for term in sorted(sizes) if term != NO_TERM and term not in strays}
        if not sizes:
            return cls()
        seasons = _main_seasons(sizes)
        main = [term for term in sizes if term % YEAR in seasons]
        fullness = {term: sizes[term].rows / _usual_rows(term, main, sizes) for term in main}
        begun = [term for term in main if fullness[term] >= BEGUN_SHARE]
        graded = [term for term in begun if sizes[term].is_graded]
        if coming <= max(graded, default=NO_TERM):
            ungraded = [term for term in begun if term > max(graded, default=NO_TERM)]
            is_waiting = ungraded and _is_being_graded(graded, sizes) and not has_started(ungraded[0], sizes, seasons)
            coming = ungraded[0] if is_waiting else _coming(graded, ungraded, fullness, seasons)
        past = [term for term in begun if term < coming] or [min(sizes)]
        latest = past[-1]
        last_full = latest if fullness.get(latest, 1) >= LOADED_SHARE else past[max(len(past) - 2, 0)]
        return cls(coming, latest, latest not in graded, last_full, seasons, strays)

    def after(self, term: int) -> int:
        return next_term(term, self.main_seasons)

    def registration_term(self, sizes: Mapping[int, TermSize]) -> int:
        """The coming term, if more than a few have registered for it."""
        if self.coming not in sizes or self.latest not in sizes:
            return NO_TERM
        return self.coming if sizes[self.coming].rows >= BEGUN_SHARE * sizes[self.latest].rows else NO_TERM


def has_started(term: int, sizes: Mapping[int, TermSize], seasons: tuple[int, ...]) -> bool:
    """Counts alone cannot tell a fully registered term from a running one. Results, or the next one's rows, can.

    A summer's rows cannot: registration for it often opens with spring's.
    """
    if term not in sizes:
        return True
    since = {own: sizes[own] for own in sizes.keys() - stray_terms(sizes) if own >= term}
    signs = sum(size.rows if own > term and own % YEAR in seasons else size.finished for own, size in since.items())
    return signs >= STARTED_SHARE * sizes[term].rows


def next_term(term: int, seasons: tuple[int, ...]) -> int:
    """The first term later than `term` in one of `seasons`."""
    if not seasons:
        return NO_TERM
    year = term - term % YEAR
    return next((year + season for season in seasons if year + season > term), year + YEAR + seasons[0])


def stray_terms(sizes: Mapping[int, TermSize]) -> tuple[int, ...]:
    """Terms that lie years after all the others."""
    terms = sorted(term for term in sizes if term != NO_TERM)
    total = sum(sizes[term].rows for term in terms)
    for place in range(1, len(terms)):
        after_gap = terms[place] - terms[place - 1] > LONGEST_GAP
        if after_gap and sum(sizes[term].rows for term in terms[place:]) < STRAY_SHARE * total:
            return tuple(terms[place:])
    return ()


def _main_seasons(sizes: Mapping[int, TermSize]) -> tuple[int, ...]:
    """Those with a large term this year or last. In longer records, one large term alone was an exception."""
    largest = max(size.rows for size in sizes.values())
    last = max(term for term, size in sizes.items() if size.rows >= BEGUN_SHARE * largest)
    so_far = {term: size.rows for term, size in sizes.items() if term <= last}
    lately, earlier = _large_terms(so_far, last // YEAR), _large_terms(so_far, last // YEAR - 2)
    times = Counter(term % YEAR for term in lately + earlier)
    seasons = {term % YEAR for term in lately}
    if len(seasons) == 1 and last - min(sizes) < YEAR and not sizes[last].finished:
        # After a first term, what students are registering for is the next main one.
        seasons.add(last % YEAR)
    recurring = {season for season in seasons if times[season] > 1}
    is_long = len({term // YEAR for term in earlier}) == 2
    return _still_held(recurring if recurring and is_long else seasons, sizes, last)


def _large_terms(rows: Mapping[int, int], year: int) -> list[int]:
    """Of this year and the one before. A term from before a merger goes by those of its own time."""
    own = [term for term in rows if year - 1 <= term // YEAR <= year]
    busiest = max((rows[term] for term in own), default=0)

    def was_full(term: int) -> bool:
        year_before = [rows[other] for other in rows if term - YEAR <= other < term]
        return term - YEAR in rows and rows[term] >= max(LOADED_SHARE * max(year_before), BEGUN_SHARE * busiest)

    return [term for term in own if rows[term] >= MAIN_SHARE * busiest or was_full(term)]


def _still_held(seasons: set[int], sizes: Mapping[int, TermSize], last: int) -> tuple[int, ...]:
    """A season that was passed over has been abolished, as Winter is in a move to semesters.

    Where that would leave one season alone, it is likelier that the records lack a term.
    """
    main = {term: size for term, size in sizes.items() if term % YEAR in seasons}
    latest = max((term for term, size in main.items() if term <= last and size.is_graded), default=min(main))
    fewest_rows = BEGUN_SHARE * main[latest].rows
    held = {term % YEAR for term in main if term > latest or (term > latest - YEAR and main[term].rows >= fewest_rows)}
    return tuple(sorted(held if len(held) > 1 else seasons))


def _usual_rows(term: int, main: list[int], sizes: Mapping[int, TermSize]) -> int:
    """The smallest main term of the year before, so that a lighter season or a slow decline still counts as full."""
    earlier = [other for other in main if other < term]
    recent = [other for other in earlier if other >= term - YEAR] or earlier[-1:] or [term]
    largest = max(sizes[other].rows for other in recent)
    return min(sizes[other].rows for other in recent if sizes[other].rows >= MAIN_SHARE * largest)


def _is_being_graded(graded: list[int], sizes: Mapping[int, TermSize]) -> bool:
    """Whether the last of these terms lacks many more results than the one before it."""
    shares = [sizes[term].finished / sizes[term].rows for term in graded[-2:]]
    return len(shares) == 2 and shares[1] < POSTED_SHARE * shares[0]


def _coming(graded: list[int], ungraded: list[int], fullness: Mapping[int, float], seasons: tuple[int, ...]) -> int:
    """Of terms without grades, the last is being registered for, unless it is the only one and is full."""
    if not ungraded:
        return next_term(graded[-1], seasons)
    is_running = not graded or (len(ungraded) > 1 and fullness[ungraded[0]] >= LOADED_SHARE)
    for term in ungraded[1:] if is_running else ungraded:
        if fullness[term] < FULL_SHARE:
            return term
    return ungraded[-1] if len(ungraded) > 1 and graded else next_term(ungraded[-1], seasons)
