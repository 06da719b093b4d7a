"""Pictures of a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError("plots need Matplotlib: pip install matplotlib") from error

if TYPE_CHECKING:
    from ._result import Result

Kind = Literal["units", "series", "image", "estimates", "criterion", "path", "tree"]

# Matplotlib's default cycle has ten colours.
_COLOURS = 10
_MOST_TERMS = 25
_MOST_LEAVES = 40


def _plain(text: str) -> str:
    """Between dollar signs, Matplotlib would read a user's name as a formula."""
    return text.replace("$", r"\$")


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def _largest(result: Result) -> NDArray[np.int64]:
    """The clusters that get a colour of their own."""
    return np.sort(np.argsort(-np.bincount(result.labels), kind="stable")[:_COLOURS])


def _grid(result: Result) -> tuple[int, ...] | None:
    graph = result.summary["options"].get("graph") or ""
    return tuple(int(side) for side in graph[5:].split(",")) if graph.startswith("grid:") else None


def _units(result: Result, ax: Axes) -> None:
    places = result._fitted.matrix("places")
    _require(places.size, "these units have neither coordinates nor values of their own; plot the estimates")
    names = result._fitted.coordinates() or result.summary["terms"]
    if places.shape[1] == 1:
        places, names = np.column_stack([np.arange(len(places)), places]), ["unit", *names]
    elif places.shape[1] > 2:
        centred = np.nan_to_num(places - np.nanmean(places, axis=0))
        places = centred @ np.linalg.eigh(centred.T @ centred)[1][:, [-1, -2]]
        names = ["first principal component", "second principal component"]
    x, y = places.T
    size = float(np.clip(20_000 / len(places), 1, 25))
    largest = _largest(result)
    others = ~np.isin(result.labels, largest)
    if others.any():
        ax.scatter(x[others], y[others], s=size, color="lightgrey", linewidths=0, label="others")
    for colour, cluster in enumerate(largest):
        own = result.labels == cluster
        ax.scatter(x[own], y[own], s=size, color=f"C{colour}", linewidths=0, label=str(cluster))
    ax.set(xlabel=_plain(names[0]), ylabel=_plain(names[1]))
    ax.legend(title="cluster", markerscale=np.sqrt(25 / size))


def _chain_order(result: Result) -> NDArray[Any]:
    """The units along the chain, which follows their times and not their rows."""
    from scipy.sparse import coo_array, csgraph

    units = len(result.labels)
    edges = result._fitted.matrix("graph/edges").astype(np.int64).reshape(-1, 2)
    chain = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(units, units))
    first = np.flatnonzero(result.units["unit"] == result.segments["first"].iloc[0])[0]
    return np.asarray(csgraph.depth_first_order(chain, first, directed=False, return_predecessors=False))


def _series(result: Result, ax: Axes) -> None:
    _require(len(result.segments) or result.summary["options"].get("graph") == "chain", "the graph is not a chain")
    order = _chain_order(result) if len(result.segments) else np.arange(len(result.labels))
    values = (
        result._fitted.matrix("places")
        if result.summary["options"]["model"] == "means" and not result._fitted.coordinates()
        else None
    )
    along = result._naming.along
    x = np.arange(len(order)) if along is None else along.take(result.units["unit"].to_numpy()[order])
    for k, term in enumerate(result.summary["terms"][:_COLOURS]):
        if values is not None and values.size:
            ax.plot(x, values[order, k], ".", color=f"C{k}", alpha=0.35, markersize=3)
        ax.plot(x, result.estimates[order, k], drawstyle="steps-mid", color=f"C{k}", label=_plain(term))
    ax.set(xlabel="position along the chain" if along is None else _plain(along.name), ylabel="estimate")
    ax.legend()


def _image(result: Result, ax: Axes) -> None:
    grid = _grid(result)
    if grid is None:
        raise InputError("the graph is not a grid")
    image = ax.imshow(result.estimates[:, 0].reshape(grid), interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=_plain(result.summary["terms"][0]))


def _estimates(result: Result, ax: Axes) -> None:
    _require(len(result.clusters), "this fit was not refitted, so it has no table of estimates")
    largest = _largest(result)
    table = result.clusters[result.clusters["cluster"].isin(largest)].copy()
    # An unbounded estimate is only where the fit stopped.
    table.loc[table["flags"] != "", "estimate"] = np.nan
    spread = table.groupby("term", sort=False)["estimate"].std().fillna(0)
    terms = spread.index[spread.index.isin(spread.nlargest(_MOST_TERMS).index)]
    for colour, cluster in enumerate(largest):
        rows = table[table["cluster"] == cluster].set_index("term").loc[terms]
        heights = np.arange(len(terms)) + 0.6 * ((colour + 0.5) / len(largest) - 0.5)
        ax.hlines(heights, rows["lower"], rows["upper"], color=f"C{colour}")
        ax.plot(rows["estimate"], heights, "o", color=f"C{colour}", markersize=4, label=str(cluster))
    ax.set_yticks(range(len(terms)), [_plain(term) for term in terms])
    ax.set(xlabel="estimate, with its 95% interval", ylim=(len(terms) - 0.5, -0.5))
    ax.legend(title="cluster")


def _criterion(result: Result, ax: Axes) -> None:
    tried = result.candidates
    _require(len(tried), "no candidates were compared in this fit")
    chosen = tried[tried["chosen"] == 1]
    ax.plot(tried.groupby("clusters")["criterion"].min(), "o-", label="best model")
    ax.plot(chosen["clusters"], chosen["criterion"], "o", markersize=12, fillstyle="none", label="chosen")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="clusters", ylabel=result.summary["selected"]["criterion"])
    ax.legend()


def _path(result: Result, ax: Axes) -> None:
    path = result.path[result.path["lambda"] > 0]
    _require(len(path), "this fit has no path")
    ax.loglog(path["lambda"], path["clusters"], "o-")
    ax.set(xlabel="λ", ylabel="clusters of the penalised fit")


def _tree(result: Result, ax: Axes) -> None:
    from scipy.cluster.hierarchy import dendrogram

    tree = result.tree
    _require(tree.size, "this fit has no fusion tree")
    # Parts of the graph that no edge joins never fuse.
    is_finite = np.isfinite(tree[:, 2])
    tree[~is_finite, 2] = 1.25 * tree[is_finite, 2].max(initial=0) or 1
    dendrogram(tree, _MOST_LEAVES, "lastp", color_threshold=0, leaf_rotation=90, ax=ax)
    ax.set(xlabel="unit, or (units in the branch)", ylabel="λ")


_KINDS: dict[str, Callable[[Result, Axes], None]] = {
    "units": _units,
    "series": _series,
    "image": _image,
    "estimates": _estimates,
    "criterion": _criterion,
    "path": _path,
    "tree": _tree,
}


def _usual_kind(result: Result) -> Kind:
    if _grid(result):
        return "image"
    if result.summary["options"].get("graph") == "chain":
        return "series"
    if result._fitted.matrix("places").size:
        return "units"
    return "estimates" if len(result.clusters) else "path"


def plot(result: Result, kind: Kind | None, ax: Axes | None) -> Axes:
    _require(kind is None or kind in _KINDS, f"`kind` must be one of {', '.join(_KINDS)}")
    draw = _KINDS[kind or _usual_kind(result)]
    if ax is not None:
        draw(result, ax)
        return ax
    figure, ax = plt.subplots(layout="constrained")
    try:
        draw(result, ax)
    except InputError:
        plt.close(figure)
        raise
    return ax
