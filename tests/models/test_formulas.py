"""Losses, samplers and measures against their definitions."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.data.records import Record
from models.estimators.intervals import GradeForecast, Quantiles
from models.estimators.triples import sample_triples
from models.evaluation import metrics
from models.training import losses
from tests.models.planted import dataset_of, row


def test_losses():
    margins = torch.tensor([-2.0, 0.0, 0.5, 3.0])
    assert losses.smooth_hinge(margins).tolist() == [2.5, 0.5, 0.125, 0]
    assert losses.squared(margins).tolist() == [9, 1, 0.25, 4]
    assert losses.bpr(torch.tensor(math.log(3)), torch.tensor(0.0)).item() == pytest.approx(-math.log(0.75))
    chances, taken = torch.tensor([[0.8, 0.5, 0.1]]), torch.tensor([[1.0, 0.0, 0.0]])
    expected = -math.log(0.8) - (math.log(0.5) + math.log(0.9)) / 2
    assert losses.balanced_loss(chances.logit(), taken, torch.ones(1, 3)).item() == pytest.approx(expected)


def test_the_log_loss_and_its_gradient_are_torchs():
    torch.manual_seed(0)
    logits, taken, weight = torch.randn(3, 5, 7).mul(2).unbind()
    arguments = logits.requires_grad_(), (taken > 0).float(), weight.clamp(min=0)
    ours = 3 * losses.log_loss(*arguments)
    theirs = 3 * torch.nn.functional.binary_cross_entropy_with_logits(*arguments, reduction="sum") / 5
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits))


@pytest.mark.parametrize(
    ("objective", "pairs"), [("bpr+", {"pf", "pu"}), ("bpr+-", {"pf"}), ("bpr+-?", {"pf", "pu", "uf"})]
)
def test_each_objective_draws_its_own_pairs(objective, pairs):
    records = {str(n): Record([row("f", "failed", 0), row("p", "passed", 0)]) for n in range(50)}
    rows = dataset_of(records).rows
    student, course, better, worse = sample_triples(
        objective, rows, rows.where(rows.term > 0), 3, np.random.default_rng(0)
    )
    assert np.array_equal(student[better], student[worse])
    assert {"fpu"[i] + "fpu"[j] for i, j in zip(course[better], course[worse], strict=True)} == pairs


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 4)), min_size=1))
def test_student_auc_counts_pairs(rows):
    wins = {}
    for (student, passed, score), (other, also, against) in product(rows, rows):
        if student == other and passed and not also:
            wins.setdefault(student, []).append((score > against) + (score == against) / 2)
    expected = pytest.approx(np.mean([np.mean(own) for own in wins.values()])) if wins else None
    assert metrics.student_auc(*np.array(rows).T) == expected


def test_calibration_error():
    assert metrics.calibration(np.array([0.25] * 4 + [0.9] * 4), np.array([1, 0, 0, 0, 1, 1, 0, 0]))[
        0
    ] == pytest.approx(0.2)


def test_intervals_follow_skewed_grades_and_stay_on_the_scale():
    truth = (0.95 - np.random.default_rng(0).exponential(0.1, 40_000)).clip(0)
    estimate, std, quantiles = np.full(len(truth), 0.85), np.full(len(truth), 0.1), Quantiles()
    quantiles.fit(GradeForecast(estimate, std), truth)
    (low, _), (high, top) = quantiles.interval(GradeForecast(np.array([0.85, 0.99]), std[:2]))
    assert (low, high) == pytest.approx(np.quantile(truth, [0.1, 0.9]), abs=0.01)
    assert top == 1
