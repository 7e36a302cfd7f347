import numpy as np
import pytest
import torch

from models import pipeline
from models.advice.difficulty import difficulties
from models.advice.outcomes import Outcomes
from models.advice.outlook import outlook
from models.advice.planning import suppose
from models.advice.standing import standing_of
from models.artifacts import weights
from models.artifacts.store import Store
from models.data.records import NO_TERM, YEAR, Course, Record, Requisite, Scale, TermMajor
from models.data.vocabulary import Vocabulary, department_of
from models.errors import ArtifactError
from tests.models.planted import COMING, NOW, PRESENT, adviser_of, dataset_of, planted_records, row


def listed(forecaster, attempts, *courses, horizon="next_term"):
    adviser = adviser_of(forecaster, *courses)
    return set(adviser.courses(adviser.read([Record(attempts)]), horizon, 100).columns["course_id"])


def obstacles(forecaster, attempts, *courses):
    """Those of the first course."""
    adviser = adviser_of(forecaster, *courses)
    return adviser.named(adviser.read([Record(attempts)]), [courses[0].course_id]).columns["obstacles"][0]


def test_courses_done_under_way_or_retired_are_left_out(forecaster):
    statuses = {"BIO 100": "passed", "BIO 101": "transfer", "BIO 102": "in_progress", "BIO 103": "failed"}
    statuses |= {"BIO 200": "withdrawn", "BIO 201": "audit", "ART 103": "passed"}
    courses = Course("ART 103", equivalent_to="ART 100"), Course("BIO 403", retired=True)
    found = listed(forecaster, [row(*pair) for pair in statuses.items()], *courses)
    left_out = set(forecaster.manifest.vocabulary.course_ids) - found
    assert left_out == {"BIO 100", "BIO 101", "BIO 102", "ART 100", "BIO 403", "ART 099"}


@pytest.mark.parametrize(
    ("statuses", "term", "codes", "retake"),
    [
        (["failed", "in_progress"], NOW, ["in_progress"], True),
        (["in_progress", "withdrawn"], NOW, [], True),
        (["passed", "failed"], NOW, ["passed"], True),
        (["in_progress", "audit"], NOW, ["in_progress"], False),
        (["audit"], NOW, [], False),
        (["in_progress"], NOW - YEAR, [], True),
        (["in_progress"], NO_TERM, ["in_progress"], False),
        (["in_progress"], COMING, [], False),
    ],
)
def test_a_pass_stands_and_otherwise_the_latest_attempt_counts(forecaster, statuses, term, codes, retake):
    adviser, own = adviser_of(forecaster), [row("BIO 100", status, term) for status in statuses]
    cases = adviser.read([Record([row("ART 100")]), Record(own), Record([row("NEW 1")])])
    found = [item for (item,) in adviser.named(cases, ["BIO 100"]).items(3)]
    assert [[obstacle["code"] for obstacle in item["obstacles"]] for item in found] == [[], codes, []]
    assert [item["retake"] for item in found] == [False, retake, False]


@pytest.mark.parametrize("begun", [NOW, NOW - 2 * YEAR])
def test_a_course_in_progress_is_planned_anew_but_graded_in_place(forecaster, begun):
    adviser, record = adviser_of(forecaster), Record([row("BIO 100", "in_progress", begun)])
    planned = suppose(adviser, record, [row("BIO 100", "in_progress", NO_TERM)], COMING)[1]
    assert planned == [row("BIO 100", "in_progress", COMING)]
    assert suppose(adviser, record, [row("BIO 100", term=NO_TERM)], COMING)[0] == Record([row("BIO 100", term=begun)])


def test_prerequisites_and_seasons_bind_the_next_term_alone(forecaster):
    needs = Course("BIO 200", prerequisites=((Requisite("BIO 100"),), (Requisite("BIO 101"), Requisite("BIO 102"))))
    assert "BIO 200" not in listed(forecaster, [row("BIO 100"), row("BIO 101", "failed")], needs)
    assert "BIO 200" not in listed(forecaster, [row("BIO 101"), row("BIO 102")], needs)
    assert "BIO 200" in listed(forecaster, [row("BIO 100"), row("BIO 102", "in_progress")], needs)
    assert "BIO 200" not in listed(forecaster, [row("BIO 100"), row("BIO 102", "in_progress", COMING)], needs)
    assert "BIO 200" not in listed(forecaster, [], Course("BIO 200", seasons=(20,)), Course("BIO 201", seasons=(90,)))
    assert "BIO 200" in listed(forecaster, [], needs, horizon="later")


@pytest.mark.parametrize(
    ("attempts", "is_open"),
    [
        ([row("BIO 100", points=6.9)], False),
        ([row("BIO 100", points=7.0)], True),
        ([row("BIO 100", "transfer")], True),
        ([row("BIO 100", points=5.0, term=NOW - YEAR), row("BIO 100", "in_progress")], True),
    ],
)
def test_a_minimum_grade_counts(forecaster, attempts, is_open):
    needs = Course("BIO 200", prerequisites=((Requisite("BIO 100", minimum=7),),))
    assert ("BIO 200" in listed(forecaster, attempts, needs)) == is_open
    assert [own["detail"] for own in obstacles(forecaster, attempts, needs)] == ["Needs BIO 100 with 7 or better."] * (
        not is_open
    )


def test_a_corequisite_is_met_by_a_course_that_can_be_taken_alongside(forecaster):
    lab = Course("BIO 201", corequisites=((Requisite("BIO 200", concurrent=True),),))
    lecture = Course(
        "BIO 200", prerequisites=((Requisite("BIO 100"),),), corequisites=((Requisite("BIO 201", concurrent=True),),)
    )
    assert {"BIO 200", "BIO 201"} <= listed(forecaster, [row("BIO 100")], lab, lecture)
    assert not {"BIO 200", "BIO 201"} & listed(forecaster, [], lab, lecture)
    assert obstacles(forecaster, [row("BIO 100")], lab, lecture)[0]["code"] == "corequisite"
    assert obstacles(forecaster, [row("BIO 100"), row("BIO 200", "in_progress", COMING)], lab, lecture) == []


def test_the_catalogue_can_say_that_a_course_is_repeatable(forecaster):
    assert "BIO 100" in listed(forecaster, [row("BIO 100")], Course("BIO 100", repeatable=True))


def test_a_course_passed_under_a_probable_old_code_is_not_forecast(forecaster):
    courses = Course("BIO 200"), Course("OLD 2", probable_successor="BIO 200")
    assert "BIO 200" not in listed(forecaster, [row("OLD 2")], *courses, horizon="later")
    assert "BIO 200" in listed(forecaster, [row("OLD 2", "failed")], *courses)
    assert "OLD 2" in obstacles(forecaster, [row("OLD 2")], *courses)[0]["detail"]


@pytest.mark.parametrize("failed_as", ["BIO 200", "OLD 2"])
@pytest.mark.parametrize("later_rows", [[], [row("BIO 200", "in_progress", COMING)]])
def test_a_failed_course_is_a_retake_under_its_new_code_and_once_registered_for(forecaster, failed_as, later_rows):
    adviser = adviser_of(forecaster, Course("BIO 200"), Course("OLD 2", probable_successor="BIO 200"))
    cases = adviser.read([Record(later_rows), Record([row(failed_as, "failed"), *later_rows])])
    assert adviser.named(cases, ["BIO 200"]).columns["retake"].tolist() == [False, True]


def test_a_course_passed_under_any_code_of_a_probable_chain_is_not_forecast(forecaster):
    codes = ["BIO 200", "BIO 201", "BIO 202"]
    courses = [Course(old, probable_successor=new) for old, new in zip(codes, [*codes[1:], None], strict=True)]
    for passed in codes:
        assert set(listed(forecaster, [row(passed)], *courses, horizon="later")).isdisjoint(codes)


def test_later_is_never_less_likely_than_next_term(forecaster):
    adviser = adviser_of(forecaster)
    cases = adviser.read(list(planted_records(40).values()))
    assert np.all(adviser.course_chances(cases, "later") >= adviser.course_chances(cases, "next_term"))


@pytest.mark.parametrize(
    ("terms", "degree", "expected"),
    [
        ([], None, ("new", NO_TERM, False)),
        ([COMING], None, ("new", NO_TERM, True)),
        ([NOW], None, ("enrolled", NOW, False)),
        ([2010090], None, ("away", 2010090, False)),
        ([2010090, COMING], None, ("enrolled", 2010090, True)),
        ([2010090, 2081090], None, ("away", 2010090, False)),
        ([NOW], NOW, ("graduated", NOW, False)),
        ([2010090, NOW], 2012090, ("enrolled", NOW, False)),
    ],
)
def test_standing(terms, degree, expected):
    record = Record([row("A", "in_progress", term) for term in terms], [], [TermMajor(degree, "")] if degree else [])
    assert standing_of(record, PRESENT) == expected


def test_departments_that_differ_only_in_case_stay_apart(forecaster):
    adviser = adviser_of(forecaster, Course("BIO 100", department="bio"))
    assert [adviser.in_department(name).sum() for name in ("bio", "BIO", "Bio", "none")] == [1, 15, 16, 0]


@pytest.mark.parametrize(
    ("course_id", "department"),
    [
        ("1109035", "1109"),
        ("18.01", "18"),
        ("101", None),
        ("MATH 101", "MATH"),
        ("MATH101", "MATH"),
        ("MCTA001-13", "MCTA"),
        ("CHEM101L.02", "CHEM"),
        ("BIO1010 Lab", "BIO"),
        ("D03-400", "D03"),
    ],
)
def test_the_subject_that_leads_an_id_is_its_department(course_id, department):
    assert department_of(Course(course_id)) == department


def test_equivalent_courses_are_one_course(forecaster):
    adviser = adviser_of(forecaster)
    assert np.array_equal(*adviser.major_chances(adviser.read([Record([row("ART 103")]), Record([row("ART 100")])])))


def test_a_rare_course_has_a_wider_interval_and_no_difficulty(forecaster):
    adviser = adviser_of(forecaster)
    cases = adviser.read([Record([row("ART 100"), row("ART 101")])])
    grades = Outcomes(adviser, cases, adviser.named(cases, ["ART 250", "ART 200"])).grades().columns
    rare, common = grades["high"] - grades["low"]
    assert rare > common
    assert grades["support"][0] == 3
    assert [bool(own) for own in difficulties(adviser, ["ART 250", "ART 200"])] == [False, True]


def test_estimates_are_on_a_scale_where_one_is_best(quick):
    records = {
        student: Record([own._replace(points=5 - 0.4 * own.points) for own in record.attempts])
        for student, record in planted_records().items()
    }
    adviser = adviser_of(
        pipeline.train(dataset_of(records, scale=Scale(worst=5, best=1, pass_mark=3, letters=False)), quick)
    )
    found = outlook(adviser, adviser.read([records["14"]]), 1).listings
    (grade,), (passing,) = found["grades"].items(1)[0], found["ranking"].items(1)[0]
    assert grade["course_id"].startswith("ART")
    assert 1 <= grade["low"] < grade["estimate"] < grade["high"] < 3.1
    assert passing["pass_probability"] > 0.8


def test_weights_that_are_not_finite_are_never_stored(forecaster, tmp_path, monkeypatch):
    monkeypatch.setattr(forecaster.facts, "mean_grade", torch.tensor([float("nan")]))
    with pytest.raises(ArtifactError, match="not finite"):
        weights.save(forecaster, Store(tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_a_department_guessed_from_a_numeric_code_is_kept_from_the_models():
    vocabulary = Vocabulary.build(["1109035", "2209035", "MATH 101"], {"2209035": Course("2209035", department="22")})
    assert vocabulary.departments == [None, "22", "MATH"]
