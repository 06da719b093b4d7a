"""The estimator, the calls for arrays, the pictures and the documentation."""

import doctest
import html
import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import pairfuse
from pairfuse import _arrays, _estimator, _fit, _options

ROOT = Path(__file__).resolve().parents[2]


def test_check_estimator() -> None:
    results = check_estimator(pairfuse.ConvexClustering(), on_skip=None)
    assert {"check_clustering", "check_estimators_pickle"} <= {result["check_name"] for result in results}


def test_estimator(points: pd.DataFrame) -> None:
    model = pairfuse.ConvexClustering().fit(points)
    assert model.n_clusters_ == 3
    np.testing.assert_allclose(model.cluster_centers_, points.groupby(model.labels_).mean())
    assert model.predict(pd.DataFrame([[0, 7], [7, 0]], columns=points.columns)).tolist() == [2, 1]
    assert pairfuse.ConvexClustering(2, n_jobs=2).fit(points).n_clusters_ == 2
    with pytest.raises(ValueError, match="`n_clusters`"):
        pairfuse.ConvexClustering(0).fit(points)


def test_change_points() -> None:
    random = np.random.default_rng(1)
    assert pairfuse.change_points(random.normal(size=200)).tolist() == []
    assert pairfuse.change_points(random.poisson(np.repeat([2, 30], 60)), model="poisson").tolist() == [60]
    assert pairfuse.change_points(np.repeat([[0, 0], [0, 9]], 50, axis=0) + random.normal(size=(100, 2))).tolist() == [
        50
    ]


def test_denoising_at_one_lambda_has_the_closed_form() -> None:
    """Each side of a step moves by λ times the length of the border over its area."""
    step = np.repeat([0.0, 10.0], [4, 8])
    expected = np.repeat([0.5, 9.75], [4, 8])
    np.testing.assert_allclose(pairfuse.denoise(step, lambda_=2, tol=1e-10), expected, atol=1e-3)
    image, flat = np.tile(step, (5, 1)), np.zeros((5, 12))
    np.testing.assert_allclose(pairfuse.denoise(image, lambda_=2, tol=1e-10), np.tile(expected, (5, 1)), atol=1e-3)
    colours = pairfuse.denoise([flat, image], channel_axis=0, lambda_=2, tol=1e-10)
    np.testing.assert_allclose(colours, np.array([flat, np.tile(expected, (5, 1))]), atol=1e-3)


def test_denoising_chooses_lambda_and_fills_gaps() -> None:
    clean = np.kron([[0, 3], [3, 0]], np.ones((12, 16)))
    noisy = clean + np.random.default_rng(1).normal(size=clean.shape)
    noisy[3, 3] = np.nan
    assert np.mean((pairfuse.denoise(noisy) - clean) ** 2) < 0.15


def test_plots(clouds: pairfuse.Result, patients: pairfuse.Result, points: pd.DataFrame) -> None:
    drawn = np.vstack([np.asarray(dots.get_offsets()) for dots in clouds.plot().collections])
    np.testing.assert_allclose(drawn, points)
    estimates = [np.asarray(line.get_xdata()) for line in patients.plot().lines]
    np.testing.assert_allclose(estimates, patients.coefficients)
    assert np.asarray(clouds.plot("criterion").lines[1].get_xdata()).tolist() == [3]
    np.testing.assert_array_equal(clouds.plot("path").lines[0].get_ydata(), clouds.path["clusters"])
    assert len(clouds.plot("tree").get_xticklabels()) == 40
    with pytest.raises(pairfuse.InputError, match="not a chain"):
        clouds.plot("series")
    plt.close("all")


def test_plots_of_chains_and_grids() -> None:
    level = np.repeat([0.0, 9.0], 30) + np.random.default_rng(1).normal(size=60)
    data = pd.DataFrame({"day": np.arange(60), r"$\cost$": level}).sample(frac=1, random_state=1)
    ax = pairfuse.fit(data, graph="chain", time="day").plot()
    np.testing.assert_allclose(np.asarray(ax.lines[0].get_ydata()), level)
    ax.figure.canvas.draw()
    result = pairfuse.fit(level, graph="grid:6,10")
    np.testing.assert_array_equal(result.plot().images[0].get_array(), result.estimates.reshape(6, 10))
    plt.close("all")


def test_a_notebook_gets_the_report_in_a_frame(points: pd.DataFrame) -> None:
    result = pairfuse.fit(points.rename(columns={"width": '"><script>'}))
    frame = re.fullmatch(r'<iframe [^>]* sandbox [^>]* srcdoc="([^"<]*)"></iframe>', result._repr_html_() or "")
    assert frame
    assert html.unescape(frame[1]) == result.report
    assert "<script>" not in result.report
    assert "Choose others with `columns`." in result.report
    assert "Found 3 clusters" in repr(result)
    assert pairfuse.fit(points, lambda_=1, select="none")._repr_html_() is None


def test_the_types_are_those_of_the_table_of_options() -> None:
    hints = {name: str(hint) for name, hint in pairfuse.Options.__annotations__.items()}
    assert hints.keys() == _options.TABLE.keys()
    expected = {"list of str": "Iterable", "list of float": "Iterable[float]", "amount": "tuple[str, float]"}
    for keyword, option in _options.TABLE.items():
        assert keyword == "graph" or expected.get(option.kind, option.kind) in hints[keyword], keyword
        assert f"\n{keyword} : " in str(pairfuse.fit.__doc__)


@pytest.mark.parametrize("module", [_fit, _arrays, _estimator])
def test_docstrings(module: Any) -> None:
    failed, attempted = doctest.testmod(module)
    assert attempted > 0 and failed == 0


def test_the_manual_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    names: dict[str, Any] = {}
    exec("\n".join(block for block in blocks if "mpi4py" not in block), names)
    assert names["result"].n_clusters == 2
    plt.close("all")
