"""From the text of an option to the library's argument."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.registry import find_encoder
from polars_catenc.errors import CatencError, SchemaError, require_columns
from polars_catenc.keys import Grams, Items, Tokens, Words, names_of
from polars_catenc.schemes import Folds, KFold, Ordered, PointInTime

Keys = list[Any]
"""Tuples of names, and tokens."""

_TOKENS = re.compile(r"(words|grams|items)(?:\[(.+)\])?\((.+)\)")


def keys(given: Iterable[str], present: Collection[str]) -> Keys:
    """`a,b,a:b,words(a)` as columns, interactions and tokens. A whole name is never split."""

    def split(text: str, separator: str) -> list[str]:
        return [text] if text in present else [part.strip() for part in _parts(text, separator)]

    def key(text: str) -> tuple[str, ...] | Tokens:
        if text in present or not (found := _TOKENS.fullmatch(text)):
            return tuple(split(text, ":"))
        kind, option, column = found.groups()
        if kind == "grams" and option:
            return Grams(column, _json_or_text(option))
        if kind == "items":
            return Items(column, separator=option)
        return Words(column) if kind == "words" else Grams(column)

    found = [key(item) for text in given for item in split(text, ",")]
    require_columns([name for key in found for name in names_of(key)], present, "column")
    return found


def split_texts(given: Iterable[str] | None) -> list[str]:
    """The columns that `--columns` splits into tokens, which are text whatever they look like."""
    found = (_TOKENS.fullmatch(item.strip()) for text in given or () for item in _parts(text, ","))
    return [x[3] for x in found if x and (x[1] != "items" or x[2])]


def _parts(text: str, separator: str) -> list[str]:
    """A separator in the brackets of `items[,](a)` parts nothing."""
    return re.split(rf"{separator}(?![^\[]*\]\()", text)


def encoder(text: str, present: Collection[str]) -> Encoder:
    """`name:option=value,option=value`, where a value is JSON or else plain text."""
    name, _, rest = text.partition(":")
    kind = find_encoder(name)
    options: dict[str, Any] = {}
    for pair in re.split(r",(?=[\w-]+=)", rest) if rest else ():
        option, _, value = pair.partition("=")
        option, allowed = option.replace("-", "_"), [field.name for field in fields(kind)]
        if option not in allowed:
            raise CatencError(f"{name} has no option {option!r}. It has: {', '.join(allowed)}.")
        options[option] = _option_value(option, value, present)
    try:
        return kind(**options)
    except TypeError as error:
        raise CatencError(f"An option of {text!r} has the wrong type: {error}.") from error


def encoders(
    texts: Iterable[str], columns: Keys, others: Sequence[str], present: Collection[str]
) -> list[Encoder]:
    """Encoders that share a column get a suffix each, since only one could replace it."""
    listed = [encoder(text, present).by_default(columns, others) for text in texts]
    own: list[Any] = [each.columns for each in listed]
    if not all(own):
        raise SchemaError("No column holds text. Name those to encode with --columns.")
    settled = []
    for each, chosen in zip(listed, own, strict=True):
        shares = sum(not set(chosen).isdisjoint(keys) for keys in own) > 1
        suffix = f"_{each.name.lower()}" if shares and each.suffix is None else each.suffix
        settled.append(replace(each, suffix=suffix))
    return settled


def _option_value(option: str, text: str, present: Collection[str]) -> Any:
    if option == "columns":
        return keys([text], present)
    if option == "dtype":
        return getattr(pl, text, text)
    return text if option in ("suffix", "of") else _json_or_text(text)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


def timeline(
    time: str | None, delay: str | None, known_at: str | None, half_life: str | None
) -> PointInTime | None:
    if time is None:
        if (delay, known_at, half_life) != (None, None, None):
            raise CatencError("--delay, --known-at and --half-life need a --time column.")
        return None
    spans: list[Any] = (
        [_json_or_text(span.strip()) for span in half_life.split(",")] if half_life else [None]
    )
    return PointInTime(
        time,
        delay=delay and _json_or_text(delay),
        known_at=known_at,
        half_life=spans if len(spans) > 1 else spans[0],
    )


def scheme(folds: str | None, repeats: int, group: str | None, time: PointInTime | None) -> Folds:
    refines_folds = repeats != 1 or group is not None
    if time is not None:
        if folds is not None or refines_folds:
            raise CatencError("--time takes the place of --folds, --repeats and --group.")
        return time
    if folds is None:
        return KFold(repeats=repeats, group=group) if refines_folds else ...
    if folds.isdecimal():
        return KFold(int(folds), repeats=repeats, group=group)
    if refines_folds:
        raise CatencError(f"--repeats and --group need a number of folds, not {folds!r}.")
    return {"none": None, "ordered": Ordered()}.get(folds, folds)
