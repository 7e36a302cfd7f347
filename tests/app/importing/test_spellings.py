"""One transcript, as people save and type it."""

import gzip
import io
import re
import sqlite3
import zipfile

import openpyxl
import pandas as pd
import pytest

from app.importing import delimited
from tests.support import CommandError

HEADER = "student_id,course_id,term,grade,credits\n"
BODY = """\
007,MATH 101,Fall 2016,A-,3
007,FRÇ 110,Spring 2017,W,1.5
2019/0042,MATH 101,Fall 2016,F,3
7,MATH 101,Fall 2017,,3
"""
CLEAN = HEADER + BODY
STORED = [
    ("007", "MATH 101", 2016090, 3.7, "passed", 3.0),
    ("007", "FRÇ 110", 2017020, None, "withdrawn", 1.5),
    ("2019/0042", "MATH 101", 2016090, 0.0, "failed", 3.0),
    ("7", "MATH 101", 2017090, None, "in_progress", 3.0),
]
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"student_id": str})


def workbook(rows, id_format=None, sheets=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell in book.active["A"] if id_format else ():
        cell.number_format = id_format
    for name in sheets:
        book.create_sheet(name).append(["Exported by the registrar"])
    book.save(content)
    return content.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").replace("A-", "A\u2013").encode("cp1252"),
    "two encodings": CLEAN.replace("A-", "A\u2013").encode().replace("Ç".encode(), "Ç".encode("cp1252")),
    "binary parquet": FRAME.assign(student_id=FRAME.student_id.map(str.encode)).to_parquet(),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace("1.5", "1,5"),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "exponents": CLEAN.replace("1.5", "1.5E+00"),
    "hard spaces": CLEAN.replace("MATH 101", "MATH\xa0101", 1),
    "row numbers": "#,subject," + HEADER + "".join(f"{n},X,{line}\n" for n, line in enumerate(BODY.splitlines())),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "lower case": CLEAN.replace("A-", "a\u2212").replace(",W", ",w").replace("Fall", "fall"),
    "term codes": CLEAN.replace("Fall 2016", "2016FA").replace("Spring 2017", "SP2017"),
    "other headers": "Student ID,Course Code,SEMESTER,Final Grade,Credit Hours\n" + BODY,
    "title and blanks": "Grade report\nTerm:,all\n\n" + CLEAN.replace("1.5\n", "1.5\n\n,,,,\n"),
    "pages": CLEAN.replace("1.5\n", "1.5\nPage 1 of 2\n" + HEADER) + "Total,,,,10.5\n(4 rows)\n",
    "guarded ids": CLEAN.replace("007", '="007"'),
    "repeated row": CLEAN + "007,MATH 101,Fall 2016,A-,3\n",
    "reversed": HEADER + "".join(reversed(BODY.splitlines(keepends=True))),
    "split columns": "id,subject,course number,year,term,grade,credits\n007,MATH,101,2016,Fall,A-,3\n"
    "007,FRÇ,110,2017,Spring,W,1.5\n2019/0042,MATH,101,2016,Fall,F,3\n7,MATH,101,2017,Fall,,3\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": FRAME.to_parquet(),
    "xlsx": workbook([["Grade report"], [], *(line.split(",") for line in CLEAN.splitlines())]),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_stores_the_same_rows(site, name):
    site.load(SPELLINGS[name])
    assert site.rows() == STORED


def test_a_query_stores_the_same_rows(site):
    with sqlite3.connect(site.folder / "source.db") as source:
        FRAME.to_sql("results", source, index=False)
    site.env["COURSECAST_SOURCE_URL"] = "sqlite:///source.db"
    site.run("import", "--query", "SELECT * FROM results WHERE course_id LIKE '%1%'")
    assert site.rows() == STORED


def test_a_query_saved_with_a_byte_order_mark_runs(site, new_postgres):
    site.env["COURSECAST_SOURCE_URL"] = new_postgres()
    site.run("import", "--query", "\ufeffSELECT '1' AS student, 'A 1' AS course, 'B' AS grade")
    assert site.rows("student_id, course_id") == [("1", "A 1")]


def test_spreadsheet_ids_are_read_as_they_are_shown(site):
    site.load(workbook([["student", "course", "grade"], [7, 101, "A"], [12345, 102.0, "B"]], id_format="0000"))
    assert site.rows("student_id, course_id") == [("0007", "101"), ("12345", "102")]


def test_whole_numbers_saved_as_decimals_are_the_same_ids(site):
    site.load("student,course,year,term,grade\n1001.0,6.0,2020.0,1.0,A\n1002.0,6.01,2020.0,2.0,B\n")
    assert site.rows("student_id, course_id, term_order") == [("1001", "6.0", 2020001), ("1002", "6.01", 2020002)]


def test_a_terminal_that_cannot_show_a_header_does_not_stop_the_import(site):
    site.env["PYTHONIOENCODING"] = "ascii"
    importer = site.start("import", site.write("export.csv", "student,course,grade,Género\n1,A 1,A,x\n"))
    assert "Imported." in importer.communicate()[0]


def test_a_gradebook_leaves_personal_columns_unread(site):
    site.load(
        "id,Name,Gender,ALG,CALC\n1,Someone,F,7.5,\n2,Another,M,4,9\n", "--gradebook", "--scale=0..10", "--pass-mark=5"
    )
    assert site.rows("student_id, course_id, points") == [("1", "ALG", 7.5), ("2", "ALG", 4), ("2", "CALC", 9)]


def test_a_gradebook_column_that_could_be_personal_is_asked_about(site):
    content = "id,Age at entry,Gender Studies,Phonetics\n1,19,A,B\n"
    with pytest.raises(CommandError, match=r"'Age at entry', 'Gender Studies'\."):
        site.load(content, "--gradebook")
    summary = site.load(content, "--gradebook", settings='ignore = ["age at entry"]\ncourses = ["Gender Studies"]')
    assert site.rows("course_id") == [("Gender Studies",), ("Phonetics",)]
    assert "Phonetics" in summary


REFUSED = {
    "empty": ("", "empty"),
    "no rows": (HEADER, "no rows"),
    "no grade column": ("student,course\n1,A\n", "--column grade=HEADER"),
    "numeric grades": (CLEAN.replace("A-", "87"), r"line 2: the grade '87'.*--scale"),
    "bad term": (CLEAN.replace("Spring 2017", "soon"), "line 3: the term 'soon'"),
    "no term": (CLEAN.replace("Spring 2017", ""), "line 3: the term is empty"),
    "names or ids": ("ID,Student,Course,Grade\n1,Someone,A 1,A\n", "Several columns could be student_id"),
    "honorific": ("Student,Title,Course Code,Course Name,Grade\n1,Ms,A 1,Art,A\n", "Several columns could be title"),
    "other separator": (CLEAN + "9;MATH 101;Fall 2016;A;3\n", "line 6: 1 cells"),
    "withdrawn or not": (HEADER + "1,A 1,Fall 2016,W,3\n1,A 1,Fall 2016,,3\n", "conflicting duplicates"),
    "no student": (CLEAN.replace("2019/0042", ""), "line 4: the student_id is empty"),
    "bad credits": (CLEAN.replace("1.5", "nine"), "line 3: .*'nine'"),
    "rounded id": (CLEAN.replace("2019/0042", "2.019E+11"), "rounded by a spreadsheet"),
    "long id": (CLEAN.replace("2019/0042", "9" * 200), "longer than 128"),
    "extra cell": (CLEAN.replace("1.5", "1,5"), "line 3: 6 cells"),
    "open quote": (CLEAN.replace("FRÇ", '"FRÇ'), "line 3: a quotation mark"),
    "failed lookup": (CLEAN.replace("2019/0042", "#N/A"), "line 4: the student_id is the spreadsheet error #N/A"),
    "error cell": (workbook([["student", "course", "grade"], [1, "A 1", "#REF!"]]), "line 2: the grade .* #REF!"),
    "formula": (workbook([["student", "course", "grade"], [1, "A 1", "=D2"]]), "line 2: .*formula with no stored"),
    "nul": (CLEAN.replace("W", "\0"), "line 3: a NUL"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    "conflict": (CLEAN + "007,MATH 101,Fall 2016,B,3\n", "lines 2 and 6: .* A- and B"),
    "similar ids": (CLEAN + "8,math101,Fall 2016,B,3\n", "'MATH 101' and 'math101'"),
    "two sheets": (workbook([["student"]], sheets=["Notes"]), "--sheet"),
    "unknown codes": (CLEAN.replace("A-", "XF").replace(",W", ",ZZ"), r'(?s)\[grades\]\n"XF" = .*1 rows.*"ZZ"'),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_names_the_cause_and_stores_nothing(site, name):
    site.run("migrate")
    content, cause = REFUSED[name]
    with pytest.raises(CommandError, match=cause):
        site.load(content)
    assert site.rows() == site.query("SELECT * FROM students") == site.query("SELECT * FROM courses") == []


def rewritten(content, pattern, replacement):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(packed, "w") as target:
        parts = {name: re.subn(pattern, replacement, source.read(name)) for name in source.namelist()}
        assert any(count for _, count in parts.values())
        for name, (part, _) in parts.items():
            target.writestr(name, part)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (rb'<dimension ref="[^"]*"', b'<dimension ref="A1"'),
        (rb"<fill>.*?</fill>", b"<fill/>"),
        (rb' r="[A-C][12]"', b""),
    ],
)
def test_workbooks_that_other_programs_wrote(site, pattern, replacement):
    content = workbook([["student", "course", "grade"], [7, "A 1", "B"]], id_format="0000")
    site.load(rewritten(content, pattern, replacement))
    assert site.rows("student_id, points") == [("0007", 3)]


@pytest.mark.parametrize(("stored", "grade"), [(b"B", "B"), (b"", None)])
def test_a_formula_is_read_by_its_stored_value(site, stored, grade):
    content = workbook([["student", "course", "grade"], [7, "A 1", "=D2"]])
    site.load(rewritten(content, rb"><f>D2</f><v ?/?>(</v>)?", b' t="str"><f>D2</f><v>' + stored + b"</v>"))
    assert site.rows("grade") == [(grade,)]


@pytest.mark.parametrize("size", [1, 30, 70])
def test_a_file_is_the_same_wherever_its_blocks_end(site, monkeypatch, size):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", size)
    noted = HEADER.replace("\n", ",note\n") + BODY.replace("\n", ',"two\nlines"\n')
    site.load(noted)
    assert site.rows() == STORED
    with pytest.raises(CommandError, match="line 8: the term 'soon'"):
        site.load(noted.replace("Fall 2017", "soon"))


def test_commas_inside_tab_separated_cells_are_no_separator(site):
    content = "Who\tWhat\tgrade\tSkills\n1\tA 1\tB\tadding\n2\tA 1\tC\ta, b, c, d, e, f, g\n"
    with pytest.raises(CommandError, match="The columns are: 'Who', 'What'"):
        site.load(content)


@pytest.mark.parametrize(
    "content",
    [
        "id,Algebra,Botany,Library visits\n1,70,60,55\n2,40,80,65\n",
        "id,Algebra,Botany,Siblings\n1,70,60,3\n2,40,80,1\n",
        "id,ALG 1,BOT 1,Height\n1,70,60,68\n2,40,80,71\n",
    ],
)
def test_a_gradebook_column_unlike_the_others_is_asked_about(site, content):
    options, header = ["--gradebook", "--scale=0..100", "--pass-mark=50"], content.split("\n")[0].split(",")[-1]
    with pytest.raises(CommandError, match=f"student: '{header}'\\."):
        site.load(content, *options)
    assert "4 added" in site.load(content, *options, settings=f'ignore = ["{header}"]')
    assert "2 added" in site.load(content, *options, settings=f'courses = ["{header}"]')
