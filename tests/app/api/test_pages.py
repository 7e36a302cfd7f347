"""The page and the OpenAPI page, in Chromium, with no other host in reach."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def page(browser):
    opened, problems = browser.new_page(), []
    opened.route(
        lambda url: not url.startswith("http://127.0.0.1:"),
        lambda route: (problems.append(route.request.url), route.abort()),
    )
    opened.on("pageerror", lambda error: problems.append(error))
    yield opened
    opened.close()
    assert problems == []


def test_authorize_and_try_it_out(page, server, keys):
    page.goto(f"{server.address}/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(keys["read"])
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".auth-container").get_by_role("button", name="Close").click()
    for name in ("predictions-get_majors", "advising-predict_transcript", "advising-try_what_if"):
        operation = page.locator(f"#operations-{name}")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
        expect(operation.locator(".live-responses-table")).to_contain_text('"probability"')


def test_an_appointment_by_keyboard_alone(page, server, keys, api, student, transcripts):
    outlook = api.get(f"/v1/students/{student}/outlook").json()
    page.goto(server.address)
    for text in (keys["read"], student):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator("#transcript tr")).to_have_count(len(transcripts[student]))
    expect(page.locator("#majors tbody tr").first).to_contain_text(outlook["majors"][0]["major"])
    expect(page.locator("#courses tbody tr").first).to_contain_text(f"{outlook['grades'][0]['estimate']:.1f} (")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#what-if")).to_contain_text("Expected GPA")
    expect(page.locator("#what-if")).to_contain_text(outlook["courses"][0]["course_id"])


def test_a_wrong_key_is_said(page, server):
    page.goto(f"{server.address}/#key=wrong&student=S000001")
    expect(page.locator("#message")).to_contain_text("coursecast keys create")
    assert "wrong" not in page.url


def test_the_records_text_stays_text(page, site):
    site.load("student,course,term,grade,title\n<i>1/2</i>,<b>X</b>,Fall 2020,A,<img src=x>\n")
    with site.serving(ready="/healthz") as server:
        page.goto(f"{server.address}/#key={site.key()}&student=1/2")
        expect(page.locator("#transcript")).to_contain_text("<b>X</b><img src=x>")
        expect(page.locator("#name")).to_contain_text("<i>1/2</i>")
        expect(page.locator("#message")).to_contain_text("coursecast train")
