"""Files as people, spreadsheets and other programs save them give the clean file's result."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

OWN = "--lambda 0 --select none --graph chain"
NAMES = ["Zürich", "Bern", "New York", "Oslo"]
VALUES = [[-1.5, 1200.25], [0.25, 3400.5], [2, 56000.75], [7.125, 980]]
CLEAN = "name,x,y\nZürich,-1.5,1200.25\nBern,0.25,3400.5\nNew York,2,56000.75\nOslo,7.125,980\n"
BODY = CLEAN.split("\n", 1)[1]
SPACED = CLEAN.replace("New York", '"New York"').replace(",", " ")


@pytest.fixture
def save(tmp_path):
    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@cases(
    {
        "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
        "tabs": CLEAN.replace(",", "\t"),
        "aligned by spaces": SPACED.replace(" -", "    -").replace("\n", " \n"),
        "spaces and decimal commas": SPACED.replace(".", ","),
        "thousands": CLEAN.replace("1200.25", '"1,200.25"').replace("56000.75", "56 000.75"),
        "percent": CLEAN.replace("-1.5", "-150%").replace("0.25,", "25 %,").replace("7.125", "712.5%"),
        "currency": CLEAN.replace("1200.25", '"$1,200.25"').replace("-1.5", "-$1.50").replace("980", "980 €"),
        "BOM": "\ufeff" + CLEAN,
        "bare CR": CLEAN.replace("\n", "\r"),
        "no last line end": CLEAN.rstrip(),
        "title": "Cities of 2024,,\nSource: a survey,May,\n,,\n" + CLEAN,
        "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
        "stray spaces": CLEAN.replace(",", " ,\u00a0"),
        "letter case": "NAME,X,Y\n" + BODY,
        "row names": ",name,x,y\n" + "".join(f"{k},{line}\n" for k, line in enumerate(BODY.splitlines())),
        "write.table": "name x y\n" + "".join(f'"{k}" {line}\n' for k, line in enumerate(SPACED.splitlines()[1:])),
        "comma after the header": "name,x,y,\n" + BODY,
        "comma after the rows": "name,x,y\n" + BODY.replace("\n", ",\n"),
        "header as a comment": "# " + SPACED,
    }
)
def test_table_layouts(fit, save, case):
    result = fit(save(case), "--unit name", OWN)
    assert result.dataset("units") == NAMES
    assert [term.lower() for term in result.dataset("terms")] == ["x", "y"]
    assert_allclose(result.fits[0].beta, VALUES, rtol=1e-12)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(("line_end", "encoding"), [("\r\n", "utf-8"), ("\r\n", "utf-16"), ("\n", "cp1252")])
def test_ranks_split_a_file_anywhere(fit, save, ranks, line_end, encoding):
    # Most bytes are within quotes, in lines that look like rows, so that is where a rank's share begins.
    names = [f"é{k}" + '\nfake,"1"' * 9 for k in range(20)]
    values = np.random.default_rng(1).normal(size=20).round(3)
    rows = ['"{}",{}'.format(name.replace('"', '""'), value) for name, value in zip(names, values, strict=True)]
    data = save(line_end.join(["name,x", *rows, ""]), encoding=encoding)
    result = fit(data, "--unit name --encoding", encoding, OWN, ranks=ranks)
    assert result.dataset("units") == names
    assert_allclose(result.fits[0].beta[:, 0], values, rtol=1e-12)


@cases(
    {
        "no header": ("1.5,.25\n2,3\n", "", ["V1", "V2"], [[1.5, 0.25], [2, 3]]),
        "numbers as names": ("id,1,2,3\nT,5,8,2\nI,7,9,3\n", "", ["1", "2", "3"], [[5, 8, 2], [7, 9, 3]]),
        "one column of decimal commas": ("x\n1,5\n2,25\n", "", ["x"], [[1.5], [2.25]]),
        "a column called #": ("#,x\n1,5\n2,7\n", "", ["#", "x"], [[1, 5], [2, 7]]),
        "--decimal comma": ("a;b\n1.234;2\n5;6\n", "--decimal comma", ["a", "b"], [[1234, 2], [5, 6]]),
        "--no-header": ("Site 1,1\nSite 2,2\n", "--no-header", ["V2"], [[1], [2]]),
        "a unit called Total": ("id,x\nBP,1\nShell,2\nTotal,7\n", "", ["x"], [[1], [2], [7]]),
    }
)
def test_headers_and_marks(fit, save, case):
    text, options, terms, values = case
    result = fit(save(text), OWN, options)
    assert result.dataset("terms") == terms
    assert_allclose(result.fits[0].beta, values, rtol=1e-12)


def test_a_first_row_without_numbers_is_no_header(fit, save):
    result = fit(save("id,x\na,NA\nb,2\nc,4\n"), OWN)
    assert result.dataset("terms") == ["x"]
    assert result.summary["units"] == 3


def test_means_use_the_cells_that_are_there(fit, save):
    data = save("id,x,y\na,1,NA\na,3,4\na,,6\nb,NaN,1\nb,5,.\n")
    assert_allclose(fit(data, "--unit id", OWN).fits[0].beta, [[2, 5], [5, 1]])


def test_long_counts_keep_ids_and_add_up(fit, save):
    data = save('town,cause,n\n0101,b,"1,000"\n0101,a,500\n0101,b,1000\n101,a,30\n101,b,10\n')
    result = fit(data, "--model multinomial --unit town --category cause --count n --reference a", OWN)
    assert result.dataset("units") == ["0101", "101"]
    assert_allclose(result.fits[0].beta[:, 0], np.log([4, 1 / 3]), atol=1e-4)


@pytest.mark.parametrize(("yes", "no"), [("yes", "No"), ("Y", "N"), ("TRUE", "FALSE")])
def test_yes_and_no_with_missing_rows(fit, save, yes, no):
    data = save("id,y\n" + "".join(f"a,{y}\n" for y in [yes, yes, "NA", yes, no, "."]))
    result = fit(data, "--model binomial --unit id --response y", OWN)
    assert_allclose(result.fits[0].beta, [[np.log(3)]], atol=1e-4)
    assert "Dropped 2 row" in result.stdout + result.stderr


def test_text_covariates_become_dummies(fit, save):
    data = save("id,site,y\na,south,5\na,east,1\na,north,3\na,east,1\n")
    result = fit(data, "--model gaussian --unit id --response y --varying site", OWN)
    assert result.dataset("terms") == ["intercept", "site=north", "site=south"]
    assert_allclose(result.fits[0].beta, [[1, 2, 4]], atol=1e-5)


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%dT%H:%M:%S.000Z", "%F %T+01:00"]
)
def test_dates_space_an_ar1_series(fit, style):
    days = np.array([3, 0, 1, 7, 4])
    y = np.array([1, 5, 2, 9, 4])
    dates = (pd.Timestamp("2024-02-27") + pd.to_timedelta(days, unit="D")).strftime(style)
    options = "--model gaussian --unit id --time date --response y --correlation ar1 --correlation-value 0.6"
    result = fit(pd.DataFrame({"id": "a", "date": dates, "y": y}), options, OWN)
    weights = np.linalg.solve(0.6 ** np.abs(days[:, None] - days), np.ones(5))
    assert_allclose(result.fits[0].beta, [[weights @ y / weights.sum()]], atol=1e-5)


PLAIN = {(0, 1): 1, (1, 2): 1}
WEIGHTED = {(0, 1): 0.5, (1, 2): 1}
EDGE_LISTS = {
    "write.csv": ('"","from","to","weight"\n"1",1,2,0.5\n"2",2,1e+05,1\n', WEIGHTED),
    "write.table": ('"V1" "V2"\n"1" 1 2\n"2" 2 1e+05\n', PLAIN),
    "write.csv2": ('"";"from";"to";"w"\n"1";1;2;0,5\n"2";2;100000;1\n', WEIGHTED),
    "write_edgelist": ("1 2 {}\n2 100000 {}\n", PLAIN),
    "write_edgelist, some weights": ("1 2 {'weight': 0.5}\n2 100000 {}\n", WEIGHTED),
    "write_edgelist, attributes": (
        "1 2 {'kind': 'a road', 'weight': np.float64(0.5)}\n2 100000 {'weight': 1, 'kind': 'rail'}\n",
        WEIGHTED,
    ),
    "write_edgelist, commas": ("1,2,{'weight': 0.5, 'lanes': 2}\n2,100000,{}\n", WEIGHTED),
    "write_weighted_edgelist": ("1 2 0.5\n2 100000 1.0\n", WEIGHTED),
    "SNAP": ("# Graph: a.txt\n# Roads, 2002\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t100000\n", PLAIN),
    "savetxt": ("1.000e+00 2.000e+00\n2.000e+00 1.000e+05\n", PLAIN),
    "named columns": ("weight,target,source\n0.5,2.0,1.0\n1,100000.0,2.0\n", WEIGHTED),
    "repeats and loops": ("1,2\n2,1\n1,2\n2,2\n100000,2\n", PLAIN),
    "no edges": ("from,to\n", {}),
}


def edges_of(result):
    ends, weights = result.dataset("graph/edges"), result.dataset("graph/weights")
    return {tuple(sorted(pair)): weight for pair, weight in zip(ends.tolist(), weights, strict=True)}


@pytest.mark.parametrize(
    ("kind", "ranks"), [*((kind, 1) for kind in EDGE_LISTS), ("write.csv", 3), ("write_edgelist, attributes", 3)]
)
def test_edge_lists(fit, save, kind, ranks):
    text, expected = EDGE_LISTS[kind]
    data = save("id,x\n1,1\n2,2\n100000,9\n")
    result = fit(data, "--unit id --lambda 0 --select none --graph", save(text, "edges.txt"), ranks=ranks)
    assert edges_of(result) == expected


def test_dropped_edges_are_counted(fit, save):
    edges = save("a b\nb b\nb z\n", "edges.txt")
    result = fit(save("id,x\na,1\nb,2\n"), "--unit id --lambda 0 --select none --drop-unknown-edges --graph", edges)
    assert edges_of(result) == {(0, 1): 1}
    assert "Dropped 1 edge" in result.stdout + result.stderr
    assert "Dropped 1 self-loop" in result.stdout + result.stderr


@pytest.mark.parametrize(("kind", "ranks"), [("u1", 1), (">i2", 1), ("u8", 1), ("f2", 1), ("f4", 3), (">f8", 1)])
def test_hdf5_of_any_numeric_type(fit, tmp_path, kind, ranks):
    y = np.random.default_rng(2).integers(0, 100, size=(6, 2))
    datasets = {"y": y, "unit": [7, 3, 5, 7, 3, 5], "edges": [[7, 3], [3, 5]], "weights": [2, 1]}
    with h5py.File(tmp_path / "data.h5", "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=np.array(values, dtype=kind), compression="gzip", shuffle=True)
    result = fit(tmp_path / "data.h5", "--lambda 0 --select none", ranks=ranks)
    assert result.dataset("units") == ["7", "3", "5"]
    assert_allclose(result.fits[0].beta, (y[:3] + y[3:]) / 2)
    assert edges_of(result) == {(0, 1): 2, (1, 2): 1}


@cases(
    {
        "TOML": 'unit = "name"\ncolumns = ["y #2", "x"]  # two\nlambda = [\n  0, # none\n  0.5,\n]\ngraph = "knn:1"\n',
        "INI": "\ufeff[fit]\r\n; notes\r\nUnit =\u00a0name\r\ncolumns='y #2',x\r\nlambda = 0, 0.5 ; two\r\ngraph=x\r\n",
    }
)
def test_config_files(fit, save, case):
    data = save("name,x,y #2\n" + BODY)
    result = fit(data, "--select none --graph complete --config", save(case, "options.txt"))
    assert result.dataset("terms") == ["y #2", "x"]
    assert result.dataset("units") == NAMES
    assert_array_equal([one.strength for one in result.fits], [0, 0.5])
    assert result.summary["edges"] == 6


REAL_FILES = {
    "points/wine.csv": (178, 14),
    "points/letter-recognition.data": (20000, 16),
    "counts/2016_US_County_Level_Presidential_Results.csv": (3141, 8),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_as_published(fit, shared_data, name):
    assert fit(shared_data / name, OWN).fits[0].beta.shape == REAL_FILES[name]
