"""The arguments and options that the commands share."""

from typing import Annotated, Any

import typer


def _option(panel: str | None, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


_TARGET, _FOLDS, _CSV = "Target", "Folds", "Files"

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="FILES", help="CSV, Parquet, IPC, JSON or workbook files, folders, globs or URLs."
    ),
]
Output = Annotated[
    str,
    _option(
        None,
        "FILE",
        "Its ending gives the format; - is CSV on standard output. With --scheduler, a new folder.",
        "--output",
        "-o",
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="What fit or --model saved.")]
ModelOutput = Annotated[str, _option(None, "FILE", "Where to save the encoder.", "--output", "-o")]
Columns = Annotated[
    list[str] | None,
    _option(
        None,
        "A,B,A:B",
        "The columns to encode, where A:B is an interaction, and words(A), grams(A) and "
        "items[|](A) split a text. By default, those that hold text.",
        "--columns",
        "-c",
    ),
]
Encoders = Annotated[
    list[str] | None,
    _option(
        None,
        "NAME[:OPTION=VALUE,...]",
        "Such as target, woe, count, one-hot, auto or m-estimate:m=5. Repeat it for several.",
        "--encoder",
        "-e",
    ),
]
Scheduler = Annotated[
    str | None, _option(None, "ADDRESS", "Run on the Dask cluster that has this scheduler.")
]
Seed = Annotated[int, _option(None, "N", "Fixes the folds and draws.")]

Target = Annotated[str | None, _option(_TARGET, "COLUMN", "The label column.", "--target", "-t")]
Positive = Annotated[str | None, _option(_TARGET, "LABEL", "The label that counts as 1.")]
Classes = Annotated[str | None, _option(_TARGET, "A,B,C", "All the labels of a multiclass target.")]
Weight = Annotated[str | None, _option(_TARGET, "COLUMN", "A column of row weights.")]

Folds = Annotated[
    str | None,
    _option(
        _FOLDS,
        "N|COLUMN|ordered|none",
        "A number of folds (5 by default), a column of fold ids, a seeded order, or none, which "
        "leaks the target.",
    ),
]
Repeats = Annotated[int, _option(_FOLDS, "N", "Average over this many splits into folds.")]
Group = Annotated[str | None, _option(_FOLDS, "COLUMN", "Keep rows with one value together.")]
Time = Annotated[str | None, _option(_FOLDS, "COLUMN", "Learn only from earlier rows.")]
Delay = Annotated[str | None, _option(_FOLDS, "SPAN", "How long a label takes to be known: 7d.")]
KnownAt = Annotated[str | None, _option(_FOLDS, "COLUMN", "When each label became known.")]
HalfLife = Annotated[
    str | None,
    _option(_FOLDS, "SPAN,...", "The age at which a row counts half. Each gives a column."),
]

Text = Annotated[list[str] | None, _option(_CSV, "A,B", "Read these columns as text.")]
Separator = Annotated[str | None, _option(_CSV, "CHARACTER", "What stands between fields, or tab.")]
Decimal = Annotated[str | None, _option(_CSV, "MARK", "The decimal mark: a point or a comma.")]
Encoding = Annotated[str | None, _option(_CSV, "NAME", "The text encoding, such as cp1250.")]
SkipLines = Annotated[int | None, _option(_CSV, "N", "The number of lines above the header.")]
SkipFooter = Annotated[int | None, _option(_CSV, "N", "The number of rows below the data.")]
Header = Annotated[str | None, _option(_CSV, "A,B,C", "The names, if the file has no header.")]
DateFormat = Annotated[
    str | None, _option(_CSV, "FORMAT", "How days are written, without the clock: %d/%m/%Y.")
]
Sheet = Annotated[str | None, _option(_CSV, "NAME", "The sheet of a workbook that holds the data.")]
Strict = Annotated[
    bool, _option(_CSV, "", "Take CSV as standard: no escapes or ditto marks.", "--strict")
]
StorageOption = Annotated[
    list[str] | None, _option(_CSV, "KEY=VALUE", "For URLs, as in Polars. Repeat it for several.")
]
