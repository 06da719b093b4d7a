"""Bad input ends every rank with status 2 and one message; awkward input gives the right result."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial import KDTree

POINTS = "id,x\na,1\nb,2\nc,9\n"
BLOBS = "x\n0\n1\n2\n1000\n1001\n1005\n"
COUNTS = "--model multinomial --unit id --category kind --count n"
REGRESSION = "--model gaussian --unit id --response y"
SOLVE = "--select none --tol 1e-9"

on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])


@pytest.fixture
def save(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def refusal(fit, tmp_path):
    """Runs a fit that must be refused, and gives its one message."""

    def message_of(data, *options, ranks=1):
        before = set(tmp_path.iterdir())
        # Once a rank has failed, mpirun waits a second before it ends the others.
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
            result = fit(data, *options, ranks=ranks, status=2, timeout=30)
        messages = [line for line in result.stderr.splitlines() if line.startswith("pairfuse:")]
        assert len(messages) == 1, result.stderr
        assert set(tmp_path.iterdir()) == before
        return messages[0]

    return message_of


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@on_1_and_3_ranks
def test_missing_file(refusal, tmp_path, ranks):
    assert "absent.csv: No such file" in refusal(tmp_path / "absent.csv", ranks=ranks)


@on_1_and_3_ranks
@cases(
    {
        "missing column": (POINTS, "--unit idd", "data.csv: no column is named 'idd' (--unit); did you mean 'id'?"),
        "text": (POINTS + "d,many\ne,few\nf,3\n", "", "data.csv, line 5, column 'x': 'many' is not a number"),
        "line after a quoted break": (
            'id,x\r\n"a\r\nb",1\r\n\r\nc,2\r\nd,inf\r\n',
            "",
            "data.csv, line 6, column 'x': 'inf' is infinite",
        ),
        "negative count": (
            "id,kind,n\na,u,1\na,v,2\nb,u,-3\n",
            COUNTS,
            "data.csv, line 4, column 'n': a count cannot be negative",
        ),
        "NA among numbered units": (
            "id,y\n1,1\n2,2\nNA,3\n",
            REGRESSION,
            "line 4, column 'id': the value is missing; every row needs the number of its unit",
        ),
        "a text for every row": (
            "id,day,y\n" + "".join(f"a,2024-01-{day},{day % 3}\n" for day in range(10, 31)),
            f"{REGRESSION} --varying day",
            "column 'day': every row has another text, such as '2024-01-10'",
        ),
        "totals": (POINTS + "Total,12\n", "", "data.csv, line 5, column 'x': this row is the total of the others"),
        "two spellings": (
            "id,kind,n\na,heart,1\na,lung,2\nb,Heart,3\n",
            COUNTS,
            "data.csv, line 4, column 'kind': 'Heart' is 'heart' in an earlier row",
        ),
    }
)
def test_bad_table_on_any_rank(refusal, save, case, ranks):
    text, options, message = case
    assert message in refusal(save(text), options, ranks=ranks)


@cases(
    {
        "empty": ("", "", "holds no table"),
        "header only": ("id,x\n", "", "has no rows"),
        "short row": ("x,y\n1,2\n3\n4,5\n", "", "line 3: the line has 1 field"),
        "long first row": ("1.5,2,3\n4,5\n6,7\n", "", "line 1: the line has 3 field"),
        "open quote": ('id,x\na,1\n"b,2\nc,3\n', "", "line 3: a quote is not closed"),
        "quote closed by a later row": ('id,x\na,1\n"b,2\nc,3\n"d",4\n', "", "line 3: a quote is not closed"),
        "word in the first row": ("id,x\na,none\nb,2\nc,3\n", "", "line 2, column 'x': 'none' is not a number"),
        "word in a covariate": (
            "id,x,y\na,1,1\na,?,2\na,3,4\n",
            f"{REGRESSION} --varying x",
            "line 3, column 'x': '?' is not a number; if the cells are labels, write the term as 'factor(x)'",
        ),
        "brackets": ("x,y\n(1.5),1\n(2),2\n3,3\n", "", "line 2, column 'x': '(1.5)' is not a number"),
        "not UTF-8": ("id,x\nKöln,1\n".encode("cp1252"), "", "line 2: this is not UTF-8 text; name the file's"),
        "UTF-16": (
            POINTS.encode("utf-16"),
            "",
            "line 1: this is not UTF-8 text; name the file's encoding with --encoding",
        ),
        "unclear mark": ("x;y\n1.234;2\n5;6\n", "", "line 2, column 'x': '1.234' could have a decimal mark"),
        "unclear header": ("a,1\nb,2\n", "", "--header or --no-header"),
        "unclear date": (
            "id,t,y\na,01/02/2024,1\na,01/03/2024,2\n",
            f"{REGRESSION} --time t --correlation ar1",
            "line 2, column 't': in '01/02/2024', the day or the month could come first",
        ),
        "misspelt option": (POINTS, "--lamda 1", "did you mean '--lambda'?"),
        "misspelt model": (POINTS, "--model poison", "did you mean 'poisson'?"),
        "total on top": ("id,x\nTotal,12\na,1\nb,2\nc,9\n", "", "line 2, column 'x': this row is the total"),
        "spellings beyond ASCII": ("id,kind,n\na,Ärzte,1\na,ärzte,2\n", COUNTS, "'ärzte' is 'Ärzte' in an earlier row"),
        "wide letters": ("id,kind,n\na,lung,1\na,ｌｕｎｇ,2\n", COUNTS, "'ｌｕｎｇ' is 'lung' in an earlier row"),
        "response as a covariate": ("id,y\na,1\na,2\n", f"{REGRESSION} --shared Y", "'y' is the response"),
        "option without its value": (POINTS, "--tol --unit id", "--tol needs a value"),
        "unknown option": (POINTS, "--verbosely", "'--verbosely' is not an option; see pairfuse fit --help"),
    }
)
def test_bad_table_or_option(refusal, save, case):
    text, options, message = case
    assert message in refusal(save(text), options)


@on_1_and_3_ranks
def test_edge_to_an_unknown_unit(refusal, save, ranks):
    message = refusal(save(POINTS), "--unit id --graph", save("from,to\na,b\nb,z\n", "edges.csv"), ranks=ranks)
    assert "edges.csv, line 3, column 'to': unit 'z' is not in the data" in message
    assert "--drop-unknown-edges" in message


@cases(
    {
        "counting from 1": ("", "1 2\n2 3\n", "count from 1"),
        "lost zeros": ("--unit id", "1 2\n", "leading zeros"),
        "two weights": ("", "0 1 1\n0 1 2\n", "their edge is given twice, with the weights 1 and 2"),
        "pandas' names or an edge": ("", "0,1,2\n" + "1,2,0.5\n" * 10, "line 1: this could be an edge or pandas'"),
        "the same, unweighted": ("", "0,1\n2,2\n" + "1,2\n" * 10, "line 1: this could be an edge or pandas'"),
        "not UTF-8": ("", "0 1\n1 é\n".encode("cp1252"), "--graph-encoding"),
        "numbered edges": ("", "id,from,to\n1,0,1\n2,1,2\n", "it is unclear which of its 3 columns"),
        "a stray end under pandas' names": ("", "0,1\n0,1\n1,7\n", "line 3, column 2: unit '7'"),
        "four columns": ("", "0,1,5,1289241911\n1,2,3,1289241941\n", "it is unclear which of its 4 columns"),
    }
)
def test_bad_edges(refusal, save, case):
    options, edges, message = case
    assert message in refusal(save("id,x\n01,1\n02,2\n03,9\n"), options, "--graph", save(edges, "edges.txt"))


@on_1_and_3_ranks
def test_edges_that_count_from_0_are_not_taken_for_pandas_names(refusal, save, ranks):
    edges = save("0,1\n1,2\n", "edges.csv")
    assert "count from 0" in refusal(save("id,x\n1,1\n2,2\n3,9\n"), "--unit id --graph", edges, ranks=ranks)


@on_1_and_3_ranks
@pytest.mark.parametrize(("value", "cause"), [("-1", "negative"), ("NaN", "missing"), ("inf", "infinite")])
def test_bad_weight_or_lambda(refusal, save, value, cause, ranks):
    data = save(POINTS)
    message = refusal(data, "--graph", save(f"0 1 1\n1 2 {value}\n", "edges.txt"), ranks=ranks)
    assert "edges.txt, line 2, column 3" in message and cause in message
    expected = "--lambda: 'NaN' is not a number" if value == "NaN" else f"finite and not negative, but is {value}"
    assert expected in refusal(data, f"--lambda={value}", ranks=ranks)


@cases(
    {
        "misspelt": ("# notes\r\nlamda = 1\r\n", "line 2: 'lamda' is not an option; did you mean '--lambda'?"),
        "twice": ("tol = 1e-3\nunit = id\ntol = 1e-4\n", "line 3: 'tol' is set twice"),
        "empty": ("unit =\n", "line 1: 'unit' has no value"),
        "text": ("tol = small\n", "line 1: --tol: 'small' is not a number"),
        "YAML": ("unit: id\n", "line 1: 'unit: id' is not an option; write each line as name = value"),
        "open list": ("lambda = [1,\n2\n", "line 1: a list is not closed"),
    }
)
def test_bad_config(refusal, save, case):
    text, message = case
    assert f"options.txt, {message}" in refusal(save(POINTS), "--config", save(text, "options.txt"))


@cases(
    {
        "no y": ({"x": np.ones(3)}, "/y: there is no such dataset"),
        "three axes": ({"y": np.ones((3, 2, 2))}, "/y: its shape is [3, 2, 2]"),
        "short unit": ({"y": np.ones((3, 2)), "unit": [1, 2]}, "/unit: its shape is [2]"),
        "transposed edges": ({"y": np.ones((4, 2)), "edges": [[0, 1, 2], [1, 2, 3]]}, "/edges: its shape is [2, 3]"),
        "fractional ids": ({"y": np.ones((3, 2)), "edges": [[0, 1.5]]}, "/edges: 1.5 is not a whole number"),
        "text": ({"y": [b"a", b"b"]}, "/y: it cannot be read: it does not hold numbers"),
        "R's NA as an id": ({"y": np.ones(3), "unit": np.int32([1, 2, -(2**31)])}, "/unit: a value is missing"),
        "infinite value": ({"y": [1, 2, np.inf]}, "/y: row 2, column 0: a value must be finite"),
        "negative weight": (
            {"y": np.ones(3), "edges": [[0, 1], [1, 2]], "weights": [1, -1]},
            "/weights: row 1: a weight must be finite and not negative",
        ),
        "unknown end": ({"y": np.ones(3), "edges": [[1, 2], [2, 3]]}, "/edges, row 1: unit '3' is not in the data"),
    }
)
@on_1_and_3_ranks
def test_bad_hdf5(refusal, tmp_path, case, ranks):
    datasets, message = case
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update(datasets)
    assert message in refusal(tmp_path / "data.h5", ranks=ranks)


@on_1_and_3_ranks
def test_hdf5_that_cannot_be_read(refusal, save, tmp_path, ranks):
    data = tmp_path / "data.h5"
    with h5py.File(data, "w") as file:
        # Filters 256 to 511 are set aside for trials, so no installation has this one.
        y = file.create_dataset("y", (4, 2), "f8", chunks=(4, 2), compression=300, allow_unknown_filter=True)
        y.id.write_direct_chunk((0, 0), bytes(64))
    assert "compressed with filter 300" in refusal(data, ranks=ranks)
    assert "cut short" in refusal(save(data.read_bytes()[:-40], "short.h5"), ranks=ranks)


@on_1_and_3_ranks
def test_isolated_unit_keeps_its_value(fit, save, ranks):
    result = fit(save(POINTS), "--unit id --lambda 1", SOLVE, "--graph", save("a b\n", "edges.txt"), ranks=ranks)
    assert_allclose(result.fits[0].beta[:, 0], [1.5, 1.5, 9], atol=1e-6)


@on_1_and_3_ranks
def test_smallest_problems(fit, save, ranks):
    no_edges = fit(save(POINTS), "--lambda 1", SOLVE, "--graph", save("from,to\n", "edges.txt"), ranks=ranks)
    assert_allclose(no_edges.fits[0].beta[:, 0], [1, 2, 9])
    assert_allclose(fit(save("x\n4\n"), "--no-refine", ranks=ranks).fits[-1].beta, [[4]])
    two = fit(save("x\n0\n4\n"), "--lambda 1 --graph complete", SOLVE, ranks=ranks)
    assert_allclose(two.fits[0].beta[:, 0], [1, 3], atol=1e-4)


@on_1_and_3_ranks
@pytest.mark.parametrize("units", ["a", "ab"])
def test_regression_with_nothing_to_fuse(fit, units, ranks):
    x, y = [1, 2, 4, 3, 9], [3, 17, 8, 12, 15]
    data = pd.concat(pd.DataFrame({"id": unit, "x": x, "y": y}) for unit in units)
    result = fit(data, REGRESSION, "--varying x", ranks=ranks)
    assert_allclose(result.fits[-1].beta, [np.polyfit(x, y, 1)[::-1]] * len(units), rtol=1e-6)


@on_1_and_3_ranks
def test_two_far_blobs(fit, save, ranks):
    data = save(BLOBS)
    # Each blob is a triangle, where a unit moves by λ for each unit above it, less each below it.
    result = fit(data, "--graph knn:2 --graph-weights unit --lambda 0.1", SOLVE, ranks=ranks)
    assert result.summary["components"] == 2
    assert_allclose(result.fits[0].beta[:, 0], [0.2, 1, 1.8, 1000.2, 1001, 1004.8], atol=1e-4)
    for neighbours in 6, 100:
        assert fit(data, f"--graph knn:{neighbours} --lambda 1", SOLVE, ranks=ranks).summary["edges"] == 15


@on_1_and_3_ranks
def test_huge_lambda_fuses_each_component(fit, run, save, tmp_path, ranks):
    data = save(BLOBS)
    means = [1, 1, 1, 1002, 1002, 1002]
    result = fit(data, "--graph knn:2 --lambda 1e12 --no-refine", ranks=ranks)
    assert result.summary["components"] == result.summary["selected"]["clusters"] == 2
    assert_allclose(result.fits[0].beta[:, 0], means, rtol=1e-5)
    assert_allclose(result.table("units")["x"], means, atol=1e-6)
    assert list(result.table("clusters")["size"]) == [3, 3]
    assert list(result.table("path")["clusters"]) == [2]
    assert "2 clusters" in (result.out / "report.html").read_text(encoding="utf-8")
    for command, *words in ["export", "--clusters", 2], ["export", "--lambda", 1e12], ["predict", data]:
        done = run(command, result.out, *words, "--out", tmp_path / "table.csv", "--force", ranks=ranks)
        assert done.returncode == 0, done.stderr
        assert list(pd.read_csv(tmp_path / "table.csv")["cluster"]) == [0, 0, 0, 1, 1, 1]


@on_1_and_3_ranks
def test_duplicates_with_adaptive_weights(fit, save, ranks):
    data = save("x,y\n1,2\n1,2\n5,7\n9,1\n")
    [one] = fit(data, "--graph complete --graph-weights adaptive --lambda 0.01", SOLVE, ranks=ranks).fits
    assert np.isfinite(one.beta).all()
    assert list(one.labels) == [0, 0, 1, 2]


@on_1_and_3_ranks
def test_iteration_limit_is_marked(fit, run, tmp_path, ranks):
    data = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 2)), columns=["x", "y"])
    result = fit(data, "--lambda 0.3 --max-iterations 1 --no-refine", ranks=ranks, status=3)
    assert "converged" not in [result.summary["status"], result.summary["fits"][0]["status"]]
    assert result.table("path")["status"][0] != "converged"
    assert "did not converge" in (result.out / "report.html").read_text(encoding="utf-8")
    with h5py.File(result.out / "result.h5") as file:
        assert not file.attrs["converged"] and is_valid_linkage(file["tree"][()])
    cut = run("export", result.out, "--clusters", 3, "--out", tmp_path / "cut.csv", ranks=ranks)
    assert cut.returncode == 3 and "not converged" in cut.stderr
    assert pd.read_csv(tmp_path / "cut.csv")["cluster"].nunique() == 3


@on_1_and_3_ranks
def test_constant_columns(fit, refusal, save, ranks):
    data = save("id,y,same,zero\na,1,7,0\na,2,7,0\nb,5,7,0\nb,6,7,0\n")
    result = fit(data, "--unit id --standardize --lambda 0", SOLVE, ranks=ranks)
    assert_allclose(result.fits[0].beta, [[1.5, 7, 0], [5.5, 7, 0]])
    assert any("'same'" in line and "Using" not in line for line in (result.stdout + result.stderr).splitlines())
    message = refusal(data, REGRESSION, "--varying same", ranks=ranks)
    assert "'same'" in message and "collinear" in message


@on_1_and_3_ranks
def test_separation_is_finite_and_flagged(fit, ranks):
    x = np.tile([-2, -1, 1, 2], 3)
    y = [0, 0, 1, 1] + [0, 0, 0, 0] + [0, 1, 0, 1]
    data = pd.DataFrame({"id": np.repeat(["split", "zeros", "mixed"], 4), "x": x, "y": y})
    result = fit(data, "--model binomial --unit id --response y --varying x --lambda 0 --no-refine", ranks=ranks)
    units = result.table("units")
    assert np.isfinite(result.fits[0].beta).all() and np.isfinite(units[["intercept", "x"]].to_numpy()).all()
    assert ["no_finite" in flags for flags in units["flags"]] == [True, True, False]


@on_1_and_3_ranks
@pytest.mark.parametrize("correlation", ["exchangeable", "ar1"])
def test_uneven_and_interleaved_units(fit, correlation, ranks):
    data = pd.DataFrame([(unit, t) for unit, rows in enumerate([1, 2, 50]) for t in range(rows)], columns=["id", "t"])
    data["y"] = np.random.default_rng(4).normal(size=len(data))
    options = f"{REGRESSION} --time t --correlation {correlation} --graph chain --lambda 0.1 --no-refine --tol 1e-9"
    grouped = fit(data, options)
    mixed = fit(data.sort_values(["t", "id"]), options, ranks=ranks)
    assert (-1 / 49 if correlation == "exchangeable" else -1) < mixed.summary["selected"]["correlation"] < 1
    assert_allclose(mixed.fits[0].beta, grouped.fits[0].beta, atol=1e-4)


@on_1_and_3_ranks
def test_repeated_times_point_to_the_key(refusal, save, ranks):
    data = save("center,id,visit,y\n1,1,1,0\n1,1,2,1\n2,1,1,1\n2,1,2,1\n")
    message = refusal(data, "--model binomial --unit id --time visit --response y --correlation ar1", ranks=ranks)
    assert "same time" in message and "incomplete" in message


@on_1_and_3_ranks
def test_respiratory_needs_its_centre_in_the_key(refusal, shared_data, ranks):
    options = "--model binomial --unit id --time visit --response outcome --correlation ar1"
    message = refusal(shared_data / "binary" / "respiratory.csv", options, ranks=ranks)
    assert "same time" in message and "incomplete" in message


@on_1_and_3_ranks
def test_more_pairs_than_32_bits_count(fit, ranks):
    units = 70_000
    x = np.random.default_rng(5).uniform(size=units)
    data = pd.DataFrame({"x": x})
    nearest = KDTree(x[:, None]).query(x[:, None], k=3)[1]
    pairs = np.unique(np.sort(np.vstack([nearest[:, [0, 1]], nearest[:, [0, 2]]])), axis=0)
    assert fit(data, "--graph knn:2 --lambda 0 --select none", ranks=ranks).summary["edges"] == len(pairs)
    edges = fit(data, "--graph threshold:0.00002 --lambda 0 --select none", ranks=ranks).summary["edges"]
    assert edges == pytest.approx(0.00002 * units * (units - 1) / 2, rel=0.01)
