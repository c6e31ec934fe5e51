"""A formula's expressions as plain arithmetic, for arrays, single rows and SQL to run."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from struct import pack, unpack
from typing import Any, NamedTuple

import polars as pl

_TESTS = {"Gt", "GtEq", "Lt", "LtEq", "Eq", "NotEq", "And", "Or", "Not", "IsNotNan"}
_NULL_IS_NOT_NAN = {"NotEq", "Not", "IsNotNan", "Generic"}


class Untranslatable(Exception):
    """An expression holds more than arithmetic."""


class Step(NamedTuple):
    """An operation on the results of earlier steps, by position, or an input or constant."""

    operation: str
    operands: tuple[Any, ...]


class Program:
    """Runs `stages` in turn on `inputs`, and gives the columns of the last. Null is NaN here."""

    def __init__(self, inputs: Sequence[str], stages: Sequence[Mapping[str, pl.Expr]]) -> None:
        self.inputs, self._places = inputs, dict[Step, int]()
        self._tests, self._nullable = set[int](), set[int]()
        self._columns = {name: self._add("input", i) for i, name in enumerate(inputs)}
        for stage in stages:
            trees = {name: json.loads(x.meta.serialize(format="json")) for name, x in stage.items()}
            self._columns |= {name: self._read(tree) for name, tree in trees.items()}
        self.outputs = [self._columns[name] for name in stages[-1]]

    @property
    def steps(self) -> dict[int, Step]:
        """Those that the outputs need, in order."""
        needed, steps = set(self.outputs), {}
        for step, place in reversed(self._places.items()):
            if place in needed:
                steps[place] = step
                needed.update(() if step.operation in ("input", "constant") else step.operands)
        return dict(reversed(steps.items()))

    def _add(self, operation: str, *operands: Any) -> int:
        if operation not in _PYTHON:
            raise Untranslatable(operation)
        place = self._places.setdefault(Step(operation, operands), len(self._places))
        if operation in _TESTS:
            self._tests.add(place)
        if operation in ("And", "Or", "Not") and not self._tests.issuperset(operands):
            raise Untranslatable("operations on bits")
        if operation == "constant" and math.isnan(operands[0]):
            self._nullable.add(place)
        elif operation not in ("input", "constant") and self._nullable.intersection(operands):
            if operation in _NULL_IS_NOT_NAN:
                raise Untranslatable(f"{operation} of a value that may be null")
            self._nullable.add(place)
        return place

    def _read(self, tree: Any) -> int:
        match tree:
            case {"Column": name} if name in self._columns:
                return self._columns[name]
            case {"Alias": [value, _]}:
                return self._read(value)
            case {"Literal": {"Dyn": value} | {"Scalar": value}}:
                (number,) = value.values()
                if "Null" in value or isinstance(number, int | float):
                    place = self._add("constant", math.nan if "Null" in value else float(number))
                    if isinstance(number, bool):
                        self._tests.add(place)
                    return place
            case {
                "BinaryExpr": {
                    "left": {"Function": {"function": {"Boolean": "IsNotNan"}, "input": x}} as left,
                    "op": "Or",
                    "right": {"Function": {"function": {"Boolean": "IsNull"}, "input": same}},
                }
            } if x == same:
                # This is how `fill_nan` begins, and its test for null must not match NaN.
                return self._read(left)
            case {"BinaryExpr": {"left": left, "op": operation, "right": right}}:
                return self._add(operation, self._read(left), self._read(right))
            case {"Ternary": {"predicate": test, "truthy": then, "falsy": otherwise}}:
                return self._add("If", *map(self._read, (test, then, otherwise)))
            case {"Cast": {"expr": value, "dtype": {"Literal": str(dtype)}}}:
                return self._add(dtype, self._read(value))
            case {"Function": {"function": function, "input": operands}}:
                return self._call(function, [*map(self._read, operands)])
        raise Untranslatable(next(iter(tree)))

    def _call(self, function: Any, operands: list[int]) -> int:
        match function:
            case {"Clip": {"has_min": has_min, "has_max": has_max}}:
                names = ["AtLeast"] * has_min + ["AtMost"] * has_max
            case {"SumHorizontal": _}:
                names = ["Plus"] * (len(operands) - 1)
            case {"Boolean": "AnyHorizontal"}:
                names = ["Or"] * (len(operands) - 1)
            case {"Boolean": str(name)} | {"Pow": str(name)} | str(name):
                return self._add(name, *operands)
            case _:
                raise Untranslatable(next(iter(function)))
        result, *others = operands
        # These pass over a null, which as NaN they would pass on.
        if self._nullable.intersection(others if "Clip" in function else operands):
            raise Untranslatable(f"{next(iter(function))} of a value that may be null")
        for name, other in zip(names, others, strict=True):
            result = self._add(name, result, other)
        return result

    def as_function(self) -> Callable[..., tuple[Any, ...]]:
        """Its source holds only the templates below and numbers, and never a user's text."""
        lines, names = [], dict(_FUNCTIONS)
        for place, (operation, operands) in self.steps.items():
            if operation == "constant":
                names[f"v{place}"] = operands[0]
            elif operation != "input":
                lines.append(
                    f"v{place} = " + _PYTHON[operation].format(*(f"v{i}" for i in operands))
                )
        results = "".join(f"v{i} if v{i} == v{i} else None, " for i in self.outputs)
        head = f"def run({', '.join(f'v{i}' for i in range(len(self.inputs)))}):"
        exec("\n    ".join([head, *lines, f"return ({results})"]), names)
        return names["run"]  # type: ignore[no-any-return]


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError, ValueError:
        return math.inf if base >= 0 else math.nan


_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(math, name) for name in ("inf", "nan", "exp", "log", "sqrt")},
    "power": _power,
    "narrow": lambda x: unpack("f", pack("f", x))[0] if abs(x) < 3.4e38 else x * math.inf,
}
_PYTHON = {
    "input": "",
    "constant": "",
    "Plus": "{} + {}",
    "Minus": "{} - {}",
    "Multiply": "{} * {}",
    "TrueDivide": "{0} / {1} if {1} else {0} * inf",
    "Negate": "-{}",
    "Abs": "abs({})",
    "Gt": "{} > {}",
    "GtEq": "{} >= {}",
    "Lt": "{} < {}",
    "LtEq": "{} <= {}",
    "Eq": "{} == {}",
    "NotEq": "{} != {}",
    "And": "{} and {}",
    "Or": "{} or {}",
    "Not": "not {}",
    "IsNotNan": "{0} == {0}",
    "If": "{1} if {0} else {2}",
    "AtLeast": "{1} if {0} < {1} else {0}",
    "AtMost": "{1} if {0} > {1} else {0}",
    "Exp": "inf if {0} > 709 else exp({0})",
    "Log": "log({0}) / log({1}) if {0} > 0 else -inf if {0} == 0 else nan",
    "Sqrt": "sqrt({0}) if {0} >= 0 else nan",
    "Generic": "power({}, {})",
    "Float64": "float({})",
    "Float32": "narrow({})",
    "Int64": "int({0}) if {0} == {0} else {0}",
}
