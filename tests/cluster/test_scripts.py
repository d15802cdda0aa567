"""What would be submitted, run by bash with a stand-in for Python."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.cluster import jobs, slurm
from tests.commands import harness

ONE_NODE = slurm.Allocation(nodes=1, cpus=2, gpus=0, time="10", memory=None, partition=None, account=None)
words = st.lists(st.text(" '\"$`\\;&|<>(){}*?!#~\nab-é"), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """Prints its arguments, and fails with status 3."""
    path = tmp_path_factory.mktemp("odd folder") / "py'thon"
    body = "import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(3 * (sys.argv[1] != '-c'))"
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", "-c", body])} "$@"\n')
    path.chmod(0o755)
    return str(path)


def run(script, **environment):
    done = subprocess.run(
        ["/bin/bash", "-c", script], capture_output=True, text=True, env=environment | {"PATH": "/bin:/usr/bin"}
    )
    assert done.returncode == 3, done.stderr
    return json.loads(done.stdout)[3:]


@given(arguments=words)
def test_arguments_arrive_intact_and_a_failure_fails_the_job(echo, arguments):
    assert run(slurm.script(ONE_NODE, arguments).replace(shlex.quote(sys.executable), shlex.quote(echo))) == arguments
    assert run(jobs.entrypoint(arguments, Path(echo).parent, echo, upload=False)) == [*arguments, "--address", "auto"]


def test_a_requeued_job_does_not_redo_its_work(echo):
    script = slurm.script(ONE_NODE, ["--redo", "x"]).replace(shlex.quote(sys.executable), shlex.quote(echo))
    assert (run(script), run(script, SLURM_RESTART_COUNT="1")) == (["x", "--redo"], ["x"])


def test_a_dry_run_prints_the_script():
    script = harness("submit slurm --nodes 2 --gpus 4 --partition gpu --time 1-12 --dry-run -- --model all")
    for line in ("nodes=2", "gpus-per-node=4", "partition=gpu", "signal=B:USR1@120", "requeue"):
        assert f"#SBATCH --{line}\n" in script
    assert "ray stop" not in script
    assert "ray job submit" in harness("submit ray --dry-run -- --model all")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--time soon -- --model lmf", "HH:MM:SS"),
        ("--account 'a b' -- --model lmf", "would not take"),
        ("-- --modle lmf", "No such option"),
    ],
)
def test_a_mistake_is_refused_before_submission(line, message):
    assert message in harness(f"submit slurm --dry-run {line}", status=2)


def test_slurms_time_formats():
    assert [slurm.seconds(text) for text in ("90", "1:30", "1:00:30", "1-2", "1-0:01")] == [
        5400,
        90,
        3630,
        93600,
        86460,
    ]
