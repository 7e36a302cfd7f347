"""Array types and the few group operations that ragged rows need."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def sum_by(group: Array, values: Array, size: int) -> Array:
    return np.bincount(group, values, size).astype(np.float32)


def runs(starts: Array, lengths: Array) -> Array:
    """The ranges start..start+length, one after another."""
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths))


def changes(values: Array) -> Array:
    """True where a value differs from the one before it, and at the start."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def sample(count: int, most: int, rng: np.random.Generator) -> Array:
    """All positions below `count`, or `most` of them at random, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def log_odds(probability: Array) -> Array:
    inside = np.clip(probability, 1e-7, 1 - 1e-6)
    return np.asarray(np.log(inside / (1 - inside)))


def sigmoid(log_odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def quantile_by(group: Array, values: Array, share: float, size: int, otherwise: int) -> Array:
    """A quantile of each group's `values`, which are whole numbers from 0 to 2**32."""
    ordered = np.append(np.sort((group << 32) + values) & 0xFFFFFFFF, 0)
    counts = np.bincount(group, minlength=size)
    places = np.cumsum(counts) - counts + (share * np.maximum(counts - 1, 0)).astype(int)
    return np.asarray(np.where(counts > 0, ordered[places], otherwise))


def moved(values: Array, destinations: Mapping[int, int]) -> Array:
    """With some columns emptied into others. No destination may be emptied itself."""
    sources, result = list(destinations), values.copy()
    np.add.at(result.T, list(destinations.values()), values.T[sources])
    result.T[sources] = 0
    return result
