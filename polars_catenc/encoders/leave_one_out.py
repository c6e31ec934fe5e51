from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Named, Shrinkage
from polars_catenc.encoders.registry import register
from polars_catenc.schemes import Classic
from polars_catenc.statistics import Moments


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class LeaveOneOut(Shrinkage):
    """Replace each level by the plain mean of the rows that a row may see.

    By default that leaves out the row's whole fold. `folds=None` gives the classic form, which
    leaves out the row alone. It falls as the row's own label rises, so a tree can read the label.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aaabbb"), "y": [1, 0, 0, 1, 0, 1]})
    >>> frame.catenc.leave_one_out_encode("x", target="y", folds=None)["x"].to_list()
    [0.0, 0.5, 0.5, 0.5, 1.0, 0.5]
    """

    classic_scheme = Classic(earlier_only=False)

    def prior_share(self, level: Moments, learned: Named) -> pl.Expr:
        return pl.lit(0.0)
