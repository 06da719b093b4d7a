"""Does all-pairs MCP find the true groups of correlated binary panels, and equal the GEE fit that is given them?

Prints a Markdown table. A difference is the largest over all units' coefficients and the shared ones, between the
oracle and the selected fit, either as penalised or as refitted.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import program
from sklearn.metrics import adjusted_rand_score

MODEL = "--model binomial --unit unit --time time --response y --varying x0 --shared z0 --no-refine".split()


def refitted(out: Path, summary: dict) -> np.ndarray:
    own = pd.read_csv(out / "units.csv")[["intercept", "x0"]].to_numpy()
    return np.append(own, summary["selected"]["shared"]["z0"]["estimate"])


def compare(args: argparse.Namespace, folder: Path, rows: int, seed: int) -> list[dict]:
    data, out = folder / "panel.csv", folder / "out"
    design = f"--units {args.units} --groups 3 --rows {rows} --seed {seed} --correlation-value {args.correlation}"
    design += f" --correlation {args.noise}"
    if args.separation is not None:
        design += f" --separation {args.separation}"
    program.simulate("binary", data, *design.split())
    truth = pd.read_csv(data).drop_duplicates("unit").truth
    oracle = refitted(out, program.fit(data, out, *MODEL, "--groups", "truth", "--correlation", args.working))

    records = []
    for method in args.methods:
        options = f"--graph complete --penalty mcp --select {args.select} --path {args.path} --method {method}"
        options += f" --correlation {args.working} --concavity {args.concavity} --max-iterations {args.max_iterations}"
        summary = program.fit(data, out, *MODEL, *options.split())
        position = [row["lambda"] for row in summary["fits"]].index(summary["selected"]["lambda"])
        with h5py.File(out / "result.h5") as file:
            selected = file[f"fits/{position}"]
            labels = selected["labels"][()]
            penalised = np.append(selected["coefficients"][()][labels], selected["shared"][()])
        records.append(
            {
                "method": method,
                "converged": np.mean([row["status"] == "converged" for row in summary["fits"]]),
                "clusters": summary["selected"]["clusters"],
                "ari": adjusted_rand_score(truth, labels),
                "penalised": np.abs(penalised - oracle).max(),
                "refitted": np.abs(refitted(out, summary) - oracle).max(),
            }
        )
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 50, 150], help="per subject")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--correlation", type=float, default=0.3, help="of the latent noise")
    parser.add_argument("--noise", choices=["exchangeable", "ar1"], default="ar1", help="its kind")
    parser.add_argument("--concavity", type=float, default=3)
    parser.add_argument("--separation", type=float, help="between groups (default: that of `pairfuse simulate`)")
    parser.add_argument("--select", choices=["bic", "mbic"], default="mbic")
    parser.add_argument("--path", type=int, default=20)
    parser.add_argument("--working", default="ar1", help="the working correlation")
    parser.add_argument("--max-iterations", type=int, default=2000, help="per lambda")
    parser.add_argument("--methods", nargs="+", default=["multilevel", "admm"])
    args = parser.parse_args()

    print("| rows | method | fits converged | clusters | mean ARI | difference, penalised | difference, refitted |")
    print("|---:|---|---:|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in args.rows:
            records = [row for seed in range(args.seeds) for row in compare(args, Path(folder), rows, seed + 1)]
            for method, runs in pd.DataFrame(records).groupby("method", sort=False):
                print(
                    f"| {rows} | {method} | {runs.converged.mean():.0%} "
                    f"| {', '.join(map(str, runs.clusters))} | {runs.ari.mean():.3f} "
                    f"| {runs.penalised.max():.2g} | {runs.refitted.max():.2g} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
