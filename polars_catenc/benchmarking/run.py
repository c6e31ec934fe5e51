"""`benchmark`: checks the arguments, then runs the cells one at a time."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

import polars as pl

from polars_catenc.benchmarking.cell import Cell, Label
from polars_catenc.benchmarking.checkpoint import Checkpoint
from polars_catenc.benchmarking.contestants import Entries, line_up
from polars_catenc.benchmarking.dataset import Dataset, Roles, prepare
from polars_catenc.benchmarking.limits import Limits
from polars_catenc.benchmarking.metrics import Metric, Scorer
from polars_catenc.benchmarking.models import PUBLISHED, Boosting, Estimator, Learner
from polars_catenc.benchmarking.result import BenchmarkResult
from polars_catenc.benchmarking.scores import Scores
from polars_catenc.benchmarking.splits import Validation
from polars_catenc.errors import CatencError, require_choice, require_number
from polars_catenc.keys import Columns
from polars_catenc.schemes import PointInTime
from polars_catenc.storage import PathLike

type ByDataset[T] = T | Mapping[str, T]
Protocol = Literal["default", "published"]


class Progress(NamedTuple):
    """A cell that has just finished, the `done`th of `total`. A skipped one has no score."""

    done: int
    total: int
    dataset: str
    encoder: str
    validation: str
    score: float | None


def benchmark(
    frame: ByDataset[pl.DataFrame | pl.LazyFrame],
    *,
    target: ByDataset[str],
    columns: ByDataset[Columns] = None,
    encoders: Entries = None,
    validations: Validation | Sequence[Validation] = ("none", "single", "double"),
    model: Any = None,
    metric: str | Callable[..., float] | None = None,
    positive: ByDataset[Any] = None,
    classes: ByDataset[Sequence[Any] | None] = None,
    time: ByDataset[str | PointInTime | None] = None,
    group: ByDataset[str | None] = None,
    test_size: float = 0.4,
    protocol: Protocol = "default",
    seed: int = 0,
    resume: PathLike | None = None,
    progress: bool | Callable[[Progress], object] = True,
    max_features: int = Limits.max_features,
    max_memory: float = Limits.max_memory,
) -> BenchmarkResult:
    """Score each encoder by the test rows' AUC or R² under five fold models, and rank them.

    Parameters
    ----------
    frame
        One frame, or a dict of them by name; `target`, `columns`, `positive`, `classes`, `time`
        and `group` may then be dicts too. It is read into memory, less the rows with no label.
    target
        Two values make a binary task. Otherwise text or `classes` is multiclass, and a number
        is regression.
    columns
        Those to encode, by default the text ones. The model also gets every other numeric,
        Boolean and temporal column, as it is.
    encoders
        Names such as "Target" and "Native" (LightGBM's own categories), encoders, scikit-learn
        transformers, or a dict that names them. A list in it joins several encoders, and may
        hold their scheme. By default most of ours, and with `time` "PointInTime" and "HalfLives".
    validations
        "none" fits the encoder once on all training rows, "single" in each model fold, and
        "double" out of fold within each model fold. Only "double" keeps the target from leaking.
    model
        A scikit-learn estimator, in place of LightGBM.
    metric
        A scikit-learn scorer or its name, in place of AUC or R². Classes are numbered from 0.
    time, group
        Test on the latest rows, or on whole groups, in place of a shuffled share. For labels that
        arrive late, `time` is a `PointInTime` with `delay` or `known_at`.
    test_size
        The share of the rows to test on. A shuffled split divides each class alike.
    protocol
        "published" is that of CategoricalEncodingBenchmark: the last rows are the test, the row
        number is a feature, and the seeds and the slower LightGBM are the study's.
    resume
        A folder for finished cells. One is reused only if its data, settings and library versions
        are unchanged.
    progress
        Whether to print a line for each cell to standard error, or a function to call instead.
    max_features, max_memory
        A cell that needs more encoded features or more GB is skipped, with the reason. Cells run
        one at a time, so more encoders take no more memory.

    Examples
    --------
    >>> from polars_catenc.synthetic import orders
    >>> result = catenc.benchmark(
    ...     orders(1_000, {"shop": 20}),
    ...     target="returned",
    ...     encoders=["LeaveOneOut"],
    ...     validations=["single", "double"],
    ...     progress=False,
    ... )
    >>> result.scores.select("encoder", "validation").rows()
    [('LeaveOneOut', 'double'), ('LeaveOneOut', 'single')]
    """
    require_choice("protocol", protocol, Protocol)
    require_number("seed", seed, least=0, whole=True)
    require_number("test_size", test_size, least=0)
    require_number("max_features", max_features, least=1, whole=True)
    require_number("max_memory", max_memory, least=0)
    if not 0 < test_size < 1:
        raise CatencError(f"test_size is a share of the rows between 0 and 1, not {test_size}.")
    published = protocol == "published"
    contestants, chosen = line_up(encoders, published, time is not None), _validations(validations)
    boosting = replace(PUBLISHED if published else Boosting(), by_auc=metric is None)
    learner: Learner = boosting if model is None else Estimator(model)
    schemes = [c.scheme for c in contestants.values() if isinstance(c.scheme, PointInTime)]
    arrivals = [scheme.known_at for scheme in schemes if scheme.known_at]
    roles = (target, columns, positive, classes, time, group, arrivals)
    datasets = _datasets(frame, roles, test_size, int(seed), published)
    for data in datasets.values():
        learner.check(data.task)
    limits = Limits(max_features, max_memory)
    metrics = {
        data: Metric(data) if metric is None else Scorer(metric, data, learner)
        for data in datasets.values()
    }
    cells = {
        Label(dataset, name, validation): Cell(
            data, settled, runs_as, learner, limits, metrics[data]
        )
        for name, contestant in contestants.items()
        for dataset, data in datasets.items()
        for settled in [contestant.on(data)]
        for validation, runs_as in settled.validations(chosen).items()
    }
    checkpoint = None if resume is None else Checkpoint(resume)
    show = progress if callable(progress) else _print if progress else lambda step: None
    return BenchmarkResult(cells, _run(cells, checkpoint, show))


def _validations(given: Validation | Sequence[Validation]) -> list[Validation]:
    listed: Any = [given] if isinstance(given, str) else given
    for validation in listed or [None]:
        require_choice("Each of validations", validation, Validation)
    return [validation for validation in reversed(get_args(Validation)) if validation in listed]


def _datasets(
    frame: Any, roles: Sequence[Any], test_size: float, seed: int, published: bool
) -> dict[str, Dataset]:
    if not isinstance(frame, Mapping):
        return {"data": prepare(frame, Roles(*roles), test_size, seed, published)}
    if not frame:
        raise CatencError("The dict of datasets is empty. Give at least one frame.")
    for option, given in zip(Roles._fields, roles, strict=True):
        for name in given if isinstance(given, Mapping) else ():
            if name not in frame:
                raise CatencError(f"{option} names {name!r}, but the datasets are {list(frame)}.")
    datasets = {}
    for name, rows in frame.items():
        own: list[Any] = [role.get(name) if isinstance(role, Mapping) else role for role in roles]
        try:
            datasets[str(name)] = prepare(rows, Roles(*own), test_size, seed, published)
        except CatencError as error:
            raise type(error)(f"In the dataset {name!r}: {error}") from None
    return datasets


def _run(
    cells: Mapping[Label, Cell], checkpoint: Checkpoint | None, show: Callable[[Progress], object]
) -> dict[Label, Scores | str]:
    outcomes: dict[Label, Scores | str] = {}
    finished: dict[Label, Scores | str] = {}
    for label, cell in cells.items():
        same = label._replace(validation=cell.validation)
        if same not in finished:
            finished[same] = cell.run() if checkpoint is None else checkpoint.run(cell)
        outcomes[label] = outcome = finished[same]
        score = outcome.test if isinstance(outcome, Scores) else None
        show(Progress(len(outcomes), len(cells), *label, score))
    return outcomes


def _print(step: Progress) -> None:
    done = f"[{step.done:>{len(str(step.total))}}/{step.total}]"
    score = "skipped" if step.score is None else f"{step.score:.4f}"
    line = f"{done} {step.dataset}: {step.encoder}, {step.validation}: {score}"
    print(line, file=sys.stderr, flush=True)
