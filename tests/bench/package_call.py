"""One fit through the Python package, for whole_runs.py: package_call.py DATA.csv [option=value]...

Prints the summary as JSON, with the seconds from the call to the labels as `call`.
"""

import json
import sys
import time
from typing import Any

import pandas as pd

import pairfuse

frame = pd.read_csv(sys.argv[1])
options: dict[str, Any] = {}
for word in sys.argv[2:]:
    name, value = word.split("=", 1)
    options[name.replace("-", "_")] = value.split(",") if name in ("varying", "shared", "columns") else value
start = time.perf_counter()
result = pairfuse.fit(frame, progress=False, **options)
assert len(result.labels) > 0
print(json.dumps(result.summary | {"call": time.perf_counter() - start}))
