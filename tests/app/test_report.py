import numpy as np
import pytest
from playwright.sync_api import expect

from app.report.findings import audit
from models.evaluation.backtest import Backtest
from models.evaluation.backtest import Tested as Questions
from models.tasks.registry import TASKS
from tests.support import QUICK


@pytest.fixture(scope="module")
def report(week, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    names = ["tiny"] * 9 + ["<b>left</b>", "right"] * 350
    (folder / "groups.csv").write_text(
        "Student ID,Side\n" + "".join(f"{s},{g}\n" for s, g in zip(week.transcripts, names, strict=False))
    )
    week.site.run("evaluate", "--output", folder / "report.html", "--groups", folder / "groups.csv", "--config", QUICK)
    return folder / "report.html"


def test_it_opens_with_a_verdict_for_each_forecast_and_names_no_student(page, report):
    page.goto(report.as_uri())
    expect(page.locator(".verdict h3")).to_have_text([task.title for task in TASKS.values()])
    expect(page.locator("#verdict-next_term")).to_contain_text("beats the simple method beyond chance")
    expect(page.locator("#verdict-progress")).to_contain_text("Of the 100 students listed first")
    expect(page.locator("#verdict-pass")).to_contain_text("Always giving the same answer would be right 9")
    text = page.inner_text("body")
    assert all(
        words in text
        for words in ("Spring 2026", "Year 2", "Weakest third", "Everyone", "No group given", "<b>left</b>")
    )
    assert not any(words in text for words in ("tiny", "S0000"))


def test_it_fits_a_phone_and_prints_with_no_heading_left_alone(page, report, pdf_pages):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    headings = page.locator("h2, h3").all_inner_texts()
    assert not [text for text in pdf_pages(page) if text.strip().splitlines()[-1].strip() in headings]


def test_an_earlier_moment_is_replayed_and_a_bad_result_is_flagged(page, site):
    """Every student's grades turn upside down in 2021, and back again after."""
    rows = (
        f"{student},{subject} {(year + student // 2) % 9},Fall {year},{'CA'[(student + number + (year == 2021)) % 2]}\n"
        for student in range(300)
        for year in range(2014, 2023)
        for number, subject in enumerate(("ART", "BIO"))
    )
    site.load("student,course,term,grade\n" + "".join(rows))
    site.run("evaluate", "--as-of", "Fall 2022", "--config", QUICK)
    page.goto((site.folder / "coursecast-report.html").as_uri())
    expect(page.locator("#verdict-grades.worse .bad").first).to_contain_text("did worse than the simple method")
    expect(page.locator("body")).to_contain_text("the latest terms (Fall 2021)")


def test_the_audit_flags_a_real_gap_and_no_other():
    rng, students = np.random.default_rng(0), np.arange(3000)
    groups = np.array(["a", "b", "c", "d", "e", ""], object)[students % 6]
    erred = rng.random(3000) < np.where(groups == "c", 0.3, 0.2)
    found = audit(
        Backtest(None, Questions(students, students, {}, erred), {}, {}, {"wrong": (students, erred)}), groups
    )
    assert found.flagged == ["c"]
    assert [(row.name, row.students) for row in found.rows][::6] == [("Everyone", 3000), ("No group given", 500)]


def test_the_audit_compares_no_group_with_a_handful_of_students():
    students = np.arange(1000)
    groups, erred = np.where(students < 4, "rare", "rest"), students % 5 == 4
    found = audit(
        Backtest(None, Questions(students, students, {}, erred), {}, {}, {"wrong": (students, erred)}), groups
    )
    assert (found.flagged, found.suppressed) == ([], 1)
