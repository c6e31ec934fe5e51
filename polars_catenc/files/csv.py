"""Where the table is in a CSV file, and its rows as text."""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import polars as pl
lazy import clevercsv

from polars_catenc.errors import CatencError, FormatError, require_choice, require_number
from polars_catenc.files.copies import copied
from polars_catenc.fitted.notation import Notation

Decimal = Literal[".", ","]
_SAMPLE_CHARACTERS = 2**13
_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")
_WORD = re.compile(r"(?i)\s*(?!(?:na|n/a|nan|null|inf|infinity)\s*$)(?:[^\W\d]|[(\[%°$€£]\D*$)")
_ASK = "Say how many lines are above the header with --skip-lines"


@dataclass(frozen=True)
class CsvOptions:
    """What the user has said about the files. The rest is worked out for each file."""

    separator: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    skip_lines: int | None = None
    skip_footer: int | None = None
    header: Sequence[str] | None = None
    date_format: str | None = None
    sheet: str | None = None
    strict: bool = False
    earlier: Notation = field(default_factory=Notation)
    """How training's files were written, which settles what a file leaves in doubt."""

    def days(self, column: str) -> list[str]:
        """The layouts of the day to try before any other."""
        if self.date_format or not (day := self.earlier.days.get(column)):
            return [self.date_format] if self.date_format else []
        return [day, f"{day[:-1]}y"] if day.endswith("%Y") else [day]

    def __post_init__(self) -> None:
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise CatencError(f"separator must be one ASCII character, not {self.separator!r}.")
        require_choice("decimal", self.decimal or ".", Decimal)
        require_number("skip_lines", self.skip_lines or 0, least=0, whole=True)
        require_number("skip_footer", self.skip_footer or 0, least=0, whole=True)
        if not re.fullmatch(r"(?:[^%]*%[dmbByY]){3}[^%]*", self.date_format or "%d%m%Y"):
            raise CatencError(
                f"date_format is the day alone, as %d/%m/%Y, not {self.date_format!r}."
            )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise CatencError(
                f"encoding is a name such as cp1252, not {self.encoding!r}."
            ) from None


@dataclass(frozen=True)
class Layout:
    separator: str
    escape: str | None
    padded: bool
    """Whether spaces stand between the separators and the values."""
    strict: bool
    """Whether every quote is known to follow RFC 4180."""
    skip_lines: int = 0
    """The lines before the first row of data, the header among them."""
    names: tuple[str, ...] = ()
    """One for each field, and empty where the header has none."""
    irregular: bool = False
    """Whether Polars needs the rows written out again, as with inch marks or comments."""
    plain: bool = False
    """Whether the file has no quote and no row with too many fields, so needs fewer checks."""
    blank_rows: bool = False
    height: int | None = None

    def scan(self, path: Path) -> pl.LazyFrame:
        """The rows as text, with the fields named by position."""
        rows = pl.scan_csv(
            copied(path, _rewrite, replace(self, blank_rows=False, height=None))
            if self.irregular
            else path,
            has_header=False,
            separator=self.separator,
            skip_lines=1 if self.irregular else self.skip_lines,
            n_rows=self.height,
            schema={str(i): pl.String for i in range(len(self.names))},
            quote_char=None if self.plain else '"',
            null_values=None if self.plain else [""],
            missing_columns="insert",
            glob=False,
        )
        return rows.filter(~is_blank_row()) if self.blank_rows else rows

    def has_odd_quotes(self, path: Path) -> bool:
        """Whether a line has quotes that Polars might pair wrongly, or drop."""
        mark = f"\\x{ord(self.separator):02x}"
        value = f'(?:"(?:[^"{mark}]|"")(?:[^"]|"")*"|""|[^"{mark}]*)'
        lines = pl.scan_lines(glob.escape(str(path))).slice(self.skip_lines)
        tidy = pl.first().str.contains(f"^{value}(?:{mark}{value})*$").all()
        return not self.plain and not lines.select(tidy).collect().item()

    def rows(self, path: Path) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header, with the line on which it ends."""
        csv.field_size_limit(max(csv.field_size_limit(), 2**24))
        dialect: Any = {"escapechar": self.escape, "skipinitialspace": self.padded, "strict": True}
        line, row_lines = self.skip_lines, list[str]()
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = self._mended(islice(file, line, None), row_lines)
            try:
                for cells in csv.reader(lines, delimiter=self.separator, **dialect):
                    if not self.strict and (len(row_lines) > 1 or len(cells) < len(self.names)):
                        self._check_dittos(line + 1, row_lines, len(cells))
                    line += len(row_lines)
                    row_lines.clear()
                    yield line, [cell.strip() for cell in cells] if self.padded else cells
            except csv.Error:
                raise FormatError(
                    f"Line {line + 1} has a quote that is not closed where its value ends. "
                    "Put such a value in quotes, and double the quotes inside it."
                    + " If a backslash escapes nothing here, give --strict."
                    * bool(self.escape)
                ) from None

    def _mended(self, lines: Iterator[str], row_lines: list[str]) -> Iterator[str]:
        """The lines as `csv` needs them, each also added to `row_lines`."""
        mark = re.escape(self.separator)
        # A backslash before any other character, as in a path, escapes nothing.
        escapes = re.compile(rf'\\([\\"{mark}])?')
        # A value such as "Big" TV only starts with a quote. Those that are in quotes are skipped.
        start = rf'(?<![^{mark}])( *)(?:("(?:[^"]|"")*+(?:"|\Z)) *(?![^{mark}\r\n])'
        values = re.compile(rf'{start}|("[^"{mark}]*"[^{mark}\r\n]+))')
        for text in lines:
            if self.escape:
                text = escapes.sub(lambda x: x[0] if x[1] else x[0] * 2, text)
            elif '"' in text and not row_lines and not self.strict:
                text = values.sub(self._requoted, text)
            row_lines.append(text)
            yield text

    def _requoted(self, value: re.Match[str]) -> str:
        spaces, quoted, bare = value.groups()
        if spaces and not self.padded:
            return value[0]
        return quoted or '"{}"'.format(bare.replace('"', '""'))

    def _check_dittos(self, line: int, row_lines: list[str], fields: int) -> None:
        """Two lone quotes would make one value of all the fields and rows between them."""
        value = f'"[^"{re.escape(self.separator)}]+(?:"|[^"]*[^"{re.escape(self.separator)}]")'
        texts = (re.sub(value, "", text) for text in row_lines if text.strip())
        rows = [[cell.strip() for cell in text.split(self.separator)] for text in texts] or [[]]
        first, between, last, width = rows[0], rows[1:-1], rows[-1], len(self.names)
        # A value may start and end with a line break, but its lines are then no whole rows.
        whole_rows = len(first) == len(last) == width and ('"' in first[:-1] or '"' in last)
        whole_rows &= not between or width in map(len, between)
        if '"' in first and (whole_rows or ('"' in last and len(row_lines) > 1 and fields < width)):
            raise FormatError(
                f'Line {line} has a field that is only a quote ("), which would swallow those up '
                "to the next quote. If it is a ditto mark, write the value in its place. If it "
                "opens a value in quotes, give --strict."
            )


def is_blank_row() -> pl.Expr:
    first = pl.first().str.strip_chars().fill_null("") == ""
    return pl.all_horizontal(first, pl.exclude("0").str.len_bytes().fill_null(0) == 0)


def find_layout(path: Path, options: CsvOptions) -> Layout:
    with path.open(encoding="utf-8-sig", newline="") as file:
        next(islice(file, options.skip_lines or 0, options.skip_lines or 0), None)
        text = "".join([*file.readlines(_SAMPLE_CHARACTERS), *islice(file, 5)])[: 2**16]
    # Only double quotes enclose values here, and an apostrophe would pass for a quote.
    dialect = clevercsv.Sniffer().sniff(
        re.sub("['\0]", "", text), list(options.separator or ",;\t|")
    )
    unquoted = re.sub('"[^"]*"', "", text)
    if dialect is None and not options.separator and re.search(r"[,;\t|]", unquoted):
        raise FormatError("Its separator is unclear. Name it with --separator.")
    separator = options.separator or (dialect and dialect.delimiter) or ","
    escape = "\\" if dialect and dialect.escapechar == "\\" and not options.strict else None
    padded = not options.strict and 0 < unquoted.count(separator) < 1.25 * unquoted.count(
        f"{separator} "
    )
    # The header decides, so that a level's own spaces do not depend on the rows beside it.
    padded &= unquoted.partition(separator)[2].startswith(" ") or f'{separator} "' in text
    layout = Layout(separator, escape, padded, options.strict, options.skip_lines or 0)
    sample = list(islice((row for row in layout.rows(path) if _reach(row[1])), _SAMPLE_ROWS))
    if not sample:
        raise FormatError("It is empty. A CSV file needs at least a header.")
    if options.header:
        sample.insert(0, (layout.skip_lines, list(options.header)))
    said = options.header or options.skip_lines is not None
    (line, header), *data = sample[0 if said else _header_position(sample) :]
    # Some programs end each row with a separator, but not the header.
    width = max([len(header), *(len(cells) for _, cells in data if _reach(cells) <= len(header))])
    names = (*map(str.strip, header), *[""] * (width - len(header)))
    for name in (name for name in names if name and names.count(name) > 1):
        raise FormatError(f"The header on line {line} has {name!r} twice. Rename one. {_ASK}.")
    # Polars takes text that starts with "x^" for compressed.
    irregular = bool(escape) or padded or text.startswith("x^") or "\r" in text.replace("\r\n", "")
    plain = not irregular and _is_plain(path, separator, width)
    layout = replace(layout, skip_lines=line, names=names, irregular=irregular, plain=plain)
    if options.skip_footer is None:
        _check_last_line(path, layout, any(len(row) < _reach(names) for _, row in data[:-1]))
    return layout


def _is_plain(path: Path, separator: str, width: int) -> bool:
    """Counting separators is faster than having Polars parse every field."""
    with path.open("rb") as file:
        while chunk := file.read(2**18):
            text = b"\n" + chunk + file.readline()
            codes = np.frombuffer(text, np.uint8)
            starts = np.flatnonzero(codes == ord("\n"))
            counts = np.add.reduceat(codes == ord(separator), starts, dtype=np.uint32)
            if b'"' in text or counts.max() >= width:
                return False
    return True


def _reach(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((i for i, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _header_position(sample: list[tuple[int, list[str]]]) -> int:
    """The first row that is as wide as most are. Titles and notes above it are narrower."""
    lines, rows = zip(*sample, strict=True)
    widths = Counter(reach for reach in map(_reach, rows) if reach > 1)
    if 2 * sum(len(row) == 1 for row in rows) > len(rows) or not widths:
        return 0
    usual = max(widths, key=lambda width: (widths[width], width))
    at = next(i for i, row in enumerate(rows) if _reach(row) >= usual)
    header, below = rows[at], rows[at + 1 :]
    numbers = [[bool(_NUMBER.fullmatch(cell)) for cell in row] for row in rows[at:]]
    seen = [x and any(x in row[i : i + 1] for row in below) for i, x in enumerate(header)]
    is_data = numbers[0] in numbers[1:] and (any(numbers[0]) or sum(map(bool, seen)) > 1)
    if (
        at
        and _reach(rows[at - 1]) > 1
        and (is_data or any(numbers[0]) or any(seen) or "" in header[1:usual])
    ):
        if len(rows[at - 1]) == len(header) == _reach(rows[at - 1]) + 1:
            return at - 1
        raise FormatError(f"Line {lines[at - 1]} or {lines[at]} may be the header. {_ASK}.")
    if is_data:
        raise FormatError(
            f"Line {lines[at]} looks like data, not a header. Name the columns with --header, or "
            f"read it as the header with --skip-lines {lines[at] - 1}."
        )
    # A title that holds the separator is as wide as a header, but stands apart from one.
    apart = len(below) > 1 and lines[at + 1] - lines[at] > lines[at + 2] - lines[at + 1]
    # Or the next row has names or units above the columns of numbers.
    numeric = [i for i, own in enumerate(zip(*numbers[2:], strict=False)) if all(own)]
    words = [_WORD.match(x) for i in numeric for x in below[0][i : i + 1] if x.strip()]
    headed = len(below) > 4 and words and all(words)
    if (apart or headed) and any(numbers[2]) and not any(numbers[1]):
        units = f"to leave that out, give --skip-lines {lines[at + 1]} and --header with the names"
        raise FormatError(
            f"Line {lines[at]} may be the header, or a title above it. {_ASK}."
            + f" Or line {lines[at + 1]} is a row of units: {units}." * bool(headed)
        )
    return at


def _check_last_line(path: Path, layout: Layout, ragged: bool) -> None:
    """A row of totals would spoil every statistic, and a short row may mean a cut-off file."""
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - _SAMPLE_CHARACTERS, 0))
        lines = file.read().splitlines()[1 if start else layout.skip_lines :]
    texts = (line.decode(errors="replace") for line in reversed(lines))
    last = next((x for x in texts if x.strip(f'{layout.separator}" ') or x.count('"') % 2), "")
    if not last or last.count('"') % 2:
        return
    cells, width = next(csv.reader([last], delimiter=layout.separator)), _reach(layout.names)
    label = next(filter(None, map(str.strip, cells)), "")
    named = re.fullmatch(r"(?i)(grand )?totals?:?|sum:?", label)
    # A full row is data if the rows above it have that level too.
    is_total = named and not (all(cells[:width]) and any(label in text for text in texts))
    if is_total or (len(cells) < width and not ragged):
        raise FormatError(
            f"Its last line, {last[:60]!r}, may be totals, a note or cut off. Leave it out with "
            "--skip-footer 1, or read it as data with --skip-footer 0."
        )


def _rewrite(path: Path, copy: IO[bytes], layout: Layout) -> None:
    """Python's reader takes what Polars' does not, and knows the line of a fault."""
    with io.TextIOWrapper(copy, "utf-8", newline="") as text:
        writer, width = csv.writer(text, delimiter=layout.separator), len(layout.names)
        writer.writerow(range(width))
        for line, cells in layout.rows(path):
            if len(cells) > width:
                raise FormatError(
                    f"Line {line} has {len(cells)} fields, but the header has {width}. Quote "
                    f"values that hold {layout.separator!r}, or give --separator or --skip-lines."
                )
            # A short row may also start with a colour or a tag, such as #1001.
            comment = cells and cells[0].startswith("#" if len(cells) == 1 else ("# ", "##"))
            if not (comment and len(cells) < _reach(layout.names)):
                writer.writerow(cells)
