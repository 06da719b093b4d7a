"""The gzipped tables among the real data."""

import numpy as np
import pandas as pd


def test_they_are_read_as_pandas_reads_them(fit, shared_data):
    paths = sorted(shared_data.rglob("*.gz"))
    assert paths
    for path in paths:
        result = fit(path, "--graph chain --lambda 0 --select none --no-standardize")
        table, terms = pd.read_csv(path).select_dtypes("number"), result.dataset("terms")
        assert all(name in terms or f"'{name}'" in result.stdout for name in table), path.name
        read = result.fits[0].beta
        np.testing.assert_allclose(
            read, table[terms].fillna(pd.DataFrame(read, columns=terms)), 1e-9, 1e-7, err_msg=path.name
        )
