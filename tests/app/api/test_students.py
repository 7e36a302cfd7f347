"""Stored transcripts, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Site

ROWS = [
    {"course_id": "MATH 102", "term": "Spring 2021", "grade": "w", "credits": 4.0},
    {"course_id": "MATH 101", "term": "Fall 2020", "grade": "B+", "credits": 3.0},
]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def served(request, tmp_path_factory):
    url = request.getfixturevalue("new_postgres")() if request.param == "postgresql" else None
    site = Site(tmp_path_factory.mktemp("students"), url)
    with site.serving(ready="/healthz") as server, server.client(site.key()) as api:
        yield site, api


@pytest.mark.parametrize("student_id", ["007", "2019/0042", "2019%2F0043", "Zoë O'Neil"])
def test_a_transcript_comes_back_in_time_order_with_its_meaning(served, student_id):
    api, path = served[1], f"/v1/students/{student_id}/transcript"
    api.put(path, json={"courses": ROWS}).raise_for_status()
    reply = api.get(path).json()
    assert reply["courses"] == [
        ROWS[1] | {"title": None, "outcome": None, "points": 3.3, "status": "passed"},
        ROWS[0] | {"title": None, "outcome": None, "points": None, "status": "withdrawn"},
    ]
    assert api.put(path, json=reply).json() == reply
    assert api.get("/v1/students/7/transcript").status_code == 404


def test_before_any_model_predictions_name_the_command(served):
    api = served[1]
    for reply in (api.get("/readyz"), api.get("/v1/model"), api.post("/v1/predictions", json={"courses": []})):
        assert reply.status_code == 503
        assert "coursecast train" in reply.json()["detail"]


@pytest.mark.parametrize("wrong", [{"grade": "Z"}, {"grade": 87}, {"term": "soon"}, {"credits": -1}, {"grde": "A"}])
def test_a_bad_body_names_the_field_and_changes_nothing(served, wrong):
    api, path = served[1], "/v1/students/kept/transcript"
    before = api.put(path, json={"courses": ROWS}).json()
    reply = api.put(path, json={"courses": [ROWS[0], ROWS[1] | wrong]})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, f"courses.1.{next(iter(wrong))}")
    assert api.get(path).json() == before


def test_an_overruled_grade_means_the_same_when_sent_back_until_it_is_changed(served):
    site, api = served
    rows = [
        "ART 1,Fall 2020,A,failed",
        "ART 2,Fall 2020,B,withdrawn",
        "ART 3,Fall 2020,,withdrawn",
        "ART 4,Fall 2020,A,",
    ]
    site.load("student,course,term,grade,outcome\n" + "".join(f"overruled,{row}\n" for row in rows))
    export = api.get("/v1/students/overruled/export").json()
    assert [row["outcome"] is None for row in export["courses"]] == [False, False, False, True]
    assert api.put("/v1/students/copy/transcript", json=export).json()["courses"] == export["courses"]
    regraded = {"courses": [row | {"grade": "C"} for row in export["courses"]]}
    stored = api.put("/v1/students/copy/transcript", json=regraded).json()["courses"]
    assert [(row["status"], row["points"]) for row in stored] == [("passed", 2)] * 4


def test_export_and_erasure(served):
    site, api = served
    export = "student,course,term,grade,major\nleaver-123,ART 1,Fall 2020,A,Art\nstayer,ART 1,Fall 2020,B,Art\n"
    site.load(export)
    held = api.get("/v1/students/leaver-123/export").json()
    assert (held["majors"], held["courses"][0]["grade"]) == (["Art"], "A")
    assert api.delete("/v1/students/leaver-123").status_code == 204
    assert "1 erased students were left out" in site.load(export)
    assert api.get("/v1/students/leaver-123/export").status_code == 404
    assert api.get("/v1/students/stayer/export").status_code == 200
    for table in ("students", "attempts", "declarations", "erasures"):
        assert "leaver" not in str(site.query(f"SELECT * FROM {table}"))
    assert not any(b"leaver" in path.read_bytes() for path in site.folder.glob("coursecast.db*"))


def test_concurrent_writes_leave_one_whole_transcript(served):
    api, path = served[1], "/v1/students/contested/transcript"

    def put(writer):
        return api.put(path, json={"courses": [ROWS[1] | {"course_id": f"W{writer} {n}"} for n in range(20)]})

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(put, range(24)))
    assert {reply.status_code for reply in replies} == {200}
    assert api.get(path).json() in [reply.json() for reply in replies]
    assert len(api.get(path).json()["courses"]) == 20
