"""The columns that a binning reads, checked against the schema."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_catenc.encoders.binned import BinnedTarget
from polars_catenc.engine import Options, resolve
from polars_catenc.errors import CatencError, SchemaError
from polars_catenc.keys import TEXT, Columns, Key, select_columns
from polars_catenc.sources import Source
from polars_catenc.statistics import Outcome


@dataclass(frozen=True)
class BinRequest:
    options: BinnedTarget
    """The rule and the policies, which are that encoder's too."""
    keys: dict[str, Key]
    ordered: list[str]
    cut: dict[str, Key]
    """The columns that `max_unique` may cut."""
    outcome: Outcome
    weight: str | None
    numbers: list[str]
    factors: list[str]
    """The categorical covariates."""


def resolve_bins(
    source: Source,
    selected: Columns,
    *,
    target: str,
    covariates: Columns = None,
    max_unique: int | None = None,
    weight: str | None = None,
    positive: Any = None,
    **settings: Any,
) -> BinRequest:
    if not isinstance(target, str):
        raise CatencError(f"Bins need one target. Name its column with target=, not {target!r}.")
    schema, reserved = source.schema, {target} if weight is None else {target, weight}
    columns = _plain_columns(selected, schema, reserved)
    if not columns:
        raise SchemaError(
            "There is no column to bin. Name the columns, which may also be integer codes."
        )
    options = BinnedTarget(columns, **settings).by_column(columns, schema, reserved)
    request = resolve(source, options, Options(target, weight=weight, positive=positive))
    (outcome,) = request.targets
    if outcome.kind == "classes":
        raise SchemaError(
            f"The target {target!r} has {len(outcome.classes)} classes, but bins need a number "
            "or two classes. Name one class with positive=, or use BinnedWOE."
        )
    ranked, cut = [*filter(options.is_ordered, columns)], {}
    if max_unique is not None:
        cutter = replace(options, max_unique=max_unique, cut="quantile")
        # Few values stay as they are, since an unseen number finds its nearest level anyway.
        numeric = (c for c in ranked if schema[c].is_numeric())
        cut = {c: replace(cutter.key((c,), schema), cut="quantile") for c in numeric}
        if not cut:
            raise SchemaError(
                "max_unique cuts ordered columns of numbers, and there is none. "
                "Give ordered= or monotonic= too."
            )

    others = [] if covariates is None else _plain_columns(covariates, schema, reserved)
    if target in others:
        raise SchemaError(f"{target!r} is the target, so it is no covariate. Leave it out.")
    if others and options.test == "likelihood_ratio":
        raise CatencError(
            "The likelihood-ratio test takes no covariates, as every grouping would need a "
            "logistic fit of its own. Use test='f', or leave them out."
        )
    if others and (options.monotonic or options.special):
        raise CatencError(
            "monotonic and special take no covariates, whose slopes would move each bin's mean. "
            "Use ordered=, or leave them out."
        )
    factors = [c for c in others if c in columns or schema[c] in TEXT or schema[c] == pl.Null]
    numbers = [column for column in others if column not in factors]
    keys = {feature.key.name: feature.key for feature in request.features}
    return BinRequest(options, keys, ranked, cut, outcome, weight, numbers, factors)


def _plain_columns(columns: Columns, schema: pl.Schema, reserved: set[str]) -> list[str]:
    names = []
    for name, *others in select_columns(columns, schema, reserved):
        if others:
            raise CatencError(
                f"Bins take no interaction such as {(name, *others)}. Give several columns as a "
                "list, or join them into one with pl.concat_str."
            )
        if schema[name].is_nested() or schema[name] in (pl.Object, pl.Binary):
            raise SchemaError(f"The column {name!r} is {schema[name]}. Cast it, or leave it out.")
        names.append(name)
    return names
