"""`fit`, `encode` and `apply` over many files, on a Dask cluster. Only statistics travel."""

from polars_catenc.errors import require_extra

require_extra("distributed", "dask")

from polars_catenc.cluster.api import apply, encode, fit  # noqa: E402
from polars_catenc.cluster.scheduling import local  # noqa: E402
from polars_catenc.files import CsvOptions  # noqa: E402

__all__ = ["CsvOptions", "apply", "encode", "fit", "local"]
