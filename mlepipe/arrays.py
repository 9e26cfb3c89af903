"""The types of arrays in the mathematics."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = Floats | float  # one number for all rows or groups, or one for each
Interval: TypeAlias = tuple[Floats, Floats]
