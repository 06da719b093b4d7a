"""Series and images."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError
from ._fit import fit
from ._options import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _doubles(values: Any) -> NDArray[np.float64]:
    if np.iscomplexobj(values):
        raise InputError("the values must be real numbers")
    return np.asarray(np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan))


def _refuse(options: Options, call: str, *keywords: str) -> None:
    for keyword in options.keys() & keywords:
        raise InputError(f"{call} takes no `{keyword}`; use `fit` for that")


def change_points(series: ArrayLike, **options: Unpack[Options]) -> NDArray[np.int64]:
    """Find where a series changes.

    Parameters
    ----------
    series : array
        A value per time, or a row of them, in order. NaN is a missing value.
    **options
        As for `fit`, such as `clusters` for a known number of segments, or `model="poisson"` for counts.

    Returns
    -------
    numpy.ndarray
        The position at which each segment but the first begins, as `numpy.split` takes them.
        `fit(series, graph="chain").segments` also has the uncertainty of each.

    Examples
    --------
    >>> import numpy as np, pairfuse
    >>> noise = np.random.default_rng(0).normal(size=150)
    >>> pairfuse.change_points(np.repeat([0, 9, 2], 50) + noise)
    array([ 50, 100])
    """
    _refuse(options, "change_points", "graph", "unit", "time")
    if _core.is_regression(options.get("model") or "means"):
        options.setdefault("response", "x0")
    options["graph"] = "chain"
    return np.flatnonzero(np.diff(fit(_doubles(series), **options).labels)) + 1


def denoise(array: ArrayLike, *, channel_axis: int | None = None, **options: Unpack[Options]) -> NDArray[np.float64]:
    """Denoise a series or an image by total variation.

    This minimises ½ Σ ‖y_i − b_i‖² + λ Σ ‖b_i − b_j‖, with the second sum over neighbours along each axis.

    Parameters
    ----------
    array : array
        Of one or two dimensions, and one more with `channel_axis`. NaN is a missing value, and is filled in.
    channel_axis : int, optional
        The axis of colours or other channels, which change together.
    **options
        As for `fit`. Without `lambda_`, λ is the value with the least estimated prediction error.

    Returns
    -------
    numpy.ndarray
        The estimate, in the shape of `array`.
    """
    _refuse(options, "denoise", "graph", "unit", "time", "model", "columns")
    values = _doubles(array)
    values = values[..., np.newaxis] if channel_axis is None else np.moveaxis(values, channel_axis, -1)
    if values.ndim not in (2, 3):
        raise InputError("denoise takes an array of one or two dimensions, and one more with `channel_axis`")
    options["graph"] = "chain" if values.ndim == 2 else f"grid:{values.shape[0]},{values.shape[1]}"
    strength = options.get("lambda_")
    options.setdefault("select", "none" if strength is not None and np.size(np.asarray(strength)) == 1 else "smooth")
    estimate = fit(values.reshape(-1, values.shape[-1]), **options).estimates.reshape(values.shape)
    return estimate[..., 0] if channel_axis is None else np.moveaxis(estimate, -1, channel_axis)
