"""What was not known before a row's time must not change that row's values."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, combinations, islice

import numpy as np
import polars as pl

from polars_catenc.errors import CatencError, require_columns
from polars_catenc.exploring.flips import rounding
from polars_catenc.exploring.orders import repeats
from polars_catenc.exploring.runs import Outputs, Runner
from polars_catenc.matrices import Floats
from polars_catenc.schemes import PointInTime, Rows
from polars_catenc.sources import Source

_MOMENTS = 12
# By chance, ten calls all exceed ten others once in 180,000 times.
_TRIALS = 10
_MOST_INTERACTIONS, _LEAST_REPEATS = 300, 10
_QUANTITIES = (pl.selectors.float(), pl.selectors.temporal())
_LABELS = "moves with labels that were not known before the row's time"
_ROWS = "reads no label, but depends on later rows"


class Future:
    """Stops the clock at several moments, and changes what lies beyond each."""

    def __init__(self, run: Runner, time: str | PointInTime, choices: pl.Series) -> None:
        scheme = PointInTime(time) if isinstance(time, str) else time
        if not isinstance(scheme, PointInTime):
            raise CatencError(f"time is the name of a column or a PointInTime, not {time!r}.")
        source = Source(run.rows)
        require_columns(scheme.columns, source.schema, "time column")
        if run.target in scheme.columns:
            raise CatencError(f"{run.target!r} is the target, so it cannot be the time as well.")
        rows = Rows(source)
        scheme = scheme.prepare(rows)
        times = source.frame.select(time=scheme.clock(rows, 0), arrival=scheme.arrival(rows))
        self.time, self.arrival = source.collect(times).get_columns()
        in_order = self.time.sort()
        places = np.arange(1, _MOMENTS) * len(in_order) // _MOMENTS
        # The commonest time shows best whether equal times see each other.
        self.moments = sorted({*in_order.gather(places), in_order.mode().sort()[-1]})
        self.middle = in_order[len(in_order) // 2]
        self.run, self.choices, self.columns = run, choices, scheme.columns

    def findings(self, real: Outputs, labelled: Collection[str]) -> dict[str, str]:
        """How each of the `real` outputs sees the future. Only the `labelled` read the target."""
        again = self.run(self.run.labels)
        noisy = self._moved(real, again, np.ones(len(self.time), bool))
        found = dict.fromkeys(self._beyond_noise({name: real[name] for name in noisy}), _LABELS)
        steady = {name: values for name, values in real.items() if name not in noisy}
        for moment in self.moments:
            past = (self.time <= moment).to_numpy()
            found |= dict.fromkeys(self._moved(steady, self._relabelled(moment), past), _LABELS)
        unlabelled = {n: v for n, v in steady.items() if n not in labelled and n not in found}
        found |= dict.fromkeys(self._reading_later_rows(unlabelled), _ROWS)
        return {name: found[name] for name in real if name in found}

    def _moved(self, before: Outputs, after: Outputs, rows: np.ndarray) -> list[str]:
        return [
            name
            for name, values in before.items()
            if name in after
            and np.abs(after[name] - values)[rows].max() > rounding(values, self.choices)
        ]

    def _relabelled(self, moment: float) -> Outputs:
        """The outputs when each label that was not known before `moment` is the next choice."""
        labels, choices = self.run.labels, self.choices
        others = choices.gather(choices.search_sorted(labels, "right") % len(choices))
        known = (self.arrival < moment).fill_null(False)
        return self.run(labels.zip_with(known | labels.is_null(), others))

    def _beyond_noise(self, noisy: Outputs) -> list[str]:
        """Those that every change of the future moves further than any mere second call does."""
        if not noisy:
            return []
        past = (self.time <= self.middle).to_numpy()

        def distances(outputs: Outputs) -> list[float]:
            return [np.abs(outputs.get(n, v) - v)[past].mean() for n, v in noisy.items()]

        by_chance = np.max([distances(self.run(self.run.labels)) for _ in range(_TRIALS)], 0)
        changed = np.min([distances(self._relabelled(self.middle)) for _ in range(_TRIALS)], 0)
        return [name for name, further in zip(noisy, changed > by_chance, strict=True) if further]

    def _reading_later_rows(self, outputs: Outputs) -> Iterable[str]:
        """Those that put the earlier rows in another order once the later ones are gone.

        A change of scale keeps the order, and tells a model nothing. A row of each level stays,
        because codes depend on which levels there are. So does one of each level of an interaction
        that a suspect follows.
        """
        numbers = self.run.numbers(self.run.rows.select(pl.selectors.exclude(*_QUANTITIES)))
        columns = (pl.Series(v) for name, v in numbers.items() if name not in self.columns)
        keys = [*filter(repeats, columns)]
        firsts = np.zeros(len(self.time), bool)
        for key in keys:
            firsts |= key.is_first_distinct().to_numpy()
        suspects = {name: outputs[name] for name in self._reordered(outputs, firsts)}
        joint = [n for n, v in suspects.items() if not any(_follows(v, key) for key in keys)]
        for key in _interactions(keys) if joint else ():
            if any(name in suspects and _follows(suspects[name], key) for name in joint):
                codes = {name: v for name, v in suspects.items() if _follows(v, key)}
                still = {*self._reordered(codes, firsts | key.is_first_distinct().to_numpy())}
                suspects = {n: v for n, v in suspects.items() if n not in codes or n in still}
        return suspects

    def _reordered(self, outputs: Outputs, firsts: np.ndarray) -> Iterator[str]:
        for moment in self.moments[1::3] or self.moments:
            past = (self.time <= moment).to_numpy()
            kept = np.flatnonzero(past | firsts)
            after = self.run(self.run.labels, pl.Series(kept))
            for name in outputs.keys() & after.keys():
                if _reorders(outputs[name][past], after[name][past[kept]]):
                    yield name


def _interactions(keys: list[pl.Series]) -> Iterator[pl.Series]:
    """Of two or three columns, where enough rows share a level to show what follows it."""
    for parts in islice(chain(combinations(keys, 2), combinations(keys, 3)), _MOST_INTERACTIONS):
        key = pl.DataFrame({str(i): part for i, part in enumerate(parts)}).hash_rows()
        if len(key) - key.n_unique() >= _LEAST_REPEATS:
            yield key


def _follows(values: Floats, key: pl.Series) -> bool:
    """Whether the rows of each level have one value."""
    return pl.DataFrame({"key": key, "value": values}).n_unique() == key.n_unique()


def _tolerance(values: Floats) -> float:
    """A share of the spread, as times since 1970 are large, and no less than their rounding."""
    narrow = (pl.Series(values).cast(pl.Float32).to_numpy() == values).all()
    return float(max(1e-6 * np.ptp(values), (1e-6 if narrow else 1e-12) * np.abs(values).max()))


def _reorders(before: Floats, after: Floats) -> bool:
    """Whether rows change places, or part, by more than rounding."""
    for one, other in ((before, after), (after, before)):
        in_order = other[np.lexsort([-other, one])]
        if (np.maximum.accumulate(in_order) - in_order).max() > _tolerance(other):
            return True
    return False
