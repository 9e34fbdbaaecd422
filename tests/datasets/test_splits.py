from dataclasses import replace

from resight.datasets.dataset import Dataset, Sighting, people
from resight.datasets.splits import split


def seen(count, views, prefix="p"):
    return tuple(Sighting(f"{prefix}{n}", view, ()) for n in range(count) for view in views)


def test_halves_are_disjoint_and_follow_the_seed():
    dataset = Dataset("d", seen(21, ["cam10", "cam2"]))
    first = split(dataset, 0)
    assert (len(people(first.train)), len(first.probes), len(first.gallery)) == (10, 11, 11)
    assert not set(people(first.train)) & set(people(first.probes + first.gallery))
    assert {one.camera for one in first.probes} == {"cam2"}
    assert {one.camera for one in first.gallery} == {"cam10"}
    assert people(split(dataset, 1).train) != people(first.train)
    backwards = replace(dataset, sightings=dataset.sightings[::-1])
    assert people(split(backwards, 0).train) == people(first.train)


def test_people_seen_by_one_camera_are_distractors_and_never_probes():
    dataset = Dataset("d", seen(6, "ab") + seen(4, "a", "early") + seen(8, "b", "late"))
    for seed in range(5):
        half = split(dataset, seed)
        assert [one.person[0] for one in half.probes] == ["p"] * 3
        assert len(people(half.train)) == 3 + 6
        assert any(one.person.startswith("late") for one in half.gallery)


def test_an_official_split_ignores_the_seed():
    dataset = Dataset("d", seen(8, "ab"))
    official = split(dataset, 3)
    assert split(replace(dataset, official=official), 4) == official != split(dataset, 4)
