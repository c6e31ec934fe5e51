from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Coding, DType
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError, require_number
from polars_catenc.hashing import mix, u64


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Hash(Coding):
    """Replace a column by UInt8 indicators of the bucket that each level hashes to.

    It learns no levels, and the hash is the same on every machine and in every version.

    Parameters
    ----------
    n_components
        The number of buckets, and so of columns.

    Examples
    --------
    >>> encoded = pl.DataFrame({"x": list("aba")}).catenc.hash_encode("x", n_components=4)
    >>> encoded.columns, encoded.sum_horizontal().to_list()
    (['x_0', 'x_1', 'x_2', 'x_3'], [1, 1, 1])
    """

    n_components: int = 8
    learns_levels = False

    @property
    def takes_tokens(self) -> bool:
        return True

    def output_type(self, weighted: bool) -> DType:
        return pl.UInt8

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("n_components", self.n_components, least=1, whole=True)
        if self.n_components > self.max_columns:
            raise CatencError(
                f"Hash would make {self.n_components:,} columns of each one, over the limit of "
                f"{self.max_columns:,}. Lower n_components, or raise max_columns."
            )
        if self.min_count is not None or self.unseen != "prior":
            raise CatencError("Hash learns no levels, so it takes neither min_count nor unseen.")

    def code(self, digest: pl.Expr) -> pl.Expr:
        return (mix(digest) % u64(self.n_components)).cast(pl.Int32)

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [str(bucket) for bucket in range(self.n_components)]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        return [code.eq_missing(bucket) for bucket in range(self.n_components)]
