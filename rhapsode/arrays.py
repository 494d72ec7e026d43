"""Names for the two kinds of array that models work with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # float32 unless a comment says otherwise.
Ids = NDArray[np.integer[Any]]
