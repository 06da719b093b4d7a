"""Segments of series, regions of maps and smoothed images."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

POISSON, BINOMIAL = "--model poisson --response y", "--model binomial --response y"


def serial(random, size, r):
    return signal.lfilter([np.sqrt(1 - r * r)], [1, -r], random.normal(size=size))


def labels_of(result):
    return result.table("units").cluster.to_numpy()


def assert_finds(result, truth, least=0.9):
    labels = labels_of(result)
    assert len(set(labels)) == len(set(truth))
    assert adjusted_rand_score(truth, labels) >= least


def grid_graph(side):
    path = sparse.diags([1.0, 1.0], [-1, 1], (side, side))
    return sparse.kronsum(path, path).tocsr()


def squares_within(values, labels):
    values = pd.DataFrame(values)
    return ((values - values.groupby(labels).transform("mean")) ** 2).to_numpy().sum()


# The two levels, the draw from the mean, and the options.
NOISES = {
    "dependent": ((0, 3), lambda r, mean: mean + serial(r, len(mean), 0.7), ""),
    "heavy tails": ((0, 2), lambda r, mean: mean + r.standard_t(2.5, len(mean)), ""),
    "one gross outlier": ((0, 2), lambda r, mean: r.normal(mean) + 1e4 * (np.arange(len(mean)) == 70), ""),
    "unequal variances": ((0, 4), lambda r, mean: r.normal(mean, np.where(np.arange(len(mean)) < 450, 0.4, 2)), ""),
    "rounded": ((20, 21), lambda r, mean: r.normal(mean, 0.3).round(), ""),
    "no noise": ((1, 5), lambda r, mean: mean, ""),
    "binary": ((0.2, 0.7), lambda r, mean: r.binomial(1, mean), BINOMIAL),
    "nearly always": ((0.02, 0.97), lambda r, mean: r.binomial(1, mean), BINOMIAL),
    "few events": ((0.1, 1), lambda r, mean: r.poisson(mean), POISSON),
    "overdispersed": ((10, 30), lambda r, mean: r.negative_binomial(3, 3 / (3 + mean)), POISSON),
}


@pytest.mark.parametrize("segments", [1, 3])
@pytest.mark.parametrize("noise", NOISES)
def test_changes_are_told_from_noise(fit, noise, segments):
    levels, draw, options = NOISES[noise]
    truth = np.arange(600) * segments // 600
    series = draw(np.random.default_rng(1), np.array(levels, float)[truth % 2])
    assert_finds(fit(pd.DataFrame({"y": series}), "--graph chain --path 3", options), truth)


@pytest.mark.parametrize(("slope", "step", "ranks"), [(0.02, 0, 1), (0.5, 0, 2), (0.1, 4, 1), (-0.1, 4, 3)])
def test_a_trend_is_no_break_and_hides_none(fit, slope, step, ranks):
    time = np.arange(300)
    truth = (time >= 100) * (step > 0)
    series = np.random.default_rng(20).normal(slope * time + step * truth)
    result = fit(pd.DataFrame({"y": series}), "--graph chain --path 3", ranks=ranks)
    assert_finds(result, truth, 0.98)
    assert "linear trend" in result.stdout


def test_a_staircase_is_no_trend(fit):
    truth = np.arange(300) // 50
    result = fit(pd.DataFrame({"y": np.random.default_rng(21).normal(3 * truth)}), "--graph chain --path 3")
    assert_finds(result, truth, 0.95)
    assert "linear trend" not in result.stdout


def test_a_break_is_sure_only_where_the_series_jumps(fit):
    walk = np.random.default_rng(1).normal(size=2000).cumsum()
    result = fit(pd.DataFrame({"y": walk + 300 * (np.arange(2000) >= 1500)}), "--graph chain --clusters 3 --path 3")
    _, drift, jump = result.table("segments").itertuples()
    assert (jump.earliest_first, jump.first, jump.latest_first) == (1500, 1500, 1500)
    assert drift.probability < 0.1 and drift.latest_first - drift.earliest_first > 50
    assert "drifts rather than jumps at 1 of" in result.stdout


@pytest.mark.parametrize(("length", "columns", "ranks"), [(1000, 1, 1), (5000, 1, 2), (3000, 3, 3)])
def test_a_random_walk_is_one_segment_unless_it_jumps(fit, length, columns, ranks):
    walk = pd.DataFrame(np.random.default_rng(2).normal(size=(length, columns)).cumsum(0)).add_prefix("y")
    best = fit(walk, "--graph chain --path 3", ranks=ranks).table("candidates").query("chosen == 1").squeeze()
    assert (best.clusters, best.model) == (1, "random walk")
    walk.iloc[600:] += 200
    assert "600" in fit(walk, "--graph chain --path 3", ranks=ranks).table("segments")["first"].astype(str).tolist()


def test_steps_in_dependent_noise_are_not_called_drift(fit):
    truth = np.arange(12000) // 400
    series = 4 * (truth % 2) + serial(np.random.default_rng(23), 12000, 0.5) / np.sqrt(0.75)
    result = fit(pd.DataFrame({"y": series}), "--graph chain --path 2")
    assert_finds(result, truth, 0.98)
    assert "drifts" not in result.stdout


def test_a_change_across_correlated_columns_is_found(fit):
    random, truth = np.random.default_rng(2), np.arange(400) // 200
    values = random.normal(size=(400, 1)) + 0.2 * random.normal(size=(400, 4)) + np.outer(truth, [0.3, 0, 0, 0])
    assert_finds(fit(pd.DataFrame(values * [1, 10, 100, 1]).add_prefix("v"), "--graph chain"), truth)


def test_a_series_of_categories(fit):
    truth = np.arange(450) // 150
    counts = np.eye(3, dtype=int)[(truth + np.random.default_rng(3).choice(3, 450, p=[0.7, 0.15, 0.15])) % 3]
    assert_finds(fit(pd.DataFrame(counts, columns=list("abc")), "--model multinomial --graph chain"), truth)


@pytest.mark.parametrize(("penalty", "ranks"), [("l2", 1), ("l1", 3)])
def test_a_broken_line_is_solved_and_cut_at_its_bends(fit, penalty, ranks):
    random, x = np.random.default_rng(19), np.arange(150)
    z = random.normal(size=150)
    y = np.interp(x, [0, 50, 100, 150], [0, 10, 4, 20]) + z + 0.1 * random.normal(size=150)
    options = f"--model gaussian --response y --varying x --shared z --graph chain --penalty {penalty}"
    result = fit(pd.DataFrame({"x": x, "y": y, "z": z}), options, ranks=ranks)
    assert_finds(result, x // 50)


def test_many_short_segments(fit):
    truth = np.arange(30000) // 10
    series = pd.DataFrame({"y": np.random.default_rng(4).normal(20 * (truth % 2))})
    assert abs(len(set(labels_of(fit(series, "--graph chain --path 2")))) - 3000) < 15


@pytest.mark.parametrize("least", [1, 6])
def test_a_given_number_of_segments_is_exact(fit, least):
    series = np.random.default_rng(5).normal(size=28)
    places = np.arange(28)
    partitions = [
        np.searchsorted(breaks, places, "right")
        for breaks in itertools.combinations(places[1:], 3)
        if np.diff([0, *breaks, 28]).min() >= least
    ]
    best = max(partitions, key=lambda labels: (np.bincount(labels, series) ** 2 / np.bincount(labels)).sum())
    assert_finds(fit(pd.DataFrame({"y": series}), f"--graph chain --clusters 4 --min-cluster-size {least}"), best, 1)


@pytest.mark.parametrize(("rule", "factor"), [("bic", 1), ("mbic --mbic-constant 2.5", 2.5)])
def test_the_plain_criteria_reach_their_optimum_on_a_chain(fit, rule, factor):
    random = np.random.default_rng(6)
    counts = random.poisson(np.repeat([20, 28, 20, 45, 38], 2)[:, None], (10, 3))

    def criterion(labels):
        means = (np.bincount(labels, counts.mean(1)) / np.bincount(labels))[labels, None]
        return 2 * (means - counts * np.log(means)).sum() + factor * (labels.max() + 1) * np.log(30)

    best = min((np.cumsum([0, *steps]) for steps in itertools.product([0, 1], repeat=9)), key=criterion)
    table = pd.DataFrame({"id": np.arange(30) // 3, "y": counts.ravel()})
    assert_finds(fit(table, POISSON, f"--unit id --graph chain --select {rule}"), best, 1)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_chain_follows_time_and_results_keep_the_input_order(fit, ranks):
    year = np.random.default_rng(7).permutation(90)
    table = pd.DataFrame({"id": year, "year": 1900 + year, "v": np.random.default_rng(8).normal(9 * (year // 30 % 2))})
    result = fit(table, "--unit id --time year --graph chain", ranks=ranks)
    assert_finds(result, year // 30, 1)
    segments = result.table("segments")
    assert list(segments["first"]) == [0, 30, 60] and list(segments["last"]) == [29, 59, 89]
    assert list(segments.cluster) == list(labels_of(result)[np.argsort(year)[::30]])


def test_the_ranges_of_breaks_hold_the_truth(fit):
    truth = np.arange(20000) // 200
    series = np.random.default_rng(9).normal(1.5 * (truth % 2))
    breaks = fit(pd.DataFrame({"y": series}), "--graph chain --path 2").table("segments")[1:]
    places = 200 * np.arange(1, 100)
    assert np.mean((breaks.earliest_first <= places) & (places <= breaks.latest_first)) >= 0.9
    assert np.mean(breaks["first"] == places) == pytest.approx(breaks.probability.mean(), abs=0.12)


@pytest.mark.parametrize("side", [30, 150])
def test_an_image_has_the_same_regions_on_any_ranks(fit, side):
    u, v = np.indices((side, side)).reshape(2, -1) / side
    truth = np.where((u - 0.4) ** 2 + (v - 0.4) ** 2 < 0.07, 2, v > 0.8)
    image = pd.DataFrame({"y": np.random.default_rng(10).normal(2 * truth).round()})
    results = [fit(image, f"--graph grid:{side},{side} --path 3", ranks=ranks) for ranks in (1, 2, 3)]
    assert_finds(results[0], truth, 0.9)
    assert all(np.array_equal(labels_of(result), labels_of(results[0])) for result in results)


def test_correlated_noise_on_a_map_is_no_region(fit):
    shocks = np.random.default_rng(11).normal(size=900)
    field = np.linalg.solve(np.eye(900) - 0.21 * grid_graph(30).toarray(), shocks)
    result = fit(pd.DataFrame({"y": field}), "--graph grid:30,30")
    assert set(labels_of(result)) == {0}
    assert "dependent" in result.table("candidates").query("chosen == 1").model.item()


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_patch_that_stands_out_from_a_slope_is_a_region(fit, ranks):
    random = np.random.default_rng(22)
    u, v = random.random((2, 1000))
    patch = np.hypot(u - 0.15, v - 0.5) < 0.1
    depth = np.where(patch, 12, 12 / (1 + np.exp(25 * (0.7 - u)))) + 0.4 * random.standard_t(3, 1000)
    labels = labels_of(fit(pd.DataFrame({"u": u, "v": v, "y": depth}), "--coordinates u,v --path 3", ranks=ranks))
    assert labels.max() < 5
    assert np.sum((labels == np.median(labels[patch])) != patch) <= 2


def test_unit_levels_do_not_hide_regions_of_a_slope(fit):
    random, unit = np.random.default_rng(12), np.arange(144 * 8) // 8
    truth, x = np.arange(144) % 12 // 6, random.normal(size=len(unit))
    table = pd.DataFrame({"id": unit, "x": x, "y": random.normal(random.normal(0, 2, 144)[unit] + truth[unit] * x)})
    assert_finds(fit(table, "--model gaussian --unit id --response y --varying x --graph grid:12,12"), truth)


def test_given_regions_are_connected_keep_their_floors_and_beat_ward(fit):
    random, graph = np.random.default_rng(13), grid_graph(10)
    table = pd.DataFrame(random.normal(size=(100, 3)), columns=list("abc"))
    ward = AgglomerativeClustering(6, connectivity=graph).fit_predict(table)
    free = labels_of(fit(table, "--graph grid:10,10 --clusters 6"))
    assert squares_within(table, free) < squares_within(table, ward)

    people = random.integers(1, 20, 100)
    floor = people.sum() // 7
    options = f"--graph grid:10,10 --clusters 6 --min-cluster-size 14 --min-total people:{floor}"
    labels = labels_of(fit(table.assign(people=people), options, ranks=2))
    assert sparse.csgraph.connected_components(graph.toarray() * (labels == labels[:, None]))[0] == 6
    assert labels.max() == 5 and np.bincount(labels).min() >= 14 and np.bincount(labels, people).min() >= floor


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--graph grid:3,4 --clusters 3 --min-cluster-size 5", "cannot make 3"),
        ("--graph chain --min-total people:100", "too little"),
        ("--graph chain --clusters 2 --min-total people:12", "the chain has no 2 connected regions"),
        ("--graph grid:3,5", "there are 12 units"),
    ],
)
def test_what_cannot_be_had_is_refused(fit, options, words):
    table = pd.DataFrame({"y": np.arange(12.0) ** 2, "people": [20] + [1] * 11})
    assert words in fit(table, options, status=2, ranks=2).stderr


@pytest.mark.parametrize("options", ["", "--clusters 2"])
def test_an_island_joins_the_region_most_like_it(fit, tmp_path, options):
    truth = np.r_[np.arange(40) // 20, 1, 0]
    pd.DataFrame({"from": range(39), "to": range(1, 40)}).to_csv(tmp_path / "edges.csv", index=False)
    table = pd.DataFrame({"y": np.random.default_rng(14).normal(8 * truth)})
    result = fit(table, options, "--graph", tmp_path / "edges.csv", ranks=2)
    assert_finds(result, truth, 1)
    assert list(np.flatnonzero(result.table("units")["flags"].str.contains("isolated"))) == [40, 41]


def test_longitudes_meet_at_the_date_line(fit):
    east, north = np.random.default_rng(15).uniform([175, -20], [185, -14], (200, 2)).T
    values = np.random.default_rng(16).normal(6 * (north > -17))
    table = pd.DataFrame({"longitude": (east + 180) % 360 - 180, "latitude": north, "v": values})
    assert_finds(fit(table, "--coordinates longitude,latitude"), north > -17)


@pytest.mark.parametrize("ranks", [1, 2])
def test_l1_keeps_the_regions_of_each_coefficient(fit, ranks):
    random, unit = np.random.default_rng(17), np.arange(256 * 6) // 6
    x = random.normal(size=len(unit))
    table = pd.DataFrame({"id": unit, "x": x, "y": random.normal(3 * (unit // 128) + unit % 16 // 4 * x, 0.5)})
    options = "--model gaussian --unit id --response y --varying x --graph grid:16,16 --penalty l1"
    slopes = fit(table, options, ranks=ranks).table("clusters").query("term == 'x'").estimate
    assert len(slopes) == 8
    assert np.unique(slopes.round(9)) == pytest.approx([0, 1, 2, 3], abs=0.1)


@pytest.mark.parametrize("columns", [1, 3])
def test_smoothing_is_near_the_best_of_all_strengths(fit, columns):
    u, v = np.indices((64, 64)).reshape(2, -1, 1) / 64
    clean = 4 * (u > v) + np.sin(6 * u + np.arange(columns)) * (v > 0.4) + 2 * np.cos(40 * v) * (u > 0.7)
    noisy = pd.DataFrame(np.random.default_rng(18).normal(clean)).add_prefix("c")
    result = fit(noisy, "--graph grid:64,64 --select smooth", ranks=2)
    estimate = result.table("clusters").estimate.to_numpy().reshape(-1, columns)[labels_of(result)]
    strengths = ",".join(map(str, np.geomspace(0.2, 2, 16)))
    fits = fit(noisy, "--graph grid:64,64 --select none --lambda", strengths).fits
    least = min(np.mean((other.beta - clean) ** 2) for other in fits)
    assert 10 * np.log10(np.mean((estimate - clean) ** 2) / least) < 0.3
