"""Runs that are stopped, killed or out of room, and then resumed.

PAIRFUSE_KILLS sets how often the run is killed (default 6).
"""

import fcntl
import itertools
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import MPI_ENVIRONMENT, command_for
from hooks import held_at, without_time

LAMBDAS = "--lambda=0.3,0.6,1,2,4,8"
UNFINISHED = "checkpoint.bin.*.partial"


@pytest.fixture(scope="module")
def grid(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("grid") / "grid.h5"
    assert run("simulate", "grid", "--units", 22500, "--out", path).returncode == 0
    return path


@contextmanager
def held(*arguments, at, count=1, ranks=1):
    """A job that waits for a signal, at its `count`th write or rename to the file named `at`."""
    with tempfile.TemporaryDirectory() as folder:
        mark = Path(folder, "held")
        with subprocess.Popen(
            command_for(arguments, ranks),
            env=os.environ | MPI_ENVIRONMENT | held_at(at, count, mark),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as job:
            try:
                while not mark.exists():
                    assert job.poll() is None, job.stderr.read()
                    time.sleep(0.01)
                yield job
            finally:
                if job.returncode is None:
                    job.terminate()
                    job.communicate(timeout=120)


def ranks_of(job):
    children = [
        int(pid) for path in Path(f"/proc/{job.pid}/task").glob("*/children") for pid in path.read_text().split()
    ]
    return children or [job.pid]


def await_release_of(folder):
    """mpirun may end before the ranks that it kills."""
    with (folder / ".pairfuse-lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def assert_same_optima(result, expected, tolerance=2e-5):
    assert result.summary["status"] == "converged"
    for ours, theirs in zip(result.summary["fits"], expected.summary["fits"], strict=True):
        assert ours["lambda"] == theirs["lambda"]
        assert ours["objective"] == pytest.approx(theirs["objective"], rel=tolerance)
    assert result.summary["selected"]["clusters"] == expected.summary["selected"]["clusters"]
    assert not [*result.out.glob("checkpoint*"), *result.out.glob(".*")]


@pytest.mark.parametrize(
    "number, before, after", [(signal.SIGTERM, 1, 3), (signal.SIGUSR1, 2, 1), (signal.SIGUSR1, 3, 2)]
)
def test_a_signal_saves_the_work_for_any_number_of_ranks(fit, grid, tmp_path, number, before, after):
    out = tmp_path / "out"
    with held("fit", grid, LAMBDAS, "--out", out, "--checkpoint-every", 0, at="checkpoint.bin", ranks=before) as job:
        job.send_signal(number)
        assert "--resume" in job.communicate(timeout=120)[1]
    assert job.returncode == 75
    assert [path.name for path in out.iterdir()] == ["checkpoint.bin"]
    assert "give --resume" in fit(grid, LAMBDAS, out=out, status=2).stderr
    assert "--tol was 1e-05" in fit(grid, LAMBDAS, "--resume --tol 1e-3", out=out, status=2, ranks=after).stderr
    resumed = fit(grid, LAMBDAS, "--resume", out=out, ranks=after)
    assert resumed.summary["resumed_fits"] is not None
    assert_same_optima(resumed, fit(grid, LAMBDAS))


PANEL = "--unit unit --time time --response y --varying x --shared z"


@pytest.mark.parametrize(
    "model, options",
    [
        ("binomial", "--correlation ar1"),
        ("poisson", "--penalty l1 --graph threshold:0.3 --trace"),
        ("gaussian", "--penalty mcp --graph complete"),
    ],
)
def test_a_run_that_is_out_of_time_goes_on(fit, make_panel, tmp_path, model, options):
    panel, out = make_panel(model, units=60, rows=30), tmp_path / "out"
    words = (PANEL, options, f"--model {model} --path 6")
    assert "give --resume" in fit(panel, *words, "--max-seconds 0", out=out, status=3, ranks=2).stdout
    resumed, expected = fit(panel, *words, "--resume", out=out, ranks=3), fit(panel, *words)
    assert resumed.summary["resumed_fits"] == 0
    assert resumed.summary["status"] == "converged"
    assert resumed.summary["fits"][0]["objective"] == pytest.approx(expected.summary["fits"][0]["objective"], rel=1e-4)
    assert resumed.table("units").cluster.equals(expected.table("units").cluster)
    if "--trace" in options:
        trace = resumed.table("trace").groupby("lambda").iteration.apply(list)
        assert list(trace) == [list(range(1, entry["iterations"] + 1)) for entry in resumed.summary["fits"]]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_signal_is_heeded_during_selection(make_panel, tmp_path, ranks):
    make_panel("poisson").to_csv(tmp_path / "panel.csv", index=False)
    # This path needs no sweep, so the first checkpoint is that of its end.
    words = ["fit", tmp_path / "panel.csv", *PANEL.split()[:-2], "--model=poisson", "--lambda=0", "--bootstrap=10000"]
    with held(*words, "--out", tmp_path / "out", "--checkpoint-every", 0, at="checkpoint.bin", ranks=ranks) as job:
        job.send_signal(signal.SIGUSR1)
        assert "with 1 fit(s) finished" in job.communicate(timeout=120)[1]
    assert job.returncode == 75


def test_a_temporary_name_is_never_used_again(grid, tmp_path):
    out, names = tmp_path / "out", []
    for _ in range(2):
        with held("fit", grid, LAMBDAS, "--out", out, "--resume", "--checkpoint-every", 0, at=UNFINISHED) as job:
            job.kill()
            job.communicate(timeout=120)
        names.append({path.name for path in out.glob("*.partial")})
    # The checkpoint and the staging folder; those of the first run have been cleared away.
    assert len(names[0]) == len(names[1]) == 2 and not names[0] & names[1]


def test_kills_at_any_moment_damage_nothing(fit, grid, tmp_path):
    expected, out = fit(grid, LAMBDAS), tmp_path / "out"
    draw = random.Random(1)
    # By turns: after a checkpoint, while one is written, while the results are, and while they are moved into place.
    moments = itertools.cycle([("checkpoint.bin", 6), (UNFINISHED, 100), ("result.h5", 5), ("units.csv", 1)])
    for name, most in itertools.islice(moments, int(os.environ.get("PAIRFUSE_KILLS", 6))):
        words = ("fit", grid, LAMBDAS, "--out", out, "--resume", "--checkpoint-every", 0)
        with held(*words, at=name, count=draw.randint(1, most), ranks=draw.choice([1, 2, 3])) as job:
            os.kill(draw.choice(ranks_of(job)), signal.SIGKILL)
            job.communicate(timeout=120)
        assert job.returncode != 0
        await_release_of(out)
        if (out / "result.h5").exists():
            with h5py.File(out / "result.h5") as file:
                assert len(file["fits"]) == 6
        assert_same_optima(fit(grid, LAMBDAS, "--resume", out=out, ranks=draw.choice([1, 2])), expected)
        shutil.rmtree(out)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("every, message", [(0, "the checkpoint could not be written"), (600, "is the disk full")])
def test_a_full_disk_leaves_the_checkpoint_and_results_as_they_were(fit, grid, tmp_path, ranks, every, message):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user has no right to mount a small file system")
    out, small, after = tmp_path / "out", tmp_path / "small", tmp_path / "after"
    fit(grid, LAMBDAS, "--max-seconds 0", out=out, status=3)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    small.mkdir()
    script = (
        'mount -t tmpfs -o "size=$1" none small && cp out/* small && shift && "$@"; s=$?; cp -r small after; exit $s'
    )
    words = command_for(["fit", grid, LAMBDAS, "--out", "small", "--resume", "--checkpoint-every", every], ranks)
    command = ["unshare", "--mount", "sh", "-c", script, "sh", str(sum(map(len, before.values())) + 500_000), *words]
    # A slow run would save a checkpoint at the end of the path, before it came to the results.
    environment = os.environ | MPI_ENVIRONMENT | without_time()
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and message in done.stderr, done.stderr
    assert {path.name: path.read_bytes() for path in after.iterdir()} == before
    assert_same_optima(fit(grid, LAMBDAS, "--resume", out=after), fit(grid, LAMBDAS))


def test_a_second_job_in_the_folder_is_refused(fit, grid, tmp_path):
    out = tmp_path / "out"
    with held("fit", grid, LAMBDAS, "--out", out, "--checkpoint-every", 0, at=UNFINISHED) as job:
        assert "another pairfuse job" in fit(grid, "--resume", out=out, status=2, ranks=2).stderr
    assert job.returncode == 75


def test_a_checkpoint_of_format_1_resumes(fit, tmp_path):
    """It was written on 2 ranks, during the second of three fits."""
    stored = Path(__file__).parent / "formats"
    shutil.copytree(stored / "checkpoint-1", tmp_path / "out")
    words = (stored / "points.csv", "--graph knn:3 --lambda 0.1,1,3 --tol 1e-8")
    resumed = fit(*words, "--resume", out=tmp_path / "out", ranks=3)
    assert resumed.summary["resumed_fits"] == 1
    expected = fit(*words)
    assert_same_optima(resumed, expected, 1e-7)
    for ours, theirs in zip(resumed.fits, expected.fits, strict=True):
        assert np.allclose(ours.beta, theirs.beta, atol=1e-3)
