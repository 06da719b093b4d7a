"""Times logistic fusion on simulated panels, and prints a Markdown table for each part.

cvxpy: a convex fit against CVXPY with Clarabel, each at its loosest tolerance that reaches --accuracy.
admm:  the all-pairs MCP path by the default method and by admm, at the same lambdas.
large: all pairs of many subjects, with three coefficients each, for the peak memory.

Times are the solvers' own, so reading the data and CVXPY's compilation are left out.
"""

import argparse
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import program

TOLERANCES = [10.0**-k for k in range(3, 11)]


class Panel:
    """A simulated binary panel, and the program's fits of it."""

    def __init__(self, args: argparse.Namespace, folder: Path, units: int, rows: int, dimensions: int) -> None:
        self.args = args
        self.data, self.out = folder / "panel.csv", folder / "out"
        self.varying = [f"x{k}" for k in range(dimensions - 1)]
        program.simulate("binary", self.data, "--units", units, "--rows", rows, "--dimensions", dimensions)

    def fit(self, options: str) -> dict:
        model = f"--model binomial --unit unit --response y --varying {','.join(self.varying)} --shared z0"
        return program.fit(self.data, self.out, *f"{model} --select none {options}".split(), ranks=self.args.ranks)

    def fastest(self, options: str) -> dict:
        return min((self.fit(options) for _ in range(self.args.repeats)), key=lambda run: run["seconds"]["solve"])


def against_cvxpy(args: argparse.Namespace, folder: Path) -> None:
    import cvxpy as cp

    panel = Panel(args, folder, args.convex_units, args.rows, 3)
    options = f"--no-standardize --graph knn:10 --graph-weights unit --lambda {args.strength}"
    reference = panel.fit(f"{options} --tol 1e-10")
    if reference["status"] != "converged":
        raise SystemExit("The reference fit did not converge.")
    optimum = reference["fits"][0]["objective"]
    scale = optimum - reference["unpenalised_objective"]
    with h5py.File(panel.out / "result.h5") as file:
        first, second = file["graph/edges"][()].T

    table = pd.read_csv(panel.data, float_precision="round_trip")
    x = np.column_stack([np.ones(len(table)), table[panel.varying]])
    beta, shared = cp.Variable((args.convex_units, 3)), cp.Variable()
    eta = cp.sum(cp.multiply(x, beta[pd.factorize(table.unit)[0]]), axis=1) + shared * table.z0.to_numpy()
    penalty = args.strength * cp.sum(cp.norm(beta[first] - beta[second], 2, axis=1))
    objective = cp.sum(cp.logistic(eta)) - table.y.to_numpy() @ eta + penalty
    problem = cp.Problem(cp.Minimize(objective))

    def ours(tol: float) -> tuple[float, float]:
        summary = panel.fastest(f"{options} --tol {tol}")
        return summary["fits"][0]["objective"], summary["seconds"]["solve"]

    def theirs(tol: float) -> tuple[float, float]:
        try:
            problem.solve(solver=cp.CLARABEL, warm_start=False, tol_gap_rel=tol, tol_gap_abs=tol, tol_feas=tol)
        except cp.SolverError:
            return np.inf, np.nan
        return objective.value, problem.solver_stats.solve_time or np.nan

    print(f"Convex: {args.convex_units} units, {len(first)} edges, {reference['fits'][0]['clusters']} clusters.\n")
    print("| solver | tolerance | relative error | seconds | times pairfuse's |\n|---|---:|---:|---:|---:|")
    times = []
    for name, solve in [("pairfuse", ours), ("CVXPY with Clarabel", theirs)]:
        for tol in TOLERANCES:
            value, seconds = solve(tol)
            error = (value - optimum) / scale
            if error <= args.accuracy:
                break
        else:
            name += " (accuracy not reached)"
        times.append(seconds)
        print(f"| {name} | {tol:g} | {error:.1e} | {seconds:.3f} | {seconds / times[0]:.1f} |", flush=True)


def against_admm(args: argparse.Namespace, folder: Path) -> None:
    panel = Panel(args, folder, args.path_units, args.path_rows, 2)
    options = f"--graph complete --penalty mcp --max-seconds {args.max_seconds}"
    lambdas = ",".join(str(row["lambda"]) for row in panel.fit(f"{options} --path {args.path}")["fits"])
    print(f"All-pairs MCP: {args.path_units} subjects, {args.path} values of λ.\n")
    print("| method | status | iterations | sum of objectives | seconds | times the default's |")
    print("|---|---|---:|---:|---:|---:|")
    times = []
    for method in ("multilevel", "admm"):
        summary = panel.fastest(f"{options} --lambda {lambdas} --method {method}")
        fits = pd.DataFrame(summary["fits"])
        times.append(summary["seconds"]["solve"])
        print(
            f"| {method} | {summary['status']} | {fits.iterations.sum()} | {fits.objective.sum():.1f} "
            f"| {times[-1]:.3f} | {times[-1] / times[0]:.1f} |",
            flush=True,
        )


def large(args: argparse.Namespace, folder: Path) -> None:
    panel = Panel(args, folder, args.large_units, args.path_rows, 3)
    start = time.perf_counter()
    summary = panel.fit(f"--graph complete --penalty mcp --path {args.large_path} --max-seconds {args.max_seconds}")
    print("| subjects | pairs | ranks | fits | status | seconds, whole run | peak GiB, all ranks |")
    print("|---:|---:|---:|---:|---|---:|---:|")
    print(
        f"| {summary['units']} | {summary['edges']} | {summary['ranks']} | {len(summary['fits'])} "
        f"| {summary['status']} | {time.perf_counter() - start:.1f} | {sum(summary['peak_rss_bytes']) / 2**30:.2f} |"
    )


def main() -> None:
    parts = {"cvxpy": against_cvxpy, "admm": against_admm, "large": large}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=["cvxpy", "admm"])
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="of pairfuse's runs, of which the fastest counts")
    parser.add_argument("--convex-units", type=int, default=2000)
    parser.add_argument("--rows", type=int, default=20, help="per unit, in the convex problem")
    parser.add_argument("--lambda", dest="strength", type=float, default=0.5, help="of the convex problem")
    parser.add_argument("--accuracy", type=float, default=1e-5, help="relative to F - F0")
    parser.add_argument("--path-units", type=int, default=1000)
    parser.add_argument("--path-rows", type=int, default=50, help="per subject, in the all-pairs problems")
    parser.add_argument("--path", type=int, default=20)
    parser.add_argument("--large-units", type=int, default=10_000)
    parser.add_argument("--large-path", type=int, default=3)
    parser.add_argument("--max-seconds", type=float, default=1800, help="per all-pairs run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in args.parts:
            parts[part](args, Path(folder))
            print()


if __name__ == "__main__":
    main()
