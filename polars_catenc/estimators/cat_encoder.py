from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, Self

from polars_catenc.encoders import Target
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import as_encoders
from polars_catenc.errors import CatencError
from polars_catenc.estimators.encoding import EncodingTransformer
from polars_catenc.estimators.folding import Job, read_folds
from polars_catenc.estimators.rows import Rows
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
        As in `encode`. Integer labels are averaged unless `classes` lists them.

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
    ) -> None:
        self.encoders = encoders
        self.folds = folds
        self.seed = seed
        self.positive = positive
        self.classes = classes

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

    def _folds(self, rows: Rows) -> Scheme | None:
        return read_folds(self.folds, rows)

    def _job(self, rows: Rows, features: list[str], categorical: list[str]) -> Job:
        encoders = [
            replace(encoder, columns=categorical or features)
            if encoder.columns is None
            else encoder
            for encoder in self._encoders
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
