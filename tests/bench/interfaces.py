"""Times one fit through one of the interfaces, for whole_runs.py."""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import program
from designs import Data, Options, Shape, make

HERE = Path(__file__).resolve().parent
PHASES = ("read", "graph", "partition", "solve", "select", "write")
Row = dict[str, Any]


@dataclass(frozen=True)
class Way:
    interface: str = "h5"  # Or csv, library, python or r.
    ranks: int = 1
    threads: int = 1

    def __str__(self) -> str:
        return self.interface + " on 2 ranks" * (self.ranks > 1) + " on 2 threads" * (self.threads > 1)


def flags(options: Options) -> list[str]:
    switches = {"true": "--{}", "false": "--no-{}"}
    return [switches.get(value, "--{}={}").format(name, value) for name, value in options.items()]


def timed(*command: object, ranks: int = 1) -> float:
    start = time.perf_counter()
    program.run(*command, ranks=ranks)
    return time.perf_counter() - start


class Bench:
    """Keeps the files of the latest data set, and a row for each run."""

    def __init__(self, folder: Path, seed: int, cap: float) -> None:
        self.folder, self.out, self.seed, self.cap = folder, folder / "out", seed, cap
        self.latest: tuple[str, Shape, Data] | None = None
        self.rows: list[Row] = []

    def data(self, design: str, shape: Shape, suffix: str) -> tuple[Data, Path]:
        if self.latest is None or self.latest[:2] != (design, shape):
            for old in self.folder.glob("data.*"):
                old.unlink()
            self.latest = design, shape, make(design, shape, self.seed)
        path = self.folder / f"data.{suffix}"
        if not path.exists():
            self.latest[2].write(path)
        return self.latest[2], path

    def fit(self, design: str, shape: Shape, given: Options, way: Way) -> Row:
        """The seconds are those of the whole command for the program, and of the call for the others."""
        data, path = self.data(design, shape, "h5" if way.interface in ("h5", "library") else "csv")
        options = data.options | (data.roles if path.suffix == ".csv" else {}) | given
        options |= {"max-seconds": str(self.cap), "threads": str(way.threads)}
        callers: dict[str, list[str | Path]] = {
            "library": [program.PROGRAM.with_name("pairfuse_library_bench")],
            "python": [sys.executable, HERE / "package_call.py"],
            "r": ["Rscript", HERE / "package_call.R"],
        }
        if way.interface in callers:
            words = (f"{name}={value}" for name, value in options.items())
            summary = json.loads(program.run(*callers[way.interface], path, *words, ranks=way.ranks))
        else:
            call = timed(program.PROGRAM, "fit", path, "--out", self.out, "--force", *flags(options), ranks=way.ranks)
            summary = json.loads((self.out / "summary.json").read_text(encoding="utf-8")) | {"call": call}
        return self.add(
            {"case": " ".join([design, *flags(given)]), "way": str(way), **vars(shape), "seconds": summary["call"]}
            | {"status": summary["status"], "found": summary.get("selected", {}).get("clusters")}
            | {"megabytes": np.max(summary["peak_rss_bytes"]) / 1e6}
            | {"sweeps": sum(fit["iterations"] for fit in summary["fits"])}
            | {"work": (summary["edges"] + shape.units) * data.coefficients + data.numbers()}
            | {phase: float(summary["seconds"].get(phase, 0)) for phase in PHASES}
        )

    def after_fit(self, design: str, shape: Shape) -> None:
        """Times `predict` and `export` on the program's latest result."""
        for name, words in (("predict", [self.data(design, shape, "csv")[1]]), ("export", ["--clusters", 7])):
            seconds = timed(program.PROGRAM, name, self.out, *words, "--out", self.folder / "made.csv", "--force")
            self.add({"case": f"{design} {name}", "way": "csv", **vars(shape), "seconds": seconds})

    def add(self, row: Row) -> Row:
        self.rows.append(row)
        print(*(f"{value:.3g}" if isinstance(value, float) else value for value in row.values()), flush=True)
        return row
