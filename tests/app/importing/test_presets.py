import re
import sqlite3

import pandas as pd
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


# Each has a changed or plain grade, a registration, a dropped course, transfer credit and a change of major.
SYSTEMS = {
    "Banner": {
        "spriden: pidm id change_ind": [(1, "A1", None), (1, "OLD", "I")],
        "shrtckn: pidm term_code seq_no subj_code crse_numb crse_title": [(1, "202310", 1, "MATH", "101", "Algebra")],
        "shrtckg: pidm term_code tckn_seq_no seq_no grde_code_final credit_hours": [
            (1, "202310", 1, 1, "I", 3),
            (1, "202310", 1, 2, "B", 3),
        ],
        "sfrstcr: pidm term_code crn rsts_code grde_code grde_date credit_hr": [
            (1, "202310", 7, "RE", "I", "2023-12-20", 3),
            (1, "202320", 8, "RE", None, None, 3),
            (1, "202320", 9, "DD", None, None, 3),
        ],
        "ssbsect: term_code crn subj_code crse_numb": [
            ("202310", 7, "MATH", "101"),
            ("202320", 8, "MATH", "102"),
            ("202320", 9, "ART", "1"),
        ],
        "stvrsts: code incl_sect_enrl": [("RE", "Y"), ("DD", "N")],
        "shrtrce: pidm subj_code crse_numb credit_hours": [(1, "ENG", "100", 1), (1, "ENG", "100", 2)],
        "sgbstdn: pidm term_code_eff majr_code_1": [(1, "202230", "ART"), (1, "202320", "LAW")],
    },
    "PeopleSoft": {
        "ps_stdnt_enrl emplid institution acad_career strm class_nbr crse_grade_off unt_taken stdnt_enrl_status": [
            ("A1", "U", "UG", "2237", 7, "B", 3, "E"),
            ("A1", "U", "UG", "2241", 8, " ", 3, "E"),
            ("A1", "U", "UG", "2241", 9, " ", 3, "D"),
        ],
        "ps_class_tbl strm class_nbr subject catalog_nbr descr": [
            ("2237", 7, "MATH", "  101", "Algebra"),
            ("2241", 8, "MATH", "  102", "Limits"),
            ("2241", 9, "ART", "    1", "Clay"),
        ],
        "ps_term_tbl institution acad_career strm term_end_dt": [("U", "UG", "2237", 10), ("U", "UG", "2241", 20)],
        "ps_acad_plan emplid acad_career effdt acad_plan": [
            ("A1", "UG", 1, "ART"),
            ("A1", "UG", 15, "LAW"),
            ("A1", "UG", 15, "DANCE"),
        ],
        "ps_acad_plan_tbl acad_plan acad_plan_type": [("ART", "MAJ"), ("LAW", "MAJ"), ("DANCE", "MIN")],
        "ps_trns_crse_dtl emplid crse_id crse_offer_nbr unt_trnsfr trnsfr_stat earn_credit": [
            ("A1", 5, 1, 3, "P", "Y")
        ],
        "ps_crse_offer crse_id crse_offer_nbr effdt subject catalog_nbr": [
            (5, 1, 1, "EN", "1"),
            (5, 1, 2, "ENG", "100"),
        ],
    },
    "Colleague": {
        "student_acad_cred student_acad_cred_id stc_person_id stc_term stc_course_name stc_title stc_cred "
        "stc_verified_grade": [
            (7, "A1", "2023FA", "MATH 101", "Algebra", 3, "2"),
            (8, "A1", "2024SP", "MATH 102", "Limits", 3, None),
            (9, "A1", "2024SP", "ART 1", "Clay", 3, None),
            (5, "A1", None, "ENG 100", "Essays", 3, "2"),
        ],
        "stc_statuses student_acad_cred_id pos stc_status": [
            (7, 1, "N"),
            (8, 1, "A"),
            (9, 1, "D"),
            (9, 2, "N"),
            (5, 1, "TR"),
        ],
        "terms terms_id term_end_date": [("2023FA", 10), ("2024SP", 20)],
        "grades grades_id grd_grade": [("2", "B")],
        "student_acad_programs_view student_id stp_start_date stp_major1": [("A1", 1, "ART"), ("A1", 15, "LAW")],
    },
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_documented_query_needs_no_column_settings(site, system):
    """Against stand-in tables: this checks the query's text and its column names, not the real system."""
    query = re.search(rf"```sql\n(-- {system}\n.*?)```", (ROOT / "docs/student-systems.md").read_text(), re.DOTALL)[1]
    with sqlite3.connect(site.folder / "source.db") as source:
        for names, rows in SYSTEMS[system].items():
            # After a colon, each column begins with its table's name, as Banner's do.
            table, *columns = names.split()
            columns = [table.replace(":", "_") * table.endswith(":") + column for column in columns]
            pd.DataFrame(rows, columns=columns).to_sql(table.rstrip(":"), source, index=False)
    site.env["COURSECAST_SOURCE_URL"] = "sqlite:///source.db"
    site.run("import", f"--query={query}")
    assert site.rows("student_id, course_id, points, status, credits") == [
        ("A1", "ENG 100", None, "transfer", 3),
        ("A1", "MATH 101", 3, "passed", 3),
        ("A1", "MATH 102", None, "in_progress", 3),
    ]
    assert site.query("SELECT major FROM declarations ORDER BY term_order") == [("ART",), ("LAW",)]
    assert site.query("SELECT title FROM courses WHERE course_id = 'MATH 101'") == [("Algebra",)]


def test_pdp_with_study_ids_and_programs(site):
    site.load(
        "Study ID,Academic Year,Academic Term,Course Prefix,Course Number,Grade,Number of Credits Attempted,"
        "Term Program of Study\ng1,2020-21,FALL,MAT,101,3,3,240101\ng1,2020-21,SPRING,MAT,102,2,3,520201\n"
    )
    assert site.query("SELECT * FROM declarations ORDER BY 2") == [("g1", 2020090, "240101"), ("g1", 2021020, "520201")]
