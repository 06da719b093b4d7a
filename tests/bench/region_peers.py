"""Scores default settings on real series and maps beside other methods, and prints a Markdown table for each part.

series: the cover of the segments that people marked, beside PELT in ruptures and the answer "no change".
maps: the share of the variance that K connected regions explain, beside SKATER in spopt and Ward's method.
It needs `pip install ruptures spopt`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import program
import ruptures
from libpysal.weights import W
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from sklearn.cluster import AgglomerativeClustering
from spopt.region import Skater

Labels = NDArray[np.int64]
MOST_FOR_SKATER = 6  # It takes minutes for every few regions of the counties.


def fit(table: pd.DataFrame, *options: str) -> Labels:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "out"
        program.fit(table, out, *options)
        return np.asarray(pd.read_csv(out / "units.csv").cluster)


def standardised(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / table.std(ddof=0)


def segments(breaks: list[int], length: int) -> Labels:
    return np.searchsorted(breaks, np.arange(length), "right")


def cover(marked: list[int], labels: Labels) -> float:
    """Each marked segment's best Jaccard index with a segment found, averaged by length."""
    both = pd.crosstab(segments(marked, len(labels)), labels).to_numpy()
    lengths = both.sum(1, keepdims=True)
    return float((lengths * both / (lengths + both.sum(0) - both)).max(1).sum() / len(labels))


def series(folder: Path) -> None:
    covers = []
    for name, marks in json.loads((folder / "marks.json").read_text()).items():
        table = pd.read_csv(folder / f"{name}.csv")
        values = standardised(table.interpolate()).to_numpy()
        pelt = ruptures.Pelt("l2", min_size=2, jump=1).fit(values).predict(pen=3 * np.log(len(table)))
        found = [fit(table, "--graph", "chain"), segments(pelt, len(table)), segments([], len(table))]
        covers.append([np.mean([cover(marked, labels) for marked in marks]) for labels in found])
    print("| | pairfuse | PELT | no change |\n|---|---|---|---|")
    print(f"| mean cover of {len(covers)} series", *(f"| {mean:.3f}" for mean in np.mean(covers, axis=0)), "|")


def explained(values: pd.DataFrame, labels: Labels) -> str:
    return f"{(values.groupby(labels).transform('mean') ** 2).to_numpy().mean():.3f}"


def maps(folder: Path) -> None:
    guerry = pd.read_csv(folder / "guerry.csv").drop(columns=["department", "population"])
    counties = pd.read_csv(folder / "counties.csv").filter(regex="90$")
    print("| map | regions | pairfuse | SKATER | Ward |\n|---|---|---|---|---|")
    for name, table, counts in [("guerry", guerry, (5, 6)), ("counties", counties, (5, 30, 100))]:
        values, borders = standardised(table), folder / f"{name}_edges.csv"
        edges = pd.read_csv(borders).to_numpy().T
        graph = coo_matrix((np.ones(edges.shape[1]), edges), shape=(len(values),) * 2)
        graph = (graph + graph.T).tocsr()
        for count in counts:
            ours = explained(values, fit(values, "--graph", str(borders), "--clusters", str(count)))
            ward = explained(values, AgglomerativeClustering(count, connectivity=graph).fit_predict(values))
            tree = "not run"
            if count <= MOST_FOR_SKATER:
                skater = Skater(values, W.from_sparse(graph), list(values), n_clusters=count, floor=1)
                skater.solve()
                tree = explained(values, skater.labels_)
            print(f"| {name} | {count} | {ours} | {tree} | {ward} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--parts", nargs="+", choices=["series", "maps"], default=["series", "maps"])
    arguments = parser.parse_args()
    if "series" in arguments.parts:
        series(arguments.data / "series")
    if "maps" in arguments.parts:
        maps(arguments.data / "maps")


if __name__ == "__main__":
    main()
