"""Python and the program give the same results, and each opens what the other saved."""

import pickle
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import pairfuse

Program = Callable[..., None]
ROOT = Path(__file__).resolve().parents[2]
TAIWAN = ROOT.parent / "shared" / "data" / "taiwan" / "deaths.csv"
TABLES = ["units", "clusters", "shared", "contrasts", "membership", "candidates", "segments", "bootstrap", "path"]
COUNTS = {"model": "multinomial", "unit": "town", "category": "cause", "count": "count"}
JOBS: dict[str, dict[str, Any]] = {
    "points": {},
    "visits": {"model": "binomial", "unit": "id", "time": "week", "response": "sick", "varying": "dose"}
    | {"shared": "ward", "correlation": "ar1"},
    "deaths": COUNTS,
    "taiwan": COUNTS | {"time": "year"},
    "series": {"graph": "chain", "time": "day", "unit": "name"},
}


@pytest.fixture
def taiwan() -> pd.DataFrame:
    if not TAIWAN.exists():
        pytest.skip("the real data are not here")
    return pd.read_csv(TAIWAN, dtype={"town": str})


@pytest.fixture
def series() -> pd.DataFrame:
    level = np.repeat([0, 6, 2], 30) + np.random.default_rng(4).normal(size=90)
    days = pd.date_range("2020-01-01", periods=90).astype(str)
    return pd.DataFrame({"name": [f"-d{k}" for k in range(90)], "day": days, "level": level})


def assert_same_table(found: pd.DataFrame, expected: pd.DataFrame) -> None:
    """A folder has the units' names as texts."""
    found, expected = (
        frame.astype({"unit": str}) if "unit" in frame else frame.astype(str) if frame.empty else frame
        for frame in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def assert_same(found: pairfuse.Result, expected: pairfuse.Result) -> None:
    for name in TABLES:
        assert_same_table(getattr(found, name), getattr(expected, name))
    for name in "labels", "estimates", "covariance", "tree", "memberships":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    assert found.summary["selected"] == expected.summary["selected"]


@pytest.mark.parametrize(("job", "threads"), [(job, 1) for job in JOBS] + [("points", 2), ("visits", 3), ("series", 2)])
def test_same_as_the_program(
    job: str, threads: int, program: Program, tmp_path: Path, request: pytest.FixtureRequest
) -> None:
    data = request.getfixturevalue(job)
    data.to_csv(tmp_path / "data.csv", index=False)
    options: dict[str, Any] = JOBS[job] | {"threads": threads}
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    program("fit", tmp_path / "data.csv", *words, "--out", tmp_path / "program")
    result = pairfuse.fit(data, **options)
    assert result.n_clusters > 1
    assert result.summary["ranks"] == threads

    loaded = pairfuse.load(tmp_path / "program")
    assert_same(result, loaded)
    result.save(tmp_path / "python")
    files = sorted(file.name for file in (tmp_path / "program").iterdir())
    assert sorted(file.name for file in (tmp_path / "python").iterdir()) == files
    for name in (name for name in files if name.endswith(".csv")):
        assert (tmp_path / "python" / name).read_bytes() == (tmp_path / "program" / name).read_bytes(), name

    program("predict", tmp_path / "python", tmp_path / "data.csv", "--out", tmp_path / "predicted.csv")
    predicted = pd.read_csv(tmp_path / "predicted.csv").drop(columns="unit")
    for ours in result, loaded:
        pd.testing.assert_frame_equal(ours.predict(data).drop(columns="unit"), predicted, check_dtype=False, rtol=1e-9)
    program("export", tmp_path / "python", "--clusters", 4, "--out", tmp_path / "cut.csv")
    assert result.cut(4)["cluster"].tolist() == pd.read_csv(tmp_path / "cut.csv")["cluster"].tolist()


def test_a_result_of_the_first_version(tmp_path: Path) -> None:
    """That version wrote the folder from the data and options of tests/cli/formats/version-0.1.0/binary."""
    source = ROOT / "tests" / "cli" / "formats" / "version-0.1.0" / "binary"
    folder = shutil.copytree(Path(__file__).parent / "version-0.1.0", tmp_path / "old")
    shutil.copy(source / "result.h5", folder)
    old = pairfuse.load(folder)
    assert old.labels.tolist() == old.units["cluster"].tolist()
    np.testing.assert_allclose(old.estimates, old.coefficients.to_numpy()[old.labels])
    assert old.clusters["lower"].isna().all() and old.candidates.empty
    shared = old.summary["selected"]["shared"]
    assert old.shared["estimate"].tolist() == [term["estimate"] for term in shared.values()] != []
    predicted = old.predict(pd.read_csv(source / "new.csv"))
    np.testing.assert_allclose(predicted["fitted"], pd.read_csv(source / "predicted.csv")["fitted"])


def test_pickle(patients: pairfuse.Result, visits: pd.DataFrame) -> None:
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(patients))))
    assert_same(copy, patients)
    pd.testing.assert_frame_equal(copy.units, patients.units)
    pd.testing.assert_frame_equal(copy.predict(visits), patients.predict(visits))
    assert repr(copy) == repr(patients)
    assert "<svg" in copy.report


def test_a_loaded_result_outlives_its_folder(clouds: pairfuse.Result, tmp_path: Path) -> None:
    clouds.save(tmp_path / "first")
    loaded = pairfuse.load(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    loaded.save(tmp_path / "second")
    assert_same(pairfuse.load(tmp_path / "second"), clouds)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_save_replaces_only_with_force(
    is_loaded: bool, clouds: pairfuse.Result, patients: pairfuse.Result, tmp_path: Path
) -> None:
    patients.save(tmp_path)
    (tmp_path / "mine.txt").write_text("kept")
    result = pickle.loads(pickle.dumps(clouds)) if is_loaded else clouds
    with pytest.raises(pairfuse.InputError, match="give `force=True`"):
        result.save(tmp_path)
    result.save(tmp_path, force=True)
    assert not (tmp_path / "shared.csv").exists()
    assert (tmp_path / "mine.txt").read_text() == "kept"


@pytest.mark.parametrize("name", ["result.h5", "summary.json", "units.csv", "clusters.csv"])
def test_a_damaged_file_is_named(name: str, clouds: pairfuse.Result, tmp_path: Path) -> None:
    clouds.save(tmp_path)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: content.index(b",", len(content) // 2)])
    with pytest.raises(pairfuse.InputError, match=name):
        assert_same(pairfuse.load(tmp_path), clouds)


@pytest.mark.parametrize(("old", "new"), [("std_error", "Std Error"), ("cluster,size", "size,cluster"), (",", ";")])
def test_a_table_that_was_edited_is_refused(old: str, new: str, clouds: pairfuse.Result, tmp_path: Path) -> None:
    clouds.save(tmp_path)
    (tmp_path / "clusters.csv").write_text((tmp_path / "clusters.csv").read_text().replace(old, new))
    with pytest.raises(pairfuse.InputError, match="clusters.csv, line 1: it is not as pairfuse wrote it"):
        assert_same(pairfuse.load(tmp_path), clouds)


def test_the_trace_is_loaded(points: pd.DataFrame, tmp_path: Path) -> None:
    result = pairfuse.fit(points, trace=True, lambda_=1, out=tmp_path)
    assert len(result.trace) > 0
    pd.testing.assert_frame_equal(pairfuse.load(tmp_path).trace, result.trace)


def test_a_file_and_a_folder_as_arguments(points: pd.DataFrame, clouds: pairfuse.Result, tmp_path: Path) -> None:
    points.to_csv(tmp_path / "points.csv", index=False)
    assert_same(pairfuse.fit(tmp_path / "points.csv", out=tmp_path / "out"), clouds)
    assert_same(pairfuse.load(tmp_path / "out"), clouds)
