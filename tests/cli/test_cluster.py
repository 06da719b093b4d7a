"""The job scripts on a real Slurm, a run over TCP, and the scaling script."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from conftest import MPI_ENVIRONMENT, PROGRAM, ROOT, Result
from hooks import held_at

ENVIRONMENT = os.environ | MPI_ENVIRONMENT | {"PAIRFUSE": str(PROGRAM)}
APART = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]


def run_apart(script, *words, needs, variables=None):
    """Runs a script of tests/cluster where it can reach no network, and leave no process behind."""
    if missing := [program for program in needs if not shutil.which(program)]:
        pytest.skip(f"{', '.join(missing)} not installed")
    if subprocess.run([*APART, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user has no right to make namespaces")
    command = [*APART, ROOT / "tests" / "cluster" / script, *words]
    environment = ENVIRONMENT | (variables or {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("plugin", ["pmix", "none"])
def test_the_job_scripts_run_on_slurm_and_a_signalled_job_requeues_itself(run, fit, tmp_path, plugin):
    assert run("simulate", "grid", "--units", 10000, "--out", tmp_path / "data.h5").returncode == 0
    programs = ["slurmctld", "slurmd", "sbatch", "munged", "ip", "script"]
    run_apart("slurm.sh", tmp_path, plugin, needs=programs, variables=held_at("checkpoint.bin", 3, tmp_path / "held"))
    single, requeued = (Result(tmp_path / name, 0, "", "") for name in ("single", "requeued"))
    assert single.summary["ranks"] == requeued.summary["ranks"] == 2
    assert Result(tmp_path / "one", 0, "", "").summary["ranks"] == 1
    assert "stopped on request" in (tmp_path / "requeued.log").read_text()
    assert requeued.summary["resumed_fits"] is not None
    assert requeued.table("units").cluster.equals(single.table("units").cluster)
    assert "Restarts=0" in (tmp_path / "first-task.txt").read_text()
    here = fit(tmp_path / "data.h5", "--lambda 0.1")
    for name in ("bare", "typed"):
        there = Result(tmp_path / name, 0, "", "")
        assert there.summary["fits"][0]["objective"] == pytest.approx(here.summary["fits"][0]["objective"], rel=1e-5)
    assert "the launcher started 2" in (log := (tmp_path / "lone.log").read_text()) and "status 2" in log
    runs = sorted(path.name for path in (tmp_path / "scaling").iterdir())
    assert runs == ["strong-1.json", "strong-2.json", "weak-1.json", "weak-2.json"]


def test_two_hosts_over_tcp_agree_with_one_rank(run, fit, tmp_path):
    data, out = tmp_path / "data.h5", tmp_path / "hosts"
    assert run("simulate", "grid", "--units", 10000, "--out", data).returncode == 0
    sent = run_apart("two_hosts.sh", PROGRAM, "fit", data, "--lambda", "1,3", "--out", out, "--quiet", needs=["ip"])
    both, alone = Result(out, 0, "", "").summary, fit(data, "--lambda 1,3").summary
    assert int(sent) > both["halo_bytes"][0] * sum(entry["iterations"] for entry in both["fits"]) > 0
    for ours, expected in zip(both["fits"], alone["fits"], strict=True):
        assert ours["objective"] == pytest.approx(expected["objective"], rel=2e-5)


def test_the_scaling_script_gives_a_table_and_plots(tmp_path):
    script = [ROOT / "scripts" / "scaling.py"]
    launcher = ["--launcher", "mpirun --oversubscribe --bind-to none", "--program", PROGRAM]
    sizes = ["--ranks", "1,3", "--units", "900", "--units-per-rank", "400", "--fit=--lambda 2"]
    subprocess.run([*script, "run", "--out", tmp_path, *launcher, *sizes], env=ENVIRONMENT, check=True, timeout=120)
    subprocess.run([*script, "plot", "--out", tmp_path], check=True, timeout=120)
    table = pd.read_csv(tmp_path / "scaling.csv")
    assert table[["kind", "ranks", "units"]].values.tolist() == [
        ["strong", 1, 900],
        ["strong", 3, 900],
        ["weak", 1, 400],
        ["weak", 3, 1200],
    ]
    parts = table.filter(regex="launch|_compute|_communication")
    assert np.allclose(parts.sum(axis=1), table.seconds)
    assert table.efficiency[3] == pytest.approx(table.seconds[2] / table.seconds[3])
    assert table.solve_communication[1] > 0
    for name in ("speedup", "efficiency", "phases"):
        assert "<svg" in (tmp_path / f"{name}.svg").read_text()
