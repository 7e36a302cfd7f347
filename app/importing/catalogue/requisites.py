"""From a catalogue's prose to what records can check. Where it has two readings, the one that asks less is taken."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from lark import Lark, Token, Transformer, UnexpectedInput

from app.importing.catalogue.logic import UNKNOWN, Rule, all_of, any_of
from app.importing.catalogue.mentions import Mentions
from app.institution.grading import Grading
from app.institution.text import MISSING, fold, number
from models.data.records import Requisite

_NOTHING = MISSING | {"no", "nil", "no prerequisite", "no prerequisites", "nao ha", "nenhum", "keine", "ninguno"}
# Words that take back what the rest of the rule, or of their own clause, asks.
_WAIVER = re.compile(r"\b(unless|waive[dr]?|except|otherwise|instead|alternatively|without|in lieu)\b")
_HEDGE = re.compile(r"\b(recommend\w*|suggest\w*|prefer\w*|advis(ed|able)|helpful|useful|desirable|not|no|for)\b|:$")
_MINIMUM_WORDS = re.compile(
    r"\b(each|both|all|with|min(imum)?|at least|final|passing|grades?|marks?|of|or \w+|required|in)\b|[\"':()]|\.(?!\d)"
)


@dataclass(frozen=True)
class _Joint:
    word: Literal["and", "or", ""]
    comma: bool


@dataclass(frozen=True)
class _Item:
    """None as the `rule` means a bare qualifier, as in "(C or better)", which is about what stands before it."""

    rule: Rule | None
    # Qualifiers before a course hold for the rest of its clause.
    leading: tuple[Token, ...] = ()
    trailing: tuple[Token, ...] = ()
    # Unknown words that may govern the courses around them, as in "two of" or "recommended".
    spoils_clause: bool = False
    spoils_rest: bool = False


def read_requirement(text: str, course_id: str, mentions: Mentions, grading: Grading) -> Rule:
    if fold(text).rstrip(".") in _NOTHING:
        return Rule()
    marked, named = mentions.mark(re.sub(r"\s*\n\s*(?=[-*•])[-*•]?", "; ", text), course_id)
    if _WAIVER.search(fold(marked)):
        return UNKNOWN
    try:
        item: _Item = _Reader(named, grading).transform(_parser().parse(fold(marked)))
    except UnexpectedInput:
        return UNKNOWN
    return item.rule or UNKNOWN


@cache
def _parser() -> Lark:
    return Lark.open("requisites.lark", rel_to=__file__, start="rule", parser="lalr", lexer="basic")


class _Reader(Transformer[Token, _Item]):
    def __init__(self, named: list[list[str]], grading: Grading) -> None:
        super().__init__()
        self.named, self.grading = named, grading

    def rule(self, clauses: list[tuple[str, _Item]]) -> _Item:
        if len(clauses) == 1:
            opening, item = clauses[0]
            # "(or consent)" offers a way round what stands before it.
            return _Item(UNKNOWN, spoils_clause=True) if opening == "or" else item
        rules, spoiled = [], False
        for _, item in clauses:
            rules.append(UNKNOWN if spoiled else item.rule or UNKNOWN)
            spoiled |= item.spoils_rest
        openings = {opening for opening, _ in clauses[1:]}
        if {"and", "or"} <= openings:
            return _Item(UNKNOWN)
        if "or" not in openings:
            return _Item(all_of(rules))
        return _Item(any_of(rules) if clauses[-1][0] == "or" else any_of(rules).in_part())

    def clause(self, parts: list[Any]) -> tuple[str, _Item]:
        opening = parts.pop(0).type.lower() if isinstance(parts[0], Token) else ""
        items, joints = _attach_qualifiers(parts[::2], parts[1::2])
        if items[0].rule is None and len(items) == 1:
            return opening, items[0]
        listing = any(token.type == "ONE_OF" for token in items[-1].leading)
        if listing or any(item.spoils_clause or item.rule is None for item in items):
            return opening, _Item(UNKNOWN, spoils_rest=listing or any(item.spoils_rest for item in items))
        rules = self._qualified(items)
        choice = next((n for n, item in enumerate(items) if "ONE_OF" in {token.type for token in item.leading}), None)
        if choice is not None:
            closed = all(joint.word != "and" for joint in joints[choice:])
            rules, joints = [*rules[:choice], any_of(rules[choice:]) if closed else UNKNOWN], joints[:choice]
        return opening, _Item(_joined(rules, joints))

    def joint(self, tokens: list[Token]) -> _Joint:
        kinds = {token.type for token in tokens}
        return _Joint("and" if "AND" in kinds else "or" if "OR" in kinds else "", "COMMA" in kinds)

    def item(self, parts: list[Token | _Item]) -> _Item:
        leading, trailing, rules, words = list[Token](), list[Token](), list[Rule](), list[str]()
        words_lead = False
        for part in parts:
            if isinstance(part, _Item) and part.rule is None:
                rules = [self._qualify(rule, part.leading) for rule in rules]
            elif isinstance(part, _Item):
                rules.append(part.rule or UNKNOWN)
            elif part.type == "COURSE":
                rules.append(Rule((tuple(map(Requisite, self.named[int(part[1:])])),)))
            elif part.type == "WORD":
                words.append(part)
                words_lead |= not rules
            else:
                (trailing if rules else leading).append(part)
        if not words and len(rules) <= 1:
            return _Item(rules[0] if rules else None, tuple(leading), tuple(trailing))
        hedged = bool(_HEDGE.search(" ".join(words)))
        choosing = any(token.type == "ONE_OF" for token in leading)
        governs_rest = (words_lead and bool(rules)) or (hedged and words[-1].endswith(":"))
        return _Item(UNKNOWN, tuple(leading), spoils_clause=bool(rules) or hedged or choosing, spoils_rest=governs_rest)

    def _qualified(self, items: list[_Item]) -> list[Rule]:
        """A qualifier after the last course may be for all. Concurrency is given to all; a minimum, if it says so."""
        last = items[-1].trailing if not any(item.trailing for item in items[:-1]) else ()
        shared = tuple(token for token in last if token.type == "CONCURRENT" or re.search(r"each|both|all", token))
        rules, leading = [], tuple[Token, ...]()
        for item in items:
            leading = (*item.leading, *leading)
            rules.append(self._qualify(item.rule or UNKNOWN, (*item.trailing, *leading, *shared)))
        if len(items) > 1 and len(shared) < len(last):
            rules[0] = rules[0].in_part()
        return rules

    def _qualify(self, rule: Rule, qualifiers: tuple[Token, ...]) -> Rule:
        for token in qualifiers:
            if token.type == "CONCURRENT":
                rule = rule.concurrently()
            elif token.type == "MINIMUM":
                rule = self._with_minimum(rule, _MINIMUM_WORDS.sub(" ", token).split())
        return rule

    def _with_minimum(self, rule: Rule, words: list[str]) -> Rule:
        grade, scale = words[-1] if words else "?", self.grading.scale
        try:
            return rule.at_least(self.grading.meaning(grade)[0])
        except ValueError:
            points = number(grade)
            return rule.at_least(points) if points is not None and scale.holds(points) else rule.in_part()


def _attach_qualifiers(items: list[_Item], joints: list[_Joint]) -> tuple[list[_Item], list[_Joint]]:
    """In "A, with a grade of C or better" and "A or concurrent enrolment", the last item is about the one before."""
    kept, kept_joints = [items[0]], []
    for joint, item in zip(joints, items[1:], strict=True):
        if item.rule is None and joint.word != "and" and all(token.type != "ONE_OF" for token in item.leading):
            kept[-1] = replace(kept[-1], trailing=kept[-1].trailing + item.leading)
        else:
            kept.append(item)
            kept_joints.append(joint)
    return kept, kept_joints


def _joined(rules: list[Rule], joints: list[_Joint]) -> Rule:
    """Commas bind loosest. "A and B or C" has two readings, and so has none."""
    words = {joint.word for joint in joints} - {""}
    if "or" not in words:
        return all_of(rules)
    if words == {"or"} and joints[-1].word:
        # "A, B or C" could also mean A, and one of the others.
        plain = joints[-1].comma or not any(joint.comma for joint in joints)
        return any_of(rules) if plain else any_of(rules).in_part()
    commas = [place for place, joint in enumerate(joints) if joint.comma]
    outer = {joints[place].word for place in commas} - {""}
    if not commas or len(outer) > 1 or (not outer and len(words) > 1):
        return UNKNOWN
    if outer == {"and"} and any(not joints[place].word and joints[place + 1].word == "or" for place in commas[:-1]):
        # "A, B or C, and D": the first comma could be either.
        return UNKNOWN
    ends = zip([-1, *commas], [*commas, len(joints)], strict=True)
    parts = [_joined(rules[start + 1 : end + 1], joints[start + 1 : end]) for start, end in ends]
    return any_of(parts) if outer == {"or"} else all_of(parts)
