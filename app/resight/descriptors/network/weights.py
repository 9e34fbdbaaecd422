"""A network's weights, to and from a bundle's safetensors files."""

from safetensors.torch import load, save

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import WEIGHT_FILES
from resight.descriptors.network.model import Network
from resight.domain.errors import InvalidInputError


def weight_files(network: Network) -> dict[str, bytes]:
    """Matrices are stored as float16. Vectors are small, and variances need the range."""
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    trunk = {name: tensor for name, tensor in tensors.items() if name.startswith("trunk.")}
    heads = {name: tensor for name, tensor in tensors.items() if name not in trunk}
    return dict(zip(WEIGHT_FILES, (save(trunk), save(heads)), strict=True))


def load_network(bundle: Bundle) -> Network:
    network = Network(bundle.manifest.architecture, bundle.manifest.training.people)
    tensors = {
        key: value for name in WEIGHT_FILES for key, value in load(bundle.read(name)).items()
    }
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        detail = f"the weights in {bundle.folder} do not fit its manifest: {error}"
        raise InvalidInputError("bad_bundle", detail) from None
    return network.eval()
