"""Convex fits against CVXPY, and against each other on several ranks."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import special

MODELS = ["means", "multinomial", "gaussian", "binomial", "poisson"]
UNITS, ROWS, RIDGE = 14, 9, 0.3
# Each fuses some pairs and leaves others, which the tests check.
STRENGTHS = {"means": 2.8, "multinomial": 3.5, "gaussian": 2.0, "binomial": 1.3, "poisson": 2.8}
COMPLETE_SHARES = {"l1": 0.33, "l2": 0.55}


@dataclass
class Problem:
    model: str
    penalty: str
    table: pd.DataFrame
    edges: pd.DataFrame
    strength: float
    standardize: bool

    @property
    def is_regression(self):
        return self.model not in ("means", "multinomial")

    def options(self, folder):
        self.edges.to_csv(folder / "edges.csv", index=False)
        words = f"--model {self.model} --penalty {self.penalty} --lambda {self.strength} --unit unit --weights w"
        words += " --no-refine " + ("--standardize" if self.standardize else "--no-standardize")
        if self.is_regression:
            words += f" --response y --varying x0,x1 --shared z0,z1 --offset offset --ridge {RIDGE}"
        else:
            words += " --columns a,b,c"
        words += {"binomial": " --trials n", "multinomial": " --reference c"}.get(self.model, "")
        return words, "--graph", folder / "edges.csv"

    def penalised_units(self, beta):
        """Coefficients in the data's units, as coefficients of the columns that are penalised."""
        if not self.standardize:
            return beta
        x = self.table[["x0", "x1"]].to_numpy()
        return np.column_stack([beta[:, 0] + beta[:, 1:] @ x.mean(axis=0), beta[:, 1:] * x.std(axis=0)])

    def design(self):
        x = self.table[["x0", "x1"]].to_numpy()
        return np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / x.std(axis=0) if self.standardize else x])

    def objective(self, cp, beta, shared):
        """F as a CVXPY expression, of variables or of constants."""
        table = self.table
        own = beta[table.unit.to_numpy()]
        if self.model == "means":
            losses = cp.sum(cp.square(table[["a", "b", "c"]].to_numpy() - own), axis=1) / 2
        elif self.model == "multinomial":
            counts = table[["a", "b", "c"]].to_numpy()
            normaliser = cp.log_sum_exp(cp.hstack([own, np.zeros((len(table), 1))]), axis=1)
            losses = cp.multiply(counts.sum(axis=1), normaliser) - cp.sum(cp.multiply(counts[:, :2], own), axis=1)
        else:
            y = table.y.to_numpy()
            eta = cp.sum(cp.multiply(self.design(), own), axis=1) + table[["z0", "z1"]].to_numpy() @ shared
            eta = eta + table.offset.to_numpy()
            if self.model == "gaussian":
                losses = cp.square(y - eta) / 2
            elif self.model == "binomial":
                losses = cp.multiply(table.n.to_numpy(), cp.logistic(eta)) - cp.multiply(y, eta)
            else:
                losses = cp.exp(eta) - cp.multiply(y, eta)
        differences = beta[self.edges["from"].to_numpy()] - beta[self.edges["to"].to_numpy()]
        lengths = cp.norm(differences, 1 if self.penalty == "l1" else 2, axis=1)
        ridge = RIDGE / 2 * cp.sum_squares(beta[:, 1:]) if self.is_regression else 0
        return table.w.to_numpy() @ losses + ridge + self.strength * (self.edges.weight.to_numpy() @ lengths)


def make_problem(model, penalty, complete=False, standardize=False, units=UNITS):
    random = np.random.default_rng(MODELS.index(model))
    unit = np.repeat(np.arange(units), ROWS)
    size = unit.size
    truth = np.array([[0.8, -0.5, 0.3], [-0.4, 0.5, 0.0]])[2 * unit // units]
    table = pd.DataFrame({"unit": unit, "w": random.uniform(0.5, 2, size)})
    if model == "means":
        table[["a", "b", "c"]] = truth + random.normal(size=(size, 3))
    elif model == "multinomial":
        table[["a", "b", "c"]] = [random.multinomial(8, shares) for shares in special.softmax(truth, axis=1)]
    else:
        table[["x0", "x1", "z0", "z1"]] = random.normal([0.5, -0.3, 0.2, 0], [1.3, 0.6, 1, 2], (size, 4))
        table["offset"] = random.normal(0, 0.3, size)
        table["n"] = random.integers(1, 6, size)
        eta = truth[:, 0] + truth[:, 1] * table.x0 + truth[:, 2] * table.x1 + 0.3 * table.z0 + table.offset
        if model == "gaussian":
            table["y"] = eta + random.normal(size=size)
        else:
            table["y"] = (
                random.poisson(np.exp(eta)) if model == "poisson" else random.binomial(table.n, special.expit(eta))
            )
    pairs = [(i, j) for i, j in itertools.combinations(range(units), 2) if complete or j - i <= 3]
    edges = pd.DataFrame(pairs, columns=["from", "to"]).assign(weight=random.uniform(0.5, 1.5, len(pairs)))
    return Problem(
        model, penalty, table, edges, STRENGTHS[model] * (COMPLETE_SHARES[penalty] if complete else 1), standardize
    )


@functools.cache
def solved(*arguments, **keywords):
    """A problem, with CVXPY's optimum and the coefficients there."""
    cp = pytest.importorskip("cvxpy")
    problem = make_problem(*arguments, **keywords)
    beta, shared = cp.Variable((UNITS, 2 if problem.model == "multinomial" else 3)), cp.Variable(2)
    objective = problem.objective(cp, beta, shared)
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-10, tol_feas=1e-9)
    return problem, objective.value, beta.value


def check_against_cvxpy(result, problem, optimum, best, tolerance):
    cp = pytest.importorskip("cvxpy")
    (found,) = result.fits
    beta = problem.penalised_units(found.beta)
    value = problem.objective(cp, cp.Constant(beta), found.shared).value
    scale = optimum - result.summary["unpenalised_objective"]
    assert 0 < scale < 1000
    assert abs(value - optimum) <= tolerance * scale
    assert result.summary["fits"][0]["objective"] == pytest.approx(value, rel=1e-10)
    np.testing.assert_allclose(beta, best, atol=np.sqrt(tolerance) * 3)
    assert 1 < len(np.unique(beta[:, 0])) < UNITS


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("model", MODELS)
def test_default_method_reaches_the_optimum(fit, tmp_path, model, penalty, ranks):
    problem, optimum, best = solved(model, penalty)
    result = fit(problem.table, *problem.options(tmp_path), "--tol 1e-9", ranks=ranks)
    check_against_cvxpy(result, problem, optimum, best, 1e-7)


def test_standardising_penalises_centred_and_scaled_columns(fit, tmp_path):
    problem, optimum, best = solved("binomial", "l2", standardize=True)
    result = fit(problem.table, *problem.options(tmp_path), "--tol 1e-9")
    check_against_cvxpy(result, problem, optimum, best, 1e-7)


@pytest.mark.parametrize("method", ["block-splitting", "admm"])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("model", MODELS)
def test_the_papers_methods_reach_the_optimum(fit, tmp_path, model, penalty, method):
    problem, optimum, best = solved(model, penalty, complete=method == "admm")
    ranks = 2 if penalty == "l2" else 1
    result = fit(problem.table, *problem.options(tmp_path), "--tol 1e-9 --method", method, ranks=ranks)
    check_against_cvxpy(result, problem, optimum, best, 1e-6)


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
