"""The streaming plan that fills columns, from models that may not be fitted yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_catenc.errors import SchemaError, require_columns
from polars_catenc.imputation.leaves import matches
from polars_catenc.imputation.model import Model
from polars_catenc.imputation.sampling import present
from polars_catenc.plan.keys import mismatch
from polars_catenc.plan.source import Source

Models = Mapping[str, Model]


@dataclass(frozen=True)
class Task:
    """Which columns to fill from which."""

    references: Mapping[str, list[str]]
    """For each imputed column."""
    schema: Mapping[str, pl.DataType]
    """The types of all these columns in training."""

    def check(self, source: Source) -> None:
        require_columns(self.references, source.schema, "imputed column")
        require_columns(self.schema, source.schema, "reference")
        for name, trained in self.schema.items():
            if not (matches(trained, source.schema[name]) or source.is_all_null(name)):
                raise mismatch(name, trained, source.schema[name])


def fill(
    source: Source,
    task: Task,
    models: Callable[[], Models],
    in_place: bool,
    after: pl.LazyFrame | None = None,
) -> pl.LazyFrame:
    """`models` is first called once `after`, a query of one row, has run."""
    task.check(source)
    rows, waits = source.frame, []
    if after is not None:
        rows = rows.join(after, how="cross", maintain_order="left_right")
        waits = after.collect_schema().names()
    outputs = {name: source.column(name) for name in source.schema}
    for number, (name, references) in enumerate(task.references.items()):
        label = _label(source, name, task.schema[name])
        dtype = source.frame.select(label).collect_schema().dtypes()[0]
        inputs = pl.struct(label.alias("label"), *map(source.column, references), *waits)
        answer = inputs.map_batches(
            partial(_answer, models, name, len(references)),
            pl.Struct({"label": dtype, "probability": pl.Float64}),
            is_elementwise=True,
        )
        rows = rows.with_columns(answer.alias(f"answer {number}"))
        fields = pl.col(f"answer {number}").struct
        if in_place:
            outputs[name] = fields.field("label")
            continue
        for prefix, field in [
            ("predicted_feature", "label"),
            ("feature_probability", "probability"),
        ]:
            if (added := f"{prefix}_{name}") in outputs:
                raise SchemaError(
                    f"The output would have two columns named {added!r}. "
                    "Rename or drop the existing one, or pass in_place=True."
                )
            outputs[added] = fields.field(field)
    numbered = {f"output {i}": name for i, name in enumerate(outputs)}
    return rows.select(**dict(zip(numbered, outputs.values(), strict=True))).rename(numbered)


def _label(source: Source, name: str, trained: pl.DataType) -> pl.Expr:
    """The column in its own type, or in the trained type if its own says nothing."""
    given = source.schema[name]
    if given == pl.Null or not matches(trained, given):
        return pl.lit(None, trained)
    return present(source.column(name), given)


def _answer(models: Callable[[], Models], name: str, width: int, batch: pl.Series) -> pl.Series:
    columns = batch.struct.unnest()
    label, missing = columns["label"], columns["label"].is_null()
    references = columns[:, 1 : 1 + width].filter(missing) if width else pl.DataFrame()
    guesses = models()[name].predict(references, label.null_count())
    places = pl.select(pl.when(missing).then(missing.cum_sum() - 1)).to_series()
    return pl.DataFrame(
        {
            "label": _as_type(guesses["label"], label.dtype, name)
            .gather(places)
            .zip_with(missing, label),
            "probability": guesses["probability"].gather(places).fill_null(1.0),
        }
    ).to_struct()


def _as_type(labels: pl.Series, dtype: pl.DataType, name: str) -> pl.Series:
    return labels.cast(dtype)
