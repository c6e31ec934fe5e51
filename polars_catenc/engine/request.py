"""What a call asks for: its arguments as given, and then made explicit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Encoder, Formula, LevelCoding
from polars_catenc.keys import Key
from polars_catenc.schemes import Folds, Partition, Scheme, Timeline
from polars_catenc.sources import Source
from polars_catenc.statistics import Outcome

type Place = tuple[int, Key]
"""An encoder's number and one of its keys."""
type Orders = tuple[tuple[Any, ...] | None, ...]


@dataclass(frozen=True)
class Options:
    """The arguments that `encode`, `fit` and `fit_encode` share."""

    target: str | Sequence[str] | None = None
    folds: Folds = ...
    seed: int = 0
    weight: str | None = None
    positive: Any = None
    classes: Sequence[Any] | None = None
    label_columns: tuple[str, ...] = ()
    """Columns from which a target was computed."""
    weight_columns: tuple[str, ...] = ()
    """Those from which the weight was, which may follow the label and so are no default keys."""

    @property
    def targets(self) -> list[str]:
        target = self.target
        return [target] if isinstance(target, str) else list(dict.fromkeys(target or ()))


@dataclass(frozen=True, repr=False)
class Chooser(Encoder, ABC):
    """An encoder that looks at the training rows when called, and stands for those it picks."""

    supervised = True

    @abstractmethod
    def choose(self, source: Source, options: Options) -> Sequence[Encoder]: ...


@dataclass(frozen=True, eq=False)
class Feature:
    """One encoder on one column or interaction."""

    number: int
    """The encoder's position in the request."""
    encoder: Encoder
    key: Key
    ancestors: tuple[Key, ...] = ()
    orders: Orders = ()
    """For a coding, each column's declared levels in order, as physical values."""
    variant: str = ""
    """Which of the timeline's variants it follows, such as one of several half-lives."""

    @property
    def keys(self) -> tuple[Key, ...]:
        return (self.key, *self.ancestors)

    @property
    def combines(self) -> bool:
        """Whether a row's outputs take arithmetic on what it looks up."""
        return bool(self.ancestors or self.encoder.relative_of)

    @property
    def one_column(self) -> bool:
        return isinstance(self.encoder, LevelCoding) and self.encoder.one_column

    @property
    def lists_levels(self) -> bool:
        return len(self.orders) == 1 and self.orders[0] is not None

    @property
    def counts_levels(self) -> bool:
        """Whether it is a coding whose codes depend on the data."""
        coding = self.encoder
        return isinstance(coding, LevelCoding) and not (
            self.lists_levels and coding.pools(pl.first()) is None
        )

    @property
    def reads_levels(self) -> bool:
        """Whether the call must find the levels, to name the columns."""
        return self.counts_levels and not self.one_column


@dataclass(frozen=True)
class Request:
    features: tuple[Feature, ...]
    targets: tuple[Outcome, ...]
    weight: str | None
    seed: int
    folds: Scheme | None
    """None leaves the choice to each encoder."""
    decays: bool
    """Whether older rows weigh less."""
    narrow: frozendict[str, str]
    """The key columns that were Float32 or Float16, which a Python float does not show."""
    serving: bool
    """Whether the rows to encode are new ones, and not those that are learned from."""
    raw_names: bool = False
    """Whether levels go into output names as they are, as in files of format 1."""

    @cached_property
    def encoders(self) -> dict[int, Encoder]:
        return {feature.number: feature.encoder for feature in self.features}

    @cached_property
    def keys(self) -> dict[int, list[Key]]:
        """Those of each encoder that learns levels."""
        keys: dict[int, dict[Key, None]] = {}
        for feature in (f for f in self.features if f.encoder.learns_levels):
            keys.setdefault(feature.number, {}).update(dict.fromkeys(feature.keys))
        return {number: list(own) for number, own in keys.items()}

    @cached_property
    def slots(self) -> dict[Key, int]:
        """A number for each key, which keeps their fingerprints apart in a shared table."""
        keys = dict.fromkeys(key for feature in self.features for key in feature.keys)
        return {key: slot for slot, key in enumerate(keys)}

    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        """The level type of each column that a key reads."""
        return {column: dtype for key in self.slots for column, dtype in key.types.items()}

    @cached_property
    def measures(self) -> list[str]:
        """The numeric columns that encoders average, and which new rows need too."""
        return [*{e.relative_of: None for e in self.encoders.values() if e.relative_of}]

    @cached_property
    def schemes(self) -> dict[int, Scheme]:
        """What each encoder's rows see. New rows see all, unless they come at a time."""
        schemes = {}
        for number, feature in {f.number: f for f in self.features}.items():
            scheme = feature.encoder.scheme(self.folds).variants[feature.variant]
            if isinstance(scheme, Timeline) and not feature.encoder.supervised:
                scheme = scheme.unlabelled
            schemes[number] = scheme
        return {
            n: Scheme() if self.serving and not (isinstance(s, Timeline) and s.in_time) else s
            for n, s in schemes.items()
        }

    @cached_property
    def partitions(self) -> list[Partition]:
        return [s for s in dict.fromkeys(self.schemes.values()) if isinstance(s, Partition)]

    @cached_property
    def streams(self) -> bool:
        """Whether the rows can be encoded without holding them."""
        sums = all(encoder.adds_up for encoder in self.encoders.values())
        return sums and all(scheme.streams for scheme in self.schemes.values())

    @property
    def in_time(self) -> bool:
        return any(isinstance(s, Timeline) and s.in_time for s in self.schemes.values())

    @property
    def timeline(self) -> Timeline:
        """If it is `in_time`."""
        assert isinstance(self.folds, Timeline)
        return self.folds

    @property
    def read_columns(self) -> set[str]:
        labels = (outcome.column for outcome in self.targets)
        others = [*labels, self.weight, *(self.folds.columns if self.folds else ())]
        return {*self.types, *self.measures, *(name for name in others if name is not None)}

    @property
    def draws_by_row(self) -> bool:
        return any(encoder.draws_per == "row" for encoder in self.encoders.values())

    @cached_property
    def tally(self) -> Outcome:
        return Outcome(None, self.weight is not None or self.decays)

    def outcomes(self, encoder: Encoder) -> tuple[Outcome, ...]:
        if encoder.supervised:
            return self.targets
        needs = encoder.needs if isinstance(encoder, Formula) else ()
        if needs or encoder.relative_of:
            return (replace(self.tally, column=encoder.relative_of, needs=needs),)
        return (self.tally,)

    def sums(self, number: int) -> list[str]:
        """The names of an encoder's statistics that add up."""
        return [name for o in self.outcomes(self.encoders[number]) for name in o.statistics]

    def fold_column(self, scheme: Scheme, repeat: int) -> str | None:
        return (
            f"fold {self.partitions.index(scheme)} {repeat}" if scheme in self.partitions else None
        )
