"""The output folder, which appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polars_catenc.errors import CatencError
from polars_catenc.files.writing import output_format
from polars_catenc.storage import PathLike


def check_destination(output: PathLike, suffix: str) -> None:
    """Nothing is replaced, since a folder may hold the input, or anything else."""
    output_format(Path(f"part.{suffix}"))
    final = Path(output).expanduser().resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {output}: the folder {final.parent} does not exist.")
    if final.exists() and (not final.is_dir() or any(final.iterdir())):
        raise CatencError(f"The output {output} exists already. Remove it, or name a new folder.")


@contextmanager
def atomic_folder(output: PathLike, count: int, suffix: str) -> Iterator[list[Path]]:
    """The paths of `count` parts, in a hidden folder that becomes `output` on success."""
    final = Path(output).expanduser().resolve()
    scratch = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    scratch.mkdir()
    try:
        # Names sort in the order of the rows.
        digits = max(len(str(count)), 5)
        yield [scratch / f"part-{number:0{digits}}.{suffix}" for number in range(count)]
        # A worker that was killed leaves the file that it was writing.
        for leftover in scratch.glob(".*"):
            leftover.unlink(missing_ok=True)
        if final.exists():
            shutil.copymode(final, scratch)
            final.rmdir()
        scratch.rename(final)
    except BaseException:
        # Tasks that are still running lose their folder first, so that they add nothing to it.
        shutil.rmtree(scratch.rename(scratch.with_suffix(".failed")), ignore_errors=True)
        raise
