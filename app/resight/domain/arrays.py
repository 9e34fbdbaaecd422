"""Names for the arrays that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Crop = NDArray[np.uint8]
"""One picture of one person: [height, width, 3], RGB."""

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
