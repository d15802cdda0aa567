"""How many epochs are still to come. The two constants are about what searches on MELD take."""

from collections.abc import Sequence
from statistics import fmean

PEAK_EPOCH = 14  # an unpruned run stops `patience` epochs after it
PRUNED_SHARE = 0.9  # of an unpruned run's epochs: the mean over trials that may be pruned


def whole_run(limit: int, patience: int, seen: Sequence[int] = ()) -> float:
    """`seen` are the lengths of the model's complete runs so far. The guess counts as one more."""
    return fmean([min(limit, PEAK_EPOCH + patience), *seen])


def prunable_run(whole: float, seen: Sequence[int] = ()) -> float:
    return fmean([max(min(whole, 4), PRUNED_SHARE * whole), *seen])
