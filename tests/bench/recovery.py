"""How often default settings find the true groups of simulated designs. Prints a Markdown table."""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import program
from scipy.special import log_softmax
from sklearn.metrics import adjusted_rand_score

MODELS = {"binary": "binomial", "gaussian": "gaussian", "poisson": "poisson", "counts": "multinomial"}
SHARED_EFFECT = 0.5


def informed_labels(design: str, file: h5py.File) -> np.ndarray:
    """The classifier that knows the true coefficients."""
    y, coefficients = file["y"][:], file["true_coefficients"][:]
    if design == "counts":
        return (y @ log_softmax(np.c_[coefficients, np.zeros(len(coefficients))], axis=1).T).argmax(axis=1)
    eta = coefficients[:, 0] + file["x"][:] @ coefficients[:, 1:].T + SHARED_EFFECT * file["z"][:]
    cumulant = {"binary": np.logaddexp(0, eta), "gaussian": eta**2 / 2, "poisson": np.exp(eta)}[design]
    return pd.DataFrame(y[:, None] * eta - cumulant).groupby(file["unit"][:]).sum().to_numpy().argmax(axis=1)


def covered(out: Path, labels: np.ndarray, truth: np.ndarray, coefficients: np.ndarray) -> float:
    """The share of 95% intervals that hold the coefficient of their cluster's commonest true group."""
    table = pd.read_csv(out / "clusters.csv")
    wanted = np.concatenate([coefficients[np.bincount(truth[labels == k]).argmax()] for k in range(labels.max() + 1)])
    return float(((table.lower <= wanted) & (wanted <= table.upper)).mean())


def trial(design: str, seed: int, folder: Path, separation: float) -> dict[str, float]:
    random = np.random.default_rng(seed)
    groups, data, out = 1 + seed % 4, folder / "data.h5", folder / "out"
    settings = {"units": random.integers(150, 251), "groups": groups, "seed": seed, "dimensions": random.integers(2, 4)}
    if design != "counts":
        settings |= {"rows": random.integers(15, 21), "correlation": random.choice(["exchangeable", "ar1"])}
        settings["correlation-value"] = random.choice([0, 0.2, 0.4])
    if separation:
        settings["separation"] = separation
    program.simulate(design, data, *(f"--{name}={value}" for name, value in settings.items()))
    reference = [f"--reference=y{settings['dimensions']}"] if design == "counts" else []
    summary = program.fit(data, out, "--model", MODELS[design], *reference)
    labels = pd.read_csv(out / "units.csv").cluster.to_numpy()
    with h5py.File(data) as file:
        truth = file["truth"][:]
        return {
            "groups": groups,
            "right": labels.max() + 1 == groups,
            "ari": adjusted_rand_score(truth, labels),
            "informed": adjusted_rand_score(truth, informed_labels(design, file)),
            "coverage": covered(out, labels, truth, file["true_coefficients"][:]),
            "seconds": sum(summary["seconds"].values()),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(MODELS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--separation", type=float, default=0, help="default: that of each design")
    arguments = parser.parse_args()
    print("| design | right number | of one group | ARI | ARI, coefficients known | coverage | seconds |")
    print("|---|---|---|---|---|---|---|")
    for design in arguments.designs:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
        with tempfile.TemporaryDirectory() as folder:
            runs = pd.DataFrame([trial(design, seed, Path(folder), arguments.separation) for seed in seeds])
        mean = runs.mean()
        print(
            f"| {design} | {mean.right:.0%} | {runs[runs.groups == 1].right.mean():.0%} | {mean.ari:.3f} "
            f"| {mean.informed:.3f} | {mean.coverage:.1%} | {mean.seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
