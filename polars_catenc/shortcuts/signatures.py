"""Gives each shortcut its full signature and docstring, from its encoder and from `encode`."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, get_args

from polars_catenc import api
from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.registry import ENCODERS, spelling
from polars_catenc.sources import Frame

type Shortcut = Callable[..., Any]

_SHORTCUTS: dict[str, Shortcut] = {}
_CALL = dict(list(inspect.signature(api.encode).parameters.items())[2:])


def encode_with(
    frame: Frame, kind: type[Encoder], columns: Any, options: Mapping[str, Any]
) -> Frame:
    own = {name: value for name, value in options.items() if name not in _CALL}
    return api.encode(frame, kind(columns, **own), **{n: options[n] for n in options.keys() - own})


def shortcut[F: Shortcut](kind: type[Encoder]) -> Callable[[F], F]:
    """For a function whose `**options` are typed by a TypedDict."""

    def decorate(function: F) -> F:
        *_, options = inspect.signature(function).parameters.values()
        (typed,) = get_args(options.annotation)
        _SHORTCUTS[function.__name__] = _documented(function, kind, typed.__annotations__)
        return _SHORTCUTS[function.__name__]  # type: ignore[return-value]

    return decorate


def all_shortcuts() -> dict[str, Shortcut]:
    """Ours, and one for each encoder that has been registered from outside."""
    outside = (k for k in ENCODERS.values() if not k.__module__.startswith("polars_catenc."))
    return {f"{spelling(kind.__name__)}_encode": _plain(kind) for kind in outside} | _SHORTCUTS


def _plain(kind: type[Encoder]) -> Shortcut:
    def function(frame: Frame, columns: Any = None, **options: Any) -> Frame:
        return encode_with(frame, kind, columns, options)

    function.__name__ = f"{spelling(kind.__name__)}_encode"
    return _documented(function, kind, [*_CALL, *(field.name for field in fields(kind)[1:])])


def check_options(function: Shortcut, options: Iterable[str]) -> None:
    known = list(inspect.signature(function).parameters)[1:]
    for option in (option for option in options if option not in known):
        raise TypeError(f"{function.__name__}() has no option {option!r}. It takes {known}.")


def _documented(function: Shortcut, kind: type[Encoder], names: Iterable[str]) -> Shortcut:
    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        check_options(checked, options.keys() - {"frame"})
        return function(*arguments, **options)

    written = inspect.signature(function)
    known = {**_CALL, **dict(list(inspect.signature(kind).parameters.items())[::-1])}
    parameters = [*written.parameters.values()][:-1] + [p for n, p in known.items() if n in names]
    vars(checked).update(__signature__=written.replace(parameters=parameters), encoder=kind)
    texts = [inspect.cleandoc(d.__doc__ or "") for d in (api.encode, *kind.__mro__[::-1], function)]
    entries = {
        name: text
        for doc in texts
        for heads, text in re.findall(
            r"(?m)^(\w[\w, ]*)\n((?:    .*\n?)+)", _section(doc, "Parameters")
        )
        for name in heads.split(", ")
    }
    listed = "".join(
        f"{p.name}\n{entries[p.name].rstrip()}\n" for p in parameters if p.name in entries
    )
    summary = re.split(r"\n\n\w+\n-+\n", texts[-2])[0]
    checked.__doc__ = f"{summary}\n\nParameters\n----------\n{listed}"
    if examples := _section(texts[-2], "Examples"):
        checked.__doc__ += f"\nExamples\n--------\n{examples}"
    return checked


def _section(doc: str, title: str) -> str:
    found = re.search(rf"(?ms)^{title}\n-+\n(.*?)(?=\n\n\w+\n-+\n|\Z)", doc)
    return found[1] + "\n" if found else ""
