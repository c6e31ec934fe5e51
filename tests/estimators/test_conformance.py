"""scikit-learn's own checks."""

from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks

from polars_catenc.estimators import (
    BayesianTargetClassifier,
    BayesianTargetEncoder,
    BayesianTargetRegressor,
    CategoricalImputer,
    CatEncoder,
    TargetEncoder,
    TargetEncoderClassifier,
    TargetEncoderRegressor,
)

TRANSFORMERS = [CatEncoder(), TargetEncoder(), BayesianTargetEncoder(), CategoricalImputer()]
PREDICTORS = [
    TargetEncoderClassifier(),
    TargetEncoderRegressor(),
    BayesianTargetClassifier(LogisticRegression(), n_estimators=2),
    BayesianTargetRegressor(Ridge(), n_estimators=2),
]


def expected_failures(estimator):
    failures = {}
    if isinstance(estimator, CatEncoder):
        failures["check_sample_weight_equivalence_on_dense_data"] = (
            "Learned smoothing counts rows, so that scaling the weights changes nothing. "
            "A row twice is then more than weight 2."
        )
    if isinstance(estimator, CatEncoder | TargetEncoder | BayesianTargetEncoder):
        reason = "fit_transform cross-fits, so it differs from fit().transform() on purpose."
        failures["check_transformer_general"] = reason
        failures["check_transformer_data_not_an_array"] = reason
    return failures


@estimator_checks.parametrize_with_checks(
    [*TRANSFORMERS, *PREDICTORS], expected_failed_checks=expected_failures
)
def test_check_estimator(estimator, check):
    check(estimator)
