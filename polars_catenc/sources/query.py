"""What a user's query reads, and whether it is known to give the same rows every time.

Plans are inspected as structures, so that no file or column name can affect the answer.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

# A file with no more values than this is read once and encoded in memory, which is faster.
SMALL_FILE = 5_000_000
_BYTES_PER_VALUE = 4
_MOST_SMALL_FILES = 64
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")

# Everything that is safe to evaluate twice, in the words of Polars' serialised plans. Each gives
# a row's result from that row alone, and keeps the order.
_FORMATS = {"Parquet", "Ipc", "Csv", "NDJson"}
_STEPS = {"Rename", "RowIndex", "FillNan", "Unnest"}
_FUNCTIONS = {
    *("Abs", "AsStruct", "Ceil", "Clip", "Coalesce", "Exp", "FillNull", "Floor", "Hash", "Log"),
    *("Log1p", "MaxHorizontal", "MinHorizontal", "Negate", "Pow", "Replace", "ReplaceStrict"),
    *("Round", "Sign", "SumHorizontal", "TemporalExpr", "Trigonometry"),
}
_FAMILIES = {
    "Boolean": {
        *("AllHorizontal", "AnyHorizontal", "IsBetween", "IsFinite", "IsIn", "IsInfinite"),
        *("IsNan", "IsNotNan", "IsNotNull", "IsNull", "Not"),
    },
    "StringExpr": {
        *("ConcatHorizontal", "Contains", "EndsWith", "Extract", "Format", "Head", "LenBytes"),
        *("LenChars", "Lowercase", "Normalize", "PadEnd", "PadStart", "Replace", "Slice", "Split"),
        *("StartsWith", "StripChars", "StripCharsEnd", "StripCharsStart", "StripPrefix"),
        *("StripSuffix", "Strptime", "Tail", "Titlecase", "ToInteger", "Uppercase", "ZFill"),
    },
    "ListExpr": {"Contains", "Get", "Join", "Length"},
    "StructExpr": {"FieldByName"},
}


@dataclass(frozen=True)
class Query:
    repeatable: bool
    """Whether every evaluation is known to give the same rows in the same order."""
    height: int | None = None
    """The number of rows that it reads, roughly, if they are known to fit in memory."""
    columnar: bool = False
    """Whether it is a bare scan that can read one column without the others."""
    exhaustible: bool = False
    """Whether it reads from Python, where a second read may find nothing left."""
    read_once: frozenset[int] = frozenset()
    """The identities of those inputs that are sure to."""
    paths: int = 1
    """How many ways lead through the plan to its inputs. Planning time follows this."""
    files: tuple[str, ...] = ()
    """The paths and patterns that a repeatable query scans."""

    @property
    def streams(self) -> bool:
        """Whether the rows may not fit in memory."""
        return self.height is None

    @property
    def is_long_chain(self) -> bool:
        """Whether more branches would make it slow to plan."""
        return self.paths > 100


def inspect(frame: pl.DataFrame | pl.LazyFrame) -> Query:
    if isinstance(frame, pl.DataFrame):
        return Query(True, height=frame.height)
    plan = frame._ldf.with_optimizations(pl.QueryOptFlags.none()._pyoptflags).visit()
    bare = not plan.get_inputs()
    inputs: list[tuple[Any, int]] = []
    paths = _count_paths(plan, plan.get_node(), inputs)
    kinds = {type(node).__name__ for node, _ in inputs}
    heights = [_small_height(node, width) for node, width in inputs]
    height = None if None in heights else max(filter(None, heights), default=0)
    # Serialising copies the frames and functions in a plan, so only plans of files are tried.
    of_files = paths == len(inputs) and not kinds & {"DataFrameScan", "PythonScan"}
    steps = _serialised(frame) if of_files else None
    repeatable = (bare and kinds == {"DataFrameScan"}) or _is_safe_step(steps)
    return Query(
        repeatable,
        height=height,
        columnar=repeatable and _is_columnar(steps),
        exhaustible="PythonScan" in kinds,
        read_once=frozenset(id(n.options[0]) for n, _ in inputs if _is_arrow_stream(n)),
        paths=paths,
        files=tuple(_files(steps)) if repeatable else (),
    )


def _count_paths(plan: Any, node: int, inputs: list[tuple[Any, int]]) -> int:
    """The paths from `node` to the inputs, which are listed with their numbers of columns."""
    known: dict[int, int] = {}
    pending = [node]
    while pending:
        plan.set_node(top := pending[-1])
        below = plan.get_inputs()
        if uncounted := [other for other in below if other not in known]:
            pending += uncounted
            continue
        if not below and top not in known:
            try:
                inputs.append((plan.view_current_node(), len(plan.get_schema())))
            except NotImplementedError:  # as for IPC files
                inputs.append((None, 0))
        known[pending.pop()] = sum(known[other] for other in below) or 1
    return known[node]


def _small_height(node: Any, width: int) -> int | None:
    """The rows of an input that is sure to be small. Polars' own estimates are not sure."""
    if type(node).__name__ == "DataFrameScan":
        return int(node.df.height())
    paths = [Path(path) for path in getattr(node, "paths", ())]
    if not 0 < len(paths) <= _MOST_SMALL_FILES or not all(path.is_file() for path in paths):
        return None
    values = sum(path.stat().st_size for path in paths) // _BYTES_PER_VALUE
    if values <= SMALL_FILE and node.scan_type[0] == "parquet":
        footers = (pl.scan_parquet(path, glob=False).select(pl.len()) for path in paths)
        values = width * pl.concat(footers).collect(engine="in-memory").to_series().to_numpy().sum()
    elif any(map(_is_compressed, paths)):
        return None
    return int(values // max(width, 1)) if values < SMALL_FILE else None


def _is_arrow_stream(node: Any) -> bool:
    return type(node).__name__ == "PythonScan" and "arrow_c_stream" in _origin(node.options[0])


def _origin(function: Any) -> str:
    return repr([cell.cell_contents for cell in getattr(function, "__closure__", None) or ()])


def _is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in _COMPRESSED


def _serialised(frame: pl.LazyFrame) -> Any:
    text = io.BytesIO()
    try:
        frame._ldf.serialize_json(text)
        return json.loads(text.getvalue())
    except Exception:  # An open file or a user's function may fail in any way.
        return None


def _files(step: Any) -> Iterator[str]:
    match step:
        case {"sources": {"Paths": paths}}:
            yield from (path["inner"].removeprefix("file://") for path in paths)
        case dict() | list():
            for inner in step.values() if isinstance(step, dict) else step:
                yield from _files(inner)


def _is_columnar(step: Any) -> bool:
    match step:
        case {"IR": {"dsl": inner}}:
            return _is_columnar(inner)
        case {"Scan": {"scan_type": {"Parquet": _} | {"Ipc": _}}}:
            return True
    return False


def _is_safe_step(step: Any) -> bool:
    match step:
        case {"Scan": {"scan_type": kind}}:
            return _name(kind) in _FORMATS
        case {"IR": {"dsl": inner}} | {"Slice": {"input": inner}}:
            return _is_safe_step(inner)
        case {"Union": {"inputs": inputs, "args": {"maintain_order": True}}}:
            return all(map(_is_safe_step, inputs))
        case {"MapFunction": {"input": inner, "function": {"FillNan": value}}}:
            return _is_row_by_row(value) and _is_safe_step(inner)
        case {"MapFunction": {"input": inner, "function": function}}:
            return _name(function) in _STEPS and _is_safe_step(inner)
        case {"Filter": {"input": inner, "predicate": predicate}}:
            return _is_row_by_row(predicate) and _is_safe_step(inner)
        case {"Select": {"input": inner, "expr": values}} | {
            "HStack": {"input": inner, "exprs": values}
        }:
            return all(map(_is_row_by_row, values)) and _is_safe_step(inner)
    return False


def _is_row_by_row(value: Any) -> bool:
    match value:
        case {"Column": _} | {"Selector": _} | {"Literal": {"Dyn": _} | {"Scalar": _}}:
            return True
        case {"Alias": [inner, _]} | {"Cast": {"expr": inner}} | {"RenameAlias": {"expr": inner}}:
            return _is_row_by_row(inner)
        case {"BinaryExpr": {"left": left, "right": right}}:
            return _is_row_by_row(left) and _is_row_by_row(right)
        case {"Ternary": branches}:
            return all(map(_is_row_by_row, branches.values()))
        case {"Function": {"input": inputs, "function": function}}:
            name = _name(function)
            listed = name in _FAMILIES and _name(function[name]) in _FAMILIES[name]
            return (listed or name in _FUNCTIONS) and all(map(_is_row_by_row, inputs))
    return False


def _name(variant: Any) -> str:
    return variant if isinstance(variant, str) else str(next(iter(variant)))
