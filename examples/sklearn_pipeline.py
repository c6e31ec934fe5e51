"""Choose an encoder by cross-validation in a scikit-learn pipeline, then keep it for serving."""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import polars_catenc as catenc
from polars_catenc.estimators import CatEncoder
from polars_catenc.synthetic import orders

LEVELS = {"country": 30, "shop": 1_000}
train, test = orders(10_000, LEVELS), orders(5_000, LEVELS, seed=1)
features = ["country", "shop", "price"]

pipeline = Pipeline(
    [("encode", CatEncoder()), ("scale", StandardScaler()), ("model", LogisticRegression())]
)
candidates = [catenc.Count(), catenc.Target(), [catenc.OneHot("country"), catenc.WOE("shop")]]
search = GridSearchCV(pipeline, {"encode__encoders": candidates}, scoring="roc_auc", cv=3)
search.fit(train[features], train["returned"])

for encoders, auc in zip(candidates, search.cv_results_["mean_test_score"], strict=True):
    print(f"AUC {auc:.3f} in cross-validation: {encoders}")
print(f"AUC {search.score(test[features], test['returned']):.3f} on new rows, for the best")

# The fitted encoder serves without scikit-learn, as a file, row by row or in SQL.
fitted = search.best_estimator_["encode"].encoder_
print(fitted.table("shop").sort("count", descending=True).head(3))
