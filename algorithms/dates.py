"""Dates as a plugin gets them in place of weights."""

import numpy as np

NO_DATE = float(np.iinfo(np.int64).min)  # NaT. A missing number is NaN
