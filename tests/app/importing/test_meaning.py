"""Rows that can be read two ways, and the remedies that messages give."""

import io

import openpyxl
import pytest

from tests.support import CommandError

TEN = ["--scale=0..10", "--pass-mark=5"]
SECTIONS = "student,course,section,title,term,grade,credits\n"


def test_the_summary_counts_what_is_stored(site):
    content = "student,course,grade,outcome\n1,A,8,failed\n2,A,0,withdrawn\n3,A,4,passed\n4,A,9,skip\n"
    table = [line.split() for line in site.load(content, *TEN).splitlines()]
    counted = {word: line[-1] for line in table for word in line if word in ("passed", "failed", "withdrawn")}
    assert counted == {"passed": "1", "failed": "1", "withdrawn": "1"}


def test_s_and_f_are_asked_about_among_letters_on_a_numeric_scale(site):
    content = "student,course,grade\n1,A,S\n2,A,B\n3,A,F\n4,A,W\n"
    with pytest.raises(CommandError, match=r'(?s)"B" = .*"[SF]" = .*"[SF]" = '):
        site.load(content, *TEN)
    with pytest.raises(CommandError, match='"S" = '):
        site.load(content, *TEN, settings="[grades]\nB = 8")
    site.load(content, *TEN, settings="[grades]\nS = 10\nB = 8\nF = 0")
    assert site.rows("points") == [(10,), (8,), (0,), (None,)]


@pytest.mark.parametrize(
    ("rows", "stored"),
    [
        (["1,Topics: Tides,A,3", "2,Topics: Roads,A,3"], [("X 1", "A", 3), ("X 1", "A", 3)]),
        (["1,Tides,A,3", "2,Tides,A,3"], [("X 1", "A", 3)]),
        (["1,Tides,A,3", "1,The Tides,A,3"], [("X 1", "A", 3)]),
        (["L,Practical,P,0", "1,Optics,F,4"], [("X 1", "F", 4)]),
        (["1,Optics,B,4", "L,Optics,,0"], [("X 1", "B", 4)]),
        (["1,Optics,F,4", "L,Optics Lab,A,1"], [("X 1", "F", 4), ("X 1 (lab)", "A", 1)]),
    ],
)
@pytest.mark.parametrize("options", [[], ["--duplicates", "last"]])
def test_sections_of_one_course_in_one_term(site, rows, stored, options):
    cells = [row.split(",") for row in rows]
    lines = [f"1,X 1,{section},{title},Fall 2020,{grade},{credits}\n" for section, title, grade, credits in cells]
    site.load(SECTIONS + "".join(lines) + "2,Y 1,1,Other,Fall 2020,B,3\n", *options)
    assert site.rows("course_id, grade, credits") == [*stored, ("Y 1", "B", 3)]


def test_a_final_grade_copied_to_each_unit_is_one_attempt(site):
    units = "student,course,grade\n" + "1,A,7.5\n" * 3 + "2,A,2\n" * 3
    site.load(units, *TEN)
    assert site.rows("student_id, points") == [("1", 7.5), ("2", 2)]
    with pytest.raises(CommandError, match="--duplicates"):
        site.load(units + "2,A,6\n" * 3)


@pytest.mark.parametrize(("policy", "ids"), [("separate", ["1 (East)", "1 (West)"]), ("same", ["1", "1"])])
def test_an_id_at_two_institutions_is_asked_about_once(site, policy, ids):
    content = "Institution Name,student,course,term,grade\nEast,1,A 1,Fall 2020,A\nWest,1,B 1,Fall 2020,F\n"
    with pytest.raises(CommandError, match=f"'1' at East and West.*--shared-ids {policy}"):
        site.load(content)
    site.load(content, "--shared-ids", policy)
    assert "0 added" in site.load(content)
    assert [student_id for (student_id,) in site.rows("student_id")] == ids


def test_transfer_credit_may_name_another_institution(site):
    assert "2 added" in site.load("institution,student,course,term,grade\nEast,1,A 1,Fall 2020,A\nWest,1,B 1,,TR\n")


def test_a_named_column_is_found_in_whichever_file_has_it(site):
    content, majors = "Aluno,course,grade\n1,A 1,A\n", site.write("majors.csv", "Who,Curso\n1,Art\n")
    options = ["--majors", majors]
    for field, header in [("student_id", "Aluno"), ("student_id", "Who"), ("major", "Curso")]:
        with pytest.raises(CommandError, match=f"--column {field}=HEADER.*{header}"):
            site.load(content, *options)
        options += ["--column", f"{field}={header}"]
    site.load(content, *options)
    assert site.query("SELECT major FROM declarations") == [("Art",)]
    with pytest.raises(CommandError, match="no column 'Nota'"):
        site.load(content, *options, "--column", "grade=Nota")


@pytest.mark.parametrize("field", ["credits", "capacity", "terms_offered"])
def test_a_catalogues_column_can_be_left_out_beside_transcripts(site, field):
    content = "student,course,term,grade\n1,A 1,2020-1,A\n"
    options = ["--catalogue", site.write("catalogue.csv", f"course_id,{field}\nA 1,Fall\n")]
    with pytest.raises(CommandError, match=f"--column {field}="):
        site.load(content, *options)
    assert "Imported" in site.load(content, *options, "--column", f"{field}=")


def test_each_file_can_be_a_sheet_of_one_workbook(site):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in {
        "G": [["student", "course", "grade"], [1, "A", "B"]],
        "M": [["id", "major"], [1, "Art"]],
    }.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    options = ["--majors", "export.csv"]
    for remedy, sheet in [("--sheet NAME", "G"), ("--sheet majors=NAME", "majors=M")]:
        with pytest.raises(CommandError, match=remedy):
            site.load(content.getvalue(), *options)
        options += ["--sheet", sheet]
    assert "1 students have one of 1 majors" in site.load(content.getvalue(), *options)
