"""Which steps show what the decision maker saw, and so can be used to test for context.

Where a value is missing, or is an old one carried forward, the history carries news of the true
one. That would pass for context.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cprbook.policies.features import is_numeric
from cprbook.policies.trajectories import Trajectories

_MANY_VALUES = 20  # Among so many, an exact repeat is more often carried than measured again.
_A_TRAIT = 0.95  # A column that repeats at this share of the steps is a trait, such as age.
_FEWEST_LEFT = 0.25


def gaps(data: Trajectories) -> pd.DataFrame:
    """By row and feature: whether it is `unmeasured`."""
    return pd.DataFrame({name: unmeasured(data, name) for name in data.features})


def seldom_measured(data: Trajectories) -> list[str]:
    """The features that are measured at under a quarter of the steps after the first."""
    fresh = 1 - gaps(data)[_later(data)].mean()
    return list(fresh.index[fresh < _FEWEST_LEFT])


def best_measured(data: Trajectories) -> NDArray[np.bool_]:
    """The rows at which every feature was measured, or as many as leave a quarter of the steps."""
    absent, later = gaps(data), _later(data)
    rows = np.ones(len(absent), bool)
    for name in absent[later].mean().sort_values(kind="stable").index:
        left = rows & ~absent[name].to_numpy()
        if left[later].mean() >= _FEWEST_LEFT:
            rows = left
    return rows


def _later(data: Trajectories) -> NDArray[np.bool_]:
    return data.steps > 0 if data.steps.any() else data.steps == 0


def unmeasured(data: Trajectories, feature: str) -> NDArray[np.bool_]:
    """By row: whether the value is missing, or is a number that exactly repeats the last step's."""
    column = data.frame[feature]
    missing = column.isna().to_numpy()
    if not is_numeric(column) or column.nunique() <= _MANY_VALUES:
        return missing
    values = column.to_numpy(dtype=float, na_value=np.nan)
    repeated = (values == np.roll(values, 1)) & (data.steps > 0)
    if repeated.sum() >= _A_TRAIT * (~missing & (data.steps > 0)).sum():
        return missing
    return np.asarray(missing | repeated)
