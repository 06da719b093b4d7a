"""Intervals, contrasts and flags for a given partition, against closed forms and dense computations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, optimize, special, stats
from statsmodels.tools import numdiff

ROLES = "--unit unit --response y --groups group"
PANEL = f"{ROLES} --time time --varying x --shared z"
FAMILIES = {"gaussian": sm.families.Gaussian, "binomial": sm.families.Binomial, "poisson": sm.families.Poisson}


def read(result, name):
    return pd.read_csv(result.out / f"{name}.csv").fillna({"flags": ""})


def estimates(result):
    """In the order of the covariance."""
    shared = [read(result, "shared")] if result.summary["selected"]["shared"] else []
    return pd.concat([read(result, "clusters"), *shared], ignore_index=True)


def flagged(result):
    table = estimates(result).fillna({"cluster": -1}).query("flags != ''")
    assert table[["std_error", "lower", "upper", "p_value"]].isna().all(axis=None)
    return {(row.cluster, row.term): row.flags for row in table.itertuples()}


def half_widths(table):
    return ((table.upper - table.lower) / 2).to_numpy()


def design_of(table):
    members = [(table.group == group).to_numpy(float) for group in table.group.unique()]
    return np.column_stack([*(member * term for member in members for term in (1, table.x)), table.z])


@pytest.mark.parametrize("ranks", [1, 3])
def test_means_get_students_and_welchs_tests(fit, ranks):
    random = np.random.default_rng(0)
    first, second = random.normal(0.5, 1, (6, 2)), random.normal(1, 3, (11, 2))
    table = pd.DataFrame(np.r_[first, second], columns=["a", "b"]).assign(group=[0] * 6 + [1] * 11)
    result = fit(table, "--groups group", ranks=ranks)
    clusters, contrasts = read(result, "clusters"), read(result, "contrasts")
    tests = [stats.ttest_1samp(values, 0) for values in (*first.T, *second.T)]
    np.testing.assert_allclose(clusters.p_value, [test.pvalue for test in tests], 1e-3)
    np.testing.assert_allclose(clusters[["lower", "upper"]], [test.confidence_interval() for test in tests], atol=1e-3)
    np.testing.assert_allclose(contrasts.estimate, first.mean(0) - second.mean(0))
    np.testing.assert_allclose(contrasts.p_value, stats.ttest_ind(first, second, equal_var=False).pvalue, 2e-3)


@pytest.mark.parametrize(("model", "ranks"), [("gaussian", 1), ("binomial", 2), ("poisson", 3)])
def test_intervals_follow_bell_and_mccaffrey(fit, make_panel, model, ranks):
    table = make_panel(model, units=16, rows=12, r=0.3).eval("x = x + 1\nz = z + unit % 3")
    result = fit(table, PANEL, "--model", model, ranks=ranks)
    glm = sm.GLM(table.y, design_of(table), FAMILIES[model]()).fit(tol=1e-12)
    x = design_of(table) * np.sqrt(glm.family.variance(glm.mu))[:, None]
    inverse, residuals = linalg.inv(x.T @ x), np.asarray(glm.resid_pearson)
    leave = np.eye(len(x)) - x @ inverse @ x.T
    units = list(table.groupby("unit").indices.values())
    plain = np.array([inverse @ x[rows].T @ residuals[rows] for rows in units])
    np.testing.assert_allclose(result.dataset("selected/covariance"), plain.T @ plain, 1e-5, 1e-9)

    def half_width(weights):
        maps = np.array(
            [weights @ inverse @ x[r].T @ linalg.inv(linalg.sqrtm(leave[np.ix_(r, r)])) @ leave[r] for r in units]
        )
        spectrum = linalg.eigvalsh(maps @ maps.T)
        return stats.t.isf(0.025, spectrum.sum() ** 2 / (spectrum**2).sum()) * linalg.norm(maps @ residuals)

    # The degrees of freedom are an approximation to theirs.
    axes, contrasts = np.eye(5), read(result, "contrasts")
    np.testing.assert_allclose(half_widths(estimates(result)), [half_width(axis) for axis in axes], 0.04)
    differences = axes[:2] - axes[2:4]
    np.testing.assert_allclose(half_widths(contrasts), [half_width(weights) for weights in differences], 0.07)
    np.testing.assert_allclose(contrasts.std_error, linalg.norm(plain @ differences.T, axis=0), 1e-5)


def test_counts_get_the_errors_of_a_ratio(fit):
    random = np.random.default_rng(1)
    counts = random.multinomial(400, random.dirichlet([8, 12, 30], 9))
    result = fit(pd.DataFrame(counts, columns=list("abc")).assign(group=0), "--model multinomial --groups group")
    totals, clusters = counts.sum(0), read(result, "clusters")
    moves = counts[:, :2] / totals[:2] - counts[:, 2:] / totals[2]
    np.testing.assert_allclose(clusters.std_error, linalg.norm(moves, axis=0), 1e-5)
    np.testing.assert_allclose(half_widths(clusters), stats.t.isf(0.025, 8) * np.sqrt(9 / 8) * clusters.std_error, 1e-3)


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize("model", ["gaussian", "poisson", "multinomial"])
def test_small_clusters_allow_for_what_a_units_rows_share(fit, model, size):
    """Every cluster has the same truth, so one run gives the coverage. 20 units of a large one show the spread."""
    random = np.random.default_rng(2)
    group = np.r_[np.arange(300 * size) // size, [-1] * 20]
    unit = np.repeat(np.arange(len(group)), 6)
    level = random.gamma(10, 0.1, len(group))[unit]
    table = pd.DataFrame({"unit": unit, "group": group[unit]})
    if model == "multinomial":
        table = table.assign(y=random.binomial(500, level / 4)).eval("other = 500 - y")
        options, truth = "--unit unit --groups group", special.logit(1 / 4)
    else:
        table["y"] = random.normal(10 * level) if model == "gaussian" else random.poisson(50 * level)
        options, truth = ROLES, 10 if model == "gaussian" else np.log(50)
    clusters = read(fit(table, options, "--model", model, ranks=min(size, 2)), "clusters").query(
        "error_kind == 'model'"
    )
    assert len(clusters) == 300
    assert 0.9 <= ((clusters.lower < truth) & (truth < clusters.upper)).mean() < 0.995


def test_each_column_of_values_has_its_own_dispersion(fit):
    values = np.random.default_rng(3).normal(size=(42, 2)) * [1, 1e-6]
    table = pd.DataFrame(values, columns=["a", "b"]).assign(group=[0] * 40 + [1] * 2)
    pooled = np.sqrt((39 * values[:40].var(0, ddof=1) + values[40:].var(0, ddof=1)) / 40)
    clusters = read(fit(table, "--groups group --no-standardize"), "clusters")
    np.testing.assert_allclose(clusters.std_error[2:], pooled / np.sqrt(2), 1e-3)


def test_clusters_with_fewer_rows_than_terms_leave_the_dispersion_its_freedom(fit, make_panel):
    table = make_panel("gaussian", units=14, rows=1).assign(group=lambda rows: np.maximum(rows.unit, 3))
    clusters = read(fit(table, ROLES, "--model gaussian --varying x", ranks=3), "clusters")
    np.testing.assert_allclose(clusters.std_error[:2], sm.OLS.from_formula("y ~ x", table[:4]).fit().bse, 1e-6)
    assert set(clusters["flags"][2:]) == {"undetermined"}


def test_terms_that_single_units_decide_get_no_tight_interval(fit, make_panel):
    table = make_panel("gaussian", units=12).assign(group=0, site=lambda rows: "s" + rows.unit.astype(str))
    result = fit(table, ROLES, "--model gaussian --shared site")
    found, usual = estimates(result), sm.OLS.from_formula("y ~ site", table).fit()
    np.testing.assert_allclose(found.std_error, usual.bse, 1e-6)
    np.testing.assert_allclose(found[["lower", "upper"]], usual.conf_int(), atol=1e-6)
    np.testing.assert_allclose(np.diag(result.dataset("selected/covariance")), usual.bse**2, 1e-6)


def test_an_error_that_one_large_unit_decides_is_that_of_its_interval(fit, make_panel):
    """Units 0 and 1 have nearly all the information on their clusters' slopes, and leave the sandwich no residual."""
    table = make_panel("gaussian", units=12, rows=20, centres=((0, 1), (0, 1)))
    table[["x", "y"]] += table.x.to_numpy()[:, None] * 100 * (table[["unit"]].to_numpy() < 2)
    result = fit(table, ROLES, "--model gaussian --varying x --shared z", ranks=2)
    slopes, usual = read(result, "clusters").query("term == 'x'"), sm.OLS(table.y, design_of(table)).fit()
    assert slopes.std_error.to_numpy() / usual.bse.to_numpy()[[1, 3]] == pytest.approx(1.5, abs=0.501)
    assert (half_widths(slopes) < 3 * slopes.std_error).all()
    covariance, difference = result.dataset("selected/covariance"), np.array([0, 1, 0, -1, 0])
    assert read(result, "contrasts").std_error[1] ** 2 == pytest.approx(difference @ covariance @ difference, 1e-6)


@pytest.mark.parametrize(
    ("model", "options", "ranks"), [("gaussian", "", 1), ("poisson", "--no-standardize", 2), ("binomial", "", 3)]
)
def test_a_level_that_a_cluster_lacks_is_undetermined(fit, make_panel, model, options, ranks):
    table = make_panel(model, rows=12)
    table["arm"] = np.where(table.group == 1, np.resize(["a", "b"], len(table)), np.resize(["a", "b", "c"], len(table)))
    result = fit(table, ROLES, "--varying arm --shared z --model", model, options, ranks=ranks)
    assert flagged(result) == {(1, "arm=c"): "undetermined"}
    assert list(read(result, "contrasts").p_value.isna()) == [False, False, True]
    assert np.isnan(np.diag(result.dataset("selected/covariance"))).nonzero()[0].tolist() == [5]


def test_a_shared_term_that_the_clusters_absorb_is_undetermined(fit, make_panel):
    table = make_panel("binomial").eval("region = group")
    result = fit(table, ROLES, "--model binomial --varying x --shared z,region")
    # Where the covariate is 0, the intercept still has its meaning.
    assert flagged(result) == {(1, "intercept"): "undetermined", (-1, "region"): "undetermined"}


@pytest.mark.parametrize(("model", "ranks"), [("binomial", 1), ("poisson", 3)])
def test_only_the_coefficient_that_runs_off_is_unbounded(fit, make_panel, model, ranks):
    table = make_panel(model, units=60).eval("late = 1 * (time > 5)\nfirst = 1 * (time == 0)")
    table.loc[((table.group == 1) & (table.late == 1)) | (table["first"] == 1), "y"] = 0
    result = fit(table, ROLES, "--varying x,late --shared z,first --model", model, ranks=ranks)
    assert flagged(result) == {(1, "late"): "unbounded", (-1, "first"): "unbounded"}
    assert not read(result, "units")["flags"].str.contains("unbounded").any()


def test_a_cluster_without_events_is_flagged_whole(fit, make_panel):
    table = make_panel("binomial").eval("y = y * group")
    result = fit(table, PANEL, "--model binomial")
    assert flagged(result) == {(0, "intercept"): "unbounded", (0, "x"): "unbounded"}
    assert list(read(result, "units")["flags"].str.contains("unbounded_cluster")) == [True, False] * 15


def test_rare_events_are_not_taken_for_none(fit, make_panel):
    table = make_panel("poisson").assign(seconds=np.log(1e11))
    assert flagged(fit(table, PANEL, "--model poisson --offset seconds")) == {}


def test_an_empty_category_flags_one_coefficient_and_no_unit(fit):
    random = np.random.default_rng(4)
    counts = np.r_[random.multinomial(50, [0.02, 0.3, 0.68], 20), random.multinomial(50, [0, 0.4, 0.6], 20)]
    table = pd.DataFrame(counts, columns=list("abc")).assign(group=np.arange(40) // 20)
    result = fit(table, "--model multinomial --groups group", ranks=2)
    assert flagged(result) == {(1, "a"): "unbounded"}
    assert set(read(result, "units")["flags"]) == {""}


@pytest.mark.parametrize("model", FAMILIES)
def test_the_scale_of_the_weights_changes_no_interval(fit, make_panel, model):
    table = make_panel(model, units=22).assign(group=lambda rows: np.minimum(rows.unit // 9, 2))
    table["w"] = np.random.default_rng(5).uniform(0.5, 2, len(table))
    table.loc[table.group == 1, "y"] *= model == "gaussian"
    found = [
        estimates(fit(table.eval(f"w = w * {scale}"), PANEL, "--weights w --model", model)) for scale in (1, 1e-6, 1e6)
    ]
    for other in found[1:]:
        assert list(other["flags"]) == list(found[0]["flags"])
        np.testing.assert_allclose(
            other[["std_error", "lower", "upper"]], found[0][["std_error", "lower", "upper"]], 1e-4
        )


def test_many_clusters_get_the_same_intervals_without_a_covariance(fit, make_panel):
    table = make_panel("gaussian", units=2600, rows=3).assign(group=lambda rows: rows.unit // 5)
    many = fit(table, ROLES, "--model gaussian --varying x", ranks=3)
    few = fit(table.query("group < 20"), ROLES, "--model gaussian --varying x")
    columns = ["std_error", "p_value"]
    # A term that few units decide takes its dispersion from all clusters.
    same = np.isclose(read(many, "clusters")[columns][:40], read(few, "clusters")[columns])
    np.testing.assert_array_equal(same[:, 0], same[:, 1])
    assert same[::2].all() and same[1::2].mean() > 0.5
    assert len(read(few, "contrasts")) == 380 and not (many.out / "contrasts.csv").exists()


@pytest.mark.parametrize("step", ["2", "7", "0.25", "month"])
def test_a_negative_serial_correlation_is_found_at_any_regular_step(fit, make_panel, step):
    table = make_panel("gaussian", units=60, kind="ar1", r=-0.5).sample(frac=0.9, random_state=0).sort_index()
    options = "--model gaussian --correlation ar1"
    plain = fit(table, PANEL, options)
    starts = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31])
    times, length = (starts[table.time], 30.3) if step == "month" else (table.time * float(step), float(step))
    stepped = fit(table.assign(time=times), PANEL, options, ranks=2)
    r, per_time = (result.summary["selected"]["correlation"] for result in (plain, stepped))
    tolerance = 0.02 if step == "month" else 1e-6
    assert r == pytest.approx(-0.5, abs=0.1) and -((-per_time) ** length) == pytest.approx(r, tolerance)
    np.testing.assert_allclose(estimates(stepped).std_error, estimates(plain).std_error, tolerance)


@pytest.mark.parametrize(
    ("model", "options"), [("gaussian", "--correlation ar1"), ("binomial", ""), ("poisson", "--ridge 0.01")]
)
def test_a_search_gives_the_same_intervals_at_any_scale_of_the_weights(fit, make_panel, model, options):
    table = make_panel(model, units=80, centres=((-1, 0.8), (1, -0.5)))
    table["w"] = np.random.default_rng(6).uniform(0.8, 1.2, len(table))
    options = f"--unit unit --response y --varying x --shared z --weights w --model {model} {options}"
    # The ridge is part of the objective, so it keeps its meaning only if it is scaled too.
    first, second = fit(table, options), fit(table.eval("w = w / 1000"), options.replace("0.01", "0.00001"), ranks=2)
    assert set(read(first, "clusters").error_kind) == {"mixture"}
    np.testing.assert_array_equal(read(first, "units").cluster, read(second, "units").cluster)
    np.testing.assert_allclose(estimates(first)[["lower", "upper"]], estimates(second)[["lower", "upper"]], atol=2e-3)


def test_a_search_gives_the_estimates_and_errors_of_the_mixtures_likelihood(fit, make_panel):
    table = make_panel("poisson", units=400, rows=4, centres=((0, 0.4), (0.8, -0.2)))
    found = estimates(fit(table, "--model poisson --unit unit --response y --varying x --shared z"))
    y, x, z = table[["y", "x", "z"]].to_numpy().T.reshape(3, 400, 4)

    def log_likelihoods(theta):
        joint = [stats.poisson.logpmf(y, np.exp(a + b * x + theta[4] * z)).sum(1) for a, b in theta[:4].reshape(2, 2)]
        return special.logsumexp(np.transpose(joint) + special.log_softmax([0, theta[5]]), axis=1)

    best = optimize.minimize(lambda theta: -log_likelihoods(theta).sum(), [*found.estimate, 0]).x
    scores = numdiff.approx_fprime(best, log_likelihoods, centered=True)
    moves = scores @ linalg.inv(numdiff.approx_hess(best, lambda theta: log_likelihoods(theta).sum()))
    errors = linalg.norm(moves, axis=0)[:5]
    assert (abs(found.estimate - best[:5]) < 0.1 * errors).all()
    np.testing.assert_allclose(found.std_error, errors, 0.05)
