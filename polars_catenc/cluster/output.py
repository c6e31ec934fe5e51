"""The output folder, which appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from polars_catenc.errors import CatencError
from polars_catenc.files import output_format
from polars_catenc.files.paths import UNFINISHED
from polars_catenc.locations import Location, Remote


def check_destination(output: Location, suffix: str) -> None:
    """Nothing is replaced, since a folder may hold the input, or anything else."""
    output_format(f"part.{suffix}")
    if isinstance(output, Remote):
        taken = output.exists() or bool(output.objects())
    elif (final := output.resolve()).parent.is_dir():
        taken = final.exists() and (not final.is_dir() or any(final.iterdir()))
    else:
        raise FileNotFoundError(f"Cannot write {output}: the folder {final.parent} does not exist.")
    if taken:
        raise CatencError(f"The output {output} exists already. Remove it, or name a new folder.")


def whole_folder(
    output: Location, count: int, suffix: str
) -> AbstractContextManager[Sequence[Location]]:
    """Where to write `count` parts, which count as `output` only if the block succeeds."""
    # Names sort in the order of the rows.
    names = [f"part-{number:0{max(len(str(count)), 5)}}.{suffix}" for number in range(count)]
    return _marked(output, names) if isinstance(output, Remote) else _renamed(output, names)


@contextmanager
def _marked(output: Remote, names: Sequence[str]) -> Iterator[list[Remote]]:
    """A store has no rename. A failure leaves the mark, since a late task may yet add a part."""
    (output / UNFINISHED).upload(b"The run that writes this folder has not finished.\n")
    try:
        yield [output / name for name in names]
    except BaseException:
        with suppress(OSError):
            for part in set(output.objects()) & {output / name for name in names}:
                part.unlink()
        raise
    (output / UNFINISHED).unlink()


@contextmanager
def _renamed(output: Path, names: Sequence[str]) -> Iterator[list[Path]]:
    final = output.resolve()
    scratch = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    scratch.mkdir()
    try:
        yield [scratch / name for name in names]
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
