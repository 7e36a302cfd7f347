"""Fit implicit's BPR on the passes in an .npz file, and write its scores and its speed beside it."""

import sys
import time

import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix

data = np.load(sys.argv[1])
passes = csr_matrix((np.ones(len(data["student"]), np.float32), (data["student"], data["course"])), data["shape"])
model = BayesianPersonalizedRanking(factors=32, iterations=20, random_state=0)
started = time.perf_counter()
model.fit(passes, show_progress=False)
seconds = time.perf_counter() - started
np.savez(
    sys.argv[2],
    scores=model.user_factors @ model.item_factors.T,
    seconds=seconds,
)
