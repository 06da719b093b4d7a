"""Prints the error on held-out Sacramento houses, beside one regression and the mean of the nearest five."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

FEATURES = ["beds_z", "baths_z", "sq__ft_z"]
PLACE = ["latitude", "longitude"]


def fit(program: Path, table: pd.DataFrame, folder: Path, options: str) -> Path:
    table.to_csv(folder / "data.csv", index=False)
    command = [str(program), "fit", str(folder / "data.csv"), "--out", str(folder / "out"), "--force", "--quiet"]
    subprocess.run([*command, "--header", *options.split()], check=True)
    return folder / "out"


def houses(program: Path, data: Path, folder: Path, seed: int) -> None:
    table = pd.read_csv(data / "panels/sacramento.csv")
    options = f"--model gaussian --response price_z --varying {','.join(FEATURES)} --coordinates {','.join(PLACE)}"
    errors = []
    for known, held_out in KFold(5, shuffle=True, random_state=seed).split(table):
        train, test = table.iloc[known], table.iloc[held_out]
        result = fit(program, train, folder, options)
        test[FEATURES + PLACE].to_csv(folder / "new.csv", index=False)
        subprocess.run(
            [program, "predict", result, folder / "new.csv", "--out", folder / "predicted.csv", "--force"],
            check=True,
            capture_output=True,
        )
        guesses = [
            pd.read_csv(folder / "predicted.csv").fitted.to_numpy(),
            LinearRegression().fit(train[FEATURES], train.price_z).predict(test[FEATURES]),
            KNeighborsRegressor(5).fit(train[PLACE], train.price_z).predict(test[PLACE]),
        ]
        errors.append([np.mean((guess - test.price_z.to_numpy()) ** 2) for guess in guesses])
    print("| | pairfuse | one regression | neighbours' mean |\n|---|---|---|---|")
    print("| mean squared error", *(f"| {error:.3f}" for error in np.mean(errors, axis=0)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin/pairfuse")
    parser.add_argument("--seed", type=int, default=1000, help="of the folds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        houses(arguments.program, arguments.data, Path(folder), arguments.seed)


if __name__ == "__main__":
    main()
