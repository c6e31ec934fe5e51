import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from statsmodels.stats.anova import anova_lm

import polars_catenc as catenc
from polars_catenc.binning import sums
from tests import datasets
from tests.binning.reference import bin_of_rows, sample

pytestmark = pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")


def anova(frame, groups, terms="", weight=None):
    data = frame.with_columns(bin=bin_of_rows(frame, groups)).to_pandas()
    weights = data[weight] if weight else 1.0
    fits = [sm.WLS.from_formula(f"y ~ C({x}){terms}", data, weights=weights) for x in ("bin", "x")]
    reduced, full = (model.fit() for model in fits)
    return anova_lm(reduced, full).iloc[1], reduced.bic - full.bic


def assert_same(score, row):
    assert score["df"] == row["df_diff"]
    assert score["statistic"] == pytest.approx(row["F"], rel=1e-7)
    assert score["p_value"] == pytest.approx(row["Pr(>F)"], rel=1e-6)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("covariates", "terms"),
    [
        ([], ""),
        (["z", "c"], "+ z + c"),
        (["z", "twice", "one", "c", "c2"], "+ z + c"),
        (["z", "is_first"], "+ z + is_first"),
    ],
)
def test_f_and_p_equal_anova_lm(covariates, terms, weight):
    frame = sample(6, spread=0.3).with_columns(
        twice=2 * pl.col("z") + 1, one=0.1, c2="c", is_first=pl.col("x") == 0
    )
    bins = catenc.optimal_bins(frame, "x", target="y", covariates=covariates, weight=weight)["x"]
    for score in bins.candidates.head(4).iter_rows(named=True):
        row, bic = anova(frame, bins.best(score["bins"]), terms, weight)
        assert_same(score, row)
        assert score["bic"] == pytest.approx(bic)
    bins.groups = [[0], [1, 5], [2, 3, 4]]
    assert_same(bins.score._asdict(), anova(frame, bins.groups, terms, weight)[0])


def test_likelihood_ratio_equals_logistic_regression():
    frame = sample(6, 400, spread=0.3, confounding=0.3)
    bins = catenc.optimal_bins(frame, "x", target="b", test="likelihood_ratio")["x"]
    data = frame.with_columns(bin=bin_of_rows(frame, bins.groups)).to_pandas()
    reduced, full = (sm.Logit.from_formula(f"b ~ C({x})", data).fit(disp=0) for x in ("bin", "x"))
    assert bins.score.loss == pytest.approx(2 * (full.llf - reduced.llf))
    assert bins.score.statistic == pytest.approx(bins.score.loss, rel=0.02)
    frame = sample(6, 4_000, spread=0.05, confounding=0)
    bins = catenc.optimal_bins(frame, "x", target="b", test="likelihood_ratio", max_bins=1)["x"]
    full = sm.Logit.from_formula("b ~ C(x)", frame.to_pandas()).fit(disp=0)
    assert bins.p_value == pytest.approx(full.llr_pvalue)


@pytest.mark.parametrize(("rows", "rate"), [(3_000, 0.5), (30_000, 0.9)])
def test_likelihood_ratio_keeps_noise_in_small_levels_together(rows, rate):
    random = np.random.default_rng(0)
    x, noise = random.integers(0, 1_000, rows), random.random(rows)
    frame = pl.DataFrame({"x": x, "noise": noise < rate, "signal": noise < rate - x % 2 * 0.4})
    for target, count in {"noise": 1, "signal": 2}.items():
        bins = catenc.optimal_bins(frame, "x", target=target, test="likelihood_ratio")["x"]
        assert len(bins.groups) == count


def test_the_correction_for_pairs_of_coin_flips():
    frame = pl.DataFrame({"x": list("aabbcc"), "y": [0, 0, 1, 1, 0, 1]})
    bins = catenc.optimal_bins(frame, "x", target="y", test="likelihood_ratio", max_bins=1)["x"]
    # Half of all pairs agree, and each of those has the deviance 4 ln 2.
    assert bins.score.statistic == pytest.approx(8 * np.log(2) / (2 * np.log(2)))


def test_ames_equals_anova_lm_on_the_full_model():
    frame, entry = datasets.load("ames")
    frame, columns = frame.drop("Id"), entry["categorical"]
    chosen = ["MSSubClass", "Neighborhood", "GarageType"]
    binning = catenc.optimal_bins(frame, chosen, target="SalePrice", covariates=pl.all())
    numbers = frame.drop(*columns, "SalePrice").cast(pl.Float64)
    gaps = [c.is_null().to_numpy() for c in numbers if c.has_nulls()]
    numbers = numbers.select((pl.all() - pl.all().mean()) / pl.all().std()).fill_null(0)

    def fit(column, groups):
        others = frame.select(columns).drop(column).to_dummies().to_numpy()
        own = np.eye(len(groups))[bin_of_rows(frame, groups, column)]
        design = np.column_stack([own, others, numbers.to_numpy(), *gaps])
        # Orthonormal, since statsmodels' own cut-off mistakes rounding for rank here.
        axes, sizes, _ = np.linalg.svd(design, full_matrices=False)
        return sm.OLS(frame["SalePrice"].to_numpy(), axes[:, sizes > 1e-8]).fit()

    full = fit("GarageType", [[level] for level in binning["GarageType"].levels])
    for column, bins in binning.items():
        assert_same(bins.score._asdict(), anova_lm(fit(column, bins.groups), full).iloc[1])
    assert binning["GarageType"].absorbed == 1


def test_adjusted_means_are_predictions_at_average_covariates():
    frame = sample(5, confounding=2)
    bins = catenc.optimal_bins(frame, "x", target="y", covariates="z")["x"]
    own = np.eye(len(bins.groups))[bin_of_rows(frame, bins.groups)]
    design = np.column_stack([own, frame["z"] - frame["z"].mean()])
    expected = np.linalg.lstsq(design, frame["y"].to_numpy())[0][:-1]
    assert bins.table()["adjusted_mean"].to_list() == pytest.approx(sorted(expected))


def candidates(frame, **options):
    binning = catenc.optimal_bins(frame, "x", target="y", covariates=["z", "c"], **options)
    return binning["x"].candidates.to_numpy()


def test_chunks_of_a_file_add_up_to_the_whole(tmp_path, monkeypatch):
    frame = sample(6, 50_000, spread=0.02).sort("x", "c")
    frame = frame.with_columns(z=pl.when(pl.int_range(pl.len()) > 21_000).then("z"))
    whole = candidates(frame, weight="w")
    frame.write_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(sums, "_CHUNK_VALUES", 1)
    streamed = candidates(pl.scan_parquet(tmp_path / "rows.parquet"), weight="w")
    assert streamed == pytest.approx(whole, rel=1e-6)


def test_the_rows_are_read_once():
    frame, heights = sample(6), []
    watched = frame.lazy().map_batches(lambda rows: heights.append(rows.height) or rows)
    catenc.optimal_bins(watched, ["x", "c"], target="y", covariates=pl.all())
    assert sum(heights) == frame.height


def test_units_do_not_matter():
    frame = sample(6, spread=0.3)
    changed = frame.with_columns(pl.col("y") + 1e9, pl.col("z") * 1e-9 + 1, pl.col("w") * 1e-6)
    assert candidates(changed, weight="w") == pytest.approx(candidates(frame, weight="w"), rel=1e-3)


def test_rows_without_a_label_or_weight_add_nothing():
    frame = sample(6)
    extra = frame.head(3).with_columns(
        x=99, y=pl.Series([None, float("nan"), 5.0]), w=pl.Series([1.0, 1.0, 0.0])
    )
    padded = pl.concat([extra, frame], how="vertical_relaxed")
    assert candidates(padded, weight="w") == pytest.approx(candidates(frame, weight="w"))
