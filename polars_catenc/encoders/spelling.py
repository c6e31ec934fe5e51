from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
lazy import numpy as np
lazy from scipy import sparse
lazy from sklearn.preprocessing import normalize
lazy from sklearn.utils.extmath import randomized_svd

from polars_catenc.encoders.base import Embedding
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError, require_number
from polars_catenc.keys import Key, Tokens
from polars_catenc.keys.tokens import Spelt


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Spelling(Embedding):
    """Replace a text by a few components of its character trigrams. It needs no target.

    Near spellings get near values, unseen ones too. The call reads the distinct texts, to take the
    singular vectors of their tf-idf, and the plan runs a Python callback.

    Parameters
    ----------
    n_components
        The number of columns. Those beyond what the texts can fill are zero.

    Examples
    --------
    >>> train = pl.DataFrame({"job": ["bus driver", "nurse", "night nurse"]})
    >>> fitted = train.catenc.fit(catenc.Spelling(n_components=2))
    >>> [round(value) for value in fitted.transform_row({"job": "Buss driver"}).values()]
    [0, 1]
    """

    n_components: int = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("n_components", self.n_components, least=1, whole=True)
        if self.min_count is not None or self.levels is not None or self.unseen != "prior":
            raise CatencError("Spelling takes any text, and so no min_count, levels or unseen.")

    def key(self, columns: tuple[str, ...] | Tokens, schema: pl.Schema) -> Key:
        if isinstance(columns, tuple) and len(columns) > 1:
            raise CatencError(f"Spelling takes single columns of text, not {columns!r}.")
        return super().key(Spelt(columns[0]) if isinstance(columns, tuple) else columns, schema)

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [str(component) for component in range(self.n_components)]

    def learn(self, texts: pl.Series) -> pl.Series:
        """A token's vector is its components and then its idf."""
        counts = _indicators(texts, int(texts.explode().max() or 0) + bool(len(texts)))  # type: ignore[arg-type]
        vectors = np.zeros((counts.shape[1], self.n_components + 1))
        idf = vectors[:, -1] = np.log((1 + len(texts)) / (1 + counts.sum(axis=0))) + 1
        if rank := min(self.n_components, *counts.shape):
            _, sizes, axes = randomized_svd(
                normalize(counts * idf).tocsr(), rank, n_iter=3, random_state=0
            )
            vectors[:, :rank] = axes.T * (sizes > 1e-9) * idf[:, None]
        return pl.Series(vectors)

    def embed(self, texts: pl.Series, vectors: pl.Series) -> pl.Series:
        counts, weights = _indicators(texts, len(vectors)), vectors.to_numpy()
        lengths = np.sqrt(counts @ weights[:, -1] ** 2).clip(1.0)
        return pl.Series((counts @ weights)[:, :-1] / lengths[:, None])


def _indicators(texts: pl.Series, width: int) -> sparse.csr_array:
    texts = texts.list.drop_nulls()
    columns = texts.explode(empty_as_null=False).to_numpy()
    starts = np.cumulative_sum(texts.list.len().to_numpy(), dtype=np.int64, include_initial=True)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(texts), width))
