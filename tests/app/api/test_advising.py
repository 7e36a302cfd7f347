import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.institution.grading import LETTERS
from app.simulation.university import build_university
from tests.support import read_rows

PLAN = [{"course_id": f"{subject} 201"} for subject in ("MATH", "ENGL", "BIOL", "PSYC")]


@pytest.fixture
def what_if(api, student):
    path = f"/v1/students/{student}/what-if"
    return lambda courses: api.post(path, json={"courses": courses}).raise_for_status().json()


@pytest.mark.parametrize(
    ("part", "name", "figure"),
    [
        ("majors", "major", "probability"),
        ("courses", "course_id", "probability"),
        ("grades", "course_id", "estimate"),
        ("ranking", "course_id", "pass_probability"),
    ],
)
def test_reasons_are_what_really_removing_each_course_shows(api, student, part, name, figure):
    rows = api.get(f"/v1/students/{student}/transcript").json()["courses"]
    outlook = api.get(f"/v1/students/{student}/outlook", params={"explain": True}).json()
    entry = outlook[part][0]
    effects = {}
    for course_id in {row["course_id"] for row in rows}:
        rest = {"courses": [row for row in rows if row["course_id"] != course_id], "majors": outlook["declared_majors"]}
        listed = api.post("/v1/predictions", json=rest, params={"limit": 1000}).json()[part]
        # Without its prerequisite a course is not listed, so there is nothing to compare.
        for other in listed:
            if other[name] == entry[name]:
                effects[course_id] = entry[figure] - other[figure]
    named = {reason["course_id"]: reason for reason in entry["because"]}
    assert len(named) == 3
    assert len(named.keys() & effects.keys()) >= 2
    for course_id, effect in effects.items():
        if course_id in named:
            assert named[course_id]["effect"] == pytest.approx(effect, abs=2e-4)
            assert named[course_id]["direction"] == ("up" if effect > 0 else "down")
        else:
            assert abs(effect) <= abs(entry["because"][-1]["effect"]) + 2e-4


def test_supposed_grades_move_the_outlook_and_store_nothing(api, student, what_if):
    stored = api.get(f"/v1/students/{student}/transcript").json()
    good, bad = (what_if([course | {"grade": grade} for course in PLAN]) for grade in "AD")
    assert good["before"] == api.get(f"/v1/students/{student}/outlook").json()
    assert (good["plan"]["gpa"], bad["plan"]["fail_probability"]) == ({"estimate": 4, "low": 4, "high": 4}, 0)
    assert good["after"]["term"] == "Spring 2027"
    assert (
        np.mean([e["estimate"] for e in good["after"]["grades"]])
        > np.mean([e["estimate"] for e in bad["after"]["grades"]]) + 0.5
    )
    assert api.get(f"/v1/students/{student}/transcript").json() == stored


def test_a_planned_terms_grades_move_together(what_if):
    plan = what_if([course | {"credits": 3} for course in PLAN])["plan"]
    risks = [1 - entry["pass_probability"] for entry in plan["ranking"]]
    width = np.mean([entry["high"] - entry["low"] for entry in plan["grades"]])
    assert plan["gpa"]["estimate"] == pytest.approx(np.mean([entry["estimate"] for entry in plan["grades"]]), abs=1e-3)
    # Four independent grades would halve the range, and make some failure likelier.
    assert width / 2 < plan["gpa"]["high"] - plan["gpa"]["low"] < width
    assert max(risks) < plan["fail_probability"] < 1 - math.prod(1 - risk for risk in risks)


def test_a_plan_says_what_it_leaves_out_and_covers_one_term(what_if, api, student):
    assert what_if([*PLAN, {"course_id": "MATH 999"}])["plan"]["left_out"] == ["MATH 999"]
    two_terms = {"courses": [PLAN[0], PLAN[1] | {"term": "Spring 2027"}]}
    assert "one term at a time" in api.post(f"/v1/students/{student}/what-if", json=two_terms).json()["detail"]


def test_a_plan_of_one_course_is_that_courses_forecast(what_if):
    plan = what_if(PLAN[:1])["plan"]
    assert plan["fail_probability"] == pytest.approx(1 - plan["ranking"][0]["pass_probability"], abs=1e-4)
    assert plan["gpa"] == pytest.approx({end: plan["grades"][0][end] for end in ("estimate", "low", "high")}, abs=0.08)


def test_planted_difficulty_is_recovered_better_than_by_raw_means(api, transcripts):
    simulated = build_university(100, seed=0)
    planted = dict(zip(simulated.course_ids, simulated.difficulty, strict=True))
    courses = api.get("/v1/courses", params={"limit": 1000}).json()["courses"]
    shown = {course["course_id"]: course["difficulty"] for course in courses if course["difficulty"]}
    adjusted = np.std([own["estimate"] - planted[course_id] for course_id, own in shown.items()])
    raw = np.std([-own["mean_grade"] - planted[course_id] for course_id, own in shown.items()])
    assert adjusted < 0.8 * raw
    assert all(own["low"] < own["estimate"] < own["high"] for own in shown.values())
    graded = defaultdict(set)
    for student_id, rows in transcripts.items():
        for row in rows:
            graded[row["course_id"]] |= {student_id} if row["grade"] != "W" else set()
    assert shown.keys() == {course_id for course_id, students in graded.items() if len(students) >= 10}


def test_course_choice(api, transcripts):
    student_id, rows = next((own, rows) for own, rows in transcripts.items() if len(rows) > 25)
    reply = api.get(f"/v1/students/{student_id}/course-choice").json()
    graded = [row for row in rows if row["grade"] != "W"]
    credits = [float(row["credits"]) for row in graded]
    hardness = [api.get(f"/v1/courses/{row['course_id']}").json()["difficulty"] or {"estimate": 0} for row in graded]
    assert reply["gpa"] == pytest.approx(
        np.average([LETTERS[row["grade"].lower()] for row in graded], 0, credits), 1e-4
    )
    assert reply["adjusted_gpa"] == pytest.approx(
        reply["gpa"] + np.average([h["estimate"] for h in hardness], 0, credits), 1e-3
    )
    assert reply["programme"] == [rows[-1]["major"]]
    taken = {row["course_id"] for row in rows}
    assert {entry["course_id"] for entry in reply["taken"]["grades"]} <= taken
    assert not {entry["course_id"] for entry in reply["not_taken"]["grades"]} & taken


def test_a_batch_and_predict_give_each_students_own_outlook(api, university, transcripts, tmp_path):
    ids = list(transcripts)[:30]
    batch = api.post("/v1/predictions/batch", json={"student_ids": ["nobody", *ids], "limit": 4}).json()
    university.run("predict", tmp_path / "all.csv", "--limit", 4, "--all")
    written = read_rows(tmp_path / "all.csv")
    assert batch["unknown_students"] == ["nobody"]
    assert {row["student_id"] for row in written} == transcripts.keys()
    for student_id, together in zip(ids, batch["students"], strict=True):
        alone = api.get(f"/v1/students/{student_id}/outlook", params={"limit": 4}).json()
        assert together.keys() == alone.keys()
        for part, figure in [("majors", "probability"), ("grades", "high"), ("ranking", "pass_probability")]:
            assert [e[figure] for e in together[part]] == pytest.approx([e[figure] for e in alone[part]], abs=2e-4)
        own = {row["course_id"]: row for row in written if row["student_id"] == student_id}
        for part, figure in [("courses", "probability"), ("grades", "estimate"), ("ranking", "pass_probability")]:
            for entry in alone[part]:
                assert float(own[entry["course_id"]][figure]) == pytest.approx(entry[figure], abs=2e-4)


def test_requests_that_arrive_together_each_get_their_own_answer(api, transcripts):
    paths = [
        f"/v1/students/{own}/ranking?limit={n % 2 + 1}" for n, own in enumerate(["nobody", *list(transcripts)[:99]])
    ]
    with ThreadPoolExecutor(40) as pool:
        together = [reply.json() for reply in pool.map(api.get, paths)]
    assert together[0]["status"] == 404
    for path, reply in zip(paths[1:], together[1:], strict=True):
        alone = api.get(path).json()
        assert reply["student_id"] == alone["student_id"]
        assert reply["courses"] == [pytest.approx(entry, abs=1e-5) for entry in alone["courses"]]


def test_expected_enrolment_is_about_a_terms_worth(api, transcripts):
    reply = api.get("/v1/enrolment").json()
    last_fall = sum(row["term"] == "Fall 2025" for rows in transcripts.values() for row in rows)
    assert reply["term"] == "Fall 2026"
    assert sum(course["expected"] for course in reply["courses"]) == pytest.approx(last_fall, rel=0.2)


@pytest.mark.parametrize(
    ("kind", "field", "search", "count"),
    [("students", "student_id", "s0001", 100), ("courses", "course_id", "in biology", 10)],
)
def test_pages_cover_every_match_once(api, kind, field, search, count):
    found, after = [], ""
    while after is not None:
        page = api.get(f"/v1/{kind}", params={"search": search, "after": after, "limit": 7}).json()
        found, after = found + [entry[field] for entry in page[kind]], page["next"]
    assert found == sorted(set(found))
    assert len(found) == count
    assert api.get(f"/v1/{kind}", params={"search": "%"}).json()[kind] == []


def test_outreach_says_when_no_term_is_running_to_order_by(api):
    usual, by_setback = (api.get("/v1/outreach", params={"order": own}).json() for own in ("stop_out", "setback"))
    about_order = "No term is running. After any who still await a grade come those who may not return."
    assert by_setback["remarks"] == [*usual["remarks"], about_order]
