"""Times convex clustering on one core to errors of 1e-4 and 1e-6, and prints a Markdown table.

    python tests/bench/convex_speed.py [--letters FILE] [--ccmm] [--only REGEX]

The error of a fit is F / F* - 1. F is computed here from its estimate, and F* is the lower bound of a fit that is
certified to 1e-7. A solver's time is that of its fastest setting that reaches the error, without reading and writing.
--ccmm also times CCMM, which must be installed. FILE is UCI's letter-recognition table, with a header.
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import program
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.neighbors import kneighbors_graph

ERRORS = (1e-4, 1e-6)
REFERENCE_TOLERANCE = 1e-7
# CCMM's tolerances for convergence and for fusing, from fast to exact.
CCMM_SETTINGS = ((1e-4, 1e-3), (1e-5, 1e-3), (1e-6, 1e-3), (1e-7, 1e-4), (1e-8, 1e-5), (1e-9, 1e-6))
# A fit's estimate, and its seconds.
Attempt = tuple[np.ndarray, float]


@dataclass
class Problem:
    """Minimise ½ Σ ‖y_i − b_i‖² + λ Σ w_ij ‖b_i − b_j‖. `graph` holds each w_ij once, with i < j."""

    y: np.ndarray
    graph: sparse.coo_matrix

    def objective(self, b: np.ndarray, strength: float) -> float:
        penalty = self.graph.data @ np.linalg.norm(b[self.graph.row] - b[self.graph.col], axis=1)
        return float(np.square(self.y - b).sum() / 2 + strength * penalty)


def upper(joined: np.ndarray | sparse.spmatrix) -> sparse.coo_matrix:
    return sparse.triu((joined + joined.T) > 0, 1, "csr").astype(float).tocoo()


def on_neighbours(y: np.ndarray, count: int) -> Problem:
    graph = upper(kneighbors_graph(y, count))
    squares = np.square(y[graph.row] - y[graph.col]).sum(axis=1)
    graph.data = np.exp(-squares / (2 * squares.mean()))
    return Problem(y, graph)


def on_closer_half(y: np.ndarray) -> Problem:
    distances = pdist(y, "chebyshev")
    return Problem(y, upper(squareform(distances < np.median(distances))))


def with_noise(image: np.ndarray, deviation: float, random: np.random.Generator) -> Problem:
    noisy = random.normal(image, deviation)
    return Problem(noisy.reshape(-1, image.shape[2]), upper(grid_to_graph(*image.shape[:2])))


def painted(side: int) -> Problem:
    """Twelve boxes and twelve discs of random colours, over each other."""
    random = np.random.default_rng(0)
    pixels = np.moveaxis(np.indices((side, side)), 0, -1)
    image = np.full((side, side, 3), random.random(3))
    for is_disc in (False, True) * 12:
        away = abs(pixels - random.integers(0, side, 2))
        reach = random.integers(30, 110, 2)
        image[np.square(away).sum(axis=2) < reach[0] ** 2 if is_disc else (away < reach).all(axis=2)] = random.random(3)
    return with_noise(image, 0.2, random)


def photograph(name: str, is_grey: bool) -> Problem:
    image = datasets.load_sample_image(name) / 255
    return with_noise(image.mean(axis=2, keepdims=True) if is_grey else image, 0.1, np.random.default_rng(0))


def problems(letters: Path | None) -> Iterator[tuple[str, Callable[[], Problem], tuple[float, ...]]]:
    moons, blobs = datasets.make_moons, datasets.make_blobs
    yield "digits", lambda: on_neighbours(datasets.load_digits().data, 10), (3, 10, 100)
    if letters:
        table = pd.read_csv(letters).select_dtypes("number").drop_duplicates()
        yield "letters", lambda: on_neighbours(table.to_numpy(float), 10), (0.3, 1, 10)
    yield "china", lambda: photograph("china.jpg", is_grey=False), (0.08, 0.5)
    yield "grey", lambda: photograph("flower.jpg", is_grey=True), (0.08, 0.5, 5)
    yield "moons20k", lambda: on_neighbours(moons(20_000, noise=0.1, random_state=0)[0], 15), (0.016, 0.5, 30)
    yield "blobs50k", lambda: on_neighbours(blobs(50_000, 10, centers=20, random_state=0)[0], 10), (1.157, 1.25, 3)
    yield "grid512", lambda: painted(512), (0.17, 0.4, 30)
    crowded = blobs(400, 28, centers=8, center_box=(-1.5, 1.5), random_state=0)[0]
    yield "dense400", lambda: on_closer_half(crowded), (0.0565, 0.08, 0.1)


def by_pairfuse(data: Path, strength: float, tolerance: float) -> Attempt:
    out = data.with_name("out")
    seconds = program.fit(data, out, "--lambda", strength, "--tol", tolerance, "--select", "none")["seconds"]
    with h5py.File(out / "result.h5") as file:
        estimate = file["fits/0/coefficients"][()][file["fits/0/labels"][()]]
    return estimate, sum(seconds.values()) - seconds["read"] - seconds["write"]


def by_ccmm(problem: Problem, strength: float, convergence: float, fusion: float) -> Attempt:
    from ccmmpy import _ccmmpy as ccmm

    both = (problem.graph + problem.graph.T).tocsc().tocoo()
    graph, y = (np.array([both.row, both.col]), both.data), np.asfortranarray(problem.y.T)
    settings = (convergence, ccmm._fusion_threshold(y, fusion), False, True, 25, 5000)
    start = time.perf_counter()
    estimate = ccmm._convex_clusterpath(y, *graph, np.array([float(strength)]), *settings)["clusterpath"].T
    return estimate, time.perf_counter() - start


def cell(attempts: Iterable[Attempt], error_of: Callable[[np.ndarray], float], limit: float) -> str:
    """The least seconds to each error. Attempts end once one is exact enough or takes longer than `limit`."""
    done = []
    for estimate, seconds in attempts:
        done.append((error_of(estimate), seconds))
        if done[-1][0] <= min(ERRORS) or seconds > limit:
            break
    times = ([seconds for error, seconds in done if error <= wanted] for wanted in ERRORS)
    return " / ".join(f"{min(found):.3g}" if found else f">{done[-1][1]:.3g}" for found in times)


def race(problem: Problem, data: Path, strength: float, ccmm_limit: float | None) -> str:
    options = ("--lambda", strength, "--tol", REFERENCE_TOLERANCE, "--select", "none")
    reference = program.fit(data, data.with_name("out"), *options)["fits"][0]
    least = reference["objective"] * (1 - reference["gap"])

    def error_of(estimate: np.ndarray) -> float:
        return problem.objective(estimate, strength) / least - 1

    cells = [cell((by_pairfuse(data, strength, 10.0**-k) for k in range(1, 7)), error_of, np.inf)]
    if ccmm_limit:
        cells.append(cell((by_ccmm(problem, strength, *setting) for setting in CCMM_SETTINGS), error_of, ccmm_limit))
    return f"{strength:g} | {reference['clusters']:,} | {' | '.join(cells)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--letters", type=Path, metavar="FILE")
    parser.add_argument("--ccmm", type=float, nargs="?", const=5, metavar="SECONDS", help="a run this long is its last")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    heads = ["data", "λ", "clusters", "pairfuse", *(["CCMM"] if arguments.ccmm else [])]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.h5"
        for name, make, strengths in problems(arguments.letters):
            if not re.search(arguments.only, name):
                continue
            problem = make()
            with h5py.File(data, "w") as file:
                file["y"], file["weights"] = problem.y, problem.graph.data
                file["edges"] = np.column_stack([problem.graph.row, problem.graph.col])
            for strength in strengths:
                print(f"| {name} | {race(problem, data, strength, arguments.ccmm)} |", flush=True)


if __name__ == "__main__":
    main()
