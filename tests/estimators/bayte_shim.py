"""bayte 0.2.1 on a current scikit-learn. Install it with `pip install --no-deps bayte`.

It pins an old scikit-learn and calls private functions that have since been renamed.
"""

from importlib.util import find_spec
from unittest import mock

from sklearn.utils import fixes, parallel
from sklearn.utils.validation import validate_data

INSTALLED = find_spec("bayte") is not None


def bayte_encoder(dist, **options):
    with mock.patch.object(fixes, "delayed", parallel.delayed, create=True):
        from bayte import BayesianTargetEncoder

    class Encoder(BayesianTargetEncoder):
        def _get_tags(self):
            return {"allow_nan": False}

        def _validate_data(self, X, y, *, dtype, force_all_finite):
            return validate_data(self, X, y, dtype=dtype, ensure_all_finite=force_all_finite)

        def _fit(self, X, *, force_all_finite, **rest):
            return super()._fit(X, ensure_all_finite=force_all_finite, **rest)

        def _transform(self, X, *, force_all_finite, **rest):
            return super()._transform(X, ensure_all_finite=force_all_finite, **rest)

    return Encoder(dist, **options)
