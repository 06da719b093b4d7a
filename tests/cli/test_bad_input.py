"""Bad input ends every rank with status 2 and one message; awkward input gives the right result."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

POINTS = "id,x\na,1\nb,2\nc,9\n"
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
        "word in the first row": ("id,x\na,none\nb,2\nc,3\n", "", "line 2, column 'x': 'none' is not a number"),
        "word in a covariate": ("id,x,y\na,1,1\na,?,2\na,3,4\n", f"{REGRESSION} --varying x", "line 3, column 'x'"),
        "brackets": ("x,y\n(1.5),1\n(2),2\n3,3\n", "", "line 2, column 'x': '(1.5)' is not a number"),
        "not UTF-8": ("id,x\nKöln,1\n".encode("cp1252"), "", "line 2: this is not UTF-8 text; name the file's"),
        "UTF-16": (POINTS.encode("utf-16"), "", "--encoding"),
        "unclear mark": ("x;y\n1.234;2\n5;6\n", "", "line 2, column 'x': '1.234' could have a decimal mark"),
        "unclear header": ("a,1\nb,2\n", "", "--header or --no-header"),
        "unclear date": (
            "id,t,y\na,01/02/2024,1\na,01/03/2024,2\n",
            f"{REGRESSION} --time t --correlation ar1",
            "line 2, column 't': in '01/02/2024', the day or the month could come first",
        ),
        "misspelt option": (POINTS, "--lamda 1", "did you mean '--lambda'?"),
        "misspelt model": (POINTS, "--model poison", "did you mean 'poisson'?"),
        "long line": ("id,x\na,1\n" + "b" * 2**21 + ",2\n", "", "line 3: the line is longer than the limit"),
        "many columns": (("1," * 20000 + "1\n") * 2, "", "20001 columns are over the limit of 20000"),
        "many coefficients": (("1," * 10000 + "1\n") * 2, "", "limit of 10000 coefficients"),
        "many levels": (
            "id,g,y\n" + "".join(f"a,g{k},1\n" for k in range(501)),
            f"{REGRESSION} --shared g",
            "column 'g': it has more than 500 different values",
        ),
        "long name": (POINTS + "d" * 1001 + ",1\n", "--unit id", "line 5, column 'id': the unit's name is over"),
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
        "two weights": ("", "0 1 1\n1 0 2\n", "weights"),
        "four columns": ("", "0,1,5,1289241911\n1,2,3,1289241941\n", "it is unclear which of its 4 columns"),
    }
)
def test_bad_edges(refusal, save, case):
    options, edges, message = case
    assert message in refusal(save("id,x\n01,1\n02,2\n03,9\n"), options, "--graph", save(edges, "edges.txt"))


@on_1_and_3_ranks
@pytest.mark.parametrize(("value", "cause"), [("-1", "negative"), ("NaN", "missing"), ("inf", "infinite")])
def test_bad_weight_or_lambda(refusal, save, value, cause, ranks):
    data = save(POINTS)
    message = refusal(data, "--graph", save(f"0 1 1\n1 2 {value}\n", "edges.txt"), ranks=ranks)
    assert "edges.txt, line 2, column 3" in message and cause in message
    assert "--lambda" in refusal(data, f"--lambda={value}", ranks=ranks)


@cases(
    {
        "misspelt": ("# notes\r\nlamda = 1\r\n", "line 2: 'lamda' is not an option; did you mean '--lambda'?"),
        "twice": ("tol = 1e-3\nunit = id\ntol = 1e-4\n", "line 3: 'tol' is set twice"),
        "empty": ("unit =\n", "line 1: 'unit' has no value"),
        "text": ("tol = small\n", "line 1: --tol: 'small' is not a number"),
        "open list": ("lambda = [1,\n2\n", "line 1: a list is not closed"),
    }
)
def test_bad_config(refusal, save, case):
    text, message = case
    assert f"options.txt, {message}" in refusal(save(POINTS), "--config", save(text, "options.txt"))


@cases(
    {
        "no y": ({"x": np.ones(3)}, "/y"),
        "three axes": ({"y": np.ones((3, 2, 2))}, "[3, 2, 2]"),
        "short unit": ({"y": np.ones((3, 2)), "unit": [1, 2]}, "/unit: its shape is [2]"),
        "transposed edges": ({"y": np.ones((4, 2)), "edges": [[0, 1, 2], [1, 2, 3]]}, "/edges: its shape is [2, 3]"),
        "fractional ids": ({"y": np.ones((3, 2)), "edges": [[0, 1.5]]}, "/edges"),
        "text": ({"y": [b"a", b"b"]}, "/y"),
    }
)
def test_bad_hdf5(refusal, tmp_path, case):
    datasets, message = case
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update(datasets)
    assert message in refusal(tmp_path / "data.h5")


@on_1_and_3_ranks
def test_isolated_unit_keeps_its_value(fit, save, ranks):
    result = fit(save(POINTS), "--unit id --lambda 1", SOLVE, "--graph", save("a b\n", "edges.txt"), ranks=ranks)
    assert_allclose(result.fits[0].beta[:, 0], [1.5, 1.5, 9], atol=1e-6)


@on_1_and_3_ranks
def test_smallest_problems(fit, save, ranks):
    no_edges = fit(save(POINTS), "--lambda 1", SOLVE, "--graph", save("", "edges.txt"), ranks=ranks)
    assert_allclose(no_edges.fits[0].beta[:, 0], [1, 2, 9])
    assert_allclose(fit(save("x\n4\n"), "--no-refine", ranks=ranks).fits[-1].beta, [[4]])
    two = fit(save("x\n0\n4\n"), "--lambda 1 --graph complete", SOLVE, ranks=ranks)
    assert_allclose(two.fits[0].beta[:, 0], [1, 3], atol=1e-4)


@on_1_and_3_ranks
def test_huge_lambda_fuses_each_component(fit, save, ranks):
    data = save("x\n0\n1\n2\n1000\n1001\n1005\n")
    result = fit(data, "--graph knn:2 --lambda 1e12 --no-refine", ranks=ranks)
    assert result.summary["components"] == result.summary["selected"]["clusters"] == 2
    assert_allclose(result.fits[0].beta[:, 0], [1, 1, 1, 1002, 1002, 1002], atol=1e-6)
    assert_allclose(result.table("units")["x"], [1, 1, 1, 1002, 1002, 1002], atol=1e-6)
    assert list(result.table("clusters")["size"]) == [3, 3]
    assert fit(data, "--graph knn:6 --lambda 1", SOLVE, ranks=ranks).summary["edges"] == 15


@on_1_and_3_ranks
def test_duplicates_with_adaptive_weights(fit, save, ranks):
    data = save("x,y\n1,2\n1,2\n5,7\n9,1\n")
    [one] = fit(data, "--graph complete --graph-weights adaptive --lambda 0.01", SOLVE, ranks=ranks).fits
    assert np.isfinite(one.beta).all()
    assert list(one.labels) == [0, 0, 1, 2]


@on_1_and_3_ranks
def test_iteration_limit_is_marked(fit, ranks):
    data = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 2)), columns=["x", "y"])
    result = fit(data, "--lambda 0.3 --max-iterations 1 --no-refine", ranks=ranks, status=3)
    assert "converged" not in [result.summary["status"], result.summary["fits"][0]["status"]]
    assert result.table("path")["status"][0] != "converged"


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
    message = refusal(data, "--model binomial --unit id --time visit --response y", ranks=ranks)
    assert "same time" in message and "incomplete" in message


def test_more_pairs_than_32_bits_count(fit):
    units = 70_000
    data = pd.DataFrame({"x": np.random.default_rng(5).uniform(size=units)})
    assert units <= fit(data, "--graph knn:2 --lambda 0 --select none").summary["edges"] <= 2 * units
    edges = fit(data, "--graph threshold:0.00002 --lambda 0 --select none", ranks=3).summary["edges"]
    assert edges == pytest.approx(0.00002 * units * (units - 1) / 2, rel=0.01)
