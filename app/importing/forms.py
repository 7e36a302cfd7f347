"""The kinds of file that an import reads, and which of their columns hold what."""

from dataclasses import dataclass, field

from app.importing.headers import Columns, header_key, map_columns, require
from app.importing.options import Field, Options
from app.importing.table import Source


@dataclass(frozen=True, eq=False)
class Form:
    # As the command line calls it.
    name: str
    fields: tuple[Field, ...]
    required: tuple[Field, ...]
    # Headers that mean a field in this form alone, best first.
    own_headers: dict[Field, str] = field(default_factory=dict)


_OF_STUDENT: tuple[Field, ...] = ("student_id", "term", "year", "major", "second_major", "institution")
_OF_COURSE: tuple[Field, ...] = ("course_id", "subject", "number", "title", "department", "credits")
_OF_CATALOGUE: tuple[Field, ...] = (
    "prerequisites", "corequisites", "strict_corequisites", "minimum_grade", "concurrent",
    "terms_offered", "equivalent_to", "retired", "repeatable", "capacity",
)  # fmt: skip
TRANSCRIPT = Form(
    "transcripts", (*_OF_STUDENT, *_OF_COURSE, "grade", "outcome", "section", "attempt"), ("student_id", "grade")
)
GRADEBOOK = Form("transcripts", _OF_STUDENT, ("student_id",))
MAJORS = Form("majors", _OF_STUDENT, ("student_id", "major"), {"term": "effectiveterm termeffective declaredterm"})
COMPLETIONS = Form(
    "completions",
    _OF_STUDENT,
    ("student_id", "term"),
    {
        "term": "degreeterm termdegree graduationterm gradterm completionterm termawarded awardterm termconferred "
        "shrdgmrtermcodegrad graduationdate graddate degreedate dateawarded conferraldate dateconferred completiondate",
        "year": "graduationyear gradyear degreeyear yearawarded",
        "major": "degreemajor shrdgmrmajrcode1",
    },
)
CATALOGUE = Form("catalogue", (*_OF_COURSE, *_OF_CATALOGUE), ())


def columns_of(source: Source, form: Form, options: Options) -> Columns:
    headers, named = source.headers, options.columns
    keys = [header_key(header) for header in headers]
    own: dict[Field, str | list[str]] = {
        name: key for name, usual in form.own_headers.items() for key in reversed(usual.split()) if key in keys
    }
    columns = map_columns(headers, form.fields, own | named, options.preset)
    _choose_course_columns(
        columns, form, {name: keys[chosen[0]] for name, chosen in columns.items() if name not in named}
    )
    if "outcome" in columns and "grade" not in columns:
        columns["grade"] = columns.pop("outcome")
    for name in form.required[:1]:
        require(source.name, columns, name, headers)
    if "course_id" in form.fields and "number" not in columns:
        others = ", or its two parts as subject and number"
        others += ", or pass --gradebook if each course has its own column" if form is TRANSCRIPT else ""
        require(source.name, columns, "course_id", headers, others)
    for name in form.required[1:]:
        if not (name == "term" and "year" in columns):
            require(source.name, columns, name, headers)
    return columns


def _choose_course_columns(columns: Columns, form: Form, guessed: dict[Field, str]) -> None:
    """`guessed` are the headers of the fields that the user did not name."""
    has_id = guessed.get("course_id") in ("courseid", "coursecode", "modulecode", "unitcode")
    if has_id and guessed.get("number") == "number" and guessed.get("subject") != "prefix":
        # A bare "#" or "Number" may only count the rows.
        del columns["number"]
    if "subject" in columns and "number" in columns and ("course_id" in guessed or "course_id" not in columns):
        # Beside a subject and a number, a course id is the system's own key, which advisers do not know.
        key = columns.pop("course_id", None)
        if key and form is CATALOGUE:
            columns["key"] = key
    elif "course_id" in columns or "department" not in columns:
        columns.pop("number", None)
