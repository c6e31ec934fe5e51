"""A frame that the query joins: written into it, or loaded beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
lazy from sqlglot import exp

from polars_catenc.fitted.sql.dialects import Dialect, cast


@dataclass(frozen=True)
class Table:
    ending: str
    """Of its name, after the user's prefix."""
    frame: pl.DataFrame

    def name(self, prefix: str) -> str:
        return f"{prefix}_{self.ending}"

    @property
    def _alias(self) -> str:
        return f"t{self.ending}"

    def column(self, dialect: Dialect, name: str) -> exp.Expr:
        return dialect.column(name, self._alias)

    def join(
        self, dialect: Dialect, prefix: Sequence[str] | None, on: Sequence[exp.Expr]
    ) -> exp.Expr:
        """`prefix` is that of the loaded tables, after any schema."""
        if prefix is None:
            table = self._written_out(dialect)
        else:
            table = dialect.table([*prefix[:-1], self.name(prefix[-1])], self._alias)
        return exp.Join(this=table, side="LEFT", on=exp.and_(*on, copy=False))

    def _written_out(self, dialect: Dialect) -> exp.Expr:
        literal = lru_cache(None, typed=True)(dialect.literal)
        rows = [exp.Tuple(expressions=[*map(literal, row)]) for row in self.frame.iter_rows()]
        # PostgreSQL reads 0.5e0 as a decimal, and cannot plan a join on a column that it must cast.
        first = zip(rows[0].expressions, self.frame.dtypes, strict=True)
        rows[0].set("expressions", [cast(x, t) if t.is_float() else x for x, t in first])
        values, names = exp.Values(expressions=rows), self.frame.columns
        alias = exp.TableAlias(this=exp.to_identifier(self._alias))
        if dialect.names_values:
            alias.set("columns", [*map(dialect.identifier, names)])
            values.set("alias", alias)
            return values
        named = [dialect.aliased(exp.column(f"column{i}"), n) for i, n in enumerate(names, 1)]
        return exp.Subquery(this=exp.select(*named).from_(values, copy=False), alias=alias)
