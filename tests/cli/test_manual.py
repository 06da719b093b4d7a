"""The manual's commands, run as they are written. tests/python and tests/r run its other languages."""

import os
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import MPI_ENVIRONMENT, PROGRAM, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = [page for page in PAGES if page.name.startswith("guide-")]


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run_in(folder, *command):
    crowded = {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    environment = os.environ | MPI_ENVIRONMENT | crowded | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def follow(page, folder):
    """Runs the page's `sh` blocks. A `text` block after one is part of what it prints, but for the spacing."""
    printed = None
    for language, text in blocks(page):
        if language == "text" and printed is not None:
            assert " ".join(text.split()) in " ".join(printed.split())
        # The build is what these tests were started after.
        command = re.sub(r"^scripts/build\.sh.*", "", text)
        printed = run_in(folder, "bash", "-euc", command) if language == "sh" else None
    return sorted(report.parent.name for report in folder.glob("*/report.html"))


@pytest.fixture
def examples(tmp_path):
    """A folder with the tables that the guides read."""
    run_in(tmp_path, sys.executable, ROOT / "docs" / "example_data.py")
    return tmp_path


def test_the_readme_turns_files_into_reports(make_panel, tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "bin").symlink_to(PROGRAM.parent)
    random = np.random.default_rng(1)
    pd.DataFrame(random.normal(size=(40, 2)), columns=["length", "width"]).to_csv(tmp_path / "my.csv", index=False)
    deaths = pd.MultiIndex.from_product([range(30), [2011, 2012], list("abc")], names=["town", "year", "cause"])
    pd.DataFrame({"count": random.poisson(20, len(deaths))}, index=deaths).to_csv(tmp_path / "deaths.csv")
    visits = make_panel("binomial", rows=20).rename(columns={"unit": "id", "time": "week", "y": "sick", "x": "dose"})
    visits.assign(age=30 + visits.id % 7, sex=np.where(visits.id % 3, "f", "m")).to_csv(tmp_path / "visits.csv")
    assert follow("README.md", tmp_path) == ["patients", "result", "towns"]


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_prints_what_it_shows_and_writes_the_files_that_it_names(examples, page):
    assert follow(page, examples)
    for name in re.findall(r"`([\w/]+\.(?:csv|html))`", page.read_text(encoding="utf-8")):
        assert (examples / name).is_file()


@pytest.mark.parametrize(
    ("language", "command", "last_line"),
    [
        ("python", [sys.executable, "-c"], "print(units.unit[7], *beta[7])"),
        ("r", ["Rscript", "-e"], "cat(units$unit[8], beta[8, ])"),
    ],
)
def test_the_guide_to_counts_gives_results_that_load(examples, language, command, last_line):
    if not shutil.which(command[0]) or (
        language == "r" and run_in(examples, *command, "cat(requireNamespace('rhdf5'))") != "TRUE"
    ):
        pytest.skip("R with rhdf5 is not installed")
    assert follow("docs/guide-counts.md", examples) == ["long", "towns"]
    (examples / "load").write_text(dict(blocks("docs/files.md"))[language] + last_line)
    name, *beta = run_in(examples, command[0], "load").split()
    with h5py.File(examples / "towns" / "result.h5") as file:
        expected = file["fits/10/coefficients"][file["fits/10/labels"][7]]
    assert name == "t7" and list(map(float, beta)) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, path
