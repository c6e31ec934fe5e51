"""What all the files must agree on before any is counted: the request and its constants.

Each file sends a few *witnesses*: values that have the same classes, range and so on as its whole
column. The single-machine code then works out the request and constants from those.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import polars as pl

from polars_catenc.cluster.job import Job
from polars_catenc.cluster.limits import check_encoders, check_schemes
from polars_catenc.cluster.parts import Parts
from polars_catenc.encoders.base import Encoder
from polars_catenc.fitted.statistics import find_constants
from polars_catenc.plan.keys import TEXT, canonical
from polars_catenc.plan.request import Options, Request, as_encoders, resolve
from polars_catenc.plan.source import Source
from polars_catenc.plan.training import Training

Witnesses = Mapping[str, pl.Series]


def agree(
    parts: Parts, encoders: Encoder | Iterable[Encoder], options: Options, *, serving: bool
) -> Job:
    listed, schema, target = as_encoders(encoders), parts.schema, options.target
    check_encoders(listed)
    targets = [target] if isinstance(target, str) else target or ()
    found: list[Witnesses] = []
    labelled = [name for name in targets if schema.get(name) in TEXT]
    if options.positive is not None and not labelled:
        labelled = [name for name in targets if name in schema and schema[name].is_numeric()]
    if labelled:
        most = max(encoder.max_columns for encoder in listed)
        found += parts.map(_labels, labelled, most, options.positive)
    request = resolve(_stand_in(schema, found), listed, options, serving=serving)
    if not serving:
        check_schemes(request)
    if any(o.shifted for o in request.targets) or any(key.binned for key in request.slots):
        found += parts.map(_numbers, request)
    constants = find_constants(_stand_in(schema, found), request)
    latest = pl.concat(parts.map(_latest, request)).top_k(1) if request.decays else None
    return Job(schema, request, constants, latest)


def _labels(part: Source, targets: Sequence[str], most: int, positive: object) -> Witnesses:
    """The labels of each target. Past `most`, just enough to show that they are too many."""
    wanted = {}
    for name in targets:
        column = part.column(name)
        # As text, 7.0 is not 7. A label of the wrong kind is named later, by `resolve`.
        if part.schema[name].is_numeric() and isinstance(positive, Real):
            is_positive = column == float(positive)
        else:
            is_positive = column.cast(pl.String) == str(positive)
        some = column.drop_nulls().unique().head(most + 1)
        wanted[name] = some.append(column.filter(is_positive).head(1))
    return _collect(part, wanted)


def _numbers(part: Source, request: Request) -> Witnesses:
    """A typical value of each target, and the range and variety of each column with bins."""
    wanted = {}
    for outcome in request.targets:
        if outcome.shifted and outcome.column is not None:
            typical = outcome.typical(part)
            wanted[outcome.column] = typical.cast(part.schema[outcome.column], strict=False)
    most = max((key.max_unique or 0 for key in request.slots), default=0)
    for name in {column for key in request.slots for column in key.binned}:
        column = part.column(name)
        finite = column.filter(canonical(column, part.schema[name]).cast(pl.Float64).is_finite())
        wanted[name] = finite.unique().bottom_k(most + 1).append(finite.max())
    return _collect(part, wanted)


def _latest(part: Source, request: Request) -> pl.Series:
    return Training(part, request).latest


def _collect(part: Source, wanted: Mapping[str, pl.Expr]) -> Witnesses:
    found = part.collect([part.frame.select(values) for values in wanted.values()])
    return {name: frame.to_series().drop_nulls() for name, frame in zip(wanted, found, strict=True)}


def _stand_in(schema: pl.Schema, witnesses: Sequence[Witnesses]) -> Source:
    """A small frame with the files' schema, which holds only the witnesses and nulls."""
    columns = [
        pl.concat([pl.Series(dtype=dtype), *(found[name] for found in witnesses if name in found)])
        for name, dtype in schema.items()
    ]
    height = max(map(len, columns), default=0)
    padded = [column.extend_constant(None, height - len(column)) for column in columns]
    return Source(pl.DataFrame(dict(zip(schema, padded, strict=True))))
