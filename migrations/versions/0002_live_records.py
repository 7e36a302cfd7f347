"""Majors by term, degrees, more of the catalogue, and where students and courses came from."""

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
    op.create_table("sent_students", sa.Column("student_id", Id, primary_key=True))
    op.add_column("courses", sa.Column("corequisites", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("courses", sa.Column("conditions", sa.Text))
    op.add_column("courses", sa.Column("probable_successor", sa.Text))
    op.add_column("courses", sa.Column("repeatable", sa.Boolean))
    op.add_column("courses", sa.Column("capacity", sa.Integer))
    op.add_column("courses", sa.Column("listed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("courses", sa.Column("title_term", sa.Integer))
    op.add_column("institution", sa.Column("awaiting_vacuum", sa.Integer, nullable=False, server_default="0"))
    op.add_column("institution", sa.Column("awaiting_checkpoint", sa.Integer, nullable=False, server_default="0"))
    op.add_column("erasures", sa.Column("salt", sa.Text, nullable=False, server_default=""))
    op.execute("UPDATE erasures SET salt = (SELECT erasure_salt FROM institution)")
    _move_majors()
    _add_minimum_grades()
    _infer_sources_of_courses()
    if op.get_bind().dialect.name == "sqlite":
        # Earlier erasures may have left traces in the file.
        op.execute("UPDATE institution SET awaiting_vacuum = (SELECT count(*) FROM erasures)")


def _move_majors() -> None:
    """A major with no term was the current one, so it holds from the student's latest term."""
    op.execute(
        "INSERT INTO declarations SELECT student_id, CASE WHEN term_order > 0 THEN term_order ELSE "
        "coalesce((SELECT max(term_order) FROM attempts WHERE attempts.student_id = majors.student_id), 0) END, major "
        "FROM majors"
    )
    op.drop_table("majors")


def _add_minimum_grades() -> None:
    """A prerequisite was an id. Now it is an id, a minimum grade, and whether it may be taken concurrently."""
    courses = sa.table("courses", sa.column("course_id"), sa.column("prerequisites", sa.JSON))
    for course_id, groups in op.get_bind().execute(sa.select(courses)).all():
        if groups:
            detailed = [[[needed, None, False] for needed in group] for group in groups]
            op.get_bind().execute(
                courses.update().where(courses.c.course_id == course_id).values(prerequisites=detailed)
            )


def _infer_sources_of_courses() -> None:
    """Where any course has what only a catalogue gives, every course is taken to be from it, and keeps its title."""
    bind = op.get_bind()
    last_taught = sa.text("SELECT course_id, max(term_order) FROM attempts GROUP BY course_id")
    latest: dict[str, int] = dict(bind.execute(last_taught).all())
    lists = [sa.column("prerequisites", sa.JSON), sa.column("seasons", sa.JSON)]
    names = ["course_id", "title", "equivalent_to", "retired", "listed", "title_term"]
    courses = sa.table("courses", *lists, *map(sa.column, names))
    rows = bind.execute(sa.select(courses)).all()
    untaken = any(row.title and row.course_id not in latest for row in rows)
    if untaken or any(row.prerequisites or row.seasons or row.equivalent_to or row.retired for row in rows):
        bind.execute(courses.update().values(listed=True))
    elif titled := [{"id": row.course_id, "title_term": latest[row.course_id]} for row in rows if row.title]:
        bind.execute(courses.update().where(courses.c.course_id == sa.bindparam("id")), titled)
