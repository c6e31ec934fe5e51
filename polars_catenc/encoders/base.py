"""What all encoders share, and the two families: formulas and codings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import polars as pl

from polars_catenc.encoders.draws import Sampler
from polars_catenc.errors import CatencError, require_choice, require_number
from polars_catenc.keys import Columns, Cut, Items, Key, Tokens, is_list
from polars_catenc.matrices import Floats, Integers
from polars_catenc.schemes import KFold, Scheme, Timeline
from polars_catenc.statistics import Aggregate, Domain, Moments, Statistic, Summary, TargetKind

Unseen = Literal["prior", "null", "error"]
Missing = Literal["level", "prior", "null", "error"]
Reduction = Literal["mean", "min", "max", "sum"]
Per = Literal["level", "row"]
type Levels = Sequence[Any] | Mapping[str, Sequence[Any]] | None
Named = Mapping[str, pl.Expr]
DType = pl.DataType | type[pl.DataType]


@dataclass(frozen=True, repr=False)
class Encoder:
    """The options that every encoder takes.

    Parameters
    ----------
    columns
        A name, a list or a selector; a tuple of names is an interaction, and `Items`, `Words` and
        `Grams` give a row several levels. By default, every String, Categorical and Enum column
        that has no other role.
    max_unique
        Cut a numeric column with more distinct values into this many bins.
    cut
        Whether those bins are of equal "width", or end at each "quantile" and hold equal counts.
    clean_text
        Make one level of spellings that differ in case, spacing, accents, punctuation or form.
    min_count
        Pool the levels that have fewer rows into one. Under 1, it is a share of the training rows.
    unseen
        What a level with no training rows gets: the prior, null, or an error (for new rows).
    missing
        Whether null and NaN are a level of their own, or get the prior, null, or an error.
    suffix
        Keep the source column, and end the names of the new ones with this.
    dtype
        The type of the output.
    max_columns
        Refuse to turn one column into more than this many.
    """

    columns: Columns = None
    _: KW_ONLY
    max_unique: int | None = None
    cut: Cut = "width"
    clean_text: bool = False
    min_count: float | None = None
    unseen: Unseen = "prior"
    missing: Missing = "level"
    suffix: str | None = None
    dtype: DType | None = None
    max_columns: int = 2_000

    supervised: ClassVar[bool] = False
    """Whether it reads a target."""
    learns_levels: ClassVar[bool] = True
    """Whether it keeps a table of the training levels."""

    def __post_init__(self) -> None:
        # NumPy's scalars take over arithmetic with expressions, and an iterator works only once.
        for field in fields(self):
            value = getattr(self, field.name)
            if hasattr(value, "tolist") or isinstance(value, Iterator):
                plain = list(value) if isinstance(value, Iterator) else value.tolist()
                object.__setattr__(self, field.name, plain)
        require_choice("unseen", self.unseen, Unseen)
        require_choice("missing", self.missing, Missing)
        require_choice("cut", self.cut, Cut)
        require_number("max_columns", self.max_columns, least=1, whole=True)
        if self.max_unique is not None:
            require_number("max_unique", self.max_unique, least=2, whole=True)
        elif self.cut != "width":
            raise CatencError(f"cut={self.cut!r} needs a number of bins. Give it as max_unique.")
        count = self.min_count
        if not (count is None or self.pools_by_share or (type(count) is int and count >= 1)):
            raise CatencError(
                "min_count must be a whole number of at least 1, or a share between 0 and 1, "
                f"not {count!r}."
            )
        if self.dtype is not None and not pl.datatypes.is_polars_dtype(self.dtype):
            raise CatencError(
                f"dtype must be a Polars type such as pl.Float32, not {self.dtype!r}."
            )
        if self.dtype is not None and not (self.dtype.is_numeric() or self.dtype == pl.Boolean):
            raise CatencError(f"dtype must be numeric or Boolean, not {self.dtype}.")

    @property
    def keeps_fractions(self) -> bool:
        return self.dtype is None or self.dtype.is_float()

    def _require_fractions(self) -> None:
        if not self.keeps_fractions:
            raise CatencError(f"{self.name} gives fractions, so dtype cannot be {self.dtype}.")

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def pools_by_share(self) -> bool:
        return isinstance(self.min_count, float) and 0 < self.min_count < 1

    def least_rows(self, training_rows: Any) -> Any:
        """A level with fewer rows is pooled."""
        least = self.min_count or 0
        # As floats, 0.07 * 100 is more than 7.
        return training_rows * (least * (1 - 1e-14)) if self.pools_by_share else least

    @property
    def adds_up(self) -> bool:
        """Whether its statistics are sums, as streaming, merging and clusters need."""
        return True

    @property
    def relative_of(self) -> str | None:
        """A numeric column that stands in for the target. A row gets its own less its level's."""
        return None

    @property
    def draws_per(self) -> Per | None:
        """If its values are random draws, whether each level or each row has its own."""
        return None

    def by_default(self, columns: Columns, others: Sequence[str]) -> Self:
        """For an interface that knows that `columns` are categories, and `others` are not."""
        return replace(self, columns=columns) if self.columns is None else self

    def for_columns(
        self, keys: Sequence[tuple[str, ...]], schema: pl.Schema, reserved: set[str]
    ) -> Self:
        """This encoder with any option that depends on the columns' types settled."""
        return self

    def grouped(
        self, keys: Sequence[tuple[str, ...] | Tokens]
    ) -> Sequence[tuple[str, ...] | Tokens]:
        """The keys that get outputs, given those that were selected."""
        return keys

    @property
    def takes_tokens(self) -> bool:
        """Whether a row may give it several levels."""
        return False

    def key(self, columns: tuple[str, ...] | Tokens, schema: pl.Schema) -> Key:
        splits = self.takes_tokens and self.max_unique is None
        if isinstance(columns, tuple):
            if not (splits and len(columns) == 1 and is_list(schema[columns[0]])):
                key = Key.of(columns, schema, self.max_unique, self.cut)
                return replace(key, clean=pl.String in key.dtypes) if self.clean_text else key
            columns = Items(*columns)
        if not splits:
            raise CatencError(
                f"{self!r} cannot give a row several levels, as {columns!r} needs. Use Target or "
                "another encoder of sums, OneHot or Hash, without parents, draws or max_unique."
            )
        tokens = columns.settled(schema[columns.column])
        return Key((tokens.column,), (), tokens=tokens, clean=self.clean_text).as_given(schema)

    def scheme(self, folds: Scheme | None) -> Scheme:
        """What its training rows see, when the call asks for `folds` or leaves it the choice."""
        return Scheme()

    def output_type(self, weighted: bool) -> DType:
        """Unless `dtype` is given."""
        return pl.Float64

    def options(self) -> dict[str, Any]:
        """The options, other than `columns`, that differ from their defaults."""
        given = {field: getattr(self, field.name) for field in fields(self)[1:]}
        return {f.name: v for f, v in given.items() if repr(v) != repr(f.default)}

    def __repr__(self) -> str:
        columns = [] if self.columns is None else [repr(self.columns)]
        options = [f"{name}={value!r}" for name, value in self.options().items()]
        return f"{self.name}({', '.join(columns + options)})"


class LevelArrays(NamedTuple):
    """Every level of a column that has rows, for a formula that iterates. Weights average 1."""

    rows: Floats
    weight: Floats
    mean: Floats
    residual: Floats
    binary: bool
    names: pl.DataFrame | None = None
    """The levels themselves, if the formula `needs_levels`."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Formula(Encoder, ABC):
    """An encoder whose values are expressions of a level's statistics.

    The steps are `summaries` (added up over the levels), `learn`, then `encode`, or `prior` for
    a level without rows. Outputs are keyed by label, and an only output has the label "".

    Parameters
    ----------
    reduce
        How the values of a row's tokens become its own: any of "mean", "min", "max" and "sum".
    """

    reduce: Reduction | Sequence[Reduction] = ("mean", "min", "max")

    supervised: ClassVar[bool] = True
    default_scheme: ClassVar[Scheme] = KFold()
    classic_scheme: ClassVar[Scheme] = Scheme()
    """What `folds=None` stands for."""

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [self.reduce] if isinstance(self.reduce, str) else self.reduce
        for reduction in given or (None,):
            require_choice("Each of reduce", reduction, Reduction)
        object.__setattr__(self, "reduce", tuple(dict.fromkeys(given)))

    @property
    def takes_tokens(self) -> bool:
        plain = not (self.draws_per or self.relative_of or getattr(self, "parents", None))
        return plain and self.adds_up and not self.needs_levels

    @property
    def needs(self) -> tuple[Statistic, ...]:
        """Statistics beyond the number of rows, their weight and the sum of their labels."""
        return ()

    @property
    def adds_up(self) -> bool:
        return not any(isinstance(need, Aggregate) for need in self.needs)

    def scheme(self, folds: Scheme | None) -> Scheme:
        scheme = self._scheme(folds)
        if self.pools_by_share and isinstance(scheme, Timeline):
            raise CatencError(
                f"Under {type(scheme).__name__}, min_count={self.min_count} would be a share of "
                "rows that are still to come. Give a number of rows."
            )
        return scheme

    def _scheme(self, folds: Scheme | None) -> Scheme:
        if not self.supervised:
            return folds if isinstance(folds, Timeline) and folds.in_time else Scheme()
        if folds != Scheme():
            return folds or self.default_scheme
        if self.min_count is not None and isinstance(self.classic_scheme, Timeline):
            raise CatencError(f"{self.name} with folds=None takes no min_count. Use folds instead.")
        return self.classic_scheme

    @property
    def domain(self) -> Domain:
        """The target values that the formula is defined for."""
        return "real"

    @property
    def labels(self) -> tuple[str, ...]:
        return ("",)

    @property
    def iterative(self) -> bool:
        """Whether `encode` reads the statistic "solution", which `solve` works out."""
        return False

    @property
    def needs_levels(self) -> bool:
        """Whether `solve` must know which level is which, and not only their statistics."""
        return False

    def for_target(self, kind: TargetKind) -> Formula:
        """This formula with any option that depends on the kind of target settled."""
        return self

    def summaries(self, level: Moments) -> Mapping[str, Summary]:
        return {}

    def learn(self, overall: Moments, summary: Named) -> Named:
        return {}

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": overall.mean}

    @abstractmethod
    def encode(self, level: Moments, prior: Named, learned: Named) -> Named: ...

    def solve(self, levels: LevelArrays) -> Floats:
        raise NotImplementedError

    def draw(self, sampler: Sampler, value: Callable[[str], list[pl.Expr]]) -> Sequence[pl.Expr]:
        """If it `draws_per` level or row: one for each class, from its `value` under each label."""
        raise NotImplementedError


@dataclass(frozen=True, repr=False, kw_only=True)
class Shrinkage(Formula):
    """A formula that moves a level's mean some of the way to the prior.

    Parameters
    ----------
    parents
        For each column, its coarser columns from the nearest up: `{"zip": ["county", "state"]}`.
        A level shrinks towards its parent's value, which an unseen level gets whole.
    """

    parents: Mapping[str, str | Sequence[str]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.parents, Mapping | None):
            raise CatencError(
                "parents must map each column to its coarser ones, such as "
                f"{{'zip': ['county', 'state']}}, not {self.parents!r}."
            )
        if self.parents is not None:
            listed = {c: [p] if isinstance(p, str) else list(p) for c, p in self.parents.items()}
            object.__setattr__(self, "parents", listed)

    @abstractmethod
    def prior_share(self, level: Moments, learned: Named) -> pl.Expr:
        """From 0, the level's own mean, to 1, the prior."""

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.mean + self.prior_share(level, learned) * (prior[""] - level.mean)}


@dataclass(frozen=True, repr=False, kw_only=True)
class Linear(Formula):
    """A formula that fits an effect to each level of each of its keys, and gives a row their sum.

    Parameters
    ----------
    terms
        Set from `columns` when it is called.
    """

    terms: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "terms", tuple(map(tuple, self.terms)))
        if (self.min_count, self.unseen, self.missing) != (None, "prior", "level"):
            raise CatencError(f"{self.name} takes any row, and so no min_count, unseen or missing.")
        self._require_fractions()

    def for_columns(
        self, keys: Sequence[tuple[str, ...]], schema: pl.Schema, reserved: set[str]
    ) -> Self:
        return replace(self, terms=list({frozenset(key): key for key in keys}.values()))

    def grouped(
        self, keys: Sequence[tuple[str, ...] | Tokens]
    ) -> Sequence[tuple[str, ...] | Tokens]:
        if tokens := [key for key in keys if isinstance(key, Tokens)]:
            return tokens  # which `key` refuses
        return [tuple({column: None for term in self.terms for column in term})] if keys else []

    @property
    def iterative(self) -> bool:
        return True

    @property
    def needs_levels(self) -> bool:
        return True

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.statistic("solution") + prior[""]}

    @abstractmethod
    def effects(self, levels: LevelArrays, codes: Integers, count: int) -> Floats:
        """One for each of `count` codes. `levels` are whole rows, with a code for each term."""


@dataclass(frozen=True, repr=False)
class Coding(Encoder, ABC):
    """An encoder whose values are expressions of a level's position, and need no target."""

    def code(self, digest: pl.Expr) -> pl.Expr:
        """If it learns no levels: a level's code, from 64 stable bits of its value."""
        raise NotImplementedError

    @abstractmethod
    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        """One label for each output column, given the names of the levels in order."""

    @abstractmethod
    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        """The outputs for a code from 0 to `count - 1`, which is null for an unseen level."""


@dataclass(frozen=True, repr=False, kw_only=True)
class LevelCoding(Coding):
    """A coding that numbers the levels in order: an Enum's own, else sorted, with null last.

    Parameters
    ----------
    levels
        The levels in order, or a dict of them by column. Others count as unseen. With these or
        an Enum, the call reads no data.
    """

    levels: Levels = None

    one_column: ClassVar[bool] = False
    """Whether there is one output, however many levels. If not, the call must find the levels."""
    names_levels: ClassVar[bool] = False
    """Whether `labels` needs the levels' names, which are slow to make, or only their number."""

    def pools(self, rows: pl.Expr) -> pl.Expr | None:
        """Which levels share one code, given their numbers of rows, if any may."""
        return rows < self.least_rows(rows.sum()) if self.min_count else None


@dataclass(frozen=True, repr=False, kw_only=True)
class Embedding(LevelCoding):
    """A coding that learns a vector for each token from the distinct texts. It does not merge.

    A text is a list of its tokens' codes, in which an unseen one is null.
    """

    @property
    def takes_tokens(self) -> bool:
        return True

    @abstractmethod
    def learn(self, texts: pl.Series) -> pl.Series:
        """An Array with a vector for each code."""

    @abstractmethod
    def embed(self, texts: pl.Series, vectors: pl.Series) -> pl.Series:
        """An Array with the outputs for each text."""

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        return [code.arr.get(place) for place in range(len(self.labels(())))]
