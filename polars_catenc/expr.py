"""The shortcuts as expressions, which hand their columns to the same engine."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import polars as pl

from polars_catenc.errors import CatencError, SchemaError
from polars_catenc.schemes import Splits, as_scheme
from polars_catenc.shortcuts.signatures import Shortcut, check_options

_LEFT_OUT = ("frame", "columns", "suffix")
_NOTE = """The expression form holds its columns in memory and runs a Python callback. It gives the
frame call's values, as a struct if there are several."""


def has_form(shortcut: Shortcut) -> bool:
    """An encoder that chooses its columns from the data cannot be one expression."""
    return not hasattr(shortcut.encoder, "choose")  # type: ignore[attr-defined]


@cache
def as_expression(shortcut: Shortcut) -> Callable[..., pl.Expr]:
    def method(column: pl.Expr, /, *arguments: Any, **options: Any) -> pl.Expr:
        check_options(method, options)
        options = dict(signature.bind(column, *arguments, **options).arguments)
        del options["column"]
        inputs = _inputs(options)
        name = column.meta.output_name(raise_if_undetermined=False)
        _refuse_own_target(column, options.get("target"))
        # Polars finds the output type by a call with made-up rows, in which the literal is false.
        encode = _Call(shortcut, name, inputs, options)
        return pl.map_batches([column, pl.lit(True), *map(pl.col, inputs)], encode)

    own = {n: p for n, p in inspect.signature(shortcut).parameters.items() if n not in _LEFT_OUT}
    first = [inspect.Parameter("column", inspect.Parameter.POSITIONAL_ONLY)]
    if target := own.pop("target", None):
        first.append(target.replace(kind=target.POSITIONAL_OR_KEYWORD))
    signature = inspect.Signature([*first, *own.values()], return_annotation=pl.Expr)
    summary, _, rest = str(shortcut.__doc__).partition("\n\n")
    vars(method)["__signature__"] = signature
    method.__name__, method.__doc__ = shortcut.__name__, f"{summary}\n\n{_NOTE}\n\n{rest}"
    return method


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | pl.Expr) else list(given or ())


def _refuse_own_target(column: pl.Expr, target: Any) -> None:
    labels = [pl.col(t) if isinstance(t, str) else t for t in _listed(target)]
    for name in {n for label in labels for n in label.meta.root_names()}:
        if name in column.meta.root_names():
            raise SchemaError(f"{name!r} is the target, so encoding it would leak. Leave it out.")


def _inputs(options: dict[str, Any]) -> list[str]:
    """The other columns that the call reads."""
    scheme = as_scheme(options.get("folds", ...))
    read = [parent for own in (options.get("parents") or {}).values() for parent in _listed(own)]
    if options.get("fit_on") is None:
        read += [*_listed(options.get("target")), *_listed(options.get("weight"))]
    if scheme and (options.get("fit_on") is None or getattr(scheme, "in_time", False)):
        read += scheme.columns
    names = (n for x in read for n in ([x] if isinstance(x, str) else x.meta.root_names()))
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class _Call:
    shortcut: Shortcut
    name: str | None
    inputs: Sequence[str]
    options: Mapping[str, Any]
    failures: list[Exception] = field(default_factory=list)

    def __call__(self, batch: Sequence[pl.Series]) -> pl.Series:
        column, real, *others = batch
        key, inputs = (
            self.name or column.name or "value",
            dict(zip(self.inputs, others, strict=True)),
        )
        while key in inputs and real.all() and not inputs[key].equals(column, check_dtypes=True):
            key += "_"
        rows = pl.DataFrame({**inputs, key: column})
        if not real.all():
            return self._empty(rows.clear(), key)
        encoded = self._encode(rows, key, self.options)
        if self.failures and encoded.dtype != pl.Float64:
            raise self.failures[0]
        return encoded

    def _encode(self, rows: pl.DataFrame, key: str, options: Mapping[str, Any]) -> pl.Series:
        encoded = self.shortcut(rows, key, **options)
        encoded = pl.DataFrame([c for c in encoded if c.name == key or c.name not in rows])
        return encoded.to_series() if encoded.columns == [key] else encoded.to_struct()

    def _empty(self, rows: pl.DataFrame, key: str) -> pl.Series:
        """A column of the output type. Polars would hide an error here, so that waits."""
        options = dict(self.options)
        if isinstance(as_scheme(options.get("folds", ...)), Splits):
            del options["folds"]
        try:
            _require_fixed_columns(self.shortcut, rows[key], options)
            return self._encode(rows, key, options)
        except CatencError as error:
            self.failures.append(error)
            return pl.Series(dtype=pl.Float64)


def _require_fixed_columns(shortcut: Shortcut, key: pl.Series, options: Mapping[str, Any]) -> None:
    names_columns = not getattr(shortcut.encoder, "one_column", True)  # type: ignore[attr-defined]
    listed = key.dtype == pl.Enum or options.get("levels") is not None
    pools = options.get("min_count") or options.get("max_levels")
    if names_columns and options.get("fit_on") is None and (pools or not listed):
        raise CatencError(
            f"{shortcut.__name__} as an expression must know its columns before it sees the rows. "
            f"Make {key.name!r} an Enum or give levels=, without pooling, or call it on a frame."
        )
