"""What the database says of the institution today."""

from sqlalchemy import Connection, func, select

from app.db.catalogue import read_catalogue
from app.db.records import in_chunks, registration_counts, students_since
from app.db.tables import completions
from app.db.terms import read_present
from models.advice.adviser import Campus
from models.data.gaps import degrees_posted_until
from models.data.records import NO_TERM

# So many current students show who registers for what. The counts by course are of everyone.
SAMPLE_STUDENTS = 3000


def read_campus(connection: Connection) -> Campus:
    present = read_present(connection)
    registrations = registration_counts(connection, present.coming) if present.coming else {}
    current = students_since(connection, present.last_full) if registrations else []
    chunks = in_chunks(connection, current[:: 1 + len(current) // SAMPLE_STUDENTS])
    sample = [record for chunk in chunks for record in chunk.values()]
    degrees = connection.execute(select(completions.c.term_order, func.count()).group_by(completions.c.term_order))
    degrees_lag = NO_TERM < degrees_posted_until(dict(degrees.all())) < present.latest
    return Campus(present, read_catalogue(connection), registrations, sample, degrees_lag)
