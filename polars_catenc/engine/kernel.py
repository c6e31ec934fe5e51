"""Runs a formula's own expressions on NumPy arrays, which broadcast and need no query."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_catenc.engine.program import Program
from polars_catenc.matrices import Array

_NUMPY: dict[str, Callable[..., Any]] = {
    # NumPy would add two Booleans as `or`.
    "Plus": partial(np.add, dtype=np.float64),
    "Minus": partial(np.subtract, dtype=np.float64),
    "Multiply": np.multiply,
    "TrueDivide": np.divide,
    "Negate": np.negative,
    "Abs": np.abs,
    "Gt": np.greater,
    "GtEq": np.greater_equal,
    "Lt": np.less,
    "LtEq": np.less_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Not": np.logical_not,
    "IsNotNan": lambda x: x == x,
    "If": np.where,
    "AtLeast": np.maximum,
    "AtMost": np.minimum,
    "Exp": np.exp,
    "Log": lambda x, base: np.log(x) / np.log(base),
    "Sqrt": np.sqrt,
    "Generic": np.power,
    "Float64": np.float64,
    "Float32": np.float32,
    "Int64": np.trunc,
}


class Kernel:
    """Raises `Untranslatable` unless the `values` are plain arithmetic. Null is NaN here."""

    def __init__(self, values: Mapping[str, pl.Expr]) -> None:
        self.inputs = {name: None for x in values.values() for name in x.meta.root_names()}.keys()
        program = Program(list(self.inputs), [values])
        self._outputs = dict(zip(values, program.outputs, strict=True))
        steps = program.steps
        self._constants = {i: x[0] for i, (kind, x) in steps.items() if kind == "constant"}
        work = {i: step for i, step in steps.items() if step.operation in _NUMPY}
        # Freeing each array after its last use keeps the next one in the cache.
        last = {x: i for i, (_, xs) in work.items() for x in xs} | dict.fromkeys(program.outputs)
        self._steps = [
            (i, _NUMPY[kind], operands, {x for x in operands if last[x] == i})
            for i, (kind, operands) in work.items()
        ]

    def __call__(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        values = self._constants | {place: arrays[name] for place, name in enumerate(self.inputs)}
        with np.errstate(all="ignore"):
            for place, function, operands, spent in self._steps:
                values[place] = function(*[values[x] for x in operands])
                for x in spent:
                    del values[x]
        return {name: values[place] for name, place in self._outputs.items()}
