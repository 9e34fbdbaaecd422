"""A learned metric as one linear map, which is all that a gallery or a bundle stores of it."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from safetensors.numpy import load, save

from resight.domain.arrays import Doubles, Floats, Ints

FEW_ROWS = 16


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
        vectors = vectors.astype(np.float32, copy=False)
        few = (
            vectors.ndim == 2 and len(vectors) <= FEW_ROWS and vectors.shape[1] == len(self.matrix)
        )
        embeddings = (_product if few else np.matmul)(vectors, self.matrix) - self.offset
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


@njit(nogil=True, cache=True, fastmath={"contract"})
def _product(vectors: Floats, matrix: Floats) -> Floats:
    """Most of LOMO is zeros, so most of the matrix need not be read. And BLAS's threads would
    wait for each other on cores that the worker is using."""
    product = np.zeros((len(vectors), matrix.shape[1]), np.float32)
    for d in range(len(matrix)):
        for row in range(len(vectors)):
            value = vectors[row, d]
            if value != 0:
                for column in range(matrix.shape[1]):
                    product[row, column] += value * matrix[d, column]
    return product
