import re

import httpx
from playwright.sync_api import expect

from resight.media.figures import walk
from tests.calls import Gallery, new_key, ok
from tests.console.driving import answer, as_files, button, choose, link, matches, sign_in
from tests.files import clip, crops, saved, scene

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
PATH = "../../visitor-4/..?x=1#y%2F+&z"


def names(gallery):
    return {one["name"]: one["tracklets"] for one in gallery.get("/identities")["items"]}


def test_its_files_come_under_a_strict_policy_and_nothing_else_does(server):
    with httpx.Client(base_url=server.url, trust_env=False) as keyless:
        for path in ("/", "/console/index.html", "/console/main.js"):
            policy = keyless.get(path).raise_for_status().headers["content-security-policy"]
            for rule in ("default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'"):
                assert rule in policy
            assert "unsafe" not in policy
        for path in ("/console/%2e%2e/app.py", "/console/pages", "/console/%00"):
            assert keyless.get(path).status_code == 404


def test_a_key_signs_in_to_what_its_roles_allow_until_it_is_revoked(page, server, http, gallery):
    gallery.enrol(crops(0), id="a", identity="visitor-4")
    gallery.enrol(crops(1), id="b")
    page.goto(server.url)
    for key, refusal in (("wrong", "not known"), (new_key(http, "metrics")["key"], "needs a key")):
        page.get_by_label("API key").fill(key)
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    key = new_key(http, "search", galleries=[gallery.name])
    sign_in(page, server.url, key["key"])
    page.reload()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Search", "Identities", "Tracklets"]
    )
    link(page, "Tracklets").click()
    link(page, "Search with b").click()
    link(matches(page), "visitor-4").click()
    expect(page.get_by_role("heading", name="visitor-4")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Rename|Erase"))).to_have_count(0)
    page.go_back()
    expect(matches(page)).to_have_count(1)
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    expect(matches(page).locator("img")).to_have_count(1)

    ok(http.delete(f"/v1/keys/{key['id']}"))
    page.evaluate("location.hash = '#/galleries'")
    expect(page.get_by_role("alert")).to_contain_text("no longer accepted")
    sign_in(page, server.url, server.key)
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]") == [
        0,
        0,
        "",
    ]


def test_identities_with_hostile_names_are_renamed_merged_and_erased(page, gallery, visit):
    for number, name in enumerate((MARKUP, PATH, "visitor-4", "visitor-5")):
        gallery.enrol(crops(number), id=f"t?#%{number}", identity=name, camera=MARKUP)
    visit("identities")
    button(page, f"Rename {PATH}").click()
    page.get_by_label("New name").fill("visitor-4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already exists")
    page.get_by_label("New name").fill(f"{PATH}/")
    answer(page, "Rename")
    expect(link(page, f"{PATH}/")).to_be_visible()
    for name in (MARKUP, f"{PATH}/"):
        page.get_by_label(f"Select {name}").check()
    button(page, "Merge selected").click()
    page.get_by_role("radio", name=PATH).check()
    answer(page, "Merge identities")
    assert names(gallery) == {f"{PATH}/": 2, "visitor-4": 1, "visitor-5": 1}

    expect(link(page, MARKUP)).to_have_count(0)
    link(page, f"{PATH}/").click()
    expect(page.get_by_text(MARKUP)).to_have_count(2)
    expect(page.get_by_role("main").locator("img[src^='blob:']")).to_have_count(2)
    for dismiss in ("Escape", "Enter"):  # the focus starts on Cancel
        button(page, f"Erase {PATH}/").press("Enter")
        page.keyboard.press(dismiss)
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(button(page, f"Erase {PATH}/")).to_be_focused()
    assert len(names(gallery)) == 3
    page.keyboard.press("Enter")
    answer(page, "Erase for good")
    assert names(gallery) == {"visitor-4": 1, "visitor-5": 1}

    link(page, "visitor-5").click()
    link(page, "Details of t?#%3").click()
    button(page, "Edit labels").click()
    page.get_by_label("Identity").fill("")
    answer(page, "Save")
    assert (names(gallery), len(gallery.ids())) == ({"visitor-4": 1}, 2)
    expect(page.get_by_text("Unlabelled")).to_be_visible()
    button(page, "Erase").click()
    answer(page, "Erase for good")
    assert gallery.ids() == ["t?#%2"]


def test_a_newcomer_goes_from_no_gallery_to_a_match_in_footage(page, server, http):
    sign_in(page, server.url, server.key, "galleries")
    button(page, "New gallery").click()
    page.get_by_label("Name").fill("första")
    answer(page, "Create")
    gallery, (pictures, tracks) = Gallery(http, "första"), scene()
    page.get_by_label("Footage file").set_input_files(as_files([("gate.mp4", clip(pictures))]))
    outside = b"3,9,5000,0,40,90,1,-1,-1,-1\n"
    page.get_by_label("Tracks file").set_input_files(as_files([("gt.txt", tracks + outside)]))
    button(page, "Enrol footage").click()
    expect(page.get_by_label("Jobs")).to_contain_text(re.compile("3 tracklets enrolled.*Track 9"))

    # Only frames in their natural order show the step of 13 frames.
    choose(page, sorted(crops(1, frames=40)))
    person = page.get_by_role("region", name="One person")
    expect(person).to_contain_text("40 files: frame0.png to frame39.png")
    person.get_by_label("Seen at").fill("2027-01-02T11:30")
    button(page, "Enrol person").click()
    person.get_by_role("link").click()
    *footage, walker = gallery.get("/tracklets")["items"]
    assert walker["observed_at"] == "2027-01-02T09:30:00Z"
    assert abs(walker["selection"]["step_frames"] - 13) < 1
    chosen = [frame for cycle in walker["selection"]["cycles"] for frame in cycle]
    plot = page.get_by_role("img", name="Flow energy")
    expect(plot.locator("circle")).to_have_text([f"Frame {frame}" for frame in chosen])
    (stretch,) = gallery.get(f"/tracklets/{walker['id']}/flow")["stretches"]
    points = plot.locator(".regularised").get_attribute("points").split()
    heights = [float(point.split(",")[1]) for point in points]
    assert stretch["regularised"][heights.index(min(heights))] > 0.99 * max(stretch["regularised"])
    expect(page.get_by_role("main").locator("img")).to_have_count(len(chosen))

    link(page, "Search with this tracklet").click()
    expect(matches(page).first).to_have_attribute("data-id", footage[1]["id"])
    in_footage = page.get_by_label("Timeline").get_by_role("button", name="in its footage")
    expect(in_footage).to_have_count(3)


def test_adapting_shows_its_before_and_after(page, gallery, visit):
    for camera in range(2):
        stills = [("a.png", saved(walk(person, camera, 1)[0])) for person in range(20)]
        ok(gallery.upload("/images", stills, id=camera, camera=camera))
        for person in range(20):
            ok(
                gallery.call(
                    "PATCH", f"/tracklets/{camera}-{person}", json={"identity": f"p{person}"}
                )
            )
    visit("adapt")
    expect(page.get_by_text("No recent adaptation")).to_be_visible()
    with page.expect_response("**/adapt") as started:
        button(page, "Adapt now").click()
    result = gallery.result_of(started.value.json())
    for name, title in (("rank1", "Rank-1"), ("mAP", "mAP")):
        figures = f"{result['before'][name]:.1f}%{result['after'][name]:.1f}%"
        expect(page.get_by_role("row", name=title)).to_contain_text(figures)
    expect(page.get_by_label("Jobs")).to_contain_text(result["reason"], ignore_case=True)

    link(page, "Tracklets").click()
    button(page, "Show more").click()
    expect(page.get_by_role("link", name="Details")).to_have_count(40)


def test_a_gallery_of_vectors_is_searched_without_pictures_or_probabilities(page, server, plane):
    ok(plane.add({"a": [[0, 0]], "b": [[3, 4]]}))
    sign_in(page, server.url, server.key, f"search?gallery={plane.name}&tracklet=a")
    expect(page.get_by_role("heading", name="Ranked by distance")).to_be_visible()
    expect(matches(page)).to_contain_text("No frames keptUnlabelledNo cameraNo timeDistance 5.000")
    expect(button(page, "Choose files")).to_have_count(0)
    link(page, "Details of match 1").click()
    expect(page.get_by_text("enrolled as vectors")).to_be_visible()


def test_a_job_shows_progress_outlasts_a_lost_connection_and_is_cancelled(page, visit):
    """The server's part is played here, as no real job stays at one point for long enough."""
    job = {"id": "j", "kind": "video", "state": "running", "progress": 0.25}
    job["created_at"] = "2027-01-02T09:30:00Z"
    steps = {"result": {"applied": False, "own_steps": [{"name": MARKUP, "kept": True}]}}
    steps["result"] |= {"before": {"rank1": 80, "mAP": 70}, "after": {"rank1": 77.5, "mAP": 71}}
    done = job | {"id": "k", "kind": "adapt", "state": "succeeded"} | steps
    page.route("**/v1/jobs?*", lambda route: route.fulfill(json={"items": [job, done]}))
    cancelled = job | {"state": "cancelled"}
    page.route("**/v1/jobs/j/cancel", lambda route: route.fulfill(json=cancelled))
    visit("jobs")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    expect(page.get_by_label("Jobs")).to_contain_text(f"Own stepsName{MARKUP}KeptYes")
    expect(page.get_by_text("Not applied.")).to_be_visible()
    expect(page.get_by_role("row", name="Rank-1")).to_have_text("Rank-180.0%77.5%\N{MINUS SIGN}2.5")
    button(page, "Cancel").focus()
    page.route("**/v1/jobs?*", lambda route: route.abort(), times=1)
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
    job["progress"] = 0.5
    button(page, "Try again").dispatch_event("click")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Cancelled")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
