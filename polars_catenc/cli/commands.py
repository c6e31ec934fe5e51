"""The commands."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import polars_catenc as catenc
from polars_catenc.cli import options as o
from polars_catenc.cli import parsing
from polars_catenc.cli.data import Data
from polars_catenc.cli.here import Here
from polars_catenc.cli.progress import working
from polars_catenc.cli.reading import Reading, check_output, is_same, reads_files, storage_options
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import Chooser, Options
from polars_catenc.errors import CatencError
from polars_catenc.files import write
from polars_catenc.files.paths import suffix
from polars_catenc.fitted import FittedEncoder
from polars_catenc.fitted.sql import DialectName
from polars_catenc.keys import is_list, names_of
from polars_catenc.locations import Location, atomic, locate
from polars_catenc.schemes import Folds, as_scheme
lazy from polars_catenc.cli.on_cluster import OnCluster
lazy from polars_catenc.cluster.scheduling import connected


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"catenc {line}" for line in lines)])


app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples(
        "encode train.csv --target y -o out.parquet",
        "fit train.csv --target y -o model.catenc",
        "apply model.catenc new.csv -o out.parquet",
    ),
)


def _show_version(asked: bool) -> None:
    if asked:
        print("catenc", catenc.__version__)
        raise typer.Exit


@app.callback()
def _catenc(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Encode the categorical columns of data files, without leaking the target."""


@app.command(
    epilog=_examples(
        "encode train.csv --target y -o out.parquet",
        "encode train.csv -t y -c city,shop,city:shop -e woe -o out.csv --model model.catenc",
        "encode 'logs/*.csv.gz' -t click --time day --delay 7d -o out.parquet",
    )
)
@reads_files
def encode(
    inputs: o.Inputs,
    output: o.Output,
    target: o.Target = None,
    columns: o.Columns = None,
    encoder: o.Encoders = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also save the encoder for new rows.")
    ] = None,
    positive: o.Positive = None,
    classes: o.Classes = None,
    weight: o.Weight = None,
    folds: o.Folds = None,
    repeats: o.Repeats = 1,
    group: o.Group = None,
    time: o.Time = None,
    delay: o.Delay = None,
    known_at: o.KnownAt = None,
    half_life: o.HalfLife = None,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    text: o.Text = None,
    *,
    reading: Reading,
) -> None:
    """Encode training rows out of fold, so that no row sees its own label."""
    scheme = parsing.scheme(
        folds, repeats, group, parsing.timeline(time, delay, known_at, half_life)
    )
    read, rows = reading.find(inputs), reading.locate(output)
    if model is not None:
        check_output(reading.locate(model), read)
        if is_same(reading.locate(model), rows):
            raise CatencError(f"--model and --output are both {model}. Name two files.")
    with _place(scheduler) as place:
        place.check_output(rows, read)
        text = [*(text or ()), *parsing.split_texts(columns)]
        data = place.open(inputs, reading, _types(text, time, known_at))
        data = data.with_roles([target, weight], [time, known_at])
        labels = data.labels(target, positive, classes)
        roles = _roles(target, weight, scheme)
        # Choosing first leaves the numbers that no feature uses as they are written.
        options = Options(folds=scheme, seed=seed, weight=weight, **labels)
        encoders = [
            chosen
            for each in _encoders(data, encoder, columns, roles)
            for chosen in (
                place.choose(data, each, options) if isinstance(each, Chooser) else [each]
            )
        ]
        data = data.passing_through({*roles, *_read_by(encoders)}, place.format(rows))
        fitted = place.encode(
            data, encoders, rows, folds=scheme, seed=seed, weight=weight, **labels
        )
    if model is not None:
        data.remembered_by(fitted).save(reading.locate(model))


@app.command(
    epilog=_examples(
        "fit train.csv --target y -o model.catenc",
        "fit orders/ -t returned -e target:min_count=5 -e count -o model.catenc",
    )
)
@reads_files
def fit(
    inputs: o.Inputs,
    output: o.ModelOutput,
    target: o.Target = None,
    columns: o.Columns = None,
    encoder: o.Encoders = None,
    positive: o.Positive = None,
    classes: o.Classes = None,
    weight: o.Weight = None,
    time: o.Time = None,
    delay: o.Delay = None,
    known_at: o.KnownAt = None,
    half_life: o.HalfLife = None,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    text: o.Text = None,
    *,
    reading: Reading,
) -> None:
    """Save an encoder for new rows."""
    scheme = parsing.timeline(time, delay, known_at, half_life) or ...
    check_output(model := reading.locate(output), reading.find(inputs))
    with _place(scheduler) as place:
        text = [*(text or ()), *parsing.split_texts(columns)]
        data = place.open(inputs, reading, _types(text, time, known_at))
        data = data.with_roles([target, weight], [time, known_at])
        labels = data.labels(target, positive, classes)
        encoders = _encoders(data, encoder, columns, _roles(target, weight, scheme))
        fitted = place.fit(data, encoders, folds=scheme, seed=seed, weight=weight, **labels)
    data.remembered_by(fitted).save(model)


@app.command(
    epilog=_examples(
        "apply model.catenc new.csv -o out.parquet", "apply model.catenc new/ -o - | head"
    )
)
@reads_files
def apply(
    model: o.Model,
    inputs: o.Inputs,
    output: o.Output,
    scheduler: o.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Encode new rows with a saved encoder. For training rows use encode: this would leak."""
    saved, rows = reading.locate(model), reading.locate(output)
    fitted = _load(saved)
    time = _times(fitted)[:1]
    used = [*fitted.state.request.types, *fitted.state.request.measures, *time]
    with _place(scheduler) as place:
        place.check_output(rows, [saved, *reading.find(inputs)])
        data = place.open(inputs, reading, fitted).with_roles([], time)
        place.apply(fitted, data.passing_through(used, place.format(rows)), rows)


@app.command(epilog=_examples("update model.catenc today.csv -o model.catenc"))
@reads_files
def update(
    model: o.Model,
    inputs: o.Inputs,
    output: o.ModelOutput,
    labels_only: Annotated[
        bool, typer.Option("--labels-only", help="The rows were added before they had labels.")
    ] = False,
    *,
    reading: Reading,
) -> None:
    """Add training rows to a saved encoder, as if fit had seen them too."""
    check_output(updated := reading.locate(output), reading.find(inputs))
    fitted = _load(reading.locate(model))
    request = fitted.state.request
    targets = [outcome.column for outcome in request.targets if outcome.kind == "numeric"]
    data = Here().open(inputs, reading, fitted)
    data = data.with_roles([*targets, request.weight], _times(fitted))
    with working("Fitting"):
        grown = fitted.update(data.scan(), labels_only=labels_only)
    before, after = (x.features["output"].to_list() for x in (fitted, grown))
    if lost := [name for name in before if name not in after]:
        raise CatencError(
            f"These rows bring new classes or levels, which would turn {lost[:5]} into other "
            f"columns ({after[:5]}). Check their spelling, or fit again on all the rows."
        )
    data.remembered_by(grown).save(updated)


@app.command(
    epilog=_examples(
        "sql model.catenc --table events > encode.sql",
        "sql model.catenc --table shop.events --dialect postgres --keep id --tables levels",
    )
)
def sql(
    model: o.Model,
    table: Annotated[str, typer.Option(metavar="NAME", help="The rows: events or shop.events.")],
    dialect: Annotated[DialectName, typer.Option(help="The database.")] = "duckdb",
    keep: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns to pass through.")
    ] = None,
    tables: Annotated[
        str | None,
        typer.Option(
            metavar="PREFIX", help="Join tables of levels, written as PREFIX_0.parquet, ..."
        ),
    ] = None,
    folder: Annotated[str, typer.Option(metavar="PATH", help="Where to write those tables.")] = ".",
    latest: Annotated[
        bool, typer.Option("--latest", help="Read no time column, and give the latest state.")
    ] = False,
    storage_option: o.StorageOption = None,
) -> None:
    """Print one SQL query that encodes new rows, as apply would."""
    options = storage_options(storage_option)
    if "/" in (tables or ""):
        raise CatencError("--tables starts the names of tables. Say where they go with --folder.")
    fitted, prefix = _load(locate(model, options)), tables.split(".") if tables else None
    kept = None if keep is None else [name for name in keep.split(",") if name]
    query = fitted.to_sql(table.split("."), dialect, kept, tables=prefix, latest=latest)
    for name, levels in fitted.sql_tables(prefix[-1], latest=latest).items() if prefix else ():
        write(levels.lazy(), locate(folder, options) / f"{name}.parquet")
    # Whatever the locale, since a level that lost an accent would never match.
    sys.stdout.buffer.write(f"{query}\n".encode())


@app.command(
    epilog=_examples("describe train.csv", "describe train.csv --target y --other test.csv")
)
@reads_files
def describe(
    inputs: o.Inputs,
    target: o.Target = None,
    columns: o.Columns = None,
    other: Annotated[
        list[str] | None,
        typer.Option(metavar="FILES", help="Later rows, to check for new levels and drift."),
    ] = None,
    positive: o.Positive = None,
    classes: o.Classes = None,
    seed: o.Seed = 0,
    text: o.Text = None,
    *,
    reading: Reading,
) -> None:
    """Show each column's levels, its missing and rare shares, and its signal."""
    data = Here().open(inputs, reading, _types(text)).with_roles([target])
    labels, keys = data.labels(target, positive, classes), data.columns(columns, [target])
    types = {name: data.schema[name] for key in keys for name in key}
    later = Here().open(other, reading, types).scan() if other else None
    with working("Describing"):
        table = catenc.describe(data.scan(), keys or None, other=later, seed=seed, **labels)
    print(_as_table(table))


@app.command(
    epilog=_examples(
        "bench data.csv --target y",
        "bench data.csv -t y -e target -e woe -e native --time day -o report.html",
    )
)
@reads_files
def bench(
    inputs: o.Inputs,
    target: Annotated[str, typer.Option("--target", "-t", metavar="COLUMN", help="The labels.")],
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The report: .html, or .csv of scores."
        ),
    ] = "catenc-report.html",
    columns: o.Columns = None,
    encoder: o.Encoders = None,
    positive: o.Positive = None,
    classes: o.Classes = None,
    group: o.Group = None,
    time: o.Time = None,
    delay: o.Delay = None,
    known_at: o.KnownAt = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A scikit-learn scorer, such as neg_log_loss."),
    ] = None,
    seed: o.Seed = 0,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep finished scores here, and reuse them."),
    ] = None,
    text: o.Text = None,
    *,
    reading: Reading,
) -> None:
    """Rank the encoders by a model's test score, and write a report."""
    check_output(reading.locate(output), reading.find(inputs))
    if suffix(output) not in (".html", ".htm", ".csv"):
        raise CatencError(f"The report {output} must end with .html or .csv.")
    timeline = parsing.timeline(time, delay, known_at, None)
    data = Here().open(inputs, reading, _types(text, time, known_at))
    data = data.with_roles([target], [time, known_at])
    labels = data.labels(target, positive, classes)
    named = [parsing.encoder(e, data.schema) if ":" in e else e for e in encoder or ()]
    with working("Scoring") as report:
        result = catenc.benchmark(
            data.scan(),
            columns=data.categories(columns, [target, time, known_at, group]) or None,
            encoders=named or None,
            metric=metric,
            time=timeline,
            group=group,
            seed=seed,
            resume=resume,
            progress=lambda step: report(step.done, step.total),
            **labels,
        )
    print(result)
    with atomic(reading.locate(output)) as scratch:
        (result.save_csv if suffix(output) == ".csv" else result.save_html)(scratch)
    print(f"\nThe report is in {output}.")


@contextmanager
def _place(scheduler: str | None) -> Iterator[Here | OnCluster]:
    if scheduler is None:
        yield Here()
        return
    with connected(scheduler) as client:
        yield OnCluster(client)


def _load(model: Location) -> FittedEncoder:
    fitted = catenc.load(model)
    if not isinstance(fitted, FittedEncoder):
        raise CatencError(f"{model} holds a {type(fitted).__name__}, not an encoder.")
    return fitted


def _times(fitted: FittedEncoder) -> tuple[str, ...]:
    return fitted.state.request.timeline.columns if fitted.state.request.in_time else ()


def _types(text: Sequence[str] | None, *times: str | None) -> dict[str, pl.DataType]:
    """Null asks the reader for a column's type, even where the file has it as text."""
    found: dict[str, pl.DataType] = dict.fromkeys(filter(None, times), pl.Null())
    return found | {name: pl.String() for names in text or () for name in names.split(",")}


def _roles(target: str | None, weight: str | None, folds: Folds) -> list[str]:
    scheme = as_scheme(folds)
    return [*filter(None, [target, weight]), *(scheme.columns if scheme else ())]


def _encoders(
    data: Data, texts: Sequence[str] | None, columns: Sequence[str] | None, roles: Sequence[str]
) -> list[Encoder]:
    schema = {} if columns else data.schema
    others = [
        c for c in schema if c not in roles and (schema[c].is_numeric() or is_list(schema[c]))
    ]
    return parsing.encoders(
        texts or ["target"], data.categories(columns, roles), others, data.schema
    )


def _read_by(encoders: Sequence[Any]) -> list[str]:
    """The columns that these encode, their parents, and the numbers that they average."""
    groups: list[Sequence[str]] = [names_of(key) for e in encoders for key in e.columns]
    groups += [p for e in encoders for p in (getattr(e, "parents", None) or {}).values()]
    groups += [(e.relative_of,) for e in encoders if e.relative_of]
    return list(dict.fromkeys(name for group in groups for name in group))


def _as_table(table: pl.DataFrame) -> str:
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=200,
        float_precision=4,
    ):
        return str(table)
