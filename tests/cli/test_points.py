"""The default selection for points: ordinary tables, clouds without groups, the evidence and `predict`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

CENTRES = np.array([[0, 0], [8, 0], [4, 7]])


def frame(values):
    return pd.DataFrame(values).add_prefix("v")


def blobs(size=600, seed=0, centres=CENTRES):
    truth = np.arange(size) % len(centres)
    return np.random.default_rng(seed).normal(centres[truth]), truth


def moons(size=800, seed=0):
    return datasets.make_moons(size, noise=0.07, random_state=seed)


def assert_finds(result, truth, least=0.98):
    labels = result.table("units").cluster
    assert labels.nunique() == len(set(truth))
    assert adjusted_rand_score(truth, labels[: len(truth)]) >= least


@pytest.fixture
def predict(run, tmp_path):
    def predicted(result, table):
        table.to_csv(tmp_path / "new.csv", index=False)
        done = run("predict", result.out, tmp_path / "new.csv", "--out", tmp_path / "predicted.csv", "--force")
        assert done.returncode == 0, done.stderr
        return pd.read_csv(tmp_path / "predicted.csv")

    return predicted


SPOILERS = {
    "rounded": lambda x, _: x.round(),
    "noise in other units": lambda x, random: np.c_[x, random.normal(0, 1000, len(x))],
    "a 0/1 column": lambda x, random: np.c_[x, random.random(len(x)) < 0.4],
    "a column with many zeros": lambda x, random: np.c_[x, random.normal(size=len(x)).clip(0)],
    "a constant and a sum": lambda x, _: np.c_[x, np.ones(len(x)), x.sum(axis=1)],
    "200 columns of noise": lambda x, random: np.c_[x, random.normal(size=(len(x), 200))],
    "wild rows": lambda x, _: np.r_[x, [[9999, 3], [2, -1e6]]],
    "skewed": lambda x, _: np.exp(x / 4),
    "tiny": lambda x, _: x * 1e-40,
    "far from zero": lambda x, _: x + 1e9,
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_ordinary_tables_keep_their_groups(fit, spoiler):
    values, truth = blobs()
    assert_finds(fit(frame(SPOILERS[spoiler](values, np.random.default_rng(1)))), truth)


CLOUDS = {
    "normal": lambda z, _: z,
    "long": lambda z, random: z @ random.normal(size=(3, 3)),
    "even": lambda z, random: random.random(z.shape),
    "heavy": lambda z, random: z / np.sqrt(random.chisquare(4, (len(z), 1)) / 4),
    "skewed": lambda z, _: np.exp(0.6 * z),
    "skewed and collinear": lambda z, _: np.exp(0.5 * z[:, :1] + 0.05 * z),
    "even and collinear": lambda z, random: random.uniform(10, 30, (len(z), 1)) + 0.3 * z,
    "ratings": lambda z, _: np.clip(np.round(3 + z), 1, 5),
    "shares": lambda z, random: random.dirichlet([2, 3, 4], len(z)),
    "ring": lambda z, _: z[:, :2] / np.linalg.norm(z[:, :2], axis=1, keepdims=True) * (1 + 0.05 * z[:, 2:]),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_cloud_without_groups_is_one_cluster(fit, cloud):
    random = np.random.default_rng(4)
    assert fit(frame(CLOUDS[cloud](random.normal(size=(600, 3)), random))).summary["selected"]["clusters"] == 1


@pytest.mark.parametrize(("points", "columns"), [(400, 1), (100, 1), (100, 2)])
def test_even_points_in_few_columns_are_seldom_split(fit, points, columns):
    clouds = (frame(np.random.default_rng(seed).random((points, columns))) for seed in range(20))
    assert sum(fit(cloud, "--path 3").summary["selected"]["clusters"] > 1 for cloud in clouds) <= 2


def test_even_columns_of_noise_do_not_hide_groups(fit):
    random, truth = np.random.default_rng(0), np.arange(300) % 2
    assert_finds(fit(frame(np.c_[random.normal(8 * truth), 4 * random.random((300, 4))])), truth)


def test_groups_in_two_of_many_columns_in_other_units(fit):
    values, truth = blobs(centres=2 * CENTRES)
    noise = np.random.default_rng(1).normal(0, np.geomspace(1, 1e3, 50), (len(truth), 50))
    assert_finds(fit(frame(np.c_[values, noise]), "--path 3"), truth, 1)


def measurements(random, shapes):
    """Five lengths that all grow with an animal's size, and differ a little with its shape."""
    size = random.uniform(10, 30, (len(shapes), 1))
    return frame(size * [1, 0.8, 2, 2.3, 0.9] + shapes + 0.3 * random.normal(size=shapes.shape))


def test_groups_that_size_hides_are_found_and_predicted(fit, predict):
    random, truth = np.random.default_rng(8), np.arange(200) % 2
    shapes = np.outer(truth, [1.2, 0, 0, -1.5, 1])
    result = fit(measurements(random, shapes), ranks=2)
    assert_finds(result, truth)
    assert adjusted_rand_score(truth, predict(result, measurements(random, shapes)).cluster) > 0.95


def test_hundreds_of_groups(fit):
    values, truth = blobs(3000, centres=np.random.default_rng(1).normal(0, 10, (300, 8)))
    assert_finds(fit(frame(values), "--path 3"), truth)


def test_probabilities_are_those_of_the_true_mixture(fit):
    centres = np.array([[0, 0], [4, 0]])
    values, truth = blobs(2000, centres=centres)
    result = fit(frame(values))
    assert_finds(result, truth, 0.85)
    densities = np.array([stats.multivariate_normal(centre).pdf(values) for centre in centres])
    expected = densities.max(axis=0) / densities.sum(axis=0)
    assert np.abs(result.table("units").probability - expected).mean() < 0.01
    candidates = result.table("candidates")
    assert candidates.criterion[candidates.chosen.astype(bool)].tolist() == [candidates.criterion.min()]
    assert {1, 2, 3} <= set(candidates.clusters)


@pytest.mark.parametrize("make", [blobs, moons])
def test_background_gets_a_low_probability_and_no_cluster(fit, make):
    values, truth = make()
    low, high = values.min(axis=0), values.max(axis=0)
    noise = np.random.default_rng(2).uniform(2 * low - high, 2 * high - low, (60, 2))
    result = fit(frame(np.r_[values, noise]))
    assert_finds(result, truth)
    units = result.table("units")
    assert units.probability[: len(truth)].median() > 0.95
    assert units.probability[len(truth) :].median() < 0.1
    assert units["flags"][len(truth) :].str.contains("background").mean() > 0.7


@pytest.mark.parametrize("make", [blobs, moons])
def test_the_rank_count_and_giving_the_number_change_nothing(fit, make):
    table = frame(make()[0].round(1))
    first = fit(table).table("units")
    for other in fit(table, ranks=3), fit(table, "--tol 1e-2 --clusters", first.cluster.nunique(), ranks=2):
        pd.testing.assert_frame_equal(
            other.table("units")[["cluster", "probability"]], first[["cluster", "probability"]]
        )


def test_a_small_far_group_is_found_though_only_a_sample_is_searched(fit):
    values, truth = blobs(60000, centres=2 * CENTRES)
    values[:12], truth[:12] = values[:36:3] + 60, 3
    labels = [fit(frame(values), "--path 2 --tol 1e-2", ranks=ranks).table("units").cluster for ranks in (1, 2)]
    assert adjusted_rand_score(truth, labels[0]) == 1
    assert labels[0].equals(labels[1])


@pytest.mark.parametrize("make", [blobs, moons])
def test_predict_gives_the_fitted_points_their_labels(fit, predict, make):
    values, _ = make()
    table = frame(values * [1, 500])
    table.iloc[::40, 0] = np.nan
    result = fit(table, ranks=2)
    units, again = result.table("units"), predict(result, table)
    np.testing.assert_array_equal(again.cluster, units.cluster)
    np.testing.assert_allclose(again.probability, units.probability, rtol=1e-5)


@pytest.mark.parametrize("make", [blobs, moons])
def test_predict_follows_the_shapes_and_the_columns_scales(fit, predict, make):
    result = fit(frame(make()[0] * [1, 500]))
    new, truth = make(seed=9)
    assert adjusted_rand_score(truth, predict(result, frame(new * [1, 500])).cluster) > 0.98
    assert predict(result, frame([[100, 1e6]])).probability[0] < 0.01


def test_missing_cells_make_no_clusters_and_an_empty_row_is_flagged(fit):
    values, truth = blobs(centres=7 * np.random.default_rng(3).normal(size=(3, 6)))
    values[np.random.default_rng(5).random(values.shape) < 0.2] = np.nan
    values[-1] = np.nan
    result = fit(frame(values).assign(name=[f"u{k}" for k in range(len(values))]), "--unit name", ranks=2)
    assert_finds(result, truth)
    last = result.table("units").iloc[-1]
    assert "no_value" in last["flags"]
    assert last.probability == pytest.approx(1 / 3, abs=0.03)


def test_a_few_units_with_repeated_rows(fit):
    truth = np.array([0, 0, 0, 1, 1, 2])
    values = np.random.default_rng(6).normal(CENTRES[truth].repeat(20, axis=0) / 3)
    assert_finds(fit(frame(values).assign(unit=np.arange(120) // 20), "--unit unit", ranks=2), truth, 1)


def test_rows_of_little_weight_may_scatter_more(fit):
    truth = np.arange(600) % 3
    weights = np.where(np.arange(600) < 450, 25.0, 1.0)
    values = np.random.default_rng(7).normal(CENTRES[truth], 1.5 / np.sqrt(weights)[:, None])
    result = fit(frame(values).assign(w=weights), "--weights w")
    assert_finds(result, truth, 0.93)
    candidates = result.table("candidates")
    assert "weights" in candidates.model[candidates.criterion.idxmin()]


@pytest.mark.parametrize(("options", "count"), [("", 4), ("--min-cluster-size 30", 3), ("--select mbic", 4)])
def test_small_groups_join_others_when_asked(fit, options, count):
    values, _ = blobs()
    assert fit(frame(np.r_[values, values[:60:3] - 12]), options).summary["selected"]["clusters"] == count


def test_a_close_call_is_named(fit):
    named = []
    for gap in 3, 3.5, 9:
        result = fit(frame(blobs(60, centres=np.array([[0, 0], [gap, 0]]))[0]))
        best, rival = sorted(result.table("candidates").groupby("clusters").criterion.min())[:2]
        named.append("nearly as good" in result.stdout + result.stderr)
        assert named[-1] == (rival < best + 10)
    assert set(named) == {True, False}


def test_a_least_size_that_the_number_asked_for_cannot_keep_is_named(fit):
    result = fit(frame(blobs(90)[0]), "--clusters 4 --min-cluster-size 22")
    smallest = result.table("units").cluster.value_counts().min()
    assert f"--min-cluster-size: the smallest has {smallest} units" in result.stdout + result.stderr
