"""How a row gives its level: from a column, an interaction of columns, bins or tokens."""

from polars_catenc.keys.cuts import EDGE, Cut
from polars_catenc.keys.key import Key, fingerprint
from polars_catenc.keys.levels import (
    CODED,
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
from polars_catenc.keys.selection import Columns, names_of, select_columns, select_keys
from polars_catenc.keys.text import cleaned
from polars_catenc.keys.tokens import TOKENS, Grams, Items, Tokens, Words, is_list
