"""Problems on which plain sweeps creep or diverge. Their limits count sweeps, with room to spare."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from convex_problems import solved
from random_runs import draw
from scipy import optimize, special


@pytest.fixture
def simulated(run, tmp_path):
    def simulate(*words):
        assert run("simulate", *words, "--out", tmp_path / "data.h5").returncode == 0
        return tmp_path / "data.h5"

    return simulate


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_unit_whose_optimum_is_far_out_gets_there(fit, tmp_path, ranks):
    # Unit 0 is separated by a margin of 0.01, and tied to the first of a chain of units that hardly move.
    margin, strength, units = 0.01, 1e-3, 40
    rows = [(0, margin, 1, 1), (0, -margin, 0, 1), (0, 1, 1, 1), (0, -1, 0, 1)]
    rows += [(unit, x, 500 + 100 * x, 1000) for unit in range(1, units) for x in (-1, 1)]
    table = pd.DataFrame(rows, columns=["unit", "x", "y", "n"])
    options = "--model binomial --unit unit --response y --trials n --varying x --no-standardize --graph chain"
    result = fit(table, options, "--lambda", strength, "--tol 1e-8 --select none --max-iterations 1000", ranks=ranks)

    def derivative(slope):
        return strength - 2 * margin * special.expit(-margin * slope) - 2 * special.expit(-slope)

    expected = optimize.brentq(derivative, 1, 1e4)
    assert expected > 250
    np.testing.assert_allclose(result.fits[0].beta[0], [0, expected], atol=1e-3 * expected)


@pytest.mark.parametrize("ranks", [1, 3])
def test_separated_units_on_a_sparse_graph_converge(fit, simulated, ranks):
    data = simulated("binary", "--units", 10000, "--seed", 77)
    options = "--model binomial --graph knn:3 --lambda 0.11,0.33 --select none --max-iterations 4000"
    assert fit(data, options, ranks=ranks).summary["status"] == "converged"


def test_components_of_separated_units_do_not_run_away(fit, simulated):
    # With three rows each, nearly all units are separated, and so are many of the small components.
    data = simulated("binary", "--units", 2500, "--rows", 3, "--seed", 314)
    options = "--model binomial --graph knn:2 --graph-weights unit --select none --max-iterations 40000"
    assert fit(data, options).summary["status"] == "converged"


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_flow_avoids_weak_edges(fit, tmp_path, ranks):
    # A grid whose rows and columns carry everything, and whose diagonals are listed first and carry next to nothing.
    side = 80
    ids = np.arange(side * side).reshape(side, side)
    values = np.random.default_rng(1).normal(size=ids.size) + (ids.ravel() < ids.size / 2)
    kinds = [(ids[:-1, :-1], ids[1:, 1:], 1e-7), (ids[:, :-1], ids[:, 1:], 1), (ids[:-1], ids[1:], 1)]
    edges = pd.concat(pd.DataFrame({"from": a.ravel(), "to": b.ravel(), "weight": w}) for a, b, w in kinds)
    edges.to_csv(tmp_path / "edges.csv", index=False)
    table = pd.DataFrame({"unit": ids.ravel(), "y": values})
    options = "--unit unit --lambda 1e5 --select none --max-iterations 100 --graph"
    (found,) = fit(table, options, tmp_path / "edges.csv", ranks=ranks).fits
    np.testing.assert_allclose(found.beta[:, 0], values.mean(), atol=1e-4)


@pytest.mark.parametrize("ranks", [1, 3])
def test_large_counts_with_a_shared_intercept_reach_the_pooled_fit(fit, ranks):
    # From zero, Newton's first step is a huge fall of the intercept that a huge slope offsets.
    table = pd.DataFrame({"unit": [0, 0, 1, 1], "x": [0.5, 0.6, 1, 1.05], "y": [442, 700, 2500, 3037]})
    options = "--model poisson --unit unit --response y --varying x --intercept shared --graph chain"
    (found,) = fit(table, options, "--lambda 1e6 --tol 1e-9 --select none", ranks=ranks).fits
    expected = sm.GLM(table.y, sm.add_constant(table.x), family=sm.families.Poisson()).fit().params
    np.testing.assert_allclose([*found.shared, *found.coefficients[0]], expected, rtol=1e-5)


def test_a_concave_path_over_hubs_without_counts_converges(fit, simulated):
    data = simulated("counts", "--units", 2000, "--rows", 4, "--seed", 37)
    options = "--model multinomial --penalty mcp --graph knn:5 --select none --max-iterations 4000"
    assert fit(data, options).summary["status"] == "converged"


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_raw_years_reach_the_optimum_on_a_graph_with_cycles(fit, tmp_path, penalty, ranks):
    problem, reference, _ = solved(f"raw-years {penalty}")
    result = fit(problem.table, *problem.options(tmp_path), "--max-iterations 3000", ranks=ranks)
    (found,) = result.fits
    scale = reference - result.summary["unpenalised_objective"]
    assert abs(problem.objective(found.beta, found.shared) - reference) <= 1e-5 * scale
    assert 1 < len(found.coefficients) < 40


@pytest.mark.parametrize("seed", [1089, 1306, 1447, 1577, 2947])
def test_a_descent_that_diverges_starts_again(fit, seed):
    table, options = draw(seed)
    assert fit(table, " ".join(options), "--select none --threads 1").summary["status"] == "converged"
