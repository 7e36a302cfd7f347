"""The least that an import can cost: read the file with pandas, then use the database's own bulk load."""

import sys
from pathlib import Path

import pandas as pd

path, url = sys.argv[1:]
TABLE = (
    "CREATE TABLE baseline (student_id text, course_id text, term text, grade text, credits real, major text, "
    "title text, PRIMARY KEY (student_id, term, course_id))"
)
rows = pd.read_csv(path)
if url.startswith("sqlite"):
    import sqlite3

    with sqlite3.connect("baseline.db") as connection:
        connection.execute(TABLE)
        values = zip(*(rows[name].tolist() for name in rows), strict=True)
        connection.executemany("INSERT INTO baseline VALUES (?, ?, ?, ?, ?, ?, ?)", values)
else:
    import psycopg

    with psycopg.connect(url) as connection, Path(path).open("rb") as file:
        connection.execute(TABLE)
        with connection.cursor().copy("COPY baseline FROM STDIN (FORMAT csv, HEADER)") as copy:
            while block := file.read(1 << 20):
                copy.write(block)
