"""A call's arguments, checked against the schema and made explicit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType
from typing import Any, NamedTuple

import polars as pl
import polars.selectors as cs

from polars_catenc.encoders import Bayesian, CatBoost, LeaveOneOut, Ordinal, Quantile
from polars_catenc.encoders.base import Coding, Columns, Encoder, Formula, LevelCoding, Shrinkage
from polars_catenc.errors import CatencError, SchemaError, require_columns, require_number
from polars_catenc.plan.keys import NARROW_FLOATS, TEXT, Key, canonical, convert, family
from polars_catenc.plan.outcomes import Outcome
from polars_catenc.plan.source import Source
from polars_catenc.plan.targets import resolve_targets
from polars_catenc.schemes import (
    Classic,
    FoldColumn,
    InSample,
    KFold,
    Ordered,
    PointInTime,
    Scheme,
    Timeline,
)

Folds = int | str | Scheme | EllipsisType | None
Targets = str | Sequence[str] | None


class Options(NamedTuple):
    """The arguments that `encode`, `fit` and `fit_encode` share."""

    target: Targets = None
    folds: Folds = ...
    seed: int = 0
    weight: str | None = None
    positive: Any = None
    classes: Sequence[Any] | None = None


@dataclass(frozen=True, repr=False)
class Chooser(Encoder, ABC):
    """An encoder that looks at the training rows when called, and stands for those it picks."""

    @abstractmethod
    def choose(self, source: Source, options: Options) -> Sequence[Encoder]: ...


@dataclass(frozen=True, eq=False)
class Feature:
    """One encoder on one column or interaction."""

    number: int
    """The encoder's position in the request."""
    encoder: Encoder
    key: Key
    ancestors: tuple[Key, ...] = ()
    orders: tuple[tuple[Any, ...] | None, ...] = ()
    """For a coding, each column's declared levels in order, as physical values."""

    @property
    def keys(self) -> tuple[Key, ...]:
        return (self.key, *self.ancestors)

    @property
    def lists_levels(self) -> bool:
        return len(self.orders) == 1 and self.orders[0] is not None

    @property
    def is_declared(self) -> bool:
        """Whether the levels and their codes are known without any data."""
        pools = self.encoder.min_count or getattr(self.encoder, "max_levels", None)
        return self.lists_levels and not pools

    @property
    def reads_levels(self) -> bool:
        """Whether the call must find the levels, to name the columns."""
        named = isinstance(self.encoder, LevelCoding) and not isinstance(self.encoder, Ordinal)
        return named and not self.is_declared


@dataclass(frozen=True)
class Request:
    features: tuple[Feature, ...]
    targets: tuple[Outcome, ...]
    weight: str | None
    seed: int
    folds: Scheme | None
    """None leaves the choice to each encoder."""
    decays: bool = False
    """Whether older rows weigh less."""
    narrow: frozendict[str, str] = frozendict()
    """The key columns that were Float32 or Float16, which a Python float does not show."""

    @cached_property
    def encoders(self) -> dict[int, Encoder]:
        return {feature.number: feature.encoder for feature in self.features}

    @cached_property
    def slots(self) -> dict[Key, int]:
        """A number for each key, which keeps their fingerprints apart in a shared table."""
        keys = dict.fromkeys(key for feature in self.features for key in feature.keys)
        return {key: slot for slot, key in enumerate(keys)}

    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        """The level type of each column that a key reads."""
        return {c: t for key in self.slots for c, t in zip(key.columns, key.dtypes, strict=True)}

    @property
    def draws_by_row(self) -> bool:
        """Whether new rows need their numbers too."""
        return any(isinstance(e, Bayesian) and e.per == "row" for e in self.encoders.values())

    @cached_property
    def tally(self) -> Outcome:
        return Outcome(None, self.weight is not None or self.decays)

    def keys(self, number: int) -> list[Key]:
        features = (feature for feature in self.features if feature.number == number)
        return list(dict.fromkeys(key for feature in features for key in feature.keys))

    def outcomes(self, encoder: Encoder) -> tuple[Outcome, ...]:
        return self.targets if is_supervised(encoder) else (self.tally,)

    def scheme(self, encoder: Encoder) -> Scheme:
        """What the encoder's training rows see."""
        if not is_supervised(encoder):
            timed = isinstance(encoder, Formula) and isinstance(self.folds, PointInTime)
            return self.folds if timed and self.folds else InSample()
        if self.folds is None:
            return Ordered() if isinstance(encoder, CatBoost) else KFold()
        if self.folds == InSample() and isinstance(encoder, CatBoost | LeaveOneOut):
            return Classic(earlier_only=isinstance(encoder, CatBoost))
        return self.folds


def is_supervised(encoder: Encoder) -> bool:
    return isinstance(encoder, Formula) and encoder.supervised


def resolve(
    source: Source,
    encoders: Encoder | Iterable[Encoder],
    options: Options,
    *,
    serving: bool = False,
) -> Request:
    """With `serving`, only new rows are encoded, so that the training rows need no folds."""
    target, folds, seed, weight, positive, classes = options
    for role, given in (("target", target), ("weight", weight)):
        if isinstance(given, pl.Expr) or hasattr(given, "dtype"):
            raise CatencError(
                f"{role} is the name of a column, not its values. Add them with with_columns first."
            )
    schema, scheme = source.schema, as_scheme(folds)
    listed = [
        chosen
        for encoder in as_encoders(encoders)
        for chosen in (
            encoder.choose(source.settle(), options) if isinstance(encoder, Chooser) else [encoder]
        )
    ]
    targets = [target] if isinstance(target, str) else list(target or ())
    weights = [] if weight is None else [weight]
    require_number("seed", seed, least=0, whole=True)
    require_columns(weights, schema, "weight")
    if weight is not None and not (schema[weight].is_numeric() or schema[weight] == pl.Boolean):
        raise SchemaError(f"The weight {weight!r} is {schema[weight]}. Cast it to a number.")
    formulas = [e for e in listed if isinstance(e, Formula) and e.supervised]
    if formulas and not targets:
        raise CatencError(f"{formulas[0].name} needs a target. Name its column with target=.")
    require_columns(targets, schema, "target")
    scheme_columns = scheme.columns if scheme else ()
    if isinstance(scheme, PointInTime) or (formulas and not serving):
        require_columns(scheme_columns, schema, "fold, group or time column")
    strata = {scheme.stratify} - {scheme.group} if isinstance(scheme, KFold) else set()
    for column in {*scheme_columns} & {*targets} - strata:
        raise SchemaError(
            f"{column!r} is the target, so splitting the rows by it would leak. Use another column."
        )
    if isinstance(scheme, PointInTime):
        scheme.clock(source.column(scheme.time), schema[scheme.time])

    reserved = {*targets, *weights, *scheme_columns}
    features = [
        _feature(number, encoder, columns, schema, targets)
        for number, encoder in enumerate(listed)
        for columns in _selected(encoder, schema, reserved)
    ]
    if any(feature.reads_levels for feature in features):
        source.settle()
    decays = isinstance(scheme, PointInTime) and scheme.half_life is not None
    outcomes = resolve_targets(
        source, targets, formulas, positive, classes, decays or bool(weights)
    )
    read = {column for feature in features for key in feature.keys for column in key.columns}
    narrow = frozendict({c: str(schema[c]) for c in sorted(read) if schema[c] in NARROW_FLOATS})
    request = Request(tuple(features), outcomes, weight, int(seed), scheme, decays, narrow)
    for formula in formulas:
        _check_pair(formula, request)
    return request


def as_scheme(folds: Folds) -> Scheme | None:
    if isinstance(folds, EllipsisType):
        return None
    if folds is None:
        return InSample()
    if isinstance(folds, Scheme):
        return folds
    if isinstance(folds, str):
        return FoldColumn(folds)
    if hasattr(folds, "__index__"):
        return KFold(folds)
    raise CatencError(
        "folds must be a number, the name of a column of fold ids, a KFold, Ordered or "
        f"PointInTime of polars_catenc, or None, not {folds!r}."
    )


def as_encoders(encoders: Encoder | Iterable[Encoder]) -> list[Encoder]:
    listed: list[Any] = list(encoders) if isinstance(encoders, Iterable) else [encoders]
    if not listed or not all(isinstance(encoder, Encoder) for encoder in listed):
        raise CatencError(
            f"Expected an encoder or a list of them, such as [Target('city')], not {encoders!r}."
        )
    return listed


def select_columns(
    columns: Columns, schema: pl.Schema, reserved: set[str]
) -> list[tuple[str, ...]]:
    """Each column or interaction as a tuple of names. Selectors skip the `reserved` ones."""
    if columns is None:
        return [(name,) for name in schema if schema[name] in TEXT and name not in reserved]
    chosen: list[tuple[str, ...]] = []
    for item in [columns] if isinstance(columns, str | tuple | pl.Expr) else columns:
        if isinstance(item, pl.Expr):
            if not item.meta.is_column_selection():
                raise CatencError(f"{item} is not a selector. Add it with with_columns first.")
            names = cs.expand_selector(schema, item, strict=False)
            chosen += [(name,) for name in names if name not in reserved]
        elif isinstance(item, str) or (isinstance(item, tuple) and item):
            chosen.append((item,) if isinstance(item, str) else tuple(dict.fromkeys(item)))
            require_columns(chosen[-1], schema, "column")
        else:
            raise CatencError(f"A column is a name, a tuple of names or a selector, not {item!r}.")
    return list(dict.fromkeys(chosen))


def _selected(encoder: Encoder, schema: pl.Schema, reserved: set[str]) -> list[tuple[str, ...]]:
    chosen = select_columns(encoder.columns, schema, reserved)
    if not chosen and encoder.columns is None:
        raise SchemaError(
            f"{encoder.name} found no String, Categorical or Enum column to encode. "
            "Name the columns, which may also be integer codes."
        )
    for option in ("parents", "levels"):
        given = getattr(encoder, option, None)
        for column in given if isinstance(given, Mapping) else ():
            if (column,) not in chosen:
                raise SchemaError(
                    f"{option} names {column!r}, which {encoder.name} does not encode."
                )
    return chosen


def _feature(
    number: int, encoder: Encoder, columns: tuple[str, ...], schema: pl.Schema, targets: list[str]
) -> Feature:
    parents: Sequence[str] = ()
    if isinstance(encoder, Shrinkage) and encoder.parents and len(columns) == 1:
        parents = encoder.parents.get(columns[0], ())
        require_columns(parents, schema, "parent")
    if len({*columns, *parents}) < len(columns) + len(parents):
        raise CatencError(f"The parents of {columns[0]!r} repeat a column. List each one once.")
    for column in {*columns, *parents} & {*targets}:
        raise SchemaError(f"{column!r} is the target, so encoding it would leak. Leave it out.")
    key = Key.of(columns, schema, encoder.max_unique)
    ancestors = tuple(Key.of([parent], schema, encoder.max_unique) for parent in parents)
    orders = _orders(encoder, key, schema) if isinstance(encoder, Coding) else ()
    # Selectors and declared levels are settled now, and are neither saved nor pickled.
    settled: dict[str, Any] = {"levels": None} if isinstance(encoder, LevelCoding) else {}
    return Feature(number, replace(encoder, columns=None, **settled), key, ancestors, orders)


def _orders(encoder: Coding, key: Key, schema: pl.Schema) -> tuple[tuple[Any, ...] | None, ...]:
    orders: list[tuple[Any, ...] | None] = []
    for column, trained in zip(key.columns, key.dtypes, strict=True):
        levels, dtype = getattr(encoder, "levels", None), schema[column]
        levels = levels.get(column) if isinstance(levels, Mapping) else levels
        if levels is None:
            orders.append(tuple(dtype.categories) if isinstance(dtype, pl.Enum) else None)
            continue
        declared = _declared(levels, dtype, trained)
        if declared is None or declared.is_duplicated().any():
            raise SchemaError(f"levels must be a list of distinct {dtype} values for {column!r}.")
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


def _check_pair(formula: Formula, request: Request) -> None:
    scheme = request.scheme(formula)
    if isinstance(scheme, Timeline) and (formula.iterative or isinstance(formula, Quantile)):
        raise CatencError(
            f"{formula!r} cannot be refitted for every row, as {type(scheme).__name__} would need. "
            "Use KFold or a fold column, or an encoder such as Target."
        )
    if isinstance(scheme, Classic) and formula.min_count is not None:
        raise CatencError(f"{formula.name} with folds=None takes no min_count. Use folds instead.")
    if isinstance(formula, Quantile):
        if request.weight is not None:
            raise CatencError(f"Quantile cannot use the weight {request.weight!r}. Leave it out.")
        for outcome in request.targets:
            if outcome.kind != "numeric":
                raise SchemaError(
                    f"Quantile needs a numeric target, which {outcome.column!r} is not."
                )
