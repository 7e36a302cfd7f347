"""coursecast term"""

from typing import Annotated

from typer import Argument, Option
lazy from sqlalchemy import Connection

from app.cli.console import database
from models.errors import CoursecastError
lazy from app.db.catalogue import read_rules, write_rules
lazy from app.db.connection import reading, writing
lazy from app.db.terms import read_present, term_sizes
lazy from app.institution.rules import Rules
lazy from models.data.records import NO_TERM, YEAR
lazy from models.data.terms import LONGEST_GAP, Present


def term(
    term: Annotated[str | None, Argument(help="The coming term, spelled as in the records.")] = None,
    auto: Annotated[bool, Option("--auto", help="Work it out from the records again.")] = False,
) -> None:
    """Show or set the coming term, which forecasts are for."""
    if term and auto:
        raise CoursecastError("Name a term or pass --auto, not both.")
    with (writing if term or auto else reading)(database()) as connection:
        rules = read_rules(connection)
        if term or auto:
            rules.coming_term = _checked(connection, rules, term) if term else NO_TERM
            rules.registration_term = NO_TERM
            write_rules(connection, rules)
        print(describe_present(read_present(connection), rules))


def describe_present(present: Present, rules: Rules) -> str:
    if not present.coming:
        return "Coming term: none, since the records have no terms"
    label = rules.terms.label
    how = "as set" if present.coming == rules.coming_term else "from the records"
    state = "is running" if present.running else "has its grades"
    return f"Coming term: {label(present.coming)} ({how}); {label(present.latest)} {state}"


def _checked(connection: Connection, rules: Rules, label: str) -> int:
    sizes = term_sizes(connection)
    usual = Present.of(sizes).coming
    if not usual:
        raise CoursecastError("The records have no terms. Import transcripts with terms first.")
    try:
        place = rules.terms.place(label)
    except ValueError as error:
        raise CoursecastError(f"The term {label!r} {error}.") from None
    shown = f"The records show {rules.terms.label(usual)} as the coming term."
    if Present.of(sizes, place).coming != place:
        raise CoursecastError(f"{label} is past: it, or a later term, has its grades. {shown}")
    if place - usual > LONGEST_GAP:
        raise CoursecastError(f"{label} is years ahead. {shown}")
    if place % YEAR not in {stored % YEAR for stored in sizes} | {usual % YEAR} and len(sizes) > 1:
        raise CoursecastError(f"No stored term is in the season of {label}. {shown}")
    return place
