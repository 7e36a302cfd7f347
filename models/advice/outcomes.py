"""Grades and pass chances for a list of courses."""

from functools import cached_property

import numpy as np

from models.advice.adviser import Adviser
from models.advice.caseload import Caseload
from models.advice.listing import Listing, rounded
from models.arrays import Array
from models.data.transcripts import planned
from models.estimators.intervals import GradeForecast
from models.evaluation.holdout import Columns
from models.tasks.grades import GradeTask
from models.tasks.passing import PassTask


class Outcomes:
    """Both answers share one grade forecast. A course in which nobody has the outcome is left out of that answer."""

    def __init__(self, adviser: Adviser, cases: Caseload, listed: Listing) -> None:
        self.adviser, self.forecaster, self.history, self.listed = adviser, adviser.forecaster, cases.history, listed
        terms = cases.terms
        if cases.present.by_class_level:
            # Each student's next term is their own next level. A freshman has not missed the years in between.
            terms = np.array([cases.present.after(term) for term in self.history.last_term.tolist()])
        self.asked = planned(cases.history, listed.student, listed.index, terms)

    def forecast(self, model: str = "blend") -> GradeForecast:
        task = self.forecaster.need(GradeTask)
        return task.combine(self._grade_scores, task.serving(model))

    def grades(self, model: str = "blend") -> Listing:
        forecast = self.forecast(model)
        worse, better = self.forecaster.need(GradeTask).quantiles.interval(forecast)
        # Where 1 is the best grade, the worse end of the interval is the higher number.
        ends = [worse, better] if self.adviser.scale.span > 0 else [better, worse]
        estimate, low, high = self.adviser.to_points(np.array([forecast.estimate, *ends]))
        return self._supported(self.forecaster.facts.graded_students.numpy(), estimate=estimate, low=low, high=high)

    def pass_chances(self, model: str = "blend") -> Array:
        task = self.forecaster.need(PassTask)
        return np.asarray(task(self.history, self.asked, self.forecast() if task.reads_grades else None, model))

    def passes(self, model: str = "blend") -> Listing:
        chances = rounded(self.pass_chances(model), 7)
        return self._supported(self.forecaster.facts.judged_students.numpy(), pass_probability=chances)

    def ranking(self, model: str = "blend") -> Listing:
        listed = self.passes(model)
        return listed.by_falling(listed.columns["pass_probability"])

    @cached_property
    def _grade_scores(self) -> Columns:
        return self.forecaster.need(GradeTask).score(self.history, self.asked)

    def _supported(self, students: Array, **columns: Array) -> Listing:
        support = students[self.listed.index]
        listed = self.listed.with_columns(**columns, support=support)
        return listed if support.all() else listed.where(support > 0)
