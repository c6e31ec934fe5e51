"""What the columns hold, and whether an encoding of them leaks."""

from polars_catenc.exploring.auditing import Audit, audit
from polars_catenc.exploring.description import describe
from polars_catenc.exploring.plot import plot_levels

__all__ = ["Audit", "audit", "describe", "plot_levels"]
