"""report.html and the closing text, compared with the other result files."""

import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from page import Page, numbers
from scipy.spatial.distance import pdist

PANEL = "--model binomial --unit unit --time time --response y --varying x --shared z"
PATH_FIGURES = {"counts", "paths", "dendrogram", "gaps", "iterations"}


@pytest.fixture
def blobs():
    group = np.repeat([0, 1, 2], [20, 50, 30])
    centres = np.array([[0, 0], [15, 0], [6, 20]])
    return pd.DataFrame(np.random.default_rng(1).normal(size=(100, 2)) + centres[group], columns=["width", "depth"])


@pytest.fixture
def counts():
    random = np.random.default_rng(2)
    shares = np.array([[0.6, 0.3, 0.05, 0.05], [0.6, 0.05, 0.05, 0.3]])[np.repeat([0, 1], [40, 20])]
    return pd.DataFrame([random.multinomial(400, row) for row in shares], columns=list("abcd"))


def test_the_page_opens_with_the_finding_and_needs_nothing_else(fit, blobs):
    page = Page(fit(blobs))
    finding = page.text("finding")
    assert finding.strip().startswith("100 units in 3 clusters")
    assert "largest has 50 units and the smallest 20" in finding and "The run converged" in finding
    line = next(line for line in finding.splitlines() if line.startswith("Cluster 2 (30 units, 30%)"))
    assert "higher mean of depth" in line
    assert numbers(line)[3:5] == pytest.approx([blobs.depth[70:].mean(), blobs.depth.mean()], rel=0.005)
    assert page.figures == PATH_FIGURES | {
        "criterion",
        "certainty",
        "sizes",
        "projection",
        "profiles",
        "estimates",
        "distances",
        "scores",
        "phases",
    }
    assert not {"script", "link", "img", "image", "iframe", "object"} & {element.tag for element in page.root.iter()}
    assert not re.search(r"url\(|@import|src=|href=\"[^#]", page.html)


def test_the_dots_are_the_units_by_cluster(fit, blobs):
    dots = Page(fit(blobs, ranks=2)).dots("projection")
    assert [len(cluster) for cluster in dots] == [50, 30, 20]
    drawn, values = np.vstack(dots), np.vstack([blobs[20:], blobs[:20]])
    assert np.corrcoef(drawn[:, 0], values[:, 0])[0, 1] > 0.99999
    assert np.corrcoef(drawn[:, 1], values[:, 1])[0, 1] < -0.99999


def test_the_projection_is_on_the_principal_components(fit):
    values = np.random.default_rng(3).normal(size=(80, 5)) * [1, 5, 1, 2.5, 1]
    page = Page(fit(pd.DataFrame(values, columns=list("abcde")), "--clusters 1"))
    scores, spreads, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    for k, drawn in enumerate(page.dots("projection")[0].T):
        assert abs(np.corrcoef(drawn, scores[:, k])[0, 1]) > 0.9999
        assert f"component {k + 1} ({spreads[k] ** 2 / (spreads**2).sum():.0%} of variance)" in page.text("projection")


def test_the_intervals_are_those_of_the_tables(fit, make_panel):
    result = fit(make_panel("binomial", units=40, rows=30), PANEL, "--groups group --correlation exchangeable", ranks=3)
    page = Page(result)
    assert "The groups were given" in page.text("finding") and not page.figures & PATH_FIGURES
    rows = {row[0]: row for row in page.rows("clusters")}
    for row in result.table("clusters").itertuples():
        shown = numbers(rows[str(row.cluster)][rows["Cluster"].index(row.term)])
        assert shown == pytest.approx([row.estimate, row.lower, row.upper], rel=0.006)
    shared = result.summary["selected"]["shared"]["z"]
    expected = pytest.approx([shared[key] for key in ("estimate", "lower", "upper", "std_error")], rel=0.006)
    (printed,) = (line for line in result.stdout.splitlines() if line.startswith("  z "))
    assert numbers(" ".join(rows["z"]))[:4] == expected and numbers(printed)[:4] == expected
    for row in result.table("contrasts").itertuples():
        (shown,) = (cells for cells in page.rows("clusters") if cells[:2] == ["0 − 1", row.term])
        assert numbers(" ".join(shown[2:4])) == pytest.approx([row.estimate, row.lower, row.upper], rel=0.006)


def test_the_criterion_that_decided_is_shown_and_no_lambda_is_selected(fit, make_panel):
    result = fit(make_panel("gaussian", units=80, rows=6), PANEL.replace("binomial", "gaussian"), ranks=2)
    page, selected, candidates = Page(result), result.summary["selected"], result.table("candidates")
    (chosen,) = candidates.query("chosen == 1").itertuples()
    assert (chosen.clusters, chosen.model, selected["lambda"]) == (2, selected["model"], None)
    best = candidates.groupby("clusters").criterion.min()
    shown = {int(row[0]): float(row[1]) for row in page.rows("evidence")[1:]}
    printed = {int(count): float(score) for count, score in re.findall(r"^  (\d+) +(\S+)", result.stdout, re.MULTILINE)}
    assert shown == pytest.approx(best.to_dict(), abs=0.06) == printed and len(best) > 2
    probability = result.table("units").probability
    for text in (page.text("finding"), result.stdout):
        assert selected["criterion"] in text and chosen.model in text
        assert f"{probability.mean():.0%} on average, and below 80% for {(probability < 0.8).sum()} unit" in text
        assert "λ =" not in text and "proven" not in text
    assert "selected" not in page.text("path") and "says nothing of whether" in page.text("gaps")


def test_a_continuum_is_not_called_sameness(fit):
    random = np.random.default_rng(6)
    unit = np.arange(1500) // 10
    noise = pd.DataFrame({"unit": unit, "y": random.normal(size=unit.size)})
    alike, apart = (
        fit(
            noise.assign(y=noise.y + spread * random.normal(size=150)[unit]),
            "--model gaussian --unit unit --response y",
        )
        for spread in (0, 2)
    )
    for result, words in (alike, "No distinct groups"), (apart, "units differ, but not in groups"):
        assert words in result.stdout and words in Page(result).text("finding")
    assert [result.summary["selected"]["continuum"] for result in (alike, apart)] == [False, True]


def test_membership_effects_and_stability_are_shown(fit, make_panel):
    table = make_panel("gaussian", units=60, rows=10)
    table["age"] = table.group + np.random.default_rng(7).normal(size=60)[table.unit]
    result = fit(table, PANEL.replace("binomial", "gaussian"), "--membership age --bootstrap 4", ranks=2)
    page, effect = Page(result), result.table("membership").set_index("term").loc["age"]
    (row,) = (row for row in page.rows("membership") if row[1] == "age")
    assert numbers(" ".join(row[2:4])) == pytest.approx([effect.estimate, effect.lower, effect.upper], rel=0.006)
    assert effect.lower > 0 and re.search(f"1 against 0 +age +{row[2]} ", result.stdout)
    stability = result.table("bootstrap").stability
    assert list(stability) == result.summary["selected"]["bootstrap"]["stability"]
    assert {int(row[0]): row[2] for row in page.rows("stability")[1:]} == stability.map("{:.2f}".format).to_dict()
    assert f"in {result.summary['selected']['bootstrap']['clusters'].count(2)} of 4 bootstrap" in result.stdout


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_estimate_without_a_value_is_flagged_everywhere(fit, ranks):
    """Group 1 has no row of arm c, and in group 0 every such row is a yes."""
    unit = np.arange(480) // 24
    arm = np.where(unit % 2, np.tile(list("ab"), 240), np.tile(list("abc"), 160))
    table = pd.DataFrame({"unit": unit, "group": unit % 2, "arm": arm})
    table["y"] = np.random.default_rng(8).integers(2, size=480) | (arm == "c")
    result = fit(table, "--model binomial --unit unit --response y --varying arm --groups group", ranks=ranks)
    rows = result.table("clusters").query("term == 'arm=c'")
    assert list(rows["flags"]) == ["unbounded", "undetermined"] and list(rows.estimate.isna()) == [False, True]
    assert rows.std_error.isna().all() and not (rows.upper < np.inf).any()
    units = pd.read_csv(result.out / "units.csv")
    assert list(units["arm=c"].isna()) == list(units.cluster == 1) and units["arm=b"].notna().all()
    assert result.dataset("selected/estimate_flags").tolist() == [[0, 0, 2], [0, 0, 1]]
    page = Page(result)
    assert [row[-1] for row in page.rows("clusters")[1:3]] == ["+∞", "undetermined"]
    for text in (page.text("finding"), result.stdout):
        assert re.search("unbounded.*'arm=c' in cluster 0", text) and re.search(
            "undetermined.*'arm=c' in cluster 1", text
        )


def test_zero_cells_raise_no_alarm(fit, counts):
    counts.loc[:39, "d"] = 0
    result = fit(counts, "--model multinomial")
    page = Page(result)
    assert "Cluster 0, d: 0%" in page.text("profiles") and "flagged" not in page.html.lower()
    assert not re.search("flag|unbounded|infinit", result.stdout + page.text("finding"), re.IGNORECASE)


def test_counts_get_shares_the_threshold_and_the_baseline(fit, counts):
    result = fit(counts, "--model multinomial --graph threshold:0.4 --baseline kmle", ranks=2)
    page = Page(result)
    share = counts[40:].d.sum() / counts[40:].sum().sum()
    assert f"Cluster 1, d: {share:.0%}" in page.text("profiles")
    others = counts[["b", "c", "d"]].to_numpy()
    threshold = np.quantile(pdist(others / (others + counts[["a"]].to_numpy()), "chebyshev"), 0.4, method="lower")
    assert f"edges up to {threshold:.3g}" in page.text("distances")
    expected = [[row["name"], str(row["clusters"]), f"{row['bic']:,.0f}"] for row in result.summary["comparison"]]
    assert [row[:3] for row in page.rows("scores")[1:]] == expected


def test_flagged_units_are_counted_and_named(fit, make_panel):
    table = make_panel("binomial", units=150, rows=6)
    table.loc[table.unit % 2 == 0, "y"] = 0
    result = fit(table, PANEL, "--path 4", ranks=3)
    units = result.table("units").query("flags != ''")
    rows = Page(result).rows("flagged")
    assert ["no_finite_estimate", str(units["flags"].str.contains("no_finite").sum())] in [row[:2] for row in rows]
    assert len(units) > 50 and rows[-50:] == units[["unit", "cluster", "flags"]].astype(str)[:50].to_numpy().tolist()


def test_the_page_says_the_same_on_any_number_of_ranks(fit, counts):
    one, three = (Page(fit(counts, "--model multinomial --tol 1e-9", ranks=ranks)) for ranks in (1, 3))
    for name in ("clusters", "evidence", "separation"):
        assert ElementTree.tostring(one.part(name)) == ElementTree.tostring(three.part(name))
    assert one.text("finding").splitlines()[3:] == three.text("finding").splitlines()[3:]
    assert [row[0] for row in three.rows("time")] == ["Rank", "0", "1", "2"]
    assert "mpirun -n 3 pairfuse fit" in three.text("command")


def test_a_run_that_did_not_converge_says_so_first(fit, blobs):
    page = Page(fit(blobs, "--graph complete --lambda 0.05 --max-iterations 1", status=3))
    assert page.text("finding").strip().startswith("This run did not converge")
    assert "The run converged" not in page.html and "not converged" in page.root.findtext(".//title")


def test_solving_only_writes_no_report_and_removes_an_earlier_one(fit, blobs):
    out = fit(blobs).out
    assert (out / "report.html").exists()
    assert "report.html" not in fit(blobs, "--select none --force", out=out).stdout
    assert not (out / "report.html").exists()


@pytest.mark.parametrize(
    ("values", "options", "headline"),
    [
        (np.random.default_rng(4).normal(size=(100, 2)), "", "100 units in one cluster"),
        (np.ones((5, 1)), "", "5 units in one cluster"),
        (np.ones((1, 3)), "", "1 unit in one cluster"),
        (np.arange(60.0).reshape(-1, 1) ** 2 * 1e60, "--lambda 0 --no-refine", "60 units in 60 clusters"),
    ],
)
def test_degenerate_results_get_a_whole_page(fit, values, options, headline):
    page = Page(fit(pd.DataFrame(values).add_prefix("v"), options, ranks=2))
    assert page.root.findtext(".//h1") == headline
    assert sum(map(len, page.dots("projection"))) == len(values)


def test_users_text_stays_text(fit, tmp_path):
    markup = "<script>alert(\"1\" & '2')</script>"
    table = pd.DataFrame({"id": ["</td><b>", *"abcdefgh"], markup: np.arange(9.0)})
    data = tmp_path / "it's $HOME <i> `x`.csv"
    table.to_csv(data, index=False)
    edges = tmp_path / "new\nline \udcff.csv"
    edges.write_text("from,to\na,b\nb,c\nd,e\n")
    result = fit(data, "--unit id --lambda 0.1 --no-refine --graph", edges, out=tmp_path / "a b;c")
    page = Page(result)
    assert not {"script", "b"} & {element.tag for element in page.part("flagged").iter()}
    assert page.root.find(".//script") is None and markup in page.text("finding")
    assert ["</td><b>", "0", "isolated"] in page.rows("flagged")
    assert result.summary["terms"] == [markup]

    command = "".join(page.root.find(".//pre").itertext())
    echoed = subprocess.run(["bash", "-c", 'pairfuse() { printf "%s\\0" "$@"; }; ' + command], capture_output=True)
    words = echoed.stdout.decode(errors="surrogateescape").split("\0")[:-1]
    assert words == [
        "fit",
        str(data),
        "--out",
        str(result.out),
        *"--unit id --lambda 0.1 --no-refine --graph".split(),
        str(edges),
    ]


def test_the_page_does_not_grow_with_the_data(fit, run, tmp_path):
    run("simulate", "points", "--units", 40000, "--out", tmp_path / "many.h5")
    many = Page(fit(tmp_path / "many.h5", "--lambda 0.01 --no-refine", ranks=2))
    wide = pd.DataFrame(np.random.default_rng(5).normal(size=(30, 1500))).add_prefix("long name " * 20)
    for page in (many, Page(fit(wide, "--path 2 --no-refine"))):
        assert len(page.html) < 200_000
    assert 2500 < sum(map(len, many.dots("projection"))) < 3500


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_closing_text_has_each_clusters_size_and_estimates(fit, make_panel, ranks):
    table = make_panel("gaussian", centres=((-2, 1), (2, -1))).query("group == 1 or unit < 20")
    result = fit(table, "--model gaussian --unit unit --response y --varying x --shared z --clusters 2", ranks=ranks)
    clusters = result.table("clusters")
    sizes = list(clusters["size"][::2])
    assert sizes[0] < sizes[1] and f"Found 2 clusters, of {sizes[0]}, {sizes[1]} units." in result.stdout
    rows = [numbers(line) for line in result.stdout.splitlines() if line.startswith("  Cluster ")]
    estimates = clusters[["estimate", "lower", "upper"]].to_numpy().reshape(2, 6)
    np.testing.assert_allclose(rows, np.c_[range(2), sizes, estimates], rtol=0.005)


def test_a_run_on_threads_is_not_repeated_under_a_launcher(fit, blobs):
    assert "mpirun" not in Page(fit(blobs, "--threads 2")).text("command")
