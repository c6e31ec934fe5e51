"""From `columns=` to the columns of each key."""

from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

from polars_catenc.errors import CatencError, require_columns
from polars_catenc.keys.levels import TEXT

type Columns = str | pl.Expr | tuple[str, ...] | Iterable[str | tuple[str, ...] | pl.Expr] | None


def select_columns(
    columns: Columns, schema: pl.Schema, reserved: set[str]
) -> list[tuple[str, ...]]:
    """Each column or interaction as a tuple of names. Selectors skip the `reserved` ones."""
    if columns is None:
        return [(name,) for name in schema if schema[name] in TEXT and name not in reserved]
    chosen: list[tuple[str, ...]] = []
    for item in [columns] if isinstance(columns, str | tuple | pl.Expr) else columns:
        if isinstance(item, pl.Expr):
            if not item.meta.is_column_selection():
                raise CatencError(f"{item} is not a selector. Add it with with_columns first.")
            names = cs.expand_selector(schema, item, strict=False)
            chosen += [(name,) for name in names if name not in reserved]
        elif isinstance(item, str) or (isinstance(item, tuple) and item):
            chosen.append((item,) if isinstance(item, str) else tuple(dict.fromkeys(item)))
            require_columns(chosen[-1], schema, "column")
        else:
            raise CatencError(f"A column is a name, a tuple of names or a selector, not {item!r}.")
    return list(dict.fromkeys(chosen))
