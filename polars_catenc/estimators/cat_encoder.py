from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from polars_catenc.encoders import Target
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import as_encoders
from polars_catenc.errors import CatencError, SchemaError, require_columns
from polars_catenc.estimators.conversion import (
    as_table,
    is_pandas,
    subset,
    to_array,
    to_frame,
    to_pandas,
)
from polars_catenc.estimators.encoding import EncodingTransformer
from polars_catenc.estimators.folding import Job, read_folds
from polars_catenc.estimators.labels import TargetType
from polars_catenc.estimators.rows import Rows
from polars_catenc.estimators.sparse import to_sparse
from polars_catenc.schemes import Scheme


class CatEncoder(EncodingTransformer):
    """Any of our encoders: `fit_transform` cross-fits, and `transform` is for new rows.

    Other columns pass through, except a fold, group or time column that `folds` names.

    Parameters
    ----------
    encoders
        An encoder or a list of them, by default `Target()`. One that names no columns takes the
        text and categorical ones, or all if X has none. An array's are named `x0`, `x1` and so on.
    folds
        As in `encode`, or a scikit-learn splitter. "auto" is five folds, and `Ordered()` for
        CatBoost.
    seed, positive, classes
        As in `encode`.
    target_type
        Whether numbers are "continuous" and averaged, or "multiclass". Under "auto" they are
        classes if they are all the integers from 0 to k − 1, for k from 3 to 20.
    sparse_output
        Return a CSR matrix, which suits the indicators of `OneHot` and `Hash`.

    Attributes
    ----------
    encoder_
        The `FittedEncoder`, which can be saved, shown as tables or turned into SQL.

    Examples
    --------
    >>> X = pl.DataFrame({"city": ["Rome", "Rome", "Oslo", "Oslo"], "age": [30, 40, 50, 60]})
    >>> encoder = CatEncoder(catenc.MEstimate(m=2)).fit(X, [1, 1, 0, 1])
    >>> encoder.transform(pl.DataFrame({"age": [20, 25], "city": ["Rome", "Lima"]})).tolist()
    [[0.875, 20.0], [0.75, 25.0]]
    """

    def __init__(
        self,
        encoders: Encoder | Iterable[Encoder] | None = None,
        *,
        folds: Any = "auto",
        seed: int = 0,
        positive: Any = None,
        classes: Sequence[Any] | None = None,
        target_type: TargetType = "auto",
        sparse_output: bool = False,
    ) -> None:
        self.encoders = encoders
        self.folds = folds
        self.seed = seed
        self.positive = positive
        self.classes = classes
        self.target_type = target_type
        self.sparse_output = sparse_output

    def inverse_transform(self, X: Any) -> Any:
        """The levels behind a coding's columns, as `FittedEncoder.inverse_transform` gives them.

        A frame gives a frame of its kind, and anything else an array.
        """
        check_is_fitted(self)
        table, names = as_table(X.toarray() if issparse(X) else X), self._names_out
        if table.shape[1] != len(names):
            raise SchemaError(f"X has {table.shape[1]} columns, but transform gives {len(names)}.")
        if not isinstance(table, np.ndarray) and all(isinstance(c, str) for c in table.columns):
            require_columns(names, list(table.columns), "column")
            names = list(table.columns)
        restored = self.encoder_.inverse_transform(to_frame(table, names))
        restored = subset(restored, [name for name in self._names_in if name in restored])
        if is_pandas(table):
            untouched = {name: table[name] for name in self._untouched if name in table}
            return to_pandas(restored, table, untouched)
        return restored if isinstance(table, pl.DataFrame) else to_array(restored)

    def _publish(self, frame: pl.DataFrame, X: Any) -> Any:
        if self.sparse_output and self._container != "default":
            raise CatencError(
                f"sparse_output gives a matrix, but set_output asks for {self._container}. "
                "Use set_output(transform='default'), or sparse_output=False."
            )
        return to_sparse(frame) if self.sparse_output else super()._publish(frame, X)

    def set_params(self, **params: Any) -> Self:
        """Also takes `encoders__<option>`, for each encoder with that option, as in a search."""
        nested = {n: params.pop(n) for n in list(params) if n.startswith("encoders__")}
        super().set_params(**params)
        for name, value in nested.items():
            self.encoders = _with_option(self._encoders, name.removeprefix("encoders__"), value)
        return self

    @property
    def _encoders(self) -> Sequence[Encoder]:
        return as_encoders(Target() if self.encoders is None else self.encoders)

    @property
    def _splitters(self) -> Sequence[Any]:
        return [self.folds]

    def _folds(self, rows: Rows) -> Scheme | None:
        return read_folds(self.folds, rows)

    def _job(self, rows: Rows, features: list[str], categorical: list[str]) -> Job:
        others = sorted({*features} - {*categorical}) if categorical else []
        encoders = [
            encoder.by_default(categorical or features, others) for encoder in self._encoders
        ]
        return Job(encoders, self.seed, self.positive, self.classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        listed = self.encoders if isinstance(self.encoders, Sequence) else [self.encoders]
        tags.target_tags.required = not all(
            isinstance(e, Encoder) and not e.supervised for e in listed
        )
        return tags


def _with_option(encoders: Sequence[Encoder], option: str, value: Any) -> list[Encoder]:
    def takes(encoder: Encoder) -> bool:
        return any(field.name == option for field in fields(encoder))

    if not any(map(takes, encoders)):
        raise CatencError(f"Invalid parameter {option!r}: none of {list(encoders)} takes it.")
    return [replace(e, **{option: value}) if takes(e) else e for e in encoders]
