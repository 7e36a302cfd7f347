"""Everything that training reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from models.data.calendar import Calendar
from models.data.records import Course, Record, Scale
from models.data.transcripts import Transcripts, by_column, concatenate, encode
from models.data.vocabulary import Vocabulary
from models.errors import UnsupportedError


@dataclass
class Dataset:
    rows: Transcripts
    vocabulary: Vocabulary
    calendar: Calendar
    scale: Scale
    # Both by student index. Ids serve only to match a file of groups, and are never stored with a model.
    student_ids: list[str]
    recorded_majors: list[Sequence[str]]


def build_dataset(
    chunks: Iterable[Mapping[str, Record]],
    taken_ids: Iterable[str],
    catalogue: Mapping[str, Course],
    majors: Mapping[str, Sequence[str]],
    scale: Scale,
) -> Dataset:
    """`chunks` map student ids to records; one is held at a time."""
    vocabulary = Vocabulary.build(taken_ids, catalogue)
    if not len(vocabulary):
        raise UnsupportedError("There are no transcripts yet. Run `coursecast import FILE` first.")
    student_ids: list[str] = []
    parts = []
    for chunk in chunks:
        student_ids += chunk
        parts.append(encode(by_column(list(chunk.values())), vocabulary, scale))
    rows = concatenate(parts)
    recorded = [majors.get(student_id, ()) for student_id in student_ids]
    return Dataset(rows, vocabulary, Calendar.build(rows.term), scale, student_ids, recorded)
