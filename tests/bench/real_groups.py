"""Scores fits of real regressions beside what is known of them, and prints a Markdown table for each part.

houses: the error on held-out Sacramento houses, beside one regression and the mean of the nearest five.
placebo: how often a treatment that a coin assigns to the patients of two real trials is significant at 5%, beside
    statsmodels' estimating equations for one group.
democracy: the residual sum of squares with K groups of countries, beside that of Bonhomme and Manresa (2015).
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import program
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

FEATURES = ["beds_z", "baths_z", "sq__ft_z"]
PLACE = ["latitude", "longitude"]
TOSSES = 200
PUBLISHED_SQUARES = {2: 19.847, 3: 16.599, 4: 14.319}


def houses(data: Path, out: Path, seed: int) -> None:
    table = pd.read_csv(data / "panels/sacramento.csv")
    options = f"--model gaussian --response price_z --varying {','.join(FEATURES)} --coordinates {','.join(PLACE)}"
    new, predicted = out.with_name("new.csv"), out.with_name("predicted.csv")
    errors = []
    for known, held_out in KFold(5, shuffle=True, random_state=seed).split(table):
        train, test = table.iloc[known], table.iloc[held_out]
        program.fit(train, out, *options.split())
        test[FEATURES + PLACE].to_csv(new, index=False)
        program.run(program.PROGRAM, "predict", out, new, "--out", predicted, "--force")
        guesses = [
            pd.read_csv(predicted).fitted.to_numpy(),
            LinearRegression().fit(train[FEATURES], train.price_z).predict(test[FEATURES]),
            KNeighborsRegressor(5).fit(train[PLACE], train.price_z).predict(test[PLACE]),
        ]
        errors.append([np.mean((guess - test.price_z.to_numpy()) ** 2) for guess in guesses])
    print("| | pairfuse | one regression | neighbours' mean |\n|---|---|---|---|")
    print("| mean squared error", *(f"| {error:.3f}" for error in np.mean(errors, axis=0)), "|")


def placebo(data: Path, out: Path, seed: int) -> None:
    lungs, nails = (pd.read_csv(data / f"binary/{name}.csv") for name in ("respiratory", "toenail"))
    trials = {
        "respiratory": {"id": lungs.groupby(["center", "id"]).ngroup(), "t": lungs.visit, "y": lungs.outcome},
        "toenail": {"id": nails.groupby("patientID").ngroup(), "t": nails.time, "y": nails.outcome.str[0] == "m"},
    }
    options = "--model binomial --unit id --time t --response y --varying t --shared coin".split()
    random = np.random.default_rng(seed)
    print("| trial | pairfuse | estimating equations |\n|---|---|---|")
    for name, columns in trials.items():
        visits = pd.DataFrame(columns).astype({"y": int})
        p_values = []
        for _ in range(TOSSES):
            visits["coin"] = random.integers(2, size=visits.id.max() + 1)[visits.id]
            program.fit(visits, out, *options)
            peer = sm.GEE.from_formula("y ~ t + coin", "id", visits, family=sm.families.Binomial()).fit()
            p_values.append([pd.read_csv(out / "shared.csv").p_value[0], peer.pvalues["coin"]])
        # A missing p-value counts as significant.
        print(f"| {name}", *(f"| {1 - share:.1%}" for share in np.mean(np.array(p_values) >= 0.05, axis=0)), "|")


def democracy(data: Path, out: Path, seed: int) -> None:
    table = pd.read_csv(data / "panels/democracy.csv")
    options = "--model gaussian --unit code --response dem --shared lag_dem,lag_income --varying factor(year)".split()
    print("| groups | pairfuse | published |\n|---|---|---|")
    for count, published in PUBLISHED_SQUARES.items():
        program.fit(table, out, *options, "--select", "bic", "--clusters", count, "--seed", seed)
        grouped = table.merge(pd.read_csv(out / "units.csv")[["unit", "cluster"]], left_on="code", right_on="unit")
        squares = sm.OLS.from_formula("dem ~ 0 + lag_dem + lag_income + C(cluster):C(year)", grouped).fit().ssr
        print(f"| {count} | {squares:.3f} | {published} |")


def main() -> None:
    parts = {part.__name__: part for part in (houses, placebo, democracy)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--seed", type=int, default=1000, help="of the folds, the coins and the search")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](arguments.data, Path(folder) / "out", arguments.seed)


if __name__ == "__main__":
    main()
