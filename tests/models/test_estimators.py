"""Each model and fit against what it claims to compute."""

import numpy as np
import pytest
import torch

from models.arrays import sigmoid
from models.artifacts.manifest import Layout
from models.data.calendar import Calendar
from models.data.records import YEAR, Attempt, Record
from models.data.transcripts import by_column, encode, planned
from models.estimators.baseline import Baseline
from models.estimators.hazard_process import HazardProcess
from models.estimators.hazards import EVENTS, GRADUATES, RETURNS, Outcomes, Summaries
from models.estimators.intervals import StdCorrection
from models.estimators.offerings import offering_chances
from models.estimators.outcomes import OutcomeQuery
from models.tasks.grades import GradeTask
from models.tasks.passing import PassTask
from models.tasks.registry import training_config
from models.training.blending import Blend, ClassBlend
from models.training.config import Fitting
from models.training.trainer import Trainer
from tests.models.planted import COMING, NOW, backtest, blueprint_of, dataset_of, planted_records, row


@pytest.fixture(scope="module")
def fitted(quick):
    data = dataset_of(planted_records())
    task = GradeTask(blueprint_of(data, quick), Layout(members=["base", "process", "rbm"])).fit(data.rows, Trainer())
    return task, data.rows


def test_the_gaussian_process_equals_a_dense_solution(fitted):
    task, rows = fitted
    own, process = rows.take(np.array([0])), task.process
    seen = own.position < 12
    query = OutcomeQuery.of(task.baseline, own.where(seen), own.where(~seen))
    table, near = process.embedding.double().numpy()[own.course], process.cooccurrence.double().numpy()[own.course]
    loading, noise, factors = table[:, 0], table[:, 1], table[:, 2:]
    drift, term, department, course, together, rate, sharpness = process.kernel.tolist()

    def same(values):
        return values[:, None] == values

    years = own.term // 1000
    local = drift * np.exp(-rate * abs(years[:, None] - years)) + together * np.exp(sharpness * (near @ near.T - 1))
    local += term * same(years) + department * same(own.course // 16) + course * same(own.course)
    covariance = factors @ factors.T + np.outer(loading, loading) * local + np.diag(noise)
    gain = covariance[~seen][:, seen] @ np.linalg.inv(covariance[seen][:, seen])
    posterior = process.posterior(query)
    assert posterior.mean == pytest.approx(gain @ query.evidence.above_level, abs=1e-4)
    assert posterior.variance == pytest.approx(
        np.diag(covariance[~seen][:, ~seen] - gain @ covariance[seen][:, ~seen]), abs=1e-4
    )


@pytest.mark.parametrize("steps", [1, 3])
def test_the_rbms_gradient_is_the_cd_k_update(fitted, steps):
    task, rows = fitted
    own, rbm = rows.take(np.array([0])), task.members["rbm"]
    evidence = OutcomeQuery.of(task.baseline, own, own).evidence
    torch.manual_seed(0)
    loss = rbm.contrastive_divergence(evidence, steps, np.random.default_rng(0))
    by_weight, by_visible, by_hidden = torch.autograd.grad(loss, [rbm.weight, rbm.visible_bias, rbm.hidden_bias])
    weight, visible_bias = (side.detach().numpy()[own.course] for side in (rbm.weight, rbm.visible_bias))

    def hidden(visible):
        return sigmoid(visible @ weight + rbm.hidden_bias.detach().numpy())

    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    data = dream = evidence.residual / rbm.std.numpy()[own.course]
    for _ in range(steps):
        sampled = torch.tensor(hidden(dream)[None]).bernoulli().numpy()[0]
        dream = weight @ (sampled - 0.5) + visible_bias + rng.standard_normal(len(data), np.float32)
    update = np.outer(data, hidden(data) - 0.5) - np.outer(dream, hidden(dream) - 0.5)
    assert -len(data) * by_weight.numpy()[own.course] == pytest.approx(update, abs=1e-4)
    assert -len(data) * by_visible.numpy()[own.course] == pytest.approx(data - dream, abs=1e-4)
    assert -len(data) * by_hidden.numpy() == pytest.approx(hidden(data) - hidden(dream), abs=1e-4)


def test_cd_k_rises_on_small_data(quick):
    config = quick | {"rbm": quick["rbm"] | {"max_steps": 100_000, "epochs": 100_000}}
    curve = backtest("grades", dataset_of(planted_records(60)), config)[1].curves["rbm"]
    assert len(curve.stage_epochs) == 3
    assert np.all(np.diff(curve.stage_epochs) > 0)
    assert curve.steps[-1] < 5000


def test_a_new_students_ability_is_the_mean_of_all_who_began_and_not_of_those_who_stayed():
    data = dataset_of(planted_records(leavers=True))
    baseline, rows = Baseline(data.vocabulary, "grade"), data.rows
    baseline.fit(rows)
    assert OutcomeQuery.of(baseline, rows, rows).evidence.ability.mean() == pytest.approx(0, abs=0.005)


def test_retakes_that_scrape_through_get_a_higher_chance_than_their_grades_suggest(quick):
    records = planted_records()
    for record in records.values():
        failed = [own for own in record.attempts if own.status == "failed" and own.term < NOW]
        record.attempts += [own._replace(term=own.term + YEAR, points=5.0, status="passed") for own in failed]
        record.attempts.sort(key=lambda own: own.term)
    data = dataset_of(records)
    grades, _ = backtest("grades", data, quick)
    task, _ = backtest("pass", data, quick, grades=grades)
    histories = [Record([row("ART 100", status)]) for status in ("failed", "withdrawn")]
    history = encode(by_column(histories), data.vocabulary, data.scale)
    asked = planned(history, np.arange(2), history.course, np.full(2, COMING))
    with torch.no_grad():
        assert task.score(history, asked, grades(history, asked))["retake"].tolist() == [True, False]
    assert task.blends["blend"].shares()["retake"] > 0.5


def test_a_blend_finds_planted_weights():
    rng = np.random.default_rng(0)
    members = dict(zip("abc", rng.normal(size=(3, 20_000)).astype(np.float32), strict=True))
    mean, odds = Blend(dict.fromkeys("abc", 1 / 3)), Blend(dict.fromkeys("abc", 1 / 3))
    mean.fit_mean(members, 0.8 * members["a"] + 0.2 * members["b"])
    odds.fit_odds(members, rng.random(20_000) < sigmoid(2 * members["b"] - members["c"] / 10 - 1))
    assert mean.shares() == pytest.approx({"a": 0.8, "b": 0.2, "c": 0}, abs=0.02)
    assert [*odds.shares().values(), odds.bias.item()] == pytest.approx([0, 2, 0, -1], abs=0.1)


def test_a_class_blend_finds_a_planted_temperature_weight_and_share():
    torch.manual_seed(0)
    (logits, bayes), base, blend = torch.randn(2, 20_000, 5) * 6, torch.full((5,), 0.2), ClassBlend()
    truth = torch.distributions.OneHotCategorical(0.7 * (logits / 2 + 0.6 * bayes).softmax(1) + 0.3 * base).sample()
    blend.fit({"mlp": logits, "bayes": bayes, "base": base}, truth)
    found = [blend.inverse_temperature.item(), blend.bayes_weight.item(), blend.base_share.item()]
    assert found == pytest.approx([0.5, 0.6, 0.3], abs=0.05)


def test_the_height_of_bpr_scores_is_the_same_in_every_fit(quick):
    data = dataset_of(planted_records())
    latest = data.rows.course[data.rows.term == NOW]
    history = data.rows.take(np.array([0]))
    asked = planned(history, np.zeros(len(latest), np.int64), latest, np.array([COMING]))
    heights = []
    for seed in range(3):
        task = PassTask(blueprint_of(data, quick), Layout(members=["base", "bpr"])).fit(data.rows, Trainer(seed))
        with torch.no_grad():
            scores = task.score(history, asked, None)
        heights.append((scores["bpr"] - scores["ability"]).mean())
    assert heights == pytest.approx([0, 0, 0], abs=0.005)


def test_offerings_follow_seasons_and_notice_a_course_that_has_stopped():
    terms = np.array([year * 1000 + season for year in range(2015, 2025) for season in (20, 90)])
    every, falls, stopped = np.ones(20), terms % 1000 == 90, terms < 2021000
    counts = 30 * np.tile(np.column_stack([every, falls, stopped]), 10).astype(int)
    _, spring, fall = offering_chances(terms, counts, Calendar(last=2024090, seasons=[20, 90], main_seasons=[20, 90]))
    assert np.array([spring[:3], fall[:3]]) == pytest.approx(np.array([[1, 0, 0], [1, 1, 0]]), abs=0.3)


def test_ranges_widen_where_weak_students_grades_are_less_sure():
    rng, correction = np.random.default_rng(0), StdCorrection()
    estimate, std, rows = rng.uniform(0.35, 0.85, 20_000), np.full(20_000, 0.1), np.full(20_000, 30)
    correction.fit(estimate, std, rows, estimate + rng.normal(0, 0.1 * np.exp(2 * (0.6 - estimate))))
    assert correction(np.array([0.4, 0.8]), std[:2], rows[:2]) == pytest.approx([0.149, 0.067], abs=0.01)


def test_untrained_members_get_no_weight(quick):
    config = quick | {name: quick[name] | {"max_steps": 1} for name in ("rbm", "dae")}
    quality = backtest("grades", dataset_of(planted_records()), config)[1].quality
    assert (quality.weights["rbm"], quality.weights["dae"]) == (0, 0)
    assert quality.cost_of_leaving_out["process"] > 0.5
    assert quality.cost_of_leaving_out["rbm"] == 0


def test_the_gaussian_process_does_not_lose_to_the_base_on_long_histories():
    """Ability and difficulty are all that there is, so any factors that it learns are noise."""
    rng, records = np.random.default_rng(0), {}
    ease = rng.normal(0, 0.7, 900)
    for student in range(120):
        questions = np.sort(rng.choice(900, 400, replace=False))
        points = (5 + ease[questions] + rng.normal(0, 0.7) + rng.normal(0, 1.5, 400)).clip(0, 10)
        records[str(student)] = Record(
            [Attempt(f"Q{q:03}", 0, own, "passed", None) for q, own in zip(questions, points, strict=True)]
        )
    config = training_config({"process": {"batch_size": 30}, "rbm": {"max_steps": 1}, "dae": {"max_steps": 1}})
    quality = backtest("grades", dataset_of(records), config)[1].quality
    assert quality.held_out == "courses hidden at random"
    assert quality.scores["process"]["rmse"] < 1.004 * quality.scores["base"]["rmse"]


def test_offerings_for_the_term_after_next_do_not_take_this_season_as_the_last():
    terms = np.array([year * 1000 + season for year in range(2022, 2025) for season in (20, 90)])
    counts = 30 * np.tile(np.column_stack([terms % 1000 == 20, terms % 1000 == 90]), 20).astype(int)
    _, spring, fall = offering_chances(terms, counts, Calendar(last=2024090, seasons=[20, 90], main_seasons=[20, 90]))
    assert fall[1] == pytest.approx(spring[0], abs=0.1)


def test_ridge_joins_only_on_small_records(quick, monkeypatch):
    data = dataset_of(planted_records())
    assert backtest("next_term", data, quick)[0].blend.shares()["ridge"] > 0
    monkeypatch.setattr("models.estimators.ridge.MOST_ENROLMENTS", 100)
    assert list(backtest("next_term", data, quick)[0].members) == ["base", "mlp"]


def fitted_weight(examples, validate=None, **settings):
    """A weight that the loss pulls up, and only decay holds back."""
    model, trainer = torch.nn.Linear(1, 1, bias=False), Trainer()
    model.weight.data.zero_()
    config = Fitting(learning_rate=0.05, batch_size=1, max_steps=200, **settings)
    trainer.fit("line", model, config, examples, lambda _: -model.weight.sum(), validate and (lambda: validate(model)))
    return model.weight.item()


def test_epoch_decay_fades_as_the_data_grows():
    assert fitted_weight(10, epoch_decay=10) == pytest.approx(1, abs=0.05)
    assert fitted_weight(10_000, epoch_decay=10) == pytest.approx(fitted_weight(10_000), rel=0.01)


def test_denormal_numbers_are_flushed_during_training_and_not_after():
    def halved_smallest():
        return (torch.tensor(torch.finfo().tiny) / 2).item()

    seen = set()
    fitted_weight(10, lambda _: seen.add(halved_smallest()) or 0.0)
    assert seen == {0}
    assert halved_smallest() > 0


def test_validation_cannot_stop_training_before_min_steps():
    weights = [fitted_weight(10, lambda model: model.weight.item(), min_steps=steps) for steps in (0, 100)]
    assert weights[0] < 0.5 < 3 < weights[1] < 5


def test_a_year_with_no_one_at_risk_borrows_from_the_year_before(quick):
    process, count = HazardProcess(blueprint_of(dataset_of(planted_records(40)), quick)), 200
    features = np.random.default_rng(0).normal(size=(count, len(process.mean))).astype(np.float32)
    zeros = np.zeros(count, np.int64)
    students = Summaries(features, zeros, zeros, zeros, running=zeros.astype(bool))
    first_year, second_year = GRADUATES[1, :2]
    happened, weights = np.zeros((2, count, EVENTS), np.float32)
    happened[:, first_year], weights[:, first_year] = features[:, 0] > 0, 1
    process.fit(Outcomes(students, happened, weights), Trainer(), None)
    log_odds = process(students)
    assert log_odds[:, second_year].std() == pytest.approx(0.8 * log_odds[:, first_year].std(), rel=0.1)
    assert log_odds[:, RETURNS].std() < 1e-3
