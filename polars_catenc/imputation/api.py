"""The imputer's entry points."""

from functools import cache

import polars as pl

from polars_catenc.errors import CatencError, SchemaError, require_number
from polars_catenc.imputation.fitted import FittedImputer
from polars_catenc.imputation.model import Model, learn
from polars_catenc.imputation.plan import Task, fill
from polars_catenc.imputation.sampling import no_labels, samples
from polars_catenc.keys import Columns, select_columns
from polars_catenc.sources import Frame, Source


def impute(
    frame: Frame,
    columns: Columns = None,
    *,
    reference: Columns = None,
    in_place: bool = False,
    seed: int = 0,
    fit_on: pl.DataFrame | pl.LazyFrame | None = None,
) -> Frame:
    """Predict the missing values of categorical columns, from clusters of similar rows.

    Each column gains `predicted_feature_<column>`, in its own type, and
    `feature_probability_<column>`. A present value passes through with probability 1.

    For a LazyFrame the call reads no data. The first time that the plan runs, it fits NumPy
    models on a sample. It keeps the models, and streams the rows through them.

    Parameters
    ----------
    columns
        A name, a list or a selector. By default, every String, Categorical and Enum column.
    reference
        The columns to judge similarity by, of any type. By default all the others, or with
        `fit_on` all that both frames have. If a model will be trained on the result, leave its
        target out: `reference=pl.exclude("y")`.
    in_place
        Fill the columns themselves, and add none.
    seed
        Fixes the sample and the clusters.
    fit_on
        The rows to learn from, if not these. A column may then be all null here.

    Examples
    --------
    >>> frame = pl.LazyFrame({"x": [1, 0, 1], "y": [0, 1, 0], "c": ["a", "b", None]})
    >>> frame.catenc.impute("c").collect()
    shape: (3, 5)
    ┌─────┬─────┬──────┬─────────────────────┬───────────────────────┐
    │ x   ┆ y   ┆ c    ┆ predicted_feature_c ┆ feature_probability_c │
    │ --- ┆ --- ┆ ---  ┆ ---                 ┆ ---                   │
    │ i64 ┆ i64 ┆ str  ┆ str                 ┆ f64                   │
    ╞═════╪═════╪══════╪═════════════════════╪═══════════════════════╡
    │ 1   ┆ 0   ┆ a    ┆ a                   ┆ 1.0                   │
    │ 0   ┆ 1   ┆ b    ┆ b                   ┆ 1.0                   │
    │ 1   ┆ 0   ┆ null ┆ a                   ┆ 1.0                   │
    └─────┴─────┴──────┴─────────────────────┴───────────────────────┘
    """
    past = Source(training := frame if fit_on is None else fit_on)
    source = past.alongside(frame, training)
    if past is source and source.query.exhaustible:
        past.settle()
    task = _resolve(past, columns, reference, seed, source.schema)
    models = cache(lambda: _fit(past, task, seed))
    if isinstance(frame, pl.LazyFrame):
        fitted = pl.defer(
            lambda: pl.DataFrame({"models": [len(models())]}), schema={"models": pl.Int64}
        )
        # An aggregate keeps its one row when later steps use none of its columns. A scan does not.
        return fill(source, task, models, in_place, after=fitted.max())
    plan = fill(source, task, models, in_place)
    models()
    return source.like(frame, plan)


def fit_imputer(
    frame: pl.DataFrame | pl.LazyFrame,
    columns: Columns = None,
    *,
    reference: Columns = None,
    seed: int = 0,
) -> FittedImputer:
    """The imputer for new rows, computed now from a sample. The arguments are those of `impute`.

    Examples
    --------
    >>> train = pl.DataFrame({"zip": [10, 10, 20], "city": ["Rome", None, "Oslo"]})
    >>> fit_imputer(train, "city").transform(train, in_place=True)["city"].to_list()
    ['Rome', 'Rome', 'Oslo']
    """
    source = Source(frame)
    task = _resolve(source, columns, reference, seed, source.schema)
    return FittedImputer(task, _fit(source, task, seed))


def _fit(source: Source, task: Task, seed: int) -> dict[str, Model]:
    source = Source(source.original).settle(task.schema)
    drawn = zip(task.references, samples(source, task.references, seed), strict=True)
    return {name: learn(rows.to_series(), rows[:, 1:], seed) for name, rows in drawn}


def _resolve(
    source: Source, columns: Columns, reference: Columns, seed: int, served: pl.Schema
) -> Task:
    require_number("seed", seed, least=0, whole=True)
    schema = source.schema
    imputed = _names(columns, schema)
    if not imputed:
        raise SchemaError(
            "There is no column to impute. Name the columns, which may be of any type."
        )
    if reference is None:
        references = [name for name in schema if name in served and schema[name] != pl.Object]
        if len(references) == 1 and imputed == references and schema.keys() - served.keys():
            raise SchemaError(
                f"The rows to fill have none of the other columns of fit_on, {list(schema)[:20]}, "
                "so there is nothing to judge similarity by. Give the columns the same names."
            )
    else:
        references = _names(reference, schema)
    for name in imputed:
        if source.is_all_null(name):
            raise no_labels(name)
    return Task(
        {name: [other for other in references if other != name] for name in imputed},
        {name: schema[name] for name in [*imputed, *references]},
    )


def _names(columns: Columns, schema: pl.Schema) -> list[str]:
    names = []
    for chosen in select_columns(columns, schema, set()):
        if len(chosen) > 1:
            raise CatencError(f"The imputer takes no interaction such as {chosen}. Use a list.")
        if schema[chosen[0]] == pl.Object:
            raise SchemaError(f"The column {chosen[0]!r} holds Python objects. Cast it to text.")
        names.append(chosen[0])
    return names
