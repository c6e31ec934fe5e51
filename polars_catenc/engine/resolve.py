"""Checks a call's arguments against the schema, and makes a `Request` of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Encoder, Formula, LevelCoding, Shrinkage
from polars_catenc.engine.request import Chooser, Feature, Options, Orders, Request
from polars_catenc.errors import CatencError, SchemaError, require_columns, require_number
from polars_catenc.keys import (
    NARROW_FLOATS,
    TEXT,
    Key,
    Tokens,
    canonical,
    convert,
    family,
    names_of,
    select_keys,
)
from polars_catenc.schemes import Folds, Rows, Timeline, as_scheme
from polars_catenc.sources import AnyFrame, Source
from polars_catenc.statistics import Outcome, describe_target


def arguments(
    frame: AnyFrame, target: Any, folds: Folds, seed: int, weight: Any, positive: Any, classes: Any
) -> tuple[Source, Options]:
    """A target or weight that is an expression becomes a column, which the output leaves out."""
    source = Source(frame)
    listed = list(target) if isinstance(target, list | tuple) else [target] * (target is not None)
    read = [name for x in listed if isinstance(x, pl.Expr) for name in source.read_by(x)]
    weighed = source.read_by(weight) if isinstance(weight, pl.Expr) else []
    names = []
    for given in [*listed, weight]:
        if hasattr(given, "dtype") and not isinstance(given, str):
            raise CatencError(
                "target and weight are names of columns or expressions, not their values. "
                "Add those with with_columns first."
            )
        names.append(source.derive(given) if isinstance(given, pl.Expr) else given)
    *targets, weight = names
    return source, Options(
        targets, folds, seed, weight, positive, classes, tuple(read), tuple(weighed)
    )


def resolve(
    source: Source,
    encoders: Encoder | Iterable[Encoder],
    options: Options,
    *,
    serving: bool = False,
) -> Request:
    """With `serving`, only new rows are encoded, so that the training rows need no folds."""
    schema, scheme, weight = source.schema, as_scheme(options.folds), options.weight
    targets, weights = options.targets, [] if weight is None else [weight]
    listed = [
        chosen
        for encoder in as_encoders(encoders)
        for chosen in (
            encoder.choose(source.settle(), options) if isinstance(encoder, Chooser) else [encoder]
        )
    ]
    require_number("seed", options.seed, least=0, whole=True)
    require_columns(weights, schema, "weight")
    if weight is not None and not (schema[weight].is_numeric() or schema[weight] == pl.Boolean):
        raise SchemaError(f"The weight {weight!r} is {schema[weight]}. Cast it to a number.")
    formulas = [e for e in listed if isinstance(e, Formula) and e.supervised]
    if formulas and not targets:
        raise CatencError(f"{formulas[0].name} needs a target. Name its column with target=.")
    require_columns(targets, schema, "target")

    labels, rows = {*targets, *options.label_columns}, Rows(source, options.seed, tuple(targets))
    for column in labels.intersection(scheme.splits_by if scheme else ()):
        raise SchemaError(
            f"{column!r} is the target, so splitting the rows by it would leak. Use another column."
        )
    timeline = scheme if isinstance(scheme, Timeline) and scheme.in_time else None
    if scheme and (timeline or (formulas and not serving)):
        require_columns(scheme.columns, schema, "fold, group or time column")
        scheme = scheme.prepare(rows)
    # An encoder may have half-lives of its own.
    own = [s for e in listed if timeline and isinstance(s := e.scheme(scheme), Timeline)]
    timelines = [s.prepare(rows) for s in dict.fromkeys([timeline, *own]) if s]
    decays = any(isinstance(s, Timeline) and s.decays for s in timelines)

    reserved = {*labels, *weights, *options.weight_columns, *(scheme.columns if scheme else ())}
    varied = [
        (encoder.for_columns([*map(names_of, keys)], schema, reserved), keys, variant)
        for encoder in listed
        for keys in [_selected(encoder, schema, reserved)]
        for variant in encoder.scheme(scheme).variants
    ]
    features = tuple(
        Feature(number, settled, *_keys_and_orders(encoder, columns, schema, labels), variant)
        for number, (encoder, keys, variant) in enumerate(varied)
        for settled in [_settled(encoder)]
        for columns in encoder.grouped(keys)
    )
    if any(feature.reads_levels for feature in features):
        source.settle()
    outcomes = tuple(
        with_needs(replace(outcome, weighted=decays or bool(weights)), formulas)
        for outcome in (_describe(source, options, formulas) if formulas else ())
    )
    read = {column for feature in features for key in feature.keys for column in key.columns}
    held = {column: getattr(schema[column], "inner", schema[column]) for column in sorted(read)}
    narrow = frozendict({c: str(dtype) for c, dtype in held.items() if dtype in NARROW_FLOATS})
    request = Request(
        features, outcomes, weight, int(options.seed), scheme, decays, narrow, serving
    )
    for formula in formulas:
        _check_formula(formula, request)
    return request


def _describe(source: Source, options: Options, formulas: Sequence[Formula]) -> list[Outcome]:
    names, limit = options.targets, min(formula.max_columns for formula in formulas)
    # Among several targets, positive= and classes= describe the text ones, if there are any.
    described = [name for name in names if source.schema[name] in TEXT] or names
    return [
        describe_target(source, name, options.positive, options.classes, limit)
        if name in described
        else describe_target(source, name)
        for name in names
    ]


def with_needs(outcome: Outcome, formulas: Iterable[Formula]) -> Outcome:
    settled = [formula.for_target(outcome.kind) for formula in formulas]
    needs = sorted({need for formula in settled for need in formula.needs}, key=lambda n: n.name)
    domains = sorted({formula.domain for formula in settled if formula.domain != "real"})
    return replace(outcome, needs=tuple(needs), domains=tuple(domains))


def as_encoders(encoders: Encoder | Iterable[Encoder]) -> list[Encoder]:
    listed: list[Any] = list(encoders) if isinstance(encoders, Iterable) else [encoders]
    if not listed or not all(isinstance(encoder, Encoder) for encoder in listed):
        raise CatencError(
            f"Expected an encoder or a list of them, such as [Target('city')], not {encoders!r}."
        )
    return listed


def _selected(
    encoder: Encoder, schema: pl.Schema, reserved: set[str]
) -> list[tuple[str, ...] | Tokens]:
    chosen = select_keys(encoder.columns, schema, reserved)
    if not chosen and encoder.columns is None:
        raise SchemaError(
            f"{encoder.name} found no String, Categorical or Enum column to encode. "
            "Name the columns, which may also be integer codes."
        )
    for option in ("parents", "levels"):
        given = getattr(encoder, option, None)
        for column in given if isinstance(given, Mapping) else ():
            if (column,) not in map(names_of, chosen):
                raise SchemaError(
                    f"{option} names {column!r}, which {encoder.name} does not encode."
                )
    return chosen


def _settled(encoder: Encoder) -> Encoder:
    """Selectors and declared levels are now in the features, and are neither saved nor pickled."""
    levels: dict[str, Any] = {"levels": None} if isinstance(encoder, LevelCoding) else {}
    return replace(encoder, columns=None, **levels)


def _keys_and_orders(
    encoder: Encoder,
    chosen: tuple[str, ...] | Tokens,
    schema: pl.Schema,
    targets: set[str],
) -> tuple[Key, tuple[Key, ...], Orders]:
    parents: Sequence[str] = ()
    columns = names_of(chosen)
    if isinstance(encoder, Shrinkage) and encoder.parents and len(columns) == 1:
        parents = encoder.parents.get(columns[0], ())
        require_columns(parents, schema, "parent")
    if len({*columns, *parents}) < len(columns) + len(parents):
        raise CatencError(f"The parents of {columns[0]!r} repeat a column. List each one once.")
    require_numbers(measures := [*filter(None, [encoder.relative_of])], schema)
    for column in {*columns, *parents, *measures} & targets:
        raise SchemaError(f"{column!r} is the target, so encoding it would leak. Leave it out.")
    key = encoder.key(chosen, schema)
    ancestors = tuple(encoder.key((parent,), schema) for parent in parents)
    orders = _orders(encoder, key, schema) if isinstance(encoder, LevelCoding) else ()
    return key, ancestors, orders


def require_numbers(names: Sequence[str], schema: pl.Schema) -> None:
    require_columns(names, schema, "column")
    for name in names:
        if not (schema[name].is_numeric() or schema[name] == pl.Null):
            raise SchemaError(f"The column {name!r} is {schema[name]}. Cast it to a number.")


def _orders(encoder: LevelCoding, key: Key, schema: pl.Schema) -> Orders:
    orders: list[tuple[Any, ...] | None] = []
    for column, trained in zip(key.columns, key.dtypes, strict=True):
        levels, dtype = encoder.levels, schema[column]
        levels = levels.get(column) if isinstance(levels, Mapping) else levels
        if key.tokens:
            dtype = getattr(dtype, "inner", trained)
        if levels is None and not isinstance(dtype, pl.Enum):
            orders.append(None)
            continue
        declared = _declared(
            getattr(dtype, "categories", None) if levels is None else levels, dtype, trained
        )
        if declared is None or declared.is_duplicated().any():
            raise SchemaError(f"levels must be a list of distinct {dtype} values for {column!r}.")
        if (key.clean or key.tokens) and trained == pl.String:
            declared = pl.select(
                key.written(pl.lit(declared)).unique(maintain_order=True)
            ).to_series()
        orders.append(
            tuple(declared.cast(pl.String) if trained.is_decimal() else declared.to_physical())
        )
    return tuple(orders)


def _declared(levels: Any, dtype: pl.DataType, trained: pl.DataType) -> pl.Series | None:
    """The levels as the column's own values would be kept, or None if it cannot hold them."""
    given = pl.Series(levels, strict=False)
    if isinstance(levels, str) or not (
        given.dtype == pl.Null or family(given.dtype) == family(trained)
    ):
        return None
    given = given.cast(dtype) if dtype in NARROW_FLOATS else given
    given = pl.select(canonical(pl.lit(given), given.dtype)).to_series()
    if given.dtype == pl.Null:
        return given.cast(trained)
    held = pl.select(convert(pl.lit(given), given.dtype, trained)).to_series()
    return held if held.null_count() == given.null_count() else None


def _check_formula(formula: Formula, request: Request) -> None:
    scheme = formula.scheme(request.folds)
    if isinstance(scheme, Timeline) and (formula.iterative or not formula.adds_up):
        raise CatencError(
            f"{formula!r} cannot be refitted for every row, as {type(scheme).__name__} would need. "
            "Use KFold or a fold column, or an encoder such as Target."
        )
    if not formula.adds_up and request.weight is not None:
        raise CatencError(f"{formula.name} cannot use the weight {request.weight!r}. Leave it out.")
    if not formula.adds_up and formula.min_count is not None:
        raise CatencError(f"{formula.name} cannot pool rare levels. Leave min_count out.")
    for outcome in (outcome for outcome in request.targets if outcome.kind != "numeric"):
        if not all(need.known_for_classes for need in formula.for_target(outcome.kind).needs):
            raise SchemaError(
                f"{formula.name} needs a numeric target, which {outcome.column!r} is not."
            )
