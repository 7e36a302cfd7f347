"""Next-term forecasts for past terms, each trained on the terms before it: python -m benchmarks.rolling TERM...

It reads the configured database, and trains with and without the catalogue's equivalences.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from app.cli.console import database
from app.db.catalogue import read_catalogue, read_rules
from app.db.records import all_records
from benchmarks.harness import report
from models import pipeline
from models.advice.adviser import Adviser
from models.data.dataset import build_dataset
from models.data.records import YEAR
from models.data.vocabulary import current_ids
from models.evaluation.metrics import calibration
from models.training.config import TrainingConfig

NEXT_TERM_ALONE = TrainingConfig(
    **{name: {"max_steps": 1} for name in ("majors", "later", "process", "rbm", "dae", "ranker")}
)


def measure(records, catalogue, scale, term, same):
    """Scoring counts equivalent codes as one course, whether or not the model was told of them."""
    before = {student: past for student, own in records.items() if (past := [row for row in own if row[1] < term])}
    taught = {row[0] for own in before.values() for row in own}
    data = build_dataset([before], taught, catalogue, {}, scale)
    adviser = Adviser(pipeline.refit(pipeline.evaluate(data, NEXT_TERM_ALONE)), catalogue)
    known = set(map(same, taught))
    taken = {s: now for s in before if (now := {same(row[0]) for row in records[s] if row[1] == term} & known)}
    listed = adviser.courses(adviser.read([before[student] for student in taken], term), "next_term", 10)
    recalls, stated, happened = [], [], []
    for now, entries in zip(taken.values(), listed.items(len(taken)), strict=True):
        recalls.append(len(now & {same(entry["course_id"]) for entry in entries}) / min(len(now), 10))
        stated += [entry["probability"] for entry in entries]
        happened += [same(entry["course_id"]) in now for entry in entries]
    expected = Counter()
    for course_id, students in zip(adviser.course_ids, adviser.forecaster.facts.enrolment.tolist(), strict=True):
        expected[same(course_id)] += students
    counts = Counter((same(row[0]), row[1]) for own in records.values() for row in own)
    live = {course for course, past in counts if term - YEAR <= past < term}
    return {
        "recall@10": np.mean(recalls),
        "calibration error": calibration(np.array(stated), np.array(happened))[0],
        "enrolment error": np.mean([abs(expected[course] - counts[course, term]) for course in live]),
        "same as last year": np.mean([abs(counts[course, term - YEAR] - counts[course, term]) for course in live]),
    }


def main(labels):
    with database().connect() as connection:
        rules, catalogue = read_rules(connection), read_catalogue(connection)
        records = {student: own for chunk in all_records(connection) for student, own in chunk.items()}
    current, found = current_ids(catalogue), defaultdict(list)
    apart = {course_id: replace(course, equivalent_to=None) for course_id, course in catalogue.items()}
    for label in labels:
        for name, own in (("without", apart), ("with", catalogue)):
            term = rules.terms.place(label)
            found[name].append(measure(records, own, rules.grading.scale, term, lambda key: current.get(key, key)))
            report(f"{label}, {name} equivalences", ", ".join(f"{n} {v:.3f}" for n, v in found[name][-1].items()))
    for name, terms in found.items():
        report(f"mean, {name} equivalences", ", ".join(f"{n} {np.mean([t[n] for t in terms]):.3f}" for n in terms[0]))


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
