"""The one list of encoders, for the namespace, the command, the benchmark and saved files."""

import re

from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import CatencError

ENCODERS: dict[str, type[Encoder]] = {}


def register[E: type[Encoder]](kind: E) -> E:
    """Make an encoder known by its name: to `save` and `load`, `.catenc` and the benchmark.

    A file can name only registered encoders, so loading never imports or calls anything else.
    """
    if not (isinstance(kind, type) and issubclass(kind, Encoder)):
        raise CatencError(f"register takes a subclass of Encoder, not {kind!r}.")
    known = ENCODERS.get(kind.__name__, kind)
    if known.__module__ != kind.__module__:
        raise CatencError(f"{known.__module__} has registered {kind.__name__}. Use another name.")
    ENCODERS[kind.__name__] = kind
    return kind


def spelling(name: str) -> str:
    """As in `one_hot_encode`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def find_encoder(name: str, *others: str) -> type[Encoder]:
    """By its name, whatever the letter case, hyphens and underscores."""
    for known, kind in ENCODERS.items():
        if known.lower() == re.sub("[-_]", "", name.lower()):
            return kind
    choices = ", ".join([*others, *sorted(ENCODERS)])
    raise CatencError(f"There is no encoder {name!r}. Choose from: {choices}.")
