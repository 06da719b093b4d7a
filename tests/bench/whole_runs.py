"""Times what users call, and names the runs that are furthest from what their work should cost.

    python tests/bench/whole_runs.py --out runs.csv [--parts growth,interfaces,options] [--only REGEX]

Needs a build with -DPAIRFUSE_TESTS=ON, an idle machine and, for `interfaces`, both packages.

growth      Each design, with ten times the units, rows, terms, shared terms, categories or clusters. Where the work is
            linear, the time may grow 15 times. A regression's is quadratic in its terms, which allows 150.
interfaces  Each design through CSV, HDF5, the library, Python and R, and on two ranks and two threads.
options     A Latin square of designs, penalties and graphs, in which every two meet once, and each other option. Dense
            graphs stop at 1,000 units. A run's work is (edges + units) x coefficients, plus the numbers in its data.
            Its excess is its seconds per unit of work over those of the design's default run.
"""

import argparse
import csv
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from designs import DESIGNS, PANELS, Options, Shape
from interfaces import Bench, Way

Wanted = Callable[[str], object]
# How far a run is from its mark, and a line that says so.
Finding = tuple[float, str]

LINEAR_LIMIT = 15
MOST_DENSE_UNITS = 1000
# Where each direction of growth starts.
STARTS = {"rows": 20, "terms": 3, "shared": 3, "categories": 6, "clusters": 4}
WAYS = (*map(Way, ("library", "h5", "csv", "python", "r")), Way("h5", ranks=2), Way("h5", threads=2))
PENALTIES = ("l2", "l1", "mcp", "scad", "tlp")
GRAPHS = ("knn:10", "chain", "threshold:0.05", "complete", "knn:3")
FEATURES: dict[str, tuple[Options, ...]] = {
    "points": (
        {"select": "cv"},
        {"refine": "false"},
        {"clusters": "5"},
        {"communities": "true"},
        {"checkpoint-every": "1"},
        {"path": "20"},
        {"graph-weights": "adaptive"},
    ),
    "counts": ({"select": "bic"}, {"select": "mbic"}, {"baseline": "kmle"}),
    "series": ({"select": "smooth"}, {"lambda": "1", "select": "none"}),
    "image": ({"select": "smooth"}, {"clusters": "5"}, {"min-total": "size:50"}),
    "gaussian": ({"correlation": "ar1"}, {"bootstrap": "10"}, {"membership": "size"}, {"clusters": "8"}),
    "binomial": ({"correlation": "exchangeable"}, {"ridge": "0.1"}, {"standardize": "false"}),
    "poisson": ({"correlation": "exchangeable"}, {"graph": "chain"}),
}


def directions(design: str) -> list[str]:
    own = ["rows", "terms", "shared"] if design in PANELS else ["categories" if design == "counts" else "terms"]
    return [*own, "clusters"]


def growth(bench: Bench, sizes: list[int], wanted: Wanted) -> Iterator[Finding]:
    for design in DESIGNS:
        # One row a unit is little data, so those designs get more units.
        scale = 1 if design in PANELS else 10
        starts = [("units", Shape(units * scale // 10)) for units in sizes[1:]]
        starts += [(name, Shape(sizes[1] * scale // 5, **{name: STARTS[name]})) for name in directions(design)]
        for name, small in starts:
            if wanted(f"{design} {name}"):
                size = getattr(small, name)
                before, after = (bench.fit(design, s, {}, Way()) for s in (small, replace(small, **{name: 10 * size})))
                limit = LINEAR_LIMIT * (10 if design in PANELS and name in ("terms", "shared") else 1)
                ratio = after["seconds"] / before["seconds"]
                yield ratio / limit, f"{ratio:.1f}x of {limit}x, to {after['seconds']:.2f} s: {design}, {size} {name}"


def interfaces(bench: Bench, sizes: list[int], wanted: Wanted) -> Iterator[Finding]:
    for design in filter(wanted, DESIGNS):
        for shape in map(Shape, (sizes[0], sizes[-1] // 5 if design in PANELS else sizes[-1] * 2)):
            seconds = {}
            for way in WAYS:
                seconds[way] = bench.fit(design, shape, {}, way)["seconds"]
                if way.interface == "csv":
                    bench.after_fit(design, shape)
            # Two cores should halve the program's time, and the other ways cost no more than the library.
            for way in WAYS[1:]:
                cores = way.ranks * way.threads
                ratio = seconds[way] * cores / seconds[Way("h5" if cores > 1 else "library")]
                if shape.units > sizes[0]:
                    yield ratio, f"{ratio:.2f}x, {seconds[way]:.2f} s: {design}, {shape.units} units, {way}"


def option_cases() -> Iterator[tuple[str, Options]]:
    for row, design in enumerate(("points", "counts", "gaussian", "binomial", "poisson")):
        for column, penalty in enumerate(PENALTIES):
            yield design, {"penalty": penalty, "graph": GRAPHS[(row + column) % len(GRAPHS)]}
    for design in PANELS[3:]:
        yield design, {"penalty": "mcp"}
    for design, cases in FEATURES.items():
        yield from ((design, options) for options in cases)


def options(bench: Bench, sizes: list[int], wanted: Wanted) -> Iterator[Finding]:
    defaults = {}
    for units in sizes[:2]:
        for design, given in sorted(option_cases(), key=lambda case: case[0]):
            if not wanted(" ".join([design, *(f"{name}={value}" for name, value in given.items())])):
                continue
            is_dense = re.match("complete|threshold", given.get("graph", ""))
            shape = Shape(min(units, MOST_DENSE_UNITS) if is_dense else units)
            if (design, shape) not in defaults:
                defaults[design, shape] = bench.fit(design, shape, {}, Way())
            default, row = defaults[design, shape], bench.fit(design, shape, given, Way("csv"))
            excess = row["seconds"] / row["work"] / (default["seconds"] / default["work"])
            yield excess, f"{excess:.1f}x, {row['seconds']:.2f} s: {row['case']}, {shape.units} units, {row['status']}"


def main() -> None:
    parts = {part.__name__: part for part in (growth, interfaces, options)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="a CSV file with a row per run")
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--sizes", default="300,10000,100000", help="a small, a middling and a large number of units")
    parser.add_argument("--only", default="", help="the cases whose design and direction or options match this")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cap", type=float, default=60, help="--max-seconds of each run")
    arguments = parser.parse_args()
    os.environ.setdefault("OMPI_MCA_pml", "ob1")
    os.environ.setdefault("OMPI_MCA_ess_singleton_isolated", "1")
    sizes, wanted = list(map(int, arguments.sizes.split(","))), re.compile(arguments.only).search
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.seed, arguments.cap)
        findings = {name: list(parts[name](bench, sizes, wanted)) for name in arguments.parts.split(",")}
    with open(arguments.out, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in bench.rows for key in row)))
        writer.writeheader()
        writer.writerows(bench.rows)
    for name, found in findings.items():
        print(f"\nThe worst of {name}:", *(line for _, line in sorted(found, reverse=True)[:10]), sep="\n  ")


if __name__ == "__main__":
    main()
