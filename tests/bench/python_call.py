"""Times a call from Python beside the library's own time within it.

    python tests/bench/python_call.py [--units 100000] [--threads 1] [--only REGEX]

Needs the installed package, and an idle machine. The library's time is the sum of its phases in the result's summary:
graph, partition, solve and select. The call is `pairfuse.fit` and reading `labels`. Each case is run several times, and
the run with the shortest call is shown.
"""

import argparse
import re
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_iris

import pairfuse

PHASES = ("graph", "partition", "solve", "select")
SECONDS_PER_CASE = 2


def cases(units: int) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    random = np.random.default_rng(1)
    group = np.arange(units) * 4 // units
    names = np.char.add("unit ", np.arange(units).astype(str)).astype(object)
    points = 6 * np.eye(4)[group] + random.normal(size=(units, 4))
    yield "iris", load_iris().data, {}
    yield "points, array", points, {}
    yield "points, frame with names", pd.DataFrame(points).assign(name=names), {"unit": "name"}
    yield "points, one λ", points, {"lambda_": 0.5, "select": "none"}
    band = sparse.diags([1.0, 1.0], [1, 300], (units, units))
    yield "points, sparse graph, one λ", points, {"graph": band, "lambda_": 0.5, "select": "none"}
    yield "series", points[:, 0], {"graph": "chain"}

    counts = random.multinomial(100, (0.1 + 0.6 * np.eye(4))[group])
    long = pd.DataFrame({"town": np.repeat(names, 4), "cause": list("abcd") * units, "count": counts.ravel()})
    yield "counts, long", long, {"model": "multinomial", "unit": "town", "category": "cause", "count": "count"}

    dose = random.normal(size=10 * units)
    panel = pd.DataFrame({"id": np.repeat(names, 10), "dose": dose, "ward": random.choice(["a", "b"], 10 * units)})
    panel["y"] = 2 * np.repeat(group, 10) * dose + random.normal(size=10 * units)
    yield "panel", panel, {"model": "gaussian", "unit": "id", "response": "y", "varying": "dose", "shared": "ward"}


def timed(data: Any, options: dict[str, Any]) -> tuple[float, dict[str, float]]:
    start = time.perf_counter()
    result = pairfuse.fit(data, progress=False, **options)
    assert len(result.labels) > 0
    return time.perf_counter() - start, result.summary["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--units", type=int, default=100_000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    print(f"{'case':30}{'call, ms':>10}{'library':>10}{'excess':>8}" + "".join(f"{phase:>11}" for phase in PHASES))
    for name, data, options in cases(arguments.units):
        if not re.search(arguments.only, name):
            continue
        runs: list[tuple[float, dict[str, float]]] = []
        while sum(call for call, _ in runs) < SECONDS_PER_CASE:
            runs.append(timed(data, options | {"threads": arguments.threads}))
        call, seconds = min(runs, key=lambda run: run[0])
        library = sum(seconds[phase] for phase in PHASES)
        phases = "".join(f"{1000 * seconds[phase]:11.1f}" for phase in PHASES)
        print(f"{name:30}{1000 * call:10.1f}{1000 * library:10.1f}{call / library - 1:8.1%}{phases}", flush=True)


if __name__ == "__main__":
    main()
