"""Terms in --varying, --shared and --membership, against the designs that patsy makes."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

PANEL = "--model gaussian --unit unit --response y --groups group"


@pytest.fixture
def panel(make_panel):
    data = make_panel("gaussian", units=24, rows=10)
    return data.assign(year=2000 + data.time % 3, arm=np.where(data.time % 2, "new", "old"))


@pytest.mark.parametrize("ranks", [1, 3])
def test_predictions_are_those_of_least_squares(fit, run, panel, tmp_path, ranks):
    terms = "--varying poly(x,2) --shared factor(year,2001),spline(z,3),arm,arm:factor(year)"
    result = fit(panel, PANEL, terms, ranks=ranks)
    splines = ["spline(z,3)1", "spline(z,3)2", "spline(z,3)3"]
    assert list(result.table("shared").term[:6]) == ["year=2000", "year=2002", *splines, "arm=old"]

    lower, *knots, upper = np.quantile(panel.z, np.linspace(0, 1, 4)).tolist()
    curve = f"cr(z, knots={knots}, lower_bound={lower}, upper_bound={upper}, constraints='center')"
    oracle = smf.ols(f"y ~ C(group) * (x + I(x**2)) + {curve} + arm * C(year)", panel).fit()
    new = panel.iloc[[5, 17, 99]].drop(columns="y").assign(x=[-4, 0.3, 5], z=[-0.5, 0.1, 1.2])
    new.astype({"year": float}).to_csv(tmp_path / "new.csv", index=False)
    done = run("predict", result.out, tmp_path / "new.csv", "--out", tmp_path / "predicted.csv")
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(pd.read_csv(tmp_path / "predicted.csv").fitted, oracle.predict(new), rtol=1e-6)


@pytest.mark.parametrize("line", ["poly(z,2), x:arm", '["poly(z, 2)", "x:arm"]', '"poly(z,2),x:arm"'])
def test_commas_in_brackets_survive_a_configuration_file(fit, panel, tmp_path, line):
    (tmp_path / "fit.toml").write_text(f"shared = {line}\n")
    result = fit(panel, PANEL, "--config", tmp_path / "fit.toml")
    assert list(result.table("shared").term) == ["poly(z,2)1", "poly(z,2)2", "x:arm=new", "x:arm=old"]


def test_membership_takes_terms(fit, make_panel):
    data = make_panel("gaussian", units=60, centres=((-2, 1), (2, -1)))
    data = data.assign(age=data.unit % 7, site=data.unit % 3)
    result = fit(data, "--model gaussian --unit unit --response y --varying x --membership poly(age,2),factor(site)")
    assert {"poly(age,2)1", "poly(age,2)2", "site=1", "site=2"} <= set(result.table("membership").term)


@pytest.mark.parametrize("damage", [{"knots": []}, {"knots": [1, 1, 2, 3]}, {"product": []}, {"kind": "factor"}])
def test_a_damaged_term_is_refused(fit, run, panel, tmp_path, damage):
    folder = shutil.copytree(fit(panel, PANEL, "--shared spline(z,3)").out, tmp_path / "damaged")
    with h5py.File(folder / "result.h5", "r+") as file:
        encoder = json.loads(file["model/encoder"].asstr()[0])
        encoder["shared"][0] |= damage
        del file["model/encoder"]
        file["model/encoder"] = np.array([json.dumps(encoder).encode()])
    panel.to_csv(tmp_path / "new.csv", index=False)
    done = run("predict", folder, tmp_path / "new.csv", "--out", tmp_path / "predicted.csv")
    assert done.returncode == 2
    assert "it is damaged" in done.stderr
