"""Choosing the partition: the default, exactly K, a user's graph, the tree, communities and the baseline."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn import datasets, metrics

COUNTS = "--model multinomial --unit unit --truth truth"
PANEL = "--unit unit --time time --response y --varying x --shared z"


def blobs(size=240, seed=2):
    truth = np.arange(size) % 3
    values = np.random.default_rng(seed).normal(size=(size, 2)) + np.array([[0, 0], [9, 0], [4, 8]])[truth]
    return pd.DataFrame(values, columns=["a", "b"]), truth


def agreement(result, truth):
    return metrics.adjusted_rand_score(truth, result.table("units").cluster)


@pytest.fixture
def counts(run, tmp_path):
    path = tmp_path / "counts.csv"
    assert run("simulate", "counts", "--units", 200, "--groups", 3, "--seed", 5, "--out", path).returncode == 0
    return path


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("options", ["", "--lambda 1", "--select cv", "--select bic --clusters 3"])
def test_clear_blobs_are_found(fit, options, ranks):
    table, truth = blobs()
    result = fit(table, options, ranks=ranks)
    assert agreement(result, truth) == 1
    centres = table.groupby(truth).transform("mean")
    np.testing.assert_allclose(result.table("units")[["a", "b"]], centres, atol=1e-8)


@pytest.mark.parametrize("model", ["gaussian", "binomial", "poisson"])
def test_correlated_rows_of_one_group_stay_one_cluster(fit, make_panel, model):
    table = make_panel(model, units=200, rows=16, centres=[(0.2, 0.6)], r=0.35)
    assert fit(table, PANEL, "--model", model, ranks=2).summary["selected"]["clusters"] == 1


@pytest.mark.parametrize("options", ["", "--clusters 2"])
@pytest.mark.parametrize("shape", ["moons", "rings"])
def test_shapes_that_are_not_round_survive(fit, shape, options):
    make = datasets.make_moons if shape == "moons" else lambda *a, **k: datasets.make_circles(*a, factor=0.5, **k)
    values, truth = make(800, noise=0.05, random_state=3)
    assert agreement(fit(pd.DataFrame(values, columns=["a", "b"]), options, ranks=2), truth) > 0.99


@pytest.mark.parametrize("refine", ["--refine", "--no-refine"])
def test_outliers_do_not_use_up_the_clusters(fit, refine):
    table, truth = blobs()
    table.loc[len(table)] = [30, 30]
    labels = fit(table, "--clusters 3", refine, ranks=3).table("units").cluster
    assert labels.nunique() == 3
    assert metrics.adjusted_rand_score(truth, labels[:-1]) == 1


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(("options", "count"), [("", 5), ("--clusters 3", 3), ("--clusters 8", 8)])
def test_clusters_stay_connected_in_a_users_graph(fit, options, count, ranks):
    level = np.repeat([0, 5, 0, 5, 0], 40)
    table = pd.DataFrame({"a": level + np.random.default_rng(1).normal(size=200, scale=0.5)})
    labels = fit(table, "--graph chain", options, ranks=ranks).table("units").cluster.to_numpy()
    assert len(set(labels)) == count
    assert np.count_nonzero(np.diff(labels)) == count - 1
    if not options:
        np.testing.assert_array_equal(labels, np.arange(200) // 40)


def test_too_few_clusters_for_a_users_graph_are_refused(fit, tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\n0,1\n2,3\n4,5\n")
    table = pd.DataFrame({"a": [0.0, 1, 2, 3, 4, 5]})
    result = fit(table, "--clusters 2 --graph", tmp_path / "edges.csv", ranks=2, status=2)
    assert "has 3 separate components" in result.stderr
    assert not result.out.exists()


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_tree_is_a_linkage_that_export_cuts(fit, run, tmp_path, ranks):
    table, truth = blobs()
    result = fit(table, ranks=ranks)
    tree = result.dataset("tree")
    assert hierarchy.is_valid_linkage(tree)
    assert hierarchy.is_monotonic(tree)
    assert tree[-1, 3] == len(table)
    assert run("export", result.out, "--clusters", 3, "--out", tmp_path / "cut.csv", ranks=ranks).returncode == 0
    cut = pd.read_csv(tmp_path / "cut.csv").cluster
    assert metrics.adjusted_rand_score(truth, cut) == 1
    assert metrics.adjusted_rand_score(hierarchy.cut_tree(tree, 3).ravel(), cut) == 1

    middle = result.fits[8]
    assert run("export", result.out, "--lambda", repr(middle.strength), "--out", tmp_path / "at.csv").returncode == 0
    at = pd.read_csv(tmp_path / "at.csv", float_precision="round_trip")
    np.testing.assert_array_equal(at[["a", "b"]], middle.beta)


def test_silhouette_and_rand_indices_equal_scikit_learns(fit):
    table, truth = blobs()
    truth[:30] = 0
    result = fit(table.assign(truth=truth), "--truth truth", ranks=3)
    labels = result.table("units").cluster
    assert result.summary["selected"]["silhouette"] == pytest.approx(metrics.silhouette_score(table, labels))
    assert result.summary["selected"]["adjusted_rand_index"] == pytest.approx(
        metrics.adjusted_rand_score(truth, labels)
    )
    assert result.summary["selected"]["rand_index"] == pytest.approx(metrics.rand_score(truth, labels))


def test_reruns_give_the_same_bytes_and_ranks_the_same_partition(fit, counts):
    first, again, alone = (fit(counts, COUNTS, "--tol 1e-9", ranks=ranks) for ranks in (3, 3, 1))
    for name in ("units.csv", "clusters.csv", "path.csv"):
        assert (first.out / name).read_bytes() == (again.out / name).read_bytes()
    np.testing.assert_array_equal(first.table("units").cluster, alone.table("units").cluster)
    assert first.summary["selected"]["clusters"] == 3


@pytest.mark.parametrize("ranks", [1, 3])
def test_communities_follow_fused_edges_and_the_baseline_keeps_groups_apart(fit, counts, ranks):
    result = fit(counts, COUNTS, "--graph threshold:0.5 --communities --baseline kmle --select bic", ranks=ranks)
    labels = result.table("units").cluster.to_numpy()
    chosen = next(found for found in result.fits if found.strength == result.summary["selected"]["lambda"])
    first, second = result.dataset("graph/edges").T
    kept = (chosen.labels[first] == chosen.labels[second]) & (labels[first] == labels[second])
    inside = sparse.coo_array((np.ones(kept.sum()), (first[kept], second[kept])), shape=(len(labels),) * 2)
    assert sparse.csgraph.connected_components(inside, directed=False)[0] == len(set(labels))
    truth = pd.read_csv(counts).groupby("unit", sort=False).truth.first()
    # The plain BIC splits groups, but few units should land in a cluster of another group.
    crossed = pd.crosstab(result.dataset("baseline/labels"), truth.to_numpy())
    assert crossed.max(axis=1).sum() > 0.9 * len(truth)


def test_taiwan_by_bic_beats_the_paper(fit, shared_data):
    roles = "--model multinomial --unit town --time year --category cause --count count --select bic"
    assert fit(shared_data / "taiwan" / "deaths.csv", roles, ranks=2).summary["selected"]["bic"] <= 102_000


def test_the_sample_that_is_searched_is_unrelated_to_the_simulation_with_the_same_seed(run, fit, tmp_path):
    data = tmp_path / "points.h5"
    assert run("simulate", "points", "--units", 40000, "--groups", 6, "--seed", 1, "--out", data).returncode == 0
    selected = fit(data, "--path 4 --seed 1 --truth truth").summary["selected"]
    assert selected["clusters"] == 6
    assert selected["silhouette"] > 0.5
