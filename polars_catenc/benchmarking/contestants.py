"""What is compared: each contestant is one or more encoders under a name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.splits import Validation
from polars_catenc.encoders import Ordinal, Sigmoid, Target
from polars_catenc.encoders.base import Coding, Encoder
from polars_catenc.encoders.registry import find_encoder
from polars_catenc.engine import as_encoders
from polars_catenc.errors import CatencError, SchemaError
from polars_catenc.keys import select_columns

Entry = str | Encoder | type[Encoder]
Entries = Entry | Iterable[Entry] | Mapping[str, Entry | Iterable[Encoder]] | None

NATIVE = "Native"
# The slow ones come last, so that an interrupted run has the most to show.
NAMES = (
    *(NATIVE, "Target", "MEstimate", "JamesStein", "WOE", "CatBoost", "LeaveOneOut", "Bayesian"),
    *("Count", "Frequency", "Ordinal", "GLMM", "Quantile", "Binary", "Hash", "Auto"),
    *("OneHot", "Sum", "Helmert", "BackwardDifference", "Polynomial"),
)


@dataclass(frozen=True)
class Contestant:
    encoders: tuple[Encoder, ...]
    native: bool = False
    """Whether the model is told that the features are categories."""

    def runs_as(self, validation: Validation) -> Validation:
        """Codes cannot be averaged over inner folds, and have no target to be kept from."""
        codes = all(isinstance(encoder, Coding) for encoder in self.encoders)
        return "single" if codes and validation == "double" else validation

    def leaks(self, validation: Validation) -> bool:
        """Whether it is the classic form of an encoder that reads the target."""
        return validation != "double" and any(encoder.supervised for encoder in self.encoders)

    def on(self, data: Dataset) -> Contestant:
        """With each encoder's columns spelled out."""
        settled, schema = [], data.frame.schema
        for encoder in self.encoders:
            columns = data.columns
            if encoder.columns is not None:
                columns = select_columns(encoder.columns, schema, set(data.roles.reserved))
            if not columns:
                raise SchemaError(
                    f"{encoder.name} found no String, Categorical or Enum column to encode. "
                    "Name the columns with columns=, which may also be integer codes."
                )
            if any(data.roles.target in key for key in columns):
                raise SchemaError(
                    f"{data.roles.target!r} is the target, so encoding it would leak. Leave it out."
                )
            settled.append(replace(encoder, columns=columns))
        return replace(self, encoders=tuple(settled))

    @property
    def replaced(self) -> set[str]:
        """The columns that the model sees only encoded. Call `on` first."""
        keys = (key for e in self.encoders if not e.suffix for key in keys_of(e))
        return {key[0] for key in keys if len(key) == 1}


def keys_of(encoder: Encoder) -> list[tuple[str, ...]]:
    columns: Any = encoder.columns
    return list(columns)


def line_up(entries: Entries, published: bool) -> dict[str, Contestant]:
    named: list[tuple[str, Any]]
    if isinstance(entries, Mapping):
        named = [(str(name), entry) for name, entry in entries.items()]
    else:
        listed: Any = NAMES if entries is None else entries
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
    return entry.__name__ if isinstance(entry, type) else repr(entry).removesuffix("()")


def _known(name: str) -> str:
    return NATIVE if name.lower() == NATIVE.lower() else find_encoder(name, NATIVE).__name__


def _contestant(entry: Any, published: bool) -> Contestant:
    if isinstance(entry, type) and issubclass(entry, Encoder):
        entry = entry()
    if not isinstance(entry, str):
        return Contestant(tuple(as_encoders(entry)))
    name = _known(entry)
    if name == NATIVE or (published and name == "Ordinal"):
        return Contestant((Ordinal(),), native=True)
    if published and name == "Target":
        return Contestant((Target(smoothing=Sigmoid(1, 1)),))
    return Contestant((find_encoder(name)(),))
