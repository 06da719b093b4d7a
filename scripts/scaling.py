#!/usr/bin/python3
"""Strong and weak scaling of `pairfuse fit` on simulated data (docs/scaling.md).

    scripts/scaling.py run --out scaling --ranks 1,2 --units 1000000
    scripts/scaling.py plot --out scaling

`run` keeps each run's summary in the folder, so runs from several jobs add up. `plot` turns them into scaling.csv,
speedup.svg, efficiency.svg and phases.svg, and needs Matplotlib.
"""

import argparse
import csv
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PHASES = ("read", "graph", "partition", "solve", "select", "write")
MODELS = {
    "grid": "means",
    "points": "means",
    "counts": "multinomial",
    "gaussian": "gaussian",
    "binary": "binomial",
    "poisson": "poisson",
}
LAUNCHERS = {"mpirun": "mpirun", "srun": "srun --mpi=pmix"}
Row = dict[str, Any]


def measure(options: argparse.Namespace, ranks: int, units: int) -> Row:
    """The summary of the quickest of the repeats, with the seconds of the whole process."""
    launch = [*shlex.split(LAUNCHERS.get(options.launcher, options.launcher)), "-n", str(ranks), options.program]
    runs = []
    # In the output folder, since all nodes must reach it.
    with tempfile.TemporaryDirectory(dir=options.out) as folder:
        data, results = Path(folder, "data.h5"), Path(folder, "results")
        subprocess.run(
            [*launch, "simulate", options.design, "--units", str(units), "--out", data, "--quiet"], check=True
        )
        fit = ["fit", str(data), "--model", MODELS[options.design], "--out", str(results), "--force", "--quiet"]
        for _ in range(options.repeats):
            start = time.perf_counter()
            subprocess.run([*launch, *fit, *shlex.split(options.fit)], check=True)
            wall = time.perf_counter() - start
            runs.append(json.loads((results / "summary.json").read_text(encoding="utf-8")) | {"wall": wall})
    return min(runs, key=lambda summary: summary["wall"])


def run(options: argparse.Namespace) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    for ranks in options.ranks:
        sizes = {"strong": options.units, "weak": ranks * options.units_per_rank}
        for kind in options.kinds:
            summary = measure(options, ranks, sizes[kind])
            (options.out / f"{kind}-{ranks}.json").write_text(json.dumps(summary), encoding="utf-8")
            print(f"{kind}: {sizes[kind]} units on {ranks} rank(s) in {summary['wall']:.2f} s", flush=True)


def rows_of(folder: Path, kind: str) -> list[Row]:
    summaries = [json.loads(path.read_text(encoding="utf-8")) for path in folder.glob(f"{kind}-*.json")]
    summaries.sort(key=lambda summary: summary["ranks"])
    rows = []
    for summary in summaries:
        first = summaries[0]
        # Units per second, against the run with the fewest ranks: for weak scaling, the scaled speed-up.
        speedup = summary["units"] / summary["wall"] / (first["units"] / first["wall"])
        row = {"kind": kind, **{key: summary[key] for key in ("ranks", "units", "edges", "cut_edges", "imbalance")}}
        row |= {
            "sweeps": sum(fit["iterations"] for fit in summary["fits"]),
            **{key: max(summary[key]) for key in ("halo_bytes", "halo_messages", "peak_rss_bytes")},
            "seconds": summary["wall"],
            "speedup": speedup,
            "efficiency": speedup * first["ranks"] / summary["ranks"],
            "launch": summary["wall"] - sum(summary["seconds"].values()),
        }
        for phase in PHASES:
            communication = min(
                sum(summary["communication_seconds"][phase]) / summary["ranks"], summary["seconds"][phase]
            )
            row |= {
                f"{phase}_compute": summary["seconds"][phase] - communication,
                f"{phase}_communication": communication,
            }
        rows.append(row)
    return rows


def draw_curves(path: Path, kinds: dict[str, list[Row]], measure_name: str, label: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 3.6), layout="constrained")
    axes = figure.subplots()
    for kind, rows in kinds.items():
        axes.plot([row["ranks"] for row in rows], [row[measure_name] for row in rows], marker="o", label=kind)
    ranks = sorted({row["ranks"] for rows in kinds.values() for row in rows})
    ideal = [count / ranks[0] if measure_name == "speedup" else 1 for count in ranks]
    axes.plot(ranks, ideal, color="grey", linestyle=":", label="ideal")
    axes.set_xscale("log", base=2)
    axes.set_xticks(ranks, [str(count) for count in ranks])
    if measure_name == "speedup":
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.set_ylim(bottom=0)
    axes.set(xlabel="ranks", ylabel=label)
    axes.legend()
    figure.savefig(path)


def draw_phases(path: Path, kinds: dict[str, list[Row]]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    figure = Figure(figsize=(4 * len(kinds) + 2, 3.6), layout="constrained")
    colours = {"launch": "lightgrey"} | {phase: f"C{k}" for k, phase in enumerate(PHASES)}
    parts = ["launch", *(f"{phase}_{use}" for phase in PHASES for use in ("compute", "communication"))]
    for position, (kind, rows) in enumerate(kinds.items()):
        axes = figure.add_subplot(1, len(kinds), position + 1)
        names = [str(row["ranks"]) for row in rows]
        for k, part in enumerate(parts):
            below = [sum(row[earlier] for earlier in parts[:k]) for row in rows]
            hatch = "////" if part.endswith("communication") else None
            axes.bar(names, [row[part] for row in rows], bottom=below, color=colours[part.split("_")[0]], hatch=hatch)
        axes.set(title=f"{kind} scaling", xlabel="ranks", ylabel="seconds")
    keys = [Patch(color=colour, label=name) for name, colour in colours.items()]
    keys.append(Patch(facecolor="white", hatch="////", label="communication"))
    figure.axes[-1].legend(handles=keys[::-1], loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path)


def plot(options: argparse.Namespace) -> None:
    kinds = {kind: rows for kind in ("strong", "weak") if (rows := rows_of(options.out, kind))}
    if not kinds:
        sys.exit(f"{options.out} has no runs; make some with `scaling.py run`")
    rows = [row for found in kinds.values() for row in found]
    with open(options.out / "scaling.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    draw_curves(options.out / "speedup.svg", kinds, "speedup", "speed-up")
    draw_curves(options.out / "efficiency.svg", kinds, "efficiency", "efficiency")
    draw_phases(options.out / "phases.svg", kinds)


def counts(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def main(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    running = commands.add_parser("run", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    plotting = commands.add_parser("plot")
    for command, action in ((running, run), (plotting, plot)):
        command.add_argument("--out", type=Path, required=True, help="the experiment's folder")
        command.set_defaults(action=action)
    built = Path(__file__).resolve().parents[1] / "build" / "bin" / "pairfuse"
    running.add_argument("--program", default=str(built) if built.exists() else "pairfuse", help="what to run")
    running.add_argument("--launcher", default="mpirun", help="mpirun, srun, or a command that takes -n RANKS")
    running.add_argument("--ranks", type=counts, default="1,2", help="the rank counts")
    running.add_argument(
        "--kinds", nargs="+", choices=["strong", "weak"], default=["strong", "weak"], help="of scaling"
    )
    running.add_argument("--design", choices=MODELS, default="grid", help="as for `pairfuse simulate`")
    running.add_argument("--units", type=int, default=250_000, help="for strong scaling")
    running.add_argument("--units-per-rank", type=int, default=100_000, help="for weak scaling")
    running.add_argument("--fit", default="", help="more options for `pairfuse fit`, as in --fit='--lambda 1'")
    running.add_argument("--repeats", type=int, default=1, help="the quickest counts")
    options = parser.parse_args(words)
    try:
        options.action(options)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"scaling.py: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
