"""Times what users call, through each interface, and ranks the runs by how far each is from what its work should cost.

    python tests/bench/whole_runs.py --out runs.csv [--sizes 300,10000,100000] [--only REGEX]

Needs a build with -DPAIRFUSE_TESTS=ON, and an idle machine. Models, penalties and graphs form a Latin square, so that
every two of them meet once. At the smallest size each case runs through every interface on 1 and 2 ranks. At the others
it runs with HDF5 on 1 rank, the default cases also with CSV and the library on 2, and dense graphs stop at 2,000 units.

A run's work is (edges + units) x coefficients, plus the numbers in its data. Its excess is its seconds per unit of work
over those of the default run on points, at the same size and rank count.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parents[2] / "build" / "bin"
PHASES = ("read", "graph", "partition", "solve", "select", "write")
PANEL = "--unit unit --time time --response y --shared z0 --varying x0"
MOST_DENSE_UNITS = 2000
Row = dict[str, Any]


@dataclass(frozen=True)
class Design:
    model: str
    columns: str
    coefficients: int
    numbers: int


DESIGNS = {
    "points": Design("means", "--unit unit", 2, 2),
    "counts": Design("multinomial", "--unit unit", 5, 6),
    "gaussian": Design("gaussian", PANEL, 2, 60),
    "binary": Design("binomial", PANEL, 2, 60),
    "poisson": Design("poisson", PANEL, 2, 60),
    "grid": Design("means", "--unit unit", 3, 3),
}
PENALTIES = ("l2", "l1", "mcp", "scad", "tlp")
GRAPHS = ("knn:10", "chain", "threshold:0.05", "complete", "knn:3")
FEATURES = (
    ("points", "--select cv"),
    ("counts", "--select bic"),
    ("counts", "--baseline kmle"),
    ("points", "--no-refine"),
    ("points", "--clusters 5"),
    ("points", "--communities"),
    ("points", "--checkpoint-every 1"),
    ("gaussian", "--correlation ar1"),
    ("poisson", "--correlation exchangeable"),
)


def cases() -> Iterator[tuple[str, str]]:
    for design in DESIGNS:
        yield design, ""
    for row, design in enumerate(list(DESIGNS)[:5]):
        for column, penalty in enumerate(PENALTIES):
            if (row, column) != (0, 0):
                yield design, f"--penalty {penalty} --graph {GRAPHS[(row + column) % 5]}"
    yield from FEATURES


class Bench:
    def __init__(self, folder: Path, seed: int, cap: float) -> None:
        self.folder, self.seed, self.cap = folder, seed, cap
        self.rows: list[Row] = []

    def run(self, ranks: int, program: str, *words: object) -> tuple[float, str]:
        command = [*(["mpirun", "-n", str(ranks)] if ranks > 1 else []), str(BIN / program), *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in (0, 3):
            raise SystemExit(f"{' '.join(command)}\n{done.stderr}")
        return time.perf_counter() - start, done.stdout

    def add(self, row: Row) -> None:
        self.rows.append(row)
        print(*(f"{value:.3g}" if isinstance(value, float) else value for value in row.values()), flush=True)

    def command(self, name: str, design: str, units: int, interface: str, *words: object) -> None:
        seconds = self.run(1, "pairfuse", name, *words)[0]
        self.add({"case": f"{design} {name}", "units": units, "interface": interface, "ranks": 1, "seconds": seconds})

    def data(self, design: str, units: int, interface: str) -> Path:
        path = self.folder / f"{design}-{units}.{interface}"
        if not path.exists():
            self.command(
                "simulate", design, units, interface, design, "--units", units, "--seed", self.seed, "--out", path
            )
        return path

    def fit(self, design: str, options: str, units: int, interface: str, ranks: int) -> None:
        about, out = DESIGNS[design], self.folder / "out"
        words = [*options.split(), "--max-seconds", self.cap]
        if interface == "library":
            seconds, printed = self.run(ranks, "pairfuse_library_bench", design, units, self.seed, *words)
            summary = json.loads(printed)
        else:
            data = self.data(design, units, interface)
            if interface == "csv":
                words += about.columns.split()
                words += ["--graph", data.with_name(f"{data.stem}_edges.csv")] if design == "grid" else []
            seconds = self.run(ranks, "pairfuse", "fit", data, "--model", about.model, "--out", out, "--force", *words)[
                0
            ]
            summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
        self.add(
            {"case": f"{design} {options}".strip(), "units": units, "interface": interface, "ranks": ranks}
            | {"seconds": seconds, "status": summary["status"], "megabytes": max(summary["peak_rss_bytes"]) / 1e6}
            | {"sweeps": sum(fit["iterations"] for fit in summary["fits"])}
            | {"work": (summary["edges"] + units) * about.coefficients + units * about.numbers}
            | {phase: summary["seconds"].get(phase, 0.0) for phase in PHASES}
        )
        if (interface, ranks, options) == ("csv", 2, ""):
            made = ("--out", self.folder / "made.csv", "--force")
            self.command("predict", design, units, interface, out, data, *made)
            self.command("export", design, units, interface, out, "--clusters", 7, *made)

    def case(self, design: str, options: str, units: int, is_smallest: bool) -> None:
        if re.search("complete|threshold", options):
            units = min(units, MOST_DENSE_UNITS)
        if any(row["case"] == f"{design} {options}".strip() and row["units"] == units for row in self.rows):
            return
        interfaces = ["h5", "csv"]
        if not re.search("--(no-refine|clusters|communities|checkpoint)", options):
            interfaces.append("library")
        ways = [(interface, ranks) for interface in interfaces for ranks in (1, 2)]
        for interface, ranks in ways if is_smallest else [("h5", 1), ("csv", 2), ("library", 2)][: 1 if options else 3]:
            self.fit(design, options, units, interface, ranks)


def rank_by_excess(rows: list[Row]) -> list[Row]:
    fits = [row for row in rows if "work" in row]
    for row in fits:
        defaults = [other for other in fits if other["case"] == "points" and other["ranks"] == row["ranks"]]
        if defaults:
            base = min(defaults, key=lambda other: abs(other["work"] / row["work"] + row["work"] / other["work"]))
            cost = [sum(run[phase] for phase in PHASES) / run["work"] for run in (row, base)]
            row["excess"] = cost[0] / cost[1]
    return sorted((row for row in fits if "excess" in row), key=lambda row: -row["excess"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="a CSV file with a row per run")
    parser.add_argument("--sizes", default="300,10000,100000")
    parser.add_argument("--only", default="", help="the cases whose design and options match this")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cap", type=float, default=60, help="--max-seconds of each run")
    options = parser.parse_args()
    os.environ.setdefault("OMPI_MCA_pml", "ob1")
    os.environ.setdefault("OMPI_MCA_ess_singleton_isolated", "1")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.seed, options.cap)
        for units in map(int, options.sizes.split(",")):
            for design, words in cases():
                if re.search(options.only, f"{design} {words}".strip()):
                    bench.case(design, words, units, units < 1000)
    ranked = rank_by_excess(bench.rows)
    with open(options.out, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in ranked + bench.rows for key in row)))
        writer.writeheader()
        writer.writerows(bench.rows)
    print("\nFurthest from what their work should cost:")
    for row in ranked[:15]:
        print("{excess:7.1f}x {seconds:7.2f} s  {case}, {units} units, {interface} on {ranks}, {status}".format(**row))


if __name__ == "__main__":
    main()
