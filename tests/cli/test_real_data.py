"""Public data sets, which are kept outside the repository: see the `shared_data` fixture."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

TAIWAN = "--model multinomial --unit town --time year --category cause --count count --reference main"
PANELS = {
    "binary/Males.csv": "binomial --unit nr --time year --response union --shared wage,married",
    "binary/VerbAgg.csv": "binomial --unit id --response r2 --varying mode --shared btype,situ",
    "binary/bacteria.csv": "binomial --unit ID --time week --response y --shared week,trt",
    "binary/cracker_nabisco.csv": "binomial --unit id --time t --response y --varying price.nabisco",
    "binary/muscatine.csv": "binomial --unit id --time occasion --response obese --shared age,gender",
    "binary/ohio.csv": "binomial --unit id --time age --response resp --shared age,smoke --correlation exchangeable",
    "binary/respiratory.csv": "binomial --unit center,id --time visit --response outcome --shared treat,age,baseline",
    "binary/senate112_votes.csv": "binomial --unit icpsr --response yea --varying nominate_spread_1",
    "binary/toenail.csv": "binomial --unit patientID --time visit --response outcome --shared time,treatment"
    " --event 'moderate or severe' --correlation ar1",
    "panels/Cigar.csv": "gaussian --unit state --time year --response sales --varying price --shared ndi,year",
    "panels/Fatalities.csv": "poisson --unit state --time year --response fatal --varying beertax --shared unemp",
    "panels/PatentsRD.csv": "poisson --unit fi --time year --response patent --varying rdexp --shared spil",
    "panels/Produc.csv": "gaussian --unit state --time year --response gsp --varying emp --shared pcap,unemp",
    "panels/epil.csv": "poisson --unit subject --time period --response y --shared period,trt,lbase",
    "panels/gapminder.csv": "gaussian --unit country --time year --response lifeExp --varying year --shared gdpPercap",
    "panels/london_ward_month.csv": "poisson --unit ward --time t --response count --varying t",
    "panels/sacramento.csv": "gaussian --unit house --response price_z --varying beds_z,baths_z,sq__ft_z --ridge 0.1"
    " --coordinates latitude,longitude",
    "panels/sleepstudy.csv": "gaussian --unit Subject --time Days --response Reaction --varying Days",
}
# Their edges weigh less than a millionth of the mean, so the default path ends without them (docs/path.md).
FAR_OUTLIERS = {"panels/gapminder.csv": ["Kuwait"], "panels/london_ward_month.csv": ["E05000644", "E05000649"]}


def assert_converged_and_finite(result):
    assert result.summary["status"] == "converged"
    for found, row in zip(result.fits, result.summary["fits"], strict=True):
        assert row["status"] == "converged"
        assert np.isfinite([row["lambda"], row["objective"], row["gap"]]).all()
        assert np.isfinite(found.coefficients).all() and np.isfinite(found.shared).all()
    assert np.isfinite(result.table("units")[result.dataset("terms")].to_numpy(float)).all()
    clusters = result.table("clusters")
    assert np.isfinite(clusters.estimate).all()
    np.testing.assert_array_equal(np.isfinite(clusters.std_error), clusters["flags"] == "")
    assert np.isfinite(result.summary["selected"]["bic"])


@pytest.mark.parametrize("ranks", [1, 2])
def test_taiwan_has_its_known_values(fit, shared_data, ranks):
    options = "--graph threshold:0.5 --lambda 0.2,0.5,20 --tol 1e-7 --no-refine"
    result = fit(shared_data / "taiwan" / "deaths.csv", TAIWAN, options, ranks=ranks)
    summary = result.summary
    assert (summary["units"], summary["edges"], summary["components"]) == (367, 33_581, 15)
    assert result.dataset("units")[0] == "0101"
    unpenalised = 346_744.637
    assert summary["unpenalised_objective"] == pytest.approx(unpenalised, abs=2e-3)
    known = [(354_674.617, 130, 126_619), (355_742.929, 86, 120_397), (357_185.804, 18, 110_473)]
    for row, (objective, clusters, bic) in zip(summary["fits"], known, strict=True):
        assert row["objective"] == pytest.approx(objective, abs=1e-6 * (objective - unpenalised))
        assert row["gap"] <= 1e-7
        assert row["clusters"] == clusters
        assert row["bic"] == pytest.approx(bic, abs=2)
    assert_converged_and_finite(result)
    assert result.table("units")["flags"].str.contains("isolated").sum() == 13


def test_us_counties_converge(fit, shared_data):
    options = "--model multinomial --unit fips --time year --category party --count count --no-refine --graph"
    counts = shared_data / "counts"
    result = fit(counts / "us_county_votes.csv", options, counts / "us_county_edges_votes.csv")
    assert (result.summary["units"], result.summary["edges"]) == (3112, 9236)
    assert_converged_and_finite(result)
    assert result.summary["fits"][-1]["clusters"] == result.summary["components"]


def test_london_wards_converge(fit, shared_data):
    options = "--model multinomial --unit ward --category minor --count count --no-refine"
    result = fit(shared_data / "counts" / "london_ward_crime.csv", options)
    assert result.summary["units"] == 632
    assert_converged_and_finite(result)


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_fits_with_default_settings(fit, shared_data, name):
    result = fit(shared_data / name, "--model", shlex.split(PANELS[name]))
    assert_converged_and_finite(result)
    outliers, labels = FAR_OUTLIERS.get(name, []), result.fits[-1].labels
    assert result.summary["fits"][-1]["clusters"] == result.summary["components"] + bool(outliers)
    if outliers:
        assert sorted(np.array(result.dataset("units"))[labels == np.bincount(labels).argmin()]) == outliers


def test_the_automatic_path_starts_with_hardly_any_fusion(fit, shared_data):
    # With thousands of events each, the wards differ clearly, but a few outliers have edges of almost no weight.
    name = "panels/london_ward_month.csv"
    summary = fit(shared_data / name, "--no-refine --model", PANELS[name]).summary
    assert summary["fits"][0]["clusters"] > summary["units"] / 2


@pytest.mark.parametrize("name", ["taiwan/deaths.csv", "panels/PatentsRD.csv", "binary/VerbAgg.csv"])
def test_ranks_order_seed_and_an_interruption_leave_the_partition(fit, shared_data, tmp_path, name):
    options = shlex.split(f"--model {PANELS[name]}" if name in PANELS else TAIWAN)
    first = fit(shared_data / name, options).table("units").set_index("unit").cluster
    shuffled = tmp_path / "shuffled.csv"
    table = pd.read_csv(shared_data / name, dtype=str, keep_default_na=False)
    table.sample(frac=1, random_state=1).iloc[:, ::-1].to_csv(shuffled, index=False)
    fit(shuffled, options, "--seed 5 --max-seconds 0", out=tmp_path / "other", status=3)
    other = fit(shuffled, options, "--seed 5 --resume", out=tmp_path / "other", ranks=2).table("units")
    assert first.nunique() > 1
    assert adjusted_rand_score(first[other.unit], other.cluster) == 1
