"""`bic` and `mbic`: their formulas, and the search for their optimum, against statsmodels and enumeration."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score

ROLES = "--unit unit --time time --response y --varying x"
DEMOCRACY = "--model gaussian --unit code --response dem --shared lag_dem,lag_income --varying period --select bic"


def labels_of(result):
    return result.table("units").set_index("unit").cluster.sort_index()


def deviance(model, y, eta):
    """-2 log L, with the variance that fits best."""
    if model == "binomial":
        return -2 * np.sum(y * eta - np.logaddexp(0, eta))
    if model == "poisson":
        return -2 * stats.poisson.logpmf(y, np.exp(eta)).sum()
    return len(y) * (np.log(2 * np.pi * np.mean((y - eta) ** 2)) + 1)


def predictor(table, beta, shared):
    return (beta[table.unit, 0] + beta[table.unit, 1] * table.x + shared[0] * table.z).to_numpy()


@pytest.mark.parametrize(
    ("model", "options", "constant"),
    [
        ("gaussian", "--select bic", np.log(30 * 2 + 1)),
        ("poisson", "--select bic --penalty l1", np.log(30 * 2 + 1)),
        ("binomial", "--select mbic", np.log(30 * 2 + 1)),
        ("binomial", "--select mbic --mbic-constant 0.05", 0.05),
    ],
)
def test_scores_follow_their_formulas(fit, make_panel, model, options, constant):
    table = make_panel(model, rows=30)
    y, common = table.y.to_numpy(), 2 if model == "gaussian" else 1
    result = fit(table, ROLES, "--shared z --graph knn:6 --path 8 --no-standardize --no-refine --model", model, options)
    path = result.table("path")
    for found, row in zip(result.fits, path.itertuples(), strict=True):
        distinct = sum(len(np.unique(column)) for column in found.coefficients.T)
        cost = ((distinct if "l1" in options else found.coefficients.size) + common) * np.log(len(table))
        misfit = deviance(model, y, predictor(table, found.beta, found.shared))
        assert row.bic == pytest.approx(misfit + cost, rel=1e-9)
        assert row.mbic == pytest.approx(misfit + constant * cost, rel=1e-9)

    selected = result.summary["selected"]
    assert selected["lambda"] == path["lambda"][path["mbic" if "mbic" in options else "bic"].idxmin()]
    refit = result.table("units")[["intercept", "x"]].to_numpy()
    misfit = deviance(model, y, predictor(table, refit, [selected["shared"]["z"]["estimate"]]))
    cost = (2 * selected["clusters"] + common) * np.log(len(table))
    assert selected["bic"] == pytest.approx(misfit + cost, rel=1e-9)


@pytest.mark.parametrize("rows", [1, 2, 8])
@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_the_gaussian_bic_is_that_of_weighted_least_squares(fit, make_panel, rows, scale):
    table = make_panel("gaussian", rows=rows)
    table["w"] = scale * np.random.default_rng(0).lognormal(size=len(table))
    result = fit(table, ROLES, "--model gaussian --shared z --weights w --select bic --clusters 1")
    reference = sm.WLS(table.y, sm.add_constant(table[["x", "z"]]), weights=table.w).fit()
    # R counts the variance among the parameters, and statsmodels does not.
    assert result.summary["selected"]["bic"] == pytest.approx(reference.bic + np.log(len(table)), rel=1e-9)


@pytest.mark.parametrize("model", ["gaussian", "binomial", "poisson"])
def test_the_scale_of_the_weights_changes_nothing(fit, make_panel, model):
    table = make_panel(model, rows=20)
    weights = np.random.default_rng(0).choice([0, 1, 1, 2, 3], size=len(table))
    small, large = (
        fit(table.assign(w=scale * weights), ROLES, "--weights w --select bic --model", model) for scale in (1e-6, 1e3)
    )
    assert small.summary["selected"]["clusters"] >= 2
    assert labels_of(small).equals(labels_of(large))
    assert small.summary["selected"]["bic"] == pytest.approx(large.summary["selected"]["bic"], rel=1e-7)


def partitions(units):
    """Every partition, as labels in the order of their first units."""
    found = [(0,)]
    for _ in range(units - 1):
        found = [(*labels, label) for labels in found for label in range(max(labels) + 2)]
    return np.array(found)


def fitted_predictor(model, x, y):
    """By Newton's method, which may be on its way to infinity when it stops."""
    eta = np.zeros(len(y))
    for _ in range(1 if model == "gaussian" else 30):
        mean = {"gaussian": eta, "binomial": special.expit(eta), "poisson": np.exp(eta)}[model]
        variance = {"gaussian": np.ones(len(y)), "binomial": mean * (1 - mean), "poisson": mean}[model]
        move = x @ np.linalg.solve(x.T * variance @ x + 1e-12 * np.eye(x.shape[1]), x.T @ (y - mean))
        eta = eta + (move if model == "gaussian" else move / max(1, np.abs(move).max() / 3))
        if np.abs(move).max() < 1e-7:
            break
    return eta


def tiny_problem(model, seed, units=7):
    """A table whose units differ by degrees, its options, and a partition's deviance and parameters."""
    random = np.random.default_rng(seed)
    rows = {"binomial": 25, "multinomial": 2}.get(model, 5)
    unit, time = np.divmod(np.arange(units * rows), rows)
    if model == "multinomial":
        counts = random.multinomial(12, random.dirichlet([2, 2, 1], units)[unit])

        def score_counts(labels):
            sums = np.eye(labels.max() + 1)[labels[unit]].T @ counts
            shares = (sums / sums.sum(axis=1, keepdims=True))[labels[unit]]
            log_likelihood = special.gammaln(13) + (special.xlogy(counts, shares) - special.gammaln(counts + 1)).sum(1)
            return -2 * log_likelihood.sum(), 2 * len(sums)

        return pd.DataFrame(counts, columns=list("abc")).assign(unit=unit), "--unit unit", score_counts
    x, z = random.normal(size=(2, unit.size))
    own = random.normal(size=(2, units))[:, unit]
    if model == "means":
        values = np.c_[own[0] + x, own[1] + z]

        def score_values(labels):
            means = pd.DataFrame(values).groupby(labels[unit]).transform("mean").to_numpy()
            return deviance("gaussian", values.ravel(), means.ravel()), 2 * (labels.max() + 1) + 1

        return pd.DataFrame(values, columns=list("ab")).assign(unit=unit), "--unit unit", score_values
    eta = own[0] + 0.7 * own[1] * x + 0.4 * z
    draw = {"gaussian": random.normal, "poisson": lambda eta: random.poisson(np.exp(eta))}
    y = random.binomial(1, special.expit(eta)) if model == "binomial" else draw[model](eta)

    def score_rows(labels):
        member = np.eye(labels.max() + 1)[labels[unit]]
        design = np.c_[member, member * x[:, None], z]
        return deviance(model, y, fitted_predictor(model, design, y)), design.shape[1] + (model == "gaussian")

    return pd.DataFrame({"unit": unit, "time": time, "x": x, "z": z, "y": y}), ROLES + " --shared z", score_rows


@pytest.mark.parametrize("model", ["gaussian", "binomial", "poisson", "multinomial", "means"])
def test_the_search_finds_the_best_of_all_partitions(fit, model, seed=0):
    table, roles, score = tiny_problem(model, seed)
    every = partitions(7)
    misfit, parameters = np.array([score(labels) for labels in every]).T
    counts = every.max(axis=1) + 1
    smallest = np.array([np.bincount(labels).min() for labels in every])
    for options, constant, allowed, ranks in [
        ("--select bic", 1, counts > 0, 1),
        ("--select mbic --mbic-constant 0.3", 0.3, counts > 0, 2),
        ("--select bic --clusters 4", 1, counts == 4, 1),
        ("--select bic --clusters 2 --min-cluster-size 3", 1, (counts == 2) & (smallest >= 3), 3),
        ("--select mbic --mbic-constant 0.3 --min-cluster-size 2", 0.3, smallest >= 2, 1),
    ]:
        result = fit(table, roles, "--model", model, options, ranks=ranks)
        found = (every == pd.factorize(labels_of(result))[0]).all(axis=1).argmax()
        criterion = misfit + constant * parameters * np.log(len(table))
        assert allowed[found], options
        assert criterion[found] == pytest.approx(criterion[allowed].min(), abs=1e-4), options
        bic = misfit[found] + parameters[found] * np.log(len(table))
        assert result.summary["selected"]["bic"] == pytest.approx(bic, abs=1e-4), options
        chosen = result.table("candidates").query("chosen == 1")
        assert chosen.clusters.tolist() == [counts[found]]
        assert chosen.criterion.item() == pytest.approx(criterion[found], abs=1e-4), options


def test_hundreds_of_groups_are_all_found(fit):
    random = np.random.default_rng(0)
    unit = np.repeat(np.arange(225 * 3), 4)
    centres = 8 * np.column_stack(np.divmod(unit // 3, 15))
    table = pd.DataFrame(centres + random.normal(size=centres.shape), columns=["a", "b"]).assign(unit=unit)
    result = fit(table, "--unit unit --select mbic --mbic-constant 3")
    assert adjusted_rand_score(np.arange(225 * 3) // 3, result.table("units").cluster) == 1


def test_groups_without_noise_are_not_cut_up(fit, make_panel):
    table = make_panel("gaussian").eval("y = group + (1 - 2 * group) * x")
    result = fit(table, ROLES, "--model gaussian --select bic")
    assert result.table("units").cluster.tolist() == [0, 1] * 15


@pytest.mark.parametrize("model", ["gaussian", "poisson"])
def test_ranks_order_and_tolerance_leave_the_partition(fit, make_panel, model):
    table, options = make_panel(model, units=120, rows=6, r=0.5), f"{ROLES} --model {model} --select bic"
    first = labels_of(fit(table, options))
    assert first.nunique() > 2
    for other in (
        fit(table, options, ranks=3),
        fit(table.sample(frac=1, random_state=0), options, "--tol 1e-3 --seed 5"),
    ):
        assert adjusted_rand_score(first, labels_of(other)) == 1


@pytest.fixture
def democracy(shared_data):
    table = pd.read_csv(shared_data / "panels" / "democracy.csv")
    return table.assign(period="y" + table.year.astype(str))


@pytest.mark.parametrize(("count", "published"), [(2, 19.847), (3, 16.599), (4, 14.319), (6, 11.132)])
def test_democracy_has_the_published_sums_of_squares(fit, democracy, count, published):
    result = fit(democracy, DEMOCRACY, "--clusters", count)
    cell = democracy.code.map(labels_of(result)).astype(str) + democracy.period
    reference = sm.OLS(
        democracy.dem, pd.get_dummies(cell, dtype=float).join(democracy[["lag_dem", "lag_income"]])
    ).fit()
    assert reference.ssr == pytest.approx(published, abs=1e-3)


def test_a_free_number_of_clusters_scores_no_worse_than_a_given_one(fit, democracy):
    free = fit(democracy, DEMOCRACY).summary["selected"]
    for count in (8, free["clusters"], free["clusters"] + 1):
        assert free["bic"] <= fit(democracy, DEMOCRACY, "--clusters", count).summary["selected"]["bic"] + 1e-6
