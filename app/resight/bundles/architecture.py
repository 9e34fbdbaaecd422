"""What a network is made of: enough to rebuild it before its weights are loaded."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Fusion(Strict):
    """Widths of the Feature Fusion Net's layers, and the histograms that it takes."""

    trunk_buffer: int = Field(gt=0)
    elf_buffer: int = Field(gt=0)
    width: int = Field(gt=0)
    elf: Literal["released", "paper"] = "released"


class Architecture(Strict):
    trunk: str = Field(pattern=r"^(dinov2-small|vgg-m|alexnet|onnx|timm:.+)$")
    height: int = Field(gt=0)
    width: int = Field(gt=0)
    colour_order: Literal["RGB", "BGR"] = "RGB"
    """What the trunk takes. `mean` and `std` are for red, green and blue either way."""
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    fc_width: int | None = Field(default=None, gt=0)
    """Width of FC6 and FC7. Without it, the head averages body parts and has no such layers."""
    fusion: Fusion | None = None

    @property
    def weight_files(self) -> tuple[str, ...]:
        return (
            ("network.onnx",)
            if self.trunk == "onnx"
            else ("trunk.safetensors", "heads.safetensors")
        )
