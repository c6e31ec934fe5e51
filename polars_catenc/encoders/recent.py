from collections.abc import Sequence
from dataclasses import dataclass, replace

from polars_catenc.encoders.registry import register
from polars_catenc.encoders.target import Target
from polars_catenc.errors import CatencError
from polars_catenc.schemes import PointInTime, Scheme
from polars_catenc.schemes.point_in_time import Span


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Recent(Target):
    """`Target` with half-lives of its own, beside encoders that weigh all earlier rows alike.

    Parameters
    ----------
    half_life
        One span or several, which take the place of those of `folds=PointInTime(...)`.

    Examples
    --------
    >>> frame = pl.DataFrame({"shop": list("aaa"), "t": [0, 1, 2], "y": [3, 0, 1]})
    >>> recent = catenc.Recent(half_life=1, smoothing=0)
    >>> frame.catenc.encode(recent, target="y", folds=catenc.PointInTime("t"))["shop"].to_list()
    [None, 3.0, 1.0]
    """

    half_life: Span | Sequence[Span] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checked = PointInTime("time", half_life=self.half_life)
        object.__setattr__(self, "half_life", checked.half_life)

    def scheme(self, folds: Scheme | None) -> Scheme:
        if not isinstance(folds, PointInTime):
            raise CatencError("Recent needs a time. Name it with folds=PointInTime(...).")
        return super().scheme(replace(folds, half_life=self.half_life or folds.half_life))
