"""How GATHER and APPLY run. All back ends share VIEW and LEARN, and give the same values."""

from polars_catenc.engine.backends.inline import Inline
from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.backends.windows import Windows
from polars_catenc.engine.rows import TrainingRows
lazy from polars_catenc.engine.backends.arrays import Arrays


def choose_backend(rows: TrainingRows, *, now: bool) -> Joins:
    """`now` allows it to compute at the call, instead of giving one native plan."""
    query = rows.source.query
    if now and not query.streams:
        return Arrays(rows)
    if query.is_long_chain and not any(key.tokens for key in rows.request.slots):
        return Inline(rows)
    return Joins(rows) if query.streams else Windows(rows)
