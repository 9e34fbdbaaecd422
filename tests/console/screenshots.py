"""The pictures in docs/console.md, of rendered figures: `python -m tests.console.screenshots`."""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from resight.client.local import local_server
from resight.media.figures import walk
from tests.calls import Gallery, connect, ok
from tests.console.driving import LAPTOP, answer, choose, chromium_path, matches, sign_in
from tests.files import crops, saved

IMAGES = Path(__file__).parents[2] / "docs/images"
CAMERAS = ("gate", "hall", "car park")


def fill_gallery(http):
    ok(http.post("/v1/galleries", json={"name": "lobby"}))
    gallery = Gallery(http, "lobby")
    for person in range(8):
        for number, camera in enumerate(CAMERAS):
            minute = (7 * person + 12 * number + 40) % 60
            labels = {
                "camera": camera,
                "observed_at": f"2027-01-02T07:{minute:02}:{5 * person:02}Z",
            }
            if number < 2:
                labels["identity"] = f"visitor-{person}"
            files = crops(person, number, frames=72 if person == 4 else 32, seed=number)
            gallery.enrol(files, id=f"t-{3 * person + number}", **labels)


def street():
    """Six people in a row, each in front of the next stretch of one wall."""
    row = [walk(person, 4, 1, phase=0.4, size=(256, 128), seed=person)[0] for person in range(1, 7)]
    return [("street.png", saved(np.hstack(row)))]


def shoot(page, name):
    expect(page.locator("film-strip:empty").filter(visible=True).first).not_to_be_in_viewport()
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    few = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
    few.save(IMAGES / f"console-{name}.png", optimize=True)


def tour(page, server):
    sign_in(page, server.url, server.key, "search?gallery=lobby")
    choose(page, street())
    for side, pixels in {"Width": 128, "Left": 384, "Top": 0, "Height": 256}.items():
        page.get_by_label(side).fill(str(pixels))
    answer(page, "Use this box")
    expect(matches(page).first).to_contain_text("probability")
    shoot(page, "search")
    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.url}/#/tracklet?gallery=lobby&id=t-12")
    expect(page.get_by_role("img", name="Flow energy")).to_be_visible()
    shoot(page, "tracklet")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        local_server(Path(folder)) as server,
        connect(server) as http,
        sync_playwright() as playwright,
    ):
        fill_gallery(http)
        tour(playwright.chromium.launch(executable_path=chromium_path()).new_page(**LAPTOP), server)


if __name__ == "__main__":
    main()
