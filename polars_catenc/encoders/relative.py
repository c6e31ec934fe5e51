from dataclasses import dataclass
from typing import ClassVar

from polars_catenc.encoders.base import Formula, Named
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError
from polars_catenc.statistics import Moments


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Relative(Formula):
    """Give a row's number less the mean of that number in its level. It needs no target.

    An unseen level has the overall mean. Under `PointInTime` only earlier rows count.

    Parameters
    ----------
    of
        The numeric column. Values that are missing or infinite enter no mean.

    Examples
    --------
    >>> cars = pl.DataFrame({"make": ["Kia", "Kia", "BMW"], "price": [8, 12, 40]})
    >>> cars.catenc.encode(catenc.Relative("make", of="price"))["make_price_relative"].to_list()
    [-2.0, 2.0, 0.0]
    """

    of: str = ""
    suffix: str | None = "_relative"

    supervised: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.of and isinstance(self.of, str)):
            raise CatencError("Relative needs the name of one numeric column. Give it as of=.")
        self._require_fractions()

    @property
    def relative_of(self) -> str:
        return self.of

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.mean}
