"""Keys that give a row several levels: a list's items, and a text's words or character grams."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace

import polars as pl

from polars_catenc.errors import CatencError, SchemaError, checked, require_number
from polars_catenc.keys.levels import TEXT, canonical, level_type
from polars_catenc.keys.text import cleaned, folded, lowered, spaced

LONGEST = 10_000
"""The most characters of a text, or items of a list."""


def is_list(dtype: pl.DataType) -> bool:
    """Of plain values."""
    return isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested()


@dataclass(frozen=True)
class Tokens(ABC):
    column: str

    def __post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise CatencError(
                f"{type(self).__name__} takes one column's name, not {self.column!r}."
            )

    @property
    def name(self) -> str:
        return f"{self.column}_{type(self).__name__.lower()}"

    @property
    def reads_lists(self) -> bool:
        return False

    def settled(self, dtype: pl.DataType) -> Tokens:
        """For a training column of this type."""
        return self

    def reads(self, dtype: pl.DataType) -> bool:
        return dtype == pl.Null or (is_list(dtype) if self.reads_lists else dtype in TEXT)

    def written(self, text: pl.Expr, clean: bool) -> pl.Expr:
        """In the letters that its tokens have."""
        return folded(text) if clean else lowered(text)

    def token_type(self, dtype: pl.DataType) -> pl.DataType:
        if not self.reads(dtype):
            raise SchemaError(f"{self!r} needs text, but {self.column!r} is {dtype}. Cast it.")
        return pl.String()

    def whole(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """A row's value in its canonical form, in a plan that stops if it is too long."""
        value = value.cast(pl.String)
        return self._bounded(value, value.str.len_chars(), "text", "characters", "str")

    def _bounded(self, value: pl.Expr, size: pl.Expr, kind: str, unit: str, space: str) -> pl.Expr:
        message = (
            f"The column {self.column!r} has a {kind} of over {LONGEST:,} {unit}, which is too "
            f"long to be a category. Shorten it with .{space}.head({LONGEST})."
        )
        return checked(value, size > LONGEST, message)

    @abstractmethod
    def split(self, whole: pl.Expr, clean: bool) -> pl.Expr:
        """A list of tokens, which may repeat."""


@dataclass(frozen=True)
class Items(Tokens):
    """The items of a List column, or of text with a `separator`, less the spaces around them.

    Examples
    --------
    >>> films = pl.DataFrame({"genres": ["war|drama", "drama"]})
    >>> films.catenc.one_hot_encode(catenc.Items("genres", separator="|")).rows(named=True)[1]
    {'genres_drama': 1, 'genres_war': 0}
    """

    _: KW_ONLY
    separator: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.separator, str | None) or self.separator == "":
            raise CatencError(f"separator must be some text, not {self.separator!r}.")

    @property
    def name(self) -> str:
        return self.column

    @property
    def reads_lists(self) -> bool:
        return self.separator is None

    def settled(self, dtype: pl.DataType) -> Tokens:
        return replace(self, separator=None) if is_list(dtype) else self

    def written(self, text: pl.Expr, clean: bool) -> pl.Expr:
        return cleaned(text) if clean else text

    def token_type(self, dtype: pl.DataType) -> pl.DataType:
        if not self.reads_lists:
            return super().token_type(dtype)
        if not self.reads(dtype):
            raise SchemaError(
                f"{self!r} needs a list of plain values, but {self.column!r} is {dtype}. "
                "For text, give the separator=."
            )
        return level_type(getattr(dtype, "inner", dtype))

    def whole(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if not self.reads_lists:
            return super().whole(value, dtype)
        inner = getattr(dtype, "inner", dtype)
        items = value.cast(pl.List(inner)).list.eval(canonical(pl.element(), inner))
        return self._bounded(items, items.list.len(), "list", "items", "list")

    def split(self, whole: pl.Expr, clean: bool) -> pl.Expr:
        if self.separator is not None:
            item = pl.element().str.strip_chars()
            whole = whole.str.split(self.separator).list.eval(pl.when(item != "").then(item))
        return whole.list.eval(cleaned(pl.element())) if clean else whole


@dataclass(frozen=True)
class Words(Tokens):
    """A text's runs of letters and digits, in lower case.

    Examples
    --------
    >>> jobs = pl.DataFrame({"title": ["Bus Operator", "bus driver, night"]})
    >>> jobs.catenc.count_encode(catenc.Words("title"), reduce=["min", "max"]).rows(named=True)[0]
    {'title_words_min': 1.0, 'title_words_max': 2.0}
    """

    def split(self, whole: pl.Expr, clean: bool) -> pl.Expr:
        return self.written(whole, clean).str.extract_all(r"[\w&&[^_]]+")


@dataclass(frozen=True)
class Grams(Tokens):
    """Each run of `n` characters of a text, in lower case and with a space at either end.

    They need no spaces between words, and most of them survive a typing error.
    """

    n: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("The length of Grams", self.n, least=1, whole=True)
        if self.n > 20:
            raise CatencError(f"The length of Grams is at most 20, not {self.n}. Use Words.")
        object.__setattr__(self, "n", int(self.n))

    @property
    def name(self) -> str:
        return super().name + ("" if self.n == 4 else str(self.n))

    def split(self, whole: pl.Expr, clean: bool) -> pl.Expr:
        text = spaced(whole) if clean else lowered(whole).str.replace_all(r"\s+", " ")
        text = text.str.strip_chars()
        padded = pl.when(text != "").then(pl.lit(" ") + text + " ").str.pad_end(self.n)
        # Matches do not overlap, so each start takes a pass of its own.
        starts = (padded.str.slice(i).str.extract_all(f"(?s).{{{self.n}}}") for i in range(self.n))
        return pl.concat_list(starts)


@dataclass(frozen=True)
class Spelt(Grams):
    """The grams from which `Spelling` learns."""

    n: int = 3

    @property
    def name(self) -> str:
        return f"{self.column}_spelling"


TOKENS: dict[str, type[Tokens]] = {kind.__name__: kind for kind in (Items, Words, Grams, Spelt)}
