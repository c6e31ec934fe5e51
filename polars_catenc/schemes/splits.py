"""A scikit-learn splitter or a list of splits, as a scheme."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import polars as pl
lazy import numpy as np

from polars_catenc.errors import CatencError, DataError
from polars_catenc.schemes.base import (
    LEAVE_ONE_OUT,
    MOST_REPEATS,
    Partition,
    Rows,
    Scheme,
    is_leave_one_out,
)

_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Splits(Partition):
    """Encode the test rows of each split from its training rows. The call reads the rows.

    A row in several test sets gets their mean, and a row in none gets null.

    Parameters
    ----------
    splitter
        A scikit-learn splitter, or a list of pairs: the positions of the training and test rows.
    group
        The column that the splitter is given as `groups`.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aaaa"), "y": [1, 0, 1, 1]})
    >>> splits = [([0], [1]), ([0, 1], [2, 3])]
    >>> frame.catenc.target_encode("x", target="y", folds=splits)["x"].to_list()
    [None, 1.0, 0.5, 0.5]
    """

    splitter: Any
    _: KW_ONLY
    group: str | None = None

    __hash__, __eq__ = object.__hash__, object.__eq__

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.group is None else (self.group,)

    def assign(self, rows: Rows, repeat: int) -> pl.Expr:
        raise NotImplementedError("`prepare` gives the scheme that assigns the folds.")

    def prepare(self, rows: Rows) -> Scheme:
        frame = rows.source.collect(rows.source.settle().original.lazy())
        splits = self._split(frame, rows) if hasattr(self.splitter, "split") else self.splitter
        return replace(listed(splits, frame.height), group=self.group)

    def _split(self, frame: pl.DataFrame, rows: Rows) -> Iterator[Any]:
        X = pl.DataFrame([c for c in frame if c.name not in (*rows.targets, self.group)])
        groups = {} if self.group is None else {"groups": _complete(frame[self.group])}
        try:
            yield from self.splitter.split(X, _complete(frame[rows.targets[0]]), **groups)
        except ValueError as error:
            hint = " Name them with Splits(splitter, group=...)." * ("'groups'" in str(error))
            raise CatencError(f"{self.splitter} cannot split these rows: {error}{hint}") from error


def _complete(column: pl.Series) -> Any:
    """Splitters refuse missing values, so a column that has any is given as ranks, with 0."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return (column.rank("dense").fill_null(0) if column.has_nulls() else column).to_numpy()


@dataclass(frozen=True, eq=False)
class Listed(Partition):
    """For each repeat, every row's fold and whether it teaches."""

    folds: list[pl.Series]
    teaching: list[pl.Series] | None = None
    group: str | None = None

    __hash__, __eq__, columns = object.__hash__, object.__eq__, Splits.columns

    def __post_init__(self) -> None:
        object.__setattr__(self, "repeats", len(self.folds))

    def assign(self, rows: Rows, repeat: int) -> pl.Expr:
        return pl.lit(self.folds[repeat]).gather(rows.number)

    def too_small(self, rows: pl.Expr) -> pl.Expr | None:
        # Splits that make no partition have been checked together.
        return None if self.teaching else super().too_small(rows)

    def teaches(self, rows: Rows, repeat: int) -> pl.Expr | None:
        return pl.lit(self.teaching[repeat]).gather(rows.number) if self.teaching else None


def listed(splits: Iterable[Any], height: int) -> Listed:
    trains, tests, sizes, complete = [], [], [], True
    times_tested, folds = np.zeros((2, height), np.uint32)
    for number, split in enumerate(splits):
        train, test = _masks(split, height)
        if (train & test).any():
            raise CatencError(f"Split {number} trains on some of its test rows, which would leak.")
        times_tested += test
        folds[test] = number
        complete &= bool((train | test).all())
        sizes += [int(test.sum())] * bool((train | test).mean() >= _NEARLY_ALL)
        trains.append(pl.Series(train))
        tests.append(pl.Series(test))
    if not tests:
        raise DataError("folds gave no splits. If it is a generator, make a list of it.")
    if complete and (times_tested == 1).all():
        return Listed([pl.Series(folds)])
    # Rows outside a test set share a fold with all that teach, and so get null.
    _refuse_leave_one_out(sizes, int(times_tested.sum()), height)
    return Listed(tests, trains)


def _masks(split: Any, height: int) -> Any:
    masks = np.zeros((2, height), bool)
    try:
        for mask, positions in zip(masks, split, strict=True):
            mask[positions if len(positions) == 0 else np.asarray(positions)] = True
    except (IndexError, TypeError, ValueError) as error:
        raise CatencError(
            f"Each split in folds must be a pair of positions among the {height:,} rows ({error})."
        ) from None
    return masks


def _refuse_leave_one_out(sizes: list[int], tested: int, height: int) -> None:
    """`sizes` are those of the test sets that see nearly all other rows."""
    if tested > MOST_REPEATS * height:
        raise CatencError(
            f"These splits encode each row over {MOST_REPEATS} times, whose average amounts to "
            "leave-one-out: a model could read a row's label from it. Use fewer repeats."
        )
    repeats = max(round(sum(sizes) / max(height, 1)), 1)
    folds = pl.lit(
        pl.Series([*sizes[::repeats], (tested - sum(sizes)) / repeats], dtype=pl.Float64)
    )
    if pl.select(is_leave_one_out(folds, repeats)).item():
        raise DataError(LEAVE_ONE_OUT)
