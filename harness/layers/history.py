"""Each turn's recent history, as one sequence per turn."""

from typing import NamedTuple

import numpy as np

from harness.contract import Edges, Layout


class Histories(NamedTuple):
    """Slots in time order. Turns with no history have an empty sequence."""

    edges: Edges  # from the turn in each slot to the turn whose history it is
    layout: Layout

    @classmethod
    def of(cls, edges: Edges, turns: Layout) -> "Histories":
        return cls(edges, Layout(np.bincount(edges.target, minlength=turns.size), turns.device))


def earlier_turns(turns: Layout, count: int) -> Edges:
    edges = turns.window(count, 0)
    return edges.only(edges.source != edges.target)
