"""Convex fits against CVXPY's stored optima, and against each other on several ranks."""

import numpy as np
import pandas as pd
import pytest
from convex_problems import MODELS, UNITS, make_problem, solved

TOLERANCE = 1e-9


def assert_reaches(result, value, reference, tolerance):
    scale = reference - result.summary["unpenalised_objective"]
    assert 0 < scale < 1000
    assert abs(value - reference) <= tolerance * scale
    assert result.summary["fits"][0]["objective"] == pytest.approx(value, rel=1e-10)


def assert_solves(fit, folder, name, *options, ranks=1):
    problem, reference, best = solved(name)
    result = fit(problem.table, *problem.options(folder), "--tol", TOLERANCE, *options, ranks=ranks)
    (found,) = result.fits
    beta = problem.penalised_units(found.beta)
    assert_reaches(result, problem.objective(beta, found.shared), reference, TOLERANCE)
    np.testing.assert_allclose(beta, best, atol=3 * np.sqrt(TOLERANCE))
    assert 1 < len(np.unique(beta[:, 0])) < UNITS


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("model", MODELS)
def test_default_method_reaches_the_optimum(fit, tmp_path, model, penalty, ranks):
    assert_solves(fit, tmp_path, f"{model} {penalty}", ranks=ranks)


def test_standardising_penalises_centred_and_scaled_columns(fit, tmp_path):
    assert_solves(fit, tmp_path, "binomial l2 standardized")


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_units_with_fewer_rows_than_coefficients_reach_the_optimum(fit, penalty, ranks):
    problem, reference, _ = solved(f"broken-line {penalty}")
    options = f"--model gaussian --response y --varying x --shared z --graph chain --penalty {penalty}"
    result = fit(problem.table, options, "--no-standardize --select none --lambda", problem.strength, ranks=ranks)
    (found,) = result.fits
    assert_reaches(result, problem.objective(found.beta, found.shared), reference, result.summary["options"]["tol"])


@pytest.mark.parametrize("method", ["block-splitting", "admm"])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("model", MODELS)
def test_the_papers_methods_reach_the_optimum(fit, tmp_path, model, penalty, method):
    name = f"{model} {penalty}" + (" complete" if method == "admm" else "")
    assert_solves(fit, tmp_path, name, "--method", method, ranks=2 if penalty == "l2" else 1)


@pytest.mark.parametrize("model", ["means", "multinomial", "binomial"])
def test_the_rank_count_changes_nothing(fit, tmp_path, model):
    problem = make_problem(model, "l2", units=120)
    alone, *others = (
        fit(problem.table, *problem.options(tmp_path), "--tol 1e-9", ranks=ranks) for ranks in (1, 2, 3, 7)
    )
    assert [other.summary["ranks"] for other in others] == [2, 3, 7]
    objective = alone.summary["fits"][0]["objective"]
    scale = objective - alone.summary["unpenalised_objective"]
    assert 1 < alone.summary["fits"][0]["clusters"] < 120
    for other in others:
        assert abs(other.summary["fits"][0]["objective"] - objective) <= 2e-9 * scale
        np.testing.assert_array_equal(other.fits[0].labels, alone.fits[0].labels)
        np.testing.assert_array_equal(other.table("units").cluster, alone.table("units").cluster)


def test_a_rank_may_own_nothing(fit):
    # Neighbours 1 apart each give way by lambda, and the middle unit is pulled both ways.
    result = fit(pd.DataFrame({"a": [0.0, 1, 2]}), "--graph chain --lambda 0.25 --tol 1e-12 --no-refine", ranks=5)
    np.testing.assert_allclose(result.fits[0].beta[:, 0], [0.25, 1, 1.75], atol=1e-5)


def test_a_fit_alone_equals_the_fit_on_a_path(fit):
    table = make_problem("means", "l2", units=60).table
    options = "--unit unit --columns a,b,c --graph knn:5 --tol 1e-9 --no-refine"
    on_path = fit(table, options, "--path 7").fits[3]
    (alone,) = fit(table, options, "--lambda", on_path.strength).fits
    assert 1 < len(alone.coefficients) < 60
    np.testing.assert_array_equal(alone.labels, on_path.labels)
    np.testing.assert_allclose(alone.beta, on_path.beta, atol=1e-4)
