"""Making a bundle of a network that was trained elsewhere."""

from pathlib import Path

import numpy as np

from resight.bundles.architecture import Architecture
from resight.bundles.bundle import Bundle, require_vacant, write_bundle
from resight.bundles.manifest import Checksum, Manifest, projection_file
from resight.descriptors.network.wrapped import onnx_trunk
from resight.domain import limits
from resight.domain.errors import InvalidInputError
from resight.matching.projection import Projection


def wrap(network: Path, architecture: Architecture, folder: Path) -> Bundle:
    """Its embeddings are compared by angle, as such networks are trained to be, until `/adapt`."""
    require_vacant(folder)
    content = network.read_bytes()
    width = onnx_trunk(network.name, content, architecture)[1].channels
    if width > limits.DIMENSIONS:
        detail = f"{network.name}: its first output has {width:,} values, too many for an embedding"
        raise InvalidInputError("bad_network", detail)
    identity = Projection(np.eye(width, dtype=np.float32), np.zeros(width, np.float32), True)
    files = {
        architecture.weight_files[0]: content,
        projection_file("walking-cycle"): identity.to_bytes(np.float16),
    }
    manifest = Manifest(
        name=folder.name,
        architecture=architecture,
        descriptors={"walking-cycle": {"trunk": 1.0}},
        files={name: Checksum.of(data) for name, data in files.items()},
    )
    return write_bundle(folder, manifest, files)
