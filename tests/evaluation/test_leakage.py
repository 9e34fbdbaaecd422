import shutil
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from resight.datasets.dataset import people, person_hashes
from resight.datasets.layouts import read_dataset
from resight.datasets.splits import split
from resight.evaluation.describer import Describer
from resight.evaluation.scoring import Scorer
from resight.evaluation.variants import METRICS, UNFITTED


def state(value):
    """Everything that a fitted transform holds, in a form that `==` compares exactly."""
    if is_dataclass(value):
        return [state(getattr(value, field.name)) for field in fields(value)]
    return np.asarray(value).tobytes()


@pytest.mark.parametrize("metric", METRICS)
def test_no_test_person_takes_part_in_a_fit(command, stills, model, monkeypatch, metric):
    fits, corrupted = [], set()
    fit, descriptors = Scorer.fit, Describer.descriptors

    def described(self, sighting, variant):
        values = descriptors(self, sighting, variant)
        noise = np.random.default_rng(0).random(values.shape, np.float32)
        return values + noise if sighting.person in corrupted else values

    monkeypatch.setattr(Describer, "descriptors", described)
    monkeypatch.setattr(Scorer, "fit", lambda *given: fits.append(fit(*given)) or fits[-1])

    def second_split_with(persons):
        corrupted.clear()
        corrupted.update(persons)
        command(stills, f"--features ffn-lomo --metric {metric} --splits 2", model)
        return state(fits[-1][0])

    half = split(read_dataset(stills), 1)
    clean = second_split_with([])
    assert second_split_with(people(half.probes + half.gallery)) == clean
    assert (second_split_with(people(half.train)[:1]) == clean) == (metric in UNFITTED)


def test_a_model_is_not_scored_on_people_it_learned(command, stills, make_model, tmp_path):
    trained = split(read_dataset(stills), 3).train
    model = make_model(people_hashes=person_hashes(trained).values())
    for options in ("", "--seed 3 --splits 2", "--seed 4 --splits 1"):
        refusal = command(stills, options, model, fails=True)
        assert "only the split with the training seed is clean" in refusal
        assert "--seed 3" in refusal
    assert command(stills, "--seed 3 --splits 1", model)["rows"]
    assert command(stills, "--features lomo --splits 1", model)["rows"]

    for person in people(trained):
        shutil.copytree(stills / person, tmp_path / "moved" / f"renamed-{person}")
    assert "was trained on 3 of" in command(tmp_path / "moved", "--splits 1", model, fails=True)


def test_an_official_split_is_checked_too(command, stills, make_model, tmp_path):
    for number, part in enumerate(("bounding_box_train", "query", "bounding_box_test")):
        (tmp_path / part).mkdir()
        for person in (1, 2) if number else (3, 4):
            name = f"000{person}_c{number}s1_000001_01.jpg"
            shutil.copy(stills / f"p{person}/cam{number}/0.bmp", tmp_path / part / name)
    official = read_dataset(tmp_path).official
    clean, leaky = (person_hashes(part).values() for part in (official.train, official.probes))
    assert command(tmp_path, "", make_model(people_hashes=clean))["rows"]
    assert "was trained on 2 of" in command(tmp_path, "", make_model(0, leaky), fails=True)
