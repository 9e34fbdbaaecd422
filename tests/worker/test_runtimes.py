"""These sit with the worker's tests, whose process has already converted the shipped model."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from resight.bundles.bundle import Bundle
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor, batched
from resight.descriptors.network.weights import load_network
from resight.descriptors.pooling import pool
from resight.descriptors.runtimes import torch_runtime
from resight.domain.settings import Settings
from resight.media.figures import walk

WANTED = ["trunk", "ffn", "lomo", "elf16"]
TRACKLETS = [
    ChosenFrames(walk(0, frames=4), [[0, 1], [1, 2, 3]]),
    ChosenFrames(walk(1, frames=1), [[0]]),
]
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA GPU")
cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="int8 is not offered beside a GPU")
vnni = pytest.mark.skipif(not torch.cpu._is_vnni_supported(), reason="the CPU has no AVX-512 VNNI")


@pytest.fixture(scope="module")
def plain():
    """Float32 on the CPU."""
    network = load_network(Bundle.open())
    return Extractor(network, torch_runtime(network))


def least_cosine(one, other, tracklets):
    pairs = zip(one.blocks(tracklets, WANTED), other.blocks(tracklets, WANTED), strict=True)
    return min((a[name] * b[name]).sum(1).min() for a, b in pairs for name in WANTED)


@cuda
@pytest.mark.parametrize(("runtime", "least"), [("torch", 0.9999), ("torch-half", 0.995)])
def test_cuda_gives_the_descriptors_of_the_cpu(plain, runtime, least):
    extractor = Extractor.load(Bundle.open(), Settings(runtime=runtime))
    stills = [ChosenFrames(walk(n, frames=1), [[0]]) for n in range(extractor.batch_frames + 1)]
    assert extractor.network.mean.is_cuda
    assert least_cosine(extractor, plain, TRACKLETS + stills) > least


@cpu
@pytest.mark.parametrize("runtime", ["onnx-int8", pytest.param("vnni-int8", marks=vnni)])
def test_int8_is_close_to_float32_and_the_same_in_any_batch(plain, runtime):
    cores = torch.get_num_threads()
    extractor = Extractor.load(Bundle.open(), Settings(runtime=runtime))
    assert least_cosine(extractor, plain, TRACKLETS) > 0.98
    together = extractor.feature_maps(crops := walk(0, frames=35))
    for some in (slice(1), slice(1, 3), slice(3, 10), slice(34, 35)):
        assert torch.equal(extractor.feature_maps(crops[some]), together[some])
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == cores


@pytest.mark.parametrize("pooling", ["max", "mean", "none"])
def test_serving_and_evaluation_take_the_halves_in_either_order(plain, pooling):
    crops, cycles = batched(TRACKLETS)
    together = plain.pooled(plain.per_frame(crops, WANTED), cycles, WANTED, pooling)
    apart = plain.blocks(TRACKLETS, WANTED, pooling)
    for name in WANTED:
        rows = np.concatenate([blocks[name] for blocks in apart])
        np.testing.assert_allclose(rows, together[name], atol=1e-5)


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
def test_cycles_of_equal_and_unequal_length_pool_alike(kind):
    frames = kind([[1.0, 6.0], [3.0, 2.0], [5.0, 4.0]])
    assert pool(frames, [[0, 1], [1, 2]], "max").tolist() == [[3, 6], [5, 4]]
    assert pool(frames, [[0, 1], [2]], "max").tolist() == [[3, 6], [5, 4]]
    assert pool(frames, [[0, 1], [1, 2]], "mean").tolist() == [[2, 4], [4, 3]]
    assert pool(frames, [[0, 1, 2], [1]], "mean").tolist() == [[3, 4], [3, 2]]
    assert pool(frames, [[2, 1], [0, 1]], "none").tolist() == [[5, 4], [1, 6]]
