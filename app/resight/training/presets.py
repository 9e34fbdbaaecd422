"""The networks that `resight train` knows by name, and how fast each should learn."""

from pydantic import Field

from resight.bundles.architecture import Architecture, Fusion, Strict
from resight.domain.errors import InvalidInputError

NARROW_FUSION = Fusion(trunk_buffer=1024, elf_buffer=256, width=768)
"""The paper's 4,096-wide layers hold over 80 million weights; these hold 4 million."""


class Recipe(Strict):
    architecture: Architecture
    trunk_rate: float = 1e-4
    head_rate: float = 2e-3
    people_per_batch: int = 12
    augmentation: float = 1.0
    hard_pass: float = 0.04
    """The share of the budget, at its end, that is spent on misclassified samples."""
    tuned_share: float = Field(default=1.0, exclude=True)
    """How much of the final trunk is the tuned one rather than the pretrained. It is applied after
    the last checkpoint, which therefore does not record it."""
    start_share: float = Field(default=0.0, exclude=True)
    """How much of the final trunk is then that of the bundle which the run started from."""


_DINOV2 = Architecture(trunk="dinov2-small", height=126, width=56, fusion=NARROW_FUSION)

PRESETS = {
    "dinov2-small": Recipe(architecture=_DINOV2, tuned_share=0.65),
    "dinov2-small-hard": Recipe(
        architecture=_DINOV2, augmentation=1.7, tuned_share=0.8, start_share=0.5
    ),
    # The papers start these two from ImageNet weights that are not published in a safe format,
    # so they start from none, at a rate to suit.
    "vgg-m": Recipe(
        architecture=Architecture(trunk="vgg-m", height=128, width=64, fc_width=4096),
        trunk_rate=5e-4,
        head_rate=5e-4,
    ),
    "alexnet-ffn": Recipe(
        architecture=Architecture(
            trunk="alexnet",
            height=224,
            width=224,
            fc_width=4096,
            fusion=Fusion(trunk_buffer=4096, elf_buffer=4096, width=4096),
        ),
        trunk_rate=3e-4,
        head_rate=3e-4,
    ),
}


def recipe_for(preset: str) -> Recipe:
    if preset in PRESETS:
        return PRESETS[preset]
    if preset.startswith("timm:") and preset != "timm:":
        architecture = Architecture(trunk=preset, height=128, width=64, fusion=NARROW_FUSION)
        return Recipe(architecture=architecture, trunk_rate=3e-4)
    detail = f"no preset is named {preset!r}: use {', '.join(PRESETS)} or timm:NAME"
    raise InvalidInputError("unknown_preset", detail)
