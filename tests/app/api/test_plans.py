"""What-ifs and paths in registration week."""

import pytest

from tests.support import ids, in_term, read_rows


def plan(week, student, courses, **body):
    return week.api.post(f"/v1/students/{student}/what-if", json={"courses": courses} | body).raise_for_status().json()


def test_a_supposed_fail_counts_in_the_term_and_keeps_its_obstacles(week):
    courses = [{"course_id": "MATH 401", "grade": "F"}, {"course_id": "CHEM 102"}, {"course_id": "CHEM 101"}]
    found = plan(week, week.student(False), [own | {"credits": 3} for own in courses])["plan"]
    grades = {entry["course_id"]: entry for entry in found["grades"]}
    assert (found["term"], found["fail_probability"], grades["MATH 401"]["estimate"]) == ("Fall 2026", 1, 0)
    assert found["gpa"]["estimate"] == pytest.approx(sum(own["estimate"] for own in grades.values()) / 3, abs=1e-3)
    blocked = plan(week, "S000001", [{"course_id": "CHEM 401", "grade": "F"}])["plan"]["grades"]
    assert "prerequisite" in [own["code"] for entry in blocked for own in entry["obstacles"]]


def test_a_plan_covers_the_courses_already_in_its_term(week):
    student = week.student(registered=True)
    running, registered = (in_term(week.transcripts[student], term) for term in ("Spring 2026", "Fall 2026"))
    only_running = next(own for own in running if own not in registered)
    now = plan(week, student, [{"course_id": only_running, "grade": "F"}])
    assert (now["plan"]["term"], now["plan"]["fail_probability"], now["after"]["term"]) == (
        "Spring 2026",
        1,
        "Fall 2026",
    )
    assert sorted(ids(now["plan"]["grades"])) == sorted(running)
    ahead = plan(week, student, [{"course_id": "CHEM 402"}])["plan"]
    assert {own["course_id"]: own["registered"] for own in ahead["grades"]} == dict.fromkeys(registered, True) | {
        "CHEM 402": False
    }
    assert ids(plan(week, student, [{"course_id": "CHEM 402"}], term="Spring 2027")["plan"]["grades"]) == ["CHEM 402"]


@pytest.fixture
def put(week):
    """Stores a student with the given courses, terms and grades, for one test."""

    def put(*rows):
        courses = [dict(zip(("course_id", "term", "grade"), own, strict=True)) for own in rows]
        week.api.put("/v1/students/planner/transcript", json={"courses": courses}).raise_for_status()
        return "planner"

    yield put
    week.api.delete("/v1/students/planner")


def test_a_supposed_fail_shows_the_registration_that_it_undoes(week, put):
    student = put(("MATH 101", "Spring 2026", ""), ("MATH 201", "Fall 2026", ""), ("CHEM 401", "Fall 2026", ""))
    failed, passed = (plan(week, student, [{"course_id": "MATH 101", "grade": grade}]) for grade in "FB")
    needs = [{"code": "prerequisite", "detail": "Needs MATH 101."}]
    assert failed["conflicts"] == [{"term": "Fall 2026", "course_id": "MATH 201", "obstacles": needs}]
    assert passed["conflicts"] == []
    listed = [{own["course_id"]: own["obstacles"] for own in failed[part]["courses"]} for part in ("before", "after")]
    assert [own["MATH 201"] for own in listed] == [None, needs]


def test_a_plan_over_two_terms_is_checked_in_both(week, put):
    courses = [
        {"course_id": "MATH 301", "term": "Fall 2026", "grade": "B"},
        {"course_id": "MATH 401", "term": "2027SP"},
    ]
    found = plan(week, put(("MATH 101", "Fall 2025", "A")), courses)
    assert [(own["term"], own["course_id"]) for own in found["conflicts"]] == [("Fall 2026", "MATH 301")]
    assert found["plan"]["grades"][0]["obstacles"] == []


def test_transfer_credit_dated_in_the_planned_term_is_held_and_is_no_load(week, put):
    credit = [(f"{name} 10{n}", "Fall 2026", "TR") for name in ("MATH", "ENGL", "CHEM", "PSYC") for n in (1, 2, 3)]
    found = plan(week, put(*credit), [{"course_id": "MATH 201"}])["plan"]
    assert (ids(found["grades"]), found["grades"][0]["obstacles"]) == (["MATH 201"], [])
    assert (found["obstacles"], found["left_out"]) == ([], [])
    assert plan(week, "planner", [{"course_id": "MATH 201", "grade": "TR"}])["plan"]["gpa"] is None


def test_lecture_and_lab_together_are_no_obstacle_but_an_overload_is(week):
    student = next(
        own
        for own, rows in week.transcripts.items()
        if len(rows) < 14 and "BIOL" not in str(rows) and rows[-1]["term"] == "Spring 2026"
    )

    def obstacles(*course_ids):
        found = plan(week, student, [{"course_id": own} for own in course_ids])["plan"]
        return [own["code"] for entry in [*found["grades"], found] for own in entry["obstacles"]]

    assert obstacles("BIOL 101L") == ["corequisite"]
    assert obstacles("BIOL 101L", "BIOL 101") == []
    assert obstacles(*(f"{name} 20{n}" for name in ("MATH", "ENGL", "BIOL", "PSYC") for n in (1, 2, 3)))[-1] == "load"


@pytest.mark.parametrize(("major", "subject"), [("Mathematics", "MATH"), ("Biology", "BIOL")])
def test_a_path_holds_the_planted_core_in_an_order_that_the_catalogue_allows(week, major, subject):
    catalogue = {row["course_id"]: row for row in read_rows(week.site.folder / "catalogue.csv")}
    for student in (week.student(False, "Fall 2025"), week.student(True), week.student(False, "Fall 2023")):
        rows, path = week.transcripts[student], week.get(f"students/{student}/path", major=major)
        held = {""} | {
            row["course_id"] for row in rows if row["grade"] not in ("F", "W") and row["term"] != "Fall 2026"
        }
        assert (path["unplaced"], path["terms_left"], path["terms"][0]["term"]) == ([], len(path["terms"]), "Fall 2026")
        for term in path["terms"]:
            assert sum(own["credits"] for own in term["courses"]) + term["elective_credits"] < 24
            for own in term["courses"]:
                course = catalogue[own["course_id"]]
                assert own["registered"] or (course["prerequisites"] in held and own["course_id"] not in held)
                assert course["corequisites"] in held | set(ids(term["courses"]))
                assert term["term"].split()[0] in course["terms_offered"]
                assert own["low"] <= own["estimate"] <= own["high"]
            held |= set(ids(term["courses"]))
        assert {f"{subject} {level}0{n}" for level in (1, 2, 3, 4) for n in (1, 2)} <= held


def test_a_change_of_major_carries_fewer_credits_and_takes_longer(week):
    student = week.student(False, "Fall 2022")
    own = week.get(f"students/{student}/path")
    other = week.get(
        f"students/{student}/path", major=[m for m in week.get("model")["path_majors"] if m != own["major"]][-1]
    )
    assert own["major"] == own["declared_majors"][0]
    assert (own["terms_left"] < other["terms_left"], own["credits_carried"] >= other["credits_carried"]) == (True, True)
    assert "not a degree audit" in own["note"]


def test_a_failed_core_course_comes_first(week):
    rows = [
        {"course_id": own, "term": "Fall 2025", "grade": grade} for own, grade in (("MATH 101", "A"), ("MATH 201", "F"))
    ]
    week.api.put("/v1/students/retaker/transcript", json={"courses": rows})
    first = week.get("students/retaker/path", major="Mathematics")["terms"][0]["courses"][0]
    week.api.delete("/v1/students/retaker")
    assert (first["course_id"], first["retake"], first["core"]) == ("MATH 201", True, True)


def test_a_course_can_be_failed_now_and_planned_again(week):
    student = week.student(False)
    course = in_term(week.transcripts[student], "Spring 2026")[0]
    found = plan(week, student, [{"course_id": course, "grade": "F"}, {"course_id": course}])["plan"]
    assert (found["term"], ids(found["grades"]), found["grades"][0]["retake"]) == ("Fall 2026", [course], True)
    past = {"courses": [{"course_id": course, "term": "Fall 2019"}]}
    assert "needs a grade" in week.api.post(f"/v1/students/{student}/what-if", json=past).text
