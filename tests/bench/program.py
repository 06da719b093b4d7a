"""Runs the program for the benchmarks: build/bin/pairfuse, or the one that the variable PAIRFUSE names."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pandas as pd

PROGRAM = Path(os.environ.get("PAIRFUSE", Path(__file__).resolve().parents[2] / "build" / "bin" / "pairfuse"))
LIMIT_REACHED = 3


def run(*command: object, ranks: int = 1) -> str:
    """What a command prints. A fit that stops at a limit is no failure, since its summary says so."""
    words = [*(["mpirun", "-n", str(ranks)] if ranks > 1 else []), *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode not in (0, LIMIT_REACHED):
        raise SystemExit(f"{' '.join(words)}\n{done.stderr}")
    return done.stdout


def simulate(design: str, out: Path, *options: object) -> None:
    run(PROGRAM, "simulate", design, *options, "--out", out, "--force")


def fit(data: Path | pd.DataFrame, out: Path, *options: object, ranks: int = 1) -> dict[str, Any]:
    """The summary of a fit whose results are in `out`. A table is saved beside that folder."""
    if isinstance(data, pd.DataFrame):
        data.to_csv(out.with_suffix(".csv"), index=False)
        data = out.with_suffix(".csv")
    run(PROGRAM, "fit", data, *options, "--out", out, "--force", ranks=ranks)
    return json.loads((out / "summary.json").read_text(encoding="utf-8"))
