from playwright.sync_api import expect

from resight.api import requests
from tests.calls import ok
from tests.console.driving import as_files, link
from tests.files import crops


def test_every_json_example_is_a_valid_request(http):
    paths = ok(http.get("/openapi.json"))["paths"]
    bodies = [
        call["requestBody"]["content"]
        for calls in paths.values()
        for call in calls.values()
        if "requestBody" in call
    ]
    schemas = [body["application/json"]["schema"] for body in bodies if "application/json" in body]
    assert len(schemas) >= 8
    for schema in schemas:
        assert schema["examples"]
        for example in schema["examples"]:
            getattr(requests, schema["title"]).model_validate(example)


def test_files_are_enrolled_and_searched_from_the_docs_page(page, server, gallery):
    files = as_files(crops(0, frames=2))
    page.goto(server.url)
    link(page, "API reference").click()
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(server.key)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
    for operation, answer in (
        ("enrolling-enrol_tracklet", '"frames": 2'),
        ("searching-search_gallery", "tracklet_id"),
    ):
        block = page.locator(f"#operations-{operation}")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        block.get_by_placeholder("name", exact=True).fill(gallery.name)
        row = block.locator("tr[data-property-name=files]")
        for number, file in enumerate(files):
            if row.locator("input[type=file]").count() <= number:
                row.locator(".json-schema-form-item-add").click()
            row.locator("input[type=file]").nth(number).set_input_files(file)
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table")).to_contain_text(answer)
    (stored,) = gallery.get("/tracklets")["items"]
    assert (stored["identity"], stored["observed_at"], stored["metadata"]) == (None, None, {})
