"""One worker under load, beside an empty FastAPI route and MLServer."""

import json
import shutil
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.harness import COURSECAST, HERE, free_port, load, peak_megabytes, report, server
from models.artifacts.store import Store

ROUNDS = 5
MAIN = ["majors", "courses", "grades", "ranking", "outlook", "progress"]
STUDENT = "/v1/students/@"
# MLServer at its fastest: no worker pool, no metrics, no access log.
STRIPPED = {"parallel_workers": 0, "metrics_endpoint": None, "debug": False}


@contextmanager
def empty_route():
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "empty_route:app", "--port", port, "--no-access-log"]
    with server(command, port, "/", cwd=HERE / "peers"):
        yield lambda: load(port, "/")


@contextmanager
def mlserver(peers, **changed):
    port, indices = free_port(), list(range(0, 4000, 120))
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    body = json.dumps({"inputs": [{"name": "taken", "shape": [len(indices)], "datatype": "INT32", "data": indices}]})
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE / "peers/dense_model.py", folder)
        Path(folder, "settings.json").write_text(json.dumps(settings | changed))
        Path(folder, "model-settings.json").write_text('{"name": "dense", "implementation": "dense_model.Dense"}')
        command = [Path(peers).absolute().parent / "mlserver", "start", folder]
        with server(command, port, "/v2/models/dense/ready", cwd=folder):
            yield lambda: load(port, "/v2/models/dense/infer", method="POST", body=body)


@contextmanager
def meanwhile(action):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    yield
    stop.set()
    thread.join()


def measure_service(where, students, key, peers):
    """Returns the outlook endpoint's rate at eight connections, and at one."""
    port = free_port()

    def ours(path, **how):
        return load(port, path, students, key, **how)

    with server([COURSECAST, "serve", "--port", port], port, "/readyz", **where) as worker:
        with empty_route() as empty, mlserver(peers) as stock, mlserver(peers, **STRIPPED) as stripped:
            contenders = {"empty route": empty, "MLServer": stock, "MLServer, stripped": stripped}
            contenders |= {name: lambda name=name: ours(f"{STUDENT}/{name}") for name in MAIN}
            # Rounds take turns, so that a slow spell of the machine falls on all alike.
            rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS)]
        middle = {name: sorted(own[name] for own in rounds)[ROUNDS // 2] for name in contenders}
        for name, own in middle.items():
            ratios = [own.rate / middle[peer].rate for peer in list(middle)[:3]]
            report(name, "{}; {:.3f} of empty, {:.1f}x MLServer, {:.1f}x stripped".format(own, *ratios))
        alone = {name: ours(f"{STUDENT}/{name}", connections=1, seconds=2) for name in MAIN}
        for name, own in alone.items():
            report(f"{name}, one connection", own)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
            client.headers["Authorization"] = f"Bearer {key}"
            _disturbed(client, ours, Store(where["cwd"] / "artifacts"))
            report("worker's peak memory", f"{peak_megabytes(worker):,.0f} MB")
            _other_endpoints(client, ours)
    return middle["outlook"].rate, alone["outlook"].rate


def _disturbed(client, ours, store):
    def batch():
        ids = [f"S{number + 1:06}" for number in range(1000)]
        return client.post("/v1/predictions/batch", json={"student_ids": ids}).raise_for_status().elapsed

    def reload():
        store.promote(store.versions()[store.current() == store.versions()[0]])
        time.sleep(1.5)

    def outreach():
        return client.get("/v1/outreach").raise_for_status().elapsed

    report("outreach, all current students", f"{outreach().total_seconds():.2f} s")
    report("enrolment, first time", f"{client.get('/v1/enrolment').raise_for_status().elapsed.total_seconds():.2f} s")
    report("batch of 1,000", f"{batch().total_seconds():.2f} s")
    files = {path.name: path.read_bytes() for path in store.folder(store.current()).iterdir()}
    store.add("copy", files | {"manifest.json": files["manifest.json"].replace(store.current().encode(), b"copy")})
    for name, action in (("a batch runs", batch), ("outreach runs", outreach), ("the model reloads", reload)):
        with meanwhile(action):
            report(f"courses, while {name}", ours(f"{STUDENT}/courses", seconds=8))


def _other_endpoints(client, ours):
    rows = client.get("/v1/students/S000001/transcript").json()["courses"]
    transcript = json.dumps({"courses": rows})
    plan = json.dumps(
        {"courses": [{"course_id": course} for course in list(dict.fromkeys(r["course_id"] for r in rows))[:5]]}
    )
    time.sleep(2)
    # A reload has emptied what the worker keeps of it.
    client.get("/v1/enrolment").raise_for_status()
    for method, path, body in [
        ("GET", f"{STUDENT}/courses?horizon=later", None),
        ("GET", f"{STUDENT}/outlook?explain=true", None),
        ("POST", f"{STUDENT}/what-if", plan),
        ("GET", f"{STUDENT}/course-choice", None),
        ("GET", f"{STUDENT}/path", None),
        ("GET", "/v1/outreach?student_id=@", None),
        ("POST", "/v1/predictions", transcript),
        ("GET", f"{STUDENT}/transcript", None),
        ("GET", "/v1/students?search=@", None),
        ("GET", "/v1/courses?search=seminar", None),
        ("GET", "/v1/enrolment", None),
        ("GET", "/v1/model", None),
        ("PUT", "/v1/students/new-@/transcript", transcript),
    ]:
        report(f"{method} {path}", ours(path, method=method, body=body, connections=1, seconds=1))
