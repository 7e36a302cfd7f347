"""Catalogues as registrars write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.db.catalogue import read_catalogue
from app.db.connection import open_database, reading
from app.importing.catalogue.mentions import Mentions
from app.importing.catalogue.requisites import read_requirement
from app.institution.grading import Grading
from models.data.records import Course, Requisite
from models.data.vocabulary import current_ids
from tests.support import ROOT, CommandError

COURSES = {f"BIO {n}": Course(f"BIO {n}", "Form and Function" if n == 4 else None) for n in (1, 2, 3, 4)}
MENTIONS = Mentions(COURSES, {}, "")


def shown(groups):
    """`1|2 3>2~` is BIO 1 or BIO 2; and BIO 3 with at least 2 points, or concurrently."""

    def one(needed):
        return needed.course_id[4:] + (f">{needed.minimum:g}" if needed.minimum else "") + "~" * needed.concurrent

    return " ".join("|".join(map(one, group)) for group in groups)


UNDERSTOOD = {
    "None": "",
    "bio1": "1",
    "BIO 1; BIO 2 or BIO 3": "1 2|3",
    "BIO 1, BIO 2 & BIO-3.": "1 2 3",
    "BIO 1 and (BIO 2 | BIO 3)": "1 2|3",
    "BIO 1, BIO 2, or BIO 3": "1|2|3",
    "BIO 1 or BIO 2, and BIO 3 or BIO 4": "1|2 3|4",
    "(BIO 1 and BIO 2) or BIO 3": "1|3 2|3",
    "BIO 1 and BIO 2; or BIO 3": "1|3 2|3",
    "BIO 1 and BIO 2, or BIO 3": "1|3 2|3",
    "BIO 1 and (BIO 2 or (BIO 3 and BIO 4))": "1 2|3 2|4",
    "Prerequisites: BIO 1 and 2": "1 2",
    "BIO 1 and one of BIO 2, BIO 3, BIO 4": "1 2|3|4",
    "Either BIO 1 or BIO 2": "1|2",
    "form and function; BIO 1": "4 1",
    "BIO 1 with a grade of C or better": "1>2",
    "BIO 1 with a C- or higher and BIO 2": "1>1.7 2",
    "BIO 1 (minimum grade B+) or BIO 2 (C or better)": "1>3.3|2>2",
    "BIO 1 with a minimum grade of 2.5": "1>2.5",
    "BIO 1, with a grade of at least A": "1>4",
    "A grade of C or better in BIO 1 and BIO 2": "1>2 2>2",
    "BIO 1 and BIO 2, each with a grade of C or better": "1>2 2>2",
    "Undergraduate level BIO 1 Minimum Grade of D": "1>1",
    "Credit or concurrent registration in BIO 1": "1~",
    "BIO 1 and concurrent enrollment in BIO 2": "1 2~",
    "BIO 1 and BIO 2 (may be taken concurrently)": "1 2~",
    "BIO 1 or concurrent enrolment": "1~",
    "BIO 1 (or concurrent enrollment)": "1~",
    "BIO 1. Corequisite: BIO 2": "1 2~",
}
PARTLY = {
    "Junior standing": "",
    "BIO 1 and junior standing": "1",
    "BIO 1 or consent of instructor": "",
    "BIO 1 (or equivalent)": "",
    "BIO 1 (or equivalent); BIO 2": "2",
    "BIO 1 and BIO 2, or permission": "",
    "BIO 1; BIO 2 or placement": "1",
    "BIO 1. Or approval of the chair.": "",
    "BIO 1 and ZOO 9": "1",
    "BIO 1 or ZOO 9": "",
    "BIO 1 and BIO 2 or BIO 3": "",
    "BIO 1, BIO 2 or BIO 3": "1|2|3",
    "BIO 1 and BIO 2 with a grade of C or better": "1 2>2",
    "Two of BIO 1, BIO 2, BIO 3": "",
    "Two of the following: BIO 1; BIO 2; BIO 3": "",
    "One of: BIO 1; BIO 2": "",
    "BIO 1 and BIO 2 recommended": "",
    "BIO 1; BIO 2 is recommended": "1",
    "BIO 1 (recommended)": "",
    "Not open to students with BIO 1 or BIO 2": "",
    "BIO 1, unless placed": "",
    "BIO 1 and (BIO 2": "",
}


@pytest.mark.parametrize("text", UNDERSTOOD | PARTLY)
def test_prose_asks_no_more_than_it_says(text):
    rule = read_requirement(text, "BIO 9", MENTIONS, Grading())
    assert (shown(rule.groups), rule.exact) == ((UNDERSTOOD | PARTLY)[text], text in UNDERSTOOD)


@given(st.lists(st.sampled_from([*" ".join(UNDERSTOOD | PARTLY).split(), *COURSES, *"(),;.§"]) | st.text(max_size=3)))
def test_any_text_is_a_rule(words):
    rule = read_requirement(" ".join(words), "BIO 9", MENTIONS, Grading())
    assert all(needed.course_id in COURSES for group in rule.groups for needed in group)


def listed(site, content):
    summary = site.run("import", "--catalogue", site.write("catalogue.csv", content))
    engine = open_database(site.url)
    with reading(engine) as connection:
        found = read_catalogue(connection)
    engine.dispose()
    return found, summary


def test_every_column_is_stored_and_the_rules_are_counted(any_site):
    found, summary = listed(
        any_site,
        "course_id,credits,prerequisites,co-requisites,min grade,concurrent,repeatable,capacity\n"
        "BIO 1,2 to 6,Senior standing,,,,yes,\nBIO 2,3 cr,BIO 1,BIO 3,C,no,no,1.000\nBIO 3,,BIO 1,BIO 2,,Y,,\n",
    )
    assert found["BIO 1"] == Course("BIO 1", credits=2, conditions="Prerequisites: Senior standing", repeatable=True)
    lab = ((Requisite("BIO 3", None, True),),)
    assert found["BIO 2"] == Course(
        "BIO 2", None, None, 3, ((("BIO 1", 2, False),),), lab, repeatable=False, capacity=1000
    )
    assert shown(found["BIO 3"].prerequisites) == "1~"
    assert "Of 5 prerequisite and co-requisite rules, 4 were understood, 0 in part and 1 not at all" in summary
    assert listed(any_site, "course_id,corequisites\nBIO 1,\n")[0]["BIO 1"] == found["BIO 1"]
    assert listed(any_site, "course_id,prerequisites\nBIO 1,\n")[0]["BIO 1"].conditions is None


@pytest.mark.parametrize(
    ("rows", "cycle"),
    [
        ("BIO 1,BIO 2,\nBIO 2,BIO 3,\nBIO 3,BIO 2,", "BIO 2 needs BIO 3 needs BIO 2"),
        ("BIO 1,BIO 1,", "BIO 1 needs BIO 1"),
        ("BIO 1,,BIO 2\nBIO 2,BIO 1,", "BIO 1 needs BIO 2 needs BIO 1"),
        ("BIO 1,,BIO 2\nBIO 2,,BIO 1", None),
        ("BIO 1,BIO 2 or BIO 3,\nBIO 2,BIO 1,\nBIO 3,,", None),
        ("BIO 1,BIO 2 or consent,\nBIO 2,BIO 1,", None),
    ],
)
def test_only_a_cycle_with_no_way_out_is_refused(site, rows, cycle):
    content = f"course_id,prerequisites,corequisites\n{rows}\n"
    if cycle:
        with pytest.raises(CommandError, match=cycle):
            listed(site, content)
    else:
        assert "BIO 1" in listed(site, content)[0]


@pytest.mark.parametrize(
    "rows",
    [
        "BIO 4,Deep,BIO 1 or\n,Water,BIO 2\n,,BIO 3",
        "BIO 4,Deep Water,BIO 1 or BIO 2\nBIO 4,Deep Water,BIO 3",
        "BIO 4,Deep Water,BIO 1 or BIO 2\n,,and BIO 3",
    ],
)
def test_rows_that_continue_the_one_above(site, rows):
    found = listed(site, f"course_id,title,prerequisites\nBiology courses,,\nBIO 1\nBIO 2,,\nBIO 3,,\n{rows}\n")[0]
    assert list(found) == ["BIO 1", "BIO 2", "BIO 3", "BIO 4"]
    assert (found["BIO 4"].title, shown(found["BIO 4"].prerequisites)) == ("Deep Water", "1|2 3")


@pytest.mark.parametrize(
    "rows",
    [
        'A 1,"B 1, C 1"\nB 1,A 1; C 1\nC 1,A 1 / B 1',
        "B 1,A 1\nB 1,C 1\nA 1,B 1\nC 1,B 1",
        "C 1,A 1 and B 1\nA 1,\nB 1,",
    ],
)
def test_cross_listed_codes_are_one_course(site, rows):
    assert current_ids(listed(site, f"course,cross-listed with\n{rows}\n")[0]) == {"B 1": "A 1", "C 1": "A 1"}


def test_a_curriculum_whose_rules_name_its_own_row_numbers(site):
    found, _ = listed(
        site,
        "Curriculum,Botany,,,,,\nCourses,,,,,,\n"
        "Course ID,Course Name,Prefix,Number,Prerequisites,Corequisites,Strict-Corequisites\n"
        "7,Seeds,BIO,1,,,\n1,Roots,BIO,2,,,\n2,Elective,,,,,\n4,Trees,BIO,3,7;1,,5\n5,Field work,BIO,4,,,\n",
    )
    assert list(found) == ["BIO 1", "BIO 2", "BIO 3", "BIO 4"]
    assert (shown(found["BIO 3"].prerequisites), shown(found["BIO 3"].corequisites)) == ("1 2", "4~")


@pytest.mark.parametrize(
    ("text", "months", "noted"),
    [
        ("Spring or Fall", {2, 9}, False),
        ("Each fall semester", {9}, False),
        ("Fall Summer II", {6, 9}, False),
        ("Every semester", set(), False),
        ("Fall (even years)", {9}, True),
        ("Not in Summer", set(), True),
        ("On demand", set(), True),
    ],
)
def test_terms_offered(site, text, months, noted):
    site.load("student,course,term,grade\n1,BIO 1,Fall 2020,A\n")
    course = listed(site, f"course_id,terms_offered\nBIO 1,{text}\n")[0]["BIO 1"]
    assert {season // 10 for season in course.seasons} == months
    assert course.conditions == (f"Offered: {text}" if noted else None)


def test_the_documented_catalogue_is_wholly_understood(site):
    example = (ROOT / "docs/catalogue.md").read_text().split("```csv\n")[1].split("```")[0]
    assert "rules, 3 were understood, 0 in part and 0 not" in listed(site, example)[1]
