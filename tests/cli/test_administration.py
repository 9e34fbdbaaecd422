import json

from resight.cli.terminal import plain


def test_a_key_works_from_its_making_to_its_revocation(resight, plane):
    made = resight(
        "keys", "create", "[b]gate", "--role", "search", "--role", "enrol", "-g", plane.name
    )
    key = made.strip()
    _, only = resight("galleries", RESIGHT_API_KEY=key).splitlines()
    assert only.startswith(plane.name)
    assert "needs a key with the role admin" in resight(
        "keys", "list", status=1, RESIGHT_API_KEY=key
    )
    (row,) = (line for line in resight("keys", "list").splitlines() if plane.name in line)
    assert (row.split()[1:4], key in row) == (["[b]gate", "enrol,", "search"], False)
    resight("keys", "revoke", row.split()[0])
    assert "not valid" in resight("galleries", status=1, RESIGHT_API_KEY=key)
    assert "'admin', 'enrol'" in resight("keys", "create", "a", "--role", "boss", status=1)


def test_a_gallery_is_made_and_only_the_given_options_change(resight):
    def options(*arguments):
        found = json.loads(resight("galleries", *arguments, "--json"))
        return found["false_match_rate"], found["retention_days"], found["profile"]

    assert options("create", "tuned", "--dimensions", 3, "--retention-days", 30) == (
        0.05,
        30,
        "fast",
    )
    assert options("set", "tuned", "--false-match-rate", 0.01) == (0.01, 30, "fast")
    assert "30 days" in resight("galleries", "set", "tuned", "--profile", "accurate")
    assert options("set", "tuned", "--retention-days", "off") == (0.01, None, "accurate")
    assert "false_match_rate" in resight(
        "galleries", "set", "tuned", "--false-match-rate", 0, status=1
    )
    assert "give --false-match-rate" in resight("galleries", "set", "tuned", status=2)


def test_erasing_asks_first_and_is_in_the_audit_log(resight, plane):
    plane.add({one: [[0, 1]] for one in "abc"}, identities=[None, "visitor-4", "visitor-4"])
    for target in (("tracklet", "a", "-g"), ("identity", "visitor-4", "-g"), ("gallery",)):
        for typed in ("n\n", "\n", ""):
            assert "for good?" in resight("erase", *target, plane.name, typed=typed, status=1)
    assert plane.get()["tracklets"] == 3
    resight("erase", "tracklet", "a", "-g", plane.name, typed="y\n")
    assert resight("identities", "-g", plane.name).splitlines()[1].split() == ["visitor-4", "2"]
    assert len(json.loads(resight("tracklets", "-g", plane.name, "--limit", 1, "--json"))) == 1
    resight("erase", "identity", "visitor-4", "-g", plane.name, "--yes")
    assert resight("tracklets", "-g", plane.name) == "There are none.\n"
    resight("erase", "gallery", plane.name, "-y")
    assert plane.call("GET").status_code == 404
    rows = resight("audit", "-g", plane.name, "--action", "erase").splitlines()[1:]
    assert [row.split()[4] for row in rows] == ["erase_gallery", "erase_identity", "erase_tracklet"]
    assert rows[1].endswith("b, c")


def test_an_export_is_imported_as_a_new_gallery(resight, plane, tmp_path):
    plane.add({"a": [[0, 1]], "b": [[0, 3]]})
    file, copy = tmp_path / "plane.zip", f"{plane.name}-copy"
    resight("export", file, "-g", plane.name)
    assert "--replace" in resight("export", file, "-g", plane.name, status=1)
    assert "no gallery" in resight("export", file, "-g", "absent", "--replace", status=1)
    assert "2 tracklets" in resight("import", file, "-g", copy)
    assert resight("search", "--tracklet", "a", "-g", copy).splitlines()[1].split()[1] == "2.000"
    assert "already" in resight("import", file, "-g", copy, status=1)


def test_users_text_is_only_ever_text(resight, plane):
    plane.add({"a": [[0, 1]]}, identities=["[link=x]:smile:\u202eabc"])
    assert r"[link=x]:smile:\u202eabc" in resight("tracklets", "-g", plane.name)
    assert plain("\x1b]0;x\x07\x9b2J\r\n访客") == r"\x1b]0;x\x07\x9b2J\r\n访客"
