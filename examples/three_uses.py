"""Three uses of target-encoded features, on scikit-learn's breast-cancer data."""

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union

from polars_catenc.estimators import TargetEncoder, TargetEncoderClassifier

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)


def forest():
    return RandomForestClassifier(random_state=42)


# A pipeline trains on `fit_transform`, so no forest sees a row's own label in its features.
models = {
    "forest on the original features": forest(),
    "1. forest on the encoded features": make_pipeline(TargetEncoder(), forest()),
    "2. forest on both": make_pipeline(make_union(TargetEncoder(), "passthrough"), forest()),
    "3. plain average of the encoded features": TargetEncoderClassifier(),
}
for name, model in models.items():
    scores = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
    print(f"{name:<42} AUC {roc_auc_score(y_test, scores):.5f}")
