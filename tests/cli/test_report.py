"""report.html, read as strict XML and compared with the other result files."""

import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

PANEL = "--model binomial --unit unit --time time --response y --varying x --shared z"
PATH_FIGURES = {"counts", "paths", "dendrogram", "gaps", "iterations"}


class Page:
    def __init__(self, result):
        self.html = (result.out / "report.html").read_text(encoding="utf-8")
        self.root = ElementTree.fromstring(self.html)
        self.figures = {figure.get("id") for figure in self.root.iter("figure")}
        assert not re.search(r"\b(nan|inf)\b", self.html)

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def text(self, name):
        return "".join(self.part(name).itertext())

    def rows(self, name):
        return [[cell.text for cell in row] for row in self.part(name).iter("tr")]

    def dots(self, name):
        """The pixels of the dots, for each colour."""
        paths = self.part(name).iterfind(".//path[@class='dots']")
        return [np.array(re.findall(r"M(\S+) (\S+?)h0", path.get("d")), float) for path in paths]


def numbers(text):
    return [float(word.replace("−", "-").replace(",", "")) for word in re.findall(r"−?\d[\d,.]*(?:e[-+]\d+)?", text)]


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


def test_a_map_has_latitude_upward(fit, blobs):
    table = blobs.assign(lat=np.arange(100) // 10, lon=np.arange(100) % 10)
    (dots,) = Page(fit(table, "--columns width,depth --coordinates lat,lon --clusters 1")).dots("map")
    assert np.corrcoef(dots[:, 0], table.lon)[0, 1] > 0.9999 and np.corrcoef(dots[:, 1], table.lat)[0, 1] < -0.9999
    assert np.ptp(dots[:, 0]) == pytest.approx(np.ptp(dots[:, 1]), rel=0.01)


def test_the_intervals_are_those_of_the_tables(fit, make_panel):
    result = fit(make_panel("binomial", units=40, rows=30), PANEL, "--groups group --correlation exchangeable", ranks=3)
    page = Page(result)
    assert "The groups were given" in page.text("finding") and not page.figures & PATH_FIGURES
    rows = {row[0]: row for row in page.rows("clusters")}
    for row in result.table("clusters").itertuples():
        shown = numbers(rows[str(row.cluster)][rows["Cluster"].index(row.term)])
        assert shown == pytest.approx(row.estimate + row.std_error * np.array([0, -1.96, 1.96]), rel=0.006)
    shared = result.summary["selected"]["shared"]["z"]
    assert [numbers(cell)[0] for cell in rows["z"][1:]] == pytest.approx(list(shared.values()), rel=0.006)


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
    for name in ("clusters", "separation"):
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
