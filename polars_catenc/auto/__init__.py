"""Features chosen from the training rows."""

from polars_catenc.auto.encoder import Auto
from polars_catenc.auto.share import Share

__all__ = ["Auto", "Share"]
