"""Names for the array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""(rows, columns, 3) in BGR order, as `cv2.imread` gives."""

Floats = NDArray[np.floating[Any]]
