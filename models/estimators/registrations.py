"""What the registrations so far say about a term. Nothing here is trained or stored: it follows the database."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.data.transcripts import Transcripts

# A course's demand, over what the network expects, has a Gamma prior of this shape and a mean of 1.
DEMAND_SHAPE = 0.5
# A course that runs seldom gets no takers at all where many were expected, so that case has a narrower prior.
RUNNING_SHAPE = 3.0
# The same as the first, for its demand among similar students, over its demand among all.
PEER_SHAPE = 0.3
# Registered students are summarised at so many of them.
MOST_ANCHORS = 32
# How fast a student's weight falls with the cosine between embeddings.
SHARPNESS = 5.0


@dataclass
class Registrations:
    """Registrations are compared with what the network expected of the students who made them."""

    # For each course: log(observed / expected), and the chance that it runs.
    demand: Array
    offered: Array
    centre: Array
    anchors: Array
    # Anchors x courses: log(observed / expected) among the students near each, beyond `demand`.
    peer_demand: Array

    @classmethod
    def observe(
        cls, registered: Transcripts, embedding: Array, chances: Array, offered: Array, counts: Array
    ) -> Registrations:
        """The first three are about a sample of registered students, and `counts` is of all registrations by course.

        `chances` are for courses that run, and `offered` is the prior chance of that.
        """
        posterior, sampled_share = offered, len(registered) / counts.sum()
        # Which courses run, and how a student's registrations would be spread over them, depend on each other.
        for _ in range(2):
            expected = chances * (registered.lengths / np.maximum(chances @ posterior, 1e-6))[:, None]
            total = expected.sum(0) / sampled_share
            none_though_running = offered * (RUNNING_SHAPE / (RUNNING_SHAPE + total)) ** RUNNING_SHAPE
            posterior = np.where(counts > 0, 1, none_though_running / (none_though_running + 1 - offered + 1e-6))
        demand = (counts + DEMAND_SHAPE) / (total + DEMAND_SHAPE)
        centre = embedding.mean(0)
        directions = _directions(embedding, centre)
        anchors = directions[np.linspace(0, len(directions) - 1, min(MOST_ANCHORS, len(directions))).astype(int)]
        nearness = np.exp((anchors @ directions.T - 1) * SHARPNESS)
        observed_near = nearness @ registered.marks(len(counts)).astype(np.float32)
        expected_near = nearness @ expected.astype(np.float32) * demand
        peer_demand = np.log((observed_near + PEER_SHAPE) / (expected_near + PEER_SHAPE)).astype(np.float32)
        return cls(np.log(demand).astype(np.float32), posterior.astype(np.float32), centre, anchors, peer_demand)

    def signals(self, embedding: Array) -> dict[str, Array]:
        """Shifts in log odds."""
        nearness = np.exp(_directions(embedding, self.centre) @ self.anchors.T * (2 * SHARPNESS))
        shares = nearness / nearness.sum(1, keepdims=True)
        return {"demand": self.demand, "peer_demand": shares @ self.peer_demand}


def _directions(embedding: Array, centre: Array) -> Array:
    offsets = embedding - centre
    return np.asarray(offsets / np.sqrt(np.square(offsets).sum(1, keepdims=True) + 1e-12))
