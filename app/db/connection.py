"""Opening the database, and its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, ProgrammingError
lazy from alembic import command, config, util

import migrations
from app.db import tables
from models.errors import CoursecastError

# The newest migration. Knowing it here spares every command the import of Alembic.
SCHEMA_REVISION = "0002"
POSTGRES_OPTIONS: dict[str, Any] = {
    "application_name": "coursecast",
    "client_encoding": "utf8",
    "connect_timeout": 2,
    "tcp_user_timeout": 5000,
    # Behind a pooler such as PgBouncer, the next query may reach a session that lacks a prepared statement.
    "prepare_threshold": None,
}
# PostgreSQL's codes for a missing privilege, and for having no schema that may be used.
_NOT_PERMITTED = ("42501", "3F000")
_DUPLICATE_TABLE = "42P07"


def parse_url(url: str) -> URL:
    try:
        parsed = make_url(url)
    except ArgumentError, ValueError:
        raise CoursecastError("That is not a database URL, such as postgresql://user:password@host/name.") from None
    return parsed.set(drivername="postgresql+psycopg") if parsed.drivername in ("postgres", "postgresql") else parsed


def make_engine(url: str, lock_seconds: int = 60) -> Engine:
    """A writer waits `lock_seconds` for another. Errors never quote the values of a query."""
    parsed = parse_url(url)
    if parsed.get_backend_name() == "postgresql":
        engine = create_engine(parsed, hide_parameters=True, pool_pre_ping=True, connect_args=POSTGRES_OPTIONS)
        return engine.execution_options(lock_seconds=lock_seconds)
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise CoursecastError("COURSECAST_DATABASE_URL must name a SQLite file or a PostgreSQL database.")
    if not (path := Path(str(parsed.database))).exists():
        path.touch(0o600)
    engine = create_engine(parsed, hide_parameters=True, connect_args={"timeout": lock_seconds})
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def open_database(url: str, lock_seconds: int = 60) -> Engine:
    """An empty database gets its schema; any other must already have this release's."""
    engine = make_engine(url, lock_seconds)
    with engine.connect() as connection:
        migrated = inspect(connection).has_table("alembic_version")
        found = connection.scalar(text("SELECT version_num FROM alembic_version")) if migrated else None
    if found is None:
        migrate(engine)
    elif found != SCHEMA_REVISION:
        remedy = "Run `coursecast migrate`" if found < SCHEMA_REVISION else "Upgrade Coursecast"
        raise CoursecastError(f"The database has schema {found}, and this release needs {SCHEMA_REVISION}. {remedy}.")
    return engine


def migrate(engine: Engine) -> None:
    with engine.execution_options(writing=True).begin() as connection:
        if connection.dialect.name == "postgresql":
            # Replicas that start together take turns.
            connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('coursecast migrate'))"))
            remedy = _grant_needed(connection)
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(migrations.__file__).parent).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise CoursecastError(f"The database is from a newer release ({error}). Upgrade Coursecast.") from error
        except ProgrammingError as error:
            code, cause = getattr(error.orig, "sqlstate", None), str(error.orig).splitlines()[0]
            if code == _DUPLICATE_TABLE:
                raise CoursecastError(
                    f"The database has a table that is not of its schema ({cause}), and is unchanged. "
                    "Use an empty database, also to restore an older dump."
                ) from error
            if code not in _NOT_PERMITTED:
                raise
            raise CoursecastError(f"The database user may not change the schema ({cause}). {remedy}") from error


def _grant_needed(connection: Connection) -> str:
    names = "SELECT quote_ident(current_user), quote_ident(coalesce(current_schema(), 'public'))"
    user, schema = connection.execute(text(names)).one()
    return (
        f"Have an administrator run `GRANT USAGE, CREATE ON SCHEMA {schema} TO {user};` in this database. "
        f"{user} must also own any Coursecast tables that are there."
    )


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """Every query sees the same moment, whatever is imported meanwhile."""
    with engine.connect() as connection:
        if connection.dialect.name == "postgresql":
            connection.execution_options(isolation_level="REPEATABLE READ")
            _limit_waiting(connection)
        yield connection


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """Writers of records take turns, so an import, a new transcript and an erasure never interleave."""
    with engine.execution_options(writing=True).begin() as connection:
        if connection.dialect.name == "postgresql":
            _limit_waiting(connection)
            connection.execute(select(tables.institution.c.id).with_for_update())
        yield connection


def _limit_waiting(connection: Connection) -> None:
    """The server would keep a session waiting for a lock, even after its client has gone."""
    connection.execute(text(f"SET LOCAL lock_timeout = '{connection.get_execution_options()['lock_seconds']}s'"))


def _prepare_sqlite(connection: Any, _: object) -> None:
    # The driver would leave DDL and reads outside transactions; `_begin_sqlite` starts them instead.
    connection.isolation_level = None
    # WAL lets requests read during an import, and secure_delete overwrites erased rows.
    for pragma in ("journal_mode = WAL", "secure_delete = ON", "journal_size_limit = 0"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
