"""What is gathered from the labels of a set of rows. No statistic knows an encoder."""

from polars_catenc.statistics.base import Additive, Age, Aggregate, Statistic
from polars_catenc.statistics.moments import Moments, Summary
from polars_catenc.statistics.outcome import Domain, Outcome, TargetKind
from polars_catenc.statistics.targets import describe_target
