"""coursecast keys"""

from typing import Annotated, Literal

import typer

from app.cli.console import database, print_table, say
from models.errors import CoursecastError
lazy from app.db.connection import writing
lazy from app.db.keys import Scope, create_key, list_keys, revoke_key

commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="Who or what uses the key; it appears in the access log.")]


@commands.command()
def create(
    name: Name,
    scope: Annotated[
        Literal["monitor", "read", "write", "admin"], typer.Option(help="Each allows all that those before it do.")
    ] = "read",
) -> None:
    """Print a new key. It cannot be shown again."""
    with writing(database()) as connection:
        key = create_key(connection, name, Scope(scope))
    print(key)


@commands.command("list")
def list_all() -> None:
    """Show every key's name and scope."""
    with database().connect() as connection:
        keys = list_keys(connection)
    print_table(
        ["name", "scope", "created", "revoked"],
        [
            (k.name, k.scope, f"{k.created_at:%Y-%m-%d}", f"{k.revoked_at:%Y-%m-%d}" if k.revoked_at else "")
            for k in keys
        ],
    )


@commands.command()
def revoke(name: Name) -> None:
    """Stop a key from working, within two seconds."""
    with database().begin() as connection:
        if not revoke_key(connection, name):
            raise CoursecastError(f"No key named {name!r} is in use. `coursecast keys list` shows those that are.")
    say(f"Revoked {name}.")
