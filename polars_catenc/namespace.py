"""`.catenc` on LazyFrame and DataFrame. Signatures and docstrings come from what it calls."""

import functools
import importlib
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from polars_catenc import api
from polars_catenc import encoders as e
from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.contrasts import Contrast
from polars_catenc.errors import CatencError

Method = Callable[..., Any]

_CONTRASTS: Mapping[str, type[Encoder]] = {
    "sum": e.Sum,
    "helmert": e.Helmert,
    "backward_difference": e.BackwardDifference,
    "polynomial": e.Polynomial,
}
_SHARED = dict(list(inspect.signature(api.encode).parameters.items())[2:])
_SELF = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)


def _delegate(function: Method) -> Method:
    """The method that calls `function` with the frame as its first argument."""

    @functools.wraps(function)
    def method(self: CatencNamespace, /, *arguments: Any, **options: Any) -> Any:
        return function(self._frame, *arguments, **options)

    return method


class _OnFirstUse:
    """A method whose module is imported when it is first used, with whatever that needs."""

    def __init__(self, module: str, build: Callable[[str, Any], Method]) -> None:
        self._module, self._build = module, build

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        module = importlib.import_module(f"polars_catenc.{self._module}")
        setattr(owner, self._name, self._build(self._name, module))
        return getattr(instance or owner, self._name)


def _function(name: str, module: Any) -> Method:
    return _delegate(getattr(module, name))


def _shortcut(name: str, kind: type[Encoder], make: Method | None = None) -> Method:
    """The method that builds one encoder from its options, and passes the rest to `encode`."""
    own = dict(inspect.signature(kind).parameters)
    if make is not None:
        own |= {
            n: p for n, p in inspect.signature(make).parameters.items() if p.kind == p.KEYWORD_ONLY
        }
    columns = own.pop("columns")

    def method(self: CatencNamespace, /, columns: Any = None, **options: Any) -> Any:
        for option in options.keys() - own.keys() - _SHARED.keys():
            raise TypeError(f"{name}() has no option {option!r}. It takes {[*_SHARED, *own]}.")
        encoder = (make or kind)(columns, **{n: v for n, v in options.items() if n in own})
        return api.encode(
            self._frame, encoder, **{n: v for n, v in options.items() if n in _SHARED}
        )

    parameters = [_SELF, columns, *_SHARED.values(), *reversed(own.values())]
    method.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    method.__name__ = method.__qualname__ = name
    method.__doc__ = _docstring(kind, make)
    return method


def _docstring(kind: type[Encoder], make: Method | None) -> str:
    """The encoder's docstring, listing every parameter that the method takes."""

    def section(documented: object, title: str) -> str:
        pattern = rf"^{title}\n-+\n(.*?)(?=\n\n\w+\n-+\n|\Z)"
        found = re.search(
            pattern, inspect.cleandoc(documented.__doc__ or ""), re.DOTALL | re.MULTILINE
        )
        return found[1] + "\n" if found else ""

    summary = re.split(r"\n\n\w+\n-+\n", inspect.cleandoc(kind.__doc__ or ""))[0]
    parameters = "".join(section(d, "Parameters") for d in [make, *kind.__mro__, api.encode])
    examples = section(kind, "Examples")
    return f"{summary}\n\nParameters\n----------\n{parameters}\nExamples\n--------\n{examples}"


def _contrast(columns: Any, *, coding: str = "sum", **options: Any) -> Encoder:
    """Build a contrast by name.

    Parameters
    ----------
    coding
        "sum", "helmert", "backward_difference" or "polynomial".
    """
    if coding not in _CONTRASTS:
        raise CatencError(f"coding must be one of {tuple(_CONTRASTS)}, not {coding!r}.")
    return _CONTRASTS[coding](columns, **options)


@pl.api.register_lazyframe_namespace("catenc")
@pl.api.register_dataframe_namespace("catenc")
class CatencNamespace:
    """Categorical encoders. A LazyFrame gives a LazyFrame, and a DataFrame a DataFrame."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame: Any = frame

    encode = _delegate(api.encode)
    fit_encode = _delegate(api.fit_encode)
    fit = _delegate(api.fit)

    target_encode = _shortcut("target_encode", e.Target)
    m_estimate_encode = _shortcut("m_estimate_encode", e.MEstimate)
    james_stein_encode = _shortcut("james_stein_encode", e.JamesStein)
    woe_encode = _shortcut("woe_encode", e.WOE)
    catboost_encode = _shortcut("catboost_encode", e.CatBoost)
    leave_one_out_encode = _shortcut("leave_one_out_encode", e.LeaveOneOut)
    glmm_encode = _shortcut("glmm_encode", e.GLMM)
    quantile_encode = _shortcut("quantile_encode", e.Quantile)
    bayesian_encode = _shortcut("bayesian_encode", e.Bayesian)
    binned_woe_encode = _shortcut("binned_woe_encode", e.BinnedWOE)
    binned_target_encode = _shortcut("binned_target_encode", e.BinnedTarget)
    count_encode = _shortcut("count_encode", e.Count)
    frequency_encode = _shortcut("frequency_encode", e.Frequency)
    ordinal_encode = _shortcut("ordinal_encode", e.Ordinal)
    one_hot_encode = _shortcut("one_hot_encode", e.OneHot)
    contrast_encode = _shortcut("contrast_encode", Contrast, _contrast)
    binary_encode = _shortcut("binary_encode", e.Binary)
    hash_encode = _shortcut("hash_encode", e.Hash)
    auto_encode = _OnFirstUse("auto", lambda name, module: _shortcut(name, module.Auto))

    optimal_bins = _OnFirstUse("binning", _function)
    bin_levels = _OnFirstUse("binning", _function)
    impute = _OnFirstUse("imputation", _function)
    fit_imputer = _OnFirstUse("imputation", _function)
    benchmark = _OnFirstUse("benchmarking", _function)
    describe = _OnFirstUse("exploring", _function)
    plot_levels = _OnFirstUse("exploring", _function)
    audit = _OnFirstUse("exploring", _function)
