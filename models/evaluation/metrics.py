"""Measures of quality on held-out rows."""

import numpy as np

from models.arrays import Array, changes

Series = tuple[list[float], list[float]]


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
    full = size >= 10
    curve = (stated[full] / size[full]).tolist(), (observed[full] / size[full]).tolist()
    return float(np.abs(stated - observed).sum() / size.sum()), curve


def means_by(group: Array, values: Array) -> Series:
    size = np.bincount(group)
    full = np.flatnonzero(size >= 10)
    return full.astype(float).tolist(), (np.bincount(group, values)[full] / size[full]).tolist()


def false_positives(scores: Array, taken: Array, misses: list[float]) -> list[float]:
    """The share of untaken courses above the one threshold that misses each share of the taken ones."""
    untaken = scores[~taken]
    return [float((untaken >= cut).sum() / max(len(untaken), 1)) for cut in np.quantile(scores[taken], misses)]


def clearly_worse(student: Array, loss: Array, base_loss: Array) -> bool:
    """Worse than the base by over 5% and by over three standard errors, with each student's rows taken together."""
    excess = np.bincount(np.unique(student, return_inverse=True)[1], loss - base_loss)
    return bool(excess.sum() > max(0.05 * base_loss.sum(), 3 * excess.std() * np.sqrt(len(excess))))
