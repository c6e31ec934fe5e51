"""A fitted encoder's state as JSON and tables. docs/serving.md describes the format."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import polars as pl

from polars_catenc.encoders import Sigmoid
from polars_catenc.encoders.base import Encoder, Formula
from polars_catenc.encoders.registry import ENCODERS
from polars_catenc.engine import Feature, History, Request, State, with_needs
from polars_catenc.errors import CatencError, FormatError
from polars_catenc.fitted.notation import Notation
from polars_catenc.keys import TOKENS, Key, Tokens
from polars_catenc.schemes import PointInTime
from polars_catenc.statistics import Outcome
from polars_catenc.storage import Tables

_DTYPES: dict[str, Any] = {
    dtype.__name__: dtype
    for dtype in [pl.Boolean, pl.Float16, pl.Float32, pl.Float64]
    + [getattr(pl, f"{sign}Int{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64, 128)]
}


def pack(state: State, notation: Notation) -> tuple[dict[str, Any], Tables]:
    request = state.request
    slots, tables = request.slots, {}
    for key, slot in slots.items():
        tables[f"key-{slot}"] = pl.DataFrame(schema=dict(zip(key.fields, key.dtypes, strict=True)))
    for (number, key), table in state.tables.items():
        tables[f"levels-{number}-{slots[key]}"] = table
        unseen = state.unseen[number, key]
        tables[f"unseen-{number}-{slots[key]}"] = pl.DataFrame(
            [unseen], table.select(*unseen).schema
        )
    for (number, key), table in (state.history.tables if state.history else {}).items():
        tables[f"history-{number}-{slots[key]}"] = table
    tables |= {f"spellings-{i}": table for i, table in enumerate(state.spellings.values())}
    content: dict[str, Any] = {
        "encoders": {number: _pack_encoder(e) for number, e in request.encoders.items()},
        "keys": [
            {
                "columns": key.columns,
                "max_unique": key.max_unique,
                "cut": key.cut,
                "special": key.special,
                "tokens": key.tokens and {"type": type(key.tokens).__name__, **asdict(key.tokens)},
                "clean": key.clean,
            }
            for key in slots
        ],
        "features": [
            {
                "encoder": f.number,
                "keys": [slots[key] for key in f.keys],
                "orders": f.orders,
                "variant": f.variant,
            }
            for f in request.features
        ],
        "targets": [
            asdict(o) | {"needs": [need.name for need in o.needs]} for o in request.targets
        ],
        "weight": request.weight,
        "seed": request.seed,
        "decayed": request.decays,
        "narrow": dict(request.narrow),
        "raw_names": request.raw_names,
        "spellings": list(state.spellings),
        "constants": state.constants,
        "notation": {"decimals": dict(notation.decimals), "days": dict(notation.days)},
    }
    if state.history:
        if type(request.folds) is not PointInTime:
            raise CatencError(f"The scheme {request.folds} cannot be saved. Use PointInTime.")
        content |= {"time": asdict(request.folds), "latest": state.history.latest}
    return content, tables


def unpack(content: dict[str, Any], tables: Tables) -> tuple[State, Notation]:
    saved = {int(number): _unpack_encoder(e) for number, e in content["encoders"].items()}
    keys = [
        Key(
            tuple(key["columns"]),
            tuple(tables[f"key-{slot}"].dtypes),
            key["max_unique"],
            key.get("cut", "width"),
            tuple(key.get("special", ())),
            _unpack_tokens(**key["tokens"]) if key.get("tokens") else None,
            key.get("clean", False),
        )
        for slot, key in enumerate(content["keys"])
    ]
    features = tuple(
        Feature(
            f["encoder"],
            saved[f["encoder"]],
            keys[f["keys"][0]],
            tuple(keys[slot] for slot in f["keys"][1:]),
            _tuples(f["orders"]),
            f.get("variant", ""),
        )
        for f in content["features"]
    )
    formulas = [e for e in saved.values() if isinstance(e, Formula) and e.supervised]
    targets = tuple(
        with_needs(
            Outcome(o["column"], o["weighted"], o["positive"], tuple(o["classes"])), formulas
        )
        for o in content["targets"]
    )
    weight, seed, decays = (content[name] for name in ("weight", "seed", "decayed"))
    narrow = frozendict(content.get("narrow", {}))
    time = PointInTime(**content["time"]) if "time" in content else None
    request = Request(features, targets, weight, seed, time, decays, narrow, serving=True)
    request = replace(request, raw_names=content.get("raw_names", True))
    slots = {key: slot for slot, key in enumerate(keys)}
    places = {
        (f.number, key): f"{f.number}-{slots[key]}"
        for f in features
        for key in f.keys
        if f.encoder.learns_levels
    }
    state = State(
        request,
        content["constants"],
        {place: tables[f"levels-{name}"] for place, name in places.items()},
        {place: tables[f"unseen-{name}"].row(0, named=True) for place, name in places.items()},
        None
        if time is None
        else History(
            request,
            content["latest"],
            {place: tables[f"history-{name}"] for place, name in places.items()},
        ),
        {c: tables[f"spellings-{i}"] for i, c in enumerate(content.get("spellings", ()))},
    )
    return state, Notation(**content.get("notation", {}))


def _unpack_tokens(type: str, **options: Any) -> Tokens:
    return TOKENS[type](**options)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _pack_encoder(encoder: Encoder) -> dict[str, Any]:
    if ENCODERS.get(encoder.name) is not type(encoder):
        raise CatencError(f"{encoder.name} cannot be saved until it is given to catenc.register.")
    options = {field.name: getattr(encoder, field.name) for field in fields(encoder)[1:]}
    if encoder.dtype is not None:
        options["dtype"] = str(encoder.dtype)
        if options["dtype"] not in _DTYPES:
            raise CatencError(f"dtype={encoder.dtype} cannot be saved. Choose an integer or float.")
    if isinstance(options.get("smoothing"), Sigmoid):
        options["smoothing"] = asdict(options["smoothing"])
    return {"type": encoder.name, **options}


def _unpack_encoder(packed: dict[str, Any]) -> Encoder:
    options = dict(packed)
    if options["dtype"] is not None:
        options["dtype"] = _DTYPES[options["dtype"]]
    if isinstance(options.get("smoothing"), Mapping):
        options["smoothing"] = Sigmoid(**options["smoothing"])
    if (name := options.pop("type")) not in ENCODERS:
        raise FormatError(
            f"The file holds the encoder {name!r}, which is not registered. "
            "Import the module that defines it and calls catenc.register, then load again."
        )
    return ENCODERS[name](**options)
