import re
import sqlite3

import pytest

from tests.support import ROOT

COLUMNS = "course_id, term_order, points, status"


@pytest.mark.parametrize("options", [[], ["--snapshot"]])
def test_stored_settings_win_over_a_preset(site, options):
    export = "student,Course Prefix,Course Number,grade\n1,A,1,0.8\n1,A,2,O\n1,A,3,A\n"
    site.load(export, "--preset=pdp", "--pass-mark=1", settings='[grades]\nO = "withdrawn"')
    site.load(export, "--preset=pdp", *options)
    assert site.rows("status") == [("failed",), ("withdrawn",), ("audit",)]


def test_pdp(site):
    summary = site.load(
        "Student GUID,Race,Gender,Student Age,Academic Year,Academic Term,Course Prefix,Course Number,Course Name,"
        "Grade,Number of Credits Attempted\n"
        "g1,Asian,Nonbinary,Older than 24,2018-19,FALL,MAT,101,Algebra,3.3,3\n"
        "g1,Asian,Nonbinary,Older than 24,2018-19,SPRING,MAT,102,Calculus,A,3\n"
        "g1,Asian,Nonbinary,Older than 24,2018-19,SUMMER,ENG,101,Writing,M,3\n"
        "g1,Asian,Nonbinary,Older than 24,2019-20,FALL,ENG,102,Reading,0,3\n"
    )
    assert site.rows(COLUMNS) == [
        ("MAT 101", 2018090, 3.3, "passed"),
        ("MAT 102", 2019020, None, "audit"),
        ("ENG 101", 2019060, None, "in_progress"),
        ("ENG 102", 2019090, 0, "failed"),
    ]
    assert "Ignored columns: 'Race', 'Gender', 'Student Age'" in summary
    stored = b"".join(path.read_bytes() for path in site.folder.glob("coursecast.db*"))
    assert not any(word in stored for word in (b"Asian", b"Nonbinary", b"Older"))


def test_midfield(site):
    degrees = site.write("degree.csv", "mcid,term_degree,cip6,institution,degree\nM1,19913,141001,J,Electrical\n")
    site.load(
        "mcid,term_course,abbrev,number,institution,course,hours_course,grade\n"
        "M1,19881,MATH,1215,J,Calculus,5,D-\nM1,19883,PHYS,2305,J,,4,NG\n",
        "--majors",
        degrees,
    )
    assert site.rows(COLUMNS) == [("MATH 1215", 1988001, 0.7, "passed"), ("PHYS 2305", 1988003, None, "in_progress")]
    assert site.query("SELECT student_id, major FROM declarations") == [("M1", "141001")]


@pytest.mark.parametrize(
    ("header", "outcomes"), [("Correct First Attempt", ["0", "1", ""]), ("First Attempt", ["hint", "correct", ""])]
)
def test_step_exports_keep_every_attempt_in_order(site, header, outcomes):
    rows = "".join(f"s1\tUnit 1\tP1\t{step}\t{outcome}\n" for step, outcome in zip("xxy", outcomes, strict=True))
    site.load(f"Anon Student Id\tProblem Hierarchy\tProblem Name\tStep Name\t{header}\n{rows}")
    assert site.rows("course_id, attempt, status") == [
        ("Unit 1 / P1 / x", 1, "failed"),
        ("Unit 1 / P1 / x", 2, "passed"),
        ("Unit 1 / P1 / y", 1, "in_progress"),
    ]


SYSTEMS = {
    "Banner": """
        CREATE TABLE spriden AS SELECT 1 spriden_pidm, 'A1' spriden_id, NULL spriden_change_ind;
        CREATE TABLE shrtckn AS SELECT 1 shrtckn_pidm, '202410' shrtckn_term_code, 1 shrtckn_seq_no,
            'MATH' shrtckn_subj_code, '101' shrtckn_crse_numb, 'Algebra' shrtckn_crse_title;
        CREATE TABLE shrtckg AS SELECT 1 shrtckg_pidm, '202410' shrtckg_term_code, 1 shrtckg_tckn_seq_no,
            1 shrtckg_seq_no, 'I' shrtckg_grde_code_final, 3 shrtckg_credit_hours
            UNION SELECT 1, '202410', 1, 2, 'B', 3""",
    "PeopleSoft": """
        CREATE TABLE ps_stdnt_enrl AS SELECT 'A1' emplid, '2237' strm, 9 class_nbr, 'B' crse_grade_off, 3 unt_taken,
            'E' stdnt_enrl_status;
        CREATE TABLE ps_class_tbl AS SELECT '2237' strm, 9 class_nbr, 'MATH' subject, '  101' catalog_nbr,
            'Algebra' descr""",
    "Colleague": """
        CREATE TABLE student_acad_cred AS SELECT 'A1' stc_person_id, '2023FA' stc_term, 'MATH 101' stc_course_name,
            'Algebra' stc_title, 3 stc_cred, '2' stc_verified_grade;
        CREATE TABLE grades AS SELECT '2' grades_id, 'B' grd_grade""",
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_documented_query_needs_no_column_settings(site, system):
    """Against stand-in tables: this checks the query's text and its column names, not the real system."""
    query = re.search(rf"```sql\n(-- {system}\n.*?)```", (ROOT / "docs/importing.md").read_text(), re.DOTALL)[1]
    sqlite3.connect(site.folder / "source.db").executescript(SYSTEMS[system])
    site.env["COURSECAST_SOURCE_URL"] = "sqlite:///source.db"
    site.run("import", f"--query={query}")
    assert site.rows("student_id, course_id, points, credits") == [("A1", "MATH 101", 3, 3)]
    assert site.query("SELECT title FROM courses") == [("Algebra",)]


def test_pdp_with_study_ids_and_programs(site):
    site.load(
        "Study ID,Academic Year,Academic Term,Course Prefix,Course Number,Grade,Number of Credits Attempted,"
        "Term Program of Study\ng1,2020-21,FALL,MAT,101,3,3,240101\ng1,2020-21,SPRING,MAT,102,2,3,520201\n"
    )
    assert site.query("SELECT * FROM declarations ORDER BY 2") == [("g1", 2020090, "240101"), ("g1", 2021020, "520201")]
