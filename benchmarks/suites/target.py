"""The main job: `target_encode` with its defaults, beside every peer."""

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import compare
from benchmarks.workloads import KEYS, integers, interfaces, text, wide


def run():
    main = text(2_000_000)
    for work, frame in {
        "2M rows × 8 text columns, 10 to 500,000 levels": main,
        "the same with integer keys": integers(main),
        "20,000 rows × 200 text columns": wide(20_000, 200),
        "1,000 rows × 8 text columns": text(1_000),
    }.items():
        others = {
            "scikit-learn": peers.scikit_learn(frame),
            "category_encoders (leaks)": peers.category_encoder(frame),
            "catstat": peers.catstat_encoder(frame),
            "shirokumas": peers.shirokuma(frame),
            "gators (leaks)": peers.gator(frame),
            "hand-written windows": peers.windows(frame),
            "one-pass floor": peers.floor(frame),
        }
        compare(work, interfaces(frame, catenc.Target(KEYS)), others, min(frame.height / 2e3, 4))
