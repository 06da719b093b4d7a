"""Concave penalties, the all-pairs ADMM, and units without a finite estimate."""

import numpy as np
import pytest
from scipy import special

METHODS = ["multilevel", "block-splitting", "admm"]
ROLES = "--unit unit --time time --response y --varying x --shared z --no-standardize --no-refine"
CENTRES = [(-5, 2), (0, -5), (5, 2)]


def slope(penalty, t, c, a):
    if penalty == "mcp":
        return np.maximum(c - t / a, 0)
    if penalty == "scad":
        return np.clip((a * c - t) / (a - 1), 0, c)
    return c * (t < a)


def stationarity_residual(table, model, found, penalty, concavity):
    """The distance from zero to F's subdifferential on the complete graph, as its largest entry."""
    beta = found.beta
    x = np.column_stack([np.ones(len(table)), table.x])
    eta = (x * beta[table.unit]).sum(axis=1) + found.shared[0] * table.z.to_numpy()
    residuals = (special.expit(eta) if model == "binomial" else eta) - table.y.to_numpy()
    gradient = np.eye(len(beta))[table.unit].T @ (residuals[:, None] * x)

    first, second = np.triu_indices(len(beta), 1)
    incidence = (np.eye(len(beta))[first] - np.eye(len(beta))[second]).T
    differences = beta[first] - beta[second]
    lengths = np.linalg.norm(differences, axis=1, keepdims=True)
    apart = lengths[:, 0] > 0
    forces = slope(penalty, lengths[apart], found.strength, concavity) * differences[apart] / lengths[apart]
    gradient += incidence[:, apart] @ forces

    # A fused pair may carry any force up to lambda: find the best ones by projected gradient steps.
    fused = incidence[:, ~apart]
    forces = np.zeros((fused.shape[1], 2))
    for _ in range(3000):
        forces -= fused.T @ (gradient + fused @ forces) / len(beta)
        forces /= np.maximum(np.linalg.norm(forces, axis=1, keepdims=True) / found.strength, 1)
    return max(np.abs(gradient + fused @ forces).max(), abs(residuals @ table.z.to_numpy()))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("penalty", "concavity"), [("mcp", 2.0), ("scad", 2.5), ("tlp", 1.5)])
def test_concave_fits_are_stationary_and_find_clear_groups(fit, make_panel, penalty, concavity, method, ranks):
    table = make_panel("gaussian", units=24, rows=20, centres=CENTRES)
    options = f"--model gaussian --graph complete --penalty {penalty} --concavity {concavity} --method {method}"
    result = fit(table, ROLES, options, "--lambda 0.9,2.5 --tol 1e-10", ranks=ranks)
    for found in result.fits:
        assert stationarity_residual(table, "gaussian", found, penalty, concavity) < 1e-3
    light, heavy = result.fits
    assert 3 < len(light.coefficients) < 24
    np.testing.assert_array_equal(heavy.labels, np.arange(24) % 3)

    # The groups are beyond the penalty's reach, so nothing is shrunk: this is least squares on the true groups.
    member = np.eye(3)[table.group]
    oracle = np.linalg.lstsq(np.column_stack([member, member * table[["x"]].to_numpy(), table.z]), table.y, None)[0]
    np.testing.assert_allclose([*heavy.coefficients.T.ravel(), *heavy.shared], oracle, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_logistic_mcp_fits_are_stationary(fit, make_panel, method):
    table = make_panel("binomial", units=40, rows=80, centres=[(-1, 1), (1, -1)])
    options = "--model binomial --graph complete --penalty mcp --lambda 0.3,0.75 --tol 1e-10 --method"
    result = fit(table, ROLES, options, method, ranks=2)
    for found in result.fits:
        assert stationarity_residual(table, "binomial", found, "mcp", 3) < 1e-3
    np.testing.assert_array_equal(result.fits[-1].labels, np.arange(40) % 2)


def test_admm_settles_with_a_large_kappa(fit, make_panel):
    table = make_panel("binomial", units=40, rows=80, centres=[(-1, 1), (1, -1)])
    options = "--model binomial --graph complete --penalty mcp --lambda 0.7 --method admm --rho 20 --tol 1e-8 --trace"
    trace = fit(table, ROLES, options).table("trace")
    lagrangian = trace.augmented_lagrangian.to_numpy()
    assert len(trace) > 50
    assert np.ptp(lagrangian[-len(trace) // 4 :]) < 1e-6 * np.ptp(lagrangian)
    assert lagrangian[-1] < lagrangian[0]
    assert lagrangian[-1] == pytest.approx(trace.objective.iloc[-1], rel=1e-7)
    for residual in (trace.primal_residual, trace.dual_residual):
        assert residual.iloc[-1] <= 1e-8 < 1e-4 * residual.max()


@pytest.mark.parametrize("ranks", [1, 2])
def test_admm_says_why_it_needs_all_pairs(fit, make_panel, ranks):
    result = fit(make_panel("gaussian"), ROLES, "--model gaussian --graph knn:3 --method admm", ranks=ranks, status=2)
    assert result.stderr.count("--graph complete") == 1
    assert not result.out.exists()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("penalty", ["l2", "mcp"])
def test_units_without_a_finite_estimate_are_flagged_and_join_others(fit, make_panel, penalty, method):
    table = make_panel("binomial", units=30, rows=40, centres=[(-1, 0.5), (1, 0.5)])
    table.loc[table.unit < 3, "y"] = 0
    table.loc[table.unit.between(3, 5), "y"] = 1
    table["y"] = table.y.where(~table.unit.between(6, 8), (table.x > 0).astype(int))
    options = f"--model binomial --graph complete --path 8 --penalty {penalty} --method {method}"
    # Beyond MCP's reach such a unit has no optimum; the two splitting methods then creep on, and say so.
    creeps = penalty == "mcp" and method != "multilevel"
    result = fit(table, ROLES, options, "--max-iterations 3000" if creeps else "", status=None if creeps else 0)
    assert result.returncode == (0 if result.summary["status"] == "converged" else 3)
    units = result.table("units")
    np.testing.assert_array_equal(units["flags"].str.contains("no_finite_estimate"), np.arange(30) < 9)
    assert np.isfinite(units[["intercept", "x"]].to_numpy()).all()
    assert all(np.isfinite(found.coefficients).all() for found in result.fits)
    if penalty == "l2":
        # Its pull never lets go, so the optimum is finite at every lambda, and a unit may rightly stand alone.
        assert max(np.abs(found.coefficients).max() for found in result.fits) < 15
        assert units.cluster[:9].nunique() < 9
    else:
        assert units.cluster.map(units.cluster.value_counts())[:9].min() > 1


@pytest.mark.parametrize("method", METHODS)
def test_mcp_on_correlated_binary_rows_equals_the_oracle(fit, make_panel, method):
    table = make_panel("binomial", units=40, rows=100, centres=[(0, 2), (0, -2)], r=0.3)
    model = "--model binomial --correlation exchangeable --correlation-value 0.2"
    options = "--graph complete --penalty mcp --concavity 2 --lambda 0.5,1.8 --max-iterations 10000 --method"
    found = fit(table, ROLES, model, options, method).fits[-1]
    np.testing.assert_array_equal(found.labels, np.arange(40) % 2)
    oracle = fit(table, ROLES, model, "--groups group").table("units")
    np.testing.assert_allclose(found.beta, oracle[["intercept", "x"]], atol=0.01)
