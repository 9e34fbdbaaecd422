"""A learned metric as one linear map, which is all that a gallery or a bundle stores of it."""

from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load, save

from resight.domain.arrays import Doubles, Floats, Ints


def unit_length(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-12), np.float32)


@dataclass(frozen=True, eq=False)
class Projection:
    """x -> x @ matrix - offset, then, if `normalised`, scaled to length 1."""

    matrix: Floats
    """[descriptor dimensions, embedding dimensions]"""
    offset: Floats
    normalised: bool = False

    @classmethod
    def linear(cls, matrix: Doubles) -> "Projection":
        return cls(matrix.astype(np.float32), np.zeros(matrix.shape[1], np.float32))

    def transform(self, vectors: Floats, cameras: Ints | None = None) -> Floats:
        embeddings = vectors.astype(np.float32, copy=False) @ self.matrix - self.offset
        return unit_length(embeddings) if self.normalised else embeddings

    def then(self, second: "Projection") -> "Projection":
        """Fold two maps into one. The first must not be normalised."""
        offset = self.offset @ second.matrix + second.offset
        return Projection(self.matrix @ second.matrix, offset, second.normalised)

    def beside(self, other: "Projection") -> "Projection":
        """Both maps' outputs, joined, and not normalised."""
        return Projection(
            np.hstack([self.matrix, other.matrix]), np.hstack([self.offset, other.offset])
        )

    def to_bytes(self, precision: type[np.floating] = np.float32) -> bytes:
        parts = {
            "matrix": self.matrix.astype(precision),
            "offset": self.offset,
            "normalised": [self.normalised],
        }
        # safetensors writes an array's memory as it lies, whatever its strides.
        return save({name: np.ascontiguousarray(part) for name, part in parts.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Projection":
        parts = load(content)
        return cls(
            parts["matrix"].astype(np.float32, copy=False),
            parts["offset"],
            bool(parts["normalised"][0]),
        )
