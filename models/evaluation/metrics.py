"""Measures of quality on held-out rows."""

import numpy as np

from models.arrays import Array, changes

Series = tuple[list[float], list[float]]
# A point on a curve needs so many questions behind it.
FEWEST_PER_POINT = 10


def student_auc(student: Array, labels: Array, scores: Array) -> float | None:
    """The mean, over students with a pass and a fail, of the chance that the pass scores higher. Ties count half."""
    order = np.lexsort((scores, student))
    student, labels, scores = student[order], labels[order], scores[order]
    place = np.arange(1, len(order) + 1) - student.searchsorted(student)
    tie = np.cumsum(changes(student) | changes(scores)) - 1
    rank = (np.bincount(tie, place) / np.bincount(tie))[tie]
    passes, fails = np.bincount(student, labels), np.bincount(student, 1 - labels)
    wins, both = np.bincount(student, rank * labels) - passes * (passes + 1) / 2, passes * fails > 0
    return float((wins[both] / (passes * fails)[both]).mean()) if both.any() else None


def calibration(probability: Array, happened: Array) -> tuple[float, Series]:
    """Expected calibration error over ten equal bins, and the stated against the observed rate in the fuller bins."""
    bins = np.minimum(probability * 10, 9).astype(int)
    size, stated, observed = np.bincount(bins), np.bincount(bins, probability), np.bincount(bins, happened)
    full = size >= FEWEST_PER_POINT
    curve = (stated[full] / size[full]).tolist(), (observed[full] / size[full]).tolist()
    return float(np.abs(stated - observed).sum() / size.sum()), curve


def means_by(group: Array, values: Array) -> Series:
    size = np.bincount(group)
    full = np.flatnonzero(size >= FEWEST_PER_POINT)
    return full.astype(float).tolist(), (np.bincount(group, values)[full] / size[full]).tolist()


def false_positives(scores: Array, taken: Array, misses: list[float]) -> list[float]:
    """The share of untaken courses above the one threshold that misses each share of the taken ones."""
    untaken = scores[~taken]
    return [float((untaken >= cut).sum() / max(len(untaken), 1)) for cut in np.quantile(scores[taken], misses)]


def auc(labels: Array, scores: Array) -> float | None:
    return student_auc(np.zeros(len(labels), np.int64), labels, scores)


def ratio_of_sums(student: Array, top: Array, bottom: Array) -> tuple[float, float]:
    """sum(top) / sum(bottom) and its standard error, with each student's rows taken together."""
    group = np.unique(student, return_inverse=True)[1]
    tops, bottoms = np.bincount(group, top), np.bincount(group, bottom)
    total = max(bottoms.sum(), 1e-12)
    ratio = tops.sum() / total
    return float(ratio), float(np.sqrt(np.square(tops - ratio * bottoms).sum()) / total)


def gain_over(student: Array, loss: Array, base_loss: Array) -> tuple[float, float]:
    """The share of the base's loss that is saved, and its standard error."""
    return ratio_of_sums(student, base_loss - loss, np.maximum(base_loss, loss * (base_loss.sum() == 0)))
