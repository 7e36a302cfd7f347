"""The fixed endpoints, on a real server."""

import pytest

from tests.support import QUICK, read_rows


@pytest.fixture
def ask(api, student):
    return lambda path, **query: api.get(f"/v1/students/{student}/{path}", params=query).raise_for_status().json()


def column(entries, name):
    return [entry[name] for entry in entries]


def test_majors_are_a_sorted_distribution(ask, api, student):
    reply = ask("majors", limit=100)
    chances = column(reply["majors"], "probability")
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1, abs=1e-4)
    assert (reply["student_id"], reply["basis"]) == (student, "transcript")
    assert reply["model_version"] == api.get("/v1/model").json()["version"]


@pytest.mark.parametrize(("term", "season"), [({}, "Fall"), ({"term": "2027SP"}, "Spring")])
def test_next_term_lists_exactly_the_courses_that_can_be_taken(ask, university, transcripts, student, term, season):
    passed = {row["course_id"] for row in transcripts[student] if row["grade"] not in ("F", "W")}
    taught = {row["course_id"] for rows in transcripts.values() for row in rows if row["term"][-4:] > "2022"}
    can_take = {
        row["course_id"]
        for row in read_rows(university.folder / "catalogue.csv")
        if season in row["terms_offered"] and row["prerequisites"] in {"", *passed}
    }
    reply = ask("courses", limit=1000, **term)
    assert set(column(reply["courses"], "course_id")) == (can_take & taught) - (passed - {"ENGL 103", "ECON 103"})
    assert reply["term"].startswith(season)
    assert 3 < sum(column(reply["courses"], "probability")) < 7


def test_a_failed_course_comes_back_as_a_retake(ask, transcripts, student):
    failed = next(row["course_id"] for row in transcripts[student][::-1] if row["grade"] == "F")
    listed = {entry["course_id"]: entry for entry in ask("courses", horizon="later", limit=1000)["courses"]}
    assert listed[failed]["retake"]
    assert listed[failed]["probability"] > 0.5
    assert not listed["MATH 401"]["retake"]


def test_a_department_filters(ask):
    assert {course[:4] for course in column(ask("ranking", department="math")["courses"], "course_id")} == {"MATH"}


def test_grades_and_ranking_cover_the_likely_courses(ask):
    likely, grades, ranking = ask("courses")["courses"], ask("grades")["grades"], ask("ranking")["courses"]
    assert column(grades, "course_id") == column(likely, "course_id")
    assert sorted(column(ranking, "course_id")) == sorted(column(likely, "course_id"))
    assert column(ranking, "pass_probability") == sorted(column(ranking, "pass_probability"), reverse=True)
    assert all(0 <= entry["low"] < entry["estimate"] <= entry["high"] <= 4 for entry in grades)
    outlook = ask("outlook")
    assert (outlook["courses"], outlook["grades"], outlook["ranking"]) == (likely, grades, ranking)
    assert outlook["majors"] == ask("majors")["majors"]


def test_a_course_asked_for_by_name_is_answered_with_its_obstacles(ask, transcripts, student):
    passed = next(row["course_id"] for row in transcripts[student] if row["grade"] not in ("F", "W"))
    reply = ask("grades", course_id=["MATH 401", "NOPE 1", passed])
    assert reply["unknown_courses"] == ["NOPE 1"]
    assert column(reply["grades"], "course_id") == ["MATH 401", passed]
    assert reply["grades"][0]["obstacles"] == [{"code": "prerequisite", "detail": "Needs MATH 301."}]
    assert reply["grades"][1]["obstacles"][0]["code"] == "passed"
    assert ask("courses", course_id=passed)["courses"][0]["probability"] == 0
    assert ask("ranking", course_id="NOPE 1")["courses"] == []


def test_one_member_can_be_asked_alone(ask):
    estimates = {ask("grades", course_id="MATH 301", model=m)["grades"][0]["estimate"] for m in ("blend", "rbm", "dae")}
    assert len(estimates) == 3
    assert ask("ranking", model="bpr")["courses"] != ask("ranking")["courses"]


def test_a_sent_transcript_gets_the_stored_ones_answer(ask, api):
    sent = api.post(
        "/v1/predictions",
        json={"courses": ask("transcript")["courses"][::-1], "majors": ask("majors")["declared_majors"]},
    ).json()
    assert sent == ask("outlook") | {"student_id": None}


def test_an_empty_transcript_gets_population_figures(api):
    reply = api.post("/v1/predictions", json={"courses": []}).json()
    support = column(reply["majors"], "support")
    assert reply["basis"] == "population"
    assert column(reply["majors"], "probability") == pytest.approx([n / sum(support) for n in support], abs=0.01)
    assert len(reply["grades"]) == 10


def test_intervals_widen_for_short_transcripts(api):
    def widths(rows, course_ids):
        courses = [{"course_id": course, "term": "Spring 2026", "grade": "C+"} for course in rows]
        reply = api.post("/v1/predictions", json={"courses": courses}, params={"limit": 1000}).json()
        return [entry["high"] - entry["low"] for entry in reply["grades"] if entry["course_id"] in course_ids]

    introductions = [f"{subject} 101" for subject in ("MATH", "ENGL", "BIOL", "PSYC", "CSCI", "ECON")]
    assert widths([], ["CHEM 101"])[0] > widths(introductions, ["CHEM 101"])[0]


def test_the_model_reports_its_quality_beside_the_base(api):
    model = api.get("/v1/model").json()
    assert (model["data"]["students"], model["coming_term"], model["skipped"]) == (700, "Fall 2026", {})
    scores = {task: quality["scores"] for task, quality in model["quality"].items()}
    assert scores["majors"]["blend"]["error"] < 0.2
    assert scores["next_term"]["blend"]["recall_at_10"] > scores["next_term"]["base"]["recall_at_10"]
    assert scores["later"]["blend"]["recall_at_10"] > scores["later"]["base"]["recall_at_10"]
    assert scores["grades"]["blend"]["rmse"] < scores["grades"]["base"]["rmse"]
    assert 0.75 <= scores["grades"]["blend"]["coverage"] <= 0.87
    assert scores["pass"]["blend"]["calibration_error"] <= 0.05


@pytest.mark.parametrize(
    ("path", "status", "detail"),
    [
        ("nobody/majors", 404, "no such student"),
        ("S000001/majors?limit=0", 422, "limit: "),
        ("S000001/courses?term=soon", 422, "term: 'soon' is not a term"),
        ("S000001/grades?model=bpr", 422, "model: "),
    ],
)
def test_errors_are_problem_documents(api, path, status, detail):
    reply = api.get(f"/v1/students/{path}")
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert detail in reply.json()["detail"]


def test_class_levels_do_not_make_a_first_year_someone_who_left(site, transcripts):
    levels, rows = ["Freshman", "Sophomore", "Junior", "Senior"], ["first-year,MATH 101,Freshman,A\n"]
    for student, own in transcripts.items():
        terms = list(dict.fromkeys(row["term"] for row in own))
        rows += [
            f"{student},{row['course_id']},{levels[min(terms.index(row['term']) // 2, 3)]},{row['grade']}\n"
            for row in own
        ]
    settings = f"[terms]\norder = {levels}\nper_year = 1"
    site.load("student,course,term,grade\n" + "".join(rows), "--duplicates", "keep", settings=settings)
    site.run("train", "--config", QUICK)
    site.run("predict", "current.csv", "--limit", 1)
    assert len({row["student_id"] for row in read_rows(site.folder / "current.csv")}) == len(transcripts) + 1
    with site.serving() as server, server.client(site.key()) as api:
        assert api.get("/v1/students/first-year/outlook").json()["standing"] == "enrolled"
        for path in ("students/first-year/progress", "outreach", "enrolment"):
            assert "class levels" in api.get(f"/v1/{path}").json()["detail"]


def test_a_path_says_when_no_major_has_enough_graduates_of_its_own(site, transcripts):
    rows = [
        f"{student},{row['course_id']},{row['term']},{row['grade']},Major {number % 100}\n"
        for number, (student, own) in enumerate(transcripts.items())
        for row in own
    ]
    site.load("student,course,term,grade,major\n" + "".join(rows))
    site.run("train", "--config", QUICK)
    with site.serving() as server, server.client(site.key()) as api:
        api.put("/v1/students/undeclared/transcript", json={"courses": []})
        path = api.get("/v1/students/undeclared/path").json()
    assert (path["major"], any("all majors together" in own for own in path["remarks"])) == (None, True)


def test_a_major_that_nobody_has_ended_in_is_not_blamed_on_an_old_model(site, transcripts):
    rows = [
        f"{student},{row['term']},{row['course_id']},{row['grade']},Biology\n"
        for student, own in transcripts.items()
        for row in own
        if row["term"] in ("Fall 2024", "Spring 2025", "Fall 2025")
    ]
    site.load("student,term,course,grade,major\n" + "".join(rows))
    site.run("train", "--config", QUICK)
    with site.serving() as server, server.client(site.key()) as api:
        refusal = api.get(f"/v1/students/{rows[0].split(',')[0]}/courses?major=Biology")
    assert (refusal.status_code, "Too few students have ended" in refusal.json()["detail"]) == (409, True)


def test_a_task_that_the_data_cannot_support_says_why(site, transcripts):
    rows = [f"{student},{row['course_id']},{row['grade']}\n" for student, own in transcripts.items() for row in own]
    site.load("student,course,grade\n" + "".join(rows))
    assert "Skipped majors: The records have no terms" in site.run("train", "--config", QUICK)
    with site.serving() as server, server.client(site.key()) as api:
        refusal, outlook = api.get("/v1/students/S000001/majors"), api.get("/v1/students/S000001/outlook").json()
        assert api.get("/v1/students/S000001/course-choice").json()["gpa"] > 0
        assert api.post("/v1/students/S000001/what-if", json={"courses": [{"course_id": "MATH 401"}]}).json()["plan"]
    assert refusal.status_code == 409
    assert outlook["majors"] is outlook["courses"] is None
    assert outlook["unavailable"]["majors"] == refusal.json()["detail"]
    assert len(outlook["grades"]) == len(outlook["ranking"]) == 10
