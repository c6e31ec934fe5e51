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
_ARGUMENT = re.compile(r"(?<![\w'(=])(target|positive|classes|columns|weight|time|group)=(?=\W|$)")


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
        return _fail(_ARGUMENT.sub(r"--\1", cause), 1)


def _fail(message: str, status: int) -> int:
    print("catenc:", *message.splitlines(), file=sys.stderr)
    return status
