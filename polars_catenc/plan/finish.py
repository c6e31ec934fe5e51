"""From the values that rows have looked up to the output: parents, repeats, draws and policies."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from polars_catenc.encoders import Bayesian, Hash
from polars_catenc.encoders.base import Coding, Encoder, Formula
from polars_catenc.encoders.draws import Sampler
from polars_catenc.errors import checked
from polars_catenc.plan.cells import CELL
from polars_catenc.plan.codes import CODE
from polars_catenc.plan.evaluator import OWN, SHARE, value_name
from polars_catenc.plan.keys import Key, fingerprint
from polars_catenc.plan.layout import Output, arrange, formula_outputs, output_names, output_type
from polars_catenc.plan.lookup import on_rows, prefix
from polars_catenc.plan.request import Feature, Request
from polars_catenc.plan.source import ROW, Source

Levels = Mapping[Feature, Sequence[str]]
"""The names of the levels of each coding whose columns depend on them."""

_MANY_ROWS = 20_000


def towards_parents[Number: Any](
    coarsest: Number, finer: Sequence[tuple[Number, Number]]
) -> Number:
    """A level's value, from its top ancestor's and the own part and share of each one below."""
    value = coarsest
    for own, share in finer:
        value = own + share * value
    return value


def missing_message(feature: Feature) -> str:
    return (
        f"The column {feature.key.name!r} has a missing value, and missing='error'. "
        "Fill it, or choose another policy."
    )


def unseen_message(feature: Feature) -> str:
    return (
        f"The column {feature.key.name!r} has a level that was unseen in training, and "
        "unseen='error'. Fit again, or choose another policy."
    )


def _draws_by_level(encoder: Encoder) -> bool:
    return isinstance(encoder, Bayesian) and encoder.sample and encoder.per == "level"


class Finisher:
    """`new` rows are not those that the encoders learned from."""

    def __init__(self, source: Source, rows: pl.LazyFrame, request: Request, *, new: bool) -> None:
        self.source, self.request, self.new = source, request, new
        many = not source.streams and (source.height or 0) >= _MANY_ROWS
        self._shares_draws = many and any(map(_draws_by_level, request.encoders.values()))
        self.rows = self._looked_up_rows = rows.cache() if self._shares_draws else rows

    def plan(self, levels: Levels) -> pl.LazyFrame:
        outputs = [self.outputs(f, levels.get(f, ())) for f in self.request.features]
        columns = {name: self.source.column(name) for name in self.source.schema}
        arranged = arrange(columns, self.request.features, outputs)
        if not arranged:
            return self.rows.drop(pl.selectors.all())
        return self.rows.select(value.alias(name) for name, value in arranged.items())

    def outputs(self, feature: Feature, levels: Sequence[str]) -> dict[str, pl.Expr]:
        encoder, names = feature.encoder, output_names(self.request, feature, levels)
        if isinstance(encoder, Coding):
            values = self._coding(feature, encoder, len(levels))
        else:
            assert isinstance(encoder, Formula)
            values = self._formula(feature, encoder)
        dtype = output_type(self.request, feature)
        if dtype != pl.Float64 or isinstance(encoder, Coding):
            values = [value.cast(dtype) for value in values]
        return dict(zip(names, values, strict=True))

    def _looked_up(self, feature: Feature, name: str, key: Key, repeat: int = 0) -> pl.Expr:
        return pl.col(on_rows(prefix(feature.number) + name, key, repeat))

    def _coding(self, feature: Feature, coding: Coding, count: int) -> list[pl.Expr]:
        if isinstance(coding, Hash):
            name = on_rows(prefix(feature.number) + CODE, feature.key)
            code = coding.code(pl.col(name))
            if coding.missing == "prior":
                code = pl.when(~feature.key.missing(self.source)).then(code)
            self.rows = self.rows.with_columns(feature.key.digest(self.source).alias(name))
            self.rows = self.rows.with_columns(code.alias(name))
        code = self._looked_up(feature, CODE, feature.key)
        known = code.is_not_null()
        return [
            obey(self.source, feature, value, known, True) for value in coding.expand(code, count)
        ]

    def _formula(self, feature: Feature, formula: Formula) -> list[pl.Expr]:
        outputs = formula_outputs(self.request, formula)
        values = [self._averaged(feature, output) for output in outputs]
        if isinstance(formula, Bayesian) and formula.sample:
            values = self._drawn(feature, formula)
        obeyed = []
        for value, output in zip(values, outputs, strict=True):
            known = pl.any_horizontal(
                self._looked_up(feature, output.outcome.name("known"), feature.key, repeat)
                for repeat in self._repeats(feature)
            )
            obeyed.append(obey(self.source, feature, value, known, self.new))
        return obeyed

    def _repeats(self, feature: Feature) -> range:
        return range(1 if self.new else self.request.scheme(feature.encoder).repeats)

    def _averaged(self, feature: Feature, output: Output) -> pl.Expr:
        def read(label: str, key: Key, repeat: int) -> pl.Expr:
            name = value_name(output.outcome, output.response, label)
            value = self._looked_up(feature, name, key, repeat)
            if feature.encoder.missing != "prior":
                return value
            prior = self._looked_up(feature, f"prior {name}", key, repeat)
            return pl.when(key.missing(self.source)).then(prior).otherwise(value)

        coarsest, *finer = reversed(feature.keys)
        values = [
            towards_parents(
                read(output.label, coarsest, repeat),
                [(read(OWN, key, repeat), read(SHARE, key, repeat)) for key in finer],
            )
            for repeat in self._repeats(feature)
        ]
        return values[0] if len(values) == 1 else pl.mean_horizontal(values)

    def _drawn(self, feature: Feature, formula: Bayesian) -> list[pl.Expr]:
        by_row = formula.per == "row"
        identity = pl.col(ROW).cast(pl.UInt64) if by_row else feature.key.digest(self.source)
        draws: list[pl.Expr] = []
        for outcome in self.request.targets:
            stream = repr((self.request.seed, feature.key.columns, formula.suffix, outcome.column))
            settled = formula.for_target(outcome.kind)
            assert isinstance(settled, Bayesian)
            indices = range(len(outcome.responses))
            means = [self._averaged(feature, Output(outcome, index, "")) for index in indices]
            concentration = self._averaged(feature, Output(outcome, 0, "concentration"))
            if by_row or not self._shares_draws:
                sampler = Sampler(self.rows, identity, stream)
                draws += settled.draw(sampler, means, concentration)
                self.rows = sampler.frame
            else:
                draws += self._shared_draws(feature, settled, stream, means, concentration)
        return draws

    def _shared_draws(
        self,
        feature: Feature,
        formula: Bayesian,
        stream: str,
        means: Sequence[pl.Expr],
        concentration: pl.Expr,
    ) -> list[pl.Expr]:
        """Drawing is slow, and rows that share a level and a posterior share their draw."""
        cell = fingerprint([*feature.key.parts(self.source), *means, concentration], 0)
        cells = self._looked_up_rows.with_columns(cell.alias(CELL)).cache()
        sampler = Sampler(cells.unique(CELL), feature.key.digest(self.source), stream)
        values = formula.draw(sampler, means, concentration)
        named = {f"drawn {feature.number} {stream} {i}": v for i, v in enumerate(values)}
        found = cells.select(CELL).join(
            sampler.frame.select(CELL, **named), on=CELL, how="left", maintain_order="left"
        )
        self.rows = pl.concat([self.rows, found.drop(CELL)], how="horizontal")
        return [pl.col(name) for name in named]


def obey(source: Source, feature: Feature, value: pl.Expr, known: pl.Expr, strict: bool) -> pl.Expr:
    """Apply the policies. A level that only its own fold holds is no error unless `strict`."""
    encoder = feature.encoder
    if encoder.unseen == "prior" and encoder.missing in ("level", "prior"):
        return value
    missing = feature.key.missing(source)
    unseen = ~known if encoder.missing == "level" else ~known & ~missing
    if encoder.unseen == "null":
        value = pl.when(~unseen).then(value)
    elif encoder.unseen == "error" and strict:
        first = feature.key.columns[0]
        shown = None if source.schema[first].is_nested() else source.column(first)
        value = checked(value, unseen, unseen_message(feature), shown)
    if encoder.missing == "null":
        value = pl.when(~missing).then(value)
    elif encoder.missing == "error":
        value = checked(value, missing, missing_message(feature))
    return value
