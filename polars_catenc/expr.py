"""The shortcuts as expressions, which hand their columns to the same engine."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Embedding
from polars_catenc.errors import CatencError, SchemaError
from polars_catenc.keys import TEXT
from polars_catenc.schemes import Splits, as_scheme
from polars_catenc.shortcuts.signatures import Shortcut, check_options
from polars_catenc.sources import selections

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
        call = _Call(shortcut, column, options)
        _refuse_own_target(column.meta.root_names(), call.target_names())
        # Polars finds the output type by a call with made-up rows, in which the literal is false.
        # Structs keep a selector's columns together, and their names under `over`.
        inputs = [pl.struct(value) for values in call.inputs.values() for value in values]
        return pl.map_batches([column, pl.lit(True), *inputs], call)

    own = {n: p for n, p in inspect.signature(shortcut).parameters.items() if n not in _LEFT_OUT}
    first = [inspect.Parameter("column", inspect.Parameter.POSITIONAL_ONLY)]
    if target := own.pop("target", None):
        first.append(target.replace(kind=target.POSITIONAL_OR_KEYWORD))
    signature = inspect.Signature([*first, *own.values()], return_annotation=pl.Expr)
    summary, _, rest = str(shortcut.__doc__).partition("\n\n")
    vars(method)["__signature__"] = signature
    method.__name__, method.__doc__ = shortcut.__name__, f"{summary}\n\n{_NOTE}\n\n{rest}"
    return method


def _listed(given: Any) -> list[pl.Expr]:
    values = given if isinstance(given, list | tuple) else [given] * (given is not None)
    if not all(isinstance(value, str | pl.Expr) for value in values):
        raise CatencError("target, weight and parents take names of columns, not their values.")
    return [pl.col(value) if isinstance(value, str) else value for value in values]


def _refuse_own_target(keys: Iterable[str], labels: Iterable[str]) -> None:
    for name in set(keys) & set(labels):
        raise SchemaError(f"{name!r} is the target, so encoding it would leak. Leave it out.")


@dataclass(frozen=True, eq=False)
class _Call:
    shortcut: Shortcut
    column: pl.Expr
    options: Mapping[str, Any]

    def target_names(self) -> list[str]:
        return [name for x in _listed(self.options.get("target")) for name in x.meta.root_names()]

    @cached_property
    def inputs(self) -> dict[str, list[pl.Expr]]:
        """What the call needs beside its column, by role."""
        options, trains = self.options, self.options.get("fit_on") is None
        scheme = as_scheme(options.get("folds", ...))
        others = [x for own in (options.get("parents") or {}).values() for x in _listed(own)]
        if scheme and (trains or getattr(scheme, "in_time", False)):
            others += _listed(scheme.columns)
        target, weight = (_listed(options.get(n)) if trains else [] for n in ("target", "weight"))
        return {
            "target": target,
            "weight": weight,
            "others": others,
            "read by key": selections(self.column) if target else [],
            "read by target": [part for label in target for part in selections(label)],
        }

    def __call__(self, batch: Sequence[pl.Series]) -> pl.Series:
        column, real, *structs = batch
        fields = (struct.struct.unnest() for struct in structs)
        given = {role: [next(fields) for _ in values] for role, values in self.inputs.items()}
        if real.all():
            return self._encode(column, given, self.options)
        options = dict(self.options)
        if isinstance(as_scheme(options.get("folds", ...)), Splits):
            del options["folds"]
        empty = {role: [frame.clear() for frame in frames] for role, frames in given.items()}
        try:
            return self._encode(column.clear(), empty, options)
        except CatencError:
            # Polars would hide the error here. The call with the real rows raises it again.
            return pl.Series(dtype=pl.Float64)

    def _encode(
        self, column: pl.Series, given: Mapping[str, list[pl.DataFrame]], options: Mapping[str, Any]
    ) -> pl.Series:
        found = {role: [c for frame in frames for c in frame] for role, frames in given.items()}
        _refuse_own_target(*([c.name for c in found[f"read by {n}"]] for n in ("key", "target")))
        rows, options = (
            {c.name: c for c in found["others"] + found["read by target"]},
            dict(options),
        )
        for role in ("target", "weight"):
            names = [
                _add(rows, _only(frame, value), value, len(column))
                for frame, value in zip(given[role], self.inputs[role], strict=True)
            ]
            if names:
                options[role] = names if role == "target" else names[0]
        name = self.column.meta.output_name(raise_if_undetermined=False) or column.name or "value"
        key = _add(rows, column.alias(name), self.column, len(column))
        if name in (parents := options.get("parents") or {}):
            options["parents"] = {
                key if child == name else child: x for child, x in parents.items()
            }
        if (past := options.get("fit_on")) is None:
            _require_fixed_columns(self.shortcut, rows[key], options)
            _require_fixed_classes(found["target"], options)
        elif not self.column.meta.is_column_selection():
            options["fit_on"] = past.with_columns(pl.struct(self.column).struct[name].alias(key))
        encoded = self.shortcut(pl.DataFrame(rows), key, **options)
        encoded = pl.DataFrame([c for c in encoded if c.name == key or c.name not in rows])
        if encoded.columns == [key]:
            return encoded.to_series()
        return encoded.rename(lambda output: output.replace(key, name, 1)).to_struct()


def _only(frame: pl.DataFrame, value: pl.Expr) -> pl.Series:
    if frame.width != 1:
        raise CatencError(f"{value} gives {frame.width} columns. Give a list of single ones.")
    return frame.to_series()


def _add(rows: dict[str, pl.Series], column: pl.Series, value: pl.Expr, height: int) -> str:
    """Gives the column's name in `rows`, where a computed one must not replace its source."""
    name = column.name
    while name in rows and not value.meta.is_column_selection():
        name += "_"
    rows[name] = (column.new_from_index(0, height) if len(column) == 1 else column).alias(name)
    return name


def _require_fixed_classes(labels: Sequence[pl.Series], options: Mapping[str, Any]) -> None:
    """Under `over`, each group would otherwise choose its own positive class."""
    if options.get("positive") is None and options.get("classes") is None:
        for label in (x for x in labels if x.dtype in TEXT and x.dtype != pl.Enum):
            raise CatencError(
                f"An expression must know the classes of the text target {label.name!r} before it "
                "sees the rows. Name them with positive= or classes=, or make it an Enum."
            )


def _require_fixed_columns(shortcut: Shortcut, key: pl.Series, options: Mapping[str, Any]) -> None:
    kind = shortcut.encoder  # type: ignore[attr-defined]
    names_columns = not (getattr(kind, "one_column", True) or issubclass(kind, Embedding))
    listed = key.dtype == pl.Enum or options.get("levels") is not None
    pools = options.get("min_count") or options.get("max_levels")
    if names_columns and (pools or not listed):
        raise CatencError(
            f"{shortcut.__name__} as an expression must know its columns before it sees the rows. "
            f"Make {key.name!r} an Enum or give levels=, without pooling, or call it on a frame."
        )
