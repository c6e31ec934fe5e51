"""Our errors, and the way a native plan raises one."""

import difflib
import importlib.util
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import polars as pl


class CatencError(ValueError):
    """A request that cannot be carried out. The message gives the cause and the remedy."""


class SchemaError(CatencError):
    """A column is absent, has an unsuitable type, or clashes with another."""


class DataError(CatencError):
    """A column holds a value that cannot be used."""


class FormatError(CatencError):
    """A file is not a whole file of the expected kind and version."""


def require_columns(names: Collection[str], present: Collection[str], role: str) -> None:
    for name in names:
        if name not in present:
            by_lowercase = {str(column).lower(): column for column in present}
            near = difflib.get_close_matches(str(name).lower(), by_lowercase, n=1)
            hint = (
                f"Did you mean {by_lowercase[near[0]]!r}?"
                if near
                else f"The columns are {list(present)[:20]}."
            )
            raise SchemaError(f"The {role} {name!r} is not in the data. {hint}")


def require_extra(module: str, extra: str) -> None:
    """Call it before importing a module that only an extra brings."""
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(
            f"This needs {module}. Run `pip install {module}`, or install the {extra!r} extra."
        )


def require_choice(option: str, value: object, literal: Any) -> None:
    if value not in get_args(literal):
        raise CatencError(f"{option} must be one of {get_args(literal)}, not {value!r}.")


def require_number(option: str, value: object, *, least: float, whole: bool = False) -> None:
    number: Any = value
    numeric = hasattr(value, "__index__" if whole else "__float__") and not isinstance(value, bool)
    if not (numeric and least <= number < float("inf")):
        kind = "a whole number" if whole else "a finite number"
        raise CatencError(f"{option} must be {kind} of at least {least}, not {value!r}.")


def checked(value: pl.Expr, bad: pl.Expr, message: str, found: pl.Expr | None = None) -> pl.Expr:
    """`value`, in a plan that stops with `message` at the first row where `bad` holds.

    Polars has no expression that raises, but a failed cast quotes the text that it could not read.
    """
    text = pl.lit(f"catenc: {message}")
    if found is not None:
        text += pl.format(" Found: {}", found.cast(pl.String).fill_null("null"))
    return pl.when(pl.when(bad).then(text).cast(pl.Int8).is_null()).then(value)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the cast error of `checked` into a `DataError`, where we run the plan ourselves."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        ours = re.search(r'"catenc: (.*?)"(?:, "catenc: |, … |\]\s*$|\]\n)', str(error), re.DOTALL)
        if ours is None:
            raise
        raise DataError(ours[1]) from None
