"""Files as people, spreadsheets and other programs save them give the clean file's result."""

import csv
import gzip
import io
import json
import re
import unicodedata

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
        "accents as marks of their own": unicodedata.normalize("NFD", CLEAN),
        "header as a comment": "# " + SPACED,
        "a no-break space in an id": CLEAN.replace("New York", "New\u00a0York"),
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


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(("delimiter", "line_end"), [(",", "\r\n"), (";", "\r"), ("\t", "\n"), (" ", "\n")])
def test_what_pythons_csv_module_writes(fit, save, delimiter, line_end, ranks):
    # Long enough to be read in several pieces, which end anywhere in a record.
    random = np.random.default_rng(6)
    names = [f"{''.join(letters)}{k}" for k, letters in enumerate(random.choice(list('"é,;x'), size=(9000, 6)))]
    values = random.normal(size=len(names)) * 10.0 ** random.integers(-8, 8, size=len(names))
    values[::2] = values[::2].round(4)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("name", "x"), *zip(names, values.tolist(), strict=True)])
    result = fit(save(text.getvalue()), "--unit name", OWN, ranks=ranks)
    assert result.dataset("units") == names
    assert_allclose(result.fits[0].beta[:, 0], values, rtol=1e-12, atol=1e-9)


@cases(
    {
        "no header": ("1.5,.25\n2,3\n", "", ["V1", "V2"], [[1.5, 0.25], [2, 3]]),
        "numbers as names": ("id,1,2,3\nT,5,8,2\nI,7,9,3\n", "", ["1", "2", "3"], [[5, 8, 2], [7, 9, 3]]),
        "one column of decimal commas": ("x\n1,5\n2,25\n", "", ["x"], [[1.5], [2.25]]),
        "a column called #": ("#,x\n1,5\n2,7\n", "", ["#", "x"], [[1, 5], [2, 7]]),
        "--decimal comma": ("a;b\n1.234;2\n5;6\n", "--decimal comma", ["a", "b"], [[1234, 2], [5, 6]]),
        "--no-header": ("Site 1,1\nSite 2,2\n", "--no-header", ["V2"], [[1], [2]]),
        "no header, and a comma after the rows": ("1.5,2,\n3,4,\n", "", ["V1", "V2"], [[1.5, 2], [3, 4]]),
        "letter case beyond ASCII": ("ANNÉE,x\n1,2\n3,4\n", "--columns anne\u0301e", ["ANNÉE"], [[1], [3]]),
        "the mark of another column": ("a;b\n1.234;0.5\n5;6\n", "--coordinates a", ["b"], [[0.5], [6]]),
        "a unit called Total": ("id,x\nBP,1\nShell,2\nTotal,7\n", "", ["x"], [[1], [2], [7]]),
    }
)
def test_headers_and_marks(fit, save, case):
    text, options, terms, values = case
    result = fit(save(text), OWN, options)
    assert result.dataset("terms") == terms
    assert_allclose(result.fits[0].beta, values, rtol=1e-12)


@pytest.mark.parametrize("ranks", [1, 3])
@cases(
    {
        "short lines": 'Made by the office of statistics\n"=LINK(""a"")",b\n2009\n',
        "padded lines": ",,\nSource: a survey,,\nOffice,,\n",
        "a sentence with commas": "Note: estimates, rounded, for May, 2024\n",
        "a sentence as wide as the table": "Source: a survey, by post, 2024\n",
    }
)
def test_footnotes_are_skipped(fit, save, case, ranks):
    result = fit(save(CLEAN + case), "--unit name", OWN, ranks=ranks)
    assert result.dataset("units") == NAMES
    assert "Skipped the footnotes" in result.stdout


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_note_among_the_rows_is_refused(fit, save, ranks):
    assert "line 6: the line has 1 field" in fit(save(f"{CLEAN}Source: x\n{BODY}"), OWN, ranks=ranks, status=2).stderr


def test_a_last_unit_without_values_is_no_footnote(fit, save):
    assert fit(save(CLEAN + "Papua New Guinea,,\n"), "--unit name", OWN).dataset("units")[-1] == "Papua New Guinea"


@pytest.mark.parametrize("ranks", [1, 3])
def test_gzipped_files(fit, tmp_path, ranks):
    values = np.random.default_rng(7).normal(size=20_000).round(6)
    text = ("x\n" + "".join(f"{value}\n" for value in values)).encode()
    packed = gzip.compress(text[:1001]) + gzip.compress(text[1001:])
    data, edges = tmp_path / "data.csv.gz", tmp_path / "edges.txt.gz"
    data.write_bytes(packed)
    edges.write_bytes(gzip.compress(b"from to\n0 19999\n"))
    result = fit(data, "--lambda 0 --select none --graph", edges, ranks=ranks)
    assert_allclose(result.fits[0].beta[:, 0], values, atol=1e-9)
    assert edges_of(result) == {(0, 19999): 1}
    for spoilt, message in (packed[:-9], "cut short"), (packed[:-8] + bytes(8), "damaged"):
        data.write_bytes(spoilt)
        assert message in fit(data, OWN, ranks=ranks, status=2).stderr


@pytest.mark.parametrize(
    ("name", "kind"),
    [("d.XLSX", "workbook"), ("d.dta", "Stata"), ("d.parquet", "Parquet"), ("d.shp", "shapefile"), ("d.png", "image")],
)
def test_other_formats_are_called_by_their_name(fit, save, name, kind):
    message = fit(save("PK\x03\x04\x00\xff", name, "latin-1"), status=2).stderr
    assert kind in message and "--encoding" not in message


def test_eurostats_colons_are_missing_and_its_flags_are_pointed_out(fit, save):
    result = fit(save("geo\t2015\t2016\t2017\nAT\t1.5 \t2 b\t: \nBE\t: \t3 p\t4.5 \n"), "--unit geo", OWN)
    assert result.dataset("terms") == ["2015", "2017"]
    assert "Left out, as they are not numbers: '2016'." in result.stdout


def test_the_last_letter_of_a_vietnamese_file(fit, save):
    result = fit(save("y,id\n1,Vinh\n2,Hue\n4,Vinh"), "--unit id --encoding windows-1258", OWN)
    assert result.dataset("units") == ["Vinh", "Hue"]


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


def test_levels_that_are_letters_of_yes_and_no_stay_apart(fit, save):
    data = save("id,arm,y\na,F,1\na,N,3\na,T,6\na,F,1\n")
    result = fit(data, "--model gaussian --unit id --response y --varying arm", OWN)
    assert result.dataset("terms") == ["intercept", "arm=N", "arm=T"]
    assert_allclose(result.fits[0].beta, [[1, 2, 5]], atol=1e-5)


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
    "tabs after the rows": ("1\t2\t\n2\t100000\t\n", PLAIN),
    "pandas, an array of floats": ("0,1,2\n1.0,2.0,0.5\n2.0,100000.0,1.0\n", WEIGHTED),
    "pandas, its index saved again": ("Unnamed: 0,from,to\n0,1,2\n1,2,100000\n", PLAIN),
    "no edges": ("from,to\n", {}),
    "a blank file": ("\n", {}),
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


CHAIN = [(k, k + 1) for k in range(19)]
GIVEN = "--unit id --lambda 0 --select none --graph"


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("first_id", "edges", "index"),
    [(100, CHAIN[1:], False), (1, CHAIN[1:], False), (0, CHAIN, False), (0, CHAIN[1:], True)],
)
def test_pandas_default_names_are_no_edge(fit, save, first_id, edges, index, weighted, ranks):
    frame = pd.DataFrame(edges) + first_id
    if weighted:
        frame[2] = 3
    data = pd.DataFrame({"id": np.arange(20) + first_id, "x": range(20)})
    result = fit(data, GIVEN, save(frame.to_csv(index=index), "edges.csv"), ranks=ranks)
    assert edges_of(result) == dict.fromkeys(edges, 3 if weighted else 1)
    assert "is read as an edge" not in result.stdout


@pytest.mark.parametrize("delimiter", [",", " "])
def test_a_first_line_of_0_and_1_that_may_be_an_edge_is_one(fit, save, delimiter):
    edges = save("".join(f"{a}{delimiter}{b}\n" for a, b in CHAIN), "edges.csv")
    result = fit(pd.DataFrame({"id": range(20), "x": range(20)}), GIVEN, edges)
    assert list(edges_of(result)) == CHAIN
    assert "If it is pandas' default column names" in result.stdout


def test_a_weight_by_another_name_is_pointed_out(fit, save):
    result = fit(save("id,x\na,1\nb,2\n"), GIVEN, save("from,to,flow\na,b,7\n", "edges.csv"))
    assert edges_of(result) == {(0, 1): 7}
    assert "weights are the column 'flow'" in result.stdout


@pytest.mark.parametrize("ranks", [1, 3])
def test_files_that_differ_in_encoding_and_accents(fit, save, ranks):
    edges = save(unicodedata.normalize("NFD", "Zürich,Bern\n"), "edges.csv")
    options = "--unit name --encoding utf-16 --graph-encoding utf-8 --lambda 0 --select none --graph"
    assert edges_of(fit(save(CLEAN, encoding="utf-16"), options, edges, ranks=ranks)) == {(0, 1): 1}


def test_dropped_edges_are_counted(fit, save):
    edges = save("a b\nb b\nb z\n", "edges.txt")
    result = fit(save("id,x\na,1\nb,2\n"), "--unit id --lambda 0 --select none --drop-unknown-edges --graph", edges)
    assert edges_of(result) == {(0, 1): 1}
    assert "Dropped 1 edge" in result.stdout + result.stderr
    assert "Dropped 1 self-loop" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("kind", "compression", "ranks"),
    [
        *((kind, "gzip", 1) for kind in ["u1", ">i2", "u8", "f2", ">f8"]),
        *(("f4", compression, 3) for compression in ["gzip", None]),
        *(("i8", compression, 3) for compression in ["gzip", None]),
    ],
)
def test_hdf5_of_any_numeric_type(fit, tmp_path, kind, compression, ranks):
    y = np.random.default_rng(2).integers(0, 100, size=(6, 2))
    datasets = {"y": y, "unit": [7, 3, 5, 7, 3, 5], "edges": [[7, 3], [3, 5]], "weights": [2, 1]}
    with h5py.File(tmp_path / "data.h5", "w") as file:
        for name, values in datasets.items():
            file.create_dataset(
                name, data=np.array(values, dtype=kind), compression=compression, shuffle=bool(compression)
            )
    result = fit(tmp_path / "data.h5", "--lambda 0 --select none", ranks=ranks)
    assert result.dataset("units") == ["7", "3", "5"]
    assert_allclose(result.fits[0].beta, (y[:3] + y[3:]) / 2)
    assert edges_of(result) == {(0, 1): 2, (1, 2): 1}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("kind", "missing"),
    [("f8", np.nan), ("i4", -(2**31)), ("i1", -128), (h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1"), 2)],
    ids=["double", "integer", "logical", "enumeration"],
)
def test_missing_values_as_r_writes_them(fit, tmp_path, kind, missing, ranks):
    data = tmp_path / "data.h5"
    with h5py.File(data, "w") as file:
        file.create_dataset("y", data=[1, 1, missing, 0, 0, 1, 0, missing], dtype=kind).attrs["rhdf5-NA.OK"] = 1
        file["unit"] = [1, 2, 1, 2, 1, 2, 2, 2]
    assert_allclose(fit(data, OWN, ranks=ranks).fits[0].beta[:, 0], [0.5, 0.5])
    result = fit(data, "--model binomial", OWN, ranks=ranks)
    assert_allclose(result.fits[0].beta[:, 0], [0, 0], atol=1e-4)
    assert "Dropped 2 row" in result.stdout


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_hdf5_unit_without_a_complete_row_stays_only_in_a_given_graph(fit, tmp_path, ranks):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update({"y": [1, np.nan, 9], "edges": [[0, 1]]})
    result = fit(tmp_path / "data.h5", "--model gaussian --lambda 1 --select none", ranks=ranks)
    assert_allclose(result.fits[0].beta[:, 0], [1, 1, 9], atol=1e-3)
    assert fit(tmp_path / "data.h5", "--model gaussian", OWN, ranks=ranks).dataset("units") == ["0", "2"]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("before", [{}, {"shuffle": True, "fletcher32": True}, {"scaleoffset": 0}])
def test_hdf5_compressed_with_lzf(fit, tmp_path, before, ranks):
    # h5py stores a chunk as it is unless LZF makes it smaller.
    y = np.arange(2000.0).reshape(-1, 2) % 7
    with h5py.File(tmp_path / "data.h5", "w") as file:
        stored = file.create_dataset("y", data=y, chunks=(300, 2), compression="lzf", **before)
        assert stored.id.get_storage_size() < y.nbytes / 2
    assert_allclose(fit(tmp_path / "data.h5", OWN, ranks=ranks).fits[0].beta, y, atol=1e-9)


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


def test_a_config_file_can_say_everything(run, save, tmp_path):
    save(CLEAN, encoding="utf-16")
    save("data = data.csv\nout = results\nencoding = utf-16\nunit = name\nlambda = 0\nno-refine\n", "options.txt")
    done = run("fit", "--config", "options.txt", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert list(pd.read_csv(tmp_path / "results" / "units.csv")["unit"]) == NAMES
    assert json.loads((tmp_path / "results" / "summary.json").read_text())["options"]["refine"] is False


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_weights_column_is_never_taken_for_an_end(fit, save, ranks):
    table, options = pd.DataFrame({"unit": ["p", "q"], "y": [0, 1]}), "--unit unit --lambda 0 --select none --graph"
    for text in ("weight,a,b\n2,p,q\n", "a,weight,b\np,2,q\n"):
        result = fit(table, options, save(text, "edges.csv"), ranks=ranks)
        assert (result.dataset("graph/edges").tolist(), list(result.dataset("graph/weights"))) == ([[0, 1]], [2])
    refused = fit(table, options, save("a,weight\np,2\n", "edges.csv"), ranks=ranks, status=2)
    assert "needs two columns of unit ids" in refused.stderr


def test_help_and_version(run):
    assert re.fullmatch(r"pairfuse \d+\.\d+\.\d+\n", run("--version", ranks=2).stdout)
    text = run("fit", "--help", ranks=2).stdout
    assert text == run("help", "fit").stdout
    for part in (
        "Usage: pairfuse fit DATA --out DIR [options]\n",
        "\nGraph:\n",
        "--refine, --no-refine ",
        "\nExamples:\n",
    ):
        assert text.count(part) == 1


def test_real_tables_are_read_as_pandas_reads_them(fit, shared_data):
    layouts = {
        "wine.csv": {"header": None},
        "world_bank_fertility.csv": {"skiprows": 4},
        "bea_income.csv": {"nrows": 60},
    }
    identifiers = ("id", "fips", "zip", "station")
    paths = [path for path in sorted(shared_data.glob("*/*")) if path.suffix in (".csv", ".data")]
    assert paths
    for path in paths:
        table = pd.read_csv(path, thousands=",", **layouts.get(path.name, {}))
        table = table.drop(columns=["rownames", "Unnamed: 0"], errors="ignore").dropna(axis=1, how="all")
        for name in table.columns[[str(cell).endswith("%") for cell in table.iloc[0]]]:
            table[name] = table[name].str.rstrip("%").astype(float) / 100
        table = table.select_dtypes("number")
        result = fit(path, OWN, status=0 if table.size else 2)
        if not table.size:
            assert "no column of numbers" in result.stderr
            continue
        left_out = [name for name in table if re.search(f"not measurements: .*'{name}'", result.stdout)]
        for name in left_out:
            assert name.lower().endswith(identifiers) or (table[name].diff()[1:] == 1).all(), path.name
        values = table.drop(columns=left_out).to_numpy(float)
        read = np.where(np.isnan(values), np.nan, result.fits[0].beta)
        assert_allclose(read, values, rtol=1e-9, atol=1e-7, err_msg=path.name)


@pytest.mark.parametrize(
    ("data", "edges", "unit"),
    [
        ("graphs/chameleon_target.csv", "graphs/chameleon_edges.csv", "id"),
        ("graphs/la_road_speed_day1.csv", "graphs/la_road_edges.csv", "sensor"),
        ("counts/us_county_votes.csv", "counts/us_county_edges_all.csv", "fips"),
    ],
)
def test_real_edge_files(fit, shared_data, data, edges, unit):
    options = f"--unit {unit} --drop-unknown-edges --lambda 0 --select none --graph"
    result = fit(shared_data / data, options, shared_data / edges)
    units = result.dataset("units")
    known = set(units)
    pairs = map(frozenset, pd.read_csv(shared_data / edges, dtype=str).iloc[:, :2].to_numpy())
    expected = {pair for pair in pairs if len(pair & known) == 2}
    assert {frozenset([units[a], units[b]]) for a, b in edges_of(result)} == expected
