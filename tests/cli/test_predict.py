"""Prediction for known units, for new units with their own rows, and for new units among neighbours."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import special

ROLES = "--model binomial --unit unit --time time --response y --varying x --shared z"


@pytest.fixture
def predict(run, tmp_path):
    def run_predict(result, table, *options, ranks=1):
        table.to_csv(tmp_path / "new.csv", index=False)
        out = tmp_path / "predicted.csv"
        done = run("predict", result.out, tmp_path / "new.csv", "--out", out, "--force", *options, ranks=ranks)
        assert done.returncode == 0, done.stderr
        return pd.read_csv(out)

    return run_predict


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_known_and_new_units_of_a_panel(fit, predict, make_panel, ranks):
    table = make_panel("binomial", units=160, rows=30, centres=[(-1, 1.5), (1, -1.5)])
    result = fit(table[table.unit < 120], ROLES)
    units = result.table("units")
    new = table[table.unit >= 100].sample(frac=1, random_state=1).reset_index(drop=True)
    predicted = predict(result, new, ranks=ranks)

    np.testing.assert_array_equal(predicted.unit, new.unit)
    np.testing.assert_array_equal(predicted.source, np.where(new.unit < 120, "known", "data"))
    np.testing.assert_array_equal(predicted.cluster, units.cluster[new.group])
    assert predicted.probability.between(0.5, 1).all()
    own = units.iloc[new.group].reset_index()
    shared = result.summary["selected"]["shared"]["z"]["estimate"]
    expected = special.expit(own.intercept + own.x * new.x + shared * new.z)
    known = new.unit < 120
    by_cluster = units.groupby("cluster")[["intercept", "x"]].first()
    means = special.expit(
        by_cluster.intercept.to_numpy() + np.outer(new.x, by_cluster.x) + shared * new[["z"]].to_numpy()
    )
    averaged = (result.dataset("selected/memberships")[new.unit[known]] * means[known]).sum(axis=1)
    np.testing.assert_allclose(predicted.fitted[known], averaged, atol=1e-6)
    np.testing.assert_allclose(predicted.fitted, expected, atol=0.05)


@pytest.mark.parametrize("ranks", [1, 3])
def test_new_places_take_their_neighbours_cluster(fit, predict, ranks):
    random = np.random.default_rng(4)
    table = pd.DataFrame(random.uniform(-1, 1, size=(700, 3)), columns=["east", "north", "x"])
    mean = np.where(table.east > 0, 3 + 2 * table.x, -table.x)
    table["y"] = mean + random.normal(size=700, scale=0.3)
    result = fit(table[:600], "--model gaussian --response y --varying x --coordinates east,north", ranks=ranks)
    predicted = predict(result, table[600:].drop(columns="y"), ranks=ranks)
    assert set(predicted.source) == {"neighbours"}
    inland = table.east[600:].abs().to_numpy() > 0.15
    np.testing.assert_allclose(predicted.fitted[inland], mean[600:][inland], atol=0.3)


def test_ids_that_pandas_wrote_as_floats_are_known(fit, predict, make_panel):
    result = fit(make_panel("binomial"), ROLES, "--groups group")
    assert list(predict(result, pd.DataFrame({"unit": [0.0, 1.0, 1.5], "x": 0, "z": 0})).source) == [
        "known",
        "known",
        "prior",
    ]


def test_a_missing_covariate_is_named(fit, run, make_panel, tmp_path):
    table = make_panel("binomial")
    table.drop(columns="z").to_csv(tmp_path / "new.csv", index=False)
    done = run("predict", fit(table, ROLES).out, tmp_path / "new.csv", "--out", tmp_path / "p.csv", ranks=2)
    assert done.returncode == 2
    assert done.stderr.count("'z'") == 1
    assert not (tmp_path / "p.csv").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_cluster_whose_covariate_hardly_varies_is_not_extrapolated(fit, predict, ranks):
    random = np.random.default_rng(2)
    east = np.linspace(-1, 1, 200)
    x = random.normal(size=200) * np.where(east > 0, 1e-4, 1)
    table = pd.DataFrame({"east": east, "x": x, "side": east > 0, "y": x + random.normal(size=200, scale=0.3)})
    result = fit(table, "--model gaussian --response y --varying x --coordinates east --groups side", ranks=ranks)
    assert result.table("units").x.abs().max() > 20
    assert predict(result, pd.DataFrame({"east": [0.5], "x": [2.0]})).fitted[0] == pytest.approx(2, abs=0.4)


@pytest.fixture
def doses(fit):
    """A fit in which y is dose + 2 age, and 5 more at the côte."""
    table = pd.DataFrame(
        {"id": "é", "dose": [1, 2, 4, 3, 9], "age": [1, 5, 2, 2, 3], "site": ["alp", "côte"] * 2 + ["alp"]}
    )
    table["y"] = table.dose + 2 * table.age + 5 * (table.site == "côte")
    return fit(table, "--model gaussian --unit id --response y --varying dose,age,site")


def test_new_rows_as_a_spreadsheet_saves_them(doses, run, tmp_path):
    # Only the dose shows that the point in the age groups thousands.
    (tmp_path / "new.txt").write_text("New rows\r\nID\tSite\tDose\tAge\r\ne\u0301\tco\u0302te\t0,5\t1.000\r\n", "utf-8")
    done = run("predict", doses.out, tmp_path / "new.txt", "--out", tmp_path / "p.csv")
    assert done.returncode == 0, done.stderr
    [row] = pd.read_csv(tmp_path / "p.csv").itertuples()
    assert (row.source, row.fitted) == ("known", pytest.approx(2005.5, rel=1e-4))


def test_a_new_covariate_that_is_not_finite_is_named(doses, run, tmp_path):
    with h5py.File(tmp_path / "new.h5", "w") as file:
        file["x"] = [[1, 2, 0], [1, np.nan, 0]]
    done = run("predict", doses.out, tmp_path / "new.h5", "--out", tmp_path / "p.csv")
    assert done.returncode == 2 and "/x: row 1: a value must be finite" in done.stderr


def test_a_misspelt_event_is_not_taken_for_the_other_label(fit, run, tmp_path):
    table = pd.DataFrame({"id": "a", "y": ["sick", "well", "well"]})
    result = fit(table, "--model binomial --unit id --response y --event sick")
    (tmp_path / "new.csv").write_text("id,y\nb,well\nb,Sick\n")
    done = run("predict", result.out, tmp_path / "new.csv", "--header", "--out", tmp_path / "p.csv")
    assert done.returncode == 2 and "line 3, column 'y': 'Sick' is neither the event" in done.stderr


LINE = pd.DataFrame({"east": np.arange(6.0), "y": [1, 2, 1, 2, 1, 2]})


def test_a_fit_that_only_solved_keeps_its_coordinates(fit, predict):
    table = LINE.assign(id=list("abcdef"))
    result = fit(table, "--model gaussian --unit id --response y --coordinates east --lambda 0 --select none")
    np.testing.assert_allclose(predict(result, table).fitted, table.y, atol=1e-6)
    [row] = predict(result, pd.DataFrame({"id": ["g"], "east": [5.1]})).itertuples()
    assert (row.source, row.cluster) == ("neighbours", result.table("units").cluster[5])


def test_a_column_called_unit_is_no_key_unless_the_fit_had_one(fit, predict):
    table = LINE.assign(unit=1, y=LINE.y.mask(LINE.east == 0))
    assert "known" not in set(predict(fit(table, "--model gaussian --response y"), table).source)


def test_new_hdf5_rows_need_the_fits_offset(fit, run, tmp_path):
    result = fit(LINE, "--model poisson --response y --offset east")
    with h5py.File(tmp_path / "new.h5", "w") as file:
        file["y"] = [1, 2]
    done = run("predict", result.out, tmp_path / "new.h5", "--out", tmp_path / "p.csv")
    assert done.returncode == 2 and "/offset: it is missing" in done.stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_hdf5_fit_remembers_its_offset(fit, run, predict, tmp_path, ranks):
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file["y"], file["offset"], file["unit"] = [3, 6], np.log([1, 2]), [7, 7]
    result = fit(tmp_path / "old.h5", "--model poisson", ranks=ranks)
    with h5py.File(tmp_path / "new.h5", "w") as file:
        file["y"] = [1, 2]
    done = run("predict", result.out, tmp_path / "new.h5", "--out", tmp_path / "p.csv")
    assert done.returncode == 2 and "/offset: it is missing" in done.stderr
    assert predict(result, pd.DataFrame({"unit": [7], "offset": [np.log(10)]})).fitted[0] == pytest.approx(30, rel=1e-4)
