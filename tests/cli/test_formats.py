"""Results and checkpoints of version 0.1.0 still open, and give what that version gave.

Each folder of formats/version-0.1.0 holds data.csv and the options of a fit, and what that version wrote: result.h5, a
checkpoint with one of the three fits finished, predicted.csv for new.csv, and the exports cut.csv and penalised.csv.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import Result

STORED = Path(__file__).parent / "formats" / "version-0.1.0"

pytestmark = [
    pytest.mark.parametrize("kind", ["points", "binary", "counts", "coordinates"]),
    pytest.mark.parametrize("ranks", [1, 3]),
]


def assert_gives(run, words, expected, tmp_path, ranks):
    done = run(*words, "--out", tmp_path / expected.name, ranks=ranks)
    assert done.returncode == 0, done.stderr
    old, new = (pd.read_csv(path, dtype={"unit": str}) for path in (expected, tmp_path / expected.name))
    pd.testing.assert_frame_equal(new.iloc[:, : old.shape[1]], old, rtol=1e-9, atol=1e-12)


def test_predictions_are_as_they_were(run, tmp_path, kind, ranks):
    folder = STORED / kind
    assert_gives(run, ["predict", folder, folder / "new.csv"], folder / "predicted.csv", tmp_path, ranks)


def test_exports_are_as_they_were(run, tmp_path, kind, ranks):
    folder = STORED / kind
    strength = Result(folder, 0, "", "").fits[1].strength
    assert_gives(run, ["export", folder, "--clusters", 3], folder / "cut.csv", tmp_path, ranks)
    assert_gives(run, ["export", folder, "--lambda", strength], folder / "penalised.csv", tmp_path, ranks)


def test_a_checkpoint_resumes_to_the_same_path(fit, tmp_path, kind, ranks):
    folder = STORED / kind
    (tmp_path / "out").mkdir()
    shutil.copy(folder / "checkpoint.bin", tmp_path / "out")
    options = (folder / "options.txt").read_text()
    resumed = fit(folder / "data.csv", options, "--resume", out=tmp_path / "out", ranks=ranks)
    assert resumed.summary["resumed_fits"] == 1
    for ours, theirs in zip(resumed.fits, Result(folder, 0, "", "").fits, strict=True):
        np.testing.assert_allclose(ours.beta, theirs.beta, atol=1e-3)
        np.testing.assert_allclose(ours.shared, theirs.shared, atol=1e-3)
