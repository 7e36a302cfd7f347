"""Each fault loses nothing."""

import gzip
import os
import resource
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from models.artifacts.store import Store
from models.errors import ArtifactError
from tests.support import QUICK, CommandError, Site, wait_for

OUTLOOK = "/v1/students/S000001/outlook"


@contextmanager
def under_load(server, key, path=OUTLOOK):
    """Yields the replies so far."""
    replies, stop = [], threading.Event()

    def ask():
        with server.client(key) as api:
            while not stop.wait(0.01):
                replies.append(api.get(path))

    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(3)]
        try:
            wait_for(lambda: replies)
            yield replies
        finally:
            stop.set()
        for asker in askers:
            asker.result()


def read_until(process, words):
    assert any(words in line for line in process.stderr)


def capped(limit, size):
    return lambda: resource.setrlimit(limit, (size, size))


def many_rows(site):
    return site.write(
        "many.csv",
        "student,course,term,grade\n" + "".join(f"{n // 20},C {n % 20},Fall 2020,A\n" for n in range(600_000)),
    )


def test_a_killed_import_leaves_the_database_as_it_was(any_site):
    any_site.load("student,course,term,grade\n0,C 0,Fall 2020,F\n")
    before, importer = any_site.rows(), any_site.start("import", many_rows(any_site))
    read_until(importer, "Writing")
    importer.kill()
    assert importer.wait() == -signal.SIGKILL
    assert (any_site.rows(), any_site.query("SELECT * FROM students")) == (before, [("0",)])
    assert "1 changed" in any_site.load("student,course,term,grade\n0,C 0,Fall 2020,B\n")


def test_an_import_that_fills_the_disk_leaves_the_database_as_it_was(site):
    site.run("migrate")
    importer = site.start("import", many_rows(site), preexec_fn=capped(resource.RLIMIT_FSIZE, 2_000_000))
    assert "Error: The database could not be used, and is unchanged" in importer.communicate()[1]
    assert site.rows() == []


def test_a_second_trainer_is_refused_and_a_killed_one_leaves_nothing(site, university):
    store = Store(site.adopt(university).artifacts)
    before, trainer = store.versions(), site.start("train")
    read_until(trainer, "mlp")
    with pytest.raises(CommandError, match="Another training run"):
        site.run("train")
    trainer.kill()
    assert trainer.wait() == -signal.SIGKILL
    assert store.versions() == store.promoted() == before
    # Its workers hold the lock too, until they notice.
    trainer.communicate()
    site.run("train", "--config", QUICK)
    assert len(store.versions()) == 2


def test_a_killed_worker_gets_a_plain_message(site, university):
    site.adopt(university).env["COURSECAST_PROCESSES"] = "2"
    trainer = site.start("train")
    read_until(trainer, "mlp")
    worker = Path(f"/proc/{trainer.pid}/task/{trainer.pid}/children").read_text().split()[0]
    os.kill(int(worker), signal.SIGKILL)
    errors = trainer.communicate()[1]
    assert ("Error: A worker process was killed" in errors, "Traceback" in errors) == (True, False)


def test_a_full_disk_while_storing_keeps_the_current_version(site, university):
    store = Store(site.adopt(university).artifacts)
    before = sorted(site.artifacts.rglob("*"))
    trainer = site.start("train", "--config", QUICK, preexec_fn=capped(resource.RLIMIT_FSIZE, 100_000))
    assert "Error: Could not store the model" in trainer.communicate()[1]
    assert sorted(site.artifacts.rglob("*")) == before
    assert store.current() == Store(university.artifacts).current()


def test_importing_training_and_rolling_back_fail_no_request(any_site, university):
    store = Store(any_site.adopt(university).artifacts)
    first = store.current()
    with any_site.serving("--workers", 2) as server, under_load(server, any_site.key()) as replies:

        def all_serve(version):
            return {reply.json().get("model_version") for reply in replies[-30:]} == {version}

        any_site.load("student,course,term,grade\nS000001,NEW 101,Spring 2026,A\n")
        wait_for(lambda: replies[-1].json()["unknown_courses"] == ["NEW 101"])
        any_site.run("train", "--config", QUICK)
        wait_for(lambda: all_serve(store.current()))
        assert replies[-1].json()["unknown_courses"] == []
        any_site.run("models", "rollback")
        wait_for(lambda: all_serve(first))
    assert {reply.status_code for reply in replies} == {200}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("weights.safetensors", lambda content: content[:-9]),
        ("manifest.json", lambda content: content[:-9]),
        ("manifest.json", lambda content: content.replace(b'"format_version":2', b'"format_version":99')),
    ],
)
def test_a_damaged_version_is_refused_and_the_old_one_serves(site, university, name, damage):
    store = Store(site.adopt(university).artifacts)
    good = store.current()
    files = {path.name: path.read_bytes() for path in store.folder(good).iterdir()}
    store.add("broken", files | {name: damage(files[name])})
    with pytest.raises(CommandError, match=r"damaged|needs a newer"):
        site.run("models", "promote", "broken")
    with site.serving() as server, server.client(site.key()) as api:
        store.promote("broken")
        wait_for(lambda: "coursecast_model_refused 1.0" in api.get("/metrics").text)
        assert api.get(OUTLOOK).json()["model_version"] == good


def test_a_version_whose_files_arrive_late_is_served(site, university):
    store = Store(site.adopt(university).artifacts)
    weights = store.folder(store.current()) / "weights.safetensors"
    weights.rename(site.folder / "in-transit")
    with site.serving(ready="/healthz") as server:
        assert not server.answers("/readyz")
        (site.folder / "in-transit").rename(weights)
        wait_for(lambda: server.answers("/readyz"), 15)


def test_a_model_of_another_scale_is_not_served(site, university):
    with site.adopt(university).serving() as server, server.client(site.key()) as api:
        site.run("import", university.folder / "transcripts.csv", "--pass-mark=2", "--snapshot")
        wait_for(lambda: api.get(OUTLOOK).status_code == 503)
        assert "trained on the scale" in api.get(OUTLOOK).json()["detail"]


def test_two_replicas_agree(new_postgres, university, tmp_path):
    site = Site(tmp_path, new_postgres()).adopt(university)
    key = site.key()
    with site.serving() as one, site.serving() as two, one.client(key) as first, two.client(key) as second:
        rows = [{"course_id": "MATH 101", "term": "Fall 2025", "grade": "A"}]
        first.put("/v1/students/new/transcript", json={"courses": rows}).raise_for_status()
        for path in ("/v1/students/new/outlook", OUTLOOK, "/v1/model"):
            assert first.get(path).json() == second.get(path).raise_for_status().json()


def test_postgresql_stopped_and_restarted_under_load(new_postgres, university, tmp_path):
    def cluster(*action):
        subprocess.run(["pg_ctlcluster", os.environ["PGVERSION"], "regress", *action], check=True)

    site = Site(tmp_path, new_postgres()).adopt(university)
    key, transcript = site.key(), "/v1/students/S000001/transcript"
    with site.serving() as server, server.client(key) as api, under_load(server, key) as replies:
        with under_load(server, key, "/healthz") as health:
            before = api.get(transcript).json()
            cluster("stop", "--mode", "immediate")
            try:
                wait_for(lambda: replies[-1].status_code == 503)
                # Long enough for the key's check to lapse too.
                time.sleep(2.1)
                assert [api.get(path).status_code for path in ("/readyz", transcript, OUTLOOK)] == [503] * 3
            finally:
                cluster("start")
            wait_for(lambda: replies[-1].status_code == 200)
        assert api.get(transcript).json() == before
    assert {reply.status_code for reply in replies} == {200, 503}
    assert {reply.status_code for reply in health} == {200}
    assert site.url.split(":")[2].split("@")[0] not in server.log.read_text()


def test_shutdown_lets_a_request_finish(site, university):
    ids, sending = ", ".join(f'"S{n + 1:06}"' for n in range(300)), threading.Event()

    def body():
        yield b'{"student_ids": ['
        time.sleep(0.3)
        sending.set()
        time.sleep(0.5)
        yield f"{ids}]}}".encode()

    with site.adopt(university).serving() as server, server.client(site.key()) as api, ThreadPoolExecutor() as pool:
        reply = pool.submit(
            api.post, "/v1/predictions/batch", content=body(), headers={"Content-Type": "application/json"}
        )
        assert sending.wait(30)
        server.process.terminate()
        assert len(reply.result().json()["students"]) == 300


def test_a_file_that_unpacks_past_the_limit_is_refused_in_little_memory(site):
    site.write("bomb.csv.gz", gzip.compress(b"0" * 2**24) * 130)
    importer = site.start("import", "bomb.csv.gz", preexec_fn=capped(resource.RLIMIT_DATA, 2**30))
    assert "over 2048 MB unpacked" in importer.communicate()[1]


def test_a_version_that_may_not_be_read_is_not_called_damaged(university, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    # Root, as which the tests may run, is refused nothing.
    monkeypatch.setattr(Path, "read_bytes", refuse)
    store = Store(university.artifacts)
    with pytest.raises(ArtifactError, match="may not read"):
        store.manifest(store.current())


def test_a_table_left_by_a_newer_schema_is_named(tmp_path, new_postgres):
    site = Site(tmp_path, new_postgres())
    site.query("CREATE TABLE declarations (student_id text)")
    with pytest.raises(CommandError, match=r'"declarations" already exists.*empty database'):
        site.run("migrate")
