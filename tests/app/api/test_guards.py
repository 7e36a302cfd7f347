"""Keys, scopes, limits and what the logs hold."""

import asyncio
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fastapi import Depends, HTTPException
from fastapi.testclient import TestClient

from app import limits
from app.api.batching import Batcher
from app.api.main import create_app
from app.api.routes import predictions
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


def test_a_routes_dependencies_run_on_every_request(university, keys, monkeypatch):
    def only_the_first(student_id: str):
        if student_id != "S000001":
            raise HTTPException(403)

    monkeypatch.setenv("COURSECAST_DATABASE_URL", university.url)
    monkeypatch.setenv("COURSECAST_ARTIFACT_DIR", str(university.artifacts))
    monkeypatch.setattr("app.tuning.for_serving", lambda threads: None)
    app = create_app()
    app.include_router(predictions.router, prefix="/v1/guarded", dependencies=[Depends(only_the_first)])
    with TestClient(app, headers={"Authorization": f"Bearer {keys['read']}"}) as api:
        asked = [api.get(f"/v1/guarded/v1/students/S00000{n}/majors?limit=2").status_code for n in (2, 1, 2)]
    assert asked == [403, 200, 403]


def test_a_cancelled_waiter_leaves_the_others_their_answers():
    async def answer(question, subjects):
        await asyncio.sleep(0.05)
        return {subject: subject.upper() for subject in subjects}

    async def ask():
        batcher = Batcher(answer)
        leaving, staying = (asyncio.create_task(batcher.ask(None, subject)) for subject in "ab")
        await asyncio.sleep(0.01)
        leaving.cancel()
        return await staying

    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, ask()).result() == "B"


def test_every_route_refuses_a_parameter_that_it_does_not_know(server, keys):
    with server.client(keys["admin"]) as api:
        for path, operations in api.get("/openapi.json").json()["paths"].items():
            for method in operations if path.startswith("/v1") else ():
                reply = api.request(method, re.sub(r"{.*}", "nobody", path), params={"colour": "red"})
                assert "colour" in [error["field"] for error in reply.json()["errors"]], path


def test_a_wrong_key_and_a_wrong_address_are_told_apart(server, api):
    with server.client("cc_wrong") as stranger, server.client() as nobody:
        assert stranger.get("/v1/model").headers["www-authenticate"] == 'Bearer error="invalid_token"'
        assert nobody.get("/v1/model").headers["www-authenticate"] == "Bearer"
    assert [api.get(f"/v1/students/S000001{tail}").status_code for tail in ("/outlok", "", "/what-if")] == [
        404,
        404,
        405,
    ]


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
        "students/S000001/grades?course_id=MATH 101&limit=3",
        "students/S000001/courses?course_id=MATH 101&department=MATH",
    ],
    ids=range(9),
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
