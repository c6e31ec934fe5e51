"""The fitted encoder: its tables for people, single rows, SQL, merging and saving."""

from polars_catenc.fitted.encoder import FittedEncoder

__all__ = ["FittedEncoder"]
