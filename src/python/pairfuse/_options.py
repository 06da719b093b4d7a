"""Keywords, which the library's own table of options parses and checks."""

import os
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from . import _core

# A role takes the names of columns, or a value for each row.
Column: TypeAlias = str | int | Iterable[Any] | None


class Options(TypedDict, total=False):
    """The keywords of `fit`, for type checkers. None stands for the default."""

    out: str | os.PathLike[str] | None
    force: bool | None
    drop_unknown_edges: bool | None
    resume: bool | None
    checkpoint_every: float | None
    unit: Column
    time: Column
    columns: Column
    category: Column
    count: Column
    response: Column
    event: str | int | bool | None
    status: Column
    varying: Column
    shared: Column
    membership: Column
    offset: Column
    exposure: Column
    trials: Column
    weights: Column
    coordinates: Column
    groups: Column
    truth: Column
    model: str | None
    reference: str | int | None
    intercept: str | None
    ridge: float | None
    correlation: str | None
    correlation_value: float | None
    standardize: bool | None
    graph: Any
    graph_weights: str | None
    knn_recall: float | None
    penalty: str | None
    concavity: float | None
    lambda_: float | Iterable[float] | None
    path: int | None
    select: str | None
    mbic_constant: float | None
    clusters: int | None
    min_cluster_size: int | None
    min_total: tuple[str, float] | str | None
    bootstrap: int | None
    refine: bool | None
    communities: bool | None
    baseline: str | None
    seed: int | None
    method: str | None
    tol: float | None
    max_iterations: int | None
    max_seconds: float | None
    rho: float | None
    trace: bool | None
    threads: int | None


class Option(NamedTuple):
    keyword: str
    kind: str
    group: str
    default: str
    help: str


TABLE = {option.keyword: option for option in map(Option._make, _core.options())}
ROLES = frozenset(option.keyword for option in TABLE.values() if option.group == "Columns")


def _text(value: object) -> bytes:
    if isinstance(value, np.generic):
        value = value.item()
    # The library writes the number 1.0 as 1 where it is a label.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return os.fsencode(value) if isinstance(value, bytes | os.PathLike) else str(value).encode(errors="surrogateescape")


def as_settings(options: Mapping[str, Any]) -> list[tuple[str, list[bytes]]]:
    """Each option with the texts of its values."""
    settings = []
    for keyword, value in options.items():
        if isinstance(value, np.ndarray):
            value = value.tolist()
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        texts = [_text(item) for item in value] if is_list else [_text(value)]
        if keyword in TABLE and TABLE[keyword].kind == "amount":
            texts = [b":".join(texts)]
        settings.append((keyword, texts))
    return settings


def described() -> str:
    """All options, for the docstring of `fit`."""
    lines = []
    for option in TABLE.values():
        kind = "(str, float)" if option.kind == "amount" else option.kind
        default = f", default {option.default}" if option.default and kind != "bool" else ""
        lines += [f"{option.keyword} : {kind}{default}", textwrap.indent(textwrap.fill(option.help + ".", 100), "    ")]
    return "\n".join(lines)
