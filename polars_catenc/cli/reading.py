"""The options that say how to reach and read files, which every command on data takes."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from polars_catenc import files
from polars_catenc.cli import options as o
from polars_catenc.errors import CatencError
from polars_catenc.locations import Location, StorageOptions, locate

STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Reading:
    csv: files.CsvOptions
    storage_options: StorageOptions

    def locate(self, path: str) -> Location:
        return locate(path, self.storage_options)

    def find(self, paths: Iterable[str]) -> list[Location]:
        return list(files.find(paths, self.storage_options))


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """In the place of the command's `reading` parameter, show the options that make one."""
    own = inspect.signature(command).parameters
    shared = inspect.signature(_reading).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        reading = _reading(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    shown = [*(p for name, p in own.items() if name != "reading"), *shared.values()]
    vars(run)["__signature__"] = inspect.Signature(shown)
    return run


def _reading(
    *,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    skip_lines: o.SkipLines = None,
    skip_footer: o.SkipFooter = None,
    header: o.Header = None,
    date_format: o.DateFormat = None,
    sheet: o.Sheet = None,
    strict: o.Strict = False,
    storage_option: o.StorageOption = None,
) -> Reading:
    separator = "\t" if separator in ("tab", r"\t") else separator
    names = header.split(",") if header else None
    mark: Any = decimal
    csv = files.CsvOptions(
        separator, mark, encoding, skip_lines, skip_footer, names, date_format, sheet, strict
    )
    return Reading(csv, storage_options(storage_option))


def storage_options(given: Iterable[str] | None) -> StorageOptions:
    if not all("=" in pair for pair in given or ()):
        raise CatencError("--storage-option takes KEY=VALUE, as in aws_region=eu-west-1.")
    return dict(pair.split("=", 1) for pair in given or ()) or None


def check_output(output: Location, inputs: Iterable[Location]) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if output == STANDARD_OUTPUT:
        raise CatencError("Only rows can go to standard output. Name a file.")
    if isinstance(output, Path) and not output.resolve().parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {output}: the folder {output.parent} does not exist."
        )
    if isinstance(output, Path) and output.exists() and not output.is_file():
        raise CatencError(f"Cannot write {output}: it is not a regular file. Name a file.")
    if any(is_same(output, file) for file in inputs):
        raise CatencError(
            f"{output} is also an input, which is never overwritten. Name another file."
        )


def is_same(one: Location, other: Location) -> bool:
    if not (isinstance(one, Path) and isinstance(other, Path)):
        return one == other
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )
