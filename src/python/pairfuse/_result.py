"""A finished fit."""

from __future__ import annotations

import contextlib
import html
import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _core
from ._data import Table, to_frame
from ._errors import InputError
from ._graphs import as_edges
from ._options import ROLES

if TYPE_CHECKING:
    import polars
    from matplotlib.axes import Axes

    from ._plots import Kind


class Naming(NamedTuple):
    """What the data called the units and the times, which the library knows only as texts."""

    unit: Any = None
    time: Any = None
    # The index of a frame whose rows are the units.
    rows: Any = None
    # The number of columns, if the data were an array.
    width: int | None = None
    # For a chain of rows, their times if those are numbers or dates.
    along: Any = None


def _restore(frame: pd.DataFrame, columns: list[str], dtype: Any) -> None:
    for column in frame.columns.intersection(columns) if dtype is not None else []:
        # New units may have names of another kind, which stay texts.
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            # The library writes times in UTC.
            is_zoned = isinstance(dtype, pd.DatetimeTZDtype)
            frame[column] = (
                pd.to_datetime(frame[column], format="ISO8601", utc=True) if is_zoned else frame[column]
            ).astype(dtype)


class Result:
    """What `fit` and `load` return. Each part is made when it is first asked for.

    Units are in the order of their first rows, and clusters count from 0. A number that the data do not determine is
    NaN. Printing a result says what was found and why, and a notebook shows the report.
    """

    def __init__(self, fitted: _core.Fitted, naming: Naming) -> None:
        self._fitted = fitted
        self._naming = naming

    def __reduce__(self) -> tuple[type[Result], tuple[_core.Fitted, Naming]]:
        return Result, (self._fitted, self._naming)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str | None:
        if not self.report:
            return None
        # A frame keeps the page's style out of the notebook.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe title="pairfuse" sandbox style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'

    @cached_property
    def _text(self) -> str:
        return self._fitted.text().rstrip()

    def _table(self, name: str) -> pd.DataFrame:
        return to_frame(self._fitted.table(name))

    def _by_unit(self, frame: pd.DataFrame) -> pd.DataFrame:
        _restore(frame, ["unit"], self._naming.unit)
        if self._naming.rows is not None:
            frame.index = self._naming.rows.take(frame["unit"].to_numpy())
        return frame

    def _name_columns(self, table: Table) -> None:
        """A new array has the columns of the fit's array, or else the values that were clustered."""
        width = self._naming.width
        takes_terms = width is None and self.summary["options"]["model"] == "means"
        if takes_terms:
            width = len(self.summary["terms"])
        if width is not None and (len(table.names) > width or (takes_terms and len(table.names) < width)):
            raise InputError(f"the array has {len(table.names)} column(s), but the fit had {width}")
        if takes_terms:
            table.names = list(self.summary["terms"])

    def _collect(self, comm: Any) -> None:
        """Makes every part that needs all ranks, so that one rank alone can then ask for it."""
        for name, part in vars(Result).items():
            if isinstance(part, cached_property):
                getattr(self, name)
        self.clusters = pd.concat(
            [part for part in comm.allgather(self.clusters) if len(part)] or [self.clusters], ignore_index=True
        )

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        """Each unit's cluster."""
        return self._fitted.labels()

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.summary["selected"]["clusters"])

    @property
    def converged(self) -> bool:
        """Whether every fit met its tolerance."""
        return self._fitted.has_converged()

    @cached_property
    def estimates(self) -> NDArray[np.float64]:
        """A row per unit and a column per term: its cluster's coefficients, even those that are undetermined."""
        return self._fitted.estimates()

    @cached_property
    def units(self) -> pd.DataFrame:
        """A row per unit: its name, cluster, coefficients, flags, and the probability of that cluster.

        If the rows of a pandas frame were the units, this has that frame's index.
        """
        return self._by_unit(self._table("units"))

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row per cluster and term: its size, estimate, error, 95% interval, p-value, flags and `df`."""
        return self._table("clusters")

    @property
    def coefficients(self) -> pd.DataFrame:
        """The estimates of `clusters`, with a row per cluster and a column per term."""
        terms = self.summary["terms"]
        table = pd.DataFrame(self.clusters["estimate"].to_numpy().reshape(-1, len(terms)), columns=terms, copy=True)
        return table.rename_axis(index="cluster", columns="term")

    @cached_property
    def shared(self) -> pd.DataFrame:
        """A row per shared term, with its estimate and inference."""
        return self._table("shared")

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """A row per pair of clusters and term: the coefficient in the first less that in the second."""
        return self._table("contrasts")

    @cached_property
    def membership(self) -> pd.DataFrame:
        """How each covariate of `membership` changes the log odds of a cluster against cluster 0."""
        return self._table("membership")

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row per model tried, with its criterion, of which less is better."""
        return self._table("candidates")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """For a chain, a row per segment: its first and last units, and the 95% range of its start.

        If the rows of a pandas frame with an index were the units, `first_label` and `last_label` are from that.
        """
        frame = self._table("segments")
        _restore(frame, ["first", "last", "earliest_first", "latest_first"], self._naming.unit)
        _restore(frame, ["first_time", "last_time", "earliest_time", "latest_time"], self._naming.time)
        index = self._naming.rows
        if index is not None and not isinstance(index, pd.RangeIndex):
            for end in "first", "last":
                frame[f"{end}_label"] = index.to_flat_index().take(frame[end].to_numpy())
        return frame

    @cached_property
    def bootstrap(self) -> pd.DataFrame:
        """With `bootstrap`, each cluster's stability over the resamples."""
        return self._table("bootstrap")

    @cached_property
    def path(self) -> pd.DataFrame:
        """A row per value of λ: the objective, gap, iterations, clusters, status and criteria."""
        return self._table("path")

    @cached_property
    def trace(self) -> pd.DataFrame:
        """With `trace`, a row per iteration."""
        return self._table("trace")

    @cached_property
    def covariance(self) -> NDArray[np.float64]:
        """Of the estimates in `clusters` and then those in `shared`. It is empty beyond 1,000 estimates."""
        return self._fitted.covariance()

    @property
    def memberships(self) -> NDArray[np.float64]:
        """A row per unit, with its probability of each cluster. It is empty if the selection gives none."""
        return self._fitted.matrix("selected/memberships")

    @property
    def tree(self) -> NDArray[np.float64]:
        """The fusion tree as a SciPy linkage matrix, with λ as height. It is empty if no path was selected from."""
        return self._fitted.matrix("tree")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        return dict(json.loads(self._fitted.summary()))

    @property
    def notes(self) -> list[str]:
        """What was chosen or left out in the data, and what to beware of."""
        return [_core.respell(note) for note in self.summary["notes"]]

    @cached_property
    def report(self) -> str:
        """The report, as a page of HTML that needs no other file. It is empty after `select="none"`."""
        return self._fitted.report()

    def to_polars(self, table: str = "units") -> polars.DataFrame:
        """One of the tables, such as "units" or "clusters", as a Polars frame."""
        import polars

        frame = getattr(self, table, None)
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"the result has no table {table!r}")
        return polars.DataFrame(
            polars.Series(str(name), cells.tolist(), polars.String)
            if cells.dtype.kind == "O"
            else polars.Series(str(name), cells.to_numpy(), nan_to_null=True)
            for name, cells in frame.items()
        )

    def predict(self, data: Any, *, graph: Any = None, drop_unknown_edges: bool = False, **roles: Any) -> pd.DataFrame:
        """Give each new row a cluster, its probability and fitted values.

        Parameters
        ----------
        data : data frame or array
            Rows with the columns of the fit. The outcome may be left out. A row that lacks a covariate has no
            fitted value.
        graph : optional
            Edges from new units to fitted ones, by their names.
        drop_unknown_edges : bool, default False
            Leave out edges to units that are in neither.
        **roles
            New values for the roles that `fit` got as arrays, such as `unit=ids`.

        Returns
        -------
        pandas.DataFrame
            A row per row, with the index of a pandas frame. `source` says what gave the cluster: the unit is "known",
            or it comes from its "neighbours", its "data" or the "prior".
        """
        table = Table(data)
        table.add_index()
        if table.is_array:
            self._name_columns(table)
        for keyword, values in roles.items():
            if keyword not in ROLES:
                raise TypeError(f"predict() got an unexpected keyword argument {keyword!r}")
            names = table.add_role(keyword, values)
            fitted = self.summary["options"][keyword] or []
            fitted = [fitted] if isinstance(fitted, str) else fitted
            if len(fitted) != len(names):
                raise InputError(f"`{keyword}` has {len(names)} column(s), but the fit had {len(fitted)}")
            table.rename(names, fitted)
        edges = None if graph is None else as_edges(graph)
        frame = to_frame(self._fitted.predict(table, edges, drop_unknown_edges), table.index)
        _restore(frame, ["unit"], self._naming.unit)
        return frame

    def cut(
        self, clusters: int | None = None, *, lambda_: float | None = None, min_cluster_size: int | None = None
    ) -> pd.DataFrame:
        """Give each unit's cluster in another cut of the path, without solving again.

        Parameters
        ----------
        clusters : int, optional
            Cut the fusion tree into this many.
        lambda_ : float, optional
            Or give the penalised fit, with its coefficients, at this value on the path.
        min_cluster_size : int, optional
            Smaller branches are outliers, and join a cluster. The default is a twentieth of the mean size.
        """
        return self._by_unit(to_frame(self._fitted.cut(clusters, min_cluster_size, lambda_)))

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the folder that the program would. Earlier results in it are replaced only with `force`.

        After a fit on a communicator, all its ranks must call this.
        """
        try:
            self._fitted.save(os.fsencode(folder), force)
        except InputError as error:
            raise InputError(str(error).removeprefix("`out`: ")) from None

    def plot(self, kind: Kind | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the result with Matplotlib, and return the axes.

        Parameters
        ----------
        kind : str, optional
            "units" on their coordinates or values, "series" for a chain, "image" for a grid, "estimates" with their
            intervals, "criterion" by the number of clusters, "path" or "tree". The default suits the data.
        ax : matplotlib.axes.Axes, optional
            Where to draw, in place of a new figure.
        """
        from ._plots import plot

        return plot(self, kind, ax)
