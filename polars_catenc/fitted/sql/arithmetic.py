"""A `Program` in SQL, where no row may stop the query. NaN comes out as null."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl
lazy from sqlglot import exp

from polars_catenc.encoders.base import DType
from polars_catenc.engine import Program, Step
from polars_catenc.fitted.sql.dialects import Dialect
from polars_catenc.fitted.sql.levels import ROWS
from polars_catenc.fitted.sql.stages import Stage

_TESTS = {
    "Gt": ":a > :b",
    "GtEq": ":a >= :b",
    "Lt": ":a < :b",
    "LtEq": ":a <= :b",
    "Eq": ":a = :b",
    "NotEq": ":a <> :b",
    "And": ":a AND :b",
    "Or": ":a OR :b",
    "Not": "NOT :a",
    "IsNotNan": "NULLIF(:a, :nan) IS NOT NULL",
}
_TESTS_TAKEN = {"And": 2, "Or": 2, "Not": 1, "If": 1}
"""How many of an operation's first operands are Booleans."""
_NUMBERS = {
    "Plus": ":a + :b",
    "Minus": ":a - :b",
    "Multiply": ":a * :b",
    "TrueDivide": "CASE WHEN :b = 0 THEN :a * :inf ELSE :a / :b END",
    "Negate": "-:a",
    "Abs": "ABS(:a)",
    "If": "CASE WHEN :a THEN :b ELSE :c END",
    "AtLeast": "CASE WHEN :a < :b THEN :b ELSE :a END",
    "AtMost": "CASE WHEN NULLIF(:a, :nan) > :b THEN :b ELSE :a END",
    "Exp": "CASE WHEN :a < -744.4 THEN 0e0 WHEN :a > 709.78 THEN :a + :inf ELSE EXP(:a) END",
    "Log": "CASE WHEN :a > 0 THEN LN(:a) WHEN :a = 0 THEN -:inf END / LN(:b)",
    "Sqrt": "CASE WHEN :a >= 0 THEN SQRT(:a) END",
    "Generic": (
        "CASE WHEN :a = 0 THEN CASE WHEN :b < 0 THEN :inf ELSE POWER(:a, :b) END "
        "WHEN :a < 0 AND :b <> FLOOR(:b) THEN NULL WHEN :b * LN(ABS(:a)) < -744.4 THEN 0e0 "
        "WHEN :b * LN(ABS(:a)) > 709.78 THEN POWER(SIGN(:a), :b) * :inf ELSE POWER(:a, :b) END"
    ),
    "Float64": ":a",
    # SQLite has no such type, so the last bits are rounded off by adding a larger number.
    "Float32": (
        f"CASE WHEN ABS(:a) < {2.0**-126} THEN :a + {1.5 * 2.0**-97} - {1.5 * 2.0**-97} "
        f"WHEN ABS(:a) < {2.0**128 - 2.0**103} THEN :a * {2**29 + 1} - (:a * {2**29 + 1} - :a) "
        "ELSE :a * :inf END"
    ),
    "Int64": "SIGN(:a) * FLOOR(ABS(:a))",
}

# A result is out of range if its square root is past these, and the root itself never is.
_LEAST, _MOST, _A, _B = "2.3e-162", "1.34e154", "SQRT(ABS(:a))", "SQRT(ABS(:b))"
_OVERFLOW = "ELSE SIGN(:a) * SIGN(:b) * :inf END"
_WITHIN_RANGE = {
    "Multiply": (
        f"CASE WHEN {_A} * {_B} < {_LEAST} THEN 0 WHEN {_A} * {_B} < {_MOST} THEN :a * :b "
        + _OVERFLOW
    ),
    "TrueDivide": (
        f"CASE WHEN :b IN (0, :nan) THEN :a * (:b + :inf) WHEN {_A} < {_LEAST} * {_B} THEN 0 "
        f"WHEN {_A} / {_MOST} <= {_B} THEN :a / :b " + _OVERFLOW
    ),
}


def calculation(
    dialect: Dialect, program: Program, inputs: Mapping[str, exp.Expr], prefix: str
) -> tuple[list[Stage], list[exp.Expr]]:
    """The stages, of which the first reads the `inputs`, and the outputs to select after them.

    A step that would be written twice becomes a column, so the text grows with the steps.
    """
    steps, uses = program.steps, Counter(program.outputs)
    for place, step in reversed(steps.items()):
        if step.operation not in ("input", "constant"):
            template = _template(dialect, steps, place)
            for letter, operand in zip("abc", step.operands, strict=False):
                uses[operand] += template.count(f":{letter}")

    stages: list[dict[str, exp.Expr]] = [{}]
    values, ready = dict[int, exp.Expr](), dict[int, int]()
    for place, (operation, operands) in steps.items():
        if operation == "constant":
            values[place], ready[place] = _double(dialect, operands[0]), 1
            continue
        if operation == "input":
            value, stage = inputs[program.inputs[operands[0]]], 0
        else:
            given = [
                _as_kind(dialect, values[x], steps[x], i < _TESTS_TAKEN.get(operation, 0))
                for i, x in enumerate(operands)
            ]
            value = _filled(dialect, _template(dialect, steps, place), given)
            stage = max(ready[x] for x in operands)
        if operation == "input" or (uses[place] > 1 and not isinstance(value, exp.Column)):
            stages += [{}] if stage == len(stages) else []
            stages[stage][name := f"{prefix}_{place}"] = value
            value, stage = dialect.column(name, ROWS), stage + 1
        values[place], ready[place] = value, stage
    outputs = [_as_kind(dialect, values[x], steps[x], False) for x in program.outputs]
    return [*map(Stage, stages)], [_filled(dialect, "NULLIF(:a, :nan)", [x]) for x in outputs]


def converts_to(dtype: DType) -> bool:
    return dtype.is_integer() or dtype in (pl.Boolean, pl.Float32, pl.Float64)


def converted(dialect: Dialect, value: exp.Expr, dtype: DType) -> exp.Expr:
    """A float as Polars would cast it."""
    if dtype == pl.Boolean:
        return exp.paren(value).neq(0)
    operation = "Int64" if dtype.is_integer() else str(dtype)
    value = _filled(dialect, _NUMBERS[operation], [value])
    return exp.cast(value, "bigint") if dtype.is_integer() else value


def _template(dialect: Dialect, steps: Mapping[int, Step], place: int) -> str:
    operation, operands = steps[place]
    if operation in ("Multiply", "TrueDivide") and steps[operands[1]] == ("constant", (1.0,)):
        return ":a"
    if dialect.stops_out_of_range and operation in _WITHIN_RANGE:
        return _WITHIN_RANGE[operation]
    return (_TESTS | _NUMBERS)[operation]


def _filled(dialect: Dialect, template: str, operands: Sequence[exp.Expr]) -> exp.Expr:
    whole = (exp.Column, exp.Cast, exp.Case, exp.Paren)
    enclosed = [x if isinstance(x, whole) else exp.paren(x) for x in operands]
    limits = {"inf": _double(dialect, math.inf), "nan": dialect.literal(math.nan)}
    return dialect.fill(template, **dict(zip("abc", enclosed, strict=False)), **limits)


def _as_kind(dialect: Dialect, value: exp.Expr, step: Step, boolean: bool) -> exp.Expr:
    """Polars takes a Boolean for a number, and a `Program` holds a Boolean constant as one."""
    if (step.operation in _TESTS) == boolean:
        return value
    template = ":a <> 0" if boolean else "CAST(CAST(:a AS INTEGER) AS DOUBLE)"
    return _filled(dialect, template, [value])


def _double(dialect: Dialect, number: float) -> exp.Expr:
    return exp.cast(dialect.literal(None if math.isnan(number) else number), "double")
