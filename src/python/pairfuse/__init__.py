"""pairfuse finds which units behave alike.

It fits a model for each unit, fuses the units whose estimates are alike, and chooses the number of groups.

    result = pairfuse.fit(visits, model="binomial", unit="id", response="sick", varying="dose")
    result.units, result.clusters, result.predict(new), result.plot()
"""

from typing import TYPE_CHECKING

from . import _core
from ._arrays import change_points, denoise
from ._errors import ConvergenceWarning, Error, InputError
from ._fit import fit, load
from ._options import Options
from ._result import Result

if TYPE_CHECKING:
    from ._estimator import ConvexClustering
else:

    def __getattr__(name: str) -> type:
        # scikit-learn takes longer to import than most fits take.
        if name != "ConvexClustering":
            raise AttributeError(f"module 'pairfuse' has no attribute {name!r}")
        from ._estimator import ConvexClustering

        return ConvexClustering

    def __dir__() -> list[str]:
        return __all__


__version__: str = _core.version()
__all__ = [
    "ConvergenceWarning",
    "ConvexClustering",
    "Error",
    "InputError",
    "Options",
    "Result",
    "change_points",
    "denoise",
    "fit",
    "load",
]
