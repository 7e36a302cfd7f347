"""Course ids as people type them."""

from collections import defaultdict
from collections.abc import Iterable

from app.institution.rules import SimilarCourses
from app.institution.text import squeeze


class CourseSpellings:
    """Reads an id as the known one that differs from it only in case or spacing."""

    def __init__(self, known_ids: Iterable[str], similar_courses: SimilarCourses | None) -> None:
        self._known = set(known_ids)
        self._similar: dict[str, list[str]] = defaultdict(list)
        if similar_courses != "keep":
            for course_id in self._known:
                self._similar[squeeze(course_id)].append(course_id)

    def resolve(self, course_id: str) -> str:
        """The id stays as it is if it is known, or if it could be several known ones or none."""
        if course_id in self._known:
            return course_id
        matches = self._similar.get(squeeze(course_id), [])
        return matches[0] if len(matches) == 1 else course_id
