"""The fitted encoder's interface."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from polars_catenc import storage
from polars_catenc.engine import State, arrange, transform
from polars_catenc.fitted import drift, inverse, merging, readable, saving, sql
from polars_catenc.fitted.notation import Notation
from polars_catenc.fitted.row import row_encoder
from polars_catenc.keys import Tokens
from polars_catenc.sources import AnyFrame, Frame, Source

_KIND = "encoder"


class FittedEncoder:
    """The statistics of the training rows, for encoding new ones. `fit` and `fit_encode` make it.

    Examples
    --------
    >>> train = pl.DataFrame({"city": ["Rome", "Rome", "Oslo", "Oslo"], "y": [1, 1, 0, 1]})
    >>> fitted = train.catenc.fit(catenc.MEstimate(m=2), target="y")
    >>> fitted
    FittedEncoder for 'y', from 4 rows
      city  MEstimate(m=2)  2 levels  →  city
    >>> fitted.transform_row({"id": 7, "city": "Rome"})
    {'id': 7, 'city': 0.875}
    >>> fitted.table("city").to_dicts()[0]
    {'level': 'Oslo', 'count': 2, 'city': 0.625}
    """

    def __init__(self, state: State, notation: Notation | None = None) -> None:
        self.state = state
        self.notation = notation or Notation()

    def transform(self, frame: Frame) -> Frame:
        """Encode new rows, lazily for a LazyFrame.

        Do not train a model on `transform(train)`: each row's value then holds its own label.
        `fit_encode` gives the rows to train on. After `PointInTime`, a row that has the time column
        gets the values as of its own time, unless that is before the last training row.
        """
        source = Source(frame)
        return source.like(frame, transform(self.state, source))

    def transform_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Encode one row, as `transform` would. The first call builds the dictionaries."""
        if not isinstance(row, Mapping):
            raise TypeError(f"A row is a dict from column to value, not a {type(row).__name__}.")
        return self._row_encoder(row)

    def inverse_transform(self, frame: Frame) -> Frame:
        """Turn the columns of `Ordinal`, `OneHot`, `Binary` and the contrasts back into levels.

        Unseen and pooled levels come back as null, a bin as in `table`, and categories as text.
        Under `drop_first`, a row of zeros is the first level.

        Examples
        --------
        >>> fitted = pl.DataFrame({"x": ["a", "b"]}).catenc.fit(catenc.OneHot())
        >>> fitted.inverse_transform(pl.DataFrame({"x_a": [0, 0], "x_b": [1, 0]}))["x"].to_list()
        ['b', None]
        """
        source = Source(frame)
        return source.like(frame, inverse.inverse_transform(self.state, source))

    def output_columns(self, columns: Sequence[str]) -> list[str]:
        """The names that `transform` gives to a frame with these columns."""
        outputs = [dict.fromkeys(names) for names in self.state.names.values()]
        return list(arrange(dict.fromkeys(columns), self.state.request.features, outputs))

    @property
    def features(self) -> pl.DataFrame:
        """A row for each `output`, with its source `columns`, its `encoder` and its `label`.

        The label is the level, class or statistic that tells it from the encoder's other outputs.

        Examples
        --------
        >>> pl.DataFrame({"x": ["a", "b, c"]}).catenc.fit(catenc.OneHot()).features.rows()
        [('x_a', ['x'], 'OneHot', 'a'), ('x_b_ c', ['x'], 'OneHot', 'b, c')]
        """
        return readable.feature_table(self.state)

    def drift(self, frame: AnyFrame) -> pl.DataFrame:
        """How the levels of new rows differ from those of training, a row for each column.

        It computes when called, from the saved counts, and needs no target. docs/serving.md
        describes the figures. `Hash` keeps no counts, so its columns are left out.

        Examples
        --------
        >>> fitted = pl.DataFrame({"x": list("aabb")}).catenc.fit(catenc.Count())
        >>> fitted.drift(pl.DataFrame({"x": list("abbc")})).select("column", "unseen").rows()
        [('x', 0.25)]
        """
        return drift.drift(self.state, Source(frame))

    def table(self, column: str | tuple[str, ...] | Tokens) -> pl.DataFrame:
        """A column's levels, with their number of rows and the values that `transform` gives.

        A bin is shown as its midpoint (under `cut="quantile"`, its lowest value), and a sampled
        encoder by its expectation. With `parents`, the value is `…_own` plus `…_parent_share` times
        the parent's value.
        """
        return readable.level_table(self.state, column)

    def merge(self, other: FittedEncoder) -> FittedEncoder:
        """The encoder that one fit on the rows of both would give."""
        if not isinstance(other, FittedEncoder):
            raise TypeError(f"Only a FittedEncoder can be merged, not {type(other).__name__}.")
        return FittedEncoder(merging.merge(self.state, other.state), self.notation | other.notation)

    def update(self, rows: AnyFrame, *, labels_only: bool = False) -> FittedEncoder:
        """The encoder that one fit on the earlier rows and these would give. This one is unchanged.

        Bins keep their edges, and `Auto` its choices.

        Parameters
        ----------
        labels_only
            For rows that were added before their labels arrived: encoders that read no label have
            counted them already, and skip them.
        """
        state = merging.update(self.state, Source(rows), labels_only=labels_only)
        return FittedEncoder(state, self.notation)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: sql.DialectName = "duckdb",
        keep: Sequence[str] | None = None,
        *,
        tables: str | Sequence[str] | None = None,
        latest: bool = False,
    ) -> str:
        """One query that gives `transform`'s columns.

        Parameters
        ----------
        table
            The name of the table, taken literally, or its parts: `("schema", "events")`.
        dialect
            "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake".
        keep
            The columns to pass through, which SQLite, PostgreSQL and Spark need. List the encoded
            columns too, to have them in the same places as in `transform`.
        tables
            Read the levels from the tables that `sql_tables` gives for this prefix, instead of
            writing them into the query. It may have parts too: `("schema", "encoding")`.
        latest
            After `PointInTime`, give every row the latest state, and read no time column.
        """
        return sql.to_sql(self.state, table, dialect, keep, tables, latest)

    def sql_tables(self, prefix: str, *, latest: bool = False) -> dict[str, pl.DataFrame]:
        """The frames to load, by table name, for `to_sql(..., tables=prefix)` in any dialect.

        Give both calls the same `latest`.

        Examples
        --------
        >>> fitted = pl.DataFrame({"x": ["a", "b", "a"]}).catenc.fit(catenc.Count())
        >>> fitted.sql_tables("encoding")["encoding_0"].sort("level_0").rows()
        [('a', 2), ('b', 1)]
        """
        return sql.sql_tables(self.state, prefix, latest)

    def save(
        self, path: storage.PathOrFile, storage_options: storage.StorageOptions = None
    ) -> None:
        """Write tables and JSON to a path, a URL or a binary file object.

        If it fails, an earlier file at the path stays whole. `storage_options` are Polars' own.
        """
        storage.write(path, _KIND, *saving.pack(self.state, self.notation), storage_options)

    @cached_property
    def _row_encoder(self) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
        return row_encoder(self.state)

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedEncoder, (self.state, self.notation)

    def __repr__(self) -> str:
        return readable.as_text(self.state)

    def _repr_html_(self) -> str:
        return readable.as_html(self.state)
