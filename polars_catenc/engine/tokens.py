"""For keys that give a row several levels: from a value to its tokens, and from theirs to one.

Each token counts as a row of its own, in the fold or at the time of the row that holds it.
"""

from collections.abc import Callable, Sequence

import polars as pl

from polars_catenc.encoders.base import Coding, Embedding, Encoder
from polars_catenc.engine.codes import CODE, VECTOR
from polars_catenc.engine.columns import CELL, FOLD, LEVEL, SLOT, WHOLE
from polars_catenc.engine.learn import Formulas
from polars_catenc.engine.request import Feature
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.view import cell_values, refuse_small_folds
from polars_catenc.keys import Key
from polars_catenc.sources import ROW, AnyFrame, Source, collect
from polars_catenc.sources.rereading import TICKET
from polars_catenc.statistics.base import add

TOKEN = "token"


def spread(table: AnyFrame, key: Key, encoder: Encoder, *by: str) -> pl.LazyFrame:
    """From the sums for each whole value to those for each token. Other keys pass unchanged."""
    if key.tokens is None:
        return table.lazy()
    (field,), names = key.fields, table.collect_schema().names()
    lists = table.lazy().with_columns(key.split(pl.col(field)).alias(field))
    lists = collect([lists], None)[0].lazy() if isinstance(encoder, Embedding) else lists
    sums = [add(name) for name in names if name not in (field, *by)]
    tokens = lists.explode(field).group_by(field, *by).agg(sums)
    if not isinstance(encoder, Embedding):
        return tokens
    known = tokens.collect().sort(field)
    texts = lists.select(numbered(pl.col(field), known[field]).sort()).collect()
    return known.lazy().with_columns(encoder.learn(texts.to_series()).alias(VECTOR))


def numbered(tokens: pl.Expr, known: pl.Series, codes: pl.Series | None = None) -> pl.Expr:
    """A list of tokens as their places among the `known`, or their `codes`, and null if unseen."""
    codes = pl.int_range(len(known), dtype=pl.Int32, eager=True) if codes is None else codes
    return tokens.list.eval(
        pl.element().replace_strict(known, codes, default=None, return_dtype=pl.Int32)
    )


def reduced(entries: pl.LazyFrame, by: str, formulas: Formulas, *kept: str) -> pl.LazyFrame:
    """A row for each `by`, in order, with the outputs of its tokens reduced."""
    # Lists keep the tokens' order, so that every run adds them up to the same bits.
    lists = entries.group_by(by, maintain_order=True).agg(
        *formulas.outputs, *[pl.col(name).first() for name in kept]
    )
    return lists.select(by, *kept, **formulas.reductions)


def token_cell_values(
    cells: pl.LazyFrame, task: Task, constants: Callable[..., pl.LazyFrame]
) -> pl.LazyFrame:
    """VIEW and LEARN for `cells` of a `WHOLE` value and a fold. Each value is split once."""
    (key,), formulas = task.keys, task.formulas
    for outcome in formulas.outcomes:
        rows = pl.col(outcome.name("rows")).sum().over(FOLD) * pl.col(FOLD).is_first_distinct()
        cells = refuse_small_folds(cells, task.scheme, rows)
    cells = cells.cache()
    tokens = cells.unique(LEVEL).select(LEVEL, key.token_cells(pl.col(WHOLE)).alias(TOKEN)).cache()

    def entries(*names: str) -> pl.LazyFrame:
        lists = cells.select(LEVEL, FOLD, *names).join(tokens, on=LEVEL, maintain_order="left")
        return lists.explode(TOKEN).with_columns(pl.col(TOKEN) + pl.col(FOLD))

    table = entries(*formulas.sums).group_by(TOKEN).agg(pl.max(FOLD), *map(add, formulas.sums))
    table = table.sort(TOKEN).with_columns(
        (pl.col(TOKEN) - pl.col(FOLD)).alias(LEVEL), pl.lit(0).alias(SLOT)
    )
    values = cell_values(constants(table), task.scheme, formulas, [TOKEN])
    found = entries(CELL, TICKET).join(values, on=TOKEN, how="left", maintain_order="left")
    return reduced(found, CELL, formulas, TICKET)


def by_distinct(
    inputs: Sequence[pl.Expr], work: Callable[[pl.LazyFrame], pl.LazyFrame], dtype: pl.DataType
) -> pl.Expr:
    """A struct of what `work` makes of the distinct `inputs` of each batch, numbered in `ROW`."""

    def run(batch: pl.Series) -> pl.Series:
        rows = batch.struct.unnest()
        cells = rows.hash_rows().alias(CELL)
        first = cells.arg_unique()
        (found,) = collect([work(rows[first].lazy().with_row_index(ROW))], len(first) * 30)
        places = cells.replace_strict(cells[first], range(len(first)), return_dtype=pl.UInt32)
        return found.to_struct().gather(places)

    return pl.struct(inputs).map_batches(run, return_dtype=dtype, is_elementwise=True)


def token_codes(source: Source, feature: Feature, table: pl.DataFrame | None) -> pl.Expr:
    """For a coding, the list of a row's codes, or the vector that an embedding makes of it."""
    coding, key = feature.encoder, feature.key
    assert isinstance(coding, Coding)
    if table is None:
        codes = key.digest(source).list.eval(coding.code(pl.element()))
        return (
            pl.when(~key.missing(source)).then(codes).otherwise([])
            if coding.missing == "prior"
            else codes
        )
    known, (whole,) = table.select(key.cell()).to_series(), key.parts(source)

    def numbers(whole: pl.Expr) -> pl.Expr:
        return numbered(key.token_cells(whole, source.schema), known, table[CODE])

    if not isinstance(coding, Embedding):
        return numbers(whole).list.unique()

    def embed(texts: pl.LazyFrame) -> pl.LazyFrame:
        lists = texts.select(numbers(pl.col(WHOLE))).collect().to_series()
        return coding.embed(lists, table[VECTOR]).alias(CODE).to_frame().lazy()

    dtype = pl.Struct({CODE: pl.Array(pl.Float64, len(coding.labels(())))})
    return by_distinct([whole.alias(WHOLE)], embed, dtype).struct[CODE]
