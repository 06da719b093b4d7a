"""Run under mpirun, with the package built against MPI and a folder as the argument. Each rank has its own rows."""

import sys

import numpy as np
import pandas as pd
import pytest
from mpi4py import MPI

import pairfuse

comm = MPI.COMM_WORLD
random = np.random.default_rng(1)
unit = np.tile(np.arange(40), 10)
dose = random.normal(size=400)
whole = pd.DataFrame({"id": unit, "dose": dose, "y": np.where(unit < 20, -2, 2) * dose + random.normal(size=400)})
# A unit's rows are on several ranks, and of three or more ranks the last has none.
own = whole.iloc[np.array_split(np.arange(400), min(comm.size, 2))[comm.rank]] if comm.rank < 2 else whole[:0]
ring = [(k, (k + 1) % 40) for k in range(comm.rank, 40, comm.size)]
options: pairfuse.Options = {"model": "gaussian", "unit": "id", "response": "y", "varying": "dose"}

result = pairfuse.fit(own, comm=comm, **options)
alone = pairfuse.fit(whole, **options)
assert np.concatenate(comm.allgather(result.labels)).tolist() == [0] * 20 + [1] * 20
assert pd.concat(comm.allgather(result.units))["unit"].tolist() == list(range(40))
if comm.rank == 0:
    assert "Found 2 clusters" in repr(result)
    assert result.summary["ranks"] == comm.size
    pd.testing.assert_frame_equal(result.clusters, alone.clusters, rtol=1e-5)

result.save(sys.argv[1])
np.testing.assert_array_equal(pairfuse.load(sys.argv[1]).labels, alone.labels)
assert pairfuse.fit(own, comm=comm, **(options | {"graph": ring})).summary["edges"] == 40

# What only one rank gets wrong is an error on all.
for spoilt, message in (None, "rank 0: `data` must be"), (own.drop(columns="y"), "no column is named 'y'"):
    with pytest.raises(pairfuse.InputError, match=message):
        pairfuse.fit(spoilt if comm.rank == 0 else own, comm=comm, **options)
if comm.size > 1:
    with pytest.raises(pairfuse.InputError, match="same columns, of the same types"):
        pairfuse.fit(own.astype({"dose": str}) if comm.rank == 0 else own, comm=comm, **options)
    with pytest.raises(pairfuse.InputError, match="load it on one"):
        result.predict(whole)
