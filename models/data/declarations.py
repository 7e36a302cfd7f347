"""Which majors students had declared, as of any term."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from models.arrays import Array
from models.data.records import TermMajor

# A student's first two majors are an input. This pads the others.
NO_MAJOR = -1
MAJORS_READ = 2


def major_inputs(majors: Sequence[Sequence[str]], index: Mapping[str, int]) -> Array:
    """Students x MAJORS_READ. Majors outside the `index` are left out."""
    padding = [NO_MAJOR] * MAJORS_READ
    known = [([index[major] for major in own if major in index] + padding)[:MAJORS_READ] for own in majors]
    return np.array(known, np.int64).reshape(-1, MAJORS_READ)


class Declarations:
    def __init__(self, by_student: Sequence[Sequence[TermMajor]], index: Mapping[str, int]) -> None:
        keys, majors = [-1], [list[str]()]
        for student, declarations in enumerate(by_student):
            for term, own in groupby(declarations, lambda declaration: declaration.term):
                keys.append((student << 32) + term)
                majors.append([declaration.major for declaration in own])
        self.keys, self.majors = np.array(keys), major_inputs(majors, index)

    def as_of(self, students: Array, terms: Array) -> Array:
        """Students x MAJORS_READ: what each had declared in that term or before it."""
        latest = self.keys.searchsorted((students << 32) + terms, "right") - 1
        is_own = self.keys[latest] >> 32 == students
        return np.asarray(np.where(is_own[:, None], self.majors[latest], NO_MAJOR))
