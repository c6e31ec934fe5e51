"""Data files: finding them, reading them under one schema, and writing them atomically."""

from polars_catenc.files.csv import CsvOptions
from polars_catenc.files.file import File
from polars_catenc.files.paths import SUFFIXES, find
from polars_catenc.files.reading import Inputs, Types, concat, open_files, scan
from polars_catenc.files.writing import output_format, write

__all__ = ["SUFFIXES", "CsvOptions", "File", "Inputs", "Types", "concat", "find", "open_files"]
__all__ += ["output_format", "scan", "write"]
