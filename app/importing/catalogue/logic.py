"""Requirements that may be only partly understood, and how they combine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

from models.data.records import Requirement, Requisite

# Spelling out an "or" of several "and"s multiplies them. Past this, the rule is left to the adviser.
MOST_GROUPS = 256


@dataclass(frozen=True)
class Rule:
    """What cannot be checked counts as met, so `groups` never ask more than the text does."""

    groups: Requirement = ()
    # Whether the groups are all that the text asks.
    exact: bool = True

    def with_each(self, change: Callable[[Requisite], Requisite]) -> Rule:
        return replace(self, groups=tuple(tuple(map(change, group)) for group in self.groups))

    def concurrently(self) -> Rule:
        return self.with_each(lambda needed: needed._replace(concurrent=True))

    def at_least(self, minimum: float | None) -> Rule:
        """A course's own minimum stays."""
        return self.with_each(lambda needed: needed._replace(minimum=minimum) if needed.minimum is None else needed)

    def in_part(self) -> Rule:
        return replace(self, exact=False)


UNKNOWN = Rule(exact=False)


def all_of(rules: Sequence[Rule]) -> Rule:
    return Rule(_simplest([group for rule in rules for group in rule.groups]), all(rule.exact for rule in rules))


def any_of(rules: Sequence[Rule]) -> Rule:
    """(A and B) or C is (A or C) and (B or C)."""
    if prod(len(rule.groups) for rule in rules) > MOST_GROUPS:
        return UNKNOWN
    choices = product(*(rule.groups for rule in rules))
    groups = [tuple(dict.fromkeys(*group for group in choice)) for choice in choices]
    return Rule(_simplest(groups), all(rule.exact for rule in rules))


def _simplest(groups: list[tuple[Requisite, ...]]) -> Requirement:
    """A group that holds all of another is met whenever that one is."""
    distinct = {frozenset(group): group for group in reversed(groups)}
    return tuple(
        group
        for group in dict.fromkeys(groups)
        if distinct[frozenset(group)] == group and not any(other < frozenset(group) for other in distinct)
    )
