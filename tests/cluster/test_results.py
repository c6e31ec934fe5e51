"""A cluster gives what one process gives."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from dask.system import CPU_COUNT
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import TargetEncoder

import polars_catenc as catenc
from polars_catenc import cluster, engine
from polars_catenc.cluster import CsvOptions, parts
from polars_catenc.cluster.job import Job
from polars_catenc.cluster.scheduling import PerWorker
from polars_catenc.files import copies
from polars_catenc.sources import Source
from tests import datasets
from tests.cluster.data import CASES, NEW, TRAIN, assert_close, each, read, split
from tests.core.noise import ORDERS, is_clean, noise


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    return split(TRAIN, tmp_path_factory.mktemp("train") / "files")


@pytest.mark.parametrize("case", CASES)
def test_encode_equals_one_process(client, train, tmp_path, case):
    encoders, options = CASES[case]
    fitted = cluster.encode(train, encoders, tmp_path / "out", client=client, **options)
    assert_close(read(tmp_path / "out"), catenc.encode(TRAIN, encoders, **options))
    assert_close(fitted.transform(NEW), catenc.fit(TRAIN, encoders, **options).transform(NEW))


@pytest.mark.parametrize(
    "folds", [..., catenc.KFold(stratify=True), catenc.PointInTime("time", half_life="30d")]
)
def test_fit_takes_every_scheme(client, train, folds):
    encoders, options = each(catenc.CatBoost, catenc.Count, columns="shop"), {"target": "amount"}
    fitted = cluster.fit(train, encoders, client=client, folds=folds, **options)
    expected = catenc.fit(TRAIN, encoders, folds=folds, **options)
    assert_close(fitted.transform(NEW), expected.transform(NEW))


def test_apply_equals_transform_even_for_what_cannot_be_fitted_here(client, tmp_path):
    encoders = [
        catenc.Quantile("customer"),
        catenc.OneHot("channel"),
        catenc.Bayesian("shop", sample=True, per="row"),
        catenc.Target("price", max_unique=5),
    ]
    fitted = catenc.fit(TRAIN, encoders, target="returned")
    cluster.apply(fitted, split(NEW, tmp_path / "new"), tmp_path / "out", client=client)
    assert_close(read(tmp_path / "out"), fitted.transform(NEW))
    heights = [pl.read_parquet(part).height for part in sorted((tmp_path / "out").iterdir())]
    assert heights == [0, 7, 124, 0, 271, 98]


def test_an_address_serves_as_a_client_and_the_fit_can_be_saved(client, train, tmp_path):
    fitted = cluster.fit(train, catenc.Count("shop"), client=client.scheduler.address)
    fitted.save(tmp_path / "model.catenc")
    assert catenc.load(tmp_path / "model.catenc").table("shop")["count"].sum() == TRAIN.height


def test_a_cleaned_level_is_shown_in_its_commonest_spelling_over_all_files(client, tmp_path):
    frame = pl.DataFrame({"city": ["ROME", "ROME", "Rome", "Rome", "Rome", "rome", "rome"]})
    files = split(frame, tmp_path / "in", cuts=[3])
    fitted = cluster.fit(files, catenc.Count(clean_text=True), client=client)
    assert fitted.table("city").to_series().to_list() == ["Rome"]


def test_csv_files_agree_on_types_and_row_numbers(client, tmp_path):
    (tmp_path / "a.csv").write_text("zip;y\n7;1\n\n8;0\n7;2\n")
    (tmp_path / "b.csv").write_text("zip;y\n007;0,5\n7;1\n007;3\n8;4\n")
    files, options = tmp_path / "*.csv", {"target": "y", "folds": 2}
    fitted = cluster.encode(
        files, catenc.MEstimate(), tmp_path / "out", client=client, csv=CsvOptions(";"), **options
    )
    clean = pl.DataFrame(
        {"zip": ["7", "8", "7", "007", "7", "007", "8"], "y": [1.0, 0, 2, 0.5, 1, 3, 4]}
    )
    assert_close(read(tmp_path / "out"), catenc.encode(clean, catenc.MEstimate(), **options))

    # These would be integers, had they not been text in training.
    cluster.apply(fitted, tmp_path / "a.csv", tmp_path / "new", client=client, format="csv")
    applied = pl.read_csv(tmp_path / "new" / "part-00000.csv")
    assert_close(applied.select("zip"), fitted.transform(clean.head(3)).select("zip"))


def test_workers_spell_answers_as_in_training_and_keep_no_copies(client, tmp_path):
    fitted = catenc.fit(pl.DataFrame({"ok": ["Yes", "Yes", "No"]}), catenc.Count())
    (tmp_path / "a.csv").write_text("n,ok\n1,YES\n2,no\n", "utf-16")
    cluster.apply(fitted, tmp_path / "a.csv", tmp_path / "out", client=client)
    assert read(tmp_path / "out")["ok"].to_list() == [2, 1]
    assert set(client.run(lambda: copies._lasting_folder.cache_info().currsize).values()) == {0}


def test_odd_names_and_types_pass_through(client, tmp_path):
    names = {"shop": "*", "price": "^a.*$", "grade": "group", "customer": "row"}
    types = {"shop": pl.Categorical, "grade": pl.Enum(["late", "good", "bad"]), "price": pl.Float32}
    frame = TRAIN.with_columns(TRAIN[n].cast(t) for n, t in types.items()).rename(names)
    encoders = catenc.Target(["*", "^a.*$"], max_unique=6, suffix="_e")
    options = {"target": "group", "folds": catenc.KFold(group="row")}
    files = split(frame, tmp_path / "in", cuts=[300])
    cluster.encode(files, encoders, tmp_path / "out", client=client, **options)
    ours, theirs = read(tmp_path / "out"), catenc.encode(frame, encoders, **options)
    assert ours.schema == theirs.schema
    ours.columns = theirs.columns = list(map(str, range(ours.width)))
    assert_close(ours, theirs)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.none() | st.integers(-9, 9))),
        min_size=1,
        max_size=5,
    )
)
def test_any_split_into_files_gives_the_mean_of_the_other_folds(client, files):
    every = [row for file in files for row in file]
    folds = pl.select(catenc.KFold(2).fold(pl.int_range(len(every)), 0, 0)).to_series()
    expected = []
    for (level, _), own in zip(every, folds, strict=True):
        seen = [row for row, f in zip(every, folds, strict=True) if f != own and row[1] is not None]
        labels = [y for x, y in seen if x == level] or [y for _, y in seen]
        expected.append(np.mean(labels) if labels else None)
    with tempfile.TemporaryDirectory() as name:
        paths, out = [Path(name, f"{n}.parquet") for n in range(len(files))], Path(name, "out")
        for file, path in zip(files, paths, strict=True):
            pl.DataFrame(file, {"x": pl.String, "y": pl.Int64}, orient="row").write_parquet(path)
        cluster.encode(paths, catenc.Target(smoothing=0), out, client=client, target="y", folds=2)
        assert read(out)["x"].to_list() == pytest.approx(expected)


def test_real_data_matches_scikit_learn(client, tmp_path):
    frame, _ = datasets.load("adult")
    x = frame.select("education", "race")
    files = split(frame, tmp_path / "in", cuts=[10_000, 30_000])
    encoder = catenc.Target(x.columns, smoothing=10)
    fitted = cluster.fit(files, encoder, target="target", client=client)
    theirs = TargetEncoder(smooth=10).fit(x.to_numpy(), frame["target"].to_numpy())
    np.testing.assert_allclose(fitted.transform(x).to_numpy(), theirs.transform(x.to_numpy()))


def test_small_files_look_up_many_levels(client, tmp_path):
    frame = TRAIN.with_columns(id=pl.row_index() // 2)
    encoders = [catenc.Target("id", smoothing=1), catenc.Ordinal(["id"], suffix="_n")]
    files = split(frame, tmp_path / "in", cuts=[3, 20])
    fitted = cluster.encode(files, encoders, tmp_path / "out", target="returned", client=client)
    assert_close(read(tmp_path / "out"), catenc.encode(frame, encoders, target="returned"))
    new = pl.DataFrame({"id": [0, 1.5, None, 299, -1, 7, 7, *range(1000, 1020)]}, strict=False)
    cluster.apply(fitted, split(new, tmp_path / "new", [7]), tmp_path / "applied", client=client)
    assert_close(read(tmp_path / "applied"), fitted.transform(new))


def test_what_a_worker_built_for_itself_does_not_travel():
    value = PerWorker(list, "ab")
    value.get().append("fingerprint")
    assert value.get() == ["a", "b", "fingerprint"]
    assert pickle.loads(pickle.dumps(value)).get() == ["a", "b"]


@pytest.mark.parametrize(("dtype", "positive"), [(pl.Float64, 7777), (pl.String, "7777")])
def test_the_positive_label_is_found_among_very_many(client, tmp_path, dtype, positive):
    frame = pl.select(y=pl.int_range(20_000).cast(dtype)).with_columns(x=pl.lit("a"))
    frame.write_parquet(path := tmp_path / "rows.parquet")
    options = {"encoders": catenc.Target("x", max_columns=2), "target": "y", "positive": positive}
    fitted = cluster.fit(path, client=client, **options)
    assert_close(fitted.transform(frame), catenc.fit(frame, **options).transform(frame))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("folds", [5, catenc.KFold(group="place"), None], ids=repr)
def test_sorted_files_do_not_leak(client, tmp_path, folds, order):
    paths = [tmp_path / f"{number}.parquet" for number in range(2)]
    for part, path in zip(noise(20_000, order).iter_slices(10_000), paths, strict=True):
        part.write_parquet(path)
    encoder = catenc.MEstimate("k", suffix="_value")
    cluster.encode(paths, encoder, tmp_path / "out", client=client, target="y", folds=folds)
    assert is_clean(read(tmp_path / "out")) == (folds is not None)


def test_one_large_file_is_split_between_the_workers(client, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "SMALLEST_STRETCH", 100)
    TRAIN.write_parquet(path := tmp_path / "rows.parquet", row_group_size=70)
    client.wait_for_workers(2)
    cluster.encode(path, catenc.Target(), tmp_path / "out", client=client, target="returned")
    assert len(list((tmp_path / "out").iterdir())) == 2
    assert_close(read(tmp_path / "out"), catenc.encode(TRAIN, catenc.Target(), target="returned"))


def test_local_workers_share_the_cores(client):
    assert set(client.run(pl.thread_pool_size).values()) == {max(CPU_COUNT // 2, 1)}


IN_TIME = TRAIN.with_columns(pl.col("time").dt.date()).sort("time")
IN_TIME = IN_TIME.with_columns(settled=pl.col("time") + pl.duration(days=pl.col("weight") * 20))


@pytest.mark.parametrize(
    "options", [{}, {"delay": "40d", "half_life": ["7d", "30d"]}, {"known_at": "settled"}], ids=str
)
def test_files_that_follow_each_other_in_time(client, tmp_path, options):
    """Neither the files nor their rows are in order, and one day spans several files."""
    spans = [(402, 600), (7, 131), (0, 0), (0, 7), (131, 402)]
    frame = pl.concat(IN_TIME[a:b].sample(fraction=1, shuffle=True, seed=0) for a, b in spans)
    files = split(frame, tmp_path / "in", cuts=[198, 322, 322, 329])
    encoders = each(catenc.Target, catenc.Count, catenc.Recency, catenc.Ordinal, columns="shop")
    given = {"target": "amount", "folds": catenc.PointInTime("time", **options)}
    fitted = cluster.encode(files, encoders, tmp_path / "out", client=client, **given)
    expected, alone = catenc.fit_encode(frame, encoders, **given)
    assert_close(read(tmp_path / "out"), expected)
    later = NEW.with_columns(time=IN_TIME["time"].max() + pl.duration(days=pl.row_index() % 50))
    cluster.apply(fitted, split(later, tmp_path / "new"), tmp_path / "applied", client=client)
    assert_close(read(tmp_path / "applied"), alone.transform(later))


@pytest.mark.parametrize(("frame", "count"), [(IN_TIME, 2), (IN_TIME.sort("shop"), 1)])
def test_a_large_file_is_split_only_if_it_is_in_time_order(
    client, tmp_path, monkeypatch, frame, count
):
    monkeypatch.setattr(parts, "SMALLEST_STRETCH", 100)
    frame.write_parquet(path := tmp_path / "rows.parquet")
    given = {"target": "returned", "folds": catenc.PointInTime("time")}
    cluster.encode(path, catenc.Target(), tmp_path / "out", client=client, **given)
    assert len(list((tmp_path / "out").iterdir())) == count
    assert_close(read(tmp_path / "out"), catenc.encode(frame, catenc.Target(), **given))


def test_a_large_part_that_is_out_of_order_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr("polars_catenc.sources.query.SMALL_FILE", 0)
    monkeypatch.setattr("polars_catenc.engine.history.CHUNK_ROWS", 50)
    (frame := IN_TIME.reverse()).write_parquet(path := tmp_path / "rows.parquet")
    part, folds = Source(pl.scan_parquet(path)), catenc.PointInTime("time")
    request = engine.resolve(
        part, catenc.Count("shop"), engine.Options(None, folds, 0, None, None, None)
    )
    found = Job(part.schema, request, {}).encode_in_time(None, None, part)
    assert_close(found.collect(), catenc.encode(frame, catenc.Count("shop"), folds=folds))


def test_rows_past_32_bits_are_encoded_out_of_fold():
    part, options = (
        Source(TRAIN, first_row=2**32 - 300),
        engine.Options("returned", 5, 0, None, None, None),
    )
    request = engine.resolve(part, catenc.Target("shop"), options)
    job = Job(part.schema, request, engine.find_constants(part, request))
    numbers = pl.int_range(2**32 - 300, 2**32 + 300, dtype=pl.UInt64)
    folded = TRAIN.with_columns(fold=catenc.KFold(5).fold(numbers, 0, 0))
    expected = catenc.encode(folded, catenc.Target("shop"), target="returned", folds="fold")
    assert_close(job.encoder(job.count(part))(part).collect()[["shop"]], expected[["shop"]])
