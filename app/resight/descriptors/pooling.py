"""Frames to cycles, for NumPy's arrays and torch's tensors alike."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal, TypeVar, cast

import numpy as np

from resight.bundles.manifest import Block
from resight.domain.arrays import Floats

Pooling = Literal["max", "mean", "none"]
Blocks = dict[Block, Floats]
"""Each is [cycles, its dimensions], with rows of length 1."""
PerFrame = dict[Block, Any]
"""What is pooled, each [frames, ...]: the trunk's maps as a tensor, and the rest as arrays."""
Values = TypeVar("Values")


def pool(per_frame: Values, cycles: Sequence[list[int]], pooling: Pooling) -> Values:
    """Reduce [frames, ...] to [cycles, ...]. `none` takes each cycle's first frame."""
    values: Any = per_frame
    lengths = set(map(len, cycles))
    if pooling == "none" or lengths == {1}:
        return cast(Values, values[[cycle[0] for cycle in cycles]])
    library = np if isinstance(values, np.ndarray) else import_module("torch")
    reduce = library.amax if pooling == "max" else library.mean
    if len(lengths) == 1:  # a GPU then runs two kernels in all, not two for each cycle
        return cast(Values, reduce(values[np.array(cycles)], 1))
    return cast(Values, library.stack([reduce(values[cycle], 0) for cycle in cycles]))
