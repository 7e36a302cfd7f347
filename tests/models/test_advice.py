import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.adviser import Adviser
from models.advice.difficulty import difficulties
from models.advice.outcomes import Outcomes
from models.advice.outlook import outlook
from models.advice.planning import suppose
from models.artifacts import weights
from models.artifacts.store import Store
from models.data.records import NO_TERM, YEAR, Course, Requisite, Scale
from models.errors import ArtifactError
from tests.models.planted import dataset_of, planted_records

NOW = 2018090


def row(course_id, status="passed", term=NOW):
    return course_id, term, {"passed": 7.0, "failed": 2.0}.get(status), status, None


@pytest.fixture(scope="module")
def forecaster(quick):
    records = planted_records()
    records["0"].insert(0, row("ART 099", term=2010090))
    for student in ("12", "14", "28"):
        records[student].append(row("ART 250"))
    catalogue = {"ART 103": Course("ART 103", equivalent_to="ART 100")}
    return pipeline.refit(pipeline.evaluate(dataset_of(records, catalogue=catalogue), quick))


def listed(forecaster, record, *courses, horizon="next_term"):
    adviser = Adviser(forecaster, {course.course_id: course for course in courses})
    return set(adviser.courses(adviser.read([record]), horizon, 100).columns["course_id"])


def test_courses_done_under_way_or_retired_are_left_out(forecaster):
    statuses = {"BIO 100": "passed", "BIO 101": "transfer", "BIO 102": "in_progress", "BIO 103": "failed"}
    statuses |= {"BIO 200": "withdrawn", "BIO 201": "audit", "ART 103": "passed"}
    courses = Course("ART 103", equivalent_to="ART 100"), Course("BIO 403", retired=True)
    found = listed(forecaster, [row(*pair) for pair in statuses.items()], *courses)
    left_out = set(forecaster.manifest.vocabulary.course_ids) - found
    assert left_out == {"BIO 100", "BIO 101", "BIO 102", "ART 100", "BIO 403", "ART 099"}


@pytest.mark.parametrize(
    ("statuses", "term", "obstacles", "retake"),
    [
        (["failed", "in_progress"], NOW, ["in_progress"], False),
        (["in_progress", "withdrawn"], NOW, [], True),
        (["passed", "failed"], NOW, ["passed"], True),
        (["in_progress", "audit"], NOW, ["in_progress"], False),
        (["audit"], NOW, [], False),
        (["in_progress"], NOW - YEAR, [], True),
        (["in_progress"], NO_TERM, ["in_progress"], False),
    ],
)
def test_a_pass_stands_and_otherwise_the_latest_attempt_counts(forecaster, statuses, term, obstacles, retake):
    adviser = Adviser(forecaster, {})
    cases = adviser.read([[row("ART 100")], [row("BIO 100", status, term) for status in statuses], [row("NEW 1")]])
    found = [item for (item,) in adviser.named(cases, ["BIO 100"]).items(3)]
    assert [[obstacle["code"] for obstacle in item["obstacles"]] for item in found] == [[], obstacles, []]
    assert [item["retake"] for item in found] == [False, retake, False]


@pytest.mark.parametrize(("begun", "planned_for"), [(NOW, NOW), (NOW - 2 * YEAR, NOW + YEAR)])
def test_a_lapsed_course_is_planned_anew_but_graded_in_place(forecaster, begun, planned_for):
    adviser, record = Adviser(forecaster, {}), [row("BIO 100", "in_progress", begun)]
    planned = suppose(adviser, record, [row("BIO 100", "in_progress", NO_TERM)], NOW + YEAR)[1]
    assert planned == [row("BIO 100", "in_progress", planned_for)]
    assert suppose(adviser, record, [row("BIO 100", term=NO_TERM)], NOW + YEAR) == ([row("BIO 100", term=begun)], [])


def test_prerequisites_and_seasons_bind_the_next_term_alone(forecaster):
    needs = Course("BIO 200", prerequisites=((Requisite("BIO 100"),), (Requisite("BIO 101"), Requisite("BIO 102"))))
    assert "BIO 200" not in listed(forecaster, [row("BIO 100"), row("BIO 101", "failed")], needs)
    assert "BIO 200" not in listed(forecaster, [row("BIO 101"), row("BIO 102")], needs)
    assert "BIO 200" in listed(forecaster, [row("BIO 100"), row("BIO 102", "in_progress")], needs)
    assert "BIO 200" not in listed(forecaster, [], Course("BIO 200", seasons=(20,)), Course("BIO 201", seasons=(90,)))
    assert "BIO 200" in listed(forecaster, [], needs, horizon="later")


def test_departments_that_differ_only_in_case_stay_apart(forecaster):
    adviser = Adviser(forecaster, {"BIO 100": Course("BIO 100", department="bio")})
    assert [adviser.in_department(name).sum() for name in ("bio", "BIO", "Bio", "none")] == [1, 15, 16, 0]


def test_equivalent_courses_are_one_course(forecaster):
    adviser = Adviser(forecaster, {})
    assert np.array_equal(*adviser.major_chances(adviser.read([[row("ART 103")], [row("ART 100")]])))


def test_a_rare_course_has_a_wider_interval_and_no_difficulty(forecaster):
    adviser = Adviser(forecaster, {})
    cases = adviser.read([[row("ART 100"), row("ART 101")]])
    grades = Outcomes(adviser, cases, adviser.named(cases, ["ART 250", "ART 200"])).grades().columns
    rare, common = grades["high"] - grades["low"]
    assert rare > common
    assert grades["support"][0] == 3
    assert [bool(own) for own in difficulties(adviser, ["ART 250", "ART 200"])] == [False, True]


def test_estimates_are_on_a_scale_where_one_is_best(quick):
    records = {s: [(*r[:2], 5 - 0.4 * r[2], *r[3:]) for r in rows] for s, rows in planted_records().items()}
    data = dataset_of(records, scale=Scale(worst=5, best=1, pass_mark=3, letters=False))
    adviser = Adviser(pipeline.refit(pipeline.evaluate(data, quick)), {})
    found = outlook(adviser, adviser.read([records["14"]]), 1).listings
    (grade,), (passing,) = found["grades"].items(1)[0], found["ranking"].items(1)[0]
    assert grade["course_id"].startswith("ART")
    assert 1 <= grade["low"] < grade["estimate"] < grade["high"] < 3.1
    assert passing["pass_probability"] > 0.8


def test_a_mistyped_year_does_not_move_the_present(quick):
    records = planted_records()
    records["0"].append(row("ART 100", term=2081090))
    forecaster = pipeline.refit(pipeline.evaluate(dataset_of(records), quick))
    assert forecaster.manifest.calendar.last == NOW
    assert len(listed(forecaster, [])) == 32


def test_weights_that_are_not_finite_are_never_stored(forecaster, tmp_path, monkeypatch):
    monkeypatch.setattr(forecaster.facts, "enrolment", torch.tensor([float("nan")]))
    with pytest.raises(ArtifactError, match="not finite"):
        weights.save(forecaster, Store(tmp_path))
    assert list(tmp_path.iterdir()) == []
