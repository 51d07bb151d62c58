import numpy as np
import pandas as pd
import pytest

import grape
from grape.results.agreement import agree, differs

TIMES = np.array(["NaT", "2024-01-01", "NaT"], "M8[s]")


@pytest.mark.parametrize("column", [TIMES, TIMES - TIMES[1], np.array([np.nan, "a", np.nan], object)])
def test_a_missing_value_agrees_only_with_another(column):
    assert agree(column, column[[0, 1, 1]], 0.0).tolist() == [True, True, False]


def test_the_missing_times_of_numpy_and_pandas_agree():
    assert differs([TIMES[0], TIMES[0], pd.NaT], [TIMES[0], pd.NaT, pd.NaT], 0.0) is None
    assert differs(pd.NaT, TIMES[1], 0.0)


def test_check_passes_a_plugin_whose_table_has_missing_times():
    class Never(grape.Algorithm):
        def peval(self, g):
            pass

        def table(self, g):
            return {"arrival": np.full(g.inner, "NaT", "M8[s]")}

    assert "no fault" in grape.check(Never)
