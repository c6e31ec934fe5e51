"""Rows in time: each part is encoded from the history of the parts before it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from dask.delayed import Delayed

from polars_catenc import engine
from polars_catenc.cluster.job import Job
from polars_catenc.cluster.parts import Parts
from polars_catenc.cluster.scheduling import task
from polars_catenc.errors import CatencError
from polars_catenc.schemes import Rows
from polars_catenc.sources import Source


def in_sequence(parts: Parts, job: Job) -> tuple[Parts, list[int]]:
    """Parts that follow each other in time, and their positions in that order."""
    spans = parts.map(_span, job.request)
    filled = sorted((span, i) for i, span in enumerate(spans) if None not in span)
    for ((_, end), one), ((start, _), other) in pairwise(filled):
        if start < end:
            if len(parts.unsplit()) < len(parts):
                return in_sequence(parts.unsplit(), job)
            raise CatencError(
                f"{parts.parts[one]} and {parts.parts[other]} overlap in time. On a cluster, each "
                "file needs a period of its own. Split the rows by time, or run on one machine."
            )
    return parts, [i for i, span in enumerate(spans) if None in span] + [i for _, i in filled]


def pasts(
    histories: Sequence[Delayed], order: Sequence[int]
) -> tuple[list[Delayed | None], Delayed]:
    """For each part the history of those before it, and then that of all."""
    before: dict[int, Delayed | None] = {order[0]: None}
    so_far = histories[order[0]]
    for position in order[1:]:
        before[position] = so_far
        so_far = task("merge", engine.History.merge, so_far, histories[position])
    return [before[position] for position in range(len(order))], so_far


def _span(part: Source, request: engine.Request) -> tuple[Any, ...]:
    clock = request.timeline.clock(Rows(part), 0)
    return part.collect(part.frame.select(first=clock.min(), last=clock.max())).row(0)
