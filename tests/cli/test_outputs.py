"""The result files, which scripts outside the project rely on, and the exit status."""

import h5py
import numpy as np
import pandas as pd
import pytest

PANEL = "--model poisson --unit unit --time time --response y --varying x --shared z --no-refine"
FIT_KEYS = ["lambda", "objective", "gap", "iterations", "clusters", "status", "bic"]


@pytest.fixture
def points():
    random = np.random.default_rng(1)
    return pd.DataFrame(random.normal(size=(60, 2)) + 12 * (np.arange(60) % 3)[:, None], columns=["a", "b"])


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_files_hold_what_is_documented_and_agree(fit, make_panel, ranks):
    table = make_panel("poisson", rows=20, r=0.3).sample(frac=1, random_state=1)
    result = fit(table, PANEL, "--correlation exchangeable --path 5 --trace", ranks=ranks)
    summary = result.summary
    assert (summary["units"], summary["ranks"], summary["status"]) == (30, ranks, "converged")
    assert summary["version"] and summary["options"]["model"] == "poisson"
    assert len(summary["peak_rss_bytes"]) == len(summary["halo_bytes"]) == ranks
    assert min(summary["peak_rss_bytes"]) > 1e6
    assert (sum(summary["halo_bytes"]) > 0) == (ranks > 1)

    with h5py.File(result.out / "result.h5") as file:
        assert file.attrs["format_version"] == 1
    names = [str(unit) for unit in table.unit.unique()]
    assert result.dataset("units") == names
    assert result.dataset("terms") == ["intercept", "x"]
    edges = result.dataset("graph/edges")
    assert edges.shape == (summary["edges"], 2)
    assert len({frozenset(edge) for edge in edges.tolist()}) == len(edges)
    assert set(edges.ravel()) == set(range(30))
    assert result.dataset("graph/weights").shape == (len(edges),)

    path = result.table("path")
    assert len(path) == 5 and (np.diff(path["lambda"]) > 0).all()
    assert path[FIT_KEYS].to_dict("records") == [{key: row[key] for key in FIT_KEYS} for row in summary["fits"]]
    assert path.clusters.iloc[-1] == summary["components"]
    trace = result.table("trace")
    assert list(trace.columns[:5]) == ["lambda", "iteration", "objective", "primal_residual", "dual_residual"]
    for found, row in zip(result.fits, summary["fits"], strict=True):
        assert found.strength == row["lambda"]
        assert list(pd.unique(found.labels)) == list(range(row["clusters"]))
        assert (found.coefficients.shape, found.shared.shape) == ((row["clusters"], 2), (1,))
        assert list(trace.iteration[trace["lambda"] == row["lambda"]]) == list(range(1, row["iterations"] + 1))

    selected = summary["selected"]
    assert {"lambda", "clusters", "bic", "correlation"} <= set(selected)
    assert {"estimate", "std_error"} <= set(selected["shared"]["z"])
    units, clusters = result.table("units"), result.table("clusters")
    assert list(units.columns) == ["unit", "cluster", "intercept", "x", "flags", "probability"]
    assert list(units.unit) == names
    np.testing.assert_array_equal(units.cluster, result.fits[list(path["lambda"]).index(selected["lambda"])].labels)
    assert list(clusters.columns[:5]) == ["cluster", "size", "term", "estimate", "std_error"]
    assert list(clusters.term) == ["intercept", "x"] * selected["clusters"]
    np.testing.assert_array_equal(clusters["size"][::2], np.bincount(units.cluster))
    np.testing.assert_array_equal(units[["intercept", "x"]], clusters.estimate.to_numpy().reshape(-1, 2)[units.cluster])


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_evidence_and_the_intervals_agree_across_the_files(fit, make_panel, ranks):
    result = fit(make_panel("poisson", units=60, rows=6), PANEL.removesuffix("--no-refine"), ranks=ranks)
    units, clusters, shared = (result.table(name) for name in ("units", "clusters", "shared"))
    memberships = result.dataset("selected/memberships")
    assert memberships.shape == (60, 2) and units.probability.min() < 0.99
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_allclose(memberships[np.arange(60), units.cluster], units.probability)
    np.testing.assert_array_equal(result.dataset("selected/probabilities"), units.probability)
    with h5py.File(result.out / "result.h5") as file:
        assert set(file["selected/model/parameters"]) == set(result.dataset("selected/model/names"))

    assert list(clusters.columns[5:]) == ["error_kind", "lower", "upper", "p_value", "flags", "df"]
    assert set(clusters.error_kind) == {"mixture"}
    numbers = shared.set_index("term").drop(columns="flags").assign(undetermined=False, unbounded=False)
    assert numbers.to_dict("index") == result.summary["selected"]["shared"]
    covariance = result.dataset("selected/covariance")
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), [*clusters.std_error, *shared.std_error])
    contrasts, difference = result.table("contrasts"), np.c_[np.eye(2), -np.eye(2), [0, 0]]
    assert contrasts[["first", "second", "term"]].to_numpy().tolist() == [[0, 1, "intercept"], [0, 1, "x"]]
    np.testing.assert_allclose(contrasts.estimate, difference[:, :4] @ clusters.estimate)
    np.testing.assert_allclose(contrasts.std_error**2, np.diag(difference @ covariance @ difference.T))


def test_numbers_read_back_exactly(fit, points):
    strength = 0.1 + 0.2
    result = fit(points * [1 / 3, 1e-9 / 7], "--select none --no-refine --lambda", strength, ranks=2)
    assert result.table("path")["lambda"][0] == result.summary["fits"][0]["lambda"] == strength
    np.testing.assert_array_equal(result.table("units")[["a", "b"]], result.fits[0].beta)
    assert not (result.out / "trace.csv").exists()


def test_the_seconds_add_up(fit, points):
    summary = fit(points).summary
    seconds = summary["seconds"]
    assert set(seconds) == {"read", "graph", "partition", "solve", "select", "write"}
    assert min(seconds.values()) > 0
    assert 0 < sum(row["seconds"] for row in summary["fits"]) <= seconds["solve"]


def test_the_closing_lines_say_what_was_found_and_where(fit, points):
    result = fit(points, "--no-refine")
    assert "60 units" in result.stdout and "3 clusters" in result.stdout and str(result.out) in result.stdout
    assert "60 clusters, no BIC" in fit(points, "--baseline kmle").stdout
    quiet = fit(points, "--quiet")
    assert quiet.stdout + quiet.stderr == ""


@pytest.mark.parametrize(
    ("method", "ranks"), [("multilevel", 1), ("multilevel", 2), ("block-splitting", 1), ("admm", 1)]
)
def test_an_iteration_limit_gives_status_3_and_marked_results(fit, points, method, ranks):
    options = "--graph complete --lambda 0.05 --max-iterations 1 --no-refine --method"
    result = fit(points, options, method, ranks=ranks, status=3)
    (row,) = result.summary["fits"]
    assert result.summary["status"] == row["status"] == result.table("path").status[0] == "iteration_limit"
    assert row["iterations"] == 1 and row["gap"] > 1e-5
    assert len(result.table("units")) == len(result.fits[0].labels) == 60


def test_earlier_results_are_replaced_only_with_force(fit, points):
    out = fit(points, "--graph chain --trace").out
    assert (out / "segments.csv").exists() and (out / "candidates.csv").exists()
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    assert "it already has result.h5; give --force" in fit(points, "--lambda 2", out=out, ranks=2, status=2).stderr
    assert contents(out) == before
    assert "complete graph" in fit(points, "--force --graph chain --method admm", out=out, status=2).stderr
    assert contents(out) == before

    assert fit(points, "--lambda 2 --select none --force", out=out).fits[0].strength == 2
    assert {path.name for path in out.iterdir()} == {"result.h5", "units.csv", "path.csv", "summary.json", "notes.txt"}
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("flag", ["--resume", "--force"])
@pytest.mark.parametrize("words", ["out/units.csv", "link.csv", "points.csv --graph out/../out/segments.csv"])
def test_results_never_replace_an_input(run, points, tmp_path, words, flag):
    (tmp_path / "out").mkdir()
    for name in ("points.csv", "out/units.csv"):
        points.to_csv(tmp_path / name, index=False)
    (tmp_path / "out/segments.csv").write_text("from,to\n0,1\n")
    (tmp_path / "link.csv").symlink_to("out/units.csv")
    before = contents(tmp_path)
    done = run("fit", *words.split(), "--out", "out", flag, cwd=tmp_path, ranks=2)
    assert done.returncode == 2 and "would replace the input" in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict out new.csv --out ./new.csv", "is an input"),
        ("predict out new.csv --graph edges.csv --out edges.csv", "is an input"),
        ("predict out new.csv --out out/units.csv", "part of a stored result"),
        ("export out --clusters 2 --out out/result.h5", "part of a stored result"),
        ("simulate points --out out/clusters.csv", "part of a stored result"),
    ],
)
def test_a_file_never_replaces_an_input_or_part_of_a_result(fit, run, points, tmp_path, words, message):
    fit(points, "--lambda 1", out=tmp_path / "out")
    points.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n")
    before = contents(tmp_path)
    done = run(*words.split(), "--force", cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr
    assert contents(tmp_path) == before


def test_resume_replaces_only_the_results_of_the_same_job(fit, points, tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n2,3\n")
    (tmp_path / "others.csv").write_text("from,to\n0,1\n2,4\n")
    words = ("--resume --lambda 1 --graph", tmp_path / "edges.csv")
    out = fit(points, *words).out
    assert fit(points, *words, out=out, ranks=3).summary["ranks"] == 3

    def assert_refused(data, *options, cause):
        before = contents(out)
        message = fit(data, *options, out=out, status=2, ranks=2).stderr
        assert cause in message and "--force" in message and contents(out) == before

    assert_refused(points + 1, *words, cause="the data have changed")
    assert_refused(points, *words, "--penalty l1", cause="--penalty was l2")
    assert_refused(points, words[0], tmp_path / "others.csv", cause="the edges have changed")
    with h5py.File(out / "result.h5", "r+") as file:
        del file["job"]
    assert_refused(points, *words, cause="does not record its job")
    assert fit(points[:30], *words, "--force", out=out).summary["units"] == 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--columns a,missing", "no column is named 'missing'"), ("--graph chain --method admm", "complete graph")],
)
def test_a_failed_run_leaves_nothing(fit, points, tmp_path, options, cause):
    points.to_csv(tmp_path / "points.csv", index=False)
    before = contents(tmp_path)
    assert cause in fit(tmp_path / "points.csv", options, ranks=2, status=2).stderr
    assert contents(tmp_path) == before


def test_csv_and_hdf5_input_agree(fit, make_panel, tmp_path):
    table = make_panel("poisson").assign(unit=lambda rows: 500 - 7 * rows.unit)
    ids = table.unit.unique()
    edges = pd.DataFrame({"from": ids[:-1], "to": ids[1:], "weight": np.linspace(0.5, 2, len(ids) - 1)})
    edges.to_csv(tmp_path / "edges.csv", index=False)
    with h5py.File(tmp_path / "panel.h5", "w") as file:
        file.update(y=table.y, unit=table.unit, time=table.time, x=table[["x"]], z=table[["z"]])
        file.update(edges=edges[["from", "to"]], weights=edges.weight)
    options = "--correlation ar1 --lambda 1,8 --tol 1e-10"
    text = fit(table, PANEL, options, "--graph", tmp_path / "edges.csv")
    binary = fit(tmp_path / "panel.h5", "--model poisson --no-refine", options, ranks=2)
    assert binary.dataset("units") == text.dataset("units")
    for name in ("graph/edges", "graph/weights"):
        np.testing.assert_array_equal(binary.dataset(name), text.dataset(name))
    for one, other in zip(binary.fits, text.fits, strict=True):
        np.testing.assert_array_equal(one.labels, other.labels)
        np.testing.assert_allclose(one.beta, other.beta, atol=1e-4)
        np.testing.assert_allclose(one.shared, other.shared, atol=1e-4)


def test_formula_like_ids_are_inert_in_csv_and_exact_in_hdf5(fit):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", '=A1&",x"']
    plain = ["-3", "0101", 'say "hi", twice', "臺北"]
    table = pd.DataFrame({"id": formulas + plain, "=a": np.arange(9.0)})
    result = fit(table, "--unit id --graph chain --lambda 0.1 --no-refine", ranks=2)
    assert result.dataset("units") == formulas + plain
    assert result.dataset("terms") == ["=a"]
    units = result.table("units")
    assert list(units.unit) == ["'" + name for name in formulas] + plain
    assert units.columns[2] == result.table("clusters").term[0] == "'=a"


def test_a_table_of_many_pieces_is_the_same_on_any_number_of_ranks(run, tmp_path):
    for ranks in 1, 3:
        run("simulate", "points", "--units", 150_000, "--out", tmp_path / f"{ranks}.csv", ranks=ranks)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "3.csv").read_bytes()
    assert list(pd.read_csv(tmp_path / "3.csv").unit) == [f"u{k}" for k in range(150_000)]


def test_an_exported_term_takes_no_other_columns_name(fit, run, points, tmp_path):
    result = fit(points.rename(columns={"a": "cluster"}), "--lambda 1")
    run("export", result.out, "--lambda", 1, "--out", tmp_path / "cut.csv")
    assert list(pd.read_csv(tmp_path / "cut.csv").columns) == ["unit", "cluster", "cluster_estimate", "b"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--lambda inf --out cut.csv", "is not on the path"),
        ("--lambda 1 --min-cluster-size 5 --out cut.csv", "applies only to --clusters"),
    ],
)
def test_an_export_that_cannot_be_done_as_asked_is_refused(fit, run, points, tmp_path, words, message):
    done = run("export", fit(points, "--lambda 1").out, *words.split(), cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr


def test_an_output_file_needs_a_name(run, fit, points, tmp_path):
    done = run("export", fit(points).out, "--clusters", 2, "--out", "", cwd=tmp_path)
    assert done.returncode == 2 and "--out needs" in done.stderr


def test_a_simulated_design_can_be_changed(run, tmp_path):
    words = "simulate points --units 50 --groups 2 --rows 40 --dimensions 4 --separation 30 --out points.csv"
    run(*words.split(), cwd=tmp_path)
    table = pd.read_csv(tmp_path / "points.csv")
    centres = table.filter(like="y").groupby(table.truth).mean().to_numpy()
    assert (len(table), centres.shape) == (2000, (2, 4))
    assert np.linalg.norm(centres[0] - centres[1]) == pytest.approx(30, abs=0.3)
