"""The schema as queries see it. Migrations make it; a test holds the two equal."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Double, Integer, MetaData, Table, Text

# Ids compare byte by byte, so both databases sort them alike.
Id = Text().with_variant(Text(collation="C"), "postgresql")
metadata = MetaData()

institution = Table(
    "institution",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("rules", JSON, nullable=False),
    # Rises when the rules or the catalogue change, so that workers know to read them again.
    Column("revision", Integer, nullable=False),
    Column("erasure_salt", Text, nullable=False),
)

students = Table("students", metadata, Column("student_id", Id, primary_key=True), sqlite_with_rowid=False)

# The key is also the order in which a transcript is read.
attempts = Table(
    "attempts",
    metadata,
    Column("student_id", Id, primary_key=True),
    Column("term_order", Integer, primary_key=True),
    Column("course_id", Id, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("term", Text),
    Column("grade", Text),
    Column("points", Double),
    Column("status", Text, nullable=False),
    Column("credits", Double),
    sqlite_with_rowid=False,
)

# The majors that a student has from a term on, until their next rows. A major of "" is Undeclared.
declarations = Table(
    "declarations",
    metadata,
    Column("student_id", Id, primary_key=True),
    Column("term_order", Integer, primary_key=True),
    Column("major", Id, primary_key=True),
    sqlite_with_rowid=False,
)

# Degrees awarded. The major is "" where it is not given.
completions = Table(
    "completions",
    metadata,
    Column("student_id", Id, primary_key=True),
    Column("term_order", Integer, primary_key=True),
    Column("major", Id, primary_key=True),
    sqlite_with_rowid=False,
)

# Each student's latest recorded majors.
majors = Table(
    "majors",
    metadata,
    Column("student_id", Id, primary_key=True),
    Column("major", Id, primary_key=True),
    Column("term_order", Integer, nullable=False),
    sqlite_with_rowid=False,
)

courses = Table(
    "courses",
    metadata,
    Column("course_id", Id, primary_key=True),
    Column("title", Text),
    Column("department", Text),
    Column("credits", Double),
    Column("prerequisites", JSON, nullable=False),
    Column("seasons", JSON, nullable=False),
    Column("equivalent_to", Text),
    Column("retired", Boolean, nullable=False),
    Column("corequisites", JSON, nullable=False, server_default="[]"),
    Column("conditions", Text),
    Column("probable_successor", Text),
    Column("repeatable", Boolean),
    Column("capacity", Integer),
)

erasures = Table("erasures", metadata, Column("digest", Id, primary_key=True))

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("revoked_at", DateTime(timezone=True)),
)
