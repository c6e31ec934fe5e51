"""scikit-learn estimators. They take Polars, pandas and NumPy input."""

from polars_catenc.estimators.bayesian_encoder import BayesianTargetEncoder
from polars_catenc.estimators.cat_encoder import CatEncoder
from polars_catenc.estimators.ensembles import BayesianTargetClassifier, BayesianTargetRegressor
from polars_catenc.estimators.imputer import CategoricalImputer
from polars_catenc.estimators.predictors import TargetEncoderClassifier, TargetEncoderRegressor
from polars_catenc.estimators.target_encoder import TargetEncoder

__all__ = [
    "BayesianTargetClassifier",
    "BayesianTargetEncoder",
    "BayesianTargetRegressor",
    "CatEncoder",
    "CategoricalImputer",
    "TargetEncoder",
    "TargetEncoderClassifier",
    "TargetEncoderRegressor",
]
