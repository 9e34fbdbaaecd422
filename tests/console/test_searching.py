import io

import numpy as np
from PIL import ExifTags, Image
from playwright.sync_api import expect

from resight.media.figures import walk
from tests.calls import ok
from tests.console.driving import answer, button, choose, link, matches, tab_to
from tests.files import clip, crops, saved

HOSTILE = '../a/b?c#d%2F&<img src=x onerror="alert(1)">'
SEND = """([type, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const event = type === "drop"
        ? new DragEvent(type, {dataTransfer: data, bubbles: true})
        : new ClipboardEvent(type, {clipboardData: data, bubbles: true});
    document.body.dispatchEvent(event);
}"""


def enrol_three(gallery):
    for person, camera in enumerate(("gate", "hall", "yard")):
        time = f"2027-01-02T09:{10 * person:02}:00Z"
        gallery.enrol(crops(person), id=f"t{person}", camera=camera, observed_at=time)


def street():
    """People 0, 1 and 2 in a photograph of 400x200 that is stored on its side."""
    pixels = np.full((200, 400, 3), 110, np.uint8)
    for person in range(3):
        pixels[40:168, 20 + 140 * person : 84 + 140 * person] = walk(person, frames=1)[0]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return [("street.jpg", saved(np.rot90(pixels), "JPEG", exif=exif, quality=95))]


def best_is(page, tracklet_id):
    expect(matches(page).first).to_have_attribute("data-id", tracklet_id)


def identities(gallery):
    return {one["id"]: one["identity"] for one in gallery.get("/tracklets")["items"]}


def test_a_drawn_box_finds_its_person_and_filters_narrow_the_matches(page, gallery, visit):
    enrol_three(gallery)
    visit("search")
    choose(page, street())
    stage = page.get_by_role("application").bounding_box()
    scale = stage["width"] / 400
    page.mouse.move(stage["x"] + 364 * scale, stage["y"] + 168 * scale)
    page.mouse.down()
    page.mouse.move(stage["x"] + 300 * scale, stage["y"] + 40 * scale)
    page.mouse.up()
    sides = [page.get_by_label(side).input_value() for side in ("Left", "Top", "Width", "Height")]
    assert sides == ["300", "40", "64", "128"]
    answer(page, "Use this box")
    best_is(page, "t2")
    expect(matches(page).first).to_contain_text("yard2 Jan 2027, 11:20:00")
    expect(matches(page).first).to_contain_text("% probability")
    expect(matches(page).first.locator("img")).to_have_js_property("naturalHeight", 128)
    expect(page.get_by_label("Results")).to_contain_text("leads for a person to review")
    marks = {
        camera: page.get_by_label("Timeline").get_by_role("button", name=camera)
        for camera in ("gate", "hall", "yard")
    }
    gate, hall, yard = (mark.bounding_box()["x"] for mark in marks.values())
    assert gate < hall < yard
    tab_to(page, marks["gate"])
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(matches(page).first).to_be_focused()

    page.get_by_label("Camera rule").select_option("All but these")
    page.get_by_label("Cameras").fill("yard")
    page.get_by_label("From").fill("2027-01-02T11:05")
    button(page, "Search").click()
    expect(matches(page)).to_have_count(1)
    best_is(page, "t1")
    page.get_by_label("Until").fill("2027-01-02T11:06")
    button(page, "Search").click()
    expect(page.get_by_text("Nothing to compare with")).to_be_visible()
    button(page, "Clear filters").click()
    expect(matches(page)).to_have_count(3)


def test_the_keyboard_alone_draws_a_box_and_confirms_and_enrols_a_probe(page, gallery, visit):
    enrol_three(gallery)
    visit("search")
    tab_to(page, button(page, "Choose files"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    ((name, jpeg),) = street()
    chooser.value.set_files({"name": name, "mimeType": "image/jpeg", "buffer": jpeg})
    expect(page.get_by_role("application")).to_be_focused()
    # From 175,50,50,100, in steps of 4 pixels.
    for key, times in {"ArrowLeft": 4, "ArrowUp": 2, "Shift+ArrowRight": 4}.items():
        for _ in range(times):
            page.keyboard.press(key)
    tab_to(page, page.get_by_label("Height"))
    page.keyboard.type("126")
    page.keyboard.press("Enter")
    best_is(page, "t1")

    tab_to(page, button(page, "Confirm match 1"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("textbox", name="Identity")).to_be_focused()
    page.keyboard.type(HOSTILE)
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    page.keyboard.press("Tab")
    page.keyboard.type("lift")
    page.keyboard.press("Enter")
    expect(matches(page).first).to_contain_text("Same identity")
    expect(matches(page).first).to_be_focused()
    expect(link(matches(page).first, HOSTILE)).to_be_visible()
    match, probe = gallery.get("/tracklets", identity=HOSTILE)["items"]
    assert (match["id"], probe["camera"]) == ("t1", "lift")
    kept = gallery.call("GET", f"/tracklets/{probe['id']}/frames/0").content
    assert Image.open(io.BytesIO(kept)).size == (66, 126)


def test_confirming_labels_either_side_and_merges_only_after_asking(page, gallery, visit):
    for name, identity in {"probe": None, "named": HOSTILE, "bare": None, "rival": "b"}.items():
        gallery.enrol(crops(0), id=name, **{"identity": identity} if identity else {})
    visit("search")
    button(page, "Pick a stored tracklet").click()
    answer(page, "Pick probe")

    def confirm(name, action):
        page.locator(f"[data-id={name}]").get_by_role("button", name="Confirm").click()
        answer(page, action)

    confirm("named", "Confirm")
    confirm("bare", "Confirm")
    confirm("rival", "Cancel")
    assert identities(gallery) == {
        "probe": HOSTILE,
        "named": HOSTILE,
        "bare": HOSTILE,
        "rival": "b",
    }
    # A label that arrived after the search is merged, not overwritten or left behind.
    ok(gallery.call("PATCH", "/tracklets/rival", json={"identity": "c"}))
    page.get_by_role("button", name="Confirm").click()
    page.get_by_role("radio", name="c", exact=True).check()
    answer(page, "Merge identities")
    expect(page.get_by_text("Same identity")).to_have_count(3)
    assert set(identities(gallery).values()) == {"c"}


def test_a_slow_answer_never_replaces_a_newer_one_and_a_refusal_is_shown(page, gallery, visit):
    enrol_three(gallery)
    visit("search")
    expect(button(page, "Choose files")).to_be_visible()
    held = []
    page.route("**/search", lambda route: held.append(route), times=1)
    with page.expect_request("**/search"):
        page.evaluate(SEND, ["paste", "image.png", list(crops(0)[0][1])])
    expect(page.get_by_text("Searching…")).to_be_visible()
    with page.expect_event("requestfailed", lambda request: request == held[0].request):
        page.evaluate(SEND, ["drop", "clip.mp4", list(clip(walk(2, frames=3)))])
    best_is(page, "t2")

    choose(page, [("<b>notes.txt", b"no picture")])
    expect(page.get_by_role("alert")).to_contain_text("<b>notes.txt: not a picture")
    expect(matches(page)).to_have_count(0)
