"""Records with a known signal: half the students lean to ART and do well in it, and half to BIO."""

import numpy as np

from models.advice.adviser import Adviser, Campus
from models.data.dataset import build_dataset
from models.data.records import YEAR, Attempt, Record, Scale, TermMajor
from models.data.terms import Present
from models.estimators.member import Blueprint
from models.tasks.registry import TASKS
from models.training.trainer import Trainer

SUBJECTS = ("ART", "BIO")
SCALE = Scale(worst=0, best=10, pass_mark=5, letters=False)
NOW = 2018090
COMING = NOW + YEAR
PRESENT = Present(coming=COMING, latest=NOW, last_full=NOW, main_seasons=(90,))


def row(course_id, status="passed", term=NOW, points=None):
    return Attempt(course_id, term, points or {"passed": 7.0, "failed": 2.0}.get(status), status, None)


def planted_records(students=300, seed=0, leavers=False):
    """Four years of four courses, and then a degree. With `leavers`, every fifth fails their first year and leaves."""
    rng, records = np.random.default_rng(seed), {}
    for student in range(students):
        own, start, record = student % 2, 2010 + student // 2 % 8, Record()
        leaves = leavers and student % 5 == 4
        for level in range(1 if leaves else 4):
            term = (start + level) * YEAR + 90
            for side, count in ((own, 3), (1 - own, 1)):
                for number in rng.choice(4, count, replace=False):
                    points = float(np.clip(rng.normal((7 if side == own else 4) - 4 * leaves, 1), 0, 10))
                    status = "passed" if points >= 5 else "failed"
                    record.attempts.append(Attempt(f"{SUBJECTS[side]} {level + 1}0{number}", term, points, status, 3.0))
        if leavers and not leaves:
            record.completions.append(TermMajor(term, SUBJECTS[own]))
        record.attempts.sort(key=lambda attempt: (attempt.term, attempt.course_id))
        records[str(student)] = record.before(COMING)
    return records


def dataset_of(records, catalogue=None, scale=SCALE):
    taken = {attempt.course_id for record in records.values() for attempt in record.attempts}
    return build_dataset([records], taken, catalogue or {}, scale)


def blueprint_of(data, config):
    blueprint = Blueprint(data.vocabulary, data.calendar, data.scale, config)
    for task in TASKS.values():
        task.prepare(data, blueprint)
    return blueprint


def backtest(name, data, config, **others):
    return TASKS[name].backtest(data, blueprint_of(data, config), Trainer(), others)


def adviser_of(forecaster, *courses, present=PRESENT, **campus):
    return Adviser(forecaster, Campus(present, {course.course_id: course for course in courses}, **campus))


def chances(adviser, record, horizon="next_term", major=""):
    listed = adviser.courses(adviser.read([record], major=major), horizon, 100).columns
    return dict(zip(listed["course_id"], listed["probability"], strict=True))


def in_year(records, year, subject=0):
    return [
        own
        for key, own in records.items()
        if own.attempts[0].term == NOW - (year - 1) * YEAR and int(key) % 2 == subject
    ]
