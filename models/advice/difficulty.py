"""How hard courses are, and how a student's choice of them bears on their GPA (Li)."""

from collections.abc import Sequence

import numpy as np

from models.advice.adviser import Adviser
from models.advice.caseload import Caseload
from models.advice.explanation import without_each
from models.advice.listing import Item, Listing
from models.advice.outcomes import Outcomes
from models.advice.planning import credit_weights
from models.arrays import Array
from models.data.records import SMALLEST_GROUP
from models.tasks.facts import blurred
from models.tasks.grades import GradeTask
from models.tasks.majors import MajorTask

# An 80% interval reaches so many standard deviations to either side.
EIGHTY_PERCENT = 1.2816


def hardness(adviser: Adviser) -> tuple[Array, Array, Array]:
    """How far each course's grades fall below the average enrolment's for the same student, on the 0 to 1 scale.

    With it come its standard deviation and the number of students.
    """
    baseline, students = adviser.forecaster.need(GradeTask).baseline, adviser.forecaster.facts.graded_students.numpy()
    level, scale = baseline.mean_level.numpy(), baseline.outcome_std.item()
    below = np.average(level, weights=students) - level
    return below * scale, np.sqrt(baseline.mean_level_variance.numpy()) * scale, students


def difficulties(adviser: Adviser, course_ids: Sequence[str]) -> list[Item | None]:
    """None for a course that the model does not know, or that too few students took."""
    (below, std, students), span = hardness(adviser), abs(adviser.scale.span)
    means = adviser.to_points(blurred(adviser.forecaster.facts.mean_grade.numpy(), students))

    def describe(index: int | None) -> Item | None:
        if index is None or students[index] < SMALLEST_GROUP:
            return None
        low, estimate, high = (float(below[index] + z * EIGHTY_PERCENT * std[index]) * span for z in (-1, 0, 1))
        figures = {"estimate": estimate, "low": low, "high": high, "mean_grade": float(means[index])}
        return {name: round(value, 3) for name, value in figures.items()} | {"support": int(students[index])}

    return [describe(adviser.vocabulary.index.get(course_id)) for course_id in course_ids]


def course_choice(adviser: Adviser, cases: Caseload) -> Item:
    """One student's GPA, adjusted GPA, and predicted grades in the courses that they did and did not choose."""
    (below, _, students), history = hardness(adviser), cases.history
    common, graded = students >= SMALLEST_GROUP, np.isfinite(history.grade)
    answer: Item = {"gpa": None, "adjusted_gpa": None, "taken": None, "not_taken": None}
    if graded.any():
        credits = [None if np.isnan(own) else own for own in history.credits[graded].tolist()]
        course, grade = history.course[graded], history.grade[graded]
        averages = np.average([grade, grade + (below * common)[course]], 1, credit_weights(adviser, course, credits))
        answer["gpa"], answer["adjusted_gpa"] = adviser.to_points(averages.clip(0, 1)).tolist()
        # Each course is predicted without its own grade, as the courses not taken are.
        courses, others = without_each(cases)
        answer["taken"] = _predicted(adviser, others, np.flatnonzero(common[courses]), courses[common[courses]])
    answer["programme"], in_programme = _programme(adviser, cases, cases.records[0].final_majors)
    in_programme[history.course] = False
    rest = np.flatnonzero(in_programme & common & ~adviser.eligibility.retired)
    answer["not_taken"] = _predicted(adviser, cases, np.zeros(len(rest), np.int64), rest)
    return answer


def _programme(adviser: Adviser, cases: Caseload, recorded: Sequence[str]) -> tuple[list[str], Array]:
    """The recorded majors, else the likeliest; with no major model, what students with the same courses take."""
    names, forecaster = adviser.vocabulary.majors, adviser.forecaster
    if not forecaster.get(MajorTask):
        process = forecaster.need(GradeTask).process
        assert process is not None
        return [], process.similarity(cases.history)[0] > 0.5
    majors = [major for major in recorded if major in names] or [names[adviser.major_chances(cases)[0].argmax()]]
    return majors, forecaster.facts.programmes[[names.index(major) for major in majors]].any(0).numpy()


def _predicted(adviser: Adviser, cases: Caseload, student: Array, index: Array) -> Item | None:
    if not len(index):
        return None
    listed = Listing(student, index, {"course_id": adviser.course_ids[index], "title": adviser.titles[index]})
    grades = Outcomes(adviser, cases, listed).grades()
    courses = [*items for items in grades.items(cases.history.count)]
    return {"mean_estimate": round(float(grades.columns["estimate"].mean()), 4), "grades": courses}
