"""The columns through which the steps hand over their work."""

import polars as pl

from polars_catenc.keys import Key

CELL = "cell"
"""A level within a fold: the level's fingerprint plus the fold."""
LEVEL = "level"
FOLD = "fold"
SLOT = "slot"
"""Tells apart the keys that share a table."""
WEIGHT = "row weight"
SHOWN = "shown level"
"""The level itself, for a formula that `needs_levels`. Its keys then share no table."""
WHOLE = "whole value"
"""The text or list that a key splits into tokens."""
CLOCK = "clock"
ARRIVAL = "arrival"
"""The time after which a row is seen."""

# With parents, a level's value is OWN + SHARE * its parent's value.
OWN, SHARE = "own", "share"


def total(statistic: str) -> str:
    """Over all rows of the level."""
    return f"total {statistic}"


def seen(statistic: str) -> str:
    """Over the rows of the level that a row may see."""
    return f"seen {statistic}"


def overall(statistic: str) -> str:
    """Over all rows that a row may see."""
    return f"overall {statistic}"


def training(statistic: str) -> str:
    """Over all training rows, whichever of them a row may see."""
    return f"training {statistic}"


def of_encoder(number: int, name: str) -> str:
    return f"{number} {name}"


def on_rows(output: str, key: Key, repeat: int = 0) -> str:
    """The name under which a row holds an output for one of its keys."""
    return f"{output} @{key.columns} {key.max_unique} {key.tokens} {repeat}"


def aliased(names: dict[str, str]) -> list[pl.Expr]:
    return [pl.col(old).alias(new) for old, new in names.items()]
