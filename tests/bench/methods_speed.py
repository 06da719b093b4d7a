"""Times the default method against block splitting on a long table of counts, and prints a Markdown table.

Each method runs at its loosest tolerance that brings the objective within --accuracy of the optimum, relative to
F - F0, and block splitting at the fastest rho of a grid. Times are those of the solve alone, from a cold start.
"""

import argparse
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import program

# The two methods' tolerances bound different things, so the steps are fine and the range is wide.
TOLERANCES = [float(f"{digit}e-{power}") for power in range(2, 10) for digit in (5, 2, 1)]


@dataclass
class Timing:
    seconds: float
    iterations: int
    tol: float
    error: float

    def cells(self) -> str:
        return f"{self.tol:g} | {self.iterations} | {self.error:.1e} | {self.seconds:.3f}"


def fit(args: argparse.Namespace, out: Path, options: str) -> dict:
    words = ["--model", "multinomial", "--select", "none", *options.split()]
    for name in ("unit", "time", "category", "count", "reference", "graph"):
        if value := getattr(args, name):
            words += [f"--{name}", value]
    return program.fit(args.data, out, *words, ranks=args.ranks)


def time_to_accuracy(args: argparse.Namespace, out: Path, options: str, optimum: float, limit: float) -> Timing | None:
    """None if the accuracy is not reached within `limit` seconds."""
    for tol in TOLERANCES:
        attempt = f"{options} --tol {tol} --max-seconds {limit}"
        summary = fit(args, out, attempt)
        if summary["status"] != "converged":
            return None
        row = summary["fits"][0]
        error = (row["objective"] - optimum) / (optimum - summary["unpenalised_objective"])
        if error <= args.accuracy:
            runs = [summary, *(fit(args, out, attempt) for _ in range(args.repeats - 1))]
            return Timing(min(run["seconds"]["solve"] for run in runs), row["iterations"], tol, error)
    return None


def compare(args: argparse.Namespace, out: Path, strength: float) -> str:
    reference = fit(args, out, f"--lambda {strength} --tol {args.accuracy / 1000}")
    optimum = reference["fits"][0]["objective"]
    default = time_to_accuracy(args, out, f"--lambda {strength}", optimum, args.max_seconds)
    if reference["status"] != "converged" or default is None:
        raise SystemExit(f"The default method did not converge at λ = {strength:g}.")

    best: Timing | None = None
    best_rho = math.nan
    for rho in args.rho:
        # A rho that is clearly slower than the best so far need not finish.
        limit = min(args.max_seconds, 2 * best.seconds) if best else args.max_seconds
        options = f"--lambda {strength} --method block-splitting --rho {rho}"
        timing = time_to_accuracy(args, out, options, optimum, limit)
        if timing and (best is None or timing.seconds < best.seconds):
            best, best_rho = timing, rho
    lines = f"| {strength:g} | multilevel | | {default.cells()} | 1.0 |\n| {strength:g} | block-splitting | "
    if best is None:
        return lines + f"| | | not reached | over {args.max_seconds:g} | |"
    edge = " (end of the grid)" if best_rho in (min(args.rho), max(args.rho)) else ""
    return lines + f"{best_rho:g}{edge} | {best.cells()} | {best.seconds / default.seconds:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a long table of counts")
    parser.add_argument("--unit", default="town")
    parser.add_argument("--time", default="year", help="empty for none")
    parser.add_argument("--category", default="cause")
    parser.add_argument("--count", default="count")
    parser.add_argument("--reference", help="default: the most frequent category")
    parser.add_argument("--graph", default="threshold:0.5")
    parser.add_argument("--lambda", dest="strengths", type=float, nargs="+", default=[0.2, 0.5, 20])
    parser.add_argument("--rho", type=float, nargs="+", default=[0.1, 0.3, 1, 0.03, 3, 10], help="likeliest first")
    parser.add_argument("--accuracy", type=float, default=1e-5)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    parser.add_argument("--max-seconds", type=float, default=60, help="per run")
    args = parser.parse_args()

    print("| λ | method | ρ | tolerance | iterations | relative error | seconds | times the default's |")
    print("|---:|---|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for strength in args.strengths:
            print(compare(args, Path(folder) / "out", strength), flush=True)


if __name__ == "__main__":
    main()
