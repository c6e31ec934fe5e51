"""Hashes that are the same on every machine and Polars version, as streaming expressions."""

from functools import lru_cache
lazy from hashlib import blake2b

import polars as pl

GOLDEN = 0x9E3779B97F4A7C15
_WORD_BYTES = 8
_HEAD_BYTES = 16


@lru_cache(256)
def u64(value: int) -> pl.Expr:
    """A literal that keeps arithmetic in wrapping UInt64."""
    return pl.lit(int(value) % 2**64, pl.UInt64)


def mix(x: pl.Expr) -> pl.Expr:
    """The SplitMix64 finaliser: a bijection of UInt64 that scatters neighbouring values."""
    x = (x ^ (x // u64(2**30))) * u64(0xBF58476D1CE4E5B9)
    x = (x ^ (x // u64(2**27))) * u64(0x94D049BB133111EB)
    return x ^ (x // u64(2**31))


def salt(*parts: object) -> pl.Expr:
    """A constant that names one random stream, such as (seed, repeat)."""
    digest = blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return u64(int.from_bytes(digest))


def scramble(position: pl.Expr, *stream: object) -> pl.Expr:
    """Distinct pseudo-random numbers for distinct positions."""
    return mix(position.cast(pl.UInt64) * u64(GOLDEN) + salt(*stream))


def digest(level: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """64 bits that depend only on a canonical level's value. Pass them through `mix`."""
    if dtype in (pl.String, pl.Binary):
        bits = _digest_bytes(level.cast(pl.Binary))
    elif dtype.is_float():
        whole = level.cast(pl.Int64, strict=False)
        bits = pl.when(whole == level).then(_bits(whole)).otherwise(_bits(level))
    else:
        bits = level.to_physical().cast(pl.UInt64, wrap_numerical=True)
    return bits.fill_null(u64(GOLDEN))


def _bits(number: pl.Expr) -> pl.Expr:
    return number.reinterpret(dtype=pl.UInt64)


def _digest_bytes(data: pl.Expr) -> pl.Expr:
    # Most levels fit in the head, which is read as two words. The slower tail is then empty.
    padded = data + pl.lit(bytes(_HEAD_BYTES))
    first, second = (
        padded.bin.slice(start, _WORD_BYTES).bin.reinterpret(dtype=pl.UInt64)
        for start in (0, _WORD_BYTES)
    )
    rest = data.bin.slice(_HEAD_BYTES)
    places = (pl.int_ranges(rest.bin.size(), dtype=pl.UInt64) + u64(1)) * u64(GOLDEN)
    placed = rest.cast(pl.List(pl.UInt8)).cast(pl.List(pl.UInt64)) + places
    tail = placed.list.eval(mix(pl.element())).list.sum()
    return (
        mix(first + u64(GOLDEN)) + (second + tail) * u64(GOLDEN) + data.bin.size().cast(pl.UInt64)
    )
