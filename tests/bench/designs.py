"""Data of any shape for whole_runs.py. It shares nothing with `pairfuse simulate`: the groups differ in size, their
centres lie on a random lattice, and the covariates are skewed and correlated."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Options = dict[str, str]

# The spacing of the groups' centres at which 20 rows tell most units' groups.
PANEL_SPACING = {"gaussian": 2, "binomial": 3, "poisson": 1, "negbin": 1.3, "huber": 2, "cox": 2}
UNIT_INTERCEPTS = ("gaussian", "binomial", "poisson")
PANELS = (*PANEL_SPACING, *(f"{model}+unit" for model in UNIT_INTERCEPTS))
DESIGNS = ("points", "counts", "series", "image", *PANELS)


@dataclass(frozen=True)
class Shape:
    units: int
    rows: int = 20
    terms: int = 2
    shared: int = 1
    categories: int = 6
    clusters: int = 3


@dataclass
class Data:
    """`options` serve every interface, and `roles` all but HDF5. `columns` are the datasets of the HDF5 input."""

    columns: dict[str, Floats]
    coefficients: int
    options: Options
    roles: Options

    def numbers(self) -> int:
        return sum(values.size for values in self.columns.values())

    def write(self, path: Path) -> None:
        if path.suffix == ".h5":
            with h5py.File(path, "w") as file:
                for name, values in self.columns.items():
                    file[name] = values.astype(np.int64) if name == "unit" else values
            return
        table: dict[str, Floats] = {}
        for name, values in self.columns.items():
            table |= {name: values} if values.ndim == 1 else {f"{name}{k}": v for k, v in enumerate(values.T)}
        # A number per unit, for the options that need one.
        table["size"] = 1 + self.columns.get("unit", np.arange(len(self.columns["y"]), dtype=float)) % 7
        pd.DataFrame(table).to_csv(path, index=False, float_format="%.9g")


def names(prefix: str, values: Floats) -> str:
    return ",".join(f"{prefix}{k}" for k in range(values.shape[1]))


def centres(random: np.random.Generator, clusters: int, dimensions: int, spacing: float) -> Floats:
    """Points of a lattice in up to four dimensions, turned into the whole space."""
    axes = min(dimensions, 4)
    side = int(np.ceil(clusters ** (1 / axes))) + (axes > 1)
    cells = np.column_stack(np.unravel_index(random.permutation(side**axes)[:clusters], (side,) * axes))
    turn = np.linalg.qr(random.normal(size=(dimensions, axes)))[0]
    return spacing * (cells - cells.mean(axis=0)) @ turn.T


def covariates(random: np.random.Generator, rows: int, count: int) -> Floats:
    return 0.9 * random.normal(size=(rows, count)) + 0.4 * (random.exponential(size=(rows, 1)) - 1)


def panel(random: np.random.Generator, design: str, shape: Shape, group: NDArray[np.int64]) -> Data:
    model = design.removesuffix("+unit")
    has_levels = design != model or model == "cox"
    unit = np.repeat(np.arange(shape.units), shape.rows)
    beta = centres(random, shape.clusters, shape.terms, PANEL_SPACING[model])[group][unit]
    x = covariates(random, unit.size, shape.terms - (not has_levels))
    z = covariates(random, unit.size, shape.shared)
    level = random.normal(size=shape.units)[unit] if has_levels else beta[:, 0]
    eta = level + (x * beta[:, -x.shape[1] :]).sum(axis=1) + z.sum(axis=1) / (2 * shape.shared)
    columns = {"unit": unit, "time": np.tile(np.arange(shape.rows), shape.units), "x": x, "z": z}
    if model == "cox":
        event, censoring = random.weibull(1.3, unit.size) * np.exp(-eta / 1.3), random.exponential(4, unit.size)
        columns |= {"y": np.minimum(event, censoring), "status": event <= censoring}
    elif model in ("poisson", "negbin"):
        frailty = random.gamma(3, 1 / 3, unit.size) if model == "negbin" else 1
        columns["y"] = random.poisson(frailty * np.exp(np.minimum(eta, 15)))
    elif model == "binomial":
        columns["y"] = eta + random.logistic(size=unit.size) > 0
    else:
        columns["y"] = eta + (random.standard_t(2, unit.size) if model == "huber" else random.normal(size=unit.size))
    roles = {"unit": "unit", "time": "time", "response": "y"} | ({"status": "status"} if model == "cox" else {})
    roles |= {"varying": names("x", x), "shared": names("z", z)}
    options = {"model": model} | ({"intercept": "unit"} if design != model else {})
    return Data({name: values.astype(float) for name, values in columns.items()}, shape.terms, options, roles)


def make(design: str, shape: Shape, seed: int) -> Data:
    random = np.random.default_rng(seed)
    sizes = random.uniform(1, 3, shape.clusters)
    group = random.choice(shape.clusters, shape.units, p=sizes / sizes.sum())
    if design in PANELS:
        return panel(random, design, shape, group)
    if design == "counts":
        shares = random.dirichlet(np.full(shape.categories, 2), shape.clusters)
        counts = random.multinomial(random.poisson(40 * shape.categories, shape.units), shares[group]).astype(float)
        return Data({"y": counts}, shape.categories - 1, {"model": "multinomial"}, {"columns": names("y", counts)})
    options = {}
    if design == "series":
        group, options = np.sort(group), {"graph": "chain"}
    elif design == "image":
        side = int(np.sqrt(shape.units))
        pixels = np.indices((side, side)).reshape(2, -1).T
        sites = random.uniform(0, side, (shape.clusters, 2))
        group = np.argmin([np.square(pixels - site).sum(axis=1) for site in sites], axis=0)
        options = {"graph": f"grid:{side},{side}"}
    values = centres(random, shape.clusters, shape.terms, 8 if design == "points" else 4)[group]
    return Data({"y": values + random.normal(size=values.shape)}, shape.terms, options, {"columns": names("y", values)})
