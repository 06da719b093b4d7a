"""The default selection for panels and counts: one criterion, in which a continuum competes with groups."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score

PANEL = "--unit unit --time time --response y --varying x --path 4 --model"
THREE = [(0, 0), (0, 1.2), (3, -0.5)]
ONE = [(0.5, 0.3)]


def panel(model, lines, units=150, rows=8, levels=0, slopes=0, noise=None, fan=0, curve=0, seed=0):
    """`levels` is a spread, or draws them; `noise` draws a row per unit, or for counts multiplies the rate."""
    random = np.random.default_rng(seed)
    group = np.arange(units) % len(lines)
    own = np.array(lines, float)[group]
    own[:, 0] += levels(random, units) if callable(levels) else levels * random.normal(size=units)
    own[:, 1] += slopes * random.normal(size=units)
    x = random.uniform(0, 3, (units, rows))
    eta = own[:, :1] + own[:, 1:] * x + curve * x**2
    if model == "gaussian":
        y = eta + (1 + fan * x) * (noise(random, x.shape) if noise else random.normal(size=x.shape))
    elif model == "binomial":
        y = random.binomial(1, special.expit(eta))
    else:
        y = random.poisson(np.exp(eta) * (noise(random, x.shape) if noise else 1))
    unit, time = np.divmod(np.arange(x.size), rows)
    return pd.DataFrame({"unit": unit, "time": time, "x": x.ravel(), "y": y.ravel(), "group": group[unit]})


def heavy(random, shape):
    return 0.6 * random.standard_t(3, shape)


def by_unit(random, shape):
    return random.normal(size=shape) * random.lognormal(0, 0.5, (shape[0], 1))


def by_group(random, shape):
    return random.normal(size=shape) * np.resize([0.4, 1, 2], shape[0])[:, None]


def serial(random, shape):
    lags = np.abs(np.subtract.outer(np.arange(shape[1]), np.arange(shape[1])))
    return random.normal(size=shape) @ np.linalg.cholesky(0.7**lags).T


def all_at_once(random, shape):
    return serial(random, shape) * random.lognormal(0, 0.5, (shape[0], 1)) / np.sqrt(random.gamma(2, 0.5, shape))


def gamma(random, shape):
    return random.gamma(2, 0.5, shape)


def skewed(random, shape):
    return random.exponential(1.5, shape)


def outlying(random, shape):
    return random.standard_t(3, shape)


def even(random, shape):
    return random.uniform(-3, 3, shape)


def often_zero(random, shape):
    return random.random(shape) > 0.25


def chosen(result):
    return result.table("candidates").query("chosen == 1").squeeze()


def cost_of_centres(table, lines, shares, variance):
    design = np.c_[np.ones(len(table)), table.x]
    information = design.T @ design / table.unit.nunique() / variance
    ratios = np.linalg.eigvals(np.cov(np.transpose(lines), aweights=shares, bias=True) @ information)
    return np.log(np.maximum(1, np.outer(shares, ratios))).sum()


def agreement(result, table):
    return adjusted_rand_score(table.groupby("unit", sort=False).group.first(), result.table("units").cluster)


DESIGNS = {
    "levels": ("gaussian", ONE, {"levels": 1}, "unit levels"),
    "slopes": ("gaussian", ONE, {"levels": 1, "slopes": 0.7}, "rank 2"),
    "heavy tails": ("gaussian", ONE, {"noise": heavy}, "heavy tails"),
    "unit variances": ("gaussian", ONE, {"noise": by_unit}, "variance per unit"),
    "serial": ("gaussian", ONE, {"noise": serial, "rows": 20}, "serial correlation"),
    "everything": ("gaussian", ONE, {"levels": 1, "slopes": 0.6, "noise": all_at_once, "rows": 12}, "rank 2"),
    "skewed noise": ("gaussian", ONE, {"noise": skewed}, "skew"),
    "skewed levels": ("gaussian", ONE, {"levels": skewed}, "skewed units"),
    "outlying levels": ("gaussian", ONE, {"levels": outlying, "units": 300}, "outlying units"),
    "even levels": ("gaussian", ONE, {"levels": even, "units": 400}, "evenly spread"),
    "even levels and normal slopes": ("gaussian", ONE, {"levels": even, "slopes": 0.5, "units": 400}, "evenly spread"),
    "even levels of counts": ("poisson", [(4, 0.1)], {"levels": even, "units": 300}, "evenly spread"),
    "groups with even levels": ("gaussian", [(0, 0), (0, 2)], {"levels": even, "units": 600}, "evenly spread"),
    "two groups of levels": ("gaussian", [(0, 0), (4.5, 0)], {"levels": 1, "units": 200}, "unit levels"),
    "a few exact lines": ("gaussian", ONE, {"levels": 50, "slopes": 10, "units": 30}, "rank 2"),
    "a few exact rates": ("poisson", [(6, 0)], {"levels": 1, "slopes": 0.3, "units": 20}, "rank 2"),
    "a few units in groups": ("gaussian", [(0, 0), (0, 2), (30, 1), (30, -1)], {"units": 20}, ""),
    "a fan": ("gaussian", ONE, {"fan": 4}, "variance along the covariates"),
    "a curve": ("gaussian", ONE, {"curve": 2, "rows": 5}, "a common curve"),
    "groups on a curve": ("gaussian", THREE, {"curve": 1}, "a common curve"),
    "groups in a fan": ("gaussian", THREE, {"fan": 0.5, "noise": heavy}, "variance along the covariates"),
    "groups with extra zeros": ("poisson", [(1.5, 0.4), (1.5, -0.4)], {"noise": often_zero}, "extra zeros"),
    "binary levels": ("binomial", ONE, {"levels": 2, "units": 300}, "unit levels"),
    "overdispersed": ("poisson", ONE, {"noise": gamma}, "overdispersion"),
    "groups with levels": ("gaussian", THREE, {"levels": 1, "rows": 20}, "unit levels"),
    "groups with heavy tails": ("gaussian", THREE, {"noise": heavy}, "heavy tails"),
    "groups with variances": ("gaussian", THREE, {"noise": by_group}, "variance per group"),
    "binary groups": ("binomial", [(-2, 0.3), (1.5, -0.4)], {"units": 300}, "plain"),
    "overdispersed groups": ("poisson", [(1, 0.4), (1, -0.4)], {"noise": gamma}, "overdispersion"),
    "lattice with levels": (
        "gaussian",
        [(5 * a, 3 * b) for a in range(4) for b in range(3)],
        {"levels": 0.7, "units": 300},
        "unit levels",
    ),
}


@pytest.mark.parametrize(("name", "ranks"), [(name, 1 + k % 3) for k, name in enumerate(DESIGNS)])
def test_what_is_not_groups_is_a_term_of_the_model(fit, name, ranks):
    model, lines, design, term = DESIGNS[name]
    table = panel(model, lines, **design)
    result = fit(table, PANEL, model, ranks=ranks)
    assert result.summary["selected"]["clusters"] == len(lines)
    assert agreement(result, table) > 0.6
    assert term in chosen(result).model
    assert ("not in groups" in result.stdout) == (len(lines) == 1 and "levels" in design)


def test_counts_with_exchangeable_residuals_keep_their_groups(fit, make_panel):
    table = make_panel("poisson", units=210, rows=18, centres=[(0.4, 0.6), (-0.7, 0), (0.3, -0.6)], r=0.4)
    result = fit(table, PANEL, "poisson --shared z")
    assert result.summary["selected"]["clusters"] == 3
    assert "root" in chosen(result).model


def test_components_without_a_dip_between_them_are_one_cluster(fit):
    def shouldered(random, units):
        return random.normal(1 + 1.2 * (random.random(units) < 0.25), 0.6)

    result = fit(panel("poisson", [(2, 0)], units=2500, rows=3, levels=shouldered), PANEL, "poisson")
    assert result.summary["selected"]["clusters"] == 1
    assert "2 components" in chosen(result).model


@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("spread", ["dirichlet", "correlated"])
def test_shares_that_differ_by_degrees_are_not_groups(fit, spread, groups):
    random = np.random.default_rng(1)
    group = np.arange(240) % groups
    logits = np.linspace(0, -1.5, 6) + 2 * np.eye(6)[group]
    if spread == "dirichlet":
        shares = [random.dirichlet(60 * row) for row in special.softmax(logits, axis=1)]
    else:
        shares = special.softmax(logits + random.normal(size=(240, 2)) @ random.normal(0, 0.3, (2, 6)), axis=1)
    counts = pd.DataFrame(random.multinomial(random.integers(200, 3000, 240), shares)).add_prefix("c")
    labels = fit(counts, "--model multinomial --path 4", ranks=groups).table("units").cluster
    assert labels.nunique() == groups
    assert adjusted_rand_score(group, labels) > 0.95


def test_overdispersed_proportions_are_not_groups(fit):
    random = np.random.default_rng(2)
    table = pd.DataFrame({"unit": np.arange(900) // 6, "n": 80, "y": random.binomial(80, random.beta(4, 8, 900))})
    result = fit(table, "--model binomial --unit unit --response y --trials n --path 4")
    assert (chosen(result).clusters, chosen(result).model) == (1, "overdispersion")


@pytest.mark.parametrize("model", ["gaussian", "poisson"])
def test_chance_gaps_among_a_dozen_units_are_seldom_groups(fit, model):
    tables = (panel(model, ONE, units=12, levels=1, slopes=0.5, seed=seed) for seed in range(20))
    assert sum(chosen(fit(table, PANEL, model)).clusters > 1 for table in tables) <= 2


def test_the_criterion_of_a_continuum_is_that_of_a_mixed_model(fit):
    table = panel("gaussian", ONE, levels=1, slopes=0.7)
    mixed = smf.mixedlm("y ~ x", table, groups="unit", re_formula="~x").fit(reml=False)
    best = chosen(fit(table, PANEL, "gaussian", ranks=2))
    assert best.model == "unit effects of rank 2"
    assert best.criterion == pytest.approx(-2 * mixed.llf + 6 * np.log(150), abs=0.01)


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_criterion_and_the_probabilities_of_groups_are_those_of_plain_em(fit, ranks):
    table = panel("gaussian", [(0, 0), (0.3, 0.7)], rows=5)
    design = np.c_[np.ones(len(table)), table.x]
    memberships = np.eye(2)[np.arange(150) % 2]
    for _ in range(300):
        weights = memberships[table.unit]
        lines = [np.linalg.solve(design.T * w @ design, design.T * w @ table.y) for w in weights.T]
        residuals = table.y.to_numpy()[:, None] - design @ np.transpose(lines)
        scale = np.sqrt((weights * residuals**2).sum() / len(table))
        joint = stats.norm.logpdf(residuals, scale=scale).reshape(150, 5, 2).sum(1) + np.log(memberships.mean(0))
        memberships = special.softmax(joint, axis=1)
    result = fit(table, PANEL, "gaussian", ranks=ranks)
    bic = -2 * special.logsumexp(joint, 1).sum() + 6 * np.log(150)
    extra = cost_of_centres(table, lines, memberships.mean(0), scale**2)
    assert chosen(result).criterion == pytest.approx(bic + extra, abs=0.02)
    np.testing.assert_allclose(result.table("units").probability, memberships.max(1), atol=0.01)
    np.testing.assert_allclose(np.sort(result.table("clusters").estimate), np.sort(np.ravel(lines)), atol=0.003)


def test_centres_that_are_known_closely_cost_the_logarithm_of_their_spread(fit):
    table = panel("gaussian", [(0, 0), (40, 0), (0, 20)], units=30, seed=1)
    lines = smf.ols("y ~ 0 + C(group) + C(group):x", table).fit()
    extra = cost_of_centres(table, lines.params.to_numpy().reshape(2, 3).T, [1 / 3] * 3, np.mean(lines.resid**2))
    bic = -2 * lines.llf + 60 * np.log(3) + 9 * np.log(30) + 2 * 2 * np.log(100 / 30)
    best = chosen(fit(table, PANEL, "gaussian", ranks=2))
    assert best.model == "plain" and extra > 25
    assert best.criterion == pytest.approx(bic + extra, abs=0.02)


def test_the_criterion_of_counts_given_their_totals_is_a_whole_likelihood(fit):
    table = panel("poisson", ONE, levels=0.5)
    rates = smf.poisson("y ~ 0 + C(unit) + x", table).fit(disp=0).predict()
    totals = table.groupby("unit").y.sum()
    given = stats.poisson.logpmf(table.y, rates).sum() - stats.poisson.logpmf(totals, totals).sum()
    best = chosen(fit(table, PANEL, "poisson --intercept unit"))
    assert best.criterion == pytest.approx(-2 * given + np.log(150), abs=0.02)


def test_clusters_beside_unit_effects_of_the_greatest_rank_are_called_in_doubt(fit):
    random = np.random.default_rng(1)
    logits = random.normal(size=(90, 3)) @ random.normal(0, 0.2, (3, 60))
    logits += np.outer(np.arange(90) % 2, random.normal(size=60))
    counts = pd.DataFrame(random.multinomial(3000, special.softmax(logits, axis=1))).add_prefix("c")
    assert "in 2 directions, the most" in " ".join(fit(counts, "--model multinomial --path 2").stdout.split())


def test_doubt_about_the_labels_widens_the_errors_however_many_the_parameters(fit):
    table = panel("gaussian", [(0, 0), (0.6, 0)], units=400, rows=16)
    covariates = pd.DataFrame(np.random.default_rng(1).normal(size=(len(table), 260)).round(2)).add_prefix("z")
    options = PANEL.replace("--path 4", "--lambda 1e4"), "gaussian --clusters 2"
    few = fit(table, *options).table("clusters")
    many = fit(table.join(covariates), *options, "--shared", ",".join(covariates)).table("clusters")
    np.testing.assert_allclose(np.sort(many.std_error), np.sort(few.std_error), rtol=0.15)


def test_nothing_but_the_data_chooses_the_partition(fit):
    table = panel("poisson", [(0, 0.5), (1.5, -0.3), (1, 0.6), (2, 0.2)], units=300, rows=5, levels=0.2)
    table["w"] = np.random.default_rng(1).uniform(0.5, 1.5, len(table))
    first = fit(table, PANEL, "poisson --weights w").table("units").set_index("unit")
    shuffled = table.sample(frac=1, random_state=1).iloc[:, ::-1].eval("w = w / 1000")
    second = fit(shuffled, PANEL, "poisson --weights w --seed 9 --tol 1e-3", ranks=3).table("units").set_index("unit")
    assert first.cluster.nunique() > 1
    assert adjusted_rand_score(first.cluster, second.cluster[first.index]) == 1
    np.testing.assert_allclose(first.probability, second.probability[first.index], atol=1e-3)


def test_groups_that_the_pilot_cannot_tell_apart_are_found(fit):
    table = panel("gaussian", [(0, 0), (0.54, -0.36), (5, -1)], units=2700, rows=10, levels=0.3)
    assert fit(table[table.unit < 240], PANEL, "gaussian").summary["selected"]["clusters"] == 2
    assert fit(table, PANEL, "gaussian", ranks=2).summary["selected"]["clusters"] == 3


def test_many_shared_terms_are_estimated_with_the_groups(fit):
    table = panel("gaussian", THREE, rows=12, levels=0.3, noise=lambda random, shape: 0.5 * random.normal(size=shape))
    random = np.random.default_rng(1)
    covariates = pd.DataFrame(random.normal(size=(len(table), 40))).add_prefix("z")
    effects = random.normal(size=40)
    result = fit(
        table.assign(y=table.y + covariates @ effects).join(covariates),
        PANEL,
        "gaussian --shared",
        ",".join(covariates),
        ranks=2,
    )
    assert agreement(result, table) > 0.95
    assert result.table("shared").estimate.to_numpy() == pytest.approx(effects, abs=0.06)


def test_a_flaw_in_the_noise_model_adds_no_component_among_many_units(fit):
    def contaminated(random, shape):
        return random.normal(size=shape) * np.where(random.random(shape) < 0.1, 10, 1)

    result = fit(
        panel("gaussian", [(0, 0), (6, 1)], units=60000, rows=20, noise=contaminated),
        PANEL.replace("--path 4", "--lambda 1e4"),
        "gaussian",
        ranks=2,
    )
    assert result.summary["selected"]["clusters"] == 2
    assert "components" not in chosen(result).model
    # Had a split gained on all units, the search would have gone on there, and shown their criterion.
    assert "sampled units" in result.stdout


def test_a_rare_group_is_found_beyond_the_sample(fit):
    table = panel("gaussian", ONE, units=20000, rows=5)
    rare = table.unit % 5000 == 7
    result = fit(table.assign(y=table.y + 4 * rare), PANEL, "gaussian", ranks=2)
    assert agreement(result, table.assign(group=rare)) == 1


def test_the_number_of_groups_has_no_cap(fit):
    table = panel("gaussian", [(8 * a, 6 * b) for a in range(12) for b in range(10)], units=720, rows=10)
    assert agreement(fit(table, PANEL, "gaussian"), table) == 1


@pytest.mark.parametrize("model", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("units", [1, 2, 30])
def test_a_response_that_never_varies_is_one_cluster(fit, model, units):
    table = panel(model, ONE, units=units).assign(y=0)
    assert fit(table, PANEL, model, ranks=min(units, 3)).summary["selected"]["clusters"] == 1


@pytest.mark.parametrize(
    ("options", "count"),
    [("--select cv", 3), ("--clusters 3", 3), ("--clusters 2", 2), ("--clusters 7", 7)],
)
def test_options_of_the_search(fit, options, count):
    table = panel("gaussian", [(0, 0), (0, 3), (6, -2)])
    result = fit(table, PANEL, "gaussian", options, ranks=2)
    assert result.table("units").cluster.nunique() == chosen(result).clusters == count
    assert agreement(result, table) == 1 or count != 3


def test_a_group_below_the_least_size_joins_another(fit):
    table = panel("gaussian", [(0, 0), (9, -3)] * 7 + [(0, 4)])
    sizes = [
        fit(table, PANEL, "gaussian", options).table("units").cluster.value_counts()
        for options in ("", "--min-cluster-size 11")
    ]
    assert sorted(sizes[0]) == [10, 70, 70]
    assert sorted(sizes[1]) == [70, 80]


@pytest.mark.parametrize("rule", ["auto", "cv"])
def test_without_refinement_a_fit_of_the_path_is_chosen(fit, rule):
    table = panel("gaussian", [(0, 0), (0, 3), (6, -2)], rows=20)
    result = fit(table, PANEL.replace("4", "20"), "gaussian --no-refine --select", rule, ranks=2)
    source = next(found for found in result.fits if found.strength == result.summary["selected"]["lambda"])
    np.testing.assert_array_equal(source.labels, result.table("units").cluster)
    assert agreement(result, table) == 1


@pytest.mark.parametrize("ranks", [1, 3])
def test_with_certain_labels_the_effects_of_membership_are_a_logistic_regression(fit, ranks):
    random = np.random.default_rng(3)
    people = pd.DataFrame({"age": random.normal(50, 10, 300), "site": random.choice(["a", "b"], 300)})
    people["high"] = random.binomial(1, special.expit(0.08 * (people.age - 50) + (people.site == "b") - 0.5))
    people["high"] ^= people.high[0]
    table = panel("gaussian", ONE, units=300).join(people, on="unit").eval("y = y + 8 * high")
    effects = fit(table, PANEL, "gaussian --membership age,site", ranks=ranks).table("membership").set_index("term")
    logit = smf.logit("high ~ age + site", people).fit(disp=0, cov_type="HC0")
    order = ["Intercept", "age", "site[T.b]"]
    np.testing.assert_allclose(effects.estimate, logit.params[order], rtol=0.01)
    np.testing.assert_allclose(effects.std_error, logit.bse[order], rtol=0.03)


def test_a_covariate_of_membership_makes_no_groups(fit):
    table = panel("gaussian", ONE, levels=0.5)
    table["age"] = np.random.default_rng(5).normal(size=150)[table.unit]
    result = fit(table.eval("y = y + age"), PANEL, "gaussian --membership age", ranks=2)
    assert result.summary["selected"]["clusters"] == 1
    assert "nothing to predict" in result.stdout


def test_a_covariate_that_separates_the_clusters_gets_no_interval(fit):
    table = panel("gaussian", [(0, 0), (8, 0)])
    effects = fit(table, PANEL, "gaussian --membership group").table("membership").set_index("term")
    assert "unbounded" in effects["flags"]["group"]
    assert pd.to_numeric(effects.lower, errors="coerce").isna().all()


def test_the_bootstrap_tells_a_sure_cluster_from_doubtful_ones(fit):
    table = panel("gaussian", [(9, 0), (0, 0), (0, 0.62)], rows=5)
    alone, apart = (fit(table, PANEL, "gaussian --bootstrap 12", ranks=ranks).summary["selected"] for ranks in (1, 3))
    assert alone["bootstrap"] == apart["bootstrap"]
    sure, *doubtful = alone["bootstrap"]["stability"]
    assert len(doubtful) == 2 and max(doubtful) < 0.95 < sure


@pytest.mark.parametrize(
    "name",
    [
        "groups with levels",
        "groups with variances",
        "groups with even levels",
        "groups in a fan",
        "groups on a curve",
        "groups with extra zeros",
        "overdispersed groups",
        "counts",
    ],
)
def test_new_units_get_the_probabilities_of_fitted_ones_with_the_same_rows(fit, run, tmp_path, name):
    if name == "counts":
        random = np.random.default_rng(4)
        shares = [random.dirichlet(row) for row in np.resize([[9, 4, 2], [2, 4, 9]], (200, 3))]
        table = pd.DataFrame(random.multinomial(40, shares), columns=list("abc")).assign(unit=range(200), v=0)
        options = "--model multinomial --unit unit --columns a,b,c --clusters 2"
    else:
        model, lines, design, _ = DESIGNS[name]
        table = panel(model, lines, **design).eval("z = 40 + time * (unit % 5)")
        options = f"{PANEL} {model} --shared z"
    table["v"] = 10 + table.unit % 7
    result = fit(table, options, "--membership v")
    table.assign(unit=table.unit + 1000).to_csv(tmp_path / "new.csv", index=False)
    assert run("predict", result.out, tmp_path / "new.csv", "--out", tmp_path / "p.csv").returncode == 0
    predicted = pd.read_csv(tmp_path / "p.csv").groupby("unit").first()
    units = result.table("units")
    assert set(predicted.source) == {"data"} and units.probability.min() < 0.95
    np.testing.assert_array_equal(predicted.cluster, units.cluster)
    np.testing.assert_allclose(predicted.probability, units.probability, atol=1e-6)
