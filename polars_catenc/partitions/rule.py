"""The options that choose a grouping. Encoders import this, so it loads no NumPy."""

from dataclasses import dataclass
from typing import Literal

from polars_catenc.errors import CatencError, require_choice, require_number

Select = Literal["fewest", "highest_p", "bic", "closest"]
Test = Literal["f", "likelihood_ratio"]


@dataclass(frozen=True, repr=False, kw_only=True)
class Rule:
    """How the number of bins is chosen.

    Parameters
    ----------
    select
        "fewest" takes the fewest bins that the test does not reject at `alpha`, "highest_p" the
        highest p-value from 2 bins to one fewer than the levels, "bic" the lowest BIC, and
        "closest" the best fit that the other options allow.
    alpha
        The level of the test. A lower one merges more.
    test
        "f", or for a binary target, "likelihood_ratio".
    max_bins
        The most bins, even if the test rejects so few.
    min_bin_size
        The fewest rows in a bin, or if below 1, the least share of all rows.
    """

    select: Select = "fewest"
    alpha: float = 0.05
    test: Test = "f"
    max_bins: int = 1_000
    min_bin_size: float = 0

    def __post_init__(self) -> None:
        require_choice("select", self.select, Select)
        require_choice("test", self.test, Test)
        require_number("max_bins", self.max_bins, least=1, whole=True)
        require_number("min_bin_size", self.min_bin_size, least=0)
        require_number("alpha", self.alpha, least=0)
        if not 0 < self.alpha < 1:
            raise CatencError(f"alpha must be between 0 and 1, such as 0.05, not {self.alpha!r}.")
