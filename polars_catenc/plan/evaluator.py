"""Applies one formula to every target and class. Each shape of plan runs these same steps."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from polars_catenc.encoders.base import Formula, Shrinkage
from polars_catenc.encoders.moments import Moments, Summary
from polars_catenc.plan.outcomes import Outcome, Read

# With parents, a level's value is OWN + SHARE * its parent's value.
OWN, SHARE = "own", "share"


def value_name(outcome: Outcome, index: int, label: str) -> str:
    return f"{outcome.name('value')}:{index}:{label}"


def seen(statistic: str) -> pl.Expr:
    return pl.col(f"seen {statistic}")


def overall(statistic: str) -> pl.Expr:
    return pl.col(f"overall {statistic}")


class Evaluator:
    """The expressions of a formula, over columns with agreed names.

    A plan provides `seen …` and `overall …` for each statistic, and the sum over the levels of
    each of `summaries`. It then adds `learned`, and then `outputs`.
    """

    def __init__(self, formula: Formula, outcomes: Sequence[Outcome], prefix: str = "") -> None:
        self.formula, self.outcomes, self.prefix = formula, outcomes, prefix
        self.statistics = [name for outcome in outcomes for name in outcome.statistics]
        self.origins = [outcome.name("origin") for outcome in outcomes if outcome.shifted]
        self.by_level: set[str] = set()
        """The statistics that it reads for each level. The others matter only overall."""
        self.learned: dict[str, pl.Expr] = {}
        self.outputs: dict[str, pl.Expr] = {}
        for outcome, settled in self.settled:
            self._add(outcome, settled)

    @cached_property
    def settled(self) -> list[tuple[Outcome, Formula]]:
        return [(outcome, self.formula.for_target(outcome.kind)) for outcome in self.outcomes]

    def _name(self, outcome: Outcome, name: str) -> str:
        return self.prefix + outcome.name(name)

    def solution_name(self, outcome: Outcome, index: int) -> str:
        return self._name(outcome, f"solution {index}")

    def summaries(self, read: Read, only: Outcome | None = None) -> dict[str, Summary]:
        """The terms for one level, whose statistics `read` gives. Rare levels go to a pool."""
        terms = {}
        for outcome, formula in self.settled:
            if only not in (None, outcome):
                continue
            level = outcome.moments(read)
            counts = level.weight > 0
            if formula.min_count is not None:
                rare = level.rows < formula.min_count
                counts &= ~rare
                for name in outcome.statistics:
                    degree = 0 if name == outcome.name("rows") else 1
                    terms[f"{self.prefix}pool {name}"] = Summary(
                        pl.when(rare).then(read(name)).otherwise(0.0), degree
                    )
            for name, (term, degree) in formula.summaries(level).items():
                term = pl.when(counts).then(term).otherwise(0.0)
                terms[self._name(outcome, f"summary {name}")] = Summary(term, degree)
        return terms

    def _pool(self, statistic: str) -> pl.Expr:
        self.by_level.add(statistic)
        return pl.col(f"{self.prefix}pool {statistic}")

    def _keep(self, name: str, value: pl.Expr) -> pl.Expr:
        self.learned[name] = value
        return pl.col(name)

    def _add(self, outcome: Outcome, formula: Formula) -> None:
        self.by_level |= {outcome.name("rows"), outcome.name("weight")}
        if formula.iterative:
            self.by_level |= set(outcome.statistics)
        everything, pool = outcome.moments(overall), outcome.moments(self._pool)
        summary = {}
        for name, (term, _) in formula.summaries(pool).items():
            summary[name] = pl.col(self._name(outcome, f"summary {name}"))
            if formula.min_count is not None:
                summary[name] += pl.when(pool.weight > 0).then(term).otherwise(0.0)
        learned = formula.learn(everything, summary)
        kept = {n: self._keep(self._name(outcome, f"learned {n}"), v) for n, v in learned.items()}
        has_rows = outcome.moments(seen).weight > 0
        if formula.unseen != "prior":
            self.outputs[self._name(outcome, "known")] = outcome.moments(seen).rows > 0
        for index, level in enumerate(self._levels(outcome, formula)):
            prior = {}
            for label, value in formula.prior(everything.of(index), learned).items():
                if formula.supervised:
                    value = pl.when((everything.rows > 0) & (everything.weight > 0)).then(value)
                name = f"{self.prefix}learned prior {value_name(outcome, index, label)}"
                prior[label] = self._keep(name, value)
            values = dict(formula.encode(level, prior, kept))
            if isinstance(formula, Shrinkage) and formula.parents:
                share = formula.prior_share(level, kept)
                values |= {OWN: (1 - share) * level.mean, SHARE: share}
                prior |= {OWN: pl.lit(0.0), SHARE: pl.lit(1.0)}
            for label, value in values.items():
                name = value_name(outcome, index, label)
                self.outputs[self.prefix + name] = (
                    pl.when(has_rows).then(value).otherwise(prior[label])
                )
                if formula.missing == "prior":
                    self.outputs[f"{self.prefix}prior {name}"] = prior[label]

    def _levels(self, outcome: Outcome, formula: Formula) -> Iterator[Moments]:
        """The moments of each response, which for a rare level are those of the pool."""
        if formula.min_count is not None:
            for name in outcome.statistics:
                self._keep(f"{self.prefix}learned pool {name}", self._pool(name))
        for index in range(len(outcome.responses)):

            def read(name: str, index: int = index) -> pl.Expr:
                if name == outcome.name("solution"):
                    return pl.col(self.solution_name(outcome, index))
                self.by_level.add(name)
                if formula.min_count is None:
                    return seen(name)
                rare = seen(outcome.name("rows")) < formula.min_count
                pooled = pl.col(f"{self.prefix}learned pool {name}")
                return pl.when(rare).then(pooled).otherwise(seen(name))

            yield outcome.moments(read).of(index)


class Evaluators:
    """Several formulas that share their statistics."""

    def __init__(self, members: Sequence[Evaluator]) -> None:
        self.members = members
        self.outcomes = list(dict.fromkeys(o for member in members for o in member.outcomes))
        self.statistics = list(dict.fromkeys(s for member in members for s in member.statistics))
        self.by_level = [s for s in self.statistics if any(s in m.by_level for m in members)]
        self.origins = list(dict.fromkeys(o for member in members for o in member.origins))
        self.learned = {name: v for member in members for name, v in member.learned.items()}
        self.outputs = {name: v for member in members for name, v in member.outputs.items()}

    def summaries(self, read: Read, only: Outcome | None = None) -> dict[str, Summary]:
        return {name: s for m in self.members for name, s in m.summaries(read, only).items()}
