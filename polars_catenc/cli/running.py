"""Runs a command, and turns what goes wrong into one line and an exit status."""

import io
import os
import re
import sys
from collections.abc import Sequence

import polars as pl
import typer

from polars_catenc.cli.commands import app
from polars_catenc.errors import CatencError

_FAILURES = (CatencError, OSError, ModuleNotFoundError, MemoryError, pl.exceptions.PolarsError)
# The library's messages name Python arguments, where the command's should name options.
_OPTIONS = "target|positive|classes|columns|weight|time|group|delay|known_at|half_life|keep|tables"
_ARGUMENT = re.compile(
    rf"(?<![\w'(=])({_OPTIONS})=(?=\W|$)"
    r"|^(separator|decimal|encoding|skip_lines|skip_footer|date_format|half_life|delay|seed)(?= )"
)
_SERIAL = "If the numbers are a spreadsheet's serial dates, format the cells as dates."
_CALLS = {
    "without a zone. Cast or parse it.": f"without a zone. Write them alike. {_SERIAL}",
    "holds numbers. Cast or parse it.": f"holds numbers. Write them alike. {_SERIAL}",
    ", so a span is a number": ", so a span is a number (of days, for serial dates)",
    "Parse text with .str.to_datetime().": "Say how days are written with --date-format.",
    "Use folds=5, KFold(group=...) or a column of fold ids": "Use --folds 5, --group or --time",
    "KFold(group=...)": "--group",
    "folds=None": "--folds none",
    "in storage_options": "with --storage-option",
    "with save()": "with catenc fit",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 1 for a failure, 2 for wrong usage, and 130 after Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # By default Polars reads so far ahead in text files that it holds 0.3 GB more.
    for setting in ("POLARS_CSV_CHUNK_SIZE", "POLARS_NDJSON_CHUNK_SIZE"):
        os.environ.setdefault(setting, str(2**21))
    try:
        return app(list(arguments) or ["--help"], prog_name="catenc", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See --help.", error.exit_code)
    except _FAILURES as error:
        if "Broken pipe" in str(error):
            # The reader, such as `head`, has seen enough. Nothing more may be flushed to it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        cause = str(error).partition("\n\n")[0] or type(error).__name__
        return _fail(_with_flags(cause), 1)


def _with_flags(message: str) -> str:
    for call, flag in _CALLS.items():
        message = message.replace(call, flag)
    return _ARGUMENT.sub(lambda found: "--" + (found[1] or found[2]).replace("_", "-"), message)


def _fail(message: str, status: int) -> int:
    print("catenc:", *message.splitlines(), file=sys.stderr)
    return status
