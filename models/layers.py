"""Sparse input and output for networks whose width is the catalogue."""

import torch
from torch import Tensor

from models.arrays import Array


def sum_rows(table: Tensor, index: Array, offsets: Array, weights: Array) -> Tensor:
    """For each student, the weighted sum of `table` rows: a sparse input times a weight matrix."""
    indices, starts = torch.from_numpy(index), torch.from_numpy(offsets[:-1])
    return torch.embedding_bag(table, indices, starts, False, 0, False, torch.from_numpy(weights))[0]


def pick_scores(hidden: Tensor, table: Tensor, student: Array, course: Array) -> Tensor:
    """hidden[student] . table[course], by a full matrix product wherever that is the cheaper way."""
    if len(course) * 40 > len(hidden) * len(table):
        return (hidden @ table.T).view(-1).index_select(0, torch.from_numpy(student * len(table) + course))
    return (pick(hidden, student) * pick(table, course)).sum(1)


def pick(table: Tensor, index: Array) -> Tensor:
    return table.index_select(0, torch.from_numpy(index))
