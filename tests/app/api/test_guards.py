"""Keys, scopes, limits and what the logs hold."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from app import limits
from tests.support import wait_for

SCOPES = ["monitor", "read", "write", "admin"]
ROW = '{"courses": [{"course_id": "MATH 101", %s}]}'


def needed(method, path):
    if path.endswith("/export"):
        return "admin"
    return "write" if method in ("put", "delete") else "monitor" if path in ("/v1/model", "/metrics") else "read"


def test_every_private_route_refuses_a_missing_key_and_a_narrow_scope(server, keys):
    with server.client() as api:
        paths = api.get("/openapi.json").json()["paths"] | {"/metrics": ["get"]}
        routes = [(method, path) for path in paths.keys() - {"/healthz", "/readyz"} for method in paths[path]]
        assert len(routes) >= 18
        for method, path in routes:
            address, least = re.sub(r"{.*}", "nobody", path), SCOPES.index(needed(method, path))
            for wrong in ({}, {"Authorization": "Bearer cc_wrong"}, {"Authorization": keys["admin"]}):
                assert api.request(method, address, headers=wrong).status_code == 401, path
            for rank, scope in enumerate(SCOPES):
                reply = api.request(method, address, headers={"Authorization": f"Bearer {keys[scope]}"})
                assert (reply.status_code == 403) == (rank < least), (path, scope)
                assert reply.status_code != 401
                assert reply.headers["cache-control"] == "no-store"


def test_a_query_asked_before_is_still_checked_and_answered_afresh(server, api, keys, transcripts):
    def ask(client, student_id):
        return client.get(f"/v1/students/{student_id}/majors?limit=2")

    first, second = list(transcripts)[:2]
    assert [ask(api, own).json()["student_id"] for own in (first, second)] == [first, second]
    wrong = ("nobody", "a%00b", "x" * (limits.STUDENT_ID_LENGTH + 1))
    assert [ask(api, own).status_code for own in wrong] == [404, 422, 422]
    for key, status in ((None, 401), (keys["monitor"], 403)):
        with server.client(key) as other:
            assert ask(other, first).status_code == status


def test_a_revoked_key_stops_working(university, server):
    with server.client(university.key("read", "leaving")) as api:
        assert api.get("/v1/model").status_code == 200
        university.run("keys", "revoke", "leaving")
        time.sleep(2.1)
        assert api.get("/v1/model").status_code == 401


@pytest.mark.parametrize(
    "body",
    [
        ROW % '"credits": NaN',
        ROW % '"credits": Infinity',
        ROW % '"credits": 1e999',
        ROW % '"grade": NaN',
        ROW % '"grade": "A\\u0000"',
        ROW % '"term": "\\ud800"',
        ROW % '"title": "\\u0000"',
        json.dumps({"courses": [{"course_id": "x" * (limits.COURSE_ID_LENGTH + 1)}]}),
        json.dumps({"courses": [{"course_id": "x"}] * (limits.TRANSCRIPT_ROWS + 1)}),
        "{",
    ],
    ids=range(10),
)
def test_bad_bodies_are_422(api, body):
    assert api.post("/v1/predictions", content=body, headers={"Content-Type": "application/json"}).status_code == 422


@pytest.mark.parametrize(
    "path",
    [
        "students/a%00b/majors",
        "students/a%00b/transcript",
        f"students/{'9' * 129}/majors",
        "students/S000001/grades?course_id=%00",
        "students/S000001/courses?department=%00",
        "students/S000001/courses?horizon=later&limit=100&explain=true",
        "students?search=%00",
    ],
    ids=range(7),
)
def test_bad_addresses_are_422(api, path):
    assert api.get(f"/v1/{path}").status_code == 422


def test_input_at_the_limits_is_answered_and_past_them_refused(api):
    def batch(size):
        return api.post("/v1/predictions/batch", json={"student_ids": [f"S{n:06}" for n in range(size)]})

    assert len(batch(limits.BATCH_STUDENTS).json()["students"]) == 700
    assert batch(limits.BATCH_STUDENTS + 1).status_code == 422
    rows = [
        {"course_id": f"MATH {n % 4 + 1}01", "term": f"Fall {1900 + n // 40}", "grade": "B"}
        for n in range(limits.TRANSCRIPT_ROWS)
    ]
    assert len(api.post("/v1/predictions", json={"courses": rows}).json()["grades"]) == 10


def test_a_missing_content_type_is_named(api):
    assert "Content-Type" in api.post("/v1/predictions", data={"courses": ""}).json()["detail"]


def test_endless_nesting_is_refused(api):
    assert (
        api.post("/v1/predictions", content="[" * 100_000, headers={"Content-Type": "application/json"}).status_code
        == 400
    )


@pytest.mark.parametrize("declared", [True, False])
def test_a_large_body_is_refused(api, declared):
    body = b" " * (limits.BODY_BYTES + 1)
    assert api.post("/v1/predictions", content=body if declared else iter([body])).status_code == 413


def test_the_access_line_says_who_asked_about_whom_and_no_more(api, server, keys):
    api.get("/v1/students/S000002/grades?course_id=MATH 101", headers={"X-Adviser": 'adviser "7"'})
    line = wait_for(lambda: [line for line in server.log.read_text().splitlines() if "adviser \\" in line])
    found = json.loads(line[0])
    assert len(line) == 1
    assert found.keys() == {"time", "key", "adviser", "method", "route", "student", "status", "ms"}
    assert [found[name] for name in ("key", "adviser", "student", "status")] == ["read", 'adviser "7"', "S000002", 200]
    assert not any(secret in server.log.read_text() for secret in [*keys.values(), "MATH"])


def test_metrics_hold_no_ids(api):
    api.get("/v1/students/S000003/grades?course_id=NOPE")
    api.get("/v1/students/S000003/nothing")
    text = api.get("/metrics").text
    assert "S0000" not in text
    assert 'route="/v1/students/{student_id}/grades"' in text
    assert float(re.search(r"^coursecast_unknown_course_share (.+)", text, re.MULTILINE)[1]) > 0
    assert 0 < float(re.search(r"^coursecast_model_age_seconds{.*} (.+)", text, re.MULTILINE)[1]) < 3600


def test_unknown_courses_are_counted_by_the_row(api):
    def counts():
        return np.array(
            re.findall(r"^coursecast_courses_\w+_total (.+)", api.get("/metrics").text, re.MULTILINE), float
        )

    before = counts()
    api.post("/v1/predictions", json={"courses": [{"course_id": own} for own in ("MATH 101", "NEW 1", "NEW 1")]})
    assert (counts() - before).tolist() == [3, 2]


def test_generated_requests_get_no_500_and_no_reply_outside_the_schema(university, any_site):
    any_site.adopt(university)
    # Most generated ids are unknown, so a run on a real one reaches the predictions too.
    for config in ("", '[parameters]\n"path.student_id" = "S000005"\n"path.course_id" = "MATH 101"'):
        any_site.write("schemathesis.toml", config)
        with any_site.serving() as server:
            command = [Path(sys.executable).parent / "schemathesis", "run", f"{server.address}/openapi.json"]
            command += ["--header", f"Authorization: Bearer {any_site.key('admin', f'key {len(config)}')}"]
            command += [
                "--checks",
                "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
            ]
            command += [
                "--seed",
                "1",
                "--max-examples",
                "15",
                "--phases",
                "examples,fuzzing",
                "--generation-database",
                "none",
            ]
            command += ["--exclude-method", "DELETE"] if config else []
            done = subprocess.run(command, cwd=any_site.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:]
