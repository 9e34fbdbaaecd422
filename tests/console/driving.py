"""Using the console in Chromium, as its tests and its screenshots do."""

import shutil

from playwright.sync_api import expect

LAPTOP = {
    "viewport": {"width": 1366, "height": 768},
    "locale": "en-GB",
    "timezone_id": "Europe/Helsinki",  # two hours ahead in winter, so a forgotten offset shows
}
expect.set_options(timeout=30_000)


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def sign_in(page, url, key, place=""):
    page.goto(f"{url}/#/{place}")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(button(page, "Sign out")).to_be_visible()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def as_files(files):
    kind = "application/octet-stream"
    return [{"name": name, "mimeType": kind, "buffer": content} for name, content in files]


def choose(page, files):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose files").click()
    chooser.value.set_files(as_files(files))


def matches(page):
    return page.get_by_role("list", name="Matches").get_by_role("listitem")


def answer(page, action):
    """Press a dialog's button, and wait for the dialog to go."""
    button(page.get_by_role("dialog"), action).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        if target.evaluate("node => node === document.activeElement"):
            assert target.evaluate("node => getComputedStyle(node).outlineStyle") != "none"
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")
