"""HDF5 input where the library's ways matter: locks, data that were never written, and memory."""

import os
import re
import subprocess

import h5py
import numpy as np
import pytest
from conftest import MPI_ENVIRONMENT, command_for
from hooks import without_locks

SOLVE = "--graph chain --lambda 0 --select none"


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_file_system_without_locks_will_do(fit, tmp_path, monkeypatch, ranks):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["y"] = [1.0, 5, 9]
    for name, value in without_locks().items():
        monkeypatch.setenv(name, value)
    assert np.allclose(fit(tmp_path / "data.h5", SOLVE, ranks=ranks).fits[0].beta[:, 0], [1, 5, 9])


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_file_that_is_being_written_is_refused(fit, tmp_path, ranks):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["y"] = [1.0, 5, 9]
        file.flush()
        assert "open for writing" in fit(tmp_path / "data.h5", SOLVE, ranks=ranks, status=2).stderr


def test_a_dataset_in_a_newer_format_is_not_called_absent(fit, tmp_path):
    data = tmp_path / "data.h5"
    with h5py.File(data, "w", libver="earliest") as file:
        file["y"] = [1.0, 5, 9]
    # The header of the layout message, and then its version.
    newer, count = re.subn(rb"(\x08\x00\x18\x00.{4})\x03\x01", b"\\1\x63\x01", data.read_bytes(), flags=re.DOTALL)
    assert count == 1
    data.write_bytes(newer)
    assert "in a format newer than this build's HDF5" in fit(data, SOLVE, status=2).stderr


@pytest.mark.parametrize("shuffle", [False, True])
def test_an_lzf_chunk_that_ends_early_is_refused(fit, tmp_path, shuffle):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        dataset = file.create_dataset("y", (100,), "f8", chunks=(100,), compression="lzf", shuffle=shuffle)
        # A run of eight literal bytes.
        dataset.id.write_direct_chunk((0,), bytes([7, *range(8)]))
    assert "/y: it cannot be read: it is damaged" in fit(tmp_path / "data.h5", SOLVE, status=2).stderr


def test_a_dataset_of_only_its_fill_value_is_read_by_more_ranks_than_it_has_rows(fit, tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.create_dataset("y", (2, 2), "f8", fillvalue=7)
    assert np.allclose(fit(tmp_path / "data.h5", SOLVE, ranks=3).fits[0].beta, 7)


@pytest.mark.parametrize("ranks", [1, 3])
def test_scattered_rows_of_many_batches_reach_their_units(fit, tmp_path, ranks):
    random = np.random.default_rng(1)
    unit = random.integers(50, size=400_000)
    y, weights = random.normal(unit), random.uniform(1, 2, size=unit.size)
    y[::7] = np.nan
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update({"y": y, "unit": unit, "row_weights": weights})
    result = fit(tmp_path / "data.h5", SOLVE, "--model gaussian --ridge 0", ranks=ranks)
    unit, y, weights = (column[~np.isnan(y)] for column in (unit, y, weights))
    order = list(dict.fromkeys(unit))
    assert result.dataset("units") == list(map(str, order))
    means = np.bincount(unit, weights * y) / np.bincount(unit, weights)
    assert np.allclose(result.fits[0].beta[:, 0], means[order], rtol=0, atol=1e-5)


@pytest.mark.skipif("PAIRFUSE_SANITIZED" in os.environ, reason="a sanitizer needs memory of its own")
@pytest.mark.parametrize("ranks", [1, 2])
def test_scattered_rows_are_in_memory_once(tmp_path, ranks):
    rows = 1_500_000 * ranks
    with h5py.File(tmp_path / "data.h5", "w") as file:
        # The last edge ends the run once all else is read.
        file.update({"y": np.ones((rows, 64), "u1"), "unit": np.arange(rows) % 1000, "edges": [[0, 1000]]})
    # A rank's rows take 732 MiB, and Open MPI 5 a few hundred of its own.
    words = command_for(["fit", tmp_path / "data.h5", "--out", tmp_path / "out"], ranks)
    command = ["prlimit", f"--data={1400 << 20}", *words]
    done = subprocess.run(command, env=os.environ | MPI_ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert "unit '1000' is not in the data" in done.stderr
