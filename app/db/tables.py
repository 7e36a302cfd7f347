"""The schema as queries see it. Migrations make it; a test holds the two equal."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Double, Integer, MetaData, Table, Text, false

# Ids compare byte by byte, so both databases sort them alike.
Id = Text().with_variant(Text(collation="C"), "postgresql")
metadata = MetaData()

institution = Table(
    "institution",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("rules", JSON, nullable=False),
    # Rises when the rules or the catalogue change, and with an import or erasure, so that workers read them again.
    Column("revision", Integer, nullable=False),
    Column("erasure_salt", Text, nullable=False),
    # Erasures that SQLite's files may still hold traces of, by the step that they wait for.
    Column("awaiting_vacuum", Integer, nullable=False, server_default="0"),
    Column("awaiting_checkpoint", Integer, nullable=False, server_default="0"),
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

# Students whom a request added, and no import has listed. A snapshot leaves them alone.
sent_students = Table("sent_students", metadata, Column("student_id", Id, primary_key=True))

# All that is held on a student.
STUDENT_TABLES = (attempts, declarations, completions, sent_students, students)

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
    # Whether a catalogue file names it. Any other course goes with its last attempt.
    Column("listed", Boolean, nullable=False, server_default=false()),
    # The term of a title from transcripts. A catalogue file's title has none, and transcripts leave it alone.
    Column("title_term", Integer),
)

# A restore brings erasures from another database, each with the salt that it had there.
erasures = Table(
    "erasures",
    metadata,
    Column("digest", Id, primary_key=True),
    Column("salt", Text, nullable=False, server_default=""),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("revoked_at", DateTime(timezone=True)),
)
