"""DINOv2-small (Oquab et al., 2023) in plain torch, so that serving needs no model library."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

REPOSITORY = "facebook/dinov2-small"
PATCH, CHANNELS, HEADS, DEPTH = 14, 384, 6, 12
FROZEN_BLOCKS = 2
"""The embeddings and these first blocks keep their pretrained weights, which shortens a step."""


class Attention(nn.Module):
    def forward(self, qkv: Tensor) -> Tensor:
        """Map [images, tokens, queries, keys and values side by side] to [..., CHANNELS]."""
        heads = qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(*heads.unbind()).transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(CHANNELS, eps=1e-6)
        self.qkv = nn.Linear(CHANNELS, 3 * CHANNELS)
        self.attention: nn.Module = Attention()
        self.mix = nn.Linear(CHANNELS, CHANNELS)
        self.scale1 = nn.Parameter(torch.ones(CHANNELS))
        self.norm2 = nn.LayerNorm(CHANNELS, eps=1e-6)
        self.fc1 = nn.Linear(CHANNELS, 4 * CHANNELS)
        self.activation: nn.Module = nn.GELU()
        self.fc2 = nn.Linear(4 * CHANNELS, CHANNELS)
        self.scale2 = nn.Parameter(torch.ones(CHANNELS))

    def forward(self, tokens: Tensor) -> Tensor:
        attended = self.attention(self.qkv(self.norm1(tokens)))
        tokens = tokens + _scaled(self.mix, self.scale1, attended)
        hidden = self.activation(self.fc1(self.norm2(tokens)))
        return tokens + _scaled(self.fc2, self.scale2, hidden)


def _scaled(layer: nn.Linear, scale: Tensor, inputs: Tensor) -> Tensor:
    """LayerScale applied to the weights, where an exported graph folds it away."""
    return functional.linear(inputs, layer.weight * scale[:, None], layer.bias * scale)


class Dinov2(nn.Module):
    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.grid = (height // PATCH, width // PATCH)
        self.patches = nn.Conv2d(3, CHANNELS, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, CHANNELS))
        self.positions = nn.Parameter(torch.zeros(1, math.prod(self.grid), CHANNELS))
        self.blocks = nn.Sequential(*(Block() for _ in range(DEPTH)))
        self.norm = nn.LayerNorm(CHANNELS, eps=1e-6)
        frozen = nn.ModuleList([self.patches, self.blocks[:FROZEN_BLOCKS]])
        for parameter in (self.class_token, self.positions, *frozen.parameters()):
            parameter.requires_grad = False

    def forward(self, images: Tensor) -> Tensor:
        """Return [images, 1 + rows x columns, channels], the class token first."""
        tokens = self.patches(images).flatten(2).transpose(1, 2) + self.positions
        tokens = torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], 1)
        maps: Tensor = self.norm(self.blocks(tokens))
        return maps

    def load_published(self, published: dict[str, Tensor]) -> None:
        """Take the weights of REPOSITORY, with its square position grid resampled to ours."""
        first, grid = published["embeddings.position_embeddings"].tensor_split([1], dim=1)
        side = math.isqrt(grid.shape[1])
        square = grid.transpose(1, 2).unflatten(2, (side, side))
        resampled = functional.interpolate(square, self.grid, mode="bicubic")
        weights = {
            "class_token": published["embeddings.cls_token"] + first,
            "positions": resampled.flatten(2).transpose(1, 2),
        }
        sources = {"patches": ["embeddings.patch_embeddings.projection"], "norm": ["layernorm"]}
        for index in range(DEPTH):
            ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
            for n in (1, 2):
                weights[f"{ours}.scale{n}"] = published[f"{theirs}.layer_scale{n}.lambda1"]
                sources[f"{ours}.norm{n}"] = [f"{theirs}.norm{n}"]
                sources[f"{ours}.fc{n}"] = [f"{theirs}.mlp.fc{n}"]
            sources[f"{ours}.mix"] = [f"{theirs}.attention.output.dense"]
            sources[f"{ours}.qkv"] = [
                f"{theirs}.attention.attention.{part}" for part in ("query", "key", "value")
            ]
        for name, parts in sources.items():
            for kind in ("weight", "bias"):
                weights[f"{name}.{kind}"] = torch.cat([published[f"{p}.{kind}"] for p in parts])
        self.load_state_dict(weights)
