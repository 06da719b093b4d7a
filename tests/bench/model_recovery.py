"""How often default settings find the true groups under unit intercepts, negbin, huber and cox.

Prints a Markdown table. Seed s has 1 + s % 3 groups.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import h5py
import pandas as pd
from program import PROGRAM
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
    common = [*options, "--force", "--quiet", "--out"]
    words = [f"--{name}={value}" for name, value in settings.items()]
    subprocess.run([PROGRAM, "simulate", design, *words, *common, data], check=True)
    subprocess.run([PROGRAM, "fit", data, "--model", model, *common, out], check=True)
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
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--rows", nargs="+", type=int, choices=UNITS_BY_ROWS, default=list(UNITS_BY_ROWS))
    arguments = parser.parse_args()
    print("| design | rows | right with 1, 2 and 3 groups | ARI | coverage |\n|---|---:|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for design in arguments.designs:
            for rows in arguments.rows:
                runs = pd.DataFrame(trial(design, rows, seed, Path(folder)) for seed in range(arguments.seeds))
                right = ", ".join(f"{share:.0%}" for share in runs.groupby("groups").right.mean())
                print(
                    f"| {design} | {rows} | {right} | {runs.ari.mean():.2f} | {runs.coverage.mean():.0%} |", flush=True
                )


if __name__ == "__main__":
    main()
