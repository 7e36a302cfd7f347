"""What a grade means."""

from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

from app.institution.text import number, squeeze
from models.data.records import Scale, Status

LETTERS = {
    "a+": 4.0, "a": 4.0, "a-": 3.7, "b+": 3.3, "b": 3.0, "b-": 2.7, "c+": 2.3,
    "c": 2.0, "c-": 1.7, "d+": 1.3, "d": 1.0, "d-": 0.7, "f": 0.0,
}  # fmt: skip
CODES = {
    **dict.fromkeys(["p", "s", "cr", "pass", "passed"], Status.PASSED),
    **dict.fromkeys(["np", "u", "nc", "f", "fail", "failed"], Status.FAILED),
    **dict.fromkeys(["w", "wp"], Status.WITHDRAWN),
    **dict.fromkeys(["", "i", "ip", "nr"], Status.IN_PROGRESS),
    "au": Status.AUDIT,
    "tr": Status.TRANSFER,
}
CODES_SHOWN = 12
# A code stands for grade points, or a status without points, or a row that is no attempt at all.
Code = Status | Literal["skip"] | float
Meaning = tuple[float | None, Status | Literal["skip"]]


class Grading(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    scale: Scale = Scale()
    codes: dict[str, Code] = {}

    @cached_property
    def _known(self) -> dict[str, Code]:
        own = {squeeze(code): meaning for code, meaning in self.codes.items()}
        return {**CODES, **(LETTERS if self.scale.letters else {}), **own}

    @property
    def forms(self) -> str:
        """The valid grades, as a phrase for error messages."""
        scale = self.scale
        graded = "a letter from A+ to F" if scale.letters else f"a number from {scale.worst:g} to {scale.best:g}"
        codes = [code.upper() for code in (*self.codes, "p", "np", "w", "i", "au", "tr") if code]
        return f"{graded}, or a code such as {', '.join(list(dict.fromkeys(codes))[:CODES_SHOWN])}"

    def meaning(self, grade: str) -> Meaning:
        """Raises ValueError for a grade that is not on the scale or among the codes."""
        known = self._known.get(squeeze(grade))
        if isinstance(known, str):
            return None, known
        points = known if known is not None else number(grade.removesuffix("%") if self.scale.best == 100 else grade)
        if points is None:
            raise ValueError("is not a known grade code")
        if known is None and self.scale.letters:
            raise ValueError("is a number, but the scale is letters")
        if not self.scale.holds(points):
            raise ValueError(f"is outside the scale {self.scale}")
        return points, Status.PASSED if self.scale.passes(points) else Status.FAILED
