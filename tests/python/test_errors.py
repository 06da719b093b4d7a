"""Bad input is an exception in Python's own terms, and a long fit can be watched and stopped."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pairfuse

# No solve reaches this tolerance.
ENDLESS: dict[str, Any] = {"method": "block-splitting", "rho": 1e6, "tol": 1e-300, "lambda_": 1}
ENDLESS |= {"max_iterations": 10**12, "max_seconds": 60}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_clustr_size": 3}, "'min_clustr_size' is not an option; .*min_cluster_size"),
        ({"random_state": 3}, "'random_state' is not an option; did you mean `seed`"),
        ({"response": "width"}, '`response` applies only to a regression, such as `model="gaussian"`'),
        ({"model": "huber", "response": "width", "shared": "height + width"}, "give the terms as a list"),
        ({"min_cluster_size": 1.5}, "`min_cluster_size`: '1.5' is not a whole number"),
        ({"lambda_": [1, -1]}, "`lambda_` must be finite and not negative, but is -1"),
        ({"lambda_": []}, "`lambda_` needs a value"),
        ({"lambda_": 1, "path": 20}, "give `lambda_` or `path`, not both"),
        ({"clusters": [2, 3]}, "`clusters` takes one value, not 2"),
        ({"clusters": 2, "select": "none"}, 'not to `select="none"`'),
        ({"refine": False, "min_cluster_size": 2}, "`min_cluster_size` applies only to refinement"),
        ({"model": "poisson"}, '`model="poisson"` needs `response`'),
        ({"columns": ["widht"]}, "no column is named 'widht'.*'width'"),
        ({"weights": np.ones(3)}, "`weights` has 3 values, but the data have 120 rows"),
        ({"weights": pd.Series(1.0, index=range(1, 121))}, "another index"),
        ({"resume": True}, "`resume=True` needs `out`"),
        ({"graph": sparse.eye(5)}, "it has 5 nodes, but the data have 120 units"),
        ({"graph": sparse.eye(120, 3)}, "must be square"),
        ({"graph": np.ones((120, 120))}, "as a SciPy sparse array"),
        ({"graph": [(0, 1, -1.0)]}, "not negative"),
        ({"graph": [(0, None)]}, "an end that is missing"),
        ({"graph": [(0, 500)], "threads": 2}, "unit '500' is not in the data.*`drop_unknown_edges=True`"),
        ({"graph": 3}, "`graph` must be a kind of graph.*this is a int"),
        ({"comm": 3}, "`comm` must be a communicator"),
    ],
)
def test_bad_options(points: pd.DataFrame, options: dict[str, Any], message: str) -> None:
    with pytest.raises(pairfuse.InputError, match=message):
        pairfuse.fit(points, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "but this is a NoneType"),
        (np.zeros((2, 2, 2)), "an array of 3 dimensions"),
        (np.zeros((0, 2)), "has no rows"),
        (pd.DataFrame({"name": ["a", "b"]}), "no column of numbers"),
        ([[1, 2], [3, 4], [5, np.inf]], "row 2, column 'x1': the value is infinite"),
        ([["1", "2"], ["3", "four"]], "row 1, column 'x1': 'four' is not a number"),
        ({"a\0": [1, 2]}, "has a NUL character"),
        (np.ones((3, 2), dtype=complex), "neither numbers nor texts"),
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_bad_data(data: Any, message: str, threads: int) -> None:
    with pytest.raises(pairfuse.InputError, match=message):
        pairfuse.fit(data, threads=threads)


def test_bad_questions_to_a_result(clouds: pairfuse.Result) -> None:
    with pytest.raises(pairfuse.InputError, match="give either `clusters` or `lambda_`"):
        clouds.cut()
    with pytest.raises(pairfuse.InputError, match="`lambda_=1000000000` is not on the path"):
        clouds.cut(lambda_=1e9)
    with pytest.raises(pairfuse.InputError, match="no column is named 'height'"):
        clouds.predict({"width": [1]})
    with pytest.raises(pairfuse.InputError, match=r"has 3 column\(s\), but the fit had 2"):
        clouds.predict(np.ones((1, 3)))


def test_a_fit_that_does_not_converge_warns(points: pd.DataFrame) -> None:
    with pytest.warns(pairfuse.ConvergenceWarning, match="iteration_limit"):
        result = pairfuse.fit(points, max_iterations=1, tol=1e-12, method="block-splitting", lambda_=1)
    assert not result.converged
    assert "NOT CONVERGED" in repr(result)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_fit(points: pd.DataFrame, clouds: pairfuse.Result, threads: int, tmp_path: Any) -> None:
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            pairfuse.fit(points, threads=threads, out=tmp_path, **ENDLESS)
    finally:
        timer.cancel()
    # A fit that had gone on to its time limit would have written its results.
    assert not (tmp_path / "summary.json").exists()
    np.testing.assert_array_equal(pairfuse.fit(points).labels, clouds.labels)


def test_progress_comes_on_the_calling_thread_and_may_raise(points: pd.DataFrame) -> None:
    def stop(line: str) -> None:
        raise LookupError(line, threading.get_ident())

    with pytest.raises(LookupError, match="fit 1 of 1, λ = 1, iteration") as raised:
        pairfuse.fit(points, progress=stop, **ENDLESS)
    assert raised.value.args[1] == threading.get_ident()


def test_fits_in_several_threads_at_once(points: pd.DataFrame, clouds: pairfuse.Result) -> None:
    with ThreadPoolExecutor(3) as pool:
        for predicted in pool.map(lambda _: pairfuse.fit(points).predict(points), range(6)):
            pd.testing.assert_frame_equal(predicted, clouds.predict(points))


def test_no_text_speaks_of_flags_or_of_files_that_are_not_there(
    clouds: pairfuse.Result, patients: pairfuse.Result
) -> None:
    assert "<code>baseline=&#34;kmle&#34;</code>" in clouds.report
    assert "<code>result.units</code>" in clouds.report
    for text in repr(clouds), clouds.report, repr(patients), patients.report, pairfuse.fit.__doc__:
        assert not re.search(r"(?<!-)--[a-z]|\.csv|\b(DIR|DATA|COL)\b", text or "")
