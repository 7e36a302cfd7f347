from collections import Counter

from app.simulation import build_university, simulate
from tests.support import read_rows


def test_a_seed_repeats():
    def rows(seed):
        return list(simulate(build_university(8, seed), 20, seed))

    assert rows(1) == rows(1) != rows(2)


def test_students_keep_to_the_catalogue(university, transcripts):
    catalogue = {row["course_id"]: row for row in read_rows(university.folder / "catalogue.csv")}
    for rows in transcripts.values():
        passed = {"": None}
        for row in rows:
            course = catalogue[row["course_id"]]
            assert row["term"].split()[0] in course["terms_offered"]
            assert passed[course["prerequisites"]] != row["term"]
            assert row["course_id"] not in passed
            if row["grade"] not in ("F", "W"):
                passed[row["course_id"]] = row["term"]


def test_careers_vary(transcripts):
    seen = Counter()
    for rows in transcripts.values():
        seen["retook"] += len({row["course_id"] for row in rows}) < len(rows)
        seen["withdrew"] += any(row["grade"] == "W" for row in rows)
        seen["switched"] += len({row["major"] for row in rows} - {""}) > 1
        seen["under way"] += rows[-1]["term"] == "Spring 2026" and len(rows) < 30
        seen["left"] += rows[-1]["term"] != "Spring 2026" and len(rows) < 30
    assert all(0.05 < count / len(transcripts) < 0.7 for count in seen.values()), seen
