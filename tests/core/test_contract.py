"""The promises, for every encoder under every scheme that it takes."""

from dataclasses import replace

import polars as pl
import pytest

import polars_catenc as catenc
from tests.core.samples import CODINGS, COUNTS, ENCODERS, PAIRS, REFITTED, SUPERVISED, same, sample

FRAME = sample()
NEW = sample(30, seed=1).drop("y", "w", "fold").with_columns(pl.col("x").replace("x1", "unseen"))
KEPT = ["id", "y", "w", "fold", "group", "time"]
ALL_PAIRS = PAIRS + [(e, ...) for e in ENCODERS] + [(e, None) for e in SUPERVISED[3:8]]
ALL_PAIRS += [(encoder, catenc.PointInTime("time")) for encoder in COUNTS]

every_encoder = pytest.mark.parametrize("encoder", ENCODERS, ids=repr)
every_supervised = pytest.mark.parametrize("encoder", SUPERVISED, ids=repr)


def features(frame):
    return frame.drop(KEPT, strict=False)


@pytest.mark.parametrize(("encoder", "folds"), PAIRS, ids=repr)
def test_a_row_does_not_see_its_own_label(encoder, folds):
    before = catenc.encode(FRAME, encoder, target="y", folds=folds)
    for row in (0, 77):
        flipped = FRAME.with_columns(y=(pl.col("y") != (pl.col("id") == row)).cast(int))
        after = catenc.encode(flipped, encoder, target="y", folds=folds)
        same(features(after)[row], features(before)[row])
    assert not features(after).equals(features(before)) or isinstance(encoder, catenc.Quantile)


@pytest.mark.parametrize(("encoder", "folds"), ALL_PAIRS, ids=repr)
def test_every_route_gives_the_same_rows_in_place(as_file, encoder, folds):
    options = {"target": "y", "folds": folds}
    eager, scan = catenc.encode(FRAME, encoder, **options), as_file(FRAME)
    same(eager.select(KEPT), FRAME.select(KEPT))
    assert all(name[0] in "xz" for name in features(eager).columns)
    assert not any(features(eager).cast(pl.Float64).select(pl.all().is_nan().any()).row(0))
    plan = catenc.encode(scan, encoder, **options)
    assert plan.collect_schema() == eager.schema
    same(plan, eager)
    same(catenc.fit_encode(scan, encoder, **options)[0], eager)
    same(catenc.fit_encode(FRAME, encoder, **options)[0], eager)


@every_encoder
def test_later_steps_change_no_value(as_file, encoder):
    whole = catenc.encode(FRAME, encoder, target="y")
    last = features(whole).columns[-1]
    for lazy in (FRAME.lazy(), as_file(FRAME)):
        plan = catenc.encode(lazy, encoder, target="y")
        same(plan.filter(pl.col("y") == 1), whole.filter(pl.col("y") == 1))
        same(plan.head(7), whole.head(7))
        same(plan.select(last), whole.select(last))
        same(plan.select("id"), whole.select("id"))


@every_supervised
def test_a_fold_is_encoded_as_new_rows_from_the_others(encoder):
    own = pl.col("fold") == 1
    encoded = catenc.encode(FRAME, encoder, target="y", folds="fold").filter(own)
    same(catenc.fit(FRAME.filter(~own), encoder, target="y").transform(FRAME.filter(own)), encoded)


@every_encoder
def test_new_rows_agree_by_every_route(as_file, encoder):
    fitted = catenc.fit(FRAME, encoder, target="y")
    expected = fitted.transform(NEW)
    same(catenc.encode(NEW.lazy(), encoder, target="y", fit_on=FRAME), expected)
    same(catenc.encode(as_file(NEW), encoder, target="y", fit_on=as_file(FRAME)), expected)
    same(
        catenc.fit_encode(as_file(FRAME), encoder, target="y")[1].transform(as_file(NEW)), expected
    )
    same(catenc.fit_encode(FRAME, encoder, target="y")[1].transform(NEW), expected)
    rows = [fitted.transform_row(row) for row in NEW.head(12).iter_rows(named=True)]
    assert list(rows[0]) == expected.columns
    same(pl.DataFrame(rows, expected.schema), expected.head(12))
    same(fitted.transform(NEW.select(NEW.columns[::-1])), expected, check_column_order=False)


@every_encoder
def test_keys_match_by_value(encoder):
    fitted = catenc.fit(FRAME.cast({"x": pl.Categorical}), encoder, target="y")
    expected = catenc.fit(FRAME, encoder, target="y").transform(NEW)
    same(fitted.transform(NEW.cast({"z": pl.Enum(["z3", "z2", "z1", "z0"])})), expected)
    same(fitted.transform(NEW.clear()), expected.clear())
    nulls = fitted.transform(NEW.with_columns(x=pl.lit(None, pl.String)))
    same(fitted.transform(NEW.lazy().with_columns(x=None)), nulls)

    numbers = catenc.fit(FRAME, replace(encoder, columns="group"), target="y")
    floats = numbers.transform(pl.DataFrame({"group": [1.0, float("nan"), None]}))
    same(floats, numbers.transform(pl.DataFrame({"group": [1, None, None]}).cast(pl.UInt8)))
    with pytest.raises(catenc.SchemaError, match=r"'group' was Int64 .* String"):
        numbers.transform(pl.LazyFrame({"group": ["1"]}))


@every_encoder
def test_empty_training_rows(encoder):
    assert catenc.encode(FRAME.clear(), encoder, target="y").height == 0
    assert catenc.fit(FRAME.clear(), encoder, target="y").transform(NEW).height == NEW.height


@every_supervised
def test_a_missing_label_adds_nothing(encoder):
    blank = FRAME.with_columns(y=pl.when(pl.col("id") % 7 > 0).then("y").otherwise(float("nan")))
    encoded = catenc.encode(blank, encoder, target="y", folds="fold")
    assert features(encoded).null_count().sum_horizontal().item() == 0
    labelled = pl.col("y").is_not_nan()
    without = catenc.encode(blank.filter(labelled), encoder, target="y", folds="fold")
    same(encoded.filter(labelled), without)


@every_supervised
def test_nothing_to_learn_from_gives_null(encoder):
    encoded = catenc.encode(FRAME.with_columns(fold=0), encoder, target="y", folds="fold")
    assert all(column.null_count() == FRAME.height for column in features(encoded))


@every_encoder
def test_the_call_reads_no_data(encoder):
    def refuse(batch):
        raise AssertionError("read")

    enums = FRAME.cast({c: pl.Enum(FRAME[c].drop_nulls().unique()) for c in "xz"})
    if encoder in CODINGS:
        encoder = type(encoder)()
    plan = catenc.encode(enums.lazy().map_batches(refuse), encoder, target="y")
    with pytest.raises(AssertionError, match="read"):
        plan.collect()
    native = "python" not in catenc.encode(enums.lazy(), encoder, target="y").explain().lower()
    assert native != (encoder in REFITTED and encoder.iterative)


@pytest.mark.parametrize(
    "encoder",
    [
        *COUNTS,
        catenc.Target(smoothing=3, stats=["mean", "var"]),
        catenc.MEstimate(),
        catenc.WOE(),
        catenc.CatBoost(),
        catenc.LeaveOneOut(),
        catenc.Bayesian(),
    ],
    ids=repr,
)
def test_weight_two_is_the_row_twice(encoder):
    copies = FRAME.select(pl.all().repeat_by(pl.col("w").cast(int)).explode())
    repeated = catenc.encode(copies, encoder, target="y", folds="fold")
    weighted = catenc.encode(FRAME, encoder, target="y", folds="fold", weight="w")
    same(weighted, repeated.unique("id", maintain_order=True), check_dtypes=False)


@pytest.mark.parametrize(
    "encoder", [catenc.Target(), catenc.JamesStein(), *REFITTED[:3], *REFITTED[4:]], ids=repr
)
def test_learned_smoothing_ignores_the_scale_of_weights(encoder):
    tiny = FRAME.with_columns(pl.col("w") / pl.col("w").sum())
    plain, scaled = (catenc.encode(f, encoder, target="y", weight="w") for f in (FRAME, tiny))
    same(features(plain), features(scaled))


@pytest.mark.parametrize("encoder", [e for e in ENCODERS if e != catenc.Hash()], ids=repr)
def test_policies(encoder):
    new = pl.DataFrame({"x": ["x0", "unseen", None]})

    def encode(**policy):
        chosen = replace(encoder, columns="x", **policy)
        fitted = catenc.fit(FRAME, chosen, target="y")
        lazy = catenc.encode(new.lazy(), chosen, target="y", fit_on=FRAME)
        same(lazy, result := fitted.transform(new))
        rows = [fitted.transform_row(row) for row in new.iter_rows(named=True)]
        same(pl.DataFrame(rows, result.schema), result)
        return result.rows()

    seen, unseen, missing = encode(unseen="null", missing="null")
    assert None not in seen
    assert set(unseen + missing) == {None}
    _, unseen, missing = encode(missing="prior")
    assert missing == unseen or getattr(encoder, "sample", False)
    for policy, message in (("unseen", "unseen in training"), ("missing", "missing value")):
        fitted = catenc.fit(FRAME, replace(encoder, columns="x", **{policy: "error"}), target="y")
        with pytest.raises(catenc.DataError, match=f"'x' has .*{message}"):
            fitted.transform(new)
        with pytest.raises(catenc.DataError, match=message):
            fitted.transform_row(new.row(1 if policy == "unseen" else 2, named=True))


def test_all_encoders_at_once(as_file):
    encoders = [replace(encoder, suffix=f"_{i}") for i, encoder in enumerate(ENCODERS)]
    alone = [catenc.encode(FRAME, e, target="y").drop(FRAME.columns) for e in encoders]
    expected = pl.concat([FRAME, *alone], how="horizontal")
    same(catenc.encode(FRAME, encoders, target="y"), expected)
    same(catenc.encode(as_file(FRAME), encoders, target="y"), expected)
    same(catenc.fit_encode(as_file(FRAME), encoders, target="y")[0], expected)
