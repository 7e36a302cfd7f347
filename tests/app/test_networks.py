"""PostgreSQL, poolers and proxies, as universities run them. Every server here is the test's own, on loopback."""

import asyncio
import getpass
import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
from playwright.sync_api import expect

from app.db.connection import make_engine, writing
from app.db.lookup import Lookup
from tests.conftest import lacking
from tests.support import Site, free_port, wait_for

PATHS = ["/readyz", "/v1/students", "/v1/students/S000001/transcript", "/v1/students/S000001/outlook", "/v1/outreach"]
PREPARED = "SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE %(value)s"


@contextmanager
def relay(port, rewrite=lambda sent: sent):
    """Passes connections on to `port`. While its event is clear it is frozen: it accepts them, and says nothing."""
    listener, running = socket.create_server(("127.0.0.1", 0)), threading.Event()

    def pump(source, target, change):
        with suppress(OSError):
            while (sent := source.recv(65536)) and running.wait():
                target.sendall(change(sent))
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for ends in ((client, server, rewrite), (server, client, bytes)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    running.set()
    threading.Thread(target=accept, daemon=True).start()
    with listener:
        try:
            yield listener.getsockname()[1], running
        finally:
            running.set()


@pytest.fixture
def loaded(new_postgres, university, tmp_path):
    site = Site(tmp_path, new_postgres()).adopt(university)
    return site, site.key()


def through(site, *ports):
    login, name = site.url.split("@")[0], site.url.rsplit("/", 1)[1]
    return Site(site.folder, f"{login}@/{name}?" + "&".join(f"host=127.0.0.1:{port}" for port in ports))


def test_a_frozen_server_gives_503s_within_three_seconds(loaded):
    site, key = loaded
    with (
        relay(int(os.environ["PGPORT"])) as (port, running),
        through(site, port).serving() as server,
        server.client(key) as api,
    ):
        assert [api.get(path).status_code for path in PATHS] == [200] * len(PATHS)
        running.clear()
        with ThreadPoolExecutor() as pool:
            replies = list(pool.map(api.get, PATHS))
        running.set()
        assert [(own.status_code, own.elapsed.total_seconds() < 3.5) for own in replies] == [(503, True)] * len(PATHS)
        wait_for(lambda: all(api.get(path).is_success for path in PATHS), 30)


def test_requests_fail_over_to_a_second_host(loaded):
    site, key = loaded
    direct = int(os.environ["PGPORT"])
    with relay(direct) as (port, running), through(site, port, direct).serving() as server, server.client(key) as api:
        assert api.get(PATHS[3]).is_success
        running.clear()
        wait_for(lambda: all(api.get(path).is_success for path in PATHS), 60)
        running.set()


def test_requests_caught_by_a_freeze_do_not_keep_others_from_the_second_host(loaded):
    site, key = loaded
    direct = int(os.environ["PGPORT"])
    with relay(direct) as (port, running), through(site, port, direct).serving() as server, server.client(key) as api:
        with ThreadPoolExecutor(40) as pool:
            assert {reply.status_code for reply in pool.map(api.get, PATHS * 16)} == {200}
            running.clear()
            list(pool.map(api.get, [PATHS[1]] * 40))
        wait_for(lambda: all(api.get(path).is_success for path in PATHS), 15)
        running.set()


def test_writes_that_wait_for_an_import_hold_up_no_read_and_are_not_stored_late(loaded):
    site, key = loaded
    paths, engine = [f"/v1/students/new-{number}/transcript" for number in range(40)], make_engine(site.url)
    with site.serving() as server, server.client(key) as api, ThreadPoolExecutor(len(paths)) as pool:
        with writing(engine):
            puts = [pool.submit(api.put, path, json={"courses": []}) for path in paths]
            time.sleep(1)
            assert api.get(PATHS[2]).is_success
            time.sleep(8)
        stored = [put.result().is_success for put in puts]
        time.sleep(0.5)
        assert [api.get(path).is_success for path in paths] == stored
        assert not all(stored)
    engine.dispose()


def test_a_direct_connection_plans_its_query_once(loaded):
    async def prepared():
        lookup = Lookup(make_engine(loaded[0].url))
        await lookup.records(["S000001"])
        found = await asyncio.gather(*(lookup._driver.fetch(PREPARED, "%FROM attempts%") for _ in range(4)))
        await lookup.close()
        return sum(rows[0][0] for rows in found)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, prepared()).result() >= 1


def test_behind_pgbouncer_in_transaction_mode(loaded, tmp_path_factory):
    (site, key), port = loaded, free_port()
    command = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or lacking("pgbouncer")
    target = "host=127.0.0.1 port={PGPORT} user={PGUSER} password={PGPASSWORD}".format_map(os.environ)
    settings = (
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction"
    )
    config = site.write("pgbouncer.ini", f"[databases]\n* = {target}\n[pgbouncer]\n{settings}\ndefault_pool_size = 2\n")
    # It refuses to run as root.
    user = ["--user", "nobody"] if getpass.getuser() == "root" else []
    with subprocess.Popen([command, "--quiet", *user, config]) as pooler:
        try:
            time.sleep(0.5)
            with through(site, port).serving() as server, server.client(key) as api, ThreadPoolExecutor(10) as pool:
                assert {reply.status_code for reply in pool.map(api.get, PATHS * 30)} == {200}
        finally:
            pooler.kill()


@pytest.mark.parametrize("strips", [True, False])
def test_under_a_proxys_sub_path(page, site, week, strips):
    def rewrite(sent):
        """What is outside the sub-path never reaches the service."""
        if sent.startswith((b"GET /", b"POST /")) and b" /advising/" not in sent[:20]:
            return b"GET /elsewhere HTTP/1.1\r\nHost: proxy\r\n\r\n"
        return sent.replace(b" /advising/", b" /", 1) if strips else sent

    site.adopt(week.site).env["COURSECAST_ROOT_PATH"] = "/advising"
    with site.serving() as server, relay(int(server.address.rsplit(":", 1)[1]), rewrite) as (port, _):
        address = f"http://127.0.0.1:{port}/advising"
        assert httpx.get(f"{address}/v1/students", trust_env=False).status_code == 401
        assert httpx.get(f"{server.address}/advising", trust_env=False).headers["location"] == "/advising/"
        page.goto(f"{address}/#key={site.key()}&student=S000001")
        expect(page.locator("#progress")).to_contain_text("Enrols in")
        page.goto(f"{address}/docs")
        operation = page.locator("#operations-operations-check_health")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
        page.goto("about:blank")


def test_an_idle_connection_is_kept_open(server):
    with socket.create_connection(("127.0.0.1", int(server.address.rsplit(":", 1)[1]))) as connection:
        for pause in (0, 6):
            time.sleep(pause)
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
            time.sleep(0.2)
            assert connection.recv(9999).startswith(b"HTTP/1.1 200")


def test_workers_end_with_a_killed_parent(site):
    def is_free(port):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return True
        return False

    with site.serving("--workers", 2, ready="/healthz") as server:
        server.process.kill()
        wait_for(lambda: is_free(int(server.address.rsplit(":", 1)[1])), 30)


@pytest.mark.parametrize("workers", [1, 2])
def test_stopping_leaves_no_metrics_folder(site, workers):
    site.env["TMPDIR"] = str(site.folder)
    with site.serving("--workers", workers, ready="/healthz"):
        assert list(site.folder.glob("coursecast-metrics-*"))
    assert not list(site.folder.glob("coursecast-metrics-*"))
