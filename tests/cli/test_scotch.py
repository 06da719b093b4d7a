"""PT-Scotch as the system's loader finds it."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM


def test_a_scotch_with_other_integers_is_refused(fit, tmp_path, monkeypatch):
    folders = list(Path("/usr/lib").glob("*/scotch-int64"))
    if not folders:
        pytest.skip("Debian's 64-bit build of Scotch is not installed")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folders[0]))
    if str(folders[0]) not in subprocess.run(["ldd", PROGRAM], capture_output=True, text=True).stdout:
        pytest.skip("the program does not load Debian's PT-Scotch")
    # A random graph, which the cheaper partitioners cut so badly that a long path repays PT-Scotch.
    units = 20000
    edges = np.unique(np.sort(np.random.default_rng(1).integers(units, size=(3 * units, 2)), axis=1), axis=0)
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update({"y": np.zeros(units), "edges": edges})
    assert "integers of another size" in fit(tmp_path / "data.h5", "--path 20", ranks=2, status=1).stderr
