"""Fit small random problems with the default solver, path and selection, and list those that do not converge.

    random_runs.py [--first SEED] [--count N] [--keep FOLDER] [--program PATH] [-- MORE OPTIONS OF FIT]

The problems differ in model, size, penalty, graph and working correlation, and in what makes them awkward: few rows,
rare events, huge counts, large offsets, and covariates that are nearly collinear or constant within units.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from program import PROGRAM
from scipy import special

Generator = np.random.Generator


def draw_covariates(random: Generator, unit: np.ndarray, time: np.ndarray, count: int) -> list[np.ndarray]:
    """The kinds that depend on time alone come once at most, so that no covariate repeats another exactly."""
    columns: list[np.ndarray] = []
    for kind in random.choice(
        ["normal", "normal", "uniform", "dummy", "year", "per unit", "near"], count, replace=False
    ):
        noise = random.normal(size=unit.size)
        kinds = {
            "normal": noise,
            "uniform": random.uniform(0, 3, unit.size) * 10.0 ** random.integers(-2, 3),
            "dummy": 1.0 * (noise > 0.8),
            "year": 1990.0 + time,
            "per unit": random.normal(size=unit.max() + 1)[unit],
            "near": (columns[-1] if columns else 1) + noise * 10.0 ** random.integers(-3, 0),
        }
        columns.append(kinds[kind])
    return columns


def draw_regression(random: Generator, model: str, table: pd.DataFrame, group: np.ndarray) -> list[str]:
    unit, time = table.unit.to_numpy(), table.time.to_numpy()
    varying, shared = random.integers(int(model == "cox"), 3), random.choice([0, 0, 1, 2])
    columns = draw_covariates(random, unit, time, varying + shared)
    names = [f"x{k}" for k in range(varying)] + [f"z{k}" for k in range(shared)]
    eta = random.normal(size=4)[group] + random.choice([0, 0.5]) * random.normal(size=unit.max() + 1)[unit]
    for name, column in zip(names, columns, strict=True):
        table[name] = column
        slopes = 0.7 * random.normal(size=4)
        eta += (column - column.mean()) / (column.std() or 1) * (slopes[group] if name[0] == "x" else slopes[0])
    options = ["--response", "y", "--time", "time"]
    options += ["--varying", ",".join(names[:varying])] * bool(varying)
    options += ["--shared", ",".join(names[varying:])] * bool(shared)
    if model in ("gaussian", "huber"):
        scale = 10.0 ** random.integers(-3, 4)
        table["y"] = scale * (eta + random.normal(size=unit.size) + random.choice([0, 0, 1e3, 1e9]))
    elif model == "cox":
        table["y"], table["event"] = random.exponential(np.exp(-eta)), random.binomial(1, 0.7, unit.size)
        options += ["--status", "event"]
    elif model in ("poisson", "negbin"):
        table["y"] = random.poisson(np.exp(eta + random.choice([-3, 0, 0, 2, 12])))
    else:
        table["n"] = random.choice([1, 1, 1, 5, 10**6])
        table["y"] = random.binomial(table.n, special.expit(eta + random.choice([-3, 0, 0])))
        options += ["--trials", "n"]
    if model in ("gaussian", "binomial", "poisson"):
        extras = ["", "", "", "--correlation exchangeable", "--correlation ar1", "--intercept unit" * bool(varying)]
        options += random.choice(extras).split()
    return options + ["--no-standardize"] * (random.random() < 0.1)


def draw(seed: int) -> tuple[pd.DataFrame, list[str]]:
    random = np.random.default_rng(seed)
    model = random.choice(["means", "multinomial", "negbin", "huber", "cox", *["gaussian", "binomial", "poisson"] * 3])
    units, most_rows = int(10 ** random.uniform(1, 2.4)), random.choice([3, 6, 12, 30])
    rows = np.ones(units, int) if model == "means" else random.integers(most_rows // 2, most_rows + 1, units)
    unit, time = np.nonzero(np.arange(most_rows) < rows[:, None])
    table = pd.DataFrame({"unit": unit, "time": time})
    group = random.integers(random.integers(1, 5), size=units)[unit]
    options = [
        "--model",
        model,
        "--unit",
        "unit",
        "--penalty",
        random.choice(["l2", "l2", "l2", "l1", "mcp", "scad", "tlp"]),
    ]
    if model in ("means", "multinomial"):
        names = list("abcde"[: random.integers(2, 6)])
        centres = 2 * random.normal(size=(4, len(names)))[group]
        if model == "means":
            table[names] = random.normal(centres) + random.choice([0, 0, 1e9])
        else:
            table[names] = random.multinomial(random.choice([1, 10, 10**6]), special.softmax(centres, axis=1))
        options += ["--columns", ",".join(names)]
    else:
        options += draw_regression(random, model, table, group)
    graph = random.choice(["", "", "", "knn:3", "chain", "complete" if units < 80 else ""])
    return table, options + ["--graph", graph] * bool(graph)


def run(seed: int, program: Path, folder: Path, more: list[str]) -> tuple[int, int]:
    """Returns the exit status and the number of sweeps."""
    table, options = draw(seed)
    data, out = folder / f"{seed}.csv", folder / str(seed)
    table.to_csv(data, index=False)
    done = subprocess.run(
        [program, "fit", data, "--out", out, "--quiet", *options, *more], capture_output=True, text=True
    )
    fits = json.loads((out / "summary.json").read_text())["fits"] if done.returncode in (0, 3) else []
    if done.returncode != 0:
        short = [f"{fit['status']} at {fit['lambda']:g}" for fit in fits if fit["status"] != "converged"]
        cause = ", ".join(short[:3]) or done.stderr.strip()[-120:] or "the refit"
        print(f"seed {seed}, status {done.returncode} ({cause}): {' '.join(options)}", flush=True)
    return done.returncode, sum(fit["iterations"] for fit in fits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("more", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        seeds = range(arguments.first, arguments.first + arguments.count)
        statuses, sweeps = np.array([run(seed, arguments.program, folder, arguments.more) for seed in seeds]).T
    failed = np.count_nonzero(~np.isin(statuses, [0, 2]))
    print(f"{failed} of {arguments.count} runs failed, and {np.count_nonzero(statuses == 2)} inputs were refused.")
    print(f"Sweeps per run: median {np.median(sweeps):.0f}, mean {sweeps.mean():.0f}, most {sweeps.max()}.")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
