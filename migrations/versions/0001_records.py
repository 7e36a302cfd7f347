"""Records, catalogue, erasures and keys."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    institution = op.create_table(
        "institution",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("rules", sa.JSON, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("erasure_salt", sa.Text, nullable=False),
    )
    op.bulk_insert(institution, [{"id": 1, "rules": {}, "revision": 0, "erasure_salt": secrets.token_hex(16)}])
    op.create_table("students", sa.Column("student_id", Id, primary_key=True), sqlite_with_rowid=False)
    op.create_table(
        "attempts",
        sa.Column("student_id", Id, primary_key=True),
        sa.Column("term_order", sa.Integer, primary_key=True),
        sa.Column("course_id", Id, primary_key=True),
        sa.Column("attempt", sa.Integer, primary_key=True),
        sa.Column("term", sa.Text),
        sa.Column("grade", sa.Text),
        sa.Column("points", sa.Double),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("credits", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "majors",
        sa.Column("student_id", Id, primary_key=True),
        sa.Column("major", Id, primary_key=True),
        sa.Column("term_order", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "courses",
        sa.Column("course_id", Id, primary_key=True),
        sa.Column("title", sa.Text),
        sa.Column("department", sa.Text),
        sa.Column("credits", sa.Double),
        sa.Column("prerequisites", sa.JSON, nullable=False),
        sa.Column("seasons", sa.JSON, nullable=False),
        sa.Column("equivalent_to", sa.Text),
        sa.Column("retired", sa.Boolean, nullable=False),
    )
    op.create_table("erasures", sa.Column("digest", Id, primary_key=True))
    op.create_table(
        "api_keys",
        sa.Column("digest", Id, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
    )
