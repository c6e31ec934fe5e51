"""Families of features, each of which helps on some data and hurts on other."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from math import floor, log10
from typing import NamedTuple

import polars as pl

from polars_catenc.auto.sample import Combination, Sample, alone, is_sparse
from polars_catenc.encoders import Centred, Joint, Recent, Relative
from polars_catenc.encoders.base import Encoder
from polars_catenc.keys import Grams, Items, Tokens, Words, cleaned, names_of
from polars_catenc.keys.tokens import LONGEST
from polars_catenc.schemes.point_in_time import Span

# Learned smoothing hides levels that tell only together, or whose rows disagree more than chance.
_FIXED = Centred(smoothing=10)
_TOKENS = replace(_FIXED, reduce=("mean", "min", "max", "sum"))
# Texts or lists that are longer on average are no categories, and are slow to split.
_PROSE = 100
_ALL_ALONE = 0.99
_LEAST_EXPLAINED, _ALL_EXPLAINED, _MOST_RELATIVE = 0.1, 0.99, 20
_SECONDS = (1, 10, 60, 600, 3_600, 6 * 3_600, *(days * 86_400 for days in (1, 7, 30, 180, 1_000)))
# Half-lives lie between these shares of the time that the sample covers.
_SHORTEST, _LONGEST = 1 / 2_000, 1 / 4


class Choice(NamedTuple):
    """A row of `explain`. That of a family has its name for a key."""

    key: Combination | Tokens
    encoders: list[Encoder] | None
    reason: str = ""
    levels: int | None = None
    gain: float | None = None
    z: float | None = None

    @property
    def columns(self) -> Combination:
        return names_of(self.key)

    @property
    def name(self) -> str:
        return self.key.name if isinstance(self.key, Tokens) else "_x_".join(self.key)

    @property
    def encoder_names(self) -> list[str] | None:
        return None if self.encoders is None else [encoder.name for encoder in self.encoders]


type Family = tuple[str, list[Choice]]


def encoders_of(choices: Iterable[Choice]) -> list[Encoder]:
    """Keys that share an encoder share its passes over the data."""
    keys: dict[Encoder, list[Combination | Tokens]] = {}
    for choice in choices:
        for encoder in choice.encoders or ():
            own = [*map(tuple, encoder.terms)] if isinstance(encoder, Joint) else [choice.key]
            keys.setdefault(encoder, []).extend(own)
    return [replace(encoder, columns=columns) for encoder, columns in keys.items()]


def whole_row(sample: Sample, columns: Combination) -> Iterator[Family]:
    sizes = sample.level_sizes(columns)
    if len(columns) > 1 and is_sparse(sizes) and alone(sizes) < _ALL_ALONE:
        yield "whole row", [Choice(columns, [replace(_FIXED, suffix="_row")], levels=len(sizes))]


def relative_numbers(
    sample: Sample, columns: Combination, numbers: Sequence[str]
) -> Iterator[Family]:
    """For the pairs in which the level explains most of the number, but not all."""
    shares = {
        (column, number): share
        for column in (columns if numbers else ())
        for number, share in zip(numbers, sample.explained(column, numbers), strict=True)
        if share is not None and _LEAST_EXPLAINED < share < _ALL_EXPLAINED
    }
    best = sorted(shares, key=lambda pair: -shares[pair])[:_MOST_RELATIVE]
    yield "relative numbers", [Choice((column,), [Relative(of=x)]) for column, x in best]


def joint_model(sample: Sample, keys: Sequence[Combination]) -> Iterator[Family]:
    """Where rare combinations overlap, their means count the same rows many times over."""
    overlap = sum(len(key) > 1 and is_sparse(sample.level_sizes(key)) for key in keys) > 1
    # It is refitted for each fold and class, and cannot be for each row of a timeline.
    if overlap and len(sample.responses) == 1 and sample.refits:
        whole = tuple({column: None for key in keys for column in key})
        yield (
            "joint model",
            [Choice(whole, [Joint(terms=keys)], levels=len(sample.level_sizes(whole)))],
        )


def text(sample: Sample, columns: Sequence[str], lists: Sequence[str]) -> Iterator[Family]:
    """Rare texts can learn from others that are spelt alike, or that have parts in common."""
    short = [c for c in lists if _is_short(_lengths(sample[c]))]
    yield "list items", [Choice(Items(column), [_TOKENS]) for column in short]
    texts = [c for c in columns if is_sparse(sample.level_sizes((c,))) and _is_text(sample[c])]
    clean = Centred(clean_text=True, suffix="_clean")
    yield "cleaned text", [Choice((c,), [clean]) for c in texts if _has_spellings(sample[c])]
    yield "words and grams", [Choice(kind(c), [_TOKENS]) for c in texts for kind in (Words, Grams)]


def _is_text(values: pl.Series) -> bool:
    if values.dtype != pl.String or not values.str.contains(r"\p{L}").any():
        return False
    return _is_short(values.str.len_chars())


def _lengths(lists: pl.Series) -> pl.Series:
    return lists.arr.len() if lists.dtype == pl.Array else lists.list.len()


def _is_short(lengths: pl.Series) -> bool:
    return lengths.sum() <= _PROSE * len(lengths) and not (lengths > LONGEST).any()


def _has_spellings(texts: pl.Series) -> bool:
    distinct = texts.unique()
    return bool(pl.select(cleaned(pl.lit(distinct)).is_duplicated().any()).item())


def half_lives(sample: Sample, keys: Sequence[Combination]) -> Iterator[Family]:
    if not (sample.time and sample.span) or sample.time.decays:
        return
    spans: dict[float, Span] = {s: timedelta(seconds=s) for s in _SECONDS}
    if sample.time.kind == "number":
        powers = (10 ** (floor(log10(sample.span)) - i) for i in range(4, -1, -1))
        spans = {power: power for power in powers}
    for length, span in spans.items():
        if _SHORTEST <= length / sample.span <= _LONGEST:
            recent = Recent(half_life=[span], stats=("mean", "count"), suffix="_recent")
            (name,) = recent.scheme(sample.time).variants
            yield f"half-life {name}", [Choice(key, [recent]) for key in keys]
