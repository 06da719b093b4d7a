"""Which values of λ the automatic path takes."""

import numpy as np
import pandas as pd
import pytest


def blobs(size, apart=6):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(size=(size, 2)) + apart * (np.arange(size) % 3)[:, None], columns=["a", "b"])


def column(result, name):
    return [fit[name] for fit in result.summary["fits"]]


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_default_path_does_not_wait_for_an_edge_of_no_weight(fit, ranks):
    table = pd.concat([blobs(300, apart=0), pd.DataFrame({"a": [16.0], "b": [0.0]})])
    default, whole = fit(table, ranks=ranks), fit(table, "--path 20", ranks=ranks)
    assert column(default, "clusters")[-1] == 2
    assert column(default, "clusters")[-2] > 2
    assert column(default, "lambda")[-1] < 1e4
    assert len(whole.summary["fits"]) == 20
    assert column(whole, "clusters")[-1] == 1


def test_a_large_problem_has_a_short_path_and_the_same_clusters(fit):
    table = blobs(6000)
    short, long = fit(table, ranks=2), fit(table, "--path 12")
    assert len(short.summary["fits"]) <= 3
    assert column(short, "clusters")[0] < 600 < 3000 < column(long, "clusters")[0]
    assert short.summary["selected"]["clusters"] == 3
    assert list(short.table("units").cluster) == list(long.table("units").cluster)


@pytest.mark.parametrize("options", ["--no-refine", "--select none"])
def test_the_path_stays_long_where_one_of_its_fits_is_the_answer(fit, options):
    clusters = column(fit(blobs(6000), options), "clusters")
    assert len(clusters) > 12
    assert clusters[0] > 3000


@pytest.mark.parametrize("options", ["", "--path 5"])
def test_rounding_does_not_choose_the_values_for_exact_duplicates(fit, options):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(9, 2))[random.integers(9, size=10000)], columns=["a", "b"])
    assert set(column(fit(table, "--no-refine", options), "clusters")) == {9}


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_year_and_its_square_are_solved_from_the_lightest_value_on(fit, shared_data, ranks):
    table = pd.read_csv(shared_data / "binary" / "Males.csv").eval("square = year ** 2")
    options = "--model binomial --unit nr --response union --varying year,square --max-iterations 3000"
    result = fit(table, options, ranks=ranks)
    assert column(result, "lambda")[0] < 0.2
    assert column(result, "clusters")[0] > 200
    assert column(result, "clusters")[-1] == result.summary["components"]
