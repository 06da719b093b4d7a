"""Small data with known groups, and the program to compare with. PAIRFUSE names it; the default is build/bin's."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairfuse

os.environ["MPLBACKEND"] = "agg"
ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PAIRFUSE", ROOT / "build" / "bin" / "pairfuse"))


@pytest.fixture
def program() -> Callable[..., None]:
    def run(*words: object) -> None:
        done = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="session")
def points() -> pd.DataFrame:
    """Three clouds of 40, in that order."""
    centres = np.repeat([[0, 0], [8, 0], [0, 8]], 40, axis=0)
    return pd.DataFrame(centres + np.random.default_rng(1).normal(size=(120, 2)), columns=["width", "height"])


@pytest.fixture(scope="session")
def visits() -> pd.DataFrame:
    """Binary outcomes of 60 people over 30 weeks. The dose helps the first 30, and harms the others."""
    random = np.random.default_rng(2)
    person = np.repeat(np.arange(60), 30)
    dose = random.normal(size=len(person)).round(3)
    ward = random.choice(["north", "south", "west"], len(person))
    odds = np.exp(np.where(person < 30, -2, 2) * dose + 0.5 * (ward == "south"))
    sick = random.random(len(person)) < odds / (1 + odds)
    week = np.tile(np.arange(30), 60)
    return pd.DataFrame({"id": 100 + person, "week": week, "dose": dose, "ward": ward, "sick": sick})


@pytest.fixture(scope="session")
def deaths() -> pd.DataFrame:
    """A long table of counts in 40 towns, whose names begin with a zero."""
    random = np.random.default_rng(3)
    shares = np.repeat([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]], 20, axis=0)
    counts = random.multinomial(300, shares)
    towns = [f"0{town}" for town in range(100, 140)]
    return pd.DataFrame({"town": np.repeat(towns, 3), "cause": ["heart", "=lung", "é"] * 40, "count": counts.ravel()})


@pytest.fixture(scope="session")
def clouds(points: pd.DataFrame) -> pairfuse.Result:
    return pairfuse.fit(points)


@pytest.fixture(scope="session")
def patients(visits: pd.DataFrame) -> pairfuse.Result:
    return pairfuse.fit(
        visits, model="binomial", unit="id", time="week", response="sick", varying="dose", shared="ward"
    )
