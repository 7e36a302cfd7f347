"""Records with a known signal: half the students lean to ART and do well in it, and half to BIO."""

import numpy as np

from models.data.dataset import build_dataset
from models.data.records import YEAR, Scale

SUBJECTS = ("ART", "BIO")
SCALE = Scale(worst=0, best=10, pass_mark=5, letters=False)


def planted_records(students=300, seed=0):
    rng, records = np.random.default_rng(seed), {}
    for student in range(students):
        own, start, record = student % 2, 2010 + student // 2 % 8, []
        for level in range(4):
            for side, count in ((own, 3), (1 - own, 1)):
                for number in rng.choice(4, count, replace=False):
                    points = float(np.clip(rng.normal(7 if side == own else 4, 1), 0, 10))
                    term, status = (start + level) * YEAR + 90, "passed" if points >= 5 else "failed"
                    record += [(f"{SUBJECTS[side]} {level + 1}0{number}", term, points, status, 3.0)] * (
                        start + level < 2019
                    )
        records[str(student)] = sorted(record, key=lambda row: (row[1], row[0]))
    return records


def dataset_of(records, majors=None, catalogue=None, scale=SCALE):
    taken = {row[0] for record in records.values() for row in record}
    return build_dataset([records], taken, catalogue or {}, majors or {}, scale)
