"""How a row gives its level: from a column, an interaction of columns, or bins."""

from polars_catenc.keys.cuts import EDGE, Cut
from polars_catenc.keys.key import Key, fingerprint
from polars_catenc.keys.levels import (
    NARROW_FLOATS,
    TEXT,
    canonical,
    cast,
    common_type,
    convert,
    convert_all,
    family,
    level_type,
    mismatch,
)
from polars_catenc.keys.selection import Columns, select_columns
