"""The network with its blocks in 8 bits, a few frames to a core."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn

from resight.descriptors.network import dinov2
from resight.descriptors.network.model import Network
from resight.descriptors.runtimes import Runtime, torch_runtime
from resight.descriptors.vnni import layers
from resight.domain.arrays import Bytes

FRAMES_A_CORE = 16
"""The most in one pass. They share the cost of fetching the weights."""


def suits(network: Network) -> bool:
    """Without VNNI, sums of full 8-bit products saturate."""
    return isinstance(network.trunk, dinov2.Dinov2) and torch.cpu._is_vnni_supported()


def vnni_runtime(network: Network) -> Runtime:
    network, cores = copy.deepcopy(network).requires_grad_(False), torch.get_num_threads()
    trunk = network.trunk
    assert isinstance(trunk, dinov2.Dinov2)
    trunk.add_module("patches", layers.Patches(trunk.patches))
    blocks = (layers.Block(one) for one in trunk.blocks if isinstance(one, dinov2.Block))
    trunk.add_module("blocks", nn.Sequential(*blocks))
    one, threads = torch_runtime(network), _threads_of_one_core(cores)

    def run(frames: Bytes) -> Tensor:
        if len(frames) == 1:  # the caller's thread shares each product among the cores
            return one(frames)
        rounds = -(-len(frames) // (cores * FRAMES_A_CORE))
        shares = np.array_split(frames, min(len(frames), rounds * cores))
        return torch.from_numpy(np.concatenate([maps.numpy() for maps in threads.map(one, shares)]))

    return run


def pack_fusion_head(network: Network) -> None:
    """In place. The network can then no longer be trained or saved."""
    for parent in list(network.fusion.modules()) if network.fusion else ():
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                parent.add_module(name, layers.Linear(child))


def _threads_of_one_core(cores: int) -> ThreadPoolExecutor:
    threads, all_started = ThreadPoolExecutor(cores, "trunk"), threading.Barrier(cores)

    def confine(_: int) -> None:
        torch.get_num_threads()  # a thread takes the default once, at its first call
        torch.set_num_threads(1)
        all_started.wait()

    list(threads.map(confine, range(cores)))
    torch.set_num_threads(cores)  # each call also moved the default
    return threads
