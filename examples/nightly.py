"""A model goes from history through 30 nightly updates, and is served what it was trained on."""

import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score

import polars_catenc as catenc

DAYS, ROWS_A_DAY, SHOPS, NIGHTS = 90, 500, 100, 30
START = datetime(2026, 1, 1)

# Each shop's risk drifts, and a label takes up to three days to arrive.
random = np.random.default_rng(0)
risk = random.normal(0, 0.3, (DAYS, SHOPS)).cumsum(axis=0)
day = np.repeat(np.arange(DAYS), ROWS_A_DAY)
shop = random.integers(SHOPS, size=len(day))
events = pl.DataFrame(
    {
        "day": day,
        "shop": shop.astype(str),
        "fraud": random.logistic(size=len(day)) < risk[day, shop] - 2,
        "wait": random.integers(1, 72, len(day)),
    }
).with_columns(time=START + pl.duration(days="day"))
events = events.with_columns(settled=pl.col("time") + pl.duration(hours="wait"))

encoders = [catenc.Target("shop", suffix="_rate"), catenc.Count("shop", suffix="_n")]
options = {
    "target": "fraud",
    "folds": catenc.PointInTime("time", known_at="settled", half_life=["2d", "14d"]),
}
FEATURES = pl.selectors.starts_with("shop_")


def as_known(rows, now):
    """The rows as a database would hold them at that time."""
    return rows.with_columns(pl.when(pl.col("settled") < now).then(n) for n in ("fraud", "settled"))


first = DAYS - NIGHTS
midnight = START + timedelta(days=first)
history = as_known(events.filter(pl.col("day") < first), midnight)
rows, stale = history.catenc.fit_encode(encoders, **options)
rows = rows.drop_nulls("fraud")
model = LGBMClassifier(n_estimators=40, n_jobs=1, verbose=-1)
model.fit(rows.select(FEATURES), rows["fraud"])


def scores(encoded):
    return model.predict_proba(encoded.select(FEATURES))[:, 1]


served = []
with tempfile.TemporaryDirectory() as folder:
    stale.save(path := Path(folder, "shops.catenc"))
    for number in range(first, DAYS):
        fitted, today = catenc.load(path), events.filter(day=number)
        served.append(scores(fitted.transform(today)))

        tonight = midnight + timedelta(days=1)
        arrived = pl.col("settled").is_between(midnight, tonight, closed="left")
        fitted = fitted.update(as_known(today, tonight))
        fitted.update(events.filter(arrived, pl.col("day") < number), labels_only=True).save(path)
        midnight = tonight

later = events.catenc.encode(encoders, **options).filter(pl.col("day") >= first)
served, offline = np.concatenate(served), scores(later)
np.testing.assert_allclose(served, offline, atol=1e-9)
for name, found in {
    "Served with nightly updates": served,
    "Offline, from all the rows": offline,
    "Never updated": scores(stale.transform(later.drop(FEATURES))),
}.items():
    print(f"{name}: AUC {roc_auc_score(later['fraud'], found):.4f}")
