"""The fusion tree, as SciPy draws and cuts it."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy


def blobs(dimensions, units=10_000):
    random = np.random.default_rng(1)
    truth = random.integers(3, size=units)
    return pd.DataFrame(random.normal(size=(units, dimensions)) + 6 * truth[:, None]).add_prefix("x"), truth


def count(*labellings):
    """The number of clusters in the coarsest partition that is finer than all of these."""
    return len(set(zip(*labellings, strict=True)))


# In many dimensions a cluster takes in thousands of outlying points one by one.
@pytest.mark.parametrize(("dimensions", "ranks"), [(2, 1), (20, 1), (20, 3)])
def test_scipy_draws_the_tree_and_its_cuts_are_the_fits(fit, run, tmp_path, dimensions, ranks):
    table, truth = blobs(dimensions)
    result = fit(table, "--no-refine", ranks=ranks)
    tree = result.dataset("tree")
    assert hierarchy.is_valid_linkage(tree) and hierarchy.is_monotonic(tree)
    assert sorted(hierarchy.dendrogram(tree, no_plot=True)["leaves"]) == list(range(len(table)))
    lasting = 0
    for k, found in enumerate(result.fits):
        cut = hierarchy.fcluster(tree, found.strength, "distance")
        assert count(cut, found.labels) == count(cut)
        if all(count(found.labels, later.labels) == count(found.labels) for later in result.fits[k:]):
            assert count(cut) == count(found.labels)
            lasting += 1
    assert lasting > len(result.fits) / 2

    assert run("export", result.out, "--clusters", 3, "--out", tmp_path / "cut.csv").returncode == 0
    assert count(pd.read_csv(tmp_path / "cut.csv").cluster, truth) == 3


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_merge_that_the_path_undoes_is_not_in_the_tree(fit, tmp_path, ranks):
    # Unit 1 is pulled up by 4 λ and so meets unit 0 at λ = 1/6. Their own edge can hold them while the pull on it,
    # 2 λ - 1/2, is at most λ: up to λ = 1/2.
    table = pd.DataFrame({"unit": [0, 1, 2], "y": [1.0, 0, 50]})
    pd.DataFrame({"from": [0, 1], "to": [1, 2], "weight": [1, 4]}).to_csv(tmp_path / "edges.csv", index=False)
    options = "--unit unit --no-standardize --lambda 0.3,1,10 --no-refine --graph"
    result = fit(table, options, tmp_path / "edges.csv", ranks=ranks)
    assert [list(found.labels) for found in result.fits] == [[0, 0, 1], [0, 1, 2], [0, 1, 1]]
    cuts = [hierarchy.fcluster(result.dataset("tree"), strength, "distance") for strength in (1, 10)]
    assert [list(pd.factorize(cut)[0]) for cut in cuts] == [[0, 1, 2], [0, 1, 1]]
