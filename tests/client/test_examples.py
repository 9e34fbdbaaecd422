import re
from pathlib import Path

import pytest

from examples import supervision_tracks
from tests.client.scenes import FRAMES, walker
from tests.files import saved

PAGE = Path(__file__).parents[2] / "docs/client.md"


@pytest.fixture(autouse=True)
def _environment(server, sequence, monkeypatch):
    monkeypatch.setenv("RESIGHT_URL", server.url)
    monkeypatch.setenv("RESIGHT_API_KEY", server.key)
    monkeypatch.chdir(sequence)


def test_the_examples_of_the_manual_run(sequence, capsys):
    for folder, crops in (("walk", walker(1)[:4]), ("probe", walker(1)[4:])):
        (sequence / folder).mkdir()
        for number, crop in enumerate(crops):
            (sequence / folder / f"{number}.png").write_bytes(saved(crop))
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("t-17 visitor-4 ")


def test_supervision_tracks_become_tracklets_in_the_right_colours(client, gallery, monkeypatch):
    monkeypatch.setattr(supervision_tracks, "SECONDS_A_CALL", 0.2)  # so that each is extended
    supervision_tracks.main("gate.mp4", "tracks.txt", gallery.name, "gate")
    made = list(client.tracklets(gallery.name, camera="gate"))
    assert [(one.id[-2:], one.frames) for one in made] == [("-1", FRAMES), ("-2", FRAMES)]
    for person, tracklet in enumerate(made, 1):
        right, swapped = (
            client.search(gallery.name, walker(person)[:1], colour_order=order).matches[0]
            for order in ("RGB", "BGR")
        )
        assert (right.tracklet_id, right.distance < swapped.distance) == (tracklet.id, True)
