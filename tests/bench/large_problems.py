"""Measures what matters at a large size, and prints a Markdown table for each part.

partitions: the method that shares out the units, with its cut and its cost, for one λ and for a path.
fits: the time and the memory of fits of millions of units.
neighbours: the time and the recall of the search for neighbours in 32 dimensions.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import program
from sklearn.datasets import make_swiss_roll

ONLY_THE_GRAPH = ("--lambda", 0, "--select", "none", "--threads", 1)


def saved(points: np.ndarray, path: Path) -> Path:
    with h5py.File(path, "w") as file:
        file["y"] = points
    return path


def simulated(design: str, units: int, dimensions: int, path: Path) -> Path:
    program.simulate(design, path, "--units", units, "--dimensions", dimensions)
    return path


def partitions(data: Path, folder: Path, random: np.random.Generator) -> None:
    roll, _ = make_swiss_roll(100_000, noise=0.1, random_state=random.integers(2**31))
    image = simulated("grid", 1_000_000, 3, folder / "image.h5")
    with h5py.File(image) as file, h5py.File(folder / "shuffled.h5", "w") as shuffled:
        order = random.permutation(len(file["y"]))
        shuffled["y"], shuffled["edges"] = file["y"][:][order], np.argsort(order)[file["edges"][:]]
    pages = data / "graphs/chameleon_target.csv", "--unit", "id", "--graph", data / "graphs/chameleon_edges.csv"
    graphs: dict[str, tuple[Any, ...]] = {
        "a million shuffled pixels": (folder / "shuffled.h5",),
        "100,000 points on a Swiss roll": (saved(roll, folder / "roll.h5"),),
        "20,000 letters": (data / "points/letter-recognition.data", "--truth", "Letter"),
        "Wikipedia's pages on chameleons": pages,
    }
    print("| graph | ranks | fit | method | cut | imbalance | seconds to partition | to solve |")
    print("|---|---:|---|---|---:|---:|---:|---:|")
    for name, (path, *options) in graphs.items():
        for ranks in (2, 8):
            for job, strengths in {"one λ": ["--lambda", "2"], "a path": []}.items():
                run = program.fit(path, folder / "out", *options, *strengths, "--select", "none", ranks=ranks)
                print(
                    f"| {name} | {ranks} | {job} | {run['partitioner']} | {run['cut_edges'] / run['edges']:.2%} "
                    f"| {run['imbalance']:.2f} | {run['seconds']['partition']:.2g} | {run['seconds']['solve']:.2g} |",
                    flush=True,
                )


def fits(_data: Path, folder: Path, _random: np.random.Generator) -> None:
    print("| design | units | p | edges | ranks | λ | sweeps | clusters | seconds | graph | solve | GiB |")
    print("|---|" + "---:|" * 11)
    for design, units, dimensions, ranks in (("grid", 10_000_000, 4, 2), ("points", 1_000_000, 7, 1)):
        path = simulated(design, units, dimensions, folder / "data.h5")
        for strength in (1, 4):
            start = time.perf_counter()
            options = ("--lambda", strength, "--select", "none", "--threads", 1)
            run = program.fit(path, folder / "out", *options, ranks=ranks)
            seconds = time.perf_counter() - start
            (fit,) = run["fits"]
            print(
                f"| `{design}` | {units:,} | {dimensions} | {run['edges']:,} | {ranks} | {strength} "
                f"| {fit['iterations']:,}{'' if fit['status'] == 'converged' else ', not converged'} "
                f"| {fit['clusters']:,} | {seconds:.0f} | {run['seconds']['graph']:.1f} "
                f"| {run['seconds']['solve']:.1f} | {max(run['peak_rss_bytes']) / 2**30:.1f} |",
                flush=True,
            )


def neighbours(_data: Path, folder: Path, random: np.random.Generator) -> None:
    def near_manifold(units: int) -> np.ndarray:
        curved = np.sin(random.normal(size=(units, 6)) @ random.normal(0, 0.4, (6, 32)))
        return np.asarray(random.normal(curved, 0.02))

    cases = {
        "100,000 near a manifold of 6 dimensions": near_manifold(100_000),
        "a million of them": near_manifold(1_000_000),
        "100,000 of pure noise": random.normal(size=(100_000, 32)),
    }
    print("| points | seconds on one rank | on two | recall | exact search, seconds |\n|---|---:|---:|---:|---:|")
    for name, points in cases.items():
        path = saved(points, folder / "data.h5")
        one, two = (program.fit(path, folder / "out", *ONLY_THE_GRAPH, ranks=ranks) for ranks in (1, 2))
        exact = ""
        if len(points) <= 100_000:
            exact = f"{program.fit(path, folder / 'out', *ONLY_THE_GRAPH, '--knn-recall', 1)['seconds']['graph']:.2g}"
        times = " | ".join(f"{run['seconds']['graph']:.2g}" for run in (one, two))
        print(f"| {name} | {times} | {one['knn_recall'] or 1:.1%} | {exact} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (partitions, fits, neighbours)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.data, Path(folder), np.random.default_rng(arguments.seed))
        print()


if __name__ == "__main__":
    main()
