"""Where the table is in a CSV file: its separator, its header and the lines above that."""

import csv
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import clevercsv

from polars_catenc.errors import FormatError

_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_CHARACTERS = 2**13
_SAMPLE_ROWS = 200
_LONGEST_VALUE = 2**24
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")


@dataclass(frozen=True)
class Layout:
    separator: str
    newline: str
    skip_lines: int
    """The lines before the first row of data, the header among them."""
    names: tuple[str, ...]
    """One for each field, and empty where the header has none."""
    padded: bool
    """Whether spaces stand between the separators and the values."""
    ragged: bool
    """Whether rows leave out their last fields when those are empty."""


class Row(NamedTuple):
    line: int
    """The line on which it ends."""
    cells: list[str]

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that is filled."""
        return max((i for i, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


def find_layout(path: Path, separator: str | None, skip_lines: int | None) -> Layout:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for _ in islice(file, skip_lines or 0):
            pass
        lines = file.readlines(_SAMPLE_CHARACTERS) + list(islice(file, 5))
    if not any(map(str.strip, lines)):
        raise FormatError("It is empty. A CSV file needs at least a header.")
    if separator is None:
        sample_text = "".join(lines)[: 8 * _SAMPLE_CHARACTERS]
        # Only double quotes enclose values here, and an apostrophe would pass for a quote.
        dialect = clevercsv.Sniffer().sniff(sample_text.replace("'", ""), _SEPARATORS)
        if dialect is None:
            raise FormatError("Its separator is unclear. Name it with --separator.")
        separator = dialect.delimiter or ","
    filled = (r for r in rows(path, separator) if r.reach and r.line > (skip_lines or 0))
    sample = list(islice(filled, _SAMPLE_ROWS))
    if not sample:
        raise FormatError("It holds only separators. A CSV file needs at least a header.")
    header, *data = sample[_header_position(sample) if skip_lines is None else 0 :]
    # Some programs end each row with a separator, but not the header.
    width = max(len(row.cells) for row in [header, *data] if row.reach <= len(header.cells))
    names = [cell.strip() for cell in header.cells] + [""] * (width - len(header.cells))
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise FormatError(
                f"The header on line {header.line} has {name!r} {count} times. Rename one, or "
                "if that line is no header, say how many lines are above it with --skip-lines."
            )
    newline = "\r" if {line[-1] for line in lines} & {"\r", "\n"} == {"\r"} else "\n"
    padded = width > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    ragged = any(len(row.cells) < header.reach for row in data[:-1])
    return Layout(separator, newline, header.line, tuple(names), padded, ragged)


def rows(path: Path, separator: str, strict: bool = False) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_VALUE))
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, strict=strict)
        for cells in reader:
            yield Row(reader.line_num, cells)


def _header_position(sample: list[Row]) -> int:
    """The first row that is as wide as most are. Titles and notes above it are narrower."""
    widths = Counter(row.reach for row in sample if row.reach > 1)
    if not widths or max(statistics.multimode(len(row.cells) for row in sample)) == 1:
        return 0
    usual = max(widths, key=lambda width: (widths[width], width))
    position = next(i for i, row in enumerate(sample) if row.reach >= usual)
    above, header = sample[position - 1], sample[position]
    if position and above.reach > 1 and _looks_like_data(header, sample[position + 1 :]):
        raise FormatError(
            f"Line {above.line} has {above.reach} fields and line {header.line} has "
            f"{header.reach}, so either may be the header. Name every column and quote values "
            "that hold the separator, or say how many lines are above the header with --skip-lines."
        )
    if _may_be_a_title(header, sample[position + 1 :]):
        raise FormatError(
            f"Line {header.line} may be the header, or a title above the header on line "
            f"{sample[position + 1].line}. Say how many lines are above it with --skip-lines."
        )
    return position


def _may_be_a_title(row: Row, below: list[Row]) -> bool:
    """A title that holds the separator is as wide as a header, but stands apart from one."""
    if len(below) < 2:
        return False
    first, second, *_ = below
    apart = first.line - row.line > second.line - first.line
    numbers = any(map(_NUMBER.fullmatch, second.cells))
    return apart and numbers and not _looks_like_data(first, below[1:])


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    return any(map(_NUMBER.fullmatch, row.cells)) or any(
        cell and cell == other
        for later in below
        for cell, other in zip(row.cells, later.cells, strict=False)
    )


def check_last_line(path: Path, layout: Layout) -> None:
    """A row of totals would spoil every statistic, and a short row may mean a cut-off file."""
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - _SAMPLE_CHARACTERS, 0))
        lines = file.read().splitlines()[1 if start else layout.skip_lines :]
    texts = (line.decode(errors="replace") for line in reversed(lines))
    last = next((text for text in texts if text.strip(f"{layout.separator} ")), "")
    if not last or last.count('"') % 2:
        return
    cells = [cell.strip() for cell in next(csv.reader([last], delimiter=layout.separator))]
    width = Row(0, list(layout.names)).reach
    label = next(filter(None, cells), "")
    if len(cells) < width and not layout.ragged:
        cause = f"has {len(cells)} of the {width} fields, so it may be a note or cut off"
    # A full row is data if the rows above it have that level too.
    elif _TOTAL.fullmatch(label) and not (all(cells[:width]) and any(label in t for t in texts)):
        cause = "looks like a row of totals"
    else:
        return
    raise FormatError(
        f"Its last line, {last[:60]!r}, {cause}. Leave it out with --skip-footer 1, or read it "
        "as data with --skip-footer 0."
    )


def explain_failure(path: Path, layout: Layout) -> str | None:
    """Which line is at fault, since Polars does not say."""
    start, quoting = 1, "Put such a value in quotes, and double the quotes inside it."
    try:
        for row in rows(path, layout.separator, strict=True):
            if start > layout.skip_lines and len(row.cells) > len(layout.names):
                return (
                    f"Line {start} has {len(row.cells)} fields, but the header has "
                    f"{len(layout.names)}. Quote values that hold {layout.separator!r}, or say "
                    "how the file is laid out with --separator or --skip-lines."
                )
            start = row.line + 1
    except csv.Error:
        return f"Line {start} has a quote that is not closed where its value ends. {quoting}"
    with path.open(encoding="utf-8") as file:
        odd = next((number for number, line in enumerate(file, 1) if line.count('"') % 2), None)
    return None if odd is None else f"Line {odd} has a lone quote inside a value. {quoting}"
