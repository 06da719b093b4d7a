"""The Python lines of the manual's guides, beside the program's. `--out NAME` pairs with the variable NAME."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from conftest import PROGRAM, ROOT

# The package does not link igraph.
ONLY_IN_THE_PROGRAM = {"communities"}


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("guide-*.md")), ids=lambda page: page.stem)
def test_a_guide_prints_what_it_shows_and_agrees_with_the_program(
    page: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(PROGRAM.parent), prepend=os.pathsep)
    subprocess.run([sys.executable, ROOT / "docs" / "example_data.py"], check=True)
    manual = page.read_text(encoding="utf-8")
    names: dict[str, Any] = {}
    printed = None
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```$", manual, re.MULTILINE | re.DOTALL):
        if language == "sh":
            subprocess.run(["bash", "-euc", text], check=True, timeout=300)
        elif language == "python":
            exec(text, names)
        elif language == "text" and printed is not None:
            assert text.split() == printed.split()
        printed = capsys.readouterr().out if language == "python" else None
    plt.close("all")

    outputs = [Path(name) for name in re.findall(r"--out ([\w.]+)", manual) if name not in ONLY_IN_THE_PROGRAM]
    assert outputs
    for output in outputs:
        found = names[output.stem].units if output.is_dir() else names[output.stem]
        expected = pd.read_csv(output / "units.csv" if output.is_dir() else output)
        assert list(found.columns) == list(expected.columns)
        numbers = expected.select_dtypes("number").columns.drop("flags", errors="ignore")
        np.testing.assert_allclose(found[numbers], expected[numbers], rtol=1e-9, atol=1e-12, err_msg=str(output))
