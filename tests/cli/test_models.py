"""Unit intercepts, negbin, huber and cox, against statsmodels, R's survival and the conditions for an optimum."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import ROOT
from scipy import special
from sklearn.metrics import adjusted_rand_score
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.tools import numdiff
from test_refit import FAMILIES, estimates

ROLES = "--unit unit --response y --varying x --shared z"
UNIT = "--intercept unit"
MODELS = {name: f"--model {name} {UNIT}" for name in FAMILIES}
MODELS |= {"negbin": "--model negbin", "huber": "--model huber", "cox": "--model cox --status status"}
BEND = 1.345


def panel(model, units=24, rows=6, slopes=(1.0, -0.8), seed=1):
    """Unit i is in group i % len(slopes). Where a unit's level is free, it goes with x."""
    random = np.random.default_rng(seed)
    unit = np.repeat(np.arange(units), rows)
    group = unit % len(slopes)
    level = random.normal(size=units)[unit] * (model not in ("negbin", "huber"))
    x, z = random.normal(size=(2, unit.size)) + level / 2
    eta = 0.3 + level + np.array(slopes)[group] * x + 0.4 * z
    table = pd.DataFrame({"unit": unit, "group": group, "x": x, "z": z})
    if model == "cox":
        return table.assign(y=random.exponential(np.exp(-eta)), status=random.binomial(1, 0.8, unit.size))
    draw = {
        "gaussian": lambda: random.normal(eta),
        "binomial": lambda: random.binomial(1, special.expit(eta)),
        "poisson": lambda: random.poisson(np.exp(eta)),
        "negbin": lambda: random.poisson(np.exp(eta) * random.gamma(2, 0.5, unit.size)),
        "huber": lambda: eta + random.standard_t(2, unit.size),
    }
    return table.assign(y=draw[model]())


def design(table, with_intercepts=False):
    """Terms are in the order of clusters.csv, then the shared one."""
    terms = (1, table.x) if with_intercepts else (table.x,)
    return np.column_stack([*((table.group == k) * term for k in table.group.unique() for term in terms), table.z])


def with_errors(values, information, scores):
    """`scores` has a row per unit."""
    moves = np.linalg.solve(information, np.transpose(scores))
    return np.column_stack([values, np.sqrt((moves**2).sum(axis=1))])


def by_unit(table, values):
    return pd.DataFrame(values).groupby(table.unit.to_numpy()).sum().to_numpy()


def known(fit, table, model, *options, ranks=2):
    return fit(table, ROLES, MODELS[model], "--groups group", *options, ranks=ranks)


@pytest.mark.parametrize("model", ["gaussian", "poisson"])
def test_known_groups_match_a_dummy_for_each_unit(fit, model):
    table = panel(model).sample(frac=0.9, random_state=1).sort_values("unit")
    table = table[table.groupby("unit").y.transform("any")].assign(w=lambda rows: 1 + rows.index % 3)
    columns = np.column_stack([design(table), pd.get_dummies(table.unit, dtype=float)])
    dummies = sm.GLM(table.y.to_numpy(), columns, FAMILIES[model](), var_weights=table.w.to_numpy())
    values = dummies.fit(tol=1e-13).params
    expected = with_errors(values, -dummies.hessian(values, 1.0), by_unit(table, dummies.score_obs(values, 1.0)))
    result = known(fit, table, model, "--weights w")
    np.testing.assert_allclose(estimates(result), expected[:3], 1e-5)
    np.testing.assert_allclose(result.table("units").intercept, values[3:], atol=1e-5)


@pytest.mark.filterwarnings("ignore:Dropped")
def test_known_groups_match_the_conditional_logit(fit):
    table = panel("binomial", units=40)
    logit = ConditionalLogit(table.y.to_numpy(), design(table), groups=table.unit.to_numpy())
    values = logit.fit(method="newton", disp=False).params
    scores = [logit.score_grp(k, values) for k in range(len(logit._endog_grp))]
    result = known(fit, table, "binomial")
    np.testing.assert_allclose(estimates(result), with_errors(values, -logit.hessian(values), scores), 1e-5)
    never_vary = table.groupby("unit").y.nunique().to_numpy() == 1
    assert never_vary.any()
    np.testing.assert_array_equal(result.table("units")["flags"] == "uninformative", never_vary)


def test_trials_are_as_many_rows(fit):
    table = panel("binomial", rows=12)
    table[["x", "z"]] = table.groupby(table.index // 3)[["x", "z"]].transform("first")
    summed = table.groupby(["unit", "group", "x", "z"], as_index=False).y.agg(y="sum", n="size")
    np.testing.assert_allclose(
        estimates(known(fit, summed, "binomial", "--trials n")), estimates(known(fit, table, "binomial")), 1e-6
    )


def test_known_groups_match_the_negative_binomial(fit):
    table = panel("negbin")
    columns = design(table, with_intercepts=True)
    *values, dispersion = sm.NegativeBinomial(table.y.to_numpy(), columns).fit(disp=False, gtol=1e-7, maxiter=99).params
    glm = sm.GLM(table.y.to_numpy(), columns, sm.families.NegativeBinomial(alpha=dispersion))
    expected = with_errors(values, -glm.hessian(values, 1.0), by_unit(table, glm.score_obs(values, 1.0)))
    result = known(fit, table, "negbin")
    np.testing.assert_allclose(estimates(result), expected, 1e-5)
    assert result.summary["selected"]["dispersion"] == pytest.approx(dispersion, 1e-5)


def test_counts_without_overdispersion_give_the_poisson_fit(fit):
    table = panel("negbin")
    table["y"] = np.round(np.exp(1 + table.x / 2))
    result = known(fit, table, "negbin")
    assert result.summary["selected"]["dispersion"] < 1e-5
    poisson = fit(table, ROLES, "--model poisson --groups group")
    np.testing.assert_allclose(estimates(result), estimates(poisson), atol=1e-5)


@pytest.mark.parametrize("unit_of_measurement", [1, 1e-12, 1e12])
def test_known_groups_match_the_robust_linear_model(fit, unit_of_measurement):
    table = panel("huber")
    columns = design(table, with_intercepts=True)
    robust = sm.RLM(table.y.to_numpy(), columns).fit(conv="coefs", tol=1e-12, maxiter=500)
    inner = columns[np.abs(robust.sresid) < BEND]
    scores = by_unit(table, columns * (robust.scale * np.clip(robust.sresid, -BEND, BEND))[:, None])
    result = known(fit, table.assign(y=table.y * unit_of_measurement), "huber", ranks=3)
    expected = with_errors(robust.params, inner.T @ inner, scores)
    np.testing.assert_allclose(estimates(result) / unit_of_measurement, expected, 1e-5)
    assert result.summary["selected"]["scale"] / unit_of_measurement == pytest.approx(robust.scale, 1e-5)


def test_hubers_intervals_cover_as_often_as_they_say(fit):
    """A tenth of the rows have ten times the noise. 500 like clusters give the coverage to within 0.7 points."""
    random = np.random.default_rng(3)
    unit = np.repeat(np.arange(500 * 12), 10)
    x, noise = random.normal(size=(2, unit.size))
    y = 1 + x + noise * np.where(random.random(unit.size) < 0.1, 10, 1)
    table = pd.DataFrame({"unit": unit, "group": unit // 12, "x": x, "y": y})
    clusters = fit(table, "--model huber --unit unit --response y --varying x --groups group").table("clusters")
    assert ((clusters.lower < 1) & (clusters.upper > 1)).mean() == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("rows", [8, 16])
@pytest.mark.parametrize(("model", "name"), [("negbin", "dispersion"), ("huber", "scale")])
def test_the_paths_parameter_is_near_that_of_the_true_groups(fit, model, name, rows):
    table = panel(model, units=6000 // rows, rows=rows)
    found = fit(table, ROLES, MODELS[model], "--select none --lambda 1e4", ranks=2).summary[f"path_{name}"]
    assert found == pytest.approx(known(fit, table, model).summary["selected"][name], rel=0.1)


@pytest.mark.parametrize("model", ["binomial", "cox"])
def test_a_covariate_that_orders_the_outcomes_has_no_finite_slope(fit, model):
    table = panel(model, rows=8)
    ordered = table.group == 1
    table.loc[ordered, "y"] = (np.exp(-table.x) if model == "cox" else 1 * (table.x > 0))[ordered]
    result = known(fit, table, model)
    assert list(result.table("clusters")["flags"] == "unbounded") == [False, True]
    np.testing.assert_allclose(estimates(result)[[0, 2], 0], estimates(known(fit, table[~ordered], model))[:, 0], 1e-3)


@pytest.mark.parametrize("weighted", [False, True])
def test_known_groups_match_coxph(fit, weighted):
    folder = ROOT / "tests" / "cli" / "survival"
    expected = pd.read_csv(folder / "coxph.csv").query("weighted == @weighted")[["estimate", "std_error"]]
    result = known(fit, folder / "times.csv", "cox", "--weights w" if weighted else "")
    np.testing.assert_allclose(estimates(result), expected, 1e-6)


def unit_loss(model, rows, eta, summary):
    """As docs/models.md defines it."""
    y = rows.y.to_numpy(float)
    if model == "gaussian":
        return len(y) * np.var(y - eta) / 2
    if model == "poisson":
        return y.sum() * special.logsumexp(eta) - y @ eta
    if model == "binomial":
        outcomes = np.array([row for row in itertools.product([0, 1], repeat=len(y)) if sum(row) == y.sum()])
        return special.logsumexp(outcomes @ eta) - y @ eta
    if model == "negbin":
        dispersion = summary["path_dispersion"]
        return (y + 1 / dispersion) @ np.log1p(dispersion * np.exp(eta)) - y @ eta
    if model == "huber":
        return special.huber(BEND, (y - eta) / summary["path_scale"]).sum()
    events = rows.status.to_numpy()
    total = -events @ eta
    for time in set(y[events == 1]):
        dies, at_risk = (y == time) & (events == 1), np.flatnonzero(y >= time)
        for k in range(dies.sum()):
            total += special.logsumexp(eta[at_risk] + np.log(1 - dies * k / dies.sum())[at_risk])
    return total


@pytest.mark.parametrize(("penalty", "ranks"), [("l2", 1), ("l1", 3)])
@pytest.mark.parametrize("model", MODELS)
def test_a_convex_fit_is_the_optimum(fit, model, penalty, ranks):
    table = panel(model, units=10, rows=5)
    table["v"] = np.cos(table.index)
    if model == "cox":
        table["y"] = np.ceil(3 * table.y)
    options = "--unit unit --response y --varying x,v --shared z --no-standardize --graph chain --select none"
    result = fit(table, options, MODELS[model], "--lambda 0.4 --tol 1e-10 --penalty", penalty, ranks=ranks)
    found, order = result.fits[0], int(penalty[1])
    loss, slopes = 0, []
    for unit, rows in table.groupby("unit"):
        columns = rows.assign(one=1.0)[["one", "x", "v", "z"]].to_numpy()[:, -found.beta.shape[1] - 1 :]

        def own(at, rows=rows, columns=columns):
            return unit_loss(model, rows, columns @ at, result.summary)

        at = np.append(found.beta[unit], found.shared)
        loss += own(at)
        slopes.append(numdiff.approx_fprime(at, own, 1e-6, centered=True))
    steps = np.diff(found.beta, axis=0)
    fusion = 0.4 * np.linalg.norm(steps, order, axis=1).sum()
    assert result.table("path").objective[0] == pytest.approx(loss + fusion, abs=1e-6)

    # On a chain, stationarity makes each edge's dual the sum of the gradients before it. The fit is optimal if those
    # lie within lambda in the dual norm, and are aligned with the steps.
    sums = np.cumsum(slopes, axis=0)
    duals = sums[:-1, :-1]
    np.testing.assert_allclose(sums[-1], 0, atol=1e-4)
    assert np.linalg.norm(duals, 2 if order == 2 else np.inf, axis=1).max() < 0.4001
    assert fusion > 0.1 and (duals * steps).sum() == pytest.approx(fusion, rel=2e-4)


@pytest.mark.parametrize("model", MODELS)
def test_the_default_finds_the_groups_on_any_ranks_and_predicts(fit, run, tmp_path, model):
    table = panel(model, units=60, rows=30, slopes=(1.2, -1.2))
    one, three = (fit(table, ROLES, MODELS[model], "--path 5", ranks=ranks) for ranks in (1, 3))
    units = one.table("units")
    assert one.summary["status"] == "converged" and units.cluster.nunique() == 2
    assert adjusted_rand_score(np.arange(60) % 2, units.cluster) > 0.85
    np.testing.assert_array_equal(units.cluster, three.table("units").cluster)
    np.testing.assert_allclose(estimates(three), estimates(one), atol=1e-6)
    slopes = one.table("clusters").query("term == 'x'")
    np.testing.assert_allclose(slopes.estimate, [1.2, -1.2], atol=0.25)
    assert "nan" not in (one.out / "report.html").read_text().lower().replace("dominant", "")

    # Under other names, the same rows are new units.
    table.assign(unit=table.unit + 100).to_csv(tmp_path / "new.csv")
    assert run("predict", one.out, tmp_path / "new.csv", "--out", tmp_path / "predicted.csv").returncode == 0
    predicted = pd.read_csv(tmp_path / "predicted.csv")
    np.testing.assert_array_equal(predicted.cluster, units.cluster[table.unit])
    np.testing.assert_allclose(predicted.probability, units.probability[table.unit], atol=1e-3)
    if model in FAMILIES:
        np.testing.assert_allclose(by_unit(table, predicted.fitted), by_unit(table, table.y), atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_predictions_have_the_intercept_of_a_known_unit_or_a_typical_one(fit, run, tmp_path, model):
    table = panel(model, slopes=(1.0,))
    result = known(fit, table, model)
    pd.DataFrame({"unit": [3, 99], "x": 0.5, "z": -1.0}).to_csv(tmp_path / "new.csv")
    assert run("predict", result.out, tmp_path / "new.csv", "--out", tmp_path / "predicted.csv").returncode == 0
    *intercept, slope, shared = estimates(result)[:, 0]
    levels = np.full(2, sum(intercept))
    if model in FAMILIES:
        own = result.table("units").intercept.astype(float)
        levels = np.array([own[3], own[np.isfinite(own)].median()])
    mean = {"gaussian": np.positive, "huber": np.positive, "binomial": special.expit}.get(model, np.exp)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "predicted.csv").fitted, mean(levels + slope / 2 - shared), 1e-5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("options", ["--graph chain", "--graph complete --penalty mcp --select mbic"])
def test_other_graphs_and_penalties_find_the_groups(fit, model, options):
    table = panel(model, units=16, rows=80, slopes=(1.2, -1.2)).sort_values(["group", "unit"])
    table["unit"] = pd.factorize(table.unit)[0]
    result = fit(table, ROLES, MODELS[model], options, "--path 6")
    np.testing.assert_array_equal(result.table("units").cluster, np.arange(16) // 8)


@pytest.mark.parametrize("model", ["negbin", "huber", "cox"])
def test_a_checkpoint_resumes_on_other_ranks(fit, tmp_path, model):
    table, words, out = panel(model, rows=20), (ROLES, MODELS[model], "--path 4"), tmp_path / "out"
    fit(table, *words, "--max-seconds 0", out=out, status=3, ranks=2)
    resumed, whole = fit(table, *words, "--resume", out=out, ranks=3), fit(table, *words)
    assert resumed.summary["resumed_fits"] == 0
    np.testing.assert_allclose(resumed.table("path").objective, whole.table("path").objective, 1e-4)
    np.testing.assert_allclose(estimates(resumed), estimates(whole), atol=1e-4)


def test_time_effects_beside_unit_intercepts(fit):
    table = panel("gaussian").assign(year=lambda rows: 2001 + rows.index % 6)
    result = fit(table, "--unit unit --response y --varying x --shared factor(year) --groups group", MODELS["gaussian"])
    dummies = [pd.get_dummies(table.year, drop_first=True, dtype=float), pd.get_dummies(table.unit, dtype=float)]
    expected = sm.OLS(table.y.to_numpy(), np.column_stack([design(table)[:, :2], *dummies])).fit().params
    np.testing.assert_allclose(estimates(result)[:, 0], expected[:7], 1e-7)


@pytest.mark.parametrize(
    ("model", "change", "options", "message"),
    [
        ("cox", lambda rows: rows.assign(y=rows.y - 2), "", "a time cannot be negative"),
        (
            "cox",
            lambda rows: rows.assign(status=rows.status + 1),
            "",
            "a status is 1 for an event and 0 for a censored time",
        ),
        ("cox", lambda rows: rows.assign(status=0), "", "no unit has an event while another"),
        ("cox", lambda rows: rows.assign(x=rows.unit % 3), "", "'x' does not change within any unit"),
        ("gaussian", lambda rows: rows.assign(z=rows.unit / 7), "", "the unit intercepts absorb it"),
        ("poisson", lambda rows: rows.assign(z=rows.x + rows.unit), "", "'z' changes within units only as"),
        ("binomial", lambda rows: rows.assign(y=rows.group), "", "leave nothing to fit"),
        ("binomial", lambda rows: rows.assign(w=1 + rows.index % 2), "--weights w", "can weigh only whole units"),
        ("gaussian", lambda rows: rows, "--correlation ar1", "without --intercept unit"),
        ("negbin", lambda rows: rows, UNIT, "--model gaussian, binomial or poisson"),
    ],
)
def test_what_cannot_be_fitted_gets_one_error(fit, model, change, options, message):
    result = fit(change(panel(model)), ROLES, MODELS[model], options, ranks=2, status=2)
    assert message in result.stderr and result.stderr.count("pairfuse: ") == 1


def test_the_savings_panel_has_two_groups_that_differ_in_the_sign_of_inflation(fit, shared_data):
    roles = "--unit country --time year --response saving --varying lagsaving,cpi,interest,gdp"
    result = fit(shared_data / "panels" / "savings.csv", roles, MODELS["gaussian"], "--clusters 2")
    slopes = np.sort(result.table("clusters").query("term == 'cpi'").estimate)
    assert slopes[0] < -0.05 and slopes[1] > 0.05


def test_psid_fits_with_an_intercept_for_each_woman(fit, shared_data):
    table = pd.read_csv(shared_data / "binary" / "psid.csv")
    roles = "--unit ID --time TIME --response LFP --varying KID1 --shared KID2,KID3,INCH"
    result = fit(table, roles, MODELS["binomial"])
    assert result.summary["status"] == "converged"
    flags = result.table("units")["flags"].to_numpy()
    assert (flags[table.groupby("ID").LFP.nunique() == 1] == "uninformative").all()
    clusters = result.table("clusters").query("term == 'KID1'")
    assert np.average(clusters.estimate, weights=clusters["size"]) < -0.5
