import contextlib
import itertools

import numpy as np
import pytest

from resight.domain.records import Labels, Make
from resight.matching.projection import unit_length
from resight.services import statistics
from resight.services.indexes import Indexes
from resight.store import erasing, galleries, tracklets, vectors
from resight.store.tracklets import NewTracklet
from tests.databases import migrated

DIMENSIONS = 48
DAY, NIGHT = 0.8 * np.eye(DIMENSIONS, dtype=np.float32)[:2]


class Site:
    def __init__(self, database):
        self.database, self.indexes = database, Indexes(database)
        self.rng, self.ids = np.random.default_rng(0), map(str, itertools.count())
        with database.writing() as connection:
            self.gallery = galleries.create(
                connection, "g", Make(descriptor="walking-cycle", dimensions=DIMENSIONS)
            )

    def people(self, count):
        return unit_length(self.rng.normal(size=(count, DIMENSIONS)))

    def enrol(self, embeddings, camera, identity=None, at_once=8):
        keys = []
        for some in tracklets.chunks(unit_length(embeddings), at_once):
            with self.database.writing() as connection:
                gallery = galleries.begin_revision(connection, self.gallery)
                new = [NewTracklet(next(self.ids), Labels(identity, camera), 1) for _ in some]
                keys += (added := tracklets.add(connection, gallery, new, b""))
                vectors.put_embeddings(
                    connection, gallery.build, dict(zip(added, some[:, None], strict=True))
                )
                self.gallery = statistics.refresh(connection, gallery, [camera])
            self.indexes.current(self.gallery)
        return keys

    def held(self, keys, indexes=None):
        index = (indexes or self.indexes).current(self.gallery).index
        return np.concatenate([index.vectors_of(key) for key in keys])

    def probe(self, embeddings, camera):
        return self.indexes.current(self.gallery).offsets.probe(unit_length(embeddings), camera)


@pytest.fixture
def site(tmp_path):
    with contextlib.closing(migrated(tmp_path / "db")) as database:
        yield Site(database)


def error(found, people):
    return np.linalg.norm(found - people, axis=1).mean()


def test_each_camera_loses_its_own_offset_and_a_restart_agrees(site):
    people = site.people(60)
    keys = site.enrol(people + DAY, "gate") + site.enrol(people + NIGHT, "hall")
    assert error(unit_length(people + DAY), people) > 0.6
    assert error(site.held(keys), np.vstack([people, people])) < 0.2
    assert error(site.probe(people + NIGHT, "hall"), people) < 0.2
    np.testing.assert_allclose(site.held(keys, Indexes(site.database)), site.held(keys), atol=1e-6)


def test_a_few_tracklets_are_left_alone(site):
    seen = unit_length(site.people(11) + DAY)
    np.testing.assert_allclose(site.held(site.enrol(seen, "gate")), seen, atol=1e-6)
    assert (site.gallery.generation, site.gallery.calibration) == (1, None)


def test_an_unknown_camera_gets_the_gallerys_offset(site):
    site.enrol(site.people(60) + DAY, "gate")
    people = site.people(5)
    for camera in (None, "new"):
        assert error(site.probe(people + DAY, camera), people) < 0.2
    assert error(site.held(site.enrol(people + DAY, "new")), people) < 0.2


@pytest.mark.parametrize(("identity", "spread"), [(None, 0.3), ("guard", 1.0)])
def test_one_person_cannot_become_a_cameras_offset(site, identity, spread):
    guard = site.people(1)
    site.enrol(guard + spread * site.people(300), "gate", identity, at_once=50)
    assert site.gallery.generation == 1
    people = site.people(40)
    assert error(site.held(site.enrol(people, "gate")), people) < 0.25
    assert error(site.probe(guard, "gate"), guard) < 0.25


def test_offsets_follow_drift_and_old_tracklets_keep_their_own(site):
    by_day, by_night = site.people(256), site.people(700)
    old = site.enrol(by_day + DAY, "gate", at_once=32)
    site.enrol(by_night + NIGHT, "gate", at_once=32)
    assert error(site.probe(by_day + NIGHT, "gate"), by_day) < 0.15
    assert error(site.held(old), by_day) < 0.15


def test_what_was_learned_outlasts_erasure(site):
    site.enrol(site.people(60) + DAY, "gate")
    with site.database.writing() as connection:
        for tracklet in tracklets.page(connection, site.gallery, 0, 100):
            erasing.erase(
                connection, galleries.begin_revision(connection, site.gallery), tracklet.key
            )
    people = site.people(3)
    assert error(site.held(site.enrol(people + DAY, "gate")), people) < 0.2
