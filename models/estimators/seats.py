"""How far the seats taken in a course may fall from those expected, as random draws."""

import numpy as np

from models.arrays import Array

# A course that runs gets a Poisson count, whose mean has a Gamma distribution with at most this relative spread.
DISPERSION = 0.3
# The spreads to choose from where last year's figure is all there is to go by. Short records get the widest.
BASE_DISPERSIONS = (0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8)
# The choice goes by so many years' changes in enrolment, of which it needs so many.
STEADY_YEARS, FEWEST_CHANGES = 3, 50
RANGE = (0.1, 0.9)
# The relative spread of a whole term's places, around what its students usually take.
TERM_SIZE_SPREAD = 0.2
DRAWS = 400


def counts_around(means: Array, dispersion: float, rng: np.random.Generator) -> Array:
    return np.asarray(rng.poisson(means * rng.gamma(dispersion**-2, dispersion**2, means.shape)))


def share_with_room(to_come: float, registered: float, usual: float, rng: np.random.Generator) -> Array:
    """For each draw, the share of the places `to_come` that fit into a term of about the `usual` size.

    A student's own chances cannot show that registration is over. The total can, and the more so the nearer it is.
    """
    size = usual * rng.lognormal(0, TERM_SIZE_SPREAD, DRAWS)
    fitting = ((size - registered) / max(to_come, 1)).clip(0, 1)
    return np.asarray(1 - min(registered / max(usual, 1), 1) * (1 - fitting))


def yearly_dispersion(counts: Array, rng: np.random.Generator) -> float:
    """`counts` has courses' seats in one year, and in the next.

    The least dispersion whose ranges around the first held enough of the courses, and enough of their seats.
    """
    before, after = counts[:, counts[0] > 0]
    sizes, size = np.unique(before, return_inverse=True)
    for dispersion in BASE_DISPERSIONS if len(before) >= FEWEST_CHANGES else ():
        draws = counts_around(np.tile(sizes, (DRAWS, 1)), dispersion, rng)
        low, high = np.quantile(draws, RANGE, axis=0, method="nearest")[:, size]
        held = (low <= after) & (after <= high)
        if min(held.mean(), np.average(held, weights=before)) >= RANGE[1] - RANGE[0]:
            return dispersion
    return BASE_DISPERSIONS[-1]
