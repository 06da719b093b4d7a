"""Input over a limit is refused quickly, and large input is read in little more memory than it needs."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from conftest import MPI_ENVIRONMENT, PROGRAM

pytestmark = pytest.mark.skipif("PAIRFUSE_SANITIZED" in os.environ, reason="a sanitizer needs memory of its own")

REGRESSION = "--model gaussian --unit id --response y"


def run_under_a_cap(words, mebibytes):
    """The kernel ends a run that goes over either cap. Seconds of processor time do not depend on the load."""
    command = ["prlimit", f"--data={mebibytes << 20}", "--cpu=10", PROGRAM, *words]
    return subprocess.run(command, env=os.environ | MPI_ENVIRONMENT, capture_output=True, text=True, timeout=120)


def refusal_under_a_cap(data, options, mebibytes=300):
    done = run_under_a_cap(["fit", data, "--out", data.parent / "out", *options.split()], mebibytes)
    assert done.returncode == 2, done.stderr
    return done.stderr


def lines(count, line):
    return "".join(map(line, range(count)))


OVER_A_LIMIT = {
    "long line": (lambda: "id,x\na,1\n" + "b" * 2**25 + ",2\n", "", "line 3: the line is longer than the limit"),
    "open quote": (lambda: 'id,x\na,1\n"' + "b,2\n" * 2**23, "", "line 3: the line is longer than the limit"),
    "columns": (lambda: ("1," * 20000 + "1\n") * 300, "", "20001 columns are over the limit of 20000"),
    "coefficients": (lambda: ("1," * 10000 + "1\n") * 300, "", "limit of 10000 coefficients"),
    "levels": (
        lambda: "id,g,y\n" + lines(200_000, lambda k: f"a,g{k % 501},1\n"),
        f"{REGRESSION} --shared g",
        "column 'g': it has more than 500 different values",
    ),
    "terms": (
        lambda: "id,f,g,h,y\n" + lines(200_000, lambda k: f"a,f{k % 400},g{k % 401},h{k % 402},1\n"),
        f"{REGRESSION} --varying f --shared g,h",
        "column 'h': with it, the regression is over the limit of 1000 terms",
    ),
    "categories": (
        lambda: "id,kind\n" + lines(200_000, lambda k: f"{k},c{k % 10001}\n"),
        "--model multinomial --unit id --category kind",
        "column 'kind': it has more than 10000 different values",
    ),
    "name": (lambda: "id,x\na,1\n" + "d" * 1001 + ",1\n", "--unit id", "line 3, column 'id': the unit's name is over"),
    "configuration": (lambda: "#\n" * 2**20, "--config {}", "a configuration file may have 1048576 bytes at most"),
}


@pytest.mark.parametrize("limit", OVER_A_LIMIT)
def test_over_a_limit(tmp_path, limit):
    make, options, message = OVER_A_LIMIT[limit]
    data = tmp_path / "data.csv"
    data.write_text(make())
    assert message in refusal_under_a_cap(data, options.format(data))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"y": (10, 10**9)}, "at most 10000 column"),
        ({"y": (10**13, 2)}, "larger than this job's memory"),
        ({"y": (10, 2), "edges": (2**40, 2)}, f"a graph of {2**40} edges needs"),
    ],
)
def test_a_small_hdf5_file_with_a_vast_shape(tmp_path, shapes, message):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        for name, shape in shapes.items():
            file.create_dataset(name, shape, "f8", chunks=(10, 2))
    assert message in refusal_under_a_cap(tmp_path / "data.h5", "")


def test_hdf5_edges_are_in_memory_once(tmp_path):
    units, edges = 500_000, 5_000_000
    ends = np.random.default_rng(1).integers(units, size=(edges, 2), dtype="i4")
    ends[-1, 1] = units
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update({"y": np.zeros(units, "u1"), "unit": np.arange(units)[::-1], "edges": ends})
    # The edges take 115 MiB once they are read.
    assert f"row {edges - 1}: unit '{units}' is not in the data" in refusal_under_a_cap(tmp_path / "data.h5", "", 230)


def test_a_csv_file_is_not_built_whole_in_memory(fit, tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["y"] = np.full((5000, 1000), -1e-9 / 3, "f4")
    result = fit(tmp_path / "data.h5", "--graph chain --lambda 1 --select none")
    done = run_under_a_cap(["export", result.out, "--lambda", "1", "--out", tmp_path / "cut.csv"], 100)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "cut.csv").stat().st_size > 100 << 20
