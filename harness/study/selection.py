"""How the winner is chosen. It stands with the record, since a stored row must name the same winner ever after."""

from collections.abc import Mapping, Sequence
from statistics import fmean

MOST_FINALISTS, TRIALS_PER_FINALIST = 3, 6
RANDOM_TRIALS = 6  # TPE samples at random until it knows this many


def finalists_among(trials: int) -> int:
    """How many trials are confirmed beside the default setting."""
    return min(MOST_FINALISTS, -(-trials // TRIALS_PER_FINALIST)) if trials > 1 else 0


def runs(finalists: int, seeds: int) -> int:
    return (finalists + 1) * seeds if finalists else 0


def finalists(gains: Mapping[int, float], count: int) -> list[int]:
    """The default setting, which is trial 0, and the best of the others. `gains` holds each complete trial's."""
    others = sorted(gains.keys() - {0}, key=lambda trial: (-gains[trial], trial))
    chosen = sorted({*others[:count], *({0} & gains.keys())})
    return chosen if count and len(chosen) > 1 else []


def best(gains: Mapping[int, Sequence[float | None]]) -> int:
    """The trial with the fewest failed runs, given as None, and then the best mean. The earliest wins a tie."""

    def merit(trial: int) -> tuple[int, float]:
        reached = [gain for gain in gains[trial] if gain is not None]
        return len(reached) - len(gains[trial]), fmean(reached)

    return max(sorted(gains), key=merit)
