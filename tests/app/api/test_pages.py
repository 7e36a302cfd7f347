"""The adviser's page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import QUICK


@pytest.fixture
def opened(page, week):
    """Opens the page with a key, at the given address."""
    key = week.api.headers["Authorization"].split()[1]
    return lambda address="": page.goto(f"{week.server.address}/#key={key}&{address}")


def add(page, course, grade=""):
    page.fill("#course", course)
    page.fill("#grade", grade)
    page.get_by_role("button", name="Add").click()


def test_from_the_caseload_to_a_plan_by_keyboard_alone(page, week):
    first = week.get("outreach")["students"][0]
    page.goto(week.server.address)
    page.keyboard.press("Tab")
    page.keyboard.type(week.api.headers["Authorization"].split()[1])
    page.keyboard.press("Enter")
    expect(page.locator("#caseload tbody tr").first).to_contain_text(first["reasons"][0])
    page.get_by_role("link", name=first["student_id"]).press("Enter")
    expect(page.locator("#name")).to_be_focused()
    expect(page.locator("#about")).to_contain_text("Enrolled")
    expect(page.locator("#progress")).to_contain_text("Graduates by")
    expect(page.locator("#courses tbody tr").first).to_contain_text(re.compile(r"[A-DF][+-]? \([A-DF][+-]? to"))
    expect(page.locator(".path")).to_have_text([re.compile(r"terms? left")] * 2)
    page.locator("#courses button").first.press("Enter")
    expect(page.locator("#what-if")).to_contain_text("expected GPA")
    expect(page.get_by_text("does not withdraw")).to_have_count(2)


def test_reload_back_and_a_pasted_link(page, opened):
    opened("student=S000001")
    add(page, "MATH 401", "B")
    expect(page.locator("#what-if")).to_contain_text("supposed")
    page.reload()
    expect(page.locator("#changes")).to_have_text("MATH 401: B ×")  # noqa: RUF001
    opened("student=S000003")
    expect(page.locator("#name")).to_have_text("Student S000003")
    assert "cc_" not in page.url
    page.go_back()
    expect(page.locator("#name")).to_have_text("Student S000001")
    expect(page.locator("#what-if")).to_contain_text("MATH 401")


def test_a_wrong_grade_is_said_at_its_field(page, opened):
    opened("student=S000001")
    add(page, "MATH 401", "Z")
    expect(page.locator("#plan-problem")).to_contain_text("a letter from A+ to F")
    expect(page.locator("#plan-problem")).to_be_in_viewport()
    expect(page.locator("#grade")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#changes button")).to_have_count(0)


@pytest.mark.parametrize(
    ("key", "said"), [("cc_wrong", "wrong or has been revoked"), ("\u201ccc_a\u201d", "quotation marks")]
)
def test_a_bad_key_is_explained(page, week, key, said):
    page.goto(f"{week.server.address}/#key={key}&student=S000001")
    expect(page.locator("main .alert")).to_contain_text(said)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda route: route.abort(), "Check your connection"),
        (lambda route: route.fulfill(status=502, body="<html>"), "error 502"),
    ],
)
def test_a_lost_connection_and_a_proxys_error_are_explained(page, opened, fault, said):
    page.route("**/v1/**", fault)
    opened("student=S000001")
    expect(page.locator("main .alert")).to_contain_text(said)


def test_a_numeric_transcript_marks_results_whatever_the_grade(page, site):
    rows = "student,course,term,grade,outcome\n" + "".join(
        f"u1,{course},2020-1,{grade},{outcome}\n"
        for course, grade, outcome in (("A", 6.3, "failed"), ("B", 6.6, "passed"), ("C", 0, "withdrawn"))
    )
    others = "".join(f"{n},{course},2020-1,{(n * 7 + ord(course)) % 10},\n" for n in range(80) for course in "ABC")
    site.load(rows + others, "--scale=0..10", "--pass-mark=5")
    site.run("train", "--config", QUICK)
    with site.serving() as server:
        page.goto(f"{server.address}/#key={site.key()}&student=u1")
        expect(page.locator("#transcript tbody td:last-child")).to_have_text(["6.3failed", "6.6", "withdrew"])
        expect(page.locator("#transcript")).to_contain_text("Grades run from 0 to 10; 5 passes.")


def test_a_paths_own_remarks_are_shown_and_the_students_are_not_repeated(page, week, opened):
    reply = week.get("students/S000001/path")
    outlook = week.get("students/S000001/outlook") | {"remarks": ["About the student."]}
    page.route("**/outlook*", lambda route: route.fulfill(json=outlook))
    remarks = {"remarks": ["About the student.", "About the path."], "unplaced": []}
    page.route("**/path?*", lambda route: route.fulfill(json=reply | remarks))
    opened("student=S000001")
    expect(page.locator(".path .alert")).to_have_text(["About the path."] * 2)


def test_a_count_of_registrations_stays_out_of_the_courses_name(page, week, opened):
    courses = week.get("enrolment")["courses"]
    names = {f"{own['course_id']} {own['title']}" for own in courses}
    opened("view=enrolment")
    expect(page.locator("#enrolment td").first).to_be_visible()
    assert set(page.locator("#enrolment td:first-child").all_text_contents()) <= names


def test_a_supposed_grade_shows_what_it_runs_into_in_another_term(page, opened):
    reply = {"plan": None, "before": {}, "after": {}}
    conflict = {"term": "Fall 2026", "course_id": "MATH 301", "obstacles": [{"detail": "Needs MATH 201."}]}
    page.route("**/what-if*", lambda route: route.fulfill(json=reply | {"conflicts": [conflict]}))
    opened("student=S000001&course=MATH 201&grade=F")
    expect(page.locator("#what-if .alert")).to_have_text("MATH 301 in Fall 2026: Needs MATH 201.")


def test_a_course_with_no_forecast_is_listed_with_the_reason(page, opened):
    opened("student=S000001&course=NEW 999&course=CHEM 401")
    expect(page.locator("#what-if tr", has_text="NEW 999")).to_contain_text("No forecast")
    expect(page.locator("#what-if .tag.bad")).to_contain_text("Needs CHEM 301")


@pytest.mark.parametrize("typed", ["math 301", "MATH301", "Topics in Mathematics 1", "tópics in mathemátics 1"])
def test_a_course_is_found_as_it_is_typed(page, opened, typed):
    opened("student=S000001")
    add(page, typed)
    expect(page.locator("#changes")).to_contain_text("MATH 301")


def test_several_matching_courses_are_offered(page, opened):
    opened("student=S000001")
    add(page, "seminar in math")
    page.locator("#plan-problem button").first.click()
    expect(page.locator("#changes")).to_contain_text("MATH 401")


def test_a_hanging_request_never_shows_one_student_under_anothers_id(page, opened):
    held = []
    opened("student=S000001")
    expect(page.locator("#transcript")).to_be_visible()
    page.fill("#course", "left over")
    page.route("**/S000003/**", lambda route: held.append(route))
    opened("student=S000003")
    expect(page.locator("main .loading")).to_have_text("Loading student S000003…")
    expect(page.locator("#transcript")).to_have_count(0)
    opened("student=S000004")
    expect(page.locator("#course")).to_have_value("")
    shown = page.locator("#transcript").inner_text()
    held[0].continue_()
    page.wait_for_timeout(300)
    assert (page.locator("#name").inner_text(), page.locator("#transcript").inner_text()) == ("Student S000004", shown)


def test_a_press_of_plan_shows_at_once(page, opened):
    opened("student=S000001")
    page.route("**/what-if*", lambda route: None)
    page.locator("#courses button").first.click()
    expect(page.locator("#changes button")).to_be_in_viewport()
    expect(page.locator("#what-if")).to_have_text("Loading the plan…")


def test_a_long_search_can_be_read_on_and_a_double_click_adds_once(page, opened):
    opened("search=s0001")
    expect(page.locator("#matches tbody tr")).to_have_count(25)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#matches tbody tr")).to_have_count(50)
    opened("student=S000001")
    page.fill("#course", "MATH 301")
    page.get_by_role("button", name="Add").dblclick()
    expect(page.locator("#what-if")).to_contain_text("MATH 301")
    expect(page.locator("#changes button")).to_have_count(1)
    expect(page.locator("#plan-problem")).to_be_empty()


@pytest.mark.parametrize(
    ("address", "last"),
    [("student=S000001&course=MATH 301", ".path li"), ("", "#caseload td"), ("view=enrolment", "#enrolment td")],
)
def test_every_figure_is_visible_on_a_phone(page, opened, address, last):
    page.set_viewport_size({"width": 360, "height": 740})
    opened(address)
    expect(page.locator(last).first).to_be_visible()
    edges = page.locator("main td, main .figure").evaluate_all(
        "all => all.map(own => own.getBoundingClientRect().right)"
    )
    assert max(edges) <= page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_handout_has_the_students_id_on_each_page_and_no_key(page, opened, pdf_pages):
    opened("student=S000001")
    expect(page.locator(".path li").first).to_be_visible()
    pages = pdf_pages(page)
    assert len(pages) > 1
    assert all("Student S000001" in text and "Key" not in text for text in pages)
    assert page.locator(".bar").first.evaluate("bar => getComputedStyle(bar).printColorAdjust") == "exact"


def test_the_records_text_stays_text(page, site):
    site.load("student,course,term,grade,title\n<i>1/2</i>,<b>X</b>,Fall 2020,A,<img src=x>\n")
    with site.serving(ready="/healthz") as server:
        page.goto(f"{server.address}/#key={site.key()}&search=1/2")
        expect(page.locator("#transcript")).to_contain_text("<b>X</b> <img src=x>")
        expect(page.locator("#name")).to_contain_text("<i>1/2</i>")
        expect(page.locator("main .alert")).to_contain_text("coursecast train")
