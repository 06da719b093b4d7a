"""Fixtures that run the program as a user would, and read what it wrote.

PAIRFUSE names the program to test; the default is build/bin/pairfuse.
"""

import itertools
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PAIRFUSE", ROOT / "build" / "bin" / "pairfuse")).resolve()
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # No probing for networks, which takes longer than a small fit.
    "OMPI_MCA_pml": "ob1",
    # Tests use more ranks than there are cores. Open MPI 4 and 5 are told so differently, and MPICH need not be.
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # One thread unless a test asks for more, so that no result depends on the machine's cores.
    "OMP_NUM_THREADS": "1",
    # mpirun would wait two seconds after any status but 0.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
# Runs share one session folder by default, and one that ends would remove it from under another worker's.
SESSIONS = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
MPI_ENVIRONMENT["OMPI_MCA_orte_tmpdir_base"] = SESSIONS.name


def command_for(arguments, ranks):
    launcher = ["mpirun", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, str(PROGRAM), *map(str, arguments)]


def run_program(*arguments, ranks=1, timeout=120, cwd=None):
    command = command_for(arguments, ranks)
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | MPI_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            # A killed mpirun would leave its ranks behind; a terminated one ends them.
            process.terminate()
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
            pytest.fail(f"Not done after {timeout} s: {' '.join(command)}")
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


@dataclass
class Fit:
    """The penalised estimate at one lambda, from result.h5."""

    strength: float
    labels: np.ndarray
    coefficients: np.ndarray
    shared: np.ndarray

    @property
    def beta(self):
        return self.coefficients[self.labels]


@dataclass
class Result:
    """A finished `pairfuse fit`. Files are read when first asked for."""

    out: Path
    returncode: int
    stdout: str
    stderr: str

    @cached_property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text(encoding="utf-8"))

    def table(self, name):
        """A CSV file of the result, with ids as text and numbers read exactly."""
        text = {"unit": str, "term": str, "flags": str}
        numbers = ["estimate", "std_error", "lower", "upper", "p_value", "probability", "bic", "mbic", "gap"]
        missing = dict.fromkeys(numbers, [""])
        return pd.read_csv(
            self.out / f"{name}.csv", dtype=text, keep_default_na=False, na_values=missing, float_precision="round_trip"
        )

    def dataset(self, name):
        with h5py.File(self.out / "result.h5") as file:
            data = file[name]
            return list(data.asstr()[()]) if h5py.check_string_dtype(data.dtype) else data[()]

    @cached_property
    def fits(self):
        with h5py.File(self.out / "result.h5") as file:
            groups = [file["fits"][str(k)] for k in range(len(file["fits"]))]
            return [
                Fit(float(group.attrs["lambda"]), group["labels"][()], group["coefficients"][()], group["shared"][()])
                for group in groups
            ]


@pytest.fixture(scope="session")
def run():
    """run(*arguments, ranks=1, timeout=120, cwd=None) gives a CompletedProcess, whatever its status."""
    if not PROGRAM.is_file():
        pytest.fail(f"{PROGRAM} does not exist: run scripts/build.sh, or set PAIRFUSE.")
    return run_program


@pytest.fixture
def fit(run, tmp_path):
    """fit(data, *options, ranks=1, status=0, out=None, timeout=120) gives a Result.

    `data` is a path or a DataFrame. An option that is text is split at spaces; a Path, a number and a list's items
    are passed whole. The exit status must be `status`, unless that is None.
    """
    numbers = itertools.count()

    def run_fit(data, *options, ranks=1, status=0, out=None, timeout=120):
        number = next(numbers)
        if isinstance(data, pd.DataFrame):
            data.to_csv(tmp_path / f"data-{number}.csv", index=False)
            data = tmp_path / f"data-{number}.csv"
        out = out or tmp_path / f"out-{number}"
        words = []
        for option in options:
            words += option.split() if isinstance(option, str) else option if isinstance(option, list) else [option]
        done = run("fit", data, "--out", out, *words, ranks=ranks, timeout=timeout)
        assert status in (None, done.returncode), f"{' '.join(done.args)}\n{done.stdout}{done.stderr}"
        return Result(out, done.returncode, done.stdout, done.stderr)

    return run_fit


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data are absent: there is no ../shared/data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def make_panel():
    """make_panel(model, ...) gives a balanced panel: unit, time, group, x (varying), z (shared) and y.

    Unit i is in group i % len(centres), and a centre is an intercept and a slope. A unit's rows are tied by a Gaussian
    copula, which leaves the marginal model exact.
    """

    def panel(model, units=30, rows=8, centres=((-0.7, 0.8), (0.7, -0.5)), kind="exchangeable", r=0.0, seed=1):
        random = np.random.default_rng(seed)
        unit, time = np.divmod(np.arange(units * rows), rows)
        group = unit % len(centres)
        x, z = random.normal(size=(2, unit.size))
        intercept, slope = np.array(centres)[group].T
        eta = intercept + slope * x + 0.4 * z
        lags = np.abs(np.subtract.outer(np.arange(rows), np.arange(rows)))
        root = np.linalg.cholesky(r ** (lags if kind == "ar1" else np.minimum(lags, 1)))
        noise = (random.normal(size=(units, rows)) @ root.T).ravel()
        if model == "gaussian":
            y = eta + noise
        elif model == "binomial":
            y = (stats.norm.cdf(noise) < special.expit(eta)).astype(int)
        else:
            y = stats.poisson.ppf(stats.norm.cdf(noise), np.exp(eta)).astype(int)
        return pd.DataFrame({"unit": unit, "time": time, "group": group, "x": x, "z": z, "y": y})

    return panel
