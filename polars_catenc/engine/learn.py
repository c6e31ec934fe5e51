"""LEARN: from what a row may see to its values, by the encoders' formulas."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import polars as pl

from polars_catenc.encoders.base import Formula, Linear, Shrinkage
from polars_catenc.engine.columns import FOLD, OWN, SHARE, SLOT, of_encoder, overall, seen, training
from polars_catenc.engine.layout import Output
from polars_catenc.engine.request import Request
from polars_catenc.errors import checked
from polars_catenc.statistics import Aggregate, Moments, Outcome, Summary
lazy from polars_catenc.engine.solving import solve

MOST_REFITS = 100
_MOST_CACHED = 64
FORGOTTEN = 2.0**-400
"""A smaller weight counts as none, since its square would soon underflow."""


class Part(NamedTuple):
    """One encoder's formula, settled for one target."""

    number: int
    formula: Formula
    outcome: Outcome

    def name(self, name: str) -> str:
        return of_encoder(self.number, self.outcome.name(name))

    @property
    def least_rows(self) -> Any:
        return self.formula.least_rows(pl.col(training(self.outcome.name("rows"))))


class Formulas:
    """The expressions of some formulas that share their statistics.

    VIEW provides the `seen` and `overall` statistics, and the sum over the levels of each of
    `summaries`. From those come `learned`, once for each fold, and then the `outputs`.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts, self.outcomes = parts, list(dict.fromkeys(part.outcome for part in parts))
        self.degrees = {n: d for outcome in self.outcomes for n, d in outcome.degrees.items()}
        self.sums = list(self.degrees)
        self.origins = [outcome.name("origin") for outcome in self.outcomes if outcome.shifted]
        self.aggregates = {
            outcome.name(need.name): (need.of(pl.col(outcome.name("label"))), outcome)
            for _, formula, outcome in parts
            for need in formula.needs
            if isinstance(need, Aggregate)
        }
        self.labels = list(dict.fromkeys(o.name("label") for _, o in self.aggregates.values()))
        shared = {o.name("rows") for _, formula, o in parts if formula.pools_by_share}
        self.sizes = {training(rows): pl.col(rows).sum().over(SLOT) for rows in sorted(shared)}
        """The numbers of rows of which `min_count` is a share."""
        self.needs_levels = any(part.formula.needs_levels for part in parts)
        self.solutions: dict[str, tuple[Part, int]] = {}
        self.learned: dict[str, pl.Expr] = {}
        self.outputs: dict[str, pl.Expr] = {}
        self._read: set[str] = set()
        for part in parts:
            self._add(part)
        self.by_level = [name for name in self.sums if name in self._read]
        """The sums that are read for each level. The others matter only overall."""

    def summaries(
        self, side: Callable[[str], str], only: Outcome | None = None
    ) -> dict[str, Summary]:
        """The terms for one level, from its `seen` or `total` sums. Rare levels go to a pool."""
        terms = {}
        for part in (part for part in self.parts if only in (None, part.outcome)):
            _, formula, outcome = part
            level = outcome.moments(lambda name: pl.col(side(name)))
            counts = pl.lit(True)
            if formula.min_count is not None:
                rare = level.rows < part.least_rows
                counts = ~rare
                for name in outcome.statistics:
                    term = pl.when(rare).then(side(name)).otherwise(0.0)
                    terms[_pool(part, name)] = Summary(term, outcome.degrees[name])
            for name, (term, degree) in formula.summaries(level).items():
                term = pl.when(_has_rows(level, term) & counts).then(term).otherwise(0.0)
                terms[part.name(f"summary {name}")] = Summary(term, degree)
        return terms

    @cached_property
    def reductions(self) -> dict[str, pl.Expr]:
        """A row's outputs, from a list of its tokens' for each of `outputs`."""
        found = {}
        for number, formula, outcome in self.parts:
            if formula.unseen != "prior":
                known = pl.col(name := of_encoder(number, outcome.name("known"))).list
                found[name] = known.any() if formula.unseen == "null" else known.all()
            for index, label, how in product(
                range(len(outcome.responses)), formula.labels, formula.reduce
            ):
                own, row = (Output(outcome, index, label, x).name for x in ("", how))
                values = pl.col(of_encoder(number, own))
                if formula.unseen == "null":
                    places = pl.col(name).list.eval(pl.element().arg_true())
                    values = values.list.gather(places)
                has_any = values.list.drop_nulls().list.len() > 0 if how == "sum" else True
                found[of_encoder(number, row)] = pl.when(has_any).then(getattr(values.list, how)())
                if formula.missing == "prior":
                    prior = pl.col(of_encoder(number, f"prior {own}")).list.first()
                    found[of_encoder(number, f"prior {row}")] = prior
        return found

    def _keep(self, name: str, value: pl.Expr) -> pl.Expr:
        self.learned[name] = value
        return pl.col(name)

    def _add(self, part: Part) -> None:
        number, formula, outcome = part
        everything = outcome.moments(lambda name: pl.col(overall(name)))
        pool, summary = outcome.moments(lambda name: pl.col(_pool(part, name))), {}
        self._read |= {outcome.name("rows"), outcome.name("weight")}
        if formula.iterative or formula.min_count is not None:
            self._read |= set(outcome.statistics)
        for name, (term, _) in formula.summaries(pool).items():
            self._read |= {
                s for s in outcome.statistics if _pool(part, s) in term.meta.root_names()
            }
            summary[name] = pl.col(part.name(f"summary {name}"))
            if formula.min_count is not None:
                summary[name] += pl.when(_has_rows(pool, term)).then(term).otherwise(0.0)
        learned = formula.learn(everything, summary)
        kept = {n: self._keep(part.name(f"learned {n}"), value) for n, value in learned.items()}
        own = outcome.moments(lambda name: pl.col(seen(name)))
        outputs = {} if formula.unseen == "prior" else {outcome.name("known"): own.rows > 0}
        for index, level in enumerate(self._levels(part)):
            prior = {}
            for label, value in formula.prior(everything.of(index), learned).items():
                if outcome.column is not None:
                    value = pl.when((everything.rows > 0) & (everything.weight > FORGOTTEN)).then(
                        value
                    )
                prior[label] = self._keep(part.name(f"prior {index} {label}"), value)
            values = dict(formula.encode(level, prior, kept))
            if isinstance(formula, Shrinkage) and formula.parents:
                share = formula.prior_share(level, kept)
                values |= {OWN: (1 - share) * level.mean, SHARE: share}
                prior |= {OWN: pl.lit(0.0), SHARE: pl.lit(1.0)}
            for label, value in values.items():
                name = Output(outcome, index, label).name
                # A new combination of known terms has a value of its own.
                informed = isinstance(formula, Linear) or own.weight > FORGOTTEN
                outputs[name] = pl.when(informed).then(value).otherwise(prior[label])
                if formula.missing == "prior":
                    outputs[f"prior {name}"] = prior[label]
        self.outputs |= {of_encoder(number, name): value for name, value in outputs.items()}
        names = {name for value in outputs.values() for name in value.meta.root_names()}
        self._read |= {name for name in outcome.statistics if seen(name) in names}

    def _levels(self, part: Part) -> Iterator[Moments]:
        """The moments of each response, which for a rare level are those of the pool."""
        _, formula, outcome = part
        for index in range(len(outcome.responses)):
            solution = part.name(f"solution {index}")
            if formula.iterative:
                self.solutions[solution] = part, index

            def read(name: str, solution: str = solution) -> pl.Expr:
                if name == outcome.name("solution"):
                    return pl.col(solution)
                if formula.min_count is None:
                    return pl.col(seen(name))
                rare = pl.col(seen(outcome.name("rows"))) < part.least_rows
                return pl.when(rare).then(_pool(part, name)).otherwise(seen(name))

            yield outcome.moments(read).of(index)


def _has_rows(level: Moments, term: pl.Expr) -> pl.Expr:
    """A level whose weight has decayed to nothing is still a level, but has no mean."""
    return level.weight > 0 if term.meta.root_names() else level.rows > 0


def _pool(part: Part, statistic: str) -> str:
    return of_encoder(part.number, f"pool {statistic}")


_cache: dict[object, Formulas] = {}


def formulas_of(request: Request, numbers: Sequence[int]) -> Formulas:
    """Building the expressions takes longer than encoding a small frame, so they are kept."""
    parts = [
        Part(number, encoder.for_target(outcome.kind), outcome)
        for number in numbers
        if isinstance(encoder := request.encoders[number], Formula)
        for outcome in request.outcomes(encoder)
    ]
    key = (repr(parts), *(type(part.formula) for part in parts), *(p.outcome for p in parts))
    if len(_cache) > _MOST_CACHED:
        _cache.clear()
    return _cache.get(key) or _cache.setdefault(key, Formulas(parts))


def learn(viewed: pl.LazyFrame, formulas: Formulas, listed: Sequence[str] = ()) -> pl.LazyFrame:
    """Add the outputs. A row may stand for a whole fold, whose cells are in the lists `listed`."""
    viewed = viewed.with_columns(**formulas.learned)
    return (viewed.explode(listed) if listed else viewed).with_columns(**formulas.outputs)


def with_solutions(cells: pl.LazyFrame, formulas: Formulas) -> pl.LazyFrame:
    """Iterative formulas run NumPy on each fold's table of levels, when the plan is collected."""
    if not formulas.solutions:
        return cells
    return cells.with_columns(few_folds(pl.col(FOLD), formulas)).map_batches(
        lambda table: solve(table, formulas.solutions),
        schema={**cells.collect_schema(), **dict.fromkeys(formulas.solutions, pl.Float64)},
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def few_folds(fold: pl.Expr, formulas: Formulas) -> pl.Expr:
    """The limit for formulas that start afresh in each fold, whose cost grows with the folds."""
    name = next(f.name for _, f, _ in formulas.parts if f.iterative or not f.adds_up)
    message = (
        f"{name} is refitted for each fold, so it takes at most {MOST_REFITS} folds. "
        "Use fewer, or keep groups together with KFold(group=...)."
    )
    return checked(fold, fold.n_unique() > MOST_REFITS, message)
