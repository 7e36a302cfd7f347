import subprocess
import uuid
from pathlib import Path

import psycopg
import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import migrations
from app.db.connection import SCHEMA_REVISION, make_engine, open_database
from app.db.tables import metadata
from tests.support import CommandError, Site


def test_migrations_make_the_tables_that_queries_expect(any_site):
    with open_database(any_site.url).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_the_known_revision_is_the_newest():
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head() == SCHEMA_REVISION


@pytest.mark.parametrize(("found", "remedy"), [("0000", "coursecast migrate"), ("9999", "Upgrade Coursecast")])
def test_another_schema_is_refused_with_the_remedy(any_site, found, remedy):
    any_site.run("migrate")
    any_site.query(f"UPDATE alembic_version SET version_num = '{found}'")
    with pytest.raises(CommandError, match=remedy):
        any_site.run("keys", "list")


def test_commands_that_start_together_on_an_empty_database_all_succeed(any_site):
    started = [any_site.start("keys", "create", name, stdout=subprocess.DEVNULL) for name in "abc"]
    assert [process.communicate()[1] for process in started] == [""] * 3
    assert len(any_site.query("SELECT * FROM api_keys")) == 3


def test_keys_are_stored_hashed(any_site):
    key = any_site.key("read", "portal")
    assert len(key) > 40
    assert key not in str(any_site.query("SELECT * FROM api_keys")) + any_site.run("keys", "list")
    with pytest.raises(CommandError, match="is in use"):
        any_site.key("read", "portal")


def test_a_database_password_is_not_shown(new_postgres, tmp_path):
    wrong = Site(tmp_path, "postgresql://nobody:hunter2@" + new_postgres().split("@")[1])
    with pytest.raises(CommandError, match="database could not be used") as refusal:
        wrong.run("keys", "list")
    assert "hunter2" not in str(refusal.value)


def test_migrating_without_the_privilege_names_a_grant_that_works(new_postgres, tmp_path):
    owner, user = Site(tmp_path, new_postgres()), f"clerk_{uuid.uuid4().hex}"
    owner.query(f"CREATE ROLE {user} LOGIN PASSWORD 'secret'; REVOKE ALL ON SCHEMA public FROM PUBLIC")
    clerk = Site(tmp_path, f"postgresql://{user}:secret@" + owner.url.split("@")[1])
    with pytest.raises(CommandError, match="GRANT") as refusal:
        clerk.run("migrate")
    owner.query(str(refusal.value).split("`")[1])
    assert SCHEMA_REVISION in clerk.run("migrate")


def test_a_latin1_database_keeps_accents_and_refuses_what_it_cannot_hold(new_postgres, tmp_path):
    url = new_postgres()
    with psycopg.connect(autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {url.split('/')[-1]}_l ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    site = Site(tmp_path, url + "_l")
    site.load("student,course,grade\nZoë,ÉCO 1,A\n")
    assert site.rows("student_id, course_id") == [("Zoë", "ÉCO 1")]
    with pytest.raises(CommandError, match="ENCODING 'UTF8'"):
        site.load("student,course,grade\nΩ,ÉCO 1,A\n")


def first_release(site, *statements):
    engine = make_engine(site.url)
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(settings, "0001")
        for statement in statements:
            connection.exec_driver_sql(statement)
    engine.dispose()
    site.run("migrate")


def test_a_first_release_database_keeps_its_majors_and_agrees_with_later_dates(any_site):
    first_release(
        any_site,
        """UPDATE institution SET rules = '{"terms": {"style": "dates"}}'""",
        "INSERT INTO students VALUES ('1'), ('2')",
        "INSERT INTO attempts VALUES ('1', 2023090, 'A 1', 1, '2023-09-04', 'B', 3, 'passed', NULL), "
        "('2', 2024080, 'A 1', 1, '2024-08-26', 'B', 3, 'passed', NULL)",
        "INSERT INTO majors VALUES ('1', 'Art', 2023090), ('2', 'Law', 0)",
        "INSERT INTO courses VALUES ('A 1', 'Old', NULL, NULL, '[]', '[]', NULL, false)",
    )
    summary = any_site.load("student,course,term,grade,title\n1,A 1,2023-09-04,B,Old\n3,A 1,2025-09-02,A,New\n")
    assert "1 added, 0 changed, 1 unchanged" in summary
    assert any_site.rows("term_order") == [(2023080,), (2024080,), (2025080,)]
    assert any_site.query("SELECT * FROM declarations ORDER BY 1") == [("1", 2023080, "Art"), ("2", 2024080, "Law")]
    assert any_site.query("SELECT title FROM courses") == [("New",)]
