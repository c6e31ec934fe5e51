"""Refuses whatever needs more of a file than statistics that add up."""

from collections.abc import Sequence

from polars_catenc.encoders import Quantile
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import CatencError
from polars_catenc.plan.request import Chooser, Request
from polars_catenc.schemes import Classic, KFold, Timeline


def _refusal(subject: str, reason: str, remedy: str) -> CatencError:
    return CatencError(f"{subject} cannot run on a cluster: {reason}. {remedy}.")


def check_encoders(encoders: Sequence[Encoder]) -> None:
    for encoder in encoders:
        if isinstance(encoder, Quantile):
            remedy = "Use Target, or fit it on one machine and apply it here"
            raise _refusal(encoder.name, "quantiles do not add up across files", remedy)
        if isinstance(encoder, Chooser):
            remedy = "Name the encoders, or fit it on a sample and apply it here"
            raise _refusal(encoder.name, "it chooses its encoders from the rows", remedy)


def check_schemes(request: Request) -> None:
    """For training rows. A fit alone uses no folds, so it takes every scheme."""
    remedy = "Use folds=5, KFold(group=...) or a column of fold ids"
    for encoder in request.encoders.values():
        scheme = request.scheme(encoder)
        if isinstance(scheme, Timeline):
            name = "folds=None" if isinstance(scheme, Classic) else type(scheme).__name__
            reason = "each row sees its own set of rows, across all files"
            raise _refusal(f"{encoder.name} with {name}", reason, remedy)
        if isinstance(scheme, KFold) and scheme.stratify is not False:
            raise _refusal("KFold with stratify", "it sorts the rows of all files", remedy)
