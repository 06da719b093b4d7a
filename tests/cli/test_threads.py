"""Ranks as threads, and how the program finds out whether a launcher started it."""

import os
import pty
import subprocess

import numpy as np
import pytest
from conftest import MPI_ENVIRONMENT, PROGRAM, Result

# What srun sets for each of four tasks, with no MPI plugin.
SLURM_STEP = {
    "SLURM_JOBID": "7",
    "SLURM_NODELIST": "node",
    "SLURM_STEP_ID": "0",
    "SLURM_STEPID": "0",
    "SLURM_NTASKS": "4",
    "SLURM_STEP_NUM_TASKS": "4",
    "SLURM_PROCID": "0",
    "SLURM_TASK_PID": "1",
}


@pytest.fixture(scope="module")
def grid(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "grid.h5"
    assert run("simulate", "grid", "--units", 10000, "--out", path).returncode == 0
    return path


def fit_in(environment, data, out, *options, wrapper=(), stdin=subprocess.DEVNULL):
    """Runs the program with no variable but these."""
    command = [*wrapper, PROGRAM, "fit", data, "--out", out, "--lambda", "1", "--select", "none", *options]
    done = subprocess.run(command, env=environment, stdin=stdin, capture_output=True, text=True, timeout=120)
    return Result(out, done.returncode, done.stdout, done.stderr)


def assert_same_results(threads, ranks):
    assert threads.summary["ranks"] == ranks.summary["ranks"]
    for name in ("units.csv", "clusters.csv"):
        assert (threads.out / name).read_bytes() == (ranks.out / name).read_bytes()
    for ours, expected in zip(threads.fits, ranks.fits, strict=True):
        assert np.array_equal(ours.beta, expected.beta)


def test_threads_fit_a_panel_as_that_many_ranks_do(fit, make_panel):
    data = make_panel("binomial", units=60, rows=20)
    options = "--model binomial --unit unit --time time --response y --varying x --shared z --path 5"
    assert_same_results(fit(data, options, "--threads 3"), fit(data, options, ranks=3))


def test_threads_fit_a_map_as_that_many_ranks_do(fit, grid):
    assert_same_results(fit(grid, "--path 4 --threads 3"), fit(grid, "--path 4", ranks=3))


def test_an_error_in_one_threads_rows_is_said_once(fit, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("a,b\n" + "1,2\n" * 500 + "3\n")
    assert fit(data, "--threads 3", status=2).stderr == fit(data, status=2).stderr


@pytest.mark.parametrize(("threads", "ranks"), [(0, 1), (100000, 1), (2, 2)])
def test_a_count_of_threads_that_cannot_be_had_is_refused(fit, grid, threads, ranks):
    assert "--threads" in fit(grid, "--threads", threads, ranks=ranks, status=2).stderr


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system has no affinity to set")
def test_alone_it_needs_no_environment_and_takes_the_cores_that_it_may_use(grid, tmp_path):
    cores = sorted(os.sched_getaffinity(0))[:2]
    for count in range(1, len(cores) + 1):
        pinned = ["taskset", "-c", ",".join(map(str, cores[:count]))]
        assert fit_in({}, grid, tmp_path / str(count), wrapper=pinned).summary["ranks"] == count
    assert fit_in({"OMP_NUM_THREADS": "1"}, grid, tmp_path / "limited").summary["ranks"] == 1


def test_under_a_launcher_a_single_rank_takes_one_thread(grid, tmp_path):
    environment = os.environ | MPI_ENVIRONMENT | {"OMP_NUM_THREADS": "2"}
    launcher = ["mpirun", "--bind-to", "none", "-n", "1"]
    assert fit_in(environment, grid, tmp_path / "out", wrapper=launcher).summary["ranks"] == 1


@pytest.mark.parametrize("inherited", [{}, {"SLURM_PTY_PORT": "4000"}])
def test_tasks_that_mpi_cannot_join_are_refused_before_they_write(grid, tmp_path, inherited):
    result = fit_in(SLURM_STEP | inherited, grid, tmp_path / "out", wrapper=["setsid", "--wait"])
    assert result.returncode == 2
    assert "started 4 processes" in result.stderr
    assert not result.out.exists()


def test_a_command_typed_inside_srun_pty_runs_alone(grid, tmp_path):
    environment = SLURM_STEP | {"SLURM_PTY_PORT": "4000", "PMIX_RANK": "0"}
    terminal = pty.openpty()
    try:
        wrapper = ["setsid", "--wait", "--ctty"]
        result = fit_in(environment, grid, tmp_path / "out", wrapper=wrapper, stdin=terminal[1])
    finally:
        for end in terminal:
            os.close(end)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("design", "name", "options"),
    [
        ("points", "data.csv", "--trace --checkpoint-every 0"),
        ("grid", "data.h5", "--penalty mcp"),
        ("counts", "data.csv", "--model multinomial --unit unit"),
    ],
)
def test_whole_runs_on_threads_end_well_and_leave_a_result_that_can_be_cut(run, fit, tmp_path, design, name, options):
    assert run("simulate", design, "--units", 400, "--out", tmp_path / name).returncode == 0
    result = fit(tmp_path / name, options, "--threads 3 --path 5")
    assert result.summary["ranks"] == 3
    assert len(result.table("units")) == 400
    assert run("export", result.out, "--clusters", 2, "--out", tmp_path / "cut.csv").returncode == 0
