"""`fit`, `encode` and `apply` over many files, on a Dask cluster. Only statistics travel."""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ModuleNotFoundError(
        "A cluster needs Dask. Install it with: pip install 'polars-catenc[dask]'",
        name="distributed",
    )

from polars_catenc.cluster.api import apply, encode, fit
from polars_catenc.cluster.scheduling import local

__all__ = ["apply", "encode", "fit", "local"]
