"""Default fits beside flexmix's mixtures of regressions, on simulated panels. Prints a Markdown table.

It needs Rscript with the package flexmix (Debian: r-cran-flexmix).
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import program
from scipy.optimize import linear_sum_assignment
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

PEER = Path(__file__).with_suffix(".R")
MOST_ARI_SHORTFALL = 0.02
MOST_WIDTH_RATIO = 1.2


@dataclass(frozen=True)
class Design:
    """Each unit has 4 to 8 rows, with x uniform on (0, 3). A line is a group's intercept and slope."""

    model: str
    lines: Sequence[tuple[float, float]]
    units: int = 200
    shares: Sequence[float] | None = None
    noise: Sequence[float] = (1,)
    unit_spread: float = 0
    tail_freedom: float = np.inf
    count_size: float = np.inf

    @property
    def is_flexmix_true(self) -> bool:
        return self.unit_spread == 0 and self.tail_freedom == self.count_size == np.inf

    def draw(self, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        random = np.random.default_rng(seed)
        truth = random.choice(len(self.lines), self.units, p=self.shares)
        unit = np.repeat(np.arange(self.units), random.integers(4, 9, self.units))
        x = random.uniform(0, 3, unit.size)
        intercept, slope = np.array(self.lines)[truth[unit]].T
        eta = intercept + slope * x + random.normal(0, self.unit_spread, self.units)[unit]
        if self.model == "binomial":
            y = random.binomial(1, expit(eta))
        elif self.model == "poisson":
            size = self.count_size
            y = random.poisson(np.exp(eta) * (random.gamma(size, 1 / size, x.size) if size < np.inf else 1))
        else:
            freedom = self.tail_freedom
            shocks = random.standard_t(freedom, x.size) if freedom < np.inf else random.normal(size=x.size)
            y = eta + np.resize(self.noise, len(self.lines))[truth[unit]] * np.sqrt(1 - 2 / freedom) * shocks
        return pd.DataFrame({"id": unit, "x": x, "y": y}), truth


THREE = [(0, 0), (0, 1), (3, -0.5)]
DESIGNS = {
    "gaussian, three groups": Design("gaussian", THREE),
    "gaussian, two that overlap": Design("gaussian", [(0, 0), (0.5, 0.5)], 300),
    "gaussian, 75, 17 and 8%": Design("gaussian", THREE, shares=[0.75, 0.17, 0.08]),
    "gaussian, a variance per group": Design("gaussian", THREE, noise=(0.5, 1, 1.5)),
    "binomial, two groups": Design("binomial", [(-2, 0.4), (1.5, -0.4)], 300),
    "binomial, opposite slopes": Design("binomial", [(-2, 1.3), (2, -1.3)], 300),
    "poisson, two groups": Design("poisson", [(0.5, 0.3), (1, -0.4)]),
    "poisson, three groups": Design("poisson", [(0, 0), (0.5, 0.5), (2, -0.5)]),
    "gaussian, unit levels": Design("gaussian", THREE, noise=(0.5,), unit_spread=1),
    "gaussian, heavy tails": Design("gaussian", THREE, tail_freedom=3),
    "poisson, overdispersed": Design("poisson", [(1, 0.4), (1, -0.4)], count_size=2),
}


def fit_ours(design: Design, data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    out = data.with_suffix("")
    roles = ["--unit", "id", "--response", "y", "--varying", "x"]
    program.fit(data, out, "--model", design.model, *roles)
    return pd.read_csv(out / "units.csv"), pd.read_csv(out / "clusters.csv")


def fit_flexmix(design: Design, data: Path, stem: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    units, clusters = stem.with_suffix(".units"), stem.with_suffix(".clusters")
    if not clusters.exists():
        program.run("Rscript", PEER, data, design.model, len(design.lines), units, clusters)
    return pd.read_csv(units), pd.read_csv(clusters)


def score(design: Design, truth: np.ndarray, units: pd.DataFrame, clusters: pd.DataFrame) -> dict[str, float]:
    """Intervals are judged only where the number of groups is right."""
    right = units.cluster.nunique() == clusters.cluster.nunique() == len(design.lines)
    scores = {"right": right, "ari": adjusted_rand_score(truth, units.cluster), "coverage": np.nan, "width": np.nan}
    if right:
        group_of = linear_sum_assignment(pd.crosstab(units.cluster, truth), maximize=True)[1]
        wanted = np.array(design.lines)[group_of].ravel()
        scores["coverage"] = np.mean((clusters.lower <= wanted) & (wanted <= clusters.upper))
        scores["width"] = np.median(clusters.upper - clusters.lower)
    return scores


def compare(name: str, seeds: range, kept: Path | None) -> tuple[pd.Series, pd.Series]:
    design = DESIGNS[name]
    ours, theirs = [], []
    for seed in seeds:
        table, truth = design.draw(seed)
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder) / "panel.csv"
            table.to_csv(data, index=False)
            ours.append(score(design, truth, *fit_ours(design, data)))
            theirs.append(score(design, truth, *fit_flexmix(design, data, (kept or Path(folder)) / f"{name} {seed}")))
    summary = {"right": "mean", "ari": "mean", "coverage": "mean", "width": "median"}
    return pd.DataFrame(ours).agg(summary), pd.DataFrame(theirs).agg(summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps flexmix's fits, which are slow, for the next run"
    )
    arguments = parser.parse_args()
    print("| design | flexmix's model is true | right number | ARI | coverage | median width |")
    print("|---|---|---|---|---|---|")
    formats = {"right": ".0%", "ari": ".3f", "coverage": ".0%", "width": ".2f"}
    short = []
    for name in arguments.designs:
        design = DESIGNS[name]
        ours, theirs = compare(name, range(arguments.runs), arguments.keep)
        cells = [
            " / ".join("none" if np.isnan(side[column]) else format(side[column], form) for side in (ours, theirs))
            for column, form in formats.items()
        ]
        print("|", " | ".join([name, "yes" if design.is_flexmix_true else "no", *cells]), "|", flush=True)
        is_as_good = ours.ari >= theirs.ari - MOST_ARI_SHORTFALL and ours.width <= MOST_WIDTH_RATIO * theirs.width
        if design.is_flexmix_true and not is_as_good:
            short.append(name)
    if short:
        sys.exit(f"Short of flexmix: {'; '.join(short)}")


if __name__ == "__main__":
    main()
