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
def soften(
    network: Network, recipe: Recipe, start: Network | None, samples: Samples, seed: int
) -> None:
    """Blend the trunk with its pretrained weights and its start's, and measure its norms again."""
    pretrained = build_trunk(network.architecture, pretrained=True)[0]
    blends = [(pretrained, 1 - recipe.tuned_share)]
    for other, share in blends + ([(start.trunk, recipe.start_share)] if start else []):
        for tuned, theirs in zip(network.trunk.parameters(), other.parameters(), strict=True):
            tuned.lerp_(theirs.to(tuned.device), share)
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
