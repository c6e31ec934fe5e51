"""The two entry points, to which the `.catenc` namespace delegates."""

import inspect
from dataclasses import replace
from typing import Any

import polars as pl

from polars_catenc.binning.binning import Binning
from polars_catenc.binning.fitting import fit_bins
from polars_catenc.binning.relabel import lookup_table, relabel, table_schema
from polars_catenc.binning.request import resolve_bins
from polars_catenc.encoders.base import Missing, Unseen
from polars_catenc.keys import Columns
from polars_catenc.partitions.order import Codes, Monotonic
from polars_catenc.partitions.rule import Rule, Select, Test
from polars_catenc.sources import Frame, Source


def optimal_bins(
    frame: pl.DataFrame | pl.LazyFrame,
    columns: Columns = None,
    *,
    target: str,
    covariates: Columns = None,
    select: Select = Rule.select,
    alpha: float = Rule.alpha,
    test: Test = Rule.test,
    max_bins: int = Rule.max_bins,
    min_bin_size: float = Rule.min_bin_size,
    ordered: bool | Columns = False,
    monotonic: Monotonic = False,
    special: Codes = None,
    max_unique: int | None = None,
    weight: str | None = None,
    positive: Any = None,
    unseen: Unseen = "prior",
    missing: Missing = "level",
) -> Binning:
    """Group each column's levels as far as a test against the full linear model allows.

    It runs now, in one streaming pass. The bins come from the target: to encode the training rows
    by their bins without a leak, use `BinnedWOE` or `BinnedTarget`.

    Parameters
    ----------
    columns
        A name, a list or a selector. By default, every String, Categorical and Enum column.
    target
        A number, a Boolean or two text classes. Null and NaN labels are left out.
    covariates
        Columns that stay in both models. Text and binned columns are categorical, and the rest
        linear. A column is never its own covariate, so `pl.all()` gives the full model.
    select, alpha
        "fewest" takes the fewest bins that the test does not reject at `alpha`, "highest_p" the
        highest p-value from 2 bins to one fewer than the levels, "bic" the lowest BIC, and
        "closest" the best fit that the other options allow.
    test
        "f", or for a binary target without covariates, "likelihood_ratio".
    max_bins, min_bin_size
        The most bins, and the fewest rows in one (a share of all rows, if below 1).
    ordered
        The columns whose levels merge only with their neighbours, or True for all. The order is
        an Enum's own, else sorted. The missing level may join any bin.
    monotonic
        Make the bins' means "increasing", "decreasing", or with True, whichever fits better. It
        holds for the ordered columns and for those of numbers, times or an Enum, or is a dict by
        column. The missing level then has a bin of its own.
    special
        Codes such as -9, or a dict of them by column. Each has a bin of its own, to which
        `monotonic`, `max_bins` and `min_bin_size` do not apply.
    max_unique
        First cut an ordered numeric column with more values at this many quantiles. That takes
        one more pass, which sorts the column.
    weight
        A column of row weights, as in weighted least squares.
    positive
        The label that counts as 1. All others count as 0.
    unseen, missing
        As for an encoder, where "prior" is the bin whose mean is nearest the overall mean. An
        unseen number, date or time in an ordered column takes the nearest level's bin instead.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aabbcc"), "y": [1.0, 2.0, 2.0, 3.0, 8.0, 9.0]})
    >>> catenc.optimal_bins(frame, "x", target="y")["x"].groups
    [['a', 'b'], ['c']]
    """
    source = Source(frame)
    request = resolve_bins(
        source,
        columns,
        target=target,
        covariates=covariates,
        ordered=ordered,
        monotonic=monotonic,
        special=special,
        max_unique=max_unique,
        weight=weight,
        positive=positive,
        select=select,
        alpha=alpha,
        test=test,
        max_bins=max_bins,
        min_bin_size=min_bin_size,
        unseen=unseen,
        missing=missing,
    )
    return fit_bins(source, request)


def bin_levels(
    frame: Frame,
    columns: Columns = None,
    *,
    target: str,
    fit_on: pl.DataFrame | pl.LazyFrame | None = None,
    suffix: str | None = None,
    labels: bool = True,
    **options: Any,
) -> Frame:
    """Replace levels by their bins: `optimal_bins` and its `transform` in one call.

    For a LazyFrame, the search runs NumPy on a summary when the plan is collected. Without
    `fit_on`, a row's own label has a say in its bin: to encode the training rows by their bins
    without a leak, use `BinnedWOE` or `BinnedTarget`.

    Parameters
    ----------
    fit_on
        The training rows, if these are new ones. They then need no target or covariates.
    suffix
        Keep the source columns, and end the names of the new ones with this.
    labels
        Whether a bin is text that names its levels, or its number as an Int32.
    options
        Any other arguments of `optimal_bins`.

    Examples
    --------
    >>> frame = pl.LazyFrame({"x": list("aabbcc"), "y": [1.0, 2.0, 2.0, 3.0, 8.0, 9.0]})
    >>> frame.catenc.bin_levels("x", target="y").collect()["x"].to_list()
    ['a | b', 'a | b', 'a | b', 'a | b', 'c', 'c']
    """
    known = list(inspect.signature(optimal_bins).parameters)[3:]
    for option in options.keys() - known:
        raise TypeError(f"bin_levels() has no option {option!r}. It passes on {known}.")
    past = Source(training := frame if fit_on is None else fit_on)
    source = past.alongside(frame, training)
    if past is source and source.query.exhaustible:
        past.settle()
    request = resolve_bins(past, columns, target=target, **options)

    latest = pl.DataFrame()

    def search() -> pl.DataFrame:
        nonlocal latest
        latest = lookup_table(list(fit_bins(past, request, listed=False).values()), labels)
        return latest

    if isinstance(frame, pl.DataFrame):
        table = search().lazy()
    else:
        table = pl.defer(search, schema=table_schema(labels)).cache()
    keys, policies = list(request.keys.values()), replace(request.options, suffix=suffix)
    plan = relabel(source, keys, request.ordered, table, lambda: latest, policies)
    return source.like(frame, plan)
