"""The OpenAPI page is enough by itself."""

from playwright.sync_api import expect


def test_every_example_works_unchanged_and_harms_no_student(page, site, week):
    with site.adopt(week.site).serving() as server, server.client(key := site.key()) as api:
        before = api.get("/v1/students/S000001/export").json()
        page.goto(f"{server.address}/docs")
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".auth-container input").fill(key)
        page.get_by_role("button", name="Apply credentials").click()
        page.locator(".auth-container").get_by_role("button", name="Close").click()
        operations = page.locator(".opblock").all()
        assert len(operations) > 20
        for operation in operations:
            operation.locator(".opblock-summary-control").click()
            operation.get_by_role("button", name="Try it out").click()
            operation.get_by_role("button", name="Execute").click()
            status = operation.locator(".live-responses-table tbody .response-col_status")
            expect(status).to_have_text("204" if "opblock-delete" in operation.get_attribute("class") else "200")
            operation.locator(".opblock-summary-control").click()
        assert api.get("/v1/students/S000001/export").json() == before
        assert api.put("/v1/students/S000001/transcript", json=before).json()["courses"] == before["courses"]


def test_every_operation_and_field_is_described(api):
    document = api.get("/openapi.json").json()
    for path, operations in document["paths"].items():
        for operation in operations.values() if path.startswith("/v1") else ():
            assert "Needs a key with the scope `" in operation["description"]
            assert "X-Adviser" in [own["name"] for own in operation["parameters"]]
            assert all(own["description"] for own in operation["parameters"])
            for status, reply in operation["responses"].items():
                assert int(status) < 400 or reply["content"]["application/problem+json"]["example"]["status"] == int(
                    status
                )
    fields = {
        f"{name}.{key}": own
        for name, schema in document["components"]["schemas"].items()
        for key, own in schema.get("properties", {}).items()
    }
    assert [name for name, own in fields.items() if not own.get("description")] == []


def test_a_bad_grade_or_term_names_the_institutions_own_forms(api):
    for wrong, form in (({"grade": "Z"}, "a letter from A+ to F"), ({"term": "2025-1"}, "like 'Fall 2024'")):
        assert (
            form in api.post("/v1/predictions", json={"courses": [{"course_id": "MATH 101"} | wrong]}).json()["detail"]
        )
