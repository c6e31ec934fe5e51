"""The `catenc` command: a thin layer on the library."""

from polars_catenc.cli.running import main

__all__ = ["main"]
