"""Grades and pass chances for a list of courses."""

from functools import cached_property

import numpy as np

from models.advice.adviser import Adviser, Caseload
from models.advice.listing import Listing, rounded
from models.arrays import Array
from models.data.transcripts import planned


class Outcomes:
    """Both answers share one grade forecast. A course in which nobody has the outcome is left out of that answer."""

    def __init__(self, adviser: Adviser, cases: Caseload, listed: Listing) -> None:
        self.adviser, self.history, self.listed = adviser, cases.history, listed
        self.asked = planned(cases.history, listed.student, listed.index, cases.terms)

    @cached_property
    def forecast(self) -> dict[str, Array]:
        estimates: dict[str, Array] = self.adviser.need("grades", self.adviser.forecaster.grades)(
            self.history, self.asked
        )
        return estimates

    def grades(self, model: str = "blend") -> Listing:
        grades, estimate = self.adviser.need("grades", self.adviser.forecaster.grades), self.forecast[model]
        points = self.adviser.to_points(
            np.array([estimate, *grades.quantiles.interval(estimate, self.forecast["deviation"])])
        )
        # Where 1 is the best grade, the worse end of the interval is the higher number.
        low, high = points[1:] if self.adviser.scale.span > 0 else points[:0:-1]
        return self._supported(grades.levels.support.numpy(), estimate=points[0], low=low, high=high)

    def pass_chances(self, model: str = "blend") -> Array:
        passing = self.adviser.need("pass", self.adviser.forecaster.passing)
        members = passing(self.history, self.asked, self.forecast if passing.process is None else None)
        return passing.probability(members, model)

    def passes(self, model: str = "blend") -> Listing:
        support = self.adviser.need("pass", self.adviser.forecaster.passing).levels.support.numpy()
        return self._supported(support, pass_probability=rounded(self.pass_chances(model), 7))

    def ranking(self, model: str = "blend") -> Listing:
        listed = self.passes(model)
        return listed.by_falling(listed.columns["pass_probability"])

    def _supported(self, students: Array, **columns: Array) -> Listing:
        support = students[self.listed.index]
        listed = self.listed.with_columns(**columns, support=support)
        return listed if support.all() else listed.where(support > 0)
