"""The main job, for an installation that has nothing but the package and what that requires."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pairfuse

shares = np.repeat([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]], 20, axis=0)
counts = np.random.default_rng(1).multinomial(300, shares)
deaths = pd.DataFrame({"town": np.repeat(range(40), 3), "cause": list("abc") * 40, "count": counts.ravel()})
result = pairfuse.fit(deaths, model="multinomial", unit="town", category="cause", count="count", threads=2)
print(result)
with tempfile.TemporaryDirectory() as folder:
    result.save(folder)
    assert pairfuse.load(folder).predict(deaths)["cluster"].tolist() == [0] * 60 + [1] * 60
assert pairfuse.ConvexClustering().fit_predict(counts).tolist() == [0] * 20 + [1] * 20

loaded = Path("/proc/self/maps").read_text()
assert not re.search(r"libmpi|libigraph", loaded)
if "--wheel" in sys.argv:
    assert set(re.findall(r"([^/]*)/lib(?:hdf5|fmt|hwy|lzf|utf8proc)", loaded)) == {"pairfuse.libs"}
