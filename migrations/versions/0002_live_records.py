"""Majors by term, degrees, and more of the catalogue."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for name in ("declarations", "completions"):
        op.create_table(
            name,
            sa.Column("student_id", Id, primary_key=True),
            sa.Column("term_order", sa.Integer, primary_key=True),
            sa.Column("major", Id, primary_key=True),
            sqlite_with_rowid=False,
        )
    op.execute("INSERT INTO declarations SELECT student_id, term_order, major FROM majors")
    op.add_column("courses", sa.Column("corequisites", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("courses", sa.Column("conditions", sa.Text))
    op.add_column("courses", sa.Column("probable_successor", sa.Text))
    op.add_column("courses", sa.Column("repeatable", sa.Boolean))
    op.add_column("courses", sa.Column("capacity", sa.Integer))
    _add_minimum_grades()


def _add_minimum_grades() -> None:
    """A prerequisite was an id. Now it is an id, a minimum grade, and whether it may be taken concurrently."""
    courses = sa.table("courses", sa.column("course_id"), sa.column("prerequisites", sa.JSON))
    for course_id, groups in op.get_bind().execute(sa.select(courses)).all():
        if groups:
            detailed = [[[needed, None, False] for needed in group] for group in groups]
            op.get_bind().execute(
                courses.update().where(courses.c.course_id == course_id).values(prerequisites=detailed)
            )
