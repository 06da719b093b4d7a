"""Small convex problems, whose optima are kept in optima.json.

After a change here, run this file with a Python that has CVXPY, which solves them and writes optima.json again.
"""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special

OPTIMA = Path(__file__).with_name("optima.json")
# CVXPY's functions on plain arrays, so that an objective is written once.
NUMPY = SimpleNamespace(
    sum=np.sum,
    square=np.square,
    multiply=np.multiply,
    hstack=np.hstack,
    exp=np.exp,
    norm=np.linalg.norm,
    log_sum_exp=special.logsumexp,
    logistic=lambda eta: np.logaddexp(0, eta),
    sum_squares=lambda values: np.square(values).sum(),
)
MODELS = ["means", "multinomial", "gaussian", "binomial", "poisson"]
UNITS, ROWS, RIDGE = 14, 9, 0.3
# Each fuses some pairs and leaves others, which the tests check.
STRENGTHS = {"means": 2.8, "multinomial": 3.5, "gaussian": 2.0, "binomial": 1.3, "poisson": 2.8}
COMPLETE_SHARES = {
    "l1": dict.fromkeys(MODELS, 0.26),
    "l2": dict.fromkeys(MODELS, 0.51) | {"binomial": 0.55, "poisson": 0.44},
}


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

    @property
    def shapes(self):
        return (UNITS, 2 if self.model == "multinomial" else 3), 2

    def objective(self, beta, shared, cp=NUMPY):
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
    # NumPy promises that this generator, unlike its default one, gives the same numbers in every version.
    random = np.random.RandomState(MODELS.index(model))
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
        table["n"] = random.randint(1, 6, size)
        eta = truth[:, 0] + truth[:, 1] * table.x0 + truth[:, 2] * table.x1 + 0.3 * table.z0 + table.offset
        if model == "gaussian":
            table["y"] = eta + random.normal(size=size)
        else:
            table["y"] = (
                random.poisson(np.exp(eta)) if model == "poisson" else random.binomial(table.n, special.expit(eta))
            )
    pairs = [(i, j) for i, j in itertools.combinations(range(units), 2) if complete or j - i <= 3]
    edges = pd.DataFrame(pairs, columns=["from", "to"]).assign(weight=random.uniform(0.5, 1.5, len(pairs)))
    strength = STRENGTHS[model] * (COMPLETE_SHARES[penalty][model] if complete else 1)
    return Problem(model, penalty, table, edges, strength, standardize)


class BrokenLine:
    """A chain with one row for each unit's two coefficients, and a shared term."""

    strength = 2
    shapes = (150, 2), 1

    def __init__(self, penalty):
        random = np.random.RandomState(1)
        x, z = np.arange(150) / 50, random.normal(size=150)
        y = np.interp(x, [0, 1, 2, 3], [0, 10, 4, 20]) + z + 0.1 * random.normal(size=150)
        self.penalty, self.table = penalty, pd.DataFrame({"x": x, "y": y, "z": z})

    def objective(self, beta, shared, cp=NUMPY):
        x, y, z = self.table.to_numpy().T
        residuals = y - beta[:, 0] - cp.multiply(x, beta[:, 1]) - shared[0] * z
        jumps = cp.norm(beta[1:] - beta[:-1], int(self.penalty[1]), axis=1)
        return cp.sum_squares(residuals) / 2 + self.strength * cp.sum(jumps)


class RawYears:
    """Trends in the calendar year on a ring with chords. The curvatures within a unit differ by a factor of 1e12."""

    strength = 1000
    shapes = (40, 2), 1

    def __init__(self, penalty):
        random = np.random.RandomState(2)
        unit, time = np.divmod(np.arange(40 * 6), 6)
        z = random.normal(size=unit.size)
        y = 2 * (unit // 10) + z + random.normal(size=unit.size)
        self.penalty, self.table = penalty, pd.DataFrame({"unit": unit, "x": 1990.0 + time, "y": y, "z": z})
        self.edges = pd.DataFrame([(i, (i + k) % 40) for i in range(40) for k in (1, 2, 7)], columns=["from", "to"])

    def options(self, folder):
        self.edges.to_csv(folder / "edges.csv", index=False)
        words = "--model gaussian --unit unit --response y --varying x --shared z --no-standardize --select none"
        return f"{words} --penalty {self.penalty} --lambda {self.strength} --graph", folder / "edges.csv"

    def objective(self, beta, shared, cp=NUMPY):
        own = beta[self.table.unit.to_numpy()]
        x, y, z = self.table[["x", "y", "z"]].to_numpy().T
        residuals = y - own[:, 0] - cp.multiply(x, own[:, 1]) - shared[0] * z
        jumps = beta[self.edges["from"].to_numpy()] - beta[self.edges["to"].to_numpy()]
        return cp.sum_squares(residuals) / 2 + self.strength * cp.sum(cp.norm(jumps, int(self.penalty[1]), axis=1))


def all_problems():
    problems = {"binomial l2 standardized": make_problem("binomial", "l2", standardize=True)}
    for penalty in ("l1", "l2"):
        problems[f"broken-line {penalty}"] = BrokenLine(penalty)
        problems[f"raw-years {penalty}"] = RawYears(penalty)
        for model in MODELS:
            problems[f"{model} {penalty}"] = make_problem(model, penalty)
            problems[f"{model} {penalty} complete"] = make_problem(model, penalty, complete=True)
    return problems


PROBLEMS = all_problems()


def key_of(name):
    return f"{name}, lambda {PROBLEMS[name].strength:g}"


def solved(name):
    """A problem, with its objective and its coefficients at CVXPY's solution."""
    problem, stored = PROBLEMS[name], json.loads(OPTIMA.read_text())[key_of(name)]
    beta = np.array(stored["beta"])
    objective = problem.objective(beta, np.array(stored["shared"]))
    assert np.isclose(objective, stored["objective"], rtol=1e-10), f"{OPTIMA.name} is of another problem"
    return problem, objective, beta


def solve(problem):
    import cvxpy as cp

    beta, shared = map(cp.Variable, problem.shapes)
    objective = problem.objective(beta, shared, cp)
    program = cp.Problem(cp.Minimize(objective))
    solutions = []
    # With long steps Clarabel can stall. Any point bounds the optimum from above, so the lowest is kept.
    for step in (0.99, 0.8, 0.5):
        program.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-12, tol_feas=1e-10, max_step_fraction=step)
        point = beta.value.round(12).tolist(), [] if shared.value is None else shared.value.round(12).tolist()
        solutions.append((float(objective.value), *point))
    return dict(zip(["objective", "beta", "shared"], min(solutions), strict=True))


if __name__ == "__main__":
    lines = [f"{json.dumps(key_of(name))}: {json.dumps(solve(problem))}" for name, problem in PROBLEMS.items()]
    OPTIMA.write_text("{\n" + ",\n".join(lines) + "\n}\n")
