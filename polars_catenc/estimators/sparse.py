"""A frame of mostly zeros as a sparse matrix."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn import get_config

from polars_catenc.errors import SchemaError


def to_sparse(frame: pl.DataFrame) -> Any:
    """CSR, made column by column, so that the zeros are never held as floats. Null is NaN."""
    rows, values = [np.empty(0, np.uint32)], [np.empty(0)]
    for column in frame:
        if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
            raise SchemaError(
                f"The column {column.name!r} is {column.dtype}, which sparse output cannot hold. "
                "Encode it, or drop it."
            )
        rows.append(column.cast(pl.Float64).ne_missing(0).arg_true().to_numpy())
        values.append(column.gather(rows[-1]).cast(pl.Float64).to_numpy())
    ends = np.cumsum([*map(len, rows)])
    # Many of scikit-learn's models take only 32-bit indices.
    index = sparse.get_index_dtype(maxval=max(ends[-1], *frame.shape))
    parts = np.concatenate(values), np.concatenate(rows).astype(index), ends.astype(index)
    kind = sparse.csc_array if get_config()["sparse_interface"] == "sparray" else sparse.csc_matrix
    return kind(parts, shape=frame.shape).tocsr()
