"""Clustering of points as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ._errors import InputError
from ._fit import fit


class ConvexClustering(ClusterMixin, BaseEstimator):
    """Convex clustering, with the number of clusters chosen from the data.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many clusters. By default the data decide.
    graph : str or sparse matrix, optional
        Which points are compared, as for `pairfuse.fit`. The default is "knn:10". With a matrix of weights, clusters
        are connected in it.
    penalty : str, default "l2"
        "l2", "l1", "mcp", "scad" or "tlp".
    standardize : bool, default False
        Penalise on standardised columns. Otherwise the selection tries them both as they are and standardised.
    min_cluster_size : int, optional
        No cluster is smaller than this.
    refine : bool, default True
        Merge, split and reassign after fusion. Without it, the clusters are those of a penalised fit.
    tol : float, default 1e-5
        The bound on each fit's relative duality gap.
    n_jobs : int, optional
        The number of threads, with -1 for all cores. By default all cores are used if the problem repays them.
    random_state : int or RandomState, optional
        For samples and starts. By default the seed is fixed, so that a fit repeats exactly.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    n_clusters_ : int
    result_ : pairfuse.Result
        The whole fit, with its path, tree and report.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had names that are all strings.

    Examples
    --------
    >>> import pairfuse
    >>> pairfuse.ConvexClustering(2).fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    array([0, 0, 0, 1, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        graph: Any = None,
        penalty: str = "l2",
        standardize: bool = False,
        min_cluster_size: int | None = None,
        refine: bool = True,
        tol: float = 1e-5,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.graph = graph
        self.penalty = penalty
        self.standardize = standardize
        self.min_cluster_size = min_cluster_size
        self.refine = refine
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _points(self, X: ArrayLike, reset: bool) -> pd.DataFrame:
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=reset)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(values.shape[1])])
        return pd.DataFrame(values, columns=names, copy=False)

    def fit(self, X: ArrayLike, y: object = None) -> ConvexClustering:
        """Find the clusters of the rows of X, in which NaN is a missing value. y is not used."""
        points = self._points(X, reset=True)
        seed = self.random_state
        if seed is not None and not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        try:
            self.result_ = fit(
                points,
                columns=list(points.columns),
                clusters=self.n_clusters,
                graph=self.graph,
                penalty=self.penalty,
                standardize=self.standardize or None,
                min_cluster_size=self.min_cluster_size,
                refine=self.refine,
                tol=self.tol,
                threads=None if self.n_jobs is None else effective_n_jobs(self.n_jobs),
                seed=seed,
                progress=False,
            )
        except InputError as error:
            message = str(error)
            for option, parameter in ("clusters", "n_clusters"), ("threads", "n_jobs"), ("seed", "random_state"):
                message = message.replace(f"`{option}`", f"`{parameter}`")
            raise InputError(message) from None
        self.labels_ = self.result_.labels
        self.cluster_centers_ = self.result_.estimates[np.unique(self.labels_, return_index=True)[1]]
        self.n_clusters_ = len(self.cluster_centers_)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The likeliest cluster of each row of X."""
        check_is_fitted(self)
        return np.array(self.result_.predict(self._points(X, reset=False))["cluster"], dtype=np.int64)
