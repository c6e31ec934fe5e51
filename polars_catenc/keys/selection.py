"""From `columns=` to the columns of each key."""

from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

from polars_catenc.errors import CatencError, require_columns
from polars_catenc.keys.levels import TEXT
from polars_catenc.keys.tokens import Tokens

type Column = str | pl.Expr | tuple[str, ...] | Tokens
type Columns = Column | Iterable[Column] | None


def select_columns(
    columns: Columns, schema: pl.Schema, reserved: set[str]
) -> list[tuple[str, ...]]:
    """Each column or interaction as a tuple of names. Selectors skip the `reserved` ones."""
    if columns is None:
        return [(name,) for name in schema if schema[name] in TEXT and name not in reserved]
    chosen: list[tuple[str, ...]] = []
    for item in _listed(columns):
        if isinstance(item, pl.Expr):
            if not item.meta.is_column_selection():
                raise CatencError(f"{item} is not a selector. Add it with with_columns first.")
            names = cs.expand_selector(schema, item, strict=False)
            chosen += [(name,) for name in names if name not in reserved]
        elif isinstance(item, str) or (isinstance(item, tuple) and _listed(item) and item):
            chosen.append((item,) if isinstance(item, str) else tuple(dict.fromkeys(item)))
            require_columns(chosen[-1], schema, "column")
        else:
            raise CatencError(f"A column is a name, a tuple of names or a selector, not {item!r}.")
    return list(dict.fromkeys(chosen))


def select_keys(
    columns: Columns, schema: pl.Schema, reserved: set[str]
) -> list[tuple[str, ...] | Tokens]:
    """As `select_columns`, where tokens are allowed too."""
    chosen: list[tuple[str, ...] | Tokens] = []
    for item in [None] if columns is None else _listed(columns):
        if isinstance(item, Tokens):
            require_columns([item.column], schema, "column")
            chosen.append(item)
        else:
            chosen += select_columns(None if columns is None else [item], schema, reserved)  # type: ignore[list-item]
    return list(dict.fromkeys(chosen))


def names_of(key: tuple[str, ...] | Tokens) -> tuple[str, ...]:
    return (key.column,) if isinstance(key, Tokens) else key


def _listed(columns: Column | Iterable[Column]) -> Iterable[Column]:
    if isinstance(columns, tuple) and any(isinstance(item, Tokens) for item in columns):
        raise CatencError(f"Tokens cannot be part of the interaction {columns!r}. Give a list.")
    return [columns] if isinstance(columns, str | tuple | pl.Expr | Tokens) else columns
