"""Which encoders each column and combination gets, and which families join them."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import Any

from polars_catenc.auto import families
from polars_catenc.auto.encoder import Auto
from polars_catenc.auto.families import Choice, Family, encoders_of
from polars_catenc.auto.judge import Judge
from polars_catenc.auto.sample import Combination, Sample, alone, is_sparse
from polars_catenc.auto.search import WEAK, Search
from polars_catenc.auto.share import Share
from polars_catenc.auto.trials import Trial, counts_tell
from polars_catenc.encoders import Centred, Count, OneHot
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import Options, output_names, replaced_column, resolve
from polars_catenc.errors import require_columns
from polars_catenc.keys import Tokens, is_list
from polars_catenc.sources import Source

# Out of fold, each of a few large levels has a value for every fold, and a model fits that noise.
_FEW_LEVELS = 10
# An indicator shrinks nothing, so that a rarer level needs the mean.
_LEAST_ROWS = 5
_MOST_NUMBERS = 100
# A number is a measurement, and has no levels, if more of the rows are alone with their value.
_MOST_ALONE = 0.5


class _Probe(Centred):
    """Checks the arguments under the name that the user knows."""

    name = "Auto"


def choices(auto: Auto, source: Source, options: Options) -> list[Choice]:
    """The features that are kept, the combinations that are not, and then the families."""
    return _Choosing(auto, source, options).run()


def _has_items(dtype: Any) -> bool:
    """A list of floats is a vector, whose numbers are no levels."""
    return is_list(dtype) and not dtype.inner.is_float()


class _Choosing:
    def __init__(self, auto: Auto, source: Source, options: Options) -> None:
        self._auto, self._schema = auto, source.schema
        self._resolve = partial(resolve, source, options=options, serving=True)
        self._shared = {field.name: getattr(auto, field.name) for field in fields(Encoder)[1:]}
        request = self._resolve(_Probe(auto.columns, **self._shared))
        self._keys = [*{feature.key.columns: None for feature in request.features}]
        self._columns = tuple(key[0] for key in self._keys if len(key) == 1)
        taken = {*request.read_columns, *options.label_columns, *options.weight_columns}
        free = {name: dtype for name, dtype in source.schema.items() if name not in taken}
        # The model will have these too, so a feature that only stands in for them is no gain.
        numbers = [name for name, dtype in free.items() if dtype.is_numeric()][:_MOST_NUMBERS]
        # Whoever names the columns has left the others out.
        others = (free if auto.columns is None else ()) if auto.others is None else auto.others
        require_columns(others, source.schema, "column")
        self._numbers = [c for c in numbers if c in others and "numbers" not in auto.without]
        self._lists = [c for c in free if c in others and _has_items(free[c])]
        self._sample = Sample(source, request, auto.sample, numbers, self._numbers + self._lists)
        # A share would come once for each class and target.
        self._rarity = Share if sum(len(o.responses) for o in request.targets) == 1 else Count

    def run(self) -> list[Choice]:
        auto, search = self._auto, Search(self._sample, self._keys)
        verdicts = search.interactions(auto.budget, auto.max_interactions)
        trials = dict.fromkeys(search.given, "many or rare levels")
        trials |= {trial: reason for trial, is_proposed, reason in verdicts if is_proposed}
        choices = self._encoded(trials)
        proposed = [c for c, why in zip(choices, trials.values(), strict=True) if why == WEAK]
        self._kept = [choice for choice in choices if choice not in proposed]
        self._core, rulings = list(self._kept), []
        for name, offered in self._families(proposed):
            members = self._without_clashes(offered)
            if not (members and self._sample.responses.size):
                continue
            is_kept, gain, z = self._judge.consider(encoders_of(members))
            reason = "helps a small model" if is_kept else "no help beyond noise"
            rulings.append(Choice((name,), None, reason, None, gain, z))
            self._kept += [m._replace(reason=m.reason or name) for m in members if is_kept]
        taken = {choice.key for choice in self._kept if choice in choices}
        rest = [
            Choice(t.columns, [], "no help beyond noise" if ok else why, None, t.gain, t.z)
            for t, ok, why in verdicts
            if t.columns not in taken
        ]
        return [self._with_options(c, extra=c not in choices) for c in self._kept] + rest + rulings

    def _without_clashes(self, offered: Sequence[Choice]) -> list[Choice]:
        """An extra gives way to a column or an earlier feature with one of its names."""
        taken, members = {*self._schema, *self._names(self._kept)} if offered else set(), []
        for member in offered:
            if taken.isdisjoint(names := self._names([member])):
                taken |= names
                members.append(member)
        return members

    def _names(self, choices: Sequence[Choice]) -> set[str]:
        """Those of the new columns, apart from indicators."""
        request = self._resolve(encoders_of(self._with_options(c, extra=True) for c in choices))
        names = {name for f in request.features for name in output_names(request, f, ())}
        return names - {*map(replaced_column, request.features)}

    @cached_property
    def _judge(self) -> Judge:
        named = [self._sample[c] for c in self._columns if self._schema[c].is_numeric()]
        numbers = [*self._sample.context, *(x.cast(float).to_numpy() for x in named)]
        return Judge(self._sample, encoders_of(self._core), numbers)

    def _families(self, combinations: Sequence[Choice]) -> Iterator[Family]:
        auto, sample = self._auto, self._sample
        # Larger trees learn a combination of large levels unaided, so those are judged apart.
        rare = [c for c in combinations if is_sparse(sample.level_sizes(c.columns))]
        yield "rare combinations", rare
        yield "common combinations", [choice for choice in combinations if choice not in rare]
        keys = [choice.columns for choice in self._kept]
        if "half_lives" not in auto.without:
            yield from families.half_lives(sample, self._keys)
        yield from self._numbers_as_levels(keys)
        if auto.keeps_fractions:
            yield from families.relative_numbers(sample, self._columns, self._numbers)
        if "text" not in auto.without:
            yield from families.text(sample, self._columns, self._lists)
        if "row" not in auto.without and auto.budget and auto.max_interactions:
            yield from families.whole_row(sample, self._columns)
        # A joint model has no policies, and so could not keep the user's.
        plain = (auto.min_count, auto.unseen, auto.missing) == (None, "prior", "level")
        if "joint" not in auto.without and plain and auto.keeps_fractions:
            yield from families.joint_model(sample, keys)

    def _numbers_as_levels(self, core: list[Combination]) -> Iterator[Family]:
        sizes = {name: self._sample.level_sizes((name,)) for name in self._numbers}
        numbers = [n for n in sizes if len(sizes[n]) > 1 and alone(sizes[n]) <= _MOST_ALONE]
        if not numbers:
            return
        search = Search(self._sample, core + [(name,) for name in numbers])
        room = self._auto.max_interactions - len(core) + len(self._keys)
        verdicts = search.interactions(self._auto.budget, room, among=numbers)
        yield "combinations with numbers", self._encoded({t: "" for t, ok, _ in verdicts if ok})
        many = [t for t in search.given[len(core) :] if len(sizes[t.columns[0]]) > _FEW_LEVELS]
        yield "numbers as levels", self._encoded(dict.fromkeys(many, ""))

    def _encoded(self, reasons: dict[Trial, str]) -> list[Choice]:
        sparse = [t.columns for t in reasons if is_sparse(self._sample.level_sizes(t.columns))]
        rarity = [self._rarity] if counts_tell(self._sample, sparse) else []
        return [
            self._choice(trial, reason, rarity if trial.columns in sparse else [Count])
            for trial, reason in reasons.items()
        ]

    def _choice(self, trial: Trial, reason: str, counts: Sequence[type[Encoder]]) -> Choice:
        key, sizes = trial.columns, self._sample.level_sizes(trial.columns)
        levels = len(sizes)
        if len(key) == 1 and 1 < levels <= _FEW_LEVELS and (sizes >= _LEAST_ROWS).all():
            # Rows outside the sample may hold any number of rare levels.
            indicators = OneHot(max_levels=_FEW_LEVELS, drop_first=levels == 2)
            return Choice(key, [indicators], "few levels, none rare", levels, *trial[1:])
        stays = len(key) == 1 and self._schema[key[0]].is_numeric() and levels > _FEW_LEVELS
        encoders: list[Encoder] = [Centred(suffix="_effect" * stays or None)]
        encoders += [kind(suffix=f"_{kind.__name__.lower()}") for kind in counts]
        return Choice(key, encoders, reason + "; the number stays" * stays, levels, *trial[1:])

    def _with_options(self, choice: Choice, *, extra: bool = False) -> Choice:
        shared = dict(self._shared)
        if extra:
            # A column that nobody asked to have encoded must not stop the rows.
            shared = {name: value for name, value in shared.items() if value != "error"}
        if isinstance(choice.key, Tokens):
            del shared["max_unique"], shared["cut"]

        def settled(encoder: Encoder) -> Encoder:
            suffix = (encoder.suffix or "") + (self._auto.suffix or "") or None
            clean = encoder.clean_text or self._auto.clean_text
            return replace(replace(encoder, **shared), suffix=suffix, clean_text=clean)

        return choice._replace(encoders=[*map(settled, choice.encoders or ())])
