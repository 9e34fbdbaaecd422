"""The loss that trains the trunk and both heads together."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from resight.descriptors.network.model import Network
from resight.training.batches import FRAMES_PER_PERSON

SMOOTHING = 0.1
TEMPERATURE = 0.05
FUSION_WEIGHT = 0.5


class Objective(nn.Module):
    """Holds what training needs and serving does not: the fusion classifier and the centroids."""

    centroids: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        people = network.classifier.out_features
        self.register_buffer("centroids", torch.zeros(people, network.head.width))
        self.fusion_classifier = None
        if fusion := network.architecture.fusion:
            self.fusion_classifier = nn.Sequential(
                nn.ReLU(), nn.Dropout(0.5), nn.Linear(fusion.width, people, bias=False)
            )

    def forward(self, frames: Tensor, histograms: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss, and for each frame whether it was misclassified."""
        count, groups = len(frames), (-1, FRAMES_PER_PERSON)
        maps = self.network(frames)
        # Each person's frames also count once as a pooled cycle, at no cost in the trunk.
        maps = torch.cat([maps, maps.unflatten(0, groups).amax(1)])
        histograms = torch.cat([histograms, histograms.unflatten(0, groups).mean(1)])
        labels = torch.cat([people, people[::FRAMES_PER_PERSON]])
        layers = self.network.describe(maps, histograms)

        logits = layers["logits"]
        loss = functional.cross_entropy(logits, labels, label_smoothing=SMOOTHING)
        descriptors = layers[self.network.head.descriptor_layer][:count].float()
        descriptors = functional.normalize(descriptors)
        loss += batch_hard_triplet(descriptors, people) + self._centroid_loss(descriptors, people)
        if self.fusion_classifier is not None:
            fused = self.fusion_classifier(layers["fusion"])
            loss += FUSION_WEIGHT * functional.cross_entropy(
                fused, labels, label_smoothing=SMOOTHING
            )
            logits = logits + fused
        return loss, logits[:count].argmax(1) != people

    def _centroid_loss(self, descriptors: Tensor, people: Tensor) -> Tensor:
        """Contrast each frame with every person's running mean, which a small batch cannot."""
        own = people[::FRAMES_PER_PERSON]
        means = descriptors.detach().unflatten(0, (-1, FRAMES_PER_PERSON)).mean(1)
        updated = functional.normalize(self.centroids[own] + functional.normalize(means))
        centroids = self.centroids.clone()
        unseen = ~centroids[own].any(1, keepdim=True)
        centroids[own] = torch.where(unseen, updated, centroids[own])
        self.centroids[own] = updated
        return functional.cross_entropy(descriptors @ centroids.T / TEMPERATURE, people)


def batch_hard_triplet(descriptors: Tensor, people: Tensor) -> Tensor:
    """Soft-margin loss on each unit vector's least alike positive and most alike negative."""
    cosines = descriptors @ descriptors.T
    same = people[:, None] == people[None]
    positive = cosines.masked_fill(~same, 2).amin(1)
    negative = cosines.masked_fill(same, -2).amax(1)
    return functional.softplus(8 * (negative - positive)).mean()
