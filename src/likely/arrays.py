"""Names for the array types that every layer passes around."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Label: TypeAlias = Hashable
Seed: TypeAlias = int | np.random.Generator | None
