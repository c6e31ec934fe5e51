from dataclasses import dataclass
from math import log

lazy import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.sparse import csr_array
lazy from scipy.special import expit

from polars_catenc.encoders.base import LevelArrays, Linear
from polars_catenc.encoders.registry import register
from polars_catenc.errors import require_number
from polars_catenc.matrices import Floats, Integers
from polars_catenc.statistics import Statistic
from polars_catenc.statistics.base import NonBinary

# Each step reads every term. With many, later steps no longer change how well the score predicts.
_LEAST_STEPS, _TERM_STEPS = 10, 200


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Joint(Linear):
    """One score from a ridge regression on the levels of all the columns and interactions.

    It is logistic if every label is 0 or 1. The score leaves out the intercept, and an unseen level
    adds 0 to it. The fit runs NumPy on the distinct rows when the plan is collected, or at the call
    with `fit_on`.

    Parameters
    ----------
    smoothing
        The penalty: a level of this many rows would keep half its effect, with no other term.
        By default it is the number of terms, which share the signal between them.

    Examples
    --------
    >>> train = pl.DataFrame({"a": list("ppq"), "b": list("rsr"), "y": [1.0, 3.0, 5.0]})
    >>> fitted = train.catenc.fit(catenc.Joint(["a", "b"], smoothing=1e-6), target="y")
    >>> round(fitted.transform_row({"a": "q", "b": "s"})["a_x_b_joint"], 3)
    4.0
    """

    smoothing: float | None = None
    suffix: str | None = "_joint"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.smoothing is not None:
            require_number("smoothing", self.smoothing, least=1e-9)

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return (NonBinary(),)

    def effects(self, levels: LevelArrays, codes: Integers, count: int) -> Floats:
        weight, starts = levels.weight, np.arange(0, codes.size + 1, codes.shape[1])
        design = csr_array((np.ones(codes.size), codes.ravel(), starts), (len(codes), count))
        mean = float(np.average(levels.mean, weights=weight))
        if not (spread := float(np.abs(levels.mean - mean).max())):
            return np.zeros(count)
        y, start, curvature, unit = (levels.mean - mean) / spread, 0.0, 1.0, spread
        if levels.binary:
            y, start, curvature, unit = levels.mean, log(mean / (1 - mean)), mean * (1 - mean), 1.0
        penalty = (self.smoothing or len(self.terms)) * curvature
        # In these units each effect has the same curvature, so that few steps are needed.
        scale = 1 / np.sqrt(curvature * (design.T @ weight) + penalty)

        def loss(scaled: Floats) -> tuple[float, Floats]:
            effects = scaled * scale
            score = design @ effects + start
            fitted = expit(score) if levels.binary else score
            errors = (np.logaddexp(0, score) if levels.binary else score**2 / 2) - y * score
            slope = design.T @ (weight * (fitted - y)) + penalty * effects
            return (weight * errors).sum() + penalty * (effects**2).sum() / 2, slope * scale

        steps = max(_LEAST_STEPS, _TERM_STEPS // codes.shape[1])
        options = {"maxiter": steps, "maxcor": 3, "ftol": 0, "gtol": 1e-9}
        found = minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", options=options)
        return np.asarray(found.x * scale * unit)
