from datetime import date
from typing import Any, Self

import numpy as np

from polars_catenc.estimators.base import TableTransformer
from polars_catenc.estimators.conversion import AS_TEXT, as_table, categorical_columns, is_pandas
from polars_catenc.imputation import fit_imputer
from polars_catenc.keys import Columns


class CategoricalImputer(TableTransformer):
    """Predict the missing values of categorical columns from clusters of similar rows.

    Each imputed column gains `predicted_feature_<column>` and `feature_probability_<column>`.

    Parameters
    ----------
    feature
        A name, a list or a selector. By default the text and categorical columns, or all if X has
        none. An array's are named `x0`, `x1` and so on.
    reference_features
        The columns to judge similarity by. By default, all the others.
    in_place
        Fill the columns themselves, and add none.
    seed
        Fixes the sample and the clusters.

    Attributes
    ----------
    imputer_
        The `FittedImputer`, which can be saved without pickle.

    Examples
    --------
    >>> X = pl.DataFrame({"zip": [10, 10, 20], "city": ["Rome", None, "Oslo"]})
    >>> CategoricalImputer("city").fit_transform(X)[1].tolist()
    [10, None, 'Rome', 1.0]
    """

    def __init__(
        self,
        feature: Columns = None,
        reference_features: Columns = None,
        *,
        in_place: bool = False,
        seed: int = 0,
    ) -> None:
        self.feature = feature
        self.reference_features = reference_features
        self.in_place = in_place
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from X alone: `y` is ignored, so that no label reaches the features."""
        table = as_table(X)
        frame, columns = self._read_training(table), self.feature
        if columns is None:
            columns = categorical_columns(table, frame) or frame.columns
        imputer = fit_imputer(frame, columns, reference=self.reference_features, seed=self.seed)
        plan = imputer.transform(frame.lazy(), in_place=self.in_place)
        self._names_out = plan.collect_schema().names()
        filled = imputer.references if self.in_place else ()
        self._untouched = [name for name in frame.columns if name not in filled]
        self.imputer_ = imputer
        return self

    def transform(self, X: Any) -> Any:
        frame = self._read_new(X)
        output = self._publish(self.imputer_.transform(frame, in_place=self.in_place), X)
        if is_pandas(output) and is_pandas(X):
            for name in set(self.imputer_.references) & set(X.columns):
                filled = name if self.in_place else f"predicted_feature_{name}"
                output[filled] = _keep_type(output[filled], X[name])
        return output

    def _rename(self, output: str, renamed: dict[str, str]) -> str:
        column = output.rpartition("_")[2]
        return output.removesuffix(column) + renamed[column]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "imputer_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _keep_type(filled: Any, original: Any) -> Any:
    """Dates and pandas' own types stay, and a category gains any label that it lacked."""
    if isinstance(original.dtype, np.dtype):
        dates = type(next(iter(original.dropna()), None)) is date
        return filled.dt.date if dates else filled
    if original.dtype.name != "category":
        return filled.astype(original.dtype) if original.count() else filled
    categories = original.cat.categories
    if categories.dtype.name.startswith(AS_TEXT):
        by_text = dict(zip(categories.astype("string"), categories, strict=True))
        filled = filled.map(lambda text: by_text.get(text, text))
    lacking = filled[~filled.isin(categories)].unique()
    return filled.astype(original.cat.add_categories(sorted(lacking)).dtype)
