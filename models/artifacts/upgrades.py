"""How a version of each older format is read as the next. The files on disk are never changed."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from models.arrays import Array

Json = dict[str, Any]
Weights = Iterator[tuple[str, Array]]


class Upgrade(NamedTuple):
    manifest: Callable[[Json], Json]
    # Given the older manifest. Weights pass one at a time, so that a worker holds little beyond the model.
    weights: Callable[[Json, Weights], Weights]


def _manifest_1(old: Json) -> Json:
    """Format 1 had a fixed set of members, no optional inputs, and its enrolment worked out at training."""
    members = {"grades": ["base", "process", "rbm", "dae"]}
    tasks: Json = {name: {"members": members.get(name, ["base", "mlp"])} for name in old["quality"]}
    if "pass" in tasks:
        from_grades = "grades" in old["quality"]["pass"]["weights"]
        tasks["pass"] = {"members": ["base", "bpr"], "inputs": ["grades"]}
        tasks["pass"] = tasks["pass"] if from_grades else {"members": ["base", "process", "bpr"]}
    if "next_term" in tasks:
        tasks["enrolment"] = {}
    config = old["config"] | {"process": old["config"]["process"] | {"exact_rows": 128}}
    vocabulary = old["vocabulary"] | {"input_majors": old["vocabulary"]["majors"]}
    return old | {"format_version": 2, "tasks": tasks, "config": config, "vocabulary": vocabulary}


_RENAMED_1 = {
    r"^passing\.": "pass.",
    r"^(?!facts)": "tasks.",
    r"\.levels\.": ".baseline.",
    r"\.forecast_variance$": ".coming_variance",
    r"\.lasting": ".mean_level",
    r"\.ranker\.": ".bpr.",
    r"^(tasks\.\w+)\.(process|rbm|dae|bpr)\.": r"\1.members.\2.",
    r"\.process\.table$": ".process.embedding",
    r"\.company$": ".cooccurrence",
    r"\.rbm\.deviation$": ".rbm.std",
    r"^(tasks\.\w+)\.(encoder|output|group_output|bias|again)\b": r"\1.members.mlp.\2",
    r"\.encoder\.first$": ".encoder.embedding",
    r"\.encoder\.rest\.": ".encoder.layers.",
    r"\.mlp\.output$": ".mlp.course_output",
    r"\.popularity$": ".members.base.log_odds",
    r"^tasks\.grades\.baseline\.support$": "facts.graded_students",
    r"^tasks\.pass\.baseline\.support$": "facts.judged_students",
}
_SPLIT_1 = {
    "constants": ["outcome_mean", "outcome_std", "retake_offset", "shrinkage"],
    "settings": ["inverse_temperature", "base_share"],
}


def _weights_1(old: Json, weights: Weights) -> Weights:
    for name, values in weights:
        for pattern, replacement in _RENAMED_1.items():
            name = re.sub(pattern, replacement, name)
        owner, _, last = name.rpartition(".")
        if last in _SPLIT_1:
            yield from ((f"{owner}.{part}", np.asarray(own)) for part, own in zip(_SPLIT_1[last], values, strict=True))
        elif last == "again":
            # It was ordered by term and then by kind, and had no repeatable courses.
            yield f"{owner}.retake", np.vstack([values.reshape(2, 2).T, np.zeros(2, np.float32)])
        elif name == "facts.enrolment":
            if "next_term" in old["quality"]:
                yield "tasks.enrolment.flow_weight", np.zeros((), np.float32)
                yield "tasks.enrolment.last_year", np.tile(values, (len(old["calendar"]["seasons"]) + 1, 1))
        else:
            yield name, values
        if name == "tasks.majors.support":
            yield "tasks.majors.members.base.shares", ((values + 0.5) / (values + 0.5).sum())[None]


# By the format that each reads.
UPGRADES = {1: Upgrade(_manifest_1, _weights_1)}
