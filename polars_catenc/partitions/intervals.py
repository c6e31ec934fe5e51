"""The best split of a row of levels into 1, 2, … intervals, by dynamic programming.

cost(k bins, first j levels) = min over i of cost(k − 1 bins, first i) − gain(levels i to j).
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from polars_catenc.matrices import Floats
from polars_catenc.partitions.limits import Limits
from polars_catenc.partitions.models import Grouping, LinearModel, tie_width

# Up to this many levels, trying every start beats the overhead of bisecting.
_FEW = 300


def best_intervals(model: LinearModel, means: Floats, limits: Limits) -> Iterator[Grouping]:
    """For 1, 2, … bins, while the limits allow any.

    Unordered levels are sorted by `means`: without a least size, some optimum is contiguous there.
    """
    sums = np.stack([model.rows, model.weight, model.weight * (means - model.overall)])
    if limits.in_order:
        yield from _Splitter(model, sums, limits).groupings()
        return
    order = np.lexsort((model.rows, means))
    places = np.argsort(order)
    # Equal means lose nothing by merging, and most small levels of a binary target have a twin.
    steps = np.diff(means[order], prepend=-np.inf) > 1e-13 * np.abs(means).max()
    twins = _Splitter(model, np.add.reduceat(sums[:, order], np.flatnonzero(steps), axis=1), limits)
    found, twin_of = 0, (np.cumsum(steps) - 1)[places]
    for grouping in twins.groupings():
        found += 1
        yield grouping[twin_of]
    for grouping in islice(_Splitter(model, sums[:, order], limits).groupings(), found, None):
        yield grouping[places]


class _Splitter:
    """A state is a number of levels placed, plus `stops` once the unordered level is placed too."""

    def __init__(self, model: LinearModel, sums: Floats, limits: Limits) -> None:
        self.model, self.limits, self.levels = model, limits, sums.shape[1]
        self.stops = (limits.in_order or self.levels) + 1
        self.running = np.pad(sums[:, : self.stops - 1].cumsum(axis=1), ((0, 0), (1, 0)))
        if self.stops == self.levels:
            self.running = np.hstack([self.running, self.running + sums[:, -1:]])
        self.tie = tie_width(model.gain(sums[1], sums[2]))

    def groupings(self) -> Iterator[Grouping]:
        states = self.running.shape[1]
        step = self._try_all() if self.limits.in_order or states <= _FEW else self._bisect
        costs, starts = np.r_[0.0, np.full(states - 1, np.inf)], []
        while True:
            costs, start = step(costs)
            if costs[-1] == np.inf:
                return
            starts.append(start.astype(np.int32))
            path = [states - 1]
            for layer in reversed(starts):
                path.append(int(layer[path[-1]]))
            placed, ends = np.divmod(path[::-1], self.stops)
            grouping = np.repeat(np.arange(len(starts)), np.diff(ends))
            yield np.append(grouping, np.flatnonzero(np.diff(placed)))

    def _cost(self, start: Grouping, end: Grouping) -> Floats:
        rows, weight, excess = (running[end] - running[start] for running in self.running)
        gain = self.model.gain(np.maximum(weight, 1e-16 * self.running[1, -1]), excess)
        return np.where(rows >= max(self.limits.min_rows, 1), -gain, np.inf)

    def _try_all(self) -> Callable[[Floats], tuple[Floats, Grouping]]:
        states = np.arange(self.running.shape[1])
        placed, ends = np.divmod(states, self.stops)
        moves = np.empty((len(states), len(states)))
        for block in np.array_split(states, 1 + len(states) // _FEW):
            onward = (placed[block, None] >= placed) & (ends[block, None] >= ends)
            moves[block] = np.where(onward, self._cost(states, block[:, None]), np.inf)

        def step(costs: Floats) -> tuple[Floats, Grouping]:
            totals = moves + costs
            least = totals.min(axis=1)
            return least, (totals <= least[:, None] + self.tie).argmax(axis=1)

        return step

    def _bisect(self, costs: Floats) -> tuple[Floats, Grouping]:
        """With sorted means, a later end never has an earlier best start.

        So each pass settles the ends halfway between settled ones, trying each start about once.
        """
        last = self.stops - 1
        least, best = np.full(self.stops, np.inf), np.zeros(self.stops + 1, np.intp)
        best[-1] = last
        for stride in 2 ** np.arange(last.bit_length())[::-1]:
            ends = np.arange(stride, self.stops, 2 * stride)
            low = best[ends - stride]
            high = np.minimum(best[np.minimum(ends + stride, self.stops)], ends - 1)
            counts = np.maximum(high - low, 0) + 1
            firsts = counts.cumsum() - counts
            starts = np.arange(counts.sum()) + np.repeat(low - firsts, counts)
            totals = costs[starts] + self._cost(starts, np.repeat(ends, counts))
            least[ends] = np.minimum.reduceat(totals, firsts)
            winners = np.flatnonzero(totals <= np.repeat(least[ends] + self.tie, counts))
            best[ends] = starts[winners[np.searchsorted(winners, firsts)]]
        return least, best[:-1]
