"""`.catenc` on frames and expressions. Its methods are the package's functions."""

from collections.abc import Callable
from types import MethodType
from typing import Any

import polars as pl

import polars_catenc
from polars_catenc import expr
from polars_catenc.shortcuts.signatures import all_shortcuts

_FUNCTIONS = (
    *("encode", "fit_encode", "fit", "optimal_bins", "bin_levels", "impute", "fit_imputer"),
    *("benchmark", "describe", "plot_levels", "audit"),
)


class _Namespace:
    def __init__(self, subject: Any) -> None:
        self._subject = subject

    def _function(self, name: str) -> Callable[..., Any]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name not in dir(self):
            raise AttributeError(f".catenc has no method {name!r}.", name=name, obj=self)
        return MethodType(self._function(name), self._subject)


@pl.api.register_lazyframe_namespace("catenc")
@pl.api.register_dataframe_namespace("catenc")
class CatencNamespace(_Namespace):
    """Categorical encoders. A LazyFrame gives a LazyFrame, and a DataFrame a DataFrame."""

    def __dir__(self) -> list[str]:
        return [*_FUNCTIONS, *all_shortcuts()]

    def _function(self, name: str) -> Callable[..., Any]:
        return all_shortcuts().get(name) or getattr(polars_catenc, name)


@pl.api.register_expr_namespace("catenc")
class CatencExprNamespace(_Namespace):
    """Categorical encoders as expressions. Several outputs come as a struct."""

    def __dir__(self) -> list[str]:
        return [name for name, function in all_shortcuts().items() if expr.has_form(function)]

    def _function(self, name: str) -> Callable[..., Any]:
        return expr.as_expression(all_shortcuts()[name])
