"""What is compared: each contestant is one or more encoders under a name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.half_lives import suited_half_lives
from polars_catenc.benchmarking.models import one_line
from polars_catenc.benchmarking.splits import OWN, Validation
from polars_catenc.benchmarking.transformers import Transformer
from polars_catenc.encoders import Count, Ordinal, Recency, Recent, Sigmoid, Target
from polars_catenc.encoders.base import Coding, Encoder
from polars_catenc.encoders.registry import find_encoder
from polars_catenc.engine import as_encoders
from polars_catenc.errors import CatencError, SchemaError, require_extra
from polars_catenc.keys import Tokens, select_keys
from polars_catenc.schemes import PointInTime, Scheme, Timeline


class Transforms(Protocol):
    def fit_transform(self, X: Any, y: Any) -> Any: ...


Entry = str | Encoder | type[Encoder] | Transforms | Sequence[Encoder | Scheme]
Entries = Entry | Iterable[Entry] | Mapping[str, Entry | Iterable[Encoder]] | None

NATIVE = "Native"
# The slow ones come last, so that an interrupted run has the most to show.
NAMES = (
    *(NATIVE, "Target", "MEstimate", "JamesStein", "WOE", "CatBoost", "LeaveOneOut", "Bayesian"),
    *("Count", "Frequency", "Ordinal", "Centred", "GLMM", "Quantile", "Binary", "Hash", "Auto"),
    *("OneHot", "Sum", "Helmert", "BackwardDifference", "Polynomial"),
)


@dataclass(frozen=True)
class Contestant:
    encoders: tuple[Encoder, ...]
    native: bool = False
    """Whether the model is told that the features are categories."""
    scheme: Scheme | None = None
    transformer: Transformer | None = None
    """In place of encoders."""
    timed: bool = False
    """Whether its scheme is the dataset's time."""
    decayed: bool = False
    """Whether that scheme has half-lives."""

    @property
    def is_own(self) -> bool:
        """Whether it has its own way to encode training rows, so that no validation applies."""
        return self.timed or self.scheme is not None or self.transformer is not None

    @property
    def recipe(self) -> str | None:
        """The arguments of `fit_encode`, if it has a scheme."""
        encoders = [replace(e, columns=_plain(e.columns)) for e in self.encoders]
        return f"{encoders}, folds={self.scheme}" if self.scheme else None

    def validations(self, chosen: Sequence[Validation]) -> dict[str, Validation]:
        """Its cells, each with the validation whose fits it runs on."""
        if self.is_own:
            return {OWN: "none" if is_in_time(self.scheme) else "single"}
        # Codes cannot be averaged over inner folds, and have no target to be kept from.
        codes = all(isinstance(encoder, Coding) for encoder in self.encoders)
        return {v: "single" if codes and v == "double" else v for v in chosen}

    def leaks(self, validation: Validation) -> bool:
        """Whether it is the classic form of an encoder that reads the target."""
        classic = self.scheme == Scheme() if self.is_own else validation != "double"
        return classic and any(encoder.supervised for encoder in self.encoders)

    def check_time(self, data: Dataset) -> None:
        """Under any other split, test labels would reach the training rows."""
        time = self.scheme.columns[0] if self.scheme and is_in_time(self.scheme) else None
        split = data.roles.timeline and data.roles.timeline.time
        if (self.timed and time is None) or time not in (None, split):
            raise CatencError(f"It needs the split by time={repr(time) if time else ''}.")

    def on(self, data: Dataset) -> Contestant:
        """With its scheme and each encoder's columns spelled out."""
        if self.transformer is not None:
            _columns(repr(self.transformer), None, data)
        numbers = [c.name for c in data.frame if c.dtype.is_numeric()]
        others = [name for name in numbers if name not in data.roles.reserved]
        settled = (
            replace(e.by_default(None, others), columns=_columns(e.name, e.columns, data))
            for e in self.encoders
        )
        return replace(self, encoders=tuple(settled), scheme=self._scheme_on(data))

    def _scheme_on(self, data: Dataset) -> Scheme | None:
        scheme, timeline = self.scheme, data.roles.timeline
        if timeline is None:
            return scheme
        if self.decayed and not timeline.decays:
            times = data.frame.get_column(timeline.time).alias("")
            return replace(timeline, half_life=suited_half_lives(times))
        if self.timed:
            return timeline if self.decayed else timeline.undecayed
        if isinstance(scheme, PointInTime) and scheme == scheme.unlabelled:
            # The labels are as late for it as for the others.
            return replace(scheme, delay=timeline.delay, known_at=timeline.known_at)
        return scheme

    @property
    def replaced(self) -> set[str]:
        """The columns that the model sees only encoded. Call `on` first."""
        keys = (key for e in self.encoders if not e.suffix for key in keys_of(e))
        return {key[0] for key in keys if isinstance(key, tuple) and len(key) == 1}


IN_TIME = {
    "PointInTime": Contestant((Target(),), timed=True),
    "HalfLives": Contestant(
        (Target(), Count(suffix="_n"), Recency(suffix="_ago")), timed=True, decayed=True
    ),
}


def is_in_time(scheme: Scheme | None) -> bool:
    return isinstance(scheme, Timeline) and scheme.in_time


def _columns(name: str, given: Any, data: Dataset) -> list[tuple[str, ...] | Tokens]:
    wanted = data.columns if given is None else given
    columns = select_keys(wanted, data.frame.schema, set(data.roles.reserved))
    if not columns:
        raise SchemaError(
            f"{name} found no String, Categorical or Enum column to encode. "
            "Name the columns with columns=, which may also be integer codes."
        )
    if any(data.roles.target in _read_by(key) for key in columns):
        raise SchemaError(
            f"{data.roles.target!r} is the target, so encoding it would leak. Leave it out."
        )
    return columns


def keys_of(encoder: Encoder) -> list[tuple[str, ...]]:
    columns: Any = encoder.columns
    return [_read_by(key) for key in columns]


def _plain(keys: Any) -> list[Any]:
    return [key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in keys]


def _read_by(key: tuple[str, ...] | Tokens) -> tuple[str, ...]:
    return (key.column,) if isinstance(key, Tokens) else key


def line_up(entries: Entries, published: bool, timed: bool) -> dict[str, Contestant]:
    named: list[tuple[str, Any]]
    if isinstance(entries, Mapping):
        named = [(str(name), entry) for name, entry in entries.items()]
    else:
        listed: Any = [*(IN_TIME if timed else ()), *NAMES] if entries is None else entries
        one = isinstance(listed, str) or not isinstance(listed, Iterable)
        named = [(_name(entry), entry) for entry in ([listed] if one else listed)]
    if not named:
        raise CatencError("encoders is empty. Name some, or leave it out to compare them all.")
    return {name: _contestant(entry, published) for name, entry in named}


def _name(entry: object) -> str:
    if isinstance(entry, str):
        return _known(entry)
    if isinstance(entry, list | tuple):
        return " + ".join(map(_name, entry))
    return entry.__name__ if isinstance(entry, type) else one_line(entry).removesuffix("()")


def _known(name: str) -> str:
    ours = {known.lower(): known for known in (NATIVE, *IN_TIME)}
    return ours.get(re.sub("[-_]", "", name.lower())) or find_encoder(name, *ours.values()).__name__


def _contestant(entry: Any, published: bool) -> Contestant:
    if isinstance(entry, type) and issubclass(entry, Encoder):
        entry = entry()
    if hasattr(entry, "fit_transform") and not isinstance(entry, type):
        for module in ("pandas", "pyarrow"):
            require_extra(module, "pandas")
        return Contestant((), transformer=Transformer(entry))
    if not isinstance(entry, str):
        return _joined(list(entry) if isinstance(entry, Iterable) else [entry])
    name = _known(entry)
    if name in IN_TIME:
        return IN_TIME[name]
    if name == NATIVE or (published and name == "Ordinal"):
        return Contestant((Ordinal(),), native=True)
    if published and name == "Target":
        return Contestant((Target(smoothing=Sigmoid(1, 1)),))
    return _joined([find_encoder(name)()])


def _joined(parts: list[Any]) -> Contestant:
    schemes = [part for part in parts if isinstance(part, Scheme)]
    if len(schemes) > 1 or len(schemes) == len(parts) > 0:
        raise CatencError(
            "A scheme goes in one list with its encoders, as in "
            f"encoders={{'ordered': [Target(), Ordered()]}}, not in {parts!r}."
        )
    encoders = tuple(as_encoders([part for part in parts if not isinstance(part, Scheme)]))
    if schemes:
        return Contestant(encoders, scheme=schemes[0])
    return Contestant(encoders, timed=any(isinstance(e, Recency | Recent) for e in encoders))
