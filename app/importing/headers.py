"""Which column holds which field."""

import re
from collections.abc import Mapping, Sequence

from app.importing.options import Field, Preset, listed
from app.institution.text import fold
from models.errors import CoursecastError

# For each field, its usual headers. Those after a | count only where none before it is present.
_NAMES: dict[Field, str] = {
    "student_id": "studentid | studentguid studyid anonstudentid studentnumber studentno mcid spridenid emplid "
    "stcpersonid bannerid | pidm shrtcknpidm sfrstcrpidm spridenpidm sid userid learnerid personid | student id",
    "course_id": "courseid | coursecode stccoursename modulecode unitcode questionid exerciseid itemid problemid qid "
    "| course module crseid",
    "subject": "subject subjectcode subj subjcode courseprefix coursesubject prefix shrtcknsubjcode ssbsectsubjcode "
    "scbcrsesubjcode stcsubject",
    "number": "coursenumber courseno coursenum catalognbr catalognumber cataloguenumber crsenumb shrtckncrsenumb "
    "ssbsectcrsenumb scbcrsecrsenumb | number",
    "grade": "finalgrade officialgrade shrtckggrdecodefinal crsegradeoff grdgrade | grade coursegrade sfrstcrgrdecode "
    "stcverifiedgrade | lettergrade finalmark | mark score correct result",
    "outcome": "outcome",
    "term": "term academicterm termcode strm stcterm shrtckntermcode sfrstcrtermcode sgbstdntermcodeeff "
    "| semester sem quarter termname termdescription | session period termstartdate termstart | date",
    "year": "academicyear acadyear schoolyear | year termyear calendaryear",
    "credits": "credits numberofcreditsattempted creditsattempted shrtckgcredithours sfrstcrcredithr unttaken stccred "
    "| credit credithours units ects | hours",
    "major": "major major1 primarymajor majorcode sgbstdnmajrcode1 acadplan | majorname program programme "
    "stpracadprogram programofstudy",
    "second_major": "secondmajor major2 secondarymajor sgbstdnmajrcode2",
    "department": "department dept departmentcode deptcode acadorg shrtckndeptcode",
    "title": "coursetitle shrtckncrsetitle scbcrsetitle stctitle coursetitlelong | title coursename | descr",
    "institution": "institution | institutionname | institutionid institutioncode | university | inst unitid opeid",
    "section": "section | sectionid sectionnumber sectionno sectioncode classsection coursesection sec sect | crn",
    "attempt": "attemptnumber attemptno attemptnbr | attempt sitting versuch",
    "prerequisites": "prerequisites prerequisite prereqs prereq requires",
    "corequisites": "corequisites corequisite coreqs coreq",
    "strict_corequisites": "strictcorequisites",
    "minimum_grade": "minimumgrade mingrade prerequisitegrade prerequisiteminimumgrade prereqmingrade",
    "concurrent": "concurrent concurrency concurrentenrolment concurrentenrollment concurrentallowed",
    "repeatable": "repeatable repeatableforcredit repeatforcredit mayberepeated",
    "capacity": "capacity | seats maxenrolment maxenrollment maximumenrollment enrolmentcap enrollmentcap enrlcap",
    "terms_offered": "termsoffered offered seasons semestersoffered whenoffered typicallyoffered",
    "equivalent_to": "equivalentto equivalent equivalents equivalence sameas replacedby crosslistedas crosslisted "
    "crosslistedwith crosslisting crosslistings",
    "retired": "retired",
}
_TIERS = {field: [set(tier.split()) for tier in names.split("|")] for field, names in _NAMES.items()}
# These only help to read other fields, so any one of several columns will do.
_HINTS = {"section", "institution", "attempt"}
_SIGNATURES: dict[Preset, set[str]] = {
    "pdp": {"academicyear", "courseprefix", "coursenumber", "numberofcreditsattempted"},
    "midfield": {"mcid"},
    "datashop": {"anonstudentid", "problemname", "stepname"},
}
# A preset's columns count where the file has them. The first choice that is present wins.
_PRESET_COLUMNS: dict[Preset, dict[Field, list[list[str]]]] = {
    "pdp": {
        "student_id": [["studentguid"], ["studyid"]],
        "course_id": [[]],
        "major": [["termprogramofstudy"]],
    },
    "midfield": {
        "course_id": [[]],
        "subject": [["abbrev"]],
        "title": [["course"]],
        "term": [["termcourse"], ["termdegree"]],
        "credits": [["hourscourse"]],
        "major": [["cip6"]],
        "institution": [["institution"]],
    },
    "datashop": {
        "course_id": [["problemhierarchy", "problemname", "stepname"], ["problemname", "stepname"]],
        "department": [["problemhierarchy"]],
        "grade": [["correctfirstattempt"], ["firstattempt"]],
        "outcome": [[]],
    },
}
Columns = dict[Field, list[int]]


def header_key(header: str) -> str:
    return re.sub(r"[\W_]+", "", fold(header).replace("#", "number"))


def detect_preset(headers: Sequence[str]) -> Preset | None:
    keys = set(map(header_key, headers))
    return next((preset for preset, signature in _SIGNATURES.items() if signature <= keys), None)


def recognised(cells: Sequence[str], named: Sequence[tuple[Field, str | list[str]]]) -> int:
    """How much a row looks like the header."""
    keys = set(map(header_key, cells))
    usual = sum(any(tier & keys for tier in tiers) for tiers in _TIERS.values())
    usual += 2 * any(signature <= keys for signature in _SIGNATURES.values())
    return usual + 2 * sum(header_key(name) in keys for _, names in named for name in listed(names))


def map_columns(
    headers: Sequence[str], fields: Sequence[Field], named: Mapping[Field, str | list[str]], preset: Preset | None
) -> Columns:
    """Named columns come first, then the preset's, then the usual headers. A field with no column is absent."""
    keys = [header_key(header) for header in headers]
    wanted = {field: [header_key(name) for name in listed(names)] for field, names in named.items() if field in fields}
    for field in wanted:
        if missing := [name for name in listed(named[field]) if header_key(name) not in keys]:
            raise CoursecastError(f"There is no column {missing[0]!r} for {field}. The columns are: {_show(headers)}.")
    for field, choices in (_PRESET_COLUMNS[preset] if preset else {}).items():
        present = [choice for choice in choices if set(choice) <= set(keys)]
        if present and field in fields:
            wanted.setdefault(field, present[0])
    taken = {*chosen for chosen in wanted.values()}
    for field in fields:
        if field not in wanted:
            found = next((sorted(match) for tier in _TIERS[field] if (match := tier & set(keys) - taken)), [])
            if len(found) > 1 and field in _HINTS:
                found = found[:1]
            if len(found) > 1:
                rivals = _show([header for header, key in zip(headers, keys, strict=True) if key in found])
                raise CoursecastError(
                    f"Several columns could be {field}: {rivals}. Choose with --column {field}=HEADER."
                )
            wanted[field] = found
    if twice := [
        header
        for header, key in zip(headers, keys, strict=True)
        if keys.count(key) > 1 and any(key in chosen for chosen in wanted.values())
    ]:
        raise CoursecastError(f"Two columns are both headed {twice[0]!r}. Rename or remove one.")
    return {field: [keys.index(key) for key in chosen] for field, chosen in wanted.items() if chosen}


def require(name: str, columns: Columns, field: Field, headers: Sequence[str], advice: str = "") -> None:
    if field not in columns:
        raise CoursecastError(
            f"{name}: no column holds {field}. Name it with --column {field}=HEADER{advice}. "
            f"The columns are: {_show(headers)}."
        )


def _show(headers: Sequence[str]) -> str:
    return ", ".join(repr(header[:40]) for header in headers[:40]) + (", ..." if len(headers) > 40 else "")
