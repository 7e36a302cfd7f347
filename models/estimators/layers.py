"""Sparse input and output for networks whose width is the catalogue."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array

Activation = Literal["relu", "gelu", "tanh", "sigmoid"]
ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}
# A full matrix product does about this many times more arithmetic a second than a sparse one.
DENSE_ADVANTAGE = 40


def sum_rows(table: Tensor, index: Array, offsets: Array, weights: Array) -> Tensor:
    """For each student, the weighted sum of `table` rows: a sparse input times a weight matrix."""
    students = len(offsets) - 1
    if torch.is_grad_enabled() and table.requires_grad and _is_dense(len(index), students, table):
        cells = (np.arange(students) * len(table)).repeat(np.diff(offsets)) + index
        inputs = torch.zeros(students * len(table)).index_add_(0, torch.from_numpy(cells), torch.from_numpy(weights))
        return inputs.view(students, -1) @ table
    indices, starts = torch.from_numpy(index), torch.from_numpy(offsets[:-1])
    return torch.embedding_bag(table, indices, starts, False, 0, False, torch.from_numpy(weights))[0]


def pick_scores(hidden: Tensor, table: Tensor, student: Array, course: Array) -> Tensor:
    """hidden[student] . table[course]."""
    if _is_dense(len(course), len(hidden), table):
        return (hidden @ table.T).view(-1).index_select(0, torch.from_numpy(student * len(table) + course))
    return (pick(hidden, student) * pick(table, course)).sum(1)


def pick(table: Tensor, index: Array) -> Tensor:
    return table.index_select(0, torch.from_numpy(index))


def _is_dense(entries: int, students: int, table: Tensor) -> bool:
    """Whether a batch fills enough of its matrix for a full product to be the cheaper way, gradient included."""
    return entries * DENSE_ADVANTAGE > students * len(table)
