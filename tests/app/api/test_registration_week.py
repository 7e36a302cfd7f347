"""A university whose running term has no grades, and whose next is partly registered."""

from collections import Counter

import pytest

from tests.support import QUICK, ids, in_term, read_rows


def test_everyone_is_forecast_for_one_term_and_registrations_are_shown_as_such(week):
    model, student = week.get("model"), week.student(registered=True)
    assert (model["coming_term"], model["running_term"]) == ("Fall 2026", "Spring 2026")
    outlook = week.get(f"students/{student}/outlook")
    registered = [entry for entry in outlook["courses"] if entry["registered"]]
    assert sorted(ids(registered)) == sorted(in_term(week.transcripts[student], "Fall 2026"))
    assert {entry["probability"] for entry in registered} == {1}
    assert outlook["term"] == week.get(f"students/{week.student(registered=False)}/outlook")["term"] == "Fall 2026"


def test_predict_covers_current_students_for_one_term(week, tmp_path):
    week.site.run("predict", tmp_path / "current.csv", "--limit", 2)
    week.site.run("predict", tmp_path / "all.csv", "--limit", 2, "--all", "--term", "Spring 2027")
    current, everyone = read_rows(tmp_path / "current.csv"), read_rows(tmp_path / "all.csv")
    active = {own for own, rows in week.transcripts.items() if rows[-1]["term"] in ("Spring 2026", "Fall 2026")}
    assert {row["student_id"] for row in current} == active
    assert [{row["term"] for row in rows} - {""} for rows in (current, everyone)] == [{"Fall 2026"}, {"Spring 2027"}]
    assert {row["standing"] for row in everyone} == {"new", "enrolled", "away", "graduated"}
    assert (current[0]["last_term"], current[0]["declared_majors"]) == (
        "Spring 2026",
        week.transcripts["S000001"][-1]["major"],
    )


def test_someone_who_left_is_said_to_have(week):
    away = [own["student_id"] for own in week.get("students")["students"] if own["standing"] == "away"]
    recent = next(own for own in away if week.transcripts[own][-1]["term"].endswith(("2023", "2024")))
    outlook = week.get(f"students/{recent}/outlook")
    assert (outlook["standing"], outlook["last_term"]) == ("away", week.transcripts[recent][-1]["term"])
    assert "not enrolled" in outlook["remarks"][0]
    assert week.get(f"students/{recent}/progress")["return_probability"] < 0.5
    long_gone = week.get(f"students/{away[0]}/progress")
    assert long_gone["return_probability"] is None
    assert "over 5 years" in long_gone["unavailable"]["return_probability"]


def test_the_coming_term_and_registrations_follow_the_database_with_no_training(site, university):
    with site.adopt(university).serving() as server, server.client(site.key()) as api:
        site.run("term", "Spring 2027")
        assert api.get("/v1/model").json()["coming_term"] == "Spring 2027"
        site.run("term", "--auto")
        site.load("student,course,term,grade\n" + "".join(f"S{n:06},MATH 101,Fall 2026,\n" for n in range(1, 31)))
        reply = api.get("/v1/enrolment").json()
    assert reply["term"] == "Fall 2026"
    assert {own["course_id"]: own["registered"] for own in reply["courses"] if own["registered"]} == {"MATH 101": 30}


def test_a_registration_for_a_new_course_is_not_passed_over_in_silence(site, university):
    with site.adopt(university).serving() as server, server.client(site.key()) as api:
        site.load("student,course,term,grade\nS000001,NEW 999,Fall 2026,\n")
        enrolment, outlook = (api.get(f"/v1/{path}").json() for path in ("enrolment", "students/S000001/outlook"))
    assert "NEW 999 (1)" in enrolment["remarks"][-1]
    assert "Also registered for NEW 999, of which the model knows nothing." in outlook["remarks"]


def test_a_past_term_is_refused_and_an_unknown_season_is_answered_with_the_reason(week):
    for path in ("students/S000001/courses", "students/S000001/outlook", "enrolment"):
        reply = week.api.get(f"/v1/{path}", params={"term": "Spring 2026"})
        assert (reply.status_code, "The coming term is Fall 2026" in reply.json()["detail"]) == (422, True)
    summer = week.get("students/S000001/courses", term="Summer 2026")
    assert (len(summer["courses"]), "any season" in summer["note"]) == (10, True)
    assert week.api.get("/v1/enrolment?term=Summer 2027").status_code == 409
    batch = week.api.post("/v1/predictions/batch", json={"student_ids": ["S000001"], "term": "2027SP"}).json()
    assert batch["students"][0]["term"] == week.get("enrolment", term="Spring 2027")["term"] == "Spring 2027"


def test_course_ids_are_read_as_imports_read_them(week):
    sent = {"courses": [{"course_id": "math 101", "term": "Fall 2025", "grade": "A"}]}
    outlook = week.api.post("/v1/predictions?limit=100", json=sent).json()
    assert outlook["unknown_courses"] == []
    assert "MATH 101" not in ids(outlook["courses"])
    assert ids(week.get("students/S000001/grades", course_id="math301")["grades"]) == ["MATH 301"]
    assert week.get("courses/math301")["course_id"] == "MATH 301"


def test_the_declared_major_is_used_unless_asked_otherwise(week):
    student = week.student(False, first="Fall 2025")
    usual, alone = (week.get(f"students/{student}/majors", use_declared=own) for own in (True, False))
    assert [usual["majors"][0]["major"]] == usual["declared_majors"] == alone["declared_majors"]
    assert (usual["declared_major_used"], alone["declared_major_used"]) == (True, False)
    assert usual["majors"] != alone["majors"]


def test_a_copied_major_is_shown_and_said_not_to_be_used(site, week):
    rows = (
        f"{own},{row['course_id']},{row['term']},{row['grade']},{rows[-1]['major']}\n"
        for own, rows in week.transcripts.items()
        for row in rows
    )
    site.load("student,course,term,grade,major\n" + "".join(rows))
    site.run("train", "--config", QUICK)
    with site.serving() as server, server.client(site.key()) as api:
        majors, progress = (api.get(f"/v1/students/S000001/{tail}").json() for tail in ("majors", "progress"))
    assert (majors["declared_majors"], majors["declared_major_used"]) == (
        [week.transcripts["S000001"][-1]["major"]],
        False,
    )
    assert "was not used" in majors["remarks"][0]
    assert (progress["graduation"], "--completions" in progress["unavailable"]["graduation"]) == (None, True)


def test_another_major_changes_the_courses(week):
    def chemistry_courses(major):
        listed = week.get("students/S000001/courses", horizon="later", major=major, department="CHEM", limit=100)
        return sum(own["probability"] for own in listed["courses"])

    assert chemistry_courses("chemistry") > chemistry_courses("Mathematics") + 0.5
    supposed = week.get("students/S000001/outlook", major="chemistry")["remarks"]
    assert "These forecasts suppose that the student has declared Chemistry, and goes on in it." in supposed
    assert "It knows Biology" in week.api.get("/v1/students/S000001/outlook?major=Alchemy").json()["detail"]


def test_progress_of_a_second_year_a_senior_and_a_graduate(week):
    second, senior = (
        week.get(f"students/{week.student(False, first)}/progress") for first in ("Fall 2024", "Fall 2022")
    )
    chances = [own["probability"] for own in second["graduation"]]
    assert [(own["years"], own["by_term"]) for own in second["graduation"][:2]] == [
        (1, "Spring 2027"),
        (2, "Spring 2028"),
    ]
    assert chances == sorted(chances)
    assert chances[-1] + second["leave_probability"] <= 1.001
    assert senior["graduation"][0]["probability"] > 0.5 > 0.1 > chances[0]
    assert senior["stop_out_probability"] < 1 - senior["return_probability"] - 0.1
    graduate = week.get(f"students/{read_rows(week.site.folder / 'completions.csv')[0]['student_id']}/progress")
    assert (graduate["standing"], graduate["return_probability"], graduate["graduation"]) == ("graduated", None, None)


def test_outreach_orders_current_students_and_gives_facts(week, tmp_path):
    reply = week.get("outreach", limit=1000)
    listed = reply["students"]
    chances = [own["stop_out_probability"] or 0 for own in listed]
    assert chances == sorted(chances, reverse=True)
    assert (len(listed), {own["standing"] for own in listed}) == (reply["total"], {"new", "enrolled"})
    for own in listed[:20]:
        last = [row["grade"] for row in week.transcripts[own["student_id"]] if row["term"] == "Fall 2025"]
        assert "not registered yet" in own["reasons"]
        if "F" in last:
            assert own["reasons"][0] == f"failed {last.count('F')} of {len(last)} courses last term"
    assert listed[0]["return_probability"] == pytest.approx(
        week.get(f"students/{listed[0]['student_id']}/progress")["return_probability"], abs=2e-4
    )
    week.site.run("predict", tmp_path / "calls.csv", "--outreach")
    written = read_rows(tmp_path / "calls.csv")
    assert len(written) == len(listed)
    assert (written[0]["student_id"], written[0]["reasons"]) == (
        listed[0]["student_id"],
        "; ".join(listed[0]["reasons"]),
    )


def test_outreach_can_leave_majors_out(week):
    everyone = week.get("outreach", limit=1000)["students"]
    others = week.get("outreach", limit=1000, except_major=["biology", "English"])["students"]
    assert others == [own for own in everyone if own["declared_majors"] not in (["Biology"], ["English"])] != everyone


def test_outreach_by_major_or_by_ids(week):
    assert {tuple(own["declared_majors"]) for own in week.get("outreach", major="biology")["students"]} == {
        ("Biology",)
    }
    left = next(own for own, rows in week.transcripts.items() if rows[-1]["term"] == "Fall 2020")
    reply = week.get("outreach", student_id=["S000001", left, "nobody"])
    assert ([own["student_id"] for own in reply["students"]], reply["not_current"], reply["unknown_students"]) == (
        ["S000001"],
        [left],
        ["nobody"],
    )


def test_enrolment_has_a_range_the_registrations_and_the_chance_of_overflow(week):
    rows = [row for own in week.transcripts.values() for row in own]
    courses = week.get("enrolment")["courses"]
    assert {own["course_id"]: own["registered"] for own in courses if own["registered"]} == Counter(
        in_term(rows, "Fall 2026")
    )
    assert sum(own["expected"] for own in courses) == pytest.approx(len(in_term(rows, "Fall 2025")), rel=0.2)
    for own in courses:
        assert own["registered"] <= own["low"] <= own["expected"] <= own["high"]
        assert (
            own["overflow_probability"] >= 0.5
            if own["expected"] > own["capacity"]
            else own["overflow_probability"] <= 0.5
        )


def test_a_term_stays_the_coming_one_while_it_fills_and_until_it_starts(site):
    def load(term, students, grade=""):
        site.load("student,course,term,grade\n" + "".join(f"s{n},{term[:3]} 1,{term},{grade}\n" for n in students))
        return site.run("term").split(" (")[0].removeprefix("Coming term: ")

    load("Fall 2025", range(50), "A")
    assert load("Spring 2026", range(50), "B") == load("Fall 2026", range(25)) == "Fall 2026"
    assert load("Fall 2026", range(50)) == "Fall 2026"
    assert load("Fall 2026", range(50, 51), "W") == "Spring 2027"


def test_a_mistyped_major_does_not_give_an_empty_caseload(week):
    assert week.api.get("/v1/outreach?major=Mtah").status_code == 422
