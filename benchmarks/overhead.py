"""What a trial costs beyond its training: ten epochs of next to nothing, with MLflow on."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness.study.folder import Study

FEW, MANY = 10, 110
MODEL = """
import torch
from harness.contract import Model, Output

class Linear(Model):
    def __init__(self, config, schema):
        super().__init__(config, schema)
        self.output = torch.nn.Linear(schema.width, schema.classes)

    def forward(self, batch):
        return Output(self.output(batch.features))
"""
TABLE = "label,audio_0\n" + "".join(f"{k % 2},{k % 3}\n" for k in range(30))


def timed(folder: Path, *arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def ours(trials: int) -> tuple[float, float]:
    """The whole command, and how long it took until the first trial began."""
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), time.time()
        (folder / "linear.py").write_text(MODEL)
        (folder / "data.csv").write_text(TABLE)
        options = f"--model linear.py --dataset data.csv --trials {trials} --seeds 1 --epochs 10 --set patience=10"
        seconds = timed(folder, "-m", "harness.sweep", *options.split(), "--no-prune", "--concurrency", "2")
        done = Study(folder / "runs/data").rows()[0].trials(0)
        return seconds, min(trial.finished - trial.curve.seconds for trial in done) - started


def stock_trial(config: dict[str, Any]) -> None:
    import torch  # noqa: F401
    from ray import tune

    for epoch in range(10):
        tune.report({"score": config["lr"] * epoch})


def stock_recipe(trials: int) -> None:
    """Ray Tune's OptunaSearch and MLflowLoggerCallback, with reused workers. Its trials train nothing at all."""
    from harness.tuning import runtime

    with runtime.private_ray(runtime.local_capacity()):
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback
        from ray.tune.search.optuna import OptunaSearch

        search = {"metric": "score", "mode": "max", "search_alg": OptunaSearch(), "max_concurrent_trials": 2}
        tracking = [MLflowLoggerCallback("sqlite:///mlflow.db", experiment_name="stock")]
        tune.Tuner(
            stock_trial,
            param_space={"lr": tune.loguniform(1e-4, 1e-2)},
            tune_config=tune.TuneConfig(num_samples=trials, reuse_actors=True, **search),
            run_config=tune.RunConfig(storage_path=str(Path.cwd()), callbacks=tracking, verbose=0),
        ).fit()


def stock(trials: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        return timed(Path(name), __file__, str(trials))


def main() -> None:
    print(f"--help: {min(timed(Path.cwd(), '-m', 'harness.sweep', '--help') for _ in range(3)):.2f} s")
    (few, first), (many, _) = ours(FEW), ours(MANY)
    each, other = (many - few) / (MANY - FEW), (stock(FEW + 30) - stock(FEW)) / 30
    print(f"The first trial begins after {first:.1f} s, and {FEW} trials take {few:.1f} s in all.")
    print(f"Each further trial: {each:.3f} s; by the stock recipe {other:.3f} s, {other / each:.1f}x")


if __name__ == "__main__":
    stock_recipe(int(sys.argv[1]))
