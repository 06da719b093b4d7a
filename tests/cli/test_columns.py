"""What the columns of a table become, in a fit and again in a prediction."""

import h5py
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from test_predict import predict

__all__ = ["predict"]

POOLED = "--unit id --response y --groups all"
OWN = "--lambda 0 --select none --graph chain"

on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])


def estimates(result):
    shared = {term: entry["estimate"] for term, entry in result.summary["selected"]["shared"].items()}
    return dict(result.table("clusters")[["term", "estimate"]].to_numpy()) | shared


@pytest.fixture
def rates():
    random = np.random.default_rng(1)
    table = pd.DataFrame({"id": np.arange(200) // 10, "all": 1, "x": random.normal(size=200)})
    table["people"] = random.integers(2000, 200_000, 20)[table.id]
    return table.assign(y=random.poisson(table.people / 1000 * np.exp(0.2 * table.x)))


@on_1_and_3_ranks
def test_an_exposure_is_an_offset_of_its_logarithm(fit, predict, rates, ranks):
    rates["o"] = 0.1 * (rates.id % 3)
    expected = smf.glm("y ~ x", rates, family=sm.families.Poisson(), exposure=rates.people, offset=rates.o).fit()
    idle = pd.concat([rates, rates[:2].assign(people=0, y=0)])
    result = fit(idle, "--model poisson --varying x --exposure people --offset o", POOLED, ranks=ranks)
    assert "Dropped 2 row(s) with no exposure" in result.stdout
    assert_allclose(list(estimates(result).values()), expected.params, atol=1e-6)
    assert_allclose(predict(result, idle).fitted, [*expected.fittedvalues, 0, 0], rtol=1e-5)


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (-5, "--model poisson", "line 9, column 'people': an exposure cannot be negative"),
        (0, "--model poisson", "line 9, column 'people': a row with events needs an exposure"),
        (5, "--model gaussian", "--exposure applies only to a model with a log link"),
    ],
)
def test_a_bad_exposure(fit, rates, people, options, message):
    rates.loc[7, ["people", "y"]] = people, 3
    assert message in fit(rates, options, "--exposure people", POOLED, status=2).stderr


@on_1_and_3_ranks
@pytest.mark.parametrize("kind", ["people", "thousands", "months"])
def test_an_offset_that_is_no_logarithm_is_refused(fit, rates, kind, ranks):
    months = 1 + np.arange(200) % 12
    rates["o"] = {"people": rates.people, "thousands": rates.people / 1000, "months": months}[kind]
    if kind == "months":
        rates["y"] = np.random.default_rng(2).poisson(3 * months)
    message = fit(rates, "--model poisson --offset o", POOLED, status=2, ranks=ranks).stderr
    assert "column 'o': an offset is a logarithm" in message and "give --exposure" in message


@pytest.mark.parametrize("kind", ["nine decades", "whole", "ignored", "rare", "vast"])
def test_a_true_log_exposure_is_accepted(fit, rates, kind):
    random = np.random.default_rng(3)
    wide = random.uniform(0.01, np.log(1e9), 200)
    offset, mean = {
        "nine decades": (wide, np.exp(wide - 5 + random.normal(0, 2, 200))),
        "whole": (np.ceil(wide), np.exp(np.ceil(wide) - 10)),
        "ignored": (np.log(rates.people), np.full(200, 5)),
        "rare": (wide, np.exp(wide - 21)),
        "vast": (np.log(rates.people) + 50, rates.people / 1000),
    }[kind]
    rates = rates.assign(o=offset, y=random.poisson(mean))
    rate = estimates(fit(rates, "--model poisson --offset o", POOLED))["intercept"]
    assert rate == pytest.approx(np.log(rates.y.sum() / np.exp(rates.o).sum()), abs=1e-5)


@on_1_and_3_ranks
def test_shares_of_trials_are_fitted_as_their_counts(fit, predict, rates, ranks):
    random = np.random.default_rng(4)
    rates["n"] = random.integers(1, 50, 200)
    counts = rates.assign(y=random.binomial(rates.n, 0.6))
    shares = counts.assign(y=counts.y / counts.n)
    options = f"--model binomial --varying x --trials n {POOLED}"
    by_counts, by_shares = fit(counts, options), fit(shares, options, ranks=ranks)
    assert "read as a share" in by_shares.stdout and "read as a share" not in by_counts.stdout
    assert estimates(by_shares) == pytest.approx(estimates(by_counts), abs=1e-8)
    assert_allclose(predict(by_shares, shares.assign(id=99)).fitted, predict(by_counts, counts.assign(id=99)).fitted)
    percentages = shares.assign(y=100 * shares.y, n=200)
    assert "whole number of successes" in fit(percentages, options, status=2, ranks=ranks).stderr


def test_hdf5_is_held_to_the_same_rules(fit, rates, tmp_path):
    with h5py.File(tmp_path / "shares.h5", "w") as file:
        file.update({"y": [0.5, 0.25], "trials": [4, 4]})
    assert "whole number of successes" in fit(tmp_path / "shares.h5", "--model binomial", status=2).stderr
    with h5py.File(tmp_path / "rates.h5", "w") as file:
        file.update({"y": rates.y, "offset": rates.people})
    assert "/offset: an offset is a logarithm" in fit(tmp_path / "rates.h5", "--model poisson", status=2).stderr


@pytest.mark.parametrize(
    ("options", "formula"),
    [
        ("--varying x --shared f,g", "0 + f + g + x"),
        ("--varying x,g --shared f", "0 + g + f + x"),
        ("--varying x --shared smoker", "0 + smoker + x"),
        ("--varying x --shared f,one", "f + x"),
    ],
)
def test_without_an_intercept_the_first_factor_keeps_all_its_levels(fit, predict, rates, options, formula):
    random = np.random.default_rng(5)
    labels = {"f": list("abc"), "g": list("uv"), "smoker": ["yes", "no"]}
    table = rates.assign(one=1, **{name: random.choice(levels, 200) for name, levels in labels.items()})
    expected = smf.ols(f"y ~ {formula}", table).fit()
    result = fit(table, "--model gaussian --intercept none", POOLED, options)
    assert sorted(estimates(result).values()) == pytest.approx(sorted(expected.params), abs=1e-6)
    assert_allclose(predict(result, table[:3]).fitted, expected.fittedvalues[:3], atol=1e-6)


def test_a_new_level_that_looks_like_a_number_stays_a_level(fit, predict):
    table = pd.DataFrame({"id": 1, "all": 1, "dose": ["low", "high", "01"] * 2, "y": [1, 5, 9, 1, 5, 9]})
    result = fit(table, "--model gaussian --varying dose", POOLED)
    assert predict(result, table[2:3]).fitted[0] == pytest.approx(9)


@on_1_and_3_ranks
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--membership x", "line 3, column 'x': an earlier row of this unit has another value"),
        ("--membership gap", "line 192, column 'gap': the value is missing"),
        ("--membership all", "'all' is the same for every unit"),
        ("--membership people,twice", "'twice' is collinear"),
        ("--membership people --graph chain", "--membership applies only to a graph of the units' estimates"),
        ("--min-total people:5", "--min-total applies only to regions"),
        ("--min-total people:1e7 --graph chain", "too little for 1 region(s)"),
        ("--min-total people", "should be COL:VALUE"),
    ],
)
def test_bad_columns_about_units(fit, rates, options, message, ranks):
    table = rates.assign(twice=2 * rates.people + 1, gap=rates.people.where(rates.id < 19))
    assert message in fit(table, "--model poisson --unit id --response y", options, status=2, ranks=ranks).stderr


@pytest.mark.parametrize("correlation", ["independence", "exchangeable"])
def test_tied_times_are_accepted_where_order_does_not_matter(fit, rates, correlation):
    options = f"--model gaussian --varying x --correlation {correlation} {POOLED}"
    tied = fit(rates.assign(t=np.arange(200) % 5), options, "--time t")
    assert "20 unit(s) have two rows at the same time" in tied.stdout
    assert estimates(tied) == pytest.approx(estimates(fit(rates, options)), rel=1e-6)


@on_1_and_3_ranks
def test_identifiers_are_no_measurements(fit, ranks):
    random = np.random.default_rng(6)
    numbers = random.choice(900_000, 60, replace=False)
    identifiers = {"CustomerID": numbers, "store_id": numbers % 4, "Serial No.": numbers, "k": np.arange(1, 61)}
    measurements = {
        "income": np.sort(numbers),
        "rank": random.permutation(60) + 1,
        "lipid": numbers,
        "lucky number": numbers % 7,
        "ID (mm)": numbers / 8,
        "age": np.arange(20, 80),
    }
    table = pd.DataFrame(identifiers | measurements)
    result = fit(table, OWN, ranks=ranks)
    assert result.dataset("terms") == list(measurements)
    assert "not measurements: 'CustomerID', 'store_id', 'Serial No.', 'k'." in result.stdout
    assert fit(table, OWN, "--columns k,age").dataset("terms") == ["k", "age"]


@on_1_and_3_ranks
def test_an_empty_row_keeps_its_place_on_a_graph(fit, ranks):
    table = pd.DataFrame({"a": [1, np.nan, 3, 4, np.nan], "b": [5, np.nan, 7, 8, np.nan]})
    for columns in ["a", "b"], ["a"]:
        result = fit(table[columns], OWN, ranks=ranks)
        assert result.summary["units"] == 5
        assert_allclose(result.fits[0].beta[[0, 2, 3]], table[columns].dropna())
    assert "2 row(s) are empty, and are skipped" in fit(table, "--lambda 0 --select none", ranks=ranks).stdout


@on_1_and_3_ranks
def test_longitude_and_latitude_lie_on_the_sphere(fit, predict, ranks):
    random = np.random.default_rng(7)
    east, north = random.uniform([170, 60], [190, 85], (200, 2)).T
    table = pd.DataFrame({"Lat": north, "site_lng": (east + 180) % 360 - 180, "v": 9.0 * (east > 179.99)})
    result = fit(table, "--coordinates Lat,site_lng --graph knn:3 --groups v --columns v", ranks=ranks)
    east, north = np.radians([east, north])
    points = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    nearest = KDTree(points).query(points, k=4)[1]
    expected = {frozenset([row[0], other]) for row in nearest for other in row[1:]}
    assert set(map(frozenset, result.dataset("graph/edges"))) == expected
    # 185° east is 175° west.
    new = pd.DataFrame({"lat": [70, 70], "site_lng": [186, -186]})
    assert_allclose(predict(result, new).fitted_v, [9, 0], atol=1)


def test_a_units_longitudes_are_averaged_across_the_date_line(fit):
    table = pd.DataFrame({"id": list("aabc"), "lon": [179, -177, 0, 9], "lat": [1, 3, 0, 9], "v": [1, 2, 3, 4]})
    places = fit(table, "--unit id --coordinates lon,lat --no-refine").dataset("places")
    assert_allclose(places[0] % 360, [181, 2])
    assert "in the plane" in fit(table.assign(lat=1000 * table.lat), "--unit id --coordinates lon,lat").stdout


def test_membership_places_a_new_unit_without_outcomes(fit, predict, tmp_path):
    random = np.random.default_rng(8)
    group = np.arange(120) % 2
    site = np.where(random.uniform(size=120) < np.where(group, 0.9, 0.1), "north", "south")
    unit = np.repeat(np.arange(120), 6)
    table = pd.DataFrame({"id": unit, "site": site[unit], "y": random.normal(8 * group[unit])})
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update({"y": table.y, "unit": unit, "membership": 1.0 * (site == "south")})
    new = pd.DataFrame({"site": ["north", "south"], "m0": [0, 1]})
    expected = [8 * group[site == level].mean() for level in new.site]
    by_table = fit(table, "--model gaussian --unit id --response y --membership site")
    for result in by_table, fit(tmp_path / "data.h5", "--model gaussian", ranks=3):
        assert_allclose(predict(result, new).fitted, expected, atol=0.3)


PERIODS = {
    "quarters": [f"{year}Q{quarter}" for year in range(1995, 2010) for quarter in range(1, 5)],
    "the year last": [f"Q{quarter} {year}" for year in range(1995, 2010) for quarter in range(1, 5)],
    "weeks": [f"week {week}" for week in range(1, 61)],
}


@on_1_and_3_ranks
@pytest.mark.parametrize("kind", PERIODS)
def test_periods_are_ordered_by_their_numbers(fit, kind, ranks):
    periods = PERIODS[kind]
    table = pd.DataFrame({"t": periods, "v": np.random.default_rng(1).normal(9 * (np.arange(60) >= 25))})
    result = fit(table.sample(frac=1, random_state=1), "--graph chain --time t", ranks=ranks)
    times = result.table("segments")[["first_time", "last_time", "earliest_time", "latest_time"]]
    assert times.to_numpy().tolist() == [[periods[k] for k in row] for row in [[0, 24, 0, 0], [25, 59, 25, 25]]]
    assert "order of their first rows" not in result.stdout


def test_an_order_of_times_that_is_a_guess_is_shown(fit):
    result = fit(pd.DataFrame({"t": ["dusk", "dawn", "noon"], "v": [1, 2, 4]}), "--graph chain --time t")
    assert "in the order of their first rows: 'dusk', 'dawn', 'noon'." in result.stdout


@on_1_and_3_ranks
def test_a_curve_in_dates_is_one_in_days(fit, predict, rates, ranks):
    days = np.arange(200) * 3 % 97
    table = rates.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"), days=days)
    result = fit(table, "--model gaussian --shared poly(day,2)", POOLED, ranks=ranks)
    assert_allclose(predict(result, table).fitted, smf.ols("y ~ days + I(days**2)", table).fit().fittedvalues, 1e-6)


def test_a_new_row_without_a_covariate_keeps_its_place(fit, predict, make_panel):
    table = make_panel("gaussian", centres=((-2, 1), (2, -1)))
    result = fit(table, "--model gaussian --unit unit --response y --varying x --shared z")
    whole = predict(result, table)
    lacks = (table.unit == 1) | (table.index % 7 == 0)
    found = predict(result, table.assign(z=table.z.mask(lacks)))
    pd.testing.assert_frame_equal(found, whole.assign(fitted=whole.fitted.mask(lacks)))
    new = predict(result, table.assign(z=table.z.mask(lacks), unit=table.unit + 1000))
    assert list(new.source == "prior") == list(table.unit == 1)


@on_1_and_3_ranks
def test_given_groups_are_named_in_the_order_of_their_clusters(fit, rates, ranks):
    table = rates.assign(arm=np.array(["placebo", "high", "low"])[rates.id % 3])
    result = fit(table, "--model gaussian --unit id --response y --groups arm", ranks=ranks)
    assert "the clusters are these groups of 'arm': 'placebo', 'high', 'low'." in result.stdout
    assert list(result.table("units").cluster) == list(np.arange(20) % 3)


def test_a_regression_without_units_says_so(fit, rates):
    assert "Each row is a unit of its own" in fit(rates[:30], "--model gaussian --response y").stdout
