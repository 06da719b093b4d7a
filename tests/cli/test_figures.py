"""The figures that draw a fit over the data: curves, series, images and maps."""

import re

import numpy as np
import pandas as pd
import pytest
from page import Page, numbers
from scipy import special


def from_pixels(dots, values):
    """The map from pixels to the data's units, given the dots of these values."""
    x, y = (np.polyfit(np.sort(sign * dots[:, k]), np.sort(values[:, k]), 1) for k, sign in enumerate([1, -1]))
    return lambda pixels: np.c_[np.polyval(x, pixels[:, 0]), np.polyval(y, -pixels[:, 1])]


@pytest.mark.parametrize("ranks", [1, 3])
def test_curves_are_the_fitted_rates_over_the_data(fit, make_panel, ranks):
    table = make_panel("poisson", centres=((0.5, 0.4), (2, -0.3))).eval("x = 50 + 10 * x").eval("people = 1 + unit % 3")
    options = "--model poisson --unit unit --response y --varying x --shared z --exposure people --groups group"
    result = fit(table, options, ranks=ranks)
    page = Page(result)
    in_units = from_pixels(np.vstack(page.dots("curves")), np.c_[table.x, table.y / table.people])
    coefficients, (shared,) = result.dataset("selected/coefficients"), result.dataset("selected/shared")
    for group, (dots, line) in enumerate(zip(page.dots("curves"), page.lines("curves"), strict=True)):
        rows = table[table.group == group]
        np.testing.assert_allclose(in_units(dots), np.c_[rows.x, rows.y / rows.people], atol=0.03)
        x, rate = in_units(line).T
        np.testing.assert_allclose(
            rate, np.exp(coefficients[group] @ [x**0, x]) * np.exp(shared * rows.z).mean(), atol=0.03
        )


def test_a_binary_outcome_is_drawn_as_means_against_time(fit):
    unit, week = np.divmod(np.arange(1600), 8)
    chance = special.expit(0.1 * (week - 3) ** 2 - 1)
    table = pd.DataFrame(
        {"id": unit, "week": week, "square": week**2, "y": np.random.default_rng(1).binomial(1, chance)}
    )
    result = fit(
        table.assign(g=0), "--model binomial --unit id --time week --response y --varying week,square --groups g"
    )
    page = Page(result)
    (dots,), (line,) = page.dots("curves"), page.lines("curves")
    weeks = np.arange(8)
    in_units = from_pixels(dots, np.c_[weeks, table.groupby("week").y.mean()])
    expected = special.expit(result.dataset("selected/coefficients")[0] @ [weeks**0, weeks, weeks**2])
    np.testing.assert_allclose(in_units(line), np.c_[weeks, expected], atol=0.003)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_series_has_its_segments_and_breaks(fit, ranks):
    random = np.random.default_rng(2)
    year = 1900 + random.permutation(90)
    table = pd.DataFrame(
        {"id": [f"u{k}" for k in range(90)], "year": year, "v": random.normal(9 * (year > 1929) - 4 * (year > 1959))}
    )
    result = fit(table, "--unit id --time year --graph chain", ranks=ranks)
    segments, name = result.table("segments"), table.set_index("year").id
    assert segments[["first_time", "last_time"]].to_numpy().tolist() == [[1900, 1929], [1930, 1959], [1960, 1989]]
    assert list(segments["first"]) == list(name[segments.first_time]) and list(segments["last"]) == list(
        name[segments.last_time]
    )
    assert list(segments.cluster) == list(result.table("units").set_index("unit").cluster[segments["first"]])
    page = Page(result)
    assert (
        [row[0] for row in page.rows("breaks")[1:]]
        == re.findall(r"^  (19\d\d) .*%", result.stdout, re.MULTILINE)
        == ["1930", "1960"]
    )
    in_units = from_pixels(page.dots("segments")[0], table[["year", "v"]].to_numpy())
    lines = sorted(in_units(line).tolist() for line in page.lines("segments"))
    means = table.groupby((year - 1900) // 30).v.mean()
    np.testing.assert_allclose(
        lines, [[[1900 + 30 * k, means[k]], [1929 + 30 * k, means[k]]] for k in range(3)], atol=0.02
    )


def test_breaks_are_printed_as_dates(fit):
    days = pd.date_range("2020-02-01", periods=60)
    table = pd.DataFrame({"day": days, "v": np.random.default_rng(3).normal(9 * (days.month > 2))})
    result = fit(table, "--time day --graph chain")
    assert "  2020-03-01 " in result.stdout and result.table("segments").first_time[1] == "2020-03-01"


@pytest.mark.parametrize(("channels", "ranks"), [(1, 1), (3, 3)])
def test_an_image_is_drawn_as_one(fit, channels, ranks):
    patch = np.zeros((18, 25), bool)
    patch[2:9, 12:] = True
    values = np.random.default_rng(4).normal(patch[:, :, None] * np.array([12, 8, -9][:channels]))
    table = pd.DataFrame(values.reshape(-1, channels)).add_prefix("v")
    data, fitted, clusters = Page(fit(table, "--graph grid:18,25", ranks=ranks)).images().values()
    assert np.corrcoef(data[:, :, :channels].ravel(), values.ravel())[0, 1] > 0.999
    for image in (fitted, clusters):
        np.testing.assert_array_equal((image != image[0, 0]).any(axis=2), patch)


def test_a_smoothed_series_is_not_described_as_clusters(fit):
    wave = np.sin(np.arange(300) / 20)
    table = pd.DataFrame({"v": np.random.default_rng(5).normal(wave, 0.3)})
    result = fit(table, "--graph chain --select smooth", ranks=2)
    page = Page(result)
    assert page.root.findtext(".//h1") == "300 units, smoothed" and page.part("clusters") is None
    (printed,) = re.findall(r"penalised fit at λ = (\S+), which", result.stdout)
    assert (
        float(printed) == pytest.approx(result.summary["selected"]["lambda"], rel=0.006)
        and "Found" not in result.stdout
    )
    x, y = from_pixels(page.dots("segments")[0], np.c_[np.arange(300), table.v])(*page.lines("segments")).T
    np.testing.assert_allclose(y, result.table("units").v[x.round().astype(int)], atol=0.005)


@pytest.fixture
def places():
    north, east = np.divmod(np.arange(150), 15)
    return pd.DataFrame({"lat": 55.5 + north, "lon": (east + 353) % 360 - 180, "people": 20000 + 1000 * east})


def test_a_map_has_north_upward_and_no_seam_at_the_date_line(fit, places):
    (dots,) = Page(fit(places, "--columns people --coordinates lat,lon --clusters 1")).dots("map")
    assert (
        np.corrcoef(dots[:, 0], places.lon % 360)[0, 1] > 0.9999 and np.corrcoef(dots[:, 1], places.lat)[0, 1] < -0.9999
    )
    assert np.ptp(dots[:, 0]) / np.ptp(dots[:, 1]) == pytest.approx(14 * np.cos(np.radians(60)) / 9, rel=0.01)
    assert np.ptp(dots[:, 1]) > 500


def test_a_map_of_counts_has_rates_and_relative_risks(fit, places):
    is_north = places.lat > 61
    places["cases"] = np.random.default_rng(6).poisson(places.people * np.where(is_north, 15e-4, 4e-4))
    result = fit(places, "--model poisson --response cases --exposure people --coordinates lon,lat", ranks=3)
    page = Page(result)
    totals, overall = places.groupby(is_north).sum(), places.cases.sum() / places.people.sum()
    heading, *rows = page.rows("rates")
    assert heading[2:] == ["Fitted rate per 100,000", "Relative risk"]
    for row, rate, cluster in zip(
        rows, totals.cases / totals.people, result.table("clusters").itertuples(), strict=True
    ):
        expected = np.array([rate, np.exp(cluster.lower), np.exp(cluster.upper)])
        assert numbers(row[2]) == pytest.approx(1e5 * expected, rel=0.006)
        assert numbers(row[3]) == pytest.approx(expected / overall, abs=0.006)
    colours = [bytes.fromhex(path.get("stroke")[1:]) for path in page.part("map-0").iterfind(".//path[@class='dots']")]
    reds = {len(dots): red > blue for dots, (red, _, blue) in zip(page.dots("map-0"), colours, strict=True)}
    assert reds == {is_north.sum(): True, (~is_north).sum(): False}
    assert sum(map(len, page.dots("map-observed"))) == 150


def test_figures_do_not_grow_with_the_data(fit):
    random = np.random.default_rng(7)
    row = np.arange(160_000)
    table = pd.DataFrame(
        {"id": row // 400, "x": random.normal(size=row.size), "y": random.normal(size=row.size), "g": row // 80_000}
    )
    for options in (
        "--model gaussian --unit id --response y --varying x --groups g",
        "--columns y --graph chain --groups g",
        "--columns y --graph grid:400,400 --groups g",
        "--columns y --coordinates x,id --groups g",
    ):
        page = Page(fit(table, options, "--lambda 0" if "graph" in options else ""))
        assert page.figures & {"curves", "segments", "pixels", "map"} and len(page.html) < 300_000


@pytest.mark.parametrize("ranks", [1, 3])
def test_hazard_ratios_are_drawn_over_the_events(fit, ranks):
    random = np.random.default_rng(1)
    unit, x, z = np.arange(12000) // 300, random.integers(0, 4, 12000), random.normal(size=12000)
    slopes = np.array([-0.4, 0.5])
    time = random.exponential(np.exp(-slopes[unit % 2] * x - z - random.normal(size=40)[unit]))
    table = pd.DataFrame({"unit": unit, "group": unit % 2, "x": x, "z": z, "t": time.clip(max=2), "died": time < 2})
    options = "--model cox --unit unit --response t --status died --varying x --shared z --groups group"
    result = fit(table, options, ranks=ranks)
    page = Page(result)
    assert "as log hazard ratios" in page.text("estimates") and "as log hazard ratios" in result.stdout
    lines, dots = page.lines("curves"), page.dots("curves")
    fitted = [
        np.c_[range(4), slope * (np.arange(4) - x[unit % 2 == group].mean())]
        for group, (slope,) in enumerate(result.dataset("selected/coefficients"))
    ]
    in_units = from_pixels(np.vstack(lines), np.vstack(fitted))
    for group, slope in enumerate(slopes):
        np.testing.assert_allclose(in_units(lines[group]), fitted[group], atol=0.02)
        np.testing.assert_allclose(in_units(dots[group])[:, 1], slope * (np.arange(4) - 1.5), atol=0.08)


def test_a_factors_base_level_is_named_on_its_axis(fit, make_panel):
    table = make_panel("gaussian").assign(arm=lambda rows: np.where(rows.x > 0, "placebo", "treated"))
    page = Page(fit(table, "--model gaussian --unit unit --response y --varying arm --groups group"))
    assert re.search(r"placebo\s*treated", page.text("curves"))
