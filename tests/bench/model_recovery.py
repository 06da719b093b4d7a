"""How often default settings find the true groups under unit intercepts, negbin, huber and cox.

Prints a Markdown table. Seed s has 1 + s % 3 groups. A run has only two to six intervals, so the coverage comes with
its standard error over the runs.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
import pandas as pd
from program import fit, simulate
from recovery import covered
from sklearn.metrics import adjusted_rand_score

UNIT = ["--intercept", "unit"]
# Each design's model, and the options that both commands take.
DESIGNS = {
    "gaussian": ("gaussian", UNIT),
    "binary": ("binomial", UNIT),
    "poisson": ("poisson", UNIT),
    "negbin": ("negbin", []),
    "huber": ("huber", []),
    "cox": ("cox", []),
}
# With four rows a unit says little, so there are more units.
UNITS_BY_ROWS = {4: 1000, 40: 200}


def trial(design: str, rows: int, seed: int, folder: Path) -> dict[str, float]:
    model, options = DESIGNS[design]
    groups, data, out = 1 + seed % 3, folder / "data.h5", folder / "out"
    settings = {"units": UNITS_BY_ROWS[rows], "rows": rows, "groups": groups, "seed": seed}
    simulate(design, data, *options, *(f"--{name}={value}" for name, value in settings.items()))
    fit(data, out, "--model", model, *options)
    labels = pd.read_csv(out / "units.csv").cluster.to_numpy()
    with h5py.File(data) as file:
        truth = file["truth"][:]
        return {
            "groups": groups,
            "right": labels.max() + 1 == groups,
            "ari": adjusted_rand_score(truth, labels),
            "coverage": covered(out, labels, truth, file["true_coefficients"][:]),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--rows", nargs="+", type=int, choices=UNITS_BY_ROWS, default=list(UNITS_BY_ROWS))
    arguments = parser.parse_args()
    print("| design | rows | right with 1, 2 and 3 groups | ARI | coverage |\n|---|---:|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for design in arguments.designs:
            for rows in arguments.rows:
                runs = pd.DataFrame(trial(design, rows, seed, Path(folder)) for seed in range(arguments.seeds))
                right = ", ".join(f"{share:.0%}" for share in runs.groupby("groups").right.mean())
                coverage = f"{runs.coverage.mean():.0%} ± {100 * runs.coverage.sem():.0f}"
                print(f"| {design} | {rows} | {right} | {runs.ari.mean():.2f} | {coverage} |", flush=True)


if __name__ == "__main__":
    main()
