"""What each row cost."""

import numpy as np

from harness.analysis.results import Result, Results
from harness.analysis.tables.table import Table, cells


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def run_seconds(result: Result) -> float:
    """The mean time to train one seed."""
    return float(np.mean([sum(run.curve.seconds for run in runs) for runs in result.runs.values()]))


def cost(results: Results) -> Table:
    rows = []
    for result in results.rows:
        trials = result.row.all_trials()
        finals = result.finals
        counts = [sum(trial.state == state for trial in trials) for state in ("pruned", "failed")]
        epoch = np.median([epoch.seconds for run in finals for epoch in run.curve.epochs])
        total = sum(run.curve.seconds for run in trials + finals)
        times = duration(float(epoch)), duration(total)
        rows.append(
            cells(
                result.title,
                f"{finals[0].curve.parameters:,}",
                len(trials),
                *counts,
                result.row.record.space.epochs,
                *times,
            )
        )
    return Table(
        "cost",
        f"Cost on {results.name}: trained parameters of the tuned configuration, the trials and how they ended, "
        "the most epochs allowed, the median time of a final run's epoch, and the time of all runs added together.",
        ["Model", "Parameters", "Trials", "Pruned", "Failed", "Epochs", "Epoch", "Compute"],
        [rows],
        wide=True,
    )
