"""Fitting and loading."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from . import _core, _options
from ._data import Table, dtype_of, is_a
from ._errors import ConvergenceWarning, InputError
from ._graphs import Edges, as_edges, by_row
from ._options import ROLES, Options
from ._progress import ProgressLine
from ._result import Naming, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Call(NamedTuple):
    settings: list[tuple[str, list[bytes]]]
    data: Table | bytes
    edges: Edges | None
    naming: Naming


def _holds_values(keyword: str, value: Any, table: Table) -> bool:
    """Whether a role is given as its values, and not as the names of columns."""
    if keyword == "columns" or isinstance(value, str) or not isinstance(value, Iterable):
        return False
    if isinstance(value, pd.Series | pd.DataFrame) or is_a(value, "polars", "Series", "DataFrame"):
        return True
    if isinstance(value, np.ndarray) and value.dtype.kind not in "OUT":
        return value.ndim > 0
    if not isinstance(value, Collection) or len(value) != table.rows:
        return False
    return _options.TABLE[keyword].kind == "str" or not all(str(name) in table.names for name in value)


def _is_calendar(index: Any) -> bool:
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and index.is_unique and index.is_monotonic_increasing


def _name_roles(table: Table, options: dict[str, Any]) -> None:
    """Leaves every role in the options as a list of the table's names."""
    named: set[str] = set()
    if (
        "time" not in options
        and "unit" not in options
        and options.get("graph") == "chain"
        and _is_calendar(table.index)
    ):
        options["time"] = [table.add("time", table.index)]
    for keyword in sorted(ROLES & options.keys() - {"event"}):
        value = options[keyword]
        if _holds_values(keyword, value, table):
            options[keyword] = table.add_role(keyword, value)
            continue
        names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        is_position = [table.is_array and isinstance(name, int | np.integer) for name in names]
        options[keyword] = [f"x{name}" if is_position[k] else str(name) for k, name in enumerate(names)]
        named.update(options[keyword])
    table.add_index(named)
    # An array's columns are all measurements, even one that looks like the rows' numbers.
    if table.is_array and "category" not in options and "min_total" not in options:
        keyword = "varying" if _core.is_regression(str(options.get("model", "means"))) else "columns"
        options.setdefault(keyword, [name for name in table.own_names if name not in named])


def _naming(table: Table, options: dict[str, Any]) -> Naming:
    def dtype(keyword: str) -> Any:
        names = options.get(keyword, [])
        is_one = len(names) == 1 and names[0] in table.names
        return dtype_of(table.values(table.names.index(names[0]))) if is_one else None

    width = len(table.own_names) if table.is_array else None
    if options.get("unit"):
        return Naming(dtype("unit"), dtype("time"), None, width)
    along = None
    if options.get("graph") == "chain" and dtype("time") is not None:
        [time] = options["time"]
        along = pd.Index(table.values(table.names.index(time)), name=time).astype(dtype("time"))
    return Naming(np.dtype(np.int64), dtype("time"), table.index, width, along)


def _convert(data: Any, given: dict[str, Any], is_whole: bool) -> _Call:
    options = {keyword: value for keyword, value in given.items() if value is not None}
    edges = None if isinstance(options.get("graph", ""), str | os.PathLike) else as_edges(options.pop("graph"))
    if isinstance(data, str | os.PathLike):
        return _Call(_options.as_settings(options), os.fsencode(data), edges, Naming())
    table = Table(data)
    _name_roles(table, options)
    naming = _naming(table, options)
    if not is_whole:
        naming = naming._replace(rows=None)
    return _Call(_options.as_settings(options), table, edges and by_row(edges, naming.rows), naming)


def _convert_together(comm: Any, data: Any, options: dict[str, Any]) -> _Call:
    """If one rank's input is refused, all raise, so that none is left waiting."""
    if not is_a(comm, "mpi4py.MPI", "Intracomm") or not comm:
        raise InputError("`comm` must be a communicator of mpi4py")
    from mpi4py import MPI

    if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise InputError("`comm`: MPI must be started with the thread level serialized or multiple")
    try:
        call, failure = _convert(data, options, is_whole=False), None
    except Exception as error:
        failure = f"rank {comm.rank}: {error}"
    for message in filter(None, comm.allgather(failure)):
        raise InputError(message)
    return call


def fit(
    data: Any, *, progress: bool | Callable[[str], object] = True, comm: Any = None, **options: Unpack[Options]
) -> Result:
    """Fit a model for each unit, fuse the units that are alike, and choose the clusters.

    Parameters
    ----------
    data : data frame, array or path
        A pandas or Polars frame, a dictionary of columns, a NumPy array with a row per observation, or a file that
        the program reads. An array's columns are called x0, x1 and so on.
    progress : bool or callable, default True
        After two seconds, show where the fit stands on standard error, or call this with each line.
    comm : mpi4py.MPI.Comm, optional
        Each rank passes its own rows, and gets its own units. The package must be built with MPI.
    **options
        The options of the program, with underscores for dashes. A role such as `unit` or `response` takes a column's
        name, or an array with a value per row. `graph` also takes a list of edges, a SciPy sparse matrix, a networkx
        graph or libpysal weights.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        If the data or the options are at fault. It is a ValueError.

    Examples
    --------
    >>> import pairfuse
    >>> pairfuse.fit([0.1, 0.2, 0.0, 5.1, 5.0, 5.2], clusters=2).labels
    array([0, 0, 0, 1, 1, 1])

    A regression names its model and its columns. Here people differ in their response to the dose:

    >>> pairfuse.fit(visits, model="binomial", unit="id", response="sick", varying="dose")  # doctest: +SKIP

    Other Parameters
    ----------------
    """
    call = _convert(data, dict(options), True) if comm is None else _convert_together(comm, data, dict(options))
    line = ProgressLine()
    show = progress if callable(progress) else line if progress and (comm is None or comm.rank == 0) else None
    try:
        fitted = _core.fit(call.settings, call.data, call.edges, show, None if comm is None else comm.py2f())
    finally:
        line.clear()
    result = Result(fitted, call.naming)
    if comm is not None:
        result._collect(comm)
    if not result.converged:
        warnings.warn(f"the fit did not converge ({result.summary['status']})", ConvergenceWarning, stacklevel=2)
    return result


fit.__doc__ = f"{inspect.getdoc(fit)}\n{_options.described()}\n"


def load(folder: str | os.PathLike[str]) -> Result:
    """Read the folder that `Result.save`, the program or the R package wrote. The units' names are then texts."""
    result = Result(_core.Fitted.load(os.fsencode(folder)), Naming())
    if not result.converged:
        warnings.warn("this fit had not converged", ConvergenceWarning, stacklevel=2)
    return result
