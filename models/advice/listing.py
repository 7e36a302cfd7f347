"""Answers for many students, held by column until they are sent."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import torch

from models.arrays import Array

Item = dict[str, Any]


@dataclass
class Listing:
    """Entries sorted by student. `index` is each entry's course or major."""

    student: Array
    index: Array
    columns: dict[str, Array]

    def with_columns(self, **columns: Array) -> Listing:
        return Listing(self.student, self.index, self.columns | columns)

    def where(self, keep: Array) -> Listing:
        return Listing(self.student[keep], self.index[keep], {name: c[keep] for name, c in self.columns.items()})

    def by_falling(self, values: Array) -> Listing:
        return self.where(np.lexsort((-values, self.student)))

    def items(self, students: int) -> list[list[Item]]:
        lists: list[list[Item]] = [[] for _ in range(students)]
        names, columns = list(self.columns), [column.tolist() for column in self.columns.values()]
        entries = map(dict, map(zip, repeat(names), zip(*columns, strict=True)))
        for student, entry in zip(self.student.tolist(), entries, strict=True):
            lists[student].append(entry)
        return lists


def top(scores: Array, limit: int) -> tuple[Array, Array, Array]:
    """The student, column and score of each student's best `limit` scores. A negative score is never listed."""
    best, columns = (side.numpy() for side in torch.from_numpy(scores).topk(min(limit, scores.shape[1])))
    listed = best >= 0
    return listed.nonzero()[0], columns[listed], best[listed]


def rounded(values: Array, places: int) -> Array:
    """Drops the digits that single precision makes up."""
    return values.astype(np.float64).round(places)
