"""How often default settings find the right number of groups among few units. Prints a Markdown table."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import program
from scipy import special


@dataclass(frozen=True)
class Design:
    """A unit's coefficients are a centre plus normal effects with the standard deviations `spread`."""

    model: str
    centres: list[list[float]]
    spread: list[float]
    rows: int = 8


DESIGNS = {
    "one group, random intercepts": Design("gaussian", [[0, 0.5]], [1.5, 0]),
    "one group, random intercepts and slopes": Design("gaussian", [[0, 0.5]], [1.5, 0.7]),
    "the same with two slopes": Design("gaussian", [[0, 0.5, -0.5]], [1.5, 0.7, 0.7]),
    "one group, `binomial`": Design("binomial", [[-0.5, 0.3]], [1.5, 0.5], rows=30),
    "one group, `poisson`": Design("poisson", [[1, 0.2]], [0.7, 0.3]),
    "one group, `multinomial`": Design("multinomial", [[0, 0.5, 1, 0]], [0.5] * 4, rows=200),
    "two slopes that differ by 1": Design("gaussian", [[0, 0], [0, 1]], [0, 0]),
    "the same with 30 rows": Design("gaussian", [[0, 0], [0, 1]], [0, 0], rows=30),
    "the same with 30 rows and random intercepts": Design("gaussian", [[0, 0], [0, 1]], [1, 0], rows=30),
    "three groups, 30 rows": Design("gaussian", [[0, 0], [0, 1], [3, -0.5]], [0, 0], rows=30),
    "two groups, `binomial`, 30 rows": Design("binomial", [[-2, 0.3], [1.5, -0.5]], [0, 0], rows=30),
}


def draw(design: Design, units: int, seed: int) -> tuple[pd.DataFrame, list[str]]:
    random = np.random.default_rng([seed, units])
    beta = random.normal(np.array(design.centres)[np.arange(units) % len(design.centres)], design.spread)
    if design.model == "multinomial":
        return pd.DataFrame(random.multinomial(design.rows, special.softmax(beta, axis=1))).add_prefix("y"), []
    unit = np.repeat(np.arange(units), design.rows)
    x = pd.DataFrame(random.uniform(0, 3, (unit.size, beta.shape[1] - 1))).add_prefix("x")
    eta = beta[unit, 0] + (x.to_numpy() * beta[unit, 1:]).sum(axis=1)
    responses = {
        "gaussian": lambda: random.normal(eta),
        "binomial": lambda: random.binomial(1, special.expit(eta)),
        "poisson": lambda: random.poisson(np.exp(eta)),
    }
    roles = ["--unit", "unit", "--response", "y", "--varying", ",".join(x.columns)]
    return x.assign(unit=unit, y=responses[design.model]()), roles


def is_right(design: Design, units: int, seed: int, out: Path) -> bool:
    table, roles = draw(design, units, seed)
    return bool(program.fit(table, out, "--model", design.model, *roles)["selected"]["clusters"] == len(design.centres))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, nargs="+", default=[10, 16, 25, 50])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    print("| design | " + " | ".join(f"{units} units" for units in arguments.units) + " |")
    print("|---|" + "---:|" * len(arguments.units))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        for name, design in DESIGNS.items():
            shares = (np.mean([is_right(design, units, seed, out) for seed in seeds]) for units in arguments.units)
            print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main()
