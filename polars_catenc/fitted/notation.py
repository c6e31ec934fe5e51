"""How the files of training wrote their numbers and dates, so that new ones are read alike."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    """Where files disagreed, the entry is empty and settles nothing."""

    decimals: Mapping[str, str] = frozendict()
    """The decimal mark that went with each separator."""
    days: Mapping[str, str] = frozendict()
    """The layout of the day in each column of dates."""

    def __or__(self, other: Notation) -> Notation:
        return Notation(_agreed(self.decimals, other.decimals), _agreed(self.days, other.days))


def _agreed(one: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    return {**one, **{key: x if one.get(key, x) == x else "" for key, x in other.items()}}
