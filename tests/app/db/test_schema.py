import subprocess
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import migrations
from app.db.connection import SCHEMA_REVISION, open_database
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
