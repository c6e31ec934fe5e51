"""Tables of very many levels are taken in shares, which changes no value."""

import pickle

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc import cluster
from polars_catenc.engine import shares
from polars_catenc.keys import Key
from tests.cluster.data import CASES, NEW, TRAIN, assert_close, read, split

SMALL = {"LARGE": 20, "_SHARES": 3}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("polars_catenc.sources.query.SMALL_FILE", 0)
    monkeypatch.setattr("polars_catenc.engine.shares.LARGE", SMALL["LARGE"])
    monkeypatch.setattr("polars_catenc.engine.shares._SHARES", SMALL["_SHARES"])


def streamed(frame, folder, encoders, **options):
    frame.write_parquet(path := folder / "rows.parquet")
    rows, fitted = catenc.fit_encode(pl.scan_parquet(path), encoders, **options)
    return rows.collect(), fitted


MORE = {
    "fewer levels than shares": (
        catenc.Target(["returned", "customer"]),
        {"target": "amount", "folds": "month"},
    ),
    "all levels at once": (
        [catenc.Target("customer", min_count=0.01), catenc.Target(catenc.Grams("shop", 2))],
        {"target": "returned"},
    ),
}


@pytest.mark.parametrize("case", [name for name in CASES | MORE if name != "auto"])
def test_shares_give_what_a_frame_in_memory_does(tmp_path, case):
    encoders, options = (CASES | MORE)[case]
    rows, fitted = streamed(TRAIN, tmp_path, encoders, **options)
    expected, alone = catenc.fit_encode(TRAIN, encoders, **options)
    assert_close(rows, expected)
    new = NEW.with_columns(returned=TRAIN["returned"][0])
    assert_close(fitted.transform(new), alone.transform(new))


def test_a_huge_label_does_not_move_its_own_value(tmp_path):
    flipped = TRAIN.with_columns(price=pl.when(pl.row_index() == 5).then(1e30).otherwise("price"))
    ours, theirs = (
        streamed(frame, tmp_path, catenc.Target("customer"), target="price")[0]["customer"]
        for frame in (TRAIN, flipped)
    )
    assert theirs[5] == pytest.approx(ours[5])
    assert theirs.max() > 1e20


def test_folds_too_small_are_still_refused(tmp_path):
    numbered = TRAIN.with_row_index("id")
    with pytest.raises(catenc.CatencError, match="amount to leave-one-out"):
        streamed(numbered, tmp_path, catenc.Target("customer"), target="returned", folds="id")


def test_workers_merge_shares(client, tmp_path):
    def configure(settings):
        earlier = {name: getattr(shares, name) for name in settings}
        for name, value in settings.items():
            setattr(shares, name, value)
        return earlier

    client.wait_for_workers(2)
    encoder, files = catenc.Target(["shop", "customer"]), split(TRAIN, tmp_path / "in")
    earlier, _ = client.run(configure, SMALL).values()
    try:
        cluster.encode(files, encoder, tmp_path / "out", client=client, target="amount")
    finally:
        client.run(configure, earlier)
    assert_close(read(tmp_path / "out"), catenc.encode(TRAIN, encoder, target="amount"))


def test_shares_from_a_build_with_other_fingerprints_are_dealt_again(monkeypatch):
    key = Key.of(["customer"], TRAIN.schema, None)
    table = shares.Table.of(key, TRAIN.select(pl.col("customer").alias(*key.fields), "price"))
    sent = pickle.dumps(shares.Table.packed(key, table.shares()))
    monkeypatch.setattr("polars_catenc.keys.key._SEED", 1)
    for ours, theirs in zip(pickle.loads(sent).shares(), table.shares(), strict=True):
        assert_frame_equal(ours, theirs, check_row_order=False)
