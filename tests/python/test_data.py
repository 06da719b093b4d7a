"""Every kind of frame, array, column and graph."""

from pathlib import Path
from typing import Any

import libpysal
import networkx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import pairfuse

PANEL: dict[str, Any] = {"model": "binomial", "unit": "id", "time": "week", "response": "sick", "varying": "dose"}


def to_polars(frame: pd.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({name: frame[name].tolist() for name in frame})


def test_clouds_are_found_with_their_means(clouds: pairfuse.Result, points: pd.DataFrame) -> None:
    assert clouds.labels.tolist() == [0] * 40 + [1] * 40 + [2] * 40
    np.testing.assert_allclose(clouds.coefficients, points.groupby(clouds.labels).mean())
    assert list(clouds.coefficients) == ["width", "height"]


def test_every_layout_of_the_same_numbers(clouds: pairfuse.Result, points: pd.DataFrame) -> None:
    array = points.to_numpy()
    records = np.zeros(len(points), dtype=[("tag", "S1"), ("width", "f8"), ("height", "f8")])
    records["width"], records["height"] = array.T
    for data in (
        np.ascontiguousarray(array),
        np.asfortranarray(array),
        array[::-1].copy()[::-1],
        array.astype(">f8"),
        array.astype(object),
        array.tolist(),
        records,
        points.to_dict("list"),
        points.convert_dtypes().assign(note=pd.Series([[1]] * 120), kind="a"),
        to_polars(points),
    ):
        np.testing.assert_array_equal(pairfuse.fit(data).estimates, clouds.estimates)


def test_missing_values_of_every_kind(points: pd.DataFrame) -> None:
    whole = (points * 10).round()
    whole.iloc[5, 0] = np.nan
    expected = pairfuse.fit(whole).estimates
    masked = np.ma.array(whole.fillna(1e9).to_numpy(), mask=whole.isna().to_numpy())
    for data in whole.astype("Int64"), masked, to_polars(whole).fill_nan(None).cast(pl.Int32):
        np.testing.assert_array_equal(pairfuse.fit(data).estimates, expected)


def test_polars_texts_and_truth_values(patients: pairfuse.Result, visits: pd.DataFrame) -> None:
    for data in to_polars(visits), to_polars(visits).with_columns(pl.col("ward").cast(pl.Categorical)):
        result = pairfuse.fit(data, shared="ward", **PANEL)
        pd.testing.assert_frame_equal(result.units, patients.units)
        pd.testing.assert_frame_equal(result.shared, patients.shared)
    assert patients.to_polars("shared")["term"].to_list() == patients.shared["term"].tolist()


def test_a_categorical_has_its_first_level_as_reference(visits: pd.DataFrame) -> None:
    levels = ["west", "south", "unused", "north"]
    for data in (
        visits.assign(ward=pd.Categorical(visits["ward"], levels)),
        to_polars(visits).with_columns(pl.col("ward").cast(pl.Enum(levels))),
    ):
        result = pairfuse.fit(data, shared="ward", clusters=2, **PANEL)
        assert result.shared["term"].tolist() == ["ward=south", "ward=north"]


def test_a_missing_text_drops_its_row(visits: pd.DataFrame) -> None:
    data = visits.assign(ward=visits["ward"].mask(visits.index < 3), group=visits["id"] // 130)
    assert "Dropped 3 row(s) with a missing value." in pairfuse.fit(data, shared="ward", groups="group", **PANEL).notes


@pytest.mark.parametrize(
    "names",
    [
        2**60 + np.arange(120),
        np.arange(120) / 2,
        pd.date_range("2020-01-01", periods=120),
        [f"é {k}" for k in range(120)],
    ],
)
def test_units_keep_their_names_and_types(names: Any, points: pd.DataFrame) -> None:
    data = points.assign(name=names)
    result = pairfuse.fit(data, unit="name")
    assert result.units["unit"].tolist() == data["name"].tolist()
    assert result.predict(data)["source"].eq("known").all()


def test_results_align_with_the_index(points: pd.DataFrame, clouds: pairfuse.Result) -> None:
    data = points.set_index(pd.Index(np.arange(120)[::-1] * 2, name="site"))
    result = pairfuse.fit(data)
    for frame in result.units, result.cut(3), result.predict(data):
        assert data.join(frame["cluster"])["cluster"].tolist() == clouds.labels.tolist()
    assert pairfuse.fit(data, unit="site").units["unit"].tolist() == data.index.tolist()


def test_roles_as_arrays(visits: pd.DataFrame) -> None:
    truth = (visits["id"] >= 130).to_numpy()
    result = pairfuse.fit(
        visits[["dose"]].to_numpy(),
        model="binomial",
        response=visits["sick"].to_numpy(),
        unit=visits["id"],
        truth=truth,
    )
    assert result.summary["selected"]["adjusted_rand_index"] == 1
    assert list(result.coefficients) == ["intercept", "x0"]
    assert result.predict([[0.5], [0.5]], unit=[159, 100])["cluster"].tolist() == [1, 0]


def test_roles_as_lists_and_frames(points: pd.DataFrame) -> None:
    places = pd.DataFrame({"lat": np.linspace(20, 25, 120), "lon": 121.0})
    result = pairfuse.fit(
        points, coordinates=places, unit=[f"site {k}" for k in range(120)], columns=np.array(["width"])
    )
    assert result.units.columns[2:].tolist() == ["width", "flags", "probability"]
    assert result.units["unit"][7] == "site 7"
    ax = result.plot()
    assert (ax.get_xlabel(), np.asarray(ax.collections[0].get_offsets())[0, 0]) == ("lon", 121)


def test_two_columns_of_one_name(points: pd.DataFrame, clouds: pairfuse.Result) -> None:
    result = pairfuse.fit(points.set_axis(["size", "size"], axis=1))
    np.testing.assert_array_equal(result.units["size"], clouds.estimates)
    np.testing.assert_array_equal(result.coefficients, clouds.coefficients)


@pytest.mark.parametrize("zone", [None, "Asia/Taipei"])
def test_dates_order_a_chain(zone: str | None) -> None:
    level = np.repeat([0.0, 9.0], 30) + np.random.default_rng(1).normal(size=60)
    days = pd.date_range("2020-01-01", periods=60, tz=zone)
    data = pd.DataFrame({"day": days, "level": level}).sample(frac=1, random_state=1)
    assert pairfuse.fit(data, graph="chain", time="day").segments["first_time"].tolist() == [days[0], days[30]]
    assert pairfuse.fit(pd.Series(level, days), graph="chain").segments["last_label"].tolist() == [days[29], days[59]]


def test_every_kind_of_graph_gives_the_closed_form(tmp_path: Path) -> None:
    """Two pairs of points, each of which is drawn together by λ times its edge's weight."""
    data = pd.DataFrame({"name": list("abcd"), "value": [0.0, 10, 20, 30]})
    edges = [("d", "b", 2.0), ("a", "c", 1.0)]
    table = pd.DataFrame(edges, columns=["from", "to", "weight"])
    table.to_csv(tmp_path / "edges.csv", index=False)
    matrix = sparse.coo_array(([2.0, 1, 0], ([3, 0, 0], [1, 2, 1])), shape=(4, 4))
    network: Any = networkx.Graph()
    network.add_weighted_edges_from(edges)
    neighbours = {"d": ["b"], "c": ["a"], "b": ["d"], "a": ["c"]}
    weights = libpysal.weights.W(neighbours, {"d": [2], "c": [1], "b": [2], "a": [1]}, silence_warnings=True)
    named = [edges, table, table[["weight", "to", "from"]], to_polars(table), network, weights]
    named.append(libpysal.graph.Graph.from_W(weights))
    numbered = [matrix, sparse.csr_matrix(matrix + matrix.T), networkx.from_scipy_sparse_array(matrix)]

    def solve(data: Any, graph: Any, **options: Any) -> Any:
        return pairfuse.fit(data, graph=graph, lambda_=1, select="none", tol=1e-10, **options).estimates[:, 0]

    for graph in [*named, *numbered, tmp_path / "edges.csv"]:
        np.testing.assert_allclose(solve(data, graph, unit="name", threads=2), [1, 12, 19, 28], atol=1e-3)
    for graph in named + numbered:
        np.testing.assert_allclose(solve(data.set_index("name"), graph), [1, 12, 19, 28], atol=1e-3)


def test_new_units_take_their_neighbours_cluster() -> None:
    level = np.repeat([0.0, 9.0], 20) + np.random.default_rng(1).normal(size=40)
    result = pairfuse.fit({"site": np.arange(40), "level": level}, unit="site", graph=networkx.path_graph(40))
    new = pd.DataFrame({"site": [100, 101], "level": np.nan})
    predicted = result.predict(new, graph=[(100, 39), (101, 0), (101, 777)], drop_unknown_edges=True)
    assert predicted[["unit", "cluster", "source"]].to_numpy().tolist() == [
        [100, 1, "neighbours"],
        [101, 0, "neighbours"],
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "negbin", "response": "count"},
        {"model": "huber", "response": "level"},
        {"model": "cox", "response": "days", "status": "died"},
        {"model": "gaussian", "response": "level", "intercept": "unit"},
    ],
)
def test_each_kind_of_regression_finds_two_slopes(options: dict[str, Any]) -> None:
    random = np.random.default_rng(5)
    unit, dose = np.repeat(np.arange(30), 30), random.normal(size=900)
    effect = np.where(unit < 15, -1, 1) * dose
    data = pd.DataFrame({"id": unit, "dose": dose, "count": random.poisson(np.exp(1 + effect))})
    data = data.assign(level=effect + random.normal(size=900), days=random.exponential(np.exp(-effect)), died=True)
    result = pairfuse.fit(data, unit="id", varying="dose", **options)
    assert result.labels.tolist() == [0] * 15 + [1] * 15
    np.testing.assert_allclose(result.coefficients["dose"], [-1, 1], atol=0.2)
    assert result.predict(data)["cluster"].tolist() == [0] * 450 + [1] * 450


@pytest.mark.parametrize("kind", ["stamps", "dates", "polars"])
def test_a_date_as_a_covariate_counts_in_days(kind: str) -> None:
    days = np.tile(np.arange(0, 60, 2), 4)
    stamps = pd.Timestamp("1970-01-11") + pd.to_timedelta(days, unit="D")
    level = 0.5 * days + np.random.default_rng(1).normal(size=120)
    data = pd.DataFrame({"id": np.arange(120) // 30, "day": stamps if kind == "stamps" else stamps.date, "y": level})
    given = to_polars(data) if kind == "polars" else data
    result = pairfuse.fit(given, model="gaussian", unit="id", time="day", response="y", varying="day", clusters=1)
    line = np.polyfit(days + 10, level, 1)
    np.testing.assert_allclose(result.coefficients.loc[0, ["day", "intercept"]], line, rtol=1e-6)
    np.testing.assert_allclose(result.predict(given[:1])["fitted"], np.polyval(line, 10), rtol=1e-6)


def test_a_series_as_a_term_keeps_its_name(visits: pd.DataFrame) -> None:
    roles: dict[str, Any] = {"varying": visits["dose"], "shared": (visits["week"] / 7).rename("month")}
    result = pairfuse.fit(visits, model="binomial", unit="id", response="sick", **roles)
    assert [*result.coefficients, *result.shared["term"]] == ["intercept", "dose", "month"]
    expected = result.predict(visits.assign(month=visits["week"] / 7))
    arrays = {keyword: values.to_numpy() for keyword, values in roles.items()}
    pd.testing.assert_frame_equal(result.predict(visits.assign(dose=0), **arrays), expected)
    other = pairfuse.fit(visits, model="binomial", unit="id", response="sick", varying=2 * visits["dose"])
    np.testing.assert_allclose(other.coefficients["varying"], result.coefficients["dose"] / 2, rtol=0.05)


def test_a_chain_is_shown_by_the_dates_of_its_index() -> None:
    days = pd.date_range("2020-01-01", periods=60)
    series = pd.Series(np.repeat([0.0, 9.0], 30) + np.random.default_rng(1).normal(size=60), days)
    result = pairfuse.fit(series, graph="chain")
    assert "2020-01-31" in repr(result)
    assert result.segments["latest_time"].tolist() == [days[0], days[30]]
    assert pd.Index(np.asarray(result.plot().lines[0].get_xdata())).equals(days)


def test_the_estimator_keeps_the_names_of_a_frame(points: pd.DataFrame) -> None:
    assert list(pairfuse.ConvexClustering().fit(points).result_.coefficients) == ["width", "height"]


def test_distances_are_not_taken_for_weights() -> None:
    edges = pd.DataFrame({"from": [0], "to": [1], "distance": [3.0]})
    result = pairfuse.fit([0.0, 10.0], graph=edges, lambda_=1, select="none", tol=1e-10)
    np.testing.assert_allclose(result.estimates[:, 0], [1, 9], atol=1e-3)
    assert any("'distance' is taken for distances" in note for note in result.notes)
