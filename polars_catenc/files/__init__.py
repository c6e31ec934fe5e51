"""Data files: finding them, reading them under one schema, and writing them atomically."""

from polars_catenc.files.csv import CsvOptions
from polars_catenc.files.file import File
from polars_catenc.files.paths import SUFFIXES, find
from polars_catenc.files.reading import Inputs, Types, concat, open_files, scan
from polars_catenc.files.writing import check_output, output_format, write

__all__ = [
    "SUFFIXES",
    "CsvOptions",
    "File",
    "Inputs",
    "Types",
    "check_output",
    "concat",
    "find",
    "open_files",
    "output_format",
    "scan",
    "write",
]
