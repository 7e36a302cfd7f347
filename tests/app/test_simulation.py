from collections import Counter

from tests.support import read_rows


def test_a_seed_repeats(site):
    def written(seed):
        site.run("simulate", "a.csv", "--students", 20, "--courses", 8, "--seed", seed)
        return read_rows(site.folder / "a.csv")

    assert written(1) == written(1) != written(2)


def test_students_keep_to_the_catalogue(university, transcripts):
    catalogue = {row["course_id"]: row for row in read_rows(university.folder / "catalogue.csv")}
    for rows in transcripts.values():
        passed = {"": None}
        for row in rows:
            course, together = (
                catalogue[row["course_id"]],
                [own["course_id"] for own in rows if own["term"] == row["term"]],
            )
            assert row["term"].split()[0] in course["terms_offered"]
            assert passed[course["prerequisites"]] != row["term"]
            assert course["corequisites"] in [*passed, *together]
            assert row["course_id"] not in passed or "Workshop" in row["title"]
            if row["grade"] not in ("F", "W"):
                passed.setdefault(row["course_id"], row["term"])


def test_by_default_it_is_registration_week(week):
    rows = [row for own in week.transcripts.values() for row in own]
    sizes = Counter(row["term"] for row in rows)
    assert {row["term"] for row in rows if not row["grade"]} == {"Spring 2026", "Fall 2026"}
    assert 0.2 < sizes["Fall 2026"] / sizes["Fall 2025"] < 0.5


def test_careers_vary(transcripts):
    seen = Counter()
    for rows in transcripts.values():
        seen["retook"] += len({row["course_id"] for row in rows}) < len(rows)
        seen["withdrew"] += any(row["grade"] == "W" for row in rows)
        seen["switched"] += len({row["major"] for row in rows} - {"Undeclared"}) > 1
        seen["under way"] += rows[-1]["term"] == "Spring 2026" and len(rows) < 30
        seen["left"] += rows[-1]["term"] != "Spring 2026" and len(rows) < 30
    assert all(0.05 < count / len(transcripts) < 0.8 for count in seen.values()), seen
