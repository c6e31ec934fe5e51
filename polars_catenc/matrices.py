"""Linear algebra that is safe inside a running plan."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve


def inverse(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """The inverse of a positive definite matrix.

    `np.linalg.inv` and `solve` crash the process from 100 rows on: OpenBLAS' parallel LU needs
    more stack than Polars' threads have.
    """
    return np.asarray(cho_solve(cho_factor(matrix), np.eye(len(matrix))), np.float64)
