"""Stored results after a kill, and after damage on disk."""

import itertools
import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from hooks import killed_at_rename, without_links

OLD, NEW = "--lambda 1 --graph chain --trace", "--lambda 2 --select none --force"


@pytest.fixture
def points(tmp_path):
    values = np.random.default_rng(1).normal(size=(30, 2)) + 12 * (np.arange(30) // 10)[:, None]
    pd.DataFrame(values, columns=["a", "b"]).to_csv(tmp_path / "points.csv", index=False)
    return tmp_path / "points.csv"


def readable(folder):
    """What a user can open. The summary has timings, so its lambda stands for it."""
    files = {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.exists()}
    if "summary.json" in files:
        files["summary.json"] = json.loads(files["summary.json"])["fits"][0]["lambda"]
    return files


@pytest.mark.parametrize(("ranks", "has_old"), [(1, True), (1, False), (3, True)])
def test_a_kill_after_any_rename_leaves_the_old_results_or_the_new(fit, points, tmp_path, monkeypatch, ranks, has_old):
    first, out = tmp_path / "first", tmp_path / "out"
    first.mkdir()
    (first / "notes.txt").write_text("mine")
    if has_old:
        fit(points, OLD, out=first)
    old, new = readable(first), readable(fit(points, NEW, ranks=ranks).out) | {"notes.txt": b"mine"}
    are_new = []
    for count in itertools.count(1, ranks):
        shutil.copytree(first, out)
        with monkeypatch.context() as patch:
            for name, value in killed_at_rename(count).items():
                patch.setenv(name, value)
            if fit(points, NEW, out=out, ranks=ranks, status=None).returncode == 0:
                break
        left = readable(out)
        assert left in (old, new)
        are_new.append(left == new)
        # The next run turns the links into files, even if it goes no further.
        assert "no column is named 'missing'" in fit(points, "--columns missing --force", out=out, status=2).stderr
        assert readable(out) == left
        assert {path.name for path in out.iterdir() if not path.is_symlink()} == set(left)
        assert not any(path.is_symlink() for path in out.iterdir())
        shutil.rmtree(out)
    assert are_new == sorted(are_new) and set(are_new) == {False, True}


def test_a_file_system_without_links_will_do(fit, points, monkeypatch):
    out, expected = fit(points, OLD).out, readable(fit(points, NEW).out)
    for name, value in without_links().items():
        monkeypatch.setenv(name, value)
    assert readable(fit(points, NEW, out=out).out) == expected


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_flipped_bit_in_the_estimates_is_an_error(fit, run, points, tmp_path, ranks):
    path = fit(points, ranks=ranks).out / "result.h5"
    with h5py.File(path) as file:
        datasets = []
        file.visititems(lambda _, item: datasets.append(item) if isinstance(item, h5py.Dataset) else None)
        assert all(dataset.fletcher32 for dataset in datasets if dataset.size > 0)
        offset = file["selected/coefficients"].id.get_chunk_info(0).byte_offset
    stored = bytearray(path.read_bytes())
    stored[offset] ^= 1
    path.write_bytes(stored)
    done = run("predict", path.parent, points, "--out", tmp_path / "predicted.csv", ranks=ranks)
    assert done.returncode == 2 and "/selected/coefficients: it cannot be read: it is damaged" in done.stderr
