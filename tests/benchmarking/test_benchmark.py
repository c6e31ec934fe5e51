import html.parser
import sys

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import polars_catenc as catenc
from polars_catenc.benchmarking.cell import Cell
from polars_catenc.synthetic import orders
from tests import datasets

ORDERS = orders(600, {"shop": 12}).drop("time")
HOSTILE = '=<script src="x">&'


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield


def run(frame=ORDERS, **options):
    defaults = {"target": "returned", "encoders": "MEstimate", "validations": "single"}
    return catenc.benchmark(frame, **defaults | {"progress": False} | options)


@pytest.fixture(scope="module")
def result():
    encoders = {"LeaveOneOut": "leave_one_out", HOSTILE: "Native", "Quantile": catenc.Quantile}
    return run({HOSTILE: ORDERS.lazy()}, encoders=encoders, validations=["none", "double"])


@pytest.fixture
def cells_run(monkeypatch):
    calls, original = [], Cell.run
    monkeypatch.setattr(Cell, "run", lambda cell: calls.append(cell) or original(cell))
    return calls


def test_classic_leave_one_out_shows_its_leak_in_the_gap(result):
    honest, leaky = result.scores.filter(encoder="LeaveOneOut").sort("validation").to_dicts()
    assert (honest["leak_free"], leaky["leak_free"]) == (True, False)
    assert abs(honest["gap"]) < 0.15 < 0.25 < leaky["gap"]
    assert result.scores["score"].is_sorted(descending=True, nulls_last=True)


def test_it_prints_its_ranking_skips_and_recommendation(result):
    printed = " ".join(str(result).split())
    assert f"{result.scores['score'][0]:.4f}" in printed
    assert "Skipped Quantile (double, none). It needs a regression target." in printed
    assert printed.endswith(result.recommendation)


def test_names_stay_text_in_the_csv(result, tmp_path):
    result.save_csv(tmp_path / "scores.csv")
    saved = pl.read_csv(tmp_path / "scores.csv")
    assert set(saved["dataset"]) == {f"'{HOSTILE}"}
    assert saved["gap"].equals(result.scores["gap"])


def test_the_report_loads_nothing_and_names_stay_text(result, tmp_path):
    tags, words = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = words.append
    result.save_html(tmp_path / "report.html")
    parser.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not {"script", "link", "img", "src", "href"} & {*tags}
    assert {HOSTILE, result.recommendation} <= {*words}
    assert not [text for text in words if "datasets" in text or "Scaled" in text]
    assert "circle" in tags


def test_the_chart_holds_every_score_and_needs_the_extra(result, monkeypatch):
    (points,) = result.plot().to_dict()["datasets"].values()
    assert [point["score"] for point in points] == result.scores["score"].drop_nulls().to_list()
    monkeypatch.setitem(sys.modules, "altair", None)
    with pytest.raises(ImportError, match="pip install altair"):
        result.plot()


def test_a_cell_gives_its_plan(result):
    assert result.plan("LeaveOneOut").collect().shape == (600, 5)
    with pytest.raises(catenc.CatencError, match="no validation 'single'"):
        result.plan("LeaveOneOut", "single")


def test_several_real_datasets_with_their_own_tasks(tmp_path):
    loaded = {name: datasets.load(name) for name in ("ames", "midwest_survey")}
    result = run(
        {name: frame.head(600) for name, (frame, _) in loaded.items()},
        target={name: entry["target"] for name, (_, entry) in loaded.items()},
        columns={"ames": "Neighborhood", "midwest_survey": loaded["midwest_survey"][0].columns[:2]},
    )
    assert result.scores["metric"].to_list() == ["R²", "macro AUC"]
    assert result.scores["score"].min() > 0.6
    assert result.recommendation.startswith("Over the 2 datasets, MEstimate")
    assert "Scaled scores over all datasets" in str(result)
    result.save_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Scaled ranking" in page
    assert "Change in" not in page  # Only one validation ran.


@pytest.mark.parametrize(
    ("model", "target"),
    [(LogisticRegression(), "returned"), (RidgeClassifier(), "band"), (Ridge(), "number")],
    ids=str,
)
def test_any_scikit_learn_model_even_with_missing_numbers(model, target):
    number = pl.col("shop").rank("dense")
    frame = ORDERS.with_columns(
        number=number, band=(number % 3).cast(pl.String), gaps=pl.when(number > 3).then(1.0)
    ).select("shop", "gaps", target)
    scores = run(frame, target=target, model=model, encoders=["Target", "Native"]).scores
    assert scores["score"][0] > 0.6
    assert "LightGBM" in scores["skipped"][1]


def test_an_encoded_number_is_not_also_passed_as_it_is():
    frame = ORDERS.with_columns(pl.col("shop").rank("dense"))
    both = [catenc.MEstimate("shop"), catenc.Count("shop")]
    scores = run(frame, encoders={"both": both}, model=RidgeClassifier()).scores
    assert scores["features"].to_list() == [3]


def test_odd_column_names_change_nothing():
    options = {"encoders": ["Target", "CatBoost", "Sum"], "model": RidgeClassifier()}
    odd = ORDERS.rename({"shop": "^s.*$", "price": "row", "returned": "*"})
    assert run(odd, target="*", **options).scores["score"].equals(run(**options).scores["score"])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_run_with_odd_column_names_resumes(dtype, tmp_path, cells_run):
    frame = ORDERS.cast({"shop": dtype}).rename({"shop": "^a.*$", "price": "^b$"})
    first, second = (run(frame, resume=tmp_path).scores for _ in range(2))
    assert first.equals(second)
    assert len(cells_run) == 1


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1e40), (0, 1e-40)])
def test_a_quantity_scores_alike_at_any_scale(origin, unit):
    quantity = pl.col("price").rank() / 600 + pl.col("returned") / 10
    plain, moved = (
        run(ORDERS.with_columns(returned=y), encoders="Native").scores["score"].item()
        for y in (quantity, origin + unit * quantity)
    )
    assert plain > 0.8
    assert moved == pytest.approx(plain, abs=0.01)


def test_a_target_may_be_named_like_a_pattern():
    frame = orders(600, {"shop": 12})
    odd = run(frame.rename({"returned": "^y$", "time": "^t$"}), target="^y$")
    assert odd.scores["score"].equals(run(frame).scores["score"])


def test_a_scikit_learn_model_takes_infinity_for_missing():
    price = pl.when(pl.row_index() % 9 > 0).then("price")
    missing, infinite = (
        run(ORDERS.with_columns(price.otherwise(other)), model=RidgeClassifier()).scores["score"]
        for other in (None, float("inf"))
    )
    assert infinite.equals(missing)


def test_a_positive_label_that_no_row_has_is_named():
    with pytest.raises(catenc.DataError, match="'returned' is positive=7"):
        run(positive=7)


def test_a_coding_is_run_once_for_single_and_double(cells_run):
    result = run(encoders="Binary", validations=["single", "double"], model=RidgeClassifier())
    assert (len(cells_run), result.scores.height) == (1, 2)
    assert "double, single" in str(result)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"encoders": "Helmert", "max_features": 5}, "11 features, over max_features=5"),
        ({"encoders": [catenc.Sum(max_columns=5)]}, "11 columns, over the limit"),
        ({"max_memory": 1e-6}, "over max_memory"),
        ({"encoders": "WOE", "target": "price"}, "binary or multiclass"),
    ],
)
def test_what_cannot_run_is_a_recorded_skip(options, reason, tmp_path):
    result = run(**options)
    result.save_html(tmp_path / "report.html")
    assert reason in result.scores["skipped"].item()
    assert "No encoder could be scored" in str(result)


def test_progress_goes_to_standard_error(capsys):
    run(encoders="Quantile", progress=True)
    assert tuple(capsys.readouterr()) == ("", "[1/1] data: Quantile, single: skipped\n")


def test_an_interrupted_run_resumes(tmp_path, cells_run):
    def interrupt(step):
        raise KeyboardInterrupt

    options = {"encoders": ["MEstimate", "Count"], "model": DecisionTreeClassifier(max_features=1)}
    with pytest.raises(KeyboardInterrupt):
        run(**options, resume=tmp_path, progress=interrupt)
    resumed = run(ORDERS.lazy(), **options, resume=tmp_path)
    assert len(cells_run) == 2
    assert resumed.scores["score"].equals(run(**options).scores["score"])
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    assert resumed.scores["score"].equals(run(**options, resume=tmp_path).scores["score"])
    assert len(cells_run) == 5


def test_no_cell_is_reused_after_a_change(tmp_path, cells_run):
    def edited(column, value):
        return {"frame": ORDERS.with_columns(ORDERS[column].clone().scatter(7, value))}

    unhashable = make_pipeline(FunctionTransformer(lambda x: x), RidgeClassifier())
    changes = [
        {},
        edited("shop", "new"),
        edited("price", 0.0),
        edited("returned", 1 - ORDERS["returned"][7]),
        {"seed": 1},
        {"test_size": 0.3},
        {"protocol": "published"},
        {"time": "price"},
        {"validations": "none"},
        {"columns": ["shop", "price"]},
        {"encoders": {"MEstimate": catenc.MEstimate(m=2)}},
        {"model": RidgeClassifier(alpha=2)},
        {"metric": "accuracy"},
        {"encoders": {"MEstimate": [catenc.MEstimate(), catenc.KFold(3)]}},
        {"model": unhashable},
        {"model": unhashable},
    ]
    for change in [*changes, {}]:
        run(**{"model": RidgeClassifier(), "resume": tmp_path} | change)
    assert len(cells_run) == len(changes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Returned"}, "Did you mean 'returned'"),
        ({"target": ["returned"]}, "one column"),
        ({"columns": "shops"}, "Did you mean 'shop'"),
        ({"columns": "returned"}, "is the target"),
        ({"encoders": [catenc.Target("nope")]}, "'nope' is not in the data"),
        ({"encoders": "Targit"}, "no encoder 'Targit'"),
        ({"encoders": []}, "encoders is empty"),
        ({"encoders": [3]}, "Expected an encoder"),
        ({"validations": "triple"}, "validations must be one of"),
        ({"test_size": 1}, "between 0 and 1"),
        ({"time": "shop"}, "time column 'shop' is String"),
        ({"time": "price", "group": "shop"}, "only one of"),
        ({"group": "shop"}, "fewer than 10 groups"),
        ({"time": 3}, "name of a column or a PointInTime"),
        ({"time": catenc.PointInTime("price", known_at="paid")}, "'paid' is not in the data"),
        ({"encoders": [catenc.Target(), catenc.KFold()]}, "one list with its encoders"),
        ({"metric": "auc"}, "not a valid scoring value"),
        ({"metric": 3}, "scorer or its name"),
        ({"metric": log_loss}, "make_scorer"),
        ({"metric": "neg_log_loss", "model": RidgeClassifier()}, "cannot score this model"),
        ({"metric": "roc_auc", "target": "price"}, "on a regression target"),
        ({"model": Ridge()}, "must be a classifier"),
        ({"model": "forest"}, "scikit-learn estimator"),
        ({"frame": ORDERS.drop("shop")}, "no String, Categorical or Enum column"),
        ({"frame": ORDERS.head(15)}, "Give more rows"),
        ({"frame": ORDERS.clear()}, "two different values"),
        ({"frame": ORDERS.with_columns(returned=pl.row_index() < 3)}, "too few rows of each"),
        ({"frame": ORDERS.with_columns(returned=pl.col("price") / 0)}, "infinite"),
        ({"frame": {"a": ORDERS}, "target": {"b": "returned"}}, "target names 'b'"),
        ({"frame": {"a": ORDERS.drop("returned")}}, "In the dataset 'a'"),
    ],
)
def test_bad_input_is_named_before_anything_runs(options, message, cells_run):
    with pytest.raises(catenc.CatencError, match=message):
        run(**options)
    assert not cells_run
