"""The main job: `target_encode` with its defaults, through each interface, beside scikit-learn."""

import polars_catenc as catenc
from benchmarks import peers, workloads
from benchmarks.harness import compare
from polars_catenc.estimators import CatEncoder
from polars_catenc.synthetic import ORDER_LEVELS


def frames():
    main = workloads.text(2_000_000)
    yield "2M rows × 8 text columns, 10 to 500,000 levels", main
    yield "the same with sparse integers", workloads.sparse_integers(main)
    yield "the same with dense integer codes", workloads.integers(main)
    yield "the same with Categorical keys", workloads.categorical(main)
    yield "20,000 rows × 200 text columns", workloads.wide(20_000, 200)
    yield "1,000 rows × 8 text columns", workloads.text(1_000)
    classes = workloads.many_classes(workloads.text(100_000, ORDER_LEVELS))
    yield "100 classes, 100,000 rows × 8", classes


def run():
    for work, frame in frames():
        names = "LazyFrame", "DataFrame", "CatEncoder"
        ours = workloads.interfaces(frame, catenc.Target(frame.drop(peers.TARGET).columns), names)
        if "Categorical" in work:
            X, y = peers.inputs(frame, "pandas")
            ours["from pandas"] = lambda X=X, y=y: CatEncoder().fit_transform(X, y)
        others = {"scikit-learn": peers.scikit_learn(frame), "one-pass floor": peers.floor(frame)}
        compare(work, ours, others, 1.0)
