"""The streaming plan that fills columns, from models that may not be fitted yet."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_catenc.errors import SchemaError, checked, require_columns
from polars_catenc.imputation.leaves import matches
from polars_catenc.imputation.model import Model
from polars_catenc.imputation.sampling import present
from polars_catenc.keys import convert, mismatch
from polars_catenc.sources import Source

Models = Mapping[str, Model]

_ADDED = {"predicted_feature": "label", "feature_probability": "probability"}


@dataclass(frozen=True)
class Task:
    """Which columns to fill from which."""

    references: Mapping[str, list[str]]
    """For each imputed column."""
    schema: Mapping[str, pl.DataType]
    """The types of all these columns in training."""


def fill(
    source: Source,
    task: Task,
    models: Callable[[], Models],
    in_place: bool,
    after: pl.LazyFrame | None = None,
) -> pl.LazyFrame:
    """`models` is first called once `after`, a query of one row, has run."""
    require_columns(task.references, source.schema, "imputed column")
    require_columns(task.schema, source.schema, "reference")
    columns = {name: _column(source, name, trained) for name, trained in task.schema.items()}
    rows, waits = source.frame, []
    if after is not None:
        rows = rows.join(after, how="cross", maintain_order="left_right")
        waits = after.collect_schema().names()
    answers: dict[str, pl.Expr] = {}
    outputs = {name: source.column(name) for name in source.schema}
    for name, references in task.references.items():
        dtype = source.frame.select(columns[name]).collect_schema().dtypes()[0]
        inputs = pl.struct(present(columns[name], dtype), *(columns[r] for r in references), *waits)
        answer = f"answer {len(answers)}"
        answers[answer] = inputs.map_batches(
            partial(_answer, models, name, len(references)),
            pl.Struct({"label": dtype, "probability": pl.Float64}),
            is_elementwise=True,
        )
        if in_place:
            outputs[name] = pl.col(answer).struct.field("label")
            continue
        for prefix, field in _ADDED.items():
            if (added := f"{prefix}_{name}") in outputs:
                raise SchemaError(
                    f"The output would have two columns named {added!r}. "
                    "Rename or drop the existing one, or pass in_place=True."
                )
            outputs[added] = pl.col(answer).struct.field(field)
    # By way of neutral names, since a user's may look like a pattern.
    names = {f"output {i}": name for i, name in enumerate(outputs)}
    selected = dict(zip(names, outputs.values(), strict=True))
    return rows.with_columns(**answers).select(**selected).rename(names)


def _column(source: Source, name: str, trained: pl.DataType) -> pl.Expr:
    """The column in its own type, or in the trained type if it holds nothing but nulls."""
    column, given = source.column(name), source.schema[name]
    if given != pl.Null and matches(trained, given):
        return column
    # A CSV scan reads an empty column as text, and only its rows can show that it is empty.
    may_be_empty = given == pl.String and isinstance(source.original, pl.LazyFrame)
    if not (may_be_empty or source.is_all_null(name)):
        raise mismatch(name, trained, given)
    message = str(mismatch(name, trained, given))
    return checked(pl.lit(None, trained), column.is_not_null(), message).alias(
        column.meta.output_name()
    )


def _answer(models: Callable[[], Models], name: str, width: int, batch: pl.Series) -> pl.Series:
    """`batch` holds the column and its `width` references. Only its missing rows cost time."""
    columns = batch.struct.unnest()
    label = columns.to_series()
    missing = label.is_null()
    guesses = models()[name].predict(columns.filter(missing)[:, 1 : 1 + width], label.null_count())
    places = pl.select(pl.when(missing).then(missing.cum_sum() - 1)).to_series()
    guessed = _as_type(guesses["label"], label.dtype, name).gather(places)
    probability = guesses["probability"].gather(places).fill_null(1.0)
    return pl.DataFrame(
        {"label": guessed.zip_with(missing, label), "probability": probability}
    ).to_struct()


def _as_type(labels: pl.Series, dtype: pl.DataType, name: str) -> pl.Series:
    """The same values in another type. A plain cast would turn 1.5 into 1."""
    if labels.dtype == dtype:
        return labels
    with suppress(pl.exceptions.PolarsError):
        held = pl.select(convert(pl.lit(labels), labels.dtype, dtype)).to_series()
        if held.null_count() == labels.null_count():
            return held
    raise SchemaError(
        f"The column {name!r} is {dtype} here, which cannot hold the values predicted for it. "
        f"Cast it to {labels.dtype}, its type in training."
    )
