"""Giving back some of what fine-tuning made the trunk forget (Wortsman et al., CVPR 2022)."""

from itertools import islice

import torch
from torch import nn

from resight.descriptors.network.model import Network
from resight.descriptors.network.trunks import build_trunk
from resight.training.batches import Batches, Samples
from resight.training.presets import Recipe

BATCHES, PEOPLE = 10, 24


@torch.no_grad()
def soften(network: Network, tuned_share: float, samples: Samples, seed: int) -> None:
    """Blend the trunk with its pretrained weights, and measure every batch norm again."""
    pretrained = build_trunk(network.architecture, pretrained=True)[0]
    for tuned, original in zip(network.trunk.parameters(), pretrained.parameters(), strict=True):
        tuned.lerp_(original.to(tuned.device), 1 - tuned_share)
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None  # a plain mean over the batches
            layer.train()
    device = network.mean.device
    plain = Recipe(architecture=network.architecture, people_per_batch=PEOPLE)
    for batch in islice(Batches(samples, plain, [seed]), BATCHES):
        frames, histograms = (torch.from_numpy(one).to(device) for one in batch[1:])
        network.describe(network(frames), histograms)
    network.eval()
