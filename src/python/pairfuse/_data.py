"""Frames and arrays as the library's columns. A column is converted only if the fit needs it."""

import sys
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import InputError

# Beyond this, a double cannot tell neighbouring integers apart.
_LARGEST_EXACT = 2**53


class Cells(NamedTuple):
    """Numbers, or codes into levels with -1 for a missing value, or both. With neither, no role can use them."""

    numbers: NDArray[np.float64] | None = None
    codes: NDArray[np.int32] | None = None
    levels: Sequence[object] = ()
    is_factor: bool = False
    is_date: bool = False


def is_a(value: object, module: str, *classes: str) -> bool:
    """`isinstance` for a package that may not be installed. If it has not been imported, the value is not its."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in classes))


def _doubles(values: Any) -> NDArray[np.float64]:
    if not isinstance(values, np.ndarray):
        values = values.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.require(values, np.float64, "A")


def _codes(codes: Any) -> NDArray[np.int32]:
    return np.ascontiguousarray(codes, dtype=np.int32)


def as_labels(distinct: Any) -> list[object]:
    """Distinct values, each as something whose `str` is its name in the library."""
    index = pd.Index(distinct, tupleize_cols=False)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.inferred_type == "floating":
        numbers = index.to_numpy(dtype=np.float64)
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < _LARGEST_EXACT)
        labels = numbers.astype(object)
        labels[is_whole] = numbers[is_whole].astype(np.int64)
        return list(labels)
    if index.inferred_type == "bytes":
        index = index.str.decode("utf-8")
    return list((index.astype(str) if isinstance(index, pd.DatetimeIndex) else index).tolist())


def _labels(values: Any, numbers: NDArray[np.float64] | None = None) -> Cells:
    codes, distinct = pd.factorize(values)
    return Cells(numbers, _codes(codes), as_labels(distinct))


def _polars_cells(values: Any) -> Cells:
    pl = sys.modules["polars"]
    kind = values.dtype
    if kind in (pl.String, pl.Categorical):
        texts = values.cast(pl.String)
        return _polars_cells(texts.cast(pl.Enum(texts.drop_nulls().unique())))._replace(is_factor=False)
    if kind == pl.Enum:
        codes = values.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return Cells(None, _codes(codes), kind.categories.to_list(), True)
    if kind.is_nested() or kind == pl.Object:
        return Cells()
    if kind.is_integer() and values.has_nulls():
        return cells_of(pd.arrays.IntegerArray(values.fill_null(0).to_numpy(), values.is_null().to_numpy()))
    return cells_of((values.cast(pl.Float64) if kind.is_decimal() else values).to_numpy())


def cells_of(values: Any) -> Cells:
    """The cells of a one-dimensional array or a series. Doubles are not copied."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return Cells(_doubles(values))
    if is_a(values, "polars", "Series"):
        return _polars_cells(values)
    series = pd.Series(values, copy=False)
    kind = pd.api.types.infer_dtype(series)
    if kind == "categorical":
        return Cells(None, _codes(series.cat.codes), as_labels(series.cat.categories), True)
    if kind in ("floating", "mixed-integer-float", "integer-na", "decimal", "empty"):
        return Cells(_doubles(series))
    if kind == "integer":
        numbers = _doubles(series)
        return _labels(series, numbers) if (np.abs(numbers) >= _LARGEST_EXACT).any() else Cells(numbers)
    if kind == "boolean":
        return _labels(series, _doubles(series))
    if kind in ("timedelta", "timedelta64"):
        return Cells(_doubles(pd.to_timedelta(series) / pd.Timedelta(days=1)))
    if kind == "complex" or series.dtype.name == "geometry":
        return Cells()
    try:
        return _labels(series)._replace(is_date=kind in ("date", "datetime", "datetime64", "period"))
    except TypeError:  # Lists and the like have no hash.
        return Cells()


class Table:
    """Named columns of one length.

    `index` is that of a pandas frame. `is_array` says that the names are not the user's.
    """

    def __init__(self, data: Any) -> None:
        self.index: pd.Index[Any] | None = None
        self.is_array = False
        self._added: list[Any] = []
        self._own: Callable[[int], Any]
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(np.float64), np.nan)
        if isinstance(data, pd.Series) or is_a(data, "polars", "Series"):
            data = data.to_frame(data.name or "x0")
        elif isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
            data = pd.DataFrame(data)
        elif is_a(data, "pyarrow", "Table"):
            data = data.to_pandas()
        if isinstance(data, pd.DataFrame):
            self.index = data.index
            self._own = lambda k: data.iloc[:, k]
            self.names = [str(name) for name in data.columns]
        elif is_a(data, "polars", "DataFrame"):
            self._own = data.to_series
            self.names = list(data.columns)
        else:
            data = _matrix(data, "data")
            self.is_array = True
            self._own = lambda k: data[:, k]
            self.names = [f"x{k}" for k in range(data.shape[1])]
        self.rows = len(data)
        self.own_names = list(self.names)

    def values(self, position: int) -> Any:
        own = len(self.own_names)
        return self._own(position) if position < own else self._added[position - own]

    def column(self, position: int) -> Cells:
        return cells_of(self.values(position))

    def add(self, name: str, values: Any) -> str:
        """Adds a column, and returns the name that it got."""
        while name in self.names:
            name += "_"
        self.names.append(name)
        self._added.append(values)
        return name

    def rename(self, old: list[str], new: list[str]) -> None:
        """Gives columns new names, which any other columns lose."""
        renamed = dict.fromkeys(new, "") | dict(zip(old, new, strict=True))
        self.names = [renamed.get(name, name) for name in self.names]

    def _add_series(self, keyword: str, values: Any) -> str:
        """A series keeps its name, unless that is the name of other values, as that of log(x) is."""
        name = getattr(values, "name", None)
        if not isinstance(name, str) or not name:
            return self.add(keyword, values)
        if name not in self.names:
            return self.add(name, values)
        own = self.values(self.names.index(name))
        return name if type(own) is type(values) and own.equals(values) else self.add(keyword, values)

    def add_role(self, keyword: str, values: Any) -> list[str]:
        """Adds values that were given in place of the names of columns, and returns their names."""
        if len(values) != self.rows:
            raise InputError(f"`{keyword}` has {len(values)} values, but the data have {self.rows} rows")
        has_index = isinstance(values, pd.Series | pd.DataFrame)
        if has_index and self.index is not None and not values.index.equals(self.index):
            raise InputError(f"`{keyword}` has another index than the data; align the two, or give an array")
        if hasattr(values, "columns"):
            return [self._add_series(str(name), values[name]) for name in values.columns]
        if not isinstance(values, np.ndarray):
            return [self._add_series(keyword, values)]
        matrix = _matrix(values, keyword)
        if values.ndim == 1:
            return [self.add(keyword, matrix[:, 0])]
        return [self.add(f"{keyword}{k}", column) for k, column in enumerate(matrix.T)]

    def add_index(self, wanted: Container[str] | None = None) -> None:
        """Adds the named levels of a pandas index: those that are wanted, or else all."""
        if self.index is None:
            return
        for level, name in enumerate(map(str, self.index.names)):
            if self.index.names[level] is not None and name not in self.names and (wanted is None or name in wanted):
                self.add(name, self.index.get_level_values(level))


def _matrix(values: Any, what: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim not in (1, 2):
        found = f"an array of {array.ndim} dimensions" if array.ndim else f"a {type(values).__name__}"
        raise InputError(f"`{what}` must be a data frame, or an array of one or two dimensions, but this is {found}")
    return array[:, np.newaxis] if array.ndim == 1 else array


def to_frame(columns: Sequence[tuple[str, Any]], index: Any = None) -> pd.DataFrame:
    """A table of the library's, in which two terms may have one name."""
    arrays = (np.array(cells[1], dtype=object)[cells[0]] if isinstance(cells, tuple) else cells for _, cells in columns)
    frame = pd.DataFrame(dict(enumerate(arrays)), index, copy=False)
    frame.columns = pd.Index([name for name, _ in columns])
    return frame


def dtype_of(values: Any) -> Any:
    """The type that a column's values can be given back from their texts, or None."""
    series = pd.Series(values.drop_nulls().head(1).to_numpy() if is_a(values, "polars", "Series") else values[:0])
    dtype = series.cat.categories.dtype if isinstance(series.dtype, pd.CategoricalDtype) else series.dtype
    return dtype if dtype.kind in "iufM" else None
