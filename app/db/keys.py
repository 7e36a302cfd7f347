"""API keys. Only a hash is stored; a key is 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from app.db.tables import api_keys
from models.errors import CoursecastError


class Scope(StrEnum):
    """Each allows all that the ones before it do."""

    MONITOR = "monitor"
    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create_key(connection: Connection, name: str, scope: Scope) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= 100):
        raise CoursecastError("A key's name must be 1 to 100 printable characters.")
    if connection.scalar(select(api_keys.c.name).where(api_keys.c.name == name, api_keys.c.revoked_at.is_(None))):
        raise CoursecastError(f"A key named {name!r} is in use. Choose another name, or revoke that key first.")
    key = "cc_" + secrets.token_urlsafe(32)
    row = {"digest": digest(key.encode()), "name": name, "scope": scope.value, "created_at": datetime.now(UTC)}
    connection.execute(insert(api_keys).values(row))
    return key


def list_keys(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(api_keys).order_by(api_keys.c.created_at)).all()


def revoke_key(connection: Connection, name: str) -> bool:
    in_use = update(api_keys).where(api_keys.c.name == name, api_keys.c.revoked_at.is_(None))
    return connection.execute(in_use.values(revoked_at=datetime.now(UTC))).rowcount > 0
