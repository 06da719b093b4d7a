"""Graphs of SciPy, networkx, libpysal and pandas as lists of edges."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _core
from ._data import Table, as_labels, is_a
from ._errors import InputError


class Edges(NamedTuple):
    """Ends count from 0, among the `names` or else among the units, of which there must then be `nodes`.

    Beside names, `nodes` says that those are only the numbers from 0.
    """

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    weights: NDArray[np.float64] | None
    names: Sequence[object] | None = None
    nodes: int | None = None
    notes: Sequence[str] = ()


def _edges(starts: Any, ends: Any, weights: Any, names: Any = None, nodes: int | None = None) -> Edges:
    try:
        weights = None if weights is None else np.ascontiguousarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"`graph`: the weights must be numbers ({error})") from None
    starts, ends = (np.ascontiguousarray(side, dtype=np.int64) for side in (starts, ends))
    return Edges(starts, ends, weights, None if names is None else as_labels(names), nodes)


def _from_matrix(matrix: Any, names: Any = None) -> Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"`graph`: a matrix of weights must be square, but its shape is {matrix.shape}")
    entries = matrix.tocsr().tocoo(copy=False)
    is_edge = (entries.data != 0) & (entries.row != entries.col)
    kept = slice(None) if is_edge.all() else is_edge
    nodes = matrix.shape[0] if names is None or list(names) == list(range(matrix.shape[0])) else None
    return _edges(entries.row[kept], entries.col[kept], entries.data[kept], names, nodes)


def _from_list(table: Table) -> Edges:
    if table.is_array and len(table.names) > 3:
        raise InputError("`graph`: an array is a list of edges; give a matrix of weights as a SciPy sparse array")
    start, end, weight, notes = _core.edge_columns(table.names)
    codes, nodes = pd.factorize(np.concatenate([np.asarray(table.values(k)) for k in (start, end)]))
    weights = None if weight is None else table.values(weight)
    return _edges(codes[: table.rows], codes[table.rows :], weights, nodes)._replace(notes=notes)


def as_edges(graph: Any) -> Edges:
    """The edges of any kind of graph. Nodes have names, unless it is a bare matrix."""
    if is_a(graph, "scipy.sparse", "sparray", "spmatrix"):
        return _from_matrix(graph)
    if is_a(graph, "networkx", "Graph"):
        import networkx

        if len(graph) == 0:
            return _edges([], [], None, [])
        return _from_matrix(networkx.to_scipy_sparse_array(graph, dtype=float), list(graph))
    if is_a(graph, "libpysal.weights", "W"):
        return _from_matrix(graph.sparse, graph.id_order)
    if is_a(graph, "libpysal.graph", "Graph"):
        return _from_matrix(graph.sparse, graph.unique_ids)
    if isinstance(graph, list | tuple):
        graph = pd.DataFrame(list(graph)).rename(columns={2: "weight"}) if graph else np.empty((0, 2))
    elif not (hasattr(graph, "columns") or isinstance(graph, np.ndarray)):
        raise InputError(
            "`graph` must be a kind of graph, a file, a list of edges, a SciPy sparse matrix, a networkx graph "
            f"or libpysal weights, but this is a {type(graph).__name__}"
        )
    return _from_list(Table(graph))


def by_row(edges: Edges, index: "pd.Index[Any] | None") -> Edges:
    """For data whose rows are the units: nodes that are all labels of the index become those rows' numbers."""
    if edges.names is None or index is None or not index.is_unique or index.equals(pd.RangeIndex(len(index))):
        return edges
    labels = pd.Index(as_labels(index.to_flat_index()), tupleize_cols=False)
    rows = labels.get_indexer(pd.Index(edges.names, tupleize_cols=False))
    if len(rows) > 0 and (rows >= 0).all():
        return edges._replace(names=rows.tolist())
    if set(edges.names) == set(range(len(index))):
        return edges
    # A number that is no label must not pass for a row's number.
    unknown = np.array([f"{name} of the index" for name in edges.names], dtype=object)
    return edges._replace(names=list(np.where(rows >= 0, rows, unknown)), nodes=None)
