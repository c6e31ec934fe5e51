"""The fitted imputer's interface, and its saved form."""

from typing import Any

import polars as pl

from polars_catenc import storage
from polars_catenc.imputation.features import Block, Features
from polars_catenc.imputation.model import Model
from polars_catenc.imputation.plan import Models, Task, fill
from polars_catenc.sources import Frame, Source

_KIND = "imputer"


class FittedImputer:
    """The clusters of the training rows, for filling new ones. `fit_imputer` makes it.

    Examples
    --------
    >>> from polars_catenc.imputation import fit_imputer
    >>> train = pl.DataFrame({"price": [1, 2, 90], "kind": ["pen", "pen", "lamp"]})
    >>> imputer = fit_imputer(train, "kind")
    >>> imputer
    FittedImputer
      kind  3 clusters  from price
    >>> imputer.transform(pl.DataFrame({"price": [80], "kind": [None]}), in_place=True).row(0)
    (80, 'lamp')
    """

    def __init__(self, task: Task, models: Models) -> None:
        self._task, self._models = task, models

    @property
    def references(self) -> dict[str, list[str]]:
        """The reference columns of each imputed column."""
        return {name: list(references) for name, references in self._task.references.items()}

    def transform(self, frame: Frame, *, in_place: bool = False) -> Frame:
        """Fill new rows as `impute` does. A LazyFrame gives a plan that streams."""
        source = Source(frame)
        return source.like(frame, fill(source, self._task, lambda: self._models, in_place))

    def save(
        self, path: storage.PathOrFile, *, storage_options: storage.StorageOptions = None
    ) -> None:
        """Write tables and JSON, atomically: if it fails, an earlier file stays whole."""
        storage.write(path, _KIND, *_pack(self._task, self._models), storage_options)

    def __repr__(self) -> str:
        lines = [
            f"  {name}  {len(self._models[name].centres):,} clusters  "
            f"from {', '.join(references) or 'nothing'}"
            for name, references in self._task.references.items()
        ]
        return "\n".join(["FittedImputer", *lines])


def load_imputer(
    path: storage.PathOrFile, *, storage_options: storage.StorageOptions = None
) -> FittedImputer:
    """Open what `FittedImputer.save` wrote. Nothing in the file is unpickled or run."""
    return storage.read(path, {_KIND: unpack}, storage_options)


def _pack(task: Task, models: Models) -> tuple[dict[str, Any], storage.Tables]:
    types = {f"column {i}": dtype for i, dtype in enumerate(task.schema.values())}
    tables, imputed = {"types": pl.DataFrame(schema=types)}, []
    for number, (name, model) in enumerate(models.items()):
        blocks = model.features.blocks
        tables[f"answers-{number}"] = model.answers
        tables[f"centres-{number}"] = pl.DataFrame({"value": model.centres.ravel()})
        tables[f"mapping-{number}"] = pl.DataFrame({"value": model.mapping.ravel()})
        tables |= {f"block-{number}-{i}": block.table for i, block in enumerate(blocks)}
        imputed.append(
            {
                "column": name,
                "references": task.references[name],
                "blocks": [[block.leaf, block.kind] for block in blocks],
                "width": model.centres.shape[1],
            }
        )
    return {"columns": list(task.schema), "imputed": imputed}, tables


def unpack(content: dict[str, Any], tables: storage.Tables) -> FittedImputer:
    schema = dict(zip(content["columns"], tables["types"].dtypes, strict=True))
    models = {}
    for number, entry in enumerate(content["imputed"]):
        blocks = [
            Block(leaf, kind, tables[f"block-{number}-{i}"])
            for i, (leaf, kind) in enumerate(entry["blocks"])
        ]
        features = Features([schema[name] for name in entry["references"]], blocks)
        answers = tables[f"answers-{number}"]
        mapping, centres = (
            tables[f"{name}-{number}"]["value"].to_numpy().reshape(height, entry["width"])
            for name, height in [("mapping", features.starts[-1]), ("centres", answers.height)]
        )
        models[entry["column"]] = Model(features, mapping, centres, answers)
    references = {entry["column"]: entry["references"] for entry in content["imputed"]}
    return FittedImputer(Task(references, schema), models)
