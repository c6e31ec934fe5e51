"""What all the files must agree on before any is counted: the request and its constants.

Each file sends a few *witnesses*: values that have the same classes, range and so on as its whole
column. The single-machine code then works out the request and constants from those.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import polars as pl

from polars_catenc.cluster.job import Job
from polars_catenc.cluster.parts import Parts
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import Chooser, Options, Request, as_encoders, find_constants, resolve
from polars_catenc.errors import CatencError
from polars_catenc.keys import TEXT, canonical
from polars_catenc.schemes import as_scheme
from polars_catenc.sources import Source

Witnesses = Mapping[str, pl.Series]


def agree(
    parts: Parts, encoders: Encoder | Iterable[Encoder], options: Options, *, serving: bool
) -> Job:
    if not isinstance(options.target, str | Sequence | None) or isinstance(options.weight, pl.Expr):
        raise CatencError("On a cluster, target and weight are names of columns.")
    listed, schema, targets = as_encoders(encoders), parts.schema, options.targets
    listed = [chosen for encoder in listed for chosen in _chosen(parts, encoder, options)]
    for encoder in listed:
        _check(encoder, options, serving)
    found: list[Witnesses] = []
    labelled = [name for name in targets if schema.get(name) in TEXT]
    if options.positive is not None and not labelled:
        labelled = [name for name in targets if name in schema and schema[name].is_numeric()]
    if labelled:
        most = max(encoder.max_columns for encoder in listed)
        found += parts.map(_labels, labelled, most, options.positive)
    request = resolve(_stand_in(schema, found), listed, options, serving=serving)
    if any(o.shifted for o in request.targets) or any(k.binned for k in request.slots):
        found += parts.map(_numbers, request)
    return Job(schema, request, find_constants(_stand_in(schema, found), request))


def _chosen(parts: Parts, encoder: Encoder, options: Options) -> Sequence[Encoder]:
    """One worker draws the sample from all the files, so that it is that of one process."""
    return parts.on_all_rows(encoder.choose, options) if isinstance(encoder, Chooser) else [encoder]


def _check(encoder: Encoder, options: Options, serving: bool) -> None:
    """Refuse whatever needs more of a file than sums. A fit alone takes every scheme."""
    scheme, subject = encoder.scheme(as_scheme(options.folds)), encoder.name
    if not encoder.adds_up:
        cause = "its statistics do not add up across files. Fit it on one machine and apply it here"
    elif encoder.cut == "quantile":
        cause = "cut='quantile' sorts all the rows. Fit it on one machine and apply it here"
    elif not (serving or scheme.streams or getattr(scheme, "in_time", False)):
        subject += " with folds=None" if options.folds is None else f" with {type(scheme).__name__}"
        subject += " and stratify" * bool(getattr(scheme, "stratify", False))
        cause = (
            "it needs all the rows at once. Use folds=5, KFold(group=...) or a column of fold ids"
        )
    else:
        return
    raise CatencError(f"{subject} cannot run on a cluster: {cause}.")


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
    """Each target's origin, and the range and variety of binned columns."""
    wanted = {}
    for outcome in request.targets:
        if outcome.shifted and outcome.column is not None:
            typical = outcome.origin(part)
            wanted[outcome.column] = typical.cast(part.schema[outcome.column], strict=False)
    most = max((key.max_unique or 0 for key in request.slots), default=0)
    for name in {column for key in request.slots for column in key.binned}:
        column = part.column(name)
        finite = column.filter(canonical(column, part.schema[name]).cast(pl.Float64).is_finite())
        wanted[name] = finite.unique().bottom_k(most + 1).append(finite.max())
    return _collect(part, wanted)


def _collect(part: Source, wanted: Mapping[str, pl.Expr]) -> Witnesses:
    found = [part.collect(part.frame.select(values)) for values in wanted.values()]
    return {name: frame.to_series().drop_nulls() for name, frame in zip(wanted, found, strict=True)}


def _stand_in(schema: pl.Schema, witnesses: Sequence[Witnesses]) -> Source:
    """A small frame with the files' schema, which holds only the witnesses."""
    columns = [
        pl.concat([pl.Series(dtype=dtype), *(found[name] for found in witnesses if name in found)])
        for name, dtype in schema.items()
    ]
    height = max(map(len, columns), default=0)
    padded = [
        column.extend_constant(None, height - len(column)).fill_null(strategy="forward")
        for column in columns
    ]
    return Source(pl.DataFrame(dict(zip(schema, padded, strict=True))))
