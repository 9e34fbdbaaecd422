import pytest
from playwright.sync_api import sync_playwright

from tests.console.driving import LAPTOP, chromium_path, sign_in

REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) => {
    throw new Error(`${event.violatedDirective} blocked ${event.blockedURI}`);
})"""


@pytest.fixture(scope="module")  # Playwright holds this thread's event loop for as long as it lives
def browser():
    if not chromium_path():
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@pytest.fixture
def page(browser, server):
    """A script error, a breach of the policy or an outside request fails the test."""
    with browser.new_context(**LAPTOP) as context:
        page, errors, fetched = context.new_page(), [], []
        page.add_init_script(REPORT_VIOLATIONS)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: fetched.append(request.url))
        # Playwright takes a moment to start catching choosers, and a key press can beat it.
        page.on("filechooser", lambda _: None)
        yield page
    assert errors == []
    assert [
        url for url in fetched if not url.startswith((f"{server.url}/", "data:", "blob:"))
    ] == []


@pytest.fixture
def visit(page, server, gallery):
    """Return a function that signs in at one of the gallery's pages."""

    def signed_in(name, query="", key=server.key):
        sign_in(page, server.url, key, f"{name}?gallery={gallery.name}&{query}")

    return signed_in
