"""Scores default settings on labelled points, beside Genie, HDBSCAN, a Gaussian mixture and k-means.

Each folder holds files NAME.csv.gz whose columns label0, label1, ... are labellings, with 0 for noise, which is not
scored. A set scores the best adjusted Rand index over its labellings. The means are printed as a Markdown table.
It needs scikit-learn and genieclust.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import genieclust
import numpy as np
import pandas as pd
import program
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture

# Labels for points, with the number of clusters or without. None if the method cannot work that way.
Method = Callable[[np.ndarray, int | None], np.ndarray | None]
COUNTS = [*range(2, 13), 15, 20, 25, 30, 35, 40, 50]


def by_pairfuse(points: np.ndarray, count: int | None) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        program.fit(pd.DataFrame(points).add_prefix("v"), out, *(["--clusters", count] if count else []))
        return pd.read_csv(out / "units.csv").cluster.to_numpy()


def by_genie(points: np.ndarray, count: int | None) -> np.ndarray | None:
    return genieclust.Genie(n_clusters=count).fit_predict(points) if count else None


def by_hdbscan(points: np.ndarray, count: int | None) -> np.ndarray | None:
    return None if count else HDBSCAN(min_cluster_size=15, copy=True).fit_predict(points)


def by_mixture(points: np.ndarray, count: int | None) -> np.ndarray:
    """With a covariance per cluster. Without a number, it is raised until BIC has not fallen for three tries."""
    if count:
        return GaussianMixture(count, n_init=3, random_state=0).fit_predict(points)
    mixtures: list[GaussianMixture] = []
    criteria: list[float] = []
    for size in [1, *COUNTS]:
        mixtures.append(GaussianMixture(size, random_state=0).fit(points))
        criteria.append(mixtures[-1].bic(points))
        if np.argmin(criteria) < len(criteria) - 3:
            break
    return mixtures[int(np.argmin(criteria))].predict(points)


def by_k_means(points: np.ndarray, count: int | None) -> np.ndarray:
    """Without a number, that with the best silhouette."""
    if count:
        return KMeans(count, n_init=10, random_state=0).fit_predict(points)
    partitions = [KMeans(size, n_init=2, random_state=0).fit_predict(points) for size in COUNTS]
    return max(partitions, key=lambda labels: silhouette_score(points, labels, sample_size=1000, random_state=0))


def on_standardised(method: Method, points: np.ndarray, count: int | None) -> np.ndarray | None:
    varying = points[:, points.std(axis=0) > 0]
    return method((varying - varying.mean(axis=0)) / varying.std(axis=0), count)


def agreement(truth: np.ndarray, labels: np.ndarray | None) -> float:
    return np.nan if labels is None else adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def scores(path: Path, method: Method) -> dict[str, float]:
    table = pd.read_csv(path)
    labellings = table.filter(regex="^label")
    points, truths = table.drop(columns=labellings.columns).to_numpy(float), list(labellings.to_numpy().T)
    found = {count: method(points, count) for count in {None, *(int(truth.max()) for truth in truths)}}
    return {
        "given": max(agreement(truth, found[truth.max()]) for truth in truths),
        "unknown": max(agreement(truth, found[None]) for truth in truths),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--details", type=Path, help="a CSV file for the score of each set")
    arguments = parser.parse_args()
    peers: dict[str, Method] = {"Genie": by_genie, "HDBSCAN": by_hdbscan, "mixture": by_mixture, "k-means": by_k_means}
    methods: dict[str, Method] = {"pairfuse": by_pairfuse, **peers}
    methods |= {f"{name}, standardised": partial(on_standardised, peer) for name, peer in peers.items()}
    table = pd.DataFrame(
        {"method": name, "folder": folder.name, "set": path.name.split(".")[0], **scores(path, method)}
        for name, method in methods.items()
        for folder in arguments.folders
        for path in sorted(folder.glob("*.csv.gz"))
    )
    if arguments.details:
        table.to_csv(arguments.details, index=False)
    means = table.groupby(["method", "folder"], sort=False)[["given", "unknown"]].mean()
    heads = [f"{folder.name}, K {kind}" for folder in arguments.folders for kind in means.columns]
    print("|", *(f"| {head}" for head in heads), "|\n" + "|---" * (len(heads) + 1) + "|")
    for name in methods:
        cells = ("" if np.isnan(mean) else f"{mean:.2f}" for mean in means.loc[name].to_numpy().ravel())
        print("|", name, *(f"| {cell}" for cell in cells), "|")


if __name__ == "__main__":
    main()
