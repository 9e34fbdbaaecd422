from dataclasses import replace

import numpy as np
import pytest

from resight.bundles.bundle import Bundle
from resight.descriptors.extractor import Extractor
from resight.domain.settings import Settings
from resight.domain.uploads import Upload
from resight.worker.decoding import decode
from resight.worker.messages import Task
from resight.worker.models import Model
from resight.worker.pipeline import Pipeline
from tests.calls import eventually
from tests.files import crops, saved


class Bench:
    """A pipeline on the shipped model, whose trunk fails on an all-black frame."""

    def __init__(self, extractor):
        self.batches, self.replies = [], {}

        def runtime(frames):
            self.batches.append(len(frames))
            if not frames.any(axis=(1, 2, 3)).all():
                raise MemoryError
            return extractor.runtime(frames)

        model = Model(replace(extractor, runtime=runtime), Bundle.open().manifest)
        self.pipeline = Pipeline({None: model}, self.replies.__setitem__, decode, 2, 2)

    def queue(self, *tasks):
        for number, (purpose, files) in enumerate(tasks):
            self.pipeline.accept(
                number, Task(purpose, [Upload(*file) for file in files], None, "walking-cycle")
            )
            eventually(lambda n=number: self.pipeline._ready.qsize() + len(self.replies) > n)


@pytest.fixture(scope="module")
def extractor():
    return Extractor.load(Bundle.open(), Settings())


def test_requests_share_a_batch_and_get_what_they_would_alone(extractor):
    together, alone = Bench(extractor), Bench(extractor)
    together.queue(*(("tracklet", crops(person, frames=4)) for person in range(3)))
    alone.queue(("tracklet", crops(1, frames=4)))
    together.pipeline.describe_next_batch()
    alone.pipeline.describe_next_batch()
    assert together.batches == [6]
    np.testing.assert_allclose(
        together.replies[1][0].descriptors, alone.replies[0][0].descriptors, atol=2e-3
    )


def test_a_probe_overtakes_bulk_work(extractor):
    bench = Bench(extractor)
    bench.queue(("tracklet", crops(0)), ("stills", crops(1)), ("probe", crops(2)))
    bench.pipeline.describe_next_batch()
    assert list(bench.replies) == [2]


def test_a_file_that_fails_in_decoding_or_in_the_network_fails_alone(extractor):
    bench, black = Bench(extractor), saved(np.zeros((16, 16, 3), np.uint8))
    bench.queue(
        ("tracklet", [("text", b"x")]), ("tracklet", [("black", black)]), ("tracklet", crops(0))
    )
    bench.pipeline.describe_next_batch()
    assert (bench.replies[0].code, bench.replies[1].code) == ("not_an_image", "worker_error")
    assert bench.replies[2][0].frames == 1
