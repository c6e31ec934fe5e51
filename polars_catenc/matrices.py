"""Names for NumPy's arrays, and linear algebra that is safe inside a running plan."""

from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from scipy.linalg import cho_factor, cho_solve

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]


def inverse(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix.

    `np.linalg.inv` and `solve` crash the process from 100 rows on: OpenBLAS' parallel LU needs
    more stack than Polars' threads have.
    """
    return np.asarray(cho_solve(cho_factor(matrix), np.eye(len(matrix))), np.float64)
