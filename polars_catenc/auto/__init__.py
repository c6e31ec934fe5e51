"""Features chosen from the training rows."""

from polars_catenc.auto.encoder import Auto

__all__ = ["Auto"]
