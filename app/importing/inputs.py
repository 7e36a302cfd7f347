"""The files of one import, opened together, since a named column may be in any of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.importing.fields import Fields, read_fields
from app.importing.forms import CATALOGUE, COMPLETIONS, GRADEBOOK, MAJORS, TRANSCRIPT, Form
from app.importing.headers import header_key
from app.importing.options import Options, listed
from app.importing.sources import open_file
from app.importing.table import SheetError, Source
from models.errors import CoursecastError


@dataclass
class Inputs:
    transcripts: Fields | None = None
    majors: Fields | None = None
    completions: Fields | None = None
    catalogue: Fields | None = None

    @property
    def given(self) -> list[Fields]:
        return [fields for fields in vars(self).values() if fields]


def read_inputs(given: Mapping[str, Path | Source], options: Options, sheets: Sequence[str], limit_mb: int) -> Inputs:
    """`given` is keyed as Inputs is. A sheet is the first file's, or another's where it is given as `majors=NAME`."""
    usual = (GRADEBOOK if options.gradebook else TRANSCRIPT, MAJORS, COMPLETIONS, CATALOGUE)
    forms = [form for form in usual if form.name in given]
    chosen = {forms[0].name: options.sheet}
    for sheet in sheets:
        name, _, own = sheet.partition("=")
        chosen |= {name: own} if own and name in given else {forms[0].name: sheet}
    sources = {}
    for form in forms:
        file, own_options = given[form.name], options.model_copy(update={"sheet": chosen.get(form.name)})
        try:
            sources[form] = open_file(file, own_options, limit_mb) if isinstance(file, Path) else file
        except SheetError as error:
            which = "" if form is forms[0] else f"{form.name}="
            raise CoursecastError(f"{error} Choose one with --sheet {which}NAME.") from None
    read = {form.name: read_fields(source, _for_file(form, sources, options), form) for form, source in sources.items()}
    return Inputs(**read)


def _for_file(form: Form, sources: Mapping[Form, Source], options: Options) -> Options:
    """With the named columns that this file has. One that no file has is left to the first that could, to refuse."""
    columns = {}
    for field, headers in options.named_columns():
        takers = [other for other in sources if field in other.fields]
        holders = [other for other in takers if _has(sources[other], headers)] or takers[:1]
        # A field that is left out of the transcripts may be the very thing that another file is for.
        needed_here = not headers and field in form.required and len(takers) > 1
        if form in holders and not needed_here:
            columns[field] = headers
    return options.model_copy(update={"columns": columns, "column_flags": []})


def _has(source: Source, headers: str | list[str]) -> bool:
    return set(map(header_key, listed(headers))) <= set(map(header_key, source.headers))
