"""Names for the arrays that the imputer's steps hand to each other."""

from typing import Any

import numpy as np
from scipy import sparse

from polars_catenc.matrices import Integers

type Matrix = "sparse.csr_array[Any, tuple[int, int]]"

UNLABELLED = -1


def tally(rows: Integers, columns: Integers, shape: tuple[int, int]) -> Matrix:
    """How often each (row, column) occurs."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
