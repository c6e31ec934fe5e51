"""Which encoder suits this data: every encoder under every validation, scored by a model."""

from polars_catenc.benchmarking.result import BenchmarkResult
from polars_catenc.benchmarking.run import Progress, benchmark

__all__ = ["BenchmarkResult", "Progress", "benchmark"]
