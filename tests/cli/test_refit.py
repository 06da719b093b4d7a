"""The unpenalised refit of a partition against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.genmod import cov_struct

FAMILIES = {"gaussian": sm.families.Gaussian, "binomial": sm.families.Binomial, "poisson": sm.families.Poisson}
ROLES = "--unit unit --time time --response y --varying x --no-refine"


class FixedCorrelation(cov_struct.CovStruct):
    """Unlike statsmodels' own AR(1), this one follows the times across gaps."""

    def __init__(self, kind, value):
        super().__init__()
        self.kind, self.value = kind, value

    def update(self, params):
        pass

    def covariance_matrix(self, endog_expval, index):
        times = np.ravel(self.model.time_li[index])
        lags = np.abs(np.subtract.outer(times, times))
        return self.value ** (lags if self.kind == "ar1" else lags > 0), True


def gee(table, model, structure=None, shared=("z",)):
    """Terms are in the order of clusters.csv, then the shared ones."""
    members = [(table.group == group).to_numpy(float) for group in table.group.unique()]
    columns = [member * term for member in members for term in (1, table.x.to_numpy())]
    design = np.column_stack([*columns, table[list(shared)].to_numpy(float)])
    time = table[["time"]].to_numpy(float)
    problem = sm.GEE(table.y.to_numpy(float), design, table.unit.to_numpy(), time, FAMILIES[model](), structure)
    return problem.fit(ctol=1e-9, maxiter=200)


def estimates(result):
    """A row of estimate and error per term."""
    shared = [[term["estimate"], term["std_error"]] for term in result.summary["selected"]["shared"].values()]
    return np.vstack([result.table("clusters")[["estimate", "std_error"]].to_numpy(), *shared])


def assert_matches(result, reference):
    np.testing.assert_allclose(estimates(result), np.column_stack([reference.params, reference.bse]), 1e-5, 1e-7)


def correlation_options(kind, value=0.35):
    return f"--correlation {kind}" + ("" if kind == "independence" else f" --correlation-value {value}")


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("kind", ["independence", "exchangeable", "ar1"])
@pytest.mark.parametrize("model", FAMILIES)
def test_known_groups_give_gee(fit, make_panel, model, kind, groups):
    table = make_panel(model, kind=kind, r=0.5)
    table["group"] %= groups
    result = fit(table, ROLES, "--shared z --groups group --model", model, correlation_options(kind), ranks=groups)
    assert_matches(result, gee(table, model, None if kind == "independence" else FixedCorrelation(kind, 0.35)))
    assert set(result.table("clusters").error_kind) == {"sandwich"}
    np.testing.assert_array_equal(result.table("units").cluster, np.arange(30) % groups)


@pytest.mark.parametrize("kind", ["exchangeable", "ar1"])
@pytest.mark.parametrize("model", FAMILIES)
def test_the_correlation_is_estimated(fit, make_panel, model, kind):
    table = make_panel(model, units=150, rows=6, kind=kind, r=0.5)
    result = fit(table, ROLES, "--shared z --groups group --model", model, "--correlation", kind)
    found = result.summary["selected"]["correlation"]
    structure = cov_struct.Exchangeable() if kind == "exchangeable" else cov_struct.Autoregressive(grid=True)
    gee(table, model, structure)
    # statsmodels corrects its moments for the degrees of freedom.
    assert found == pytest.approx(structure.dep_params, abs=0.01)
    assert_matches(result, gee(table, model, FixedCorrelation(kind, found)))


def test_ohio_has_its_known_values(fit, shared_data):
    table = pd.read_csv(shared_data / "binary" / "ohio.csv").assign(group=0)
    options = "--model binomial --unit id --response resp --shared age,smoke --correlation exchangeable"
    result = fit(table, options, "--groups group --no-refine")
    known = [[-1.88043, 0.11389], [-0.11339, 0.04386], [0.26508, 0.17775]]
    np.testing.assert_allclose(estimates(result), known, atol=2e-5)
    assert result.summary["selected"]["correlation"] == pytest.approx(0.354, abs=1e-3)


@pytest.mark.parametrize("model", FAMILIES)
def test_clusters_under_five_units_get_model_based_errors(fit, make_panel, model):
    table = make_panel(model, units=9, rows=25)
    result = fit(table, ROLES, "--shared z --groups group --model", model)
    clusters = result.table("clusters")
    assert list(zip(clusters["size"], clusters.error_kind, strict=True))[::2] == [(5, "sandwich"), (4, "model")]
    reference = gee(table, model)
    # statsmodels has Pearson's dispersion in its errors for gaussian only.
    pearson = (reference.resid_pearson**2).sum() / (len(table) - 5)
    dispersion = 1 if model == "gaussian" else max(pearson, 1)
    expected = [*reference.bse[:2], *np.sqrt(dispersion) * reference.standard_errors("naive")[2:4]]
    np.testing.assert_allclose(clusters.std_error, expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["exchangeable", "ar1"])
def test_unbalanced_panels_with_gaps_in_any_row_order(fit, make_panel, kind):
    table = make_panel("binomial", units=50, kind=kind, r=0.5)
    kept = np.random.default_rng(2).random(len(table)) < 0.65
    # Unit 2 is left with fewer rows than coefficients.
    table = table[(kept & (table.unit != 2)) | (table.time == 0)]
    reference = gee(table, "binomial", FixedCorrelation(kind, 0.35))
    shuffled = pd.concat([table[:1], table[1:].sample(frac=1, random_state=3)])
    for rows, ranks in [(table, 1), (shuffled, 1), (shuffled, 3)]:
        options = "--model binomial --shared z --groups group"
        assert_matches(fit(rows, ROLES, options, correlation_options(kind), ranks=ranks), reference)


def test_text_covariates_become_dummies(fit, make_panel):
    table = make_panel("poisson")
    table["site"] = np.resize(["east", "north", "west"], len(table))
    result = fit(table, ROLES, "--model poisson --shared site,z --groups group")
    north, west, last = result.summary["selected"]["shared"]
    assert "north" in north and "west" in west and last == "z"
    dummies = table.assign(north=table.site == "north", west=table.site == "west")
    assert_matches(result, gee(dummies, "poisson", shared=("north", "west", "z")))


def test_two_columns_can_name_a_unit(fit, make_panel):
    table = make_panel("gaussian", r=0.5)
    # Pasted together, (1, 11) and (11, 1) would be one unit.
    keyed = table.assign(centre=np.where(table.unit < 15, 1, 11), number=table.unit % 15).drop(columns="unit")
    result = fit(keyed, "--model gaussian --unit centre,number --response y --varying x --shared z --groups group")
    assert result.table("units").unit.nunique() == result.summary["units"] == 30
    assert_matches(result, gee(table, "gaussian"))


@pytest.mark.parametrize("method", ["multilevel", "block-splitting", "admm"])
def test_a_covariate_that_intercepts_absorb_is_estimated_through_fusion(fit, make_panel, method):
    table = make_panel("gaussian", units=40, rows=20, centres=[(-3, 2), (3, -2)])
    table["age"] = np.random.default_rng(4).normal(size=40)[table.unit]
    table["y"] += 0.7 * table.age
    options = "--model gaussian --shared z,age --graph complete --penalty mcp --lambda 3 --concavity 1.2 --method"
    result = fit(table, ROLES, options, method)
    np.testing.assert_array_equal(result.table("units").cluster, np.arange(40) % 2)
    assert result.fits[0].shared[1] == pytest.approx(0.7, abs=0.1)
    assert_matches(result, gee(table, "gaussian", shared=("z", "age")))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_collinear_covariate_is_named(fit, make_panel, ranks):
    table = make_panel("gaussian").assign(blend=lambda rows: 2 * rows.z - rows.x + 1)
    result = fit(table, ROLES, "--model gaussian --shared z,blend", ranks=ranks, status=2)
    assert result.stderr.count("collinear") == 1
    assert "blend" in result.stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_serial_correlation_that_underflows_is_not_taken_for_none(fit, make_panel, ranks):
    table = make_panel("gaussian", kind="ar1", r=0.6)
    options = "--model gaussian --correlation ar1 --groups group"
    result = fit(table.assign(time=table.time * 1e-4), ROLES, options, ranks=ranks, status=2)
    assert result.stderr.count("give --time in a smaller unit") == 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_estimating_equations_settle_when_a_shared_term_nearly_repeats_a_varying_one(fit, make_panel, ranks):
    for seed in range(4):
        table = make_panel("poisson", units=60, rows=20, kind="ar1", r=0.5, seed=seed).assign(group=0)
        table["z"] = table.x + table.z / 10000
        result = fit(table, ROLES, "--model poisson --shared z --groups group --correlation ar1", ranks=ranks)
        reference = gee(table, "poisson", FixedCorrelation("ar1", result.summary["selected"]["correlation"]))
        np.testing.assert_allclose((estimates(result)[:, 0] - reference.params) / reference.bse, 0, atol=1e-4)
