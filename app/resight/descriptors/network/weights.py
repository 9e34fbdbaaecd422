"""A network's weights, to and from a bundle's safetensors files."""

from safetensors.torch import load, save

from resight.bundles.bundle import Bundle
from resight.descriptors.network.model import Network
from resight.descriptors.network.wrapped import onnx_trunk
from resight.domain.errors import InvalidInputError


def weight_files(network: Network) -> dict[str, bytes]:
    """Matrices are stored as float16. Vectors are small, and variances need the range."""
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    trunk = {name: tensor for name, tensor in tensors.items() if name.startswith("trunk.")}
    heads = {name: tensor for name, tensor in tensors.items() if name not in trunk}
    return dict(zip(network.architecture.weight_files, (save(trunk), save(heads)), strict=True))


def load_network(bundle: Bundle) -> Network:
    architecture, training = bundle.manifest.architecture, bundle.manifest.training
    if architecture.trunk == "onnx":
        (name,) = architecture.weight_files
        return Network(
            architecture, 1, trunk=onnx_trunk(name, bundle.read(name), architecture)
        ).eval()
    network = Network(architecture, training.people if training else 1)
    tensors = {
        key: value
        for name in architecture.weight_files
        for key, value in load(bundle.read(name)).items()
    }
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        detail = f"the weights in {bundle.folder} do not fit its manifest: {error}"
        raise InvalidInputError("bad_bundle", detail) from None
    return network.eval()
