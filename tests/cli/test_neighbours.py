"""Neighbours in GAL, GWT and Matrix Market files, and weights that differ by direction."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

SOLVE = "--lambda 0 --select none --graph"
AREAS = pd.DataFrame({"name": list("dcba"), "POLY": [30, 10, 20, 40], "v": [1.5, 2, 4, 8]})
PATH = {(0, 1): 1, (1, 2): 1}
BANNER = "%%MatrixMarket matrix coordinate real general\n"

on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])


@pytest.fixture
def fit_on(fit, tmp_path):
    def run_fit(name, text, options="", **keywords):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return fit(AREAS, options, SOLVE, tmp_path / name, **keywords)

    return run_fit


def edges_of(result):
    return dict(zip(map(tuple, result.dataset("graph/edges").tolist()), result.dataset("graph/weights"), strict=True))


GOOD = {
    "by name": ("w.gal", "4\nc 2\nd b\nd 1\nc\na 0\n\nb 1\nc\n", "--unit name"),
    "from 0": ("w.gal", "4\r\n0 1\r\n1\r\n1 2\r\n0 2\r\n2 1\r\n1\r\n3 0\r\n", "--unit name"),
    "from 1": ("W.GAL", "4\n1 1\n2\n2 2\n1 3\n3 1\n2\n4 0\n\n", ""),
    "by the header's column": ("w.gal", "0 4 my map POLY\n10 2\n30 20\n20 1\n10\n30 1\n10\n40 0\n\n", "--unit name"),
    "that column, without --unit": ("w.gwt", "0 4 map.shp POLY\n30 10 812.5\n10 30 812.5\n10 20 3\n", ""),
    "a column that the data lack": ("w.gwt", "0 4 Unknown Unknown\n1 2 7\n2 3 9\n", "--unit name"),
    "no header": ("w.gwt", "0 1 1\n1 2 1\n", ""),
    "distances in a list of edges": ("e.csv", "Distance,from,to\n812.5,d,c\n3,c,b\n", "--unit name"),
    "distances with their unit": ("e.csv", "a1,a2,road_km\nd,c,812.5\nc,b,3\n", "--unit name"),
    "pattern": ("w.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n% A path\n4 4 2\n2 1\n3 2\n", ""),
    "a stored zero": ("w.mtx.gz", gzip.compress(f"{BANNER}4 4 3\n1 2 1\n2 3 1\n3 4 0\n".encode()), "--unit POLY"),
}


@on_1_and_3_ranks
@pytest.mark.parametrize("kind", GOOD)
def test_a_path_and_an_island(fit_on, kind, ranks):
    result = fit_on(*GOOD[kind], ranks=ranks)
    assert edges_of(result) == PATH
    assert ("POLY" in result.dataset("terms")) == ("POLY" not in str(GOOD[kind]))


@on_1_and_3_ranks
@pytest.mark.parametrize("form", [sparse.coo_matrix, np.asarray])
@pytest.mark.parametrize("symmetric", [False, True])
def test_what_scipy_writes(fit, tmp_path, form, symmetric, ranks):
    random = np.random.default_rng(1)
    joined = np.triu(random.uniform(size=(9, 9)) < 0.4, 1)
    weights = (joined | joined.T) * random.uniform(1, 2, (9, 9))
    mean = (weights + weights.T) / 2
    io.mmwrite(tmp_path / "w.mtx", form(mean if symmetric else weights))
    result = fit(pd.DataFrame({"v": random.normal(size=9)}), SOLVE, tmp_path / "w.mtx", ranks=ranks)
    assert edges_of(result) == pytest.approx({pair: mean[pair] for pair in zip(*np.nonzero(joined), strict=True)})
    assert ("averaged" in result.stdout) != symmetric


@on_1_and_3_ranks
def test_row_standardised_weights_are_averaged(fit, fit_on, tmp_path, ranks):
    ends, weights = [[0, 1], [1, 0], [1, 2], [2, 1], [3, 2]], [1, 0.5, 0.5, 0.25, 2]
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update({"y": AREAS.v, "edges": ends, "weights": weights})
    text = "".join(f"{a} {b} {weight}\n" for (a, b), weight in zip(ends, weights, strict=True))
    for result in (
        fit_on("e.txt", text, ranks=ranks),
        fit(tmp_path / "data.h5", "--lambda 0 --select none", ranks=ranks),
    ):
        assert edges_of(result) == {(0, 1): 0.75, (1, 2): 0.375, (2, 3): 2}
        assert "2 edge(s) have another weight in each direction" in result.stdout


BAD = {
    "no header": ("w.gal", "1 1\n2\n", "", "line 1: a GAL file begins with the number of areas"),
    "cut short": ("w.gal", "4\n1 1\n2\n2 1\n", "", "ends after 1 of its 4 areas"),
    "miscounted": ("w.gal", "4\n1 2\n2\n2 1\n1\n", "", "line 3: area '1' should have 2 neighbour(s)"),
    "a stray name": ("w.gal", "2\na 1\nb\nb 1\nz\n", "--unit name", "line 5: unit 'z' is not in the data"),
    "other areas": ("w.gwt", "5\n1 2 1\n", "", "its ids number 5 units in order, but the data have 4"),
    "ids of another column": ("w.gwt", "4\n10 20 1\n", "", "line 2: '10' is no number from 1 to 4"),
    "not square": ("w.mtx", BANNER + "4 3 0\n", "", "this one is 4 by 3"),
    "too few entries": ("w.mtx", BANNER + "4 4 2\n1 2 1\n", "", "has 1 entries, but its header promises 2"),
    "a Laplacian": ("w.mtx", BANNER + "4 4 1\n1 2 -1\n", "", "line 3, column 3: a weight cannot be negative"),
    "from 0": ("w.mtx", BANNER + "4 4 1\n0 1 1\n", "", "line 3: '0' is no number from 1 to 4"),
    "complex": ("w.mtx", BANNER.replace("real", "complex") + "4 4 0\n", "", "cannot be 'complex'"),
    "no bytes": ("e.csv", "", "", "e.csv: the file is empty"),
}


@pytest.mark.parametrize(("kind", "ranks"), [*((kind, 1) for kind in BAD), ("a stray name", 3), ("from 0", 3)])
def test_bad_neighbours(fit_on, kind, ranks):
    *arguments, message = BAD[kind]
    assert fit_on(*arguments, ranks=ranks, status=2).stderr.count(message) == 1


@pytest.mark.parametrize("unit", ["", "--unit State"])
def test_a_real_gal_file(fit, shared_data, unit):
    lines = [line.split() for line in (shared_data / "maps/mexico.gal").read_text().splitlines()[1:]]
    pairs = zip(lines[::2], lines[1::2], strict=True)
    expected = {tuple(sorted([int(head[0]), int(other)])): 1 for head, others in pairs for other in others}
    assert edges_of(fit(shared_data / "maps/mexico.csv", unit, SOLVE, shared_data / "maps/mexico.gal")) == expected


@pytest.mark.parametrize("unit", ["", "--unit STATION"])
def test_a_real_gwt_file(fit, shared_data, unit):
    result = fit(shared_data / "maps/baltim_attr.csv", unit, SOLVE, shared_data / "maps/baltim_k4.gwt")
    pairs = np.loadtxt(shared_data / "maps/baltim_k4.gwt", skiprows=1, usecols=[0, 1], dtype=int)
    assert edges_of(result) == dict.fromkeys(map(tuple, np.sort(pairs - 1).tolist()), 1)
    assert "STATION" not in result.dataset("terms")
