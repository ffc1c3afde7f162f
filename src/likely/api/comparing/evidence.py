"""What the tests need of one side, whether it has rows or only a model's profile of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.core.profile.correlations import LABEL, Feature, correlations
from likely.core.profile.profile import Profile
from likely.data.block import Block
from likely.data.cells.dates import DateSpelling
from likely.data.cells.labels import Vocabulary
from likely.models.table.profile.margins import Span, label_counts, margin_of, span_margin
from likely.summaries.ordered import Ordered, ordered
from likely.threads import ordered_map

_THREADED_ROWS = 10_000
_UNSAMPLED = 1e-9  # the weight of a label that a model knows, and its profile has missed


class Layout(NamedTuple):
    """How the compared columns are read, by position. Any others are numbers.

    Attributes:
        clocks: dates and running numbers.
    """

    names: Sequence[str]
    labels: Mapping[int, Sequence[Label]]
    dates: Mapping[int, DateSpelling]
    clocks: Collection[int]
    identifiers: Collection[int] = ()
    spans: Sequence[Span] = ()

    @property
    def steady(self) -> list[int]:
        """The columns whose values are expected to stay as they are."""
        changing = {*self.clocks, *self.identifiers}
        return [at for at in range(len(self.names)) if at not in changing]


class Evidence(NamedTuple):
    """Each column's values, those of the spans, and the correlations of any features.

    Attributes:
        weight: that of the rows, or None if nothing is known of their empty cells.
    """

    margins: Sequence[Ordered]
    spans: Mapping[Span, Ordered]
    correlations: Callable[[Sequence[Feature]], Floats]
    weight: float | None


def of_rows(block: Block, layout: Layout, drawn: bool = False) -> Evidence:
    run: Any = ordered_map if len(block) > _THREADED_ROWS else map
    margins = list(run(partial(margin_of, block), range(len(layout.names))))
    spans = {span: span_margin(block, span) for span in layout.spans}
    weight = None if drawn else block.total_weight
    return Evidence(margins, spans, partial(correlations, block), weight)


def of_profile(
    profile: Profile,
    labels_of: Mapping[int, Sequence[Label]],
    places: Sequence[int],
    layout: Layout,
) -> tuple[Evidence, Layout]:
    """For the model's columns at `places`. The layout gains any labels that it lacks."""
    every: list[Ordered] = [one.scaled(profile.worth) for one in profile.margins]
    margins, labels = [every[place] for place in places], {}
    aspects: dict[Feature, int] = {}  # the profile's own, for the layout's labels
    for at, known in layout.labels.items():
        mine, spellings = labels_of[places[at]], Vocabulary(known)
        spelled = [spellings.spelled(label) for label in mine]
        labels[at] = tuple(dict.fromkeys([*known, *spelled]))
        code_of = {label: code for code, label in enumerate(labels[at])}
        codes = [code_of[label] for label in spelled]
        counts = label_counts(margins[at], len(mine)) + _UNSAMPLED
        margins[at] = ordered(np.array(codes, float), counts)
        aspects |= {(at, LABEL + new): LABEL + old for old, new in enumerate(codes)}

    def kept_correlations(features: Sequence[Feature]) -> Floats:
        return profile.correlations(
            [(places[at], aspects.get((at, a), -1) if at in labels else a) for at, a in features]
        )

    spans = {
        (places.index(at), places.index(origin)): margin
        for (at, origin), margin in zip(
            profile.spans, every[len(every) - len(profile.spans) :], strict=True
        )
        if at in places and origin in places
    }
    found = Evidence(margins, spans, kept_correlations, profile.weight * profile.worth)
    return found, layout._replace(labels=labels)
