"""manifest.json: everything about a bundle except its tensors."""

import hashlib
from typing import Any, Literal

from pydantic import Field

from resight.bundles.architecture import Architecture, Strict

Block = Literal["trunk", "ffn", "lomo", "elf16"]
NetworkDescriptor = Literal["walking-cycle", "ffn-lomo"]
WEIGHT_FILES = ("trunk.safetensors", "heads.safetensors")


def projection_file(descriptor: str) -> str:
    return f"{descriptor}.safetensors"


class Checksum(Strict):
    size: int
    sha256: str

    @classmethod
    def of(cls, content: bytes) -> "Checksum":
        return cls(size=len(content), sha256=hashlib.sha256(content).hexdigest())


class Training(Strict):
    """Where the weights came from."""

    command: str
    dataset: str
    terms: str
    people: int
    minutes: float
    steps: int
    hard_sample_steps: int
    images_seen: int
    held_out: dict[str, Any] = Field(default_factory=dict)


class Manifest(Strict):
    format: Literal[1] = 1
    name: str
    architecture: Architecture
    descriptors: dict[NetworkDescriptor, dict[Block, float]]
    """Each descriptor joins these unit-length blocks, in this order and with these weights."""
    default_descriptor: NetworkDescriptor = "walking-cycle"
    files: dict[str, Checksum]
    training: Training

    def extractor_hash(self, descriptor: NetworkDescriptor) -> str:
        """Changes whenever this descriptor's values would."""
        weights = [self.files[name].sha256 for name in WEIGHT_FILES]
        parts = (self.architecture.model_dump_json(), weights, self.descriptors[descriptor])
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
