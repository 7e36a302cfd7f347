"""The known courses that a piece of prose names."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate

from app.institution.term_text import letters
from app.institution.text import fold
from models.data.records import Course

# The most words in an id or a title.
LONGEST_NAME = 16
_WORD = re.compile(r"[^\W_]+")
_SUBJECT = re.compile(r"\D+(?=\d)")
_AFTER_JOINT = re.compile(r"(?:\s|,|&|\||\band\b|\bor\b)+", re.IGNORECASE)


class Mentions:
    """A course is named by its id in any case or spacing, by the file's own key for it, or by its title."""

    def __init__(self, catalogue: Mapping[str, Course], keys: Mapping[str, str], prefix: str) -> None:
        self._exact = {course_id.removeprefix(prefix): course_id for course_id in catalogue} | dict(keys)
        self._prefix = prefix
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._titles: dict[str, list[str]] = defaultdict(list)
        for course_id, course in catalogue.items():
            if course_id.startswith(prefix):
                self._ids[_key(course_id.removeprefix(prefix))].append(course_id)
                self._titles[_key(course.title or "")].append(course_id)
        self._titles.pop("", None)

    def with_id(self, text: str) -> list[str]:
        return [self._exact[text]] if text in self._exact else self._ids.get(_key(text), [])

    def mark(self, text: str, own_id: str) -> tuple[str, list[list[str]]]:
        """The text with §0, §1 and so on for the courses in it, and the ids that each may stand for."""
        if text in self._exact:
            return "§0", [[self._exact[text]]]
        text = text.replace("§", " ")
        words, named = list(_WORD.finditer(text)), list[list[str]]()
        marked, done = "", 0
        for place, word in enumerate(words):
            if word.start() < done:
                continue
            between = text[done : word.start()]
            # In "PHYS 101 and 102", the number takes the subject before it.
            subject = self._subject(named[-1][0]) if named and _AFTER_JOINT.fullmatch(between) else ""
            if found := self._longest(text, words[place : place + LONGEST_NAME], own_id, subject):
                marked += f"{between} §{len(named)} "
                done = found[0]
                named.append(found[1])
        return marked + text[done:], named

    def _longest(
        self, text: str, words: list[re.Match[str]], own_id: str, subject: str
    ) -> tuple[int, list[str]] | None:
        """Where the longest name that begins with the first word ends, and its ids."""
        keys = list(accumulate(_key(word[0]) for word in words))
        for word, key in zip(reversed(words), reversed(keys), strict=True):
            name = text[words[0].start() : word.end()]
            if name in self._exact:
                return word.end(), [self._exact[name]]
            if key in self._ids and not re.search("[;,|&()]", name):
                return word.end(), self._ids[key]
            namesakes = [course_id for course_id in self._titles.get(key, []) if course_id != own_id]
            if namesakes and ";" not in name and name.count("(") == name.count(")"):
                return word.end(), namesakes
        inherited = self._ids.get(_key(subject) + keys[0]) if subject and keys[0][:1].isdecimal() else None
        return (words[0].end(), inherited) if inherited else None

    def _subject(self, course_id: str) -> str:
        subject = _SUBJECT.match(course_id.removeprefix(self._prefix))
        return subject[0] if subject else ""


@lru_cache(maxsize=65_536)
def _key(text: str) -> str:
    return letters(fold(text))
