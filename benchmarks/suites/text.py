"""Tokens and `Spelling` on typed titles, beside skrub."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import polars_catenc as catenc
from benchmarks.harness import compare, duration, optional, peak_heap, report

_JOB = """
import sys, polars as pl, polars_catenc as catenc
tokens = [catenc.Words("title"), catenc.Grams("title")]
pl.scan_parquet(sys.argv[1]).catenc.target_encode(tokens, target="y").sink_parquet(sys.argv[2])
"""


def titles(rows, distinct=100_000, seed=0):
    """Two to four made-up words each, from a vocabulary of 5,000."""
    random = np.random.default_rng(0)
    letters = np.array(list("eeeaaaoooiittnnsrhldcumfpgwybvk"))
    words = ["".join(random.choice(letters, random.integers(3, 10))) for _ in range(5_000)]
    picks = random.integers(len(words), size=(distinct, 4))
    texts = pl.Series(" ".join(words[i] for i in own[: 2 + own[0] % 3]) for own in picks)
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {"title": texts[random.integers(distinct, size=rows)], "y": random.normal(size=rows)}
    )


def in_memory(rows=1_000_000, distinct=100_000):
    frame, skrub = titles(rows, distinct), optional("skrub")
    tokens = [catenc.Words("title"), catenc.Grams("title")]
    ours = {
        "`Words` and `Grams`": partial(frame.catenc.target_encode, tokens, target="y"),
        "`Spelling`": frame.catenc.spelling_encode,
    }
    peers = skrub and {
        "skrub's StringEncoder": lambda: skrub.StringEncoder().fit_transform(frame["title"])
    }
    compare(f"{rows:,} rows of {distinct:,} titles", ours, peers or {})


def from_a_file(millions):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        titles(millions * 1_000_000).write_parquet(files[0])
        took, peak = peak_heap(["-c", _JOB, *files])
        report(
            f"`Words` and `Grams`, {millions}M rows, Parquet to Parquet",
            f"{duration(took)}, {peak:.2f} GB",
        )


def run():
    in_memory(1_000, 300)
    in_memory()
    from_a_file(1)
    from_a_file(10)
