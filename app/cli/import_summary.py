"""What an import understood, for the analyst to check."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from statistics import median_high

from app.cli.console import print_table, say
from app.cli.term import describe_present
from app.importing.fields import Fields
from app.importing.renumbering import Renumbering
from app.importing.summary import Summary
from app.institution.text import number
from app.spreadsheet import as_text
from models.data.records import YEAR


def print_summary(given: Sequence[Fields], summary: Summary, pending: bool) -> None:
    for fields in given:
        preset = f" (preset {fields.options.preset})" if fields.options.preset else ""
        print(f"Read {fields.source.name}{preset}")
        print("  Columns:", ", ".join(f"{name} = {' + '.join(map(repr, own))}" for name, own in fields.used.items()))
        if fields.ignored:
            print("  Ignored columns:", ", ".join(map(repr, fields.ignored)))
        if lines := sorted(fields.source.captions):
            print(f"  Passed over {len(lines):,} headings or totals, on lines {', '.join(map(str, lines[:10]))}")
    if changes := summary.changes:
        print(f"Students: {summary.students:,}\nCourses: {summary.courses:,}\nTerms: {_terms(summary)}")
        print(f"Scale: {summary.rules.grading.scale}\n")
        print_table(["grade", "meaning", "points", "rows"], _grades(summary))
        counts = [f"{changes.added:,} added", f"{changes.changed:,} changed", f"{changes.unchanged:,} unchanged"]
        counts += [f"{changes.removed:,} removed"] if changes.removed else []
        print(f"\nRows{', if applied' if pending else ''}: {', '.join(counts)}")
    for note in summary.notes:
        print(note)
    if summary.present.coming:
        print(describe_present(summary.present, summary.rules))
    for doubt in summary.doubts:
        print(f"Check: {doubt.message}")


def offer_renumberings(summary: Summary, dry_run: bool) -> None:
    if not summary.renumberings:
        return None
    print(f"{len(summary.renumberings):,} courses look renumbered: the same title, one code ending as another starts.")
    if dry_run:
        return None
    text, label = io.StringIO(), summary.rules.terms.label
    rows = [[*map(as_text, found[:3]), label(found[3]), label(found[4])] for found in summary.renumberings]
    csv.writer(text, lineterminator="\n").writerows([Renumbering._fields, *rows])
    content = text.getvalue().encode("utf-8-sig")
    # A file that is already there may have been edited.
    names = (Path(f"renumberings-{n}.csv" if n > 1 else "renumberings.csv") for n in count(1))
    path = next(name for name in names if not name.exists() or name.read_bytes() == content)
    try:
        path.write_bytes(content)
    except OSError as error:
        return say(f"Could not write {path}: {error.strerror}.")
    return print(f"Check {path}, then accept it with `coursecast import --catalogue {path}`.")


def _terms(summary: Summary) -> str:
    terms = summary.terms
    if not terms:
        return "none, so only grades and passes can be learned"
    years = Counter(summary.rules.terms.place(term) // YEAR for term in terms)
    shown = terms if len(terms) <= 60 else [*terms[:30], "...", *terms[-30:]]
    usual = median_high(years[year] for year in years.elements())
    return f"{len(terms)}, mostly {usual} a year, in this order: {', '.join(shown)}"


def _grades(summary: Summary) -> list[tuple[str, str, str, str]]:
    """Each code on a line, and plain numbers as one range for those that pass and one for those that fail."""
    rows: list[tuple[str, str, str, str]] = []
    numbers: dict[str, list[tuple[float, int]]] = {}
    for grade, status, points, rows_with in sorted(summary.grades, key=lambda counted: counted[:2]):
        if points is not None and points == number(grade.removesuffix("%")):
            numbers.setdefault(status, []).append((points, rows_with))
        else:
            rows.append((grade or "(blank)", status, "" if points is None else f"{points:g}", f"{rows_with:,}"))
    for meaning, found in numbers.items():
        span = f"{min(found)[0]:g} to {max(found)[0]:g}"
        rows.insert(0, (span, meaning, span, f"{sum(rows_with for _, rows_with in found):,}"))
    return rows
