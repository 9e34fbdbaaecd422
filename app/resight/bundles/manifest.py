"""manifest.json: everything about a bundle except its tensors."""

import hashlib
import json
from typing import Annotated, Any, Literal

from pydantic import Field

from resight.bundles.architecture import Architecture, Strict

Block = Literal["trunk", "ffn", "lomo", "elf16"]
NetworkDescriptor = Literal["walking-cycle", "ffn-lomo"]
FileName = Annotated[str, Field(pattern=r"^[\w-]+\.(safetensors|onnx)$")]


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
    people_hashes: list[str] = Field(default_factory=list)
    """Of everyone in the training split, so that evaluation can refuse to score them."""
    earlier: "Training | None" = None
    """The run whose weights this one started from. Its data's terms hold for these too."""


class Manifest(Strict):
    format: Literal[1] = 1
    name: str
    architecture: Architecture
    descriptors: dict[NetworkDescriptor, dict[Block, float]]
    """Each descriptor joins these unit-length blocks, in this order and with these weights."""
    default_descriptor: NetworkDescriptor = "walking-cycle"
    files: dict[FileName, Checksum]
    training: Training | None = None
    """A network that was trained elsewhere has none."""

    @property
    def id(self) -> str:
        return f"{self.name}@{self.content_hash}"

    @property
    def content_hash(self) -> str:
        extractors = [self.extractor_hash(descriptor) for descriptor in self.descriptors]
        checksums = {name: checksum.sha256 for name, checksum in self.files.items()}
        return _hash([self.name, self.default_descriptor, extractors, checksums])

    @property
    def network_hash(self) -> str:
        weights = [self.files[name].sha256 for name in self.architecture.weight_files]
        return _hash([self.architecture.model_dump(exclude_defaults=True), weights])

    def extractor_hash(self, descriptor: NetworkDescriptor) -> str:
        """Changes whenever this descriptor's values would."""
        return _hash([self.network_hash, list(self.descriptors[descriptor].items())])


def _hash(parts: list[object]) -> str:
    """Galleries store these, so neither a new field nor a library's JSON style may move them."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
