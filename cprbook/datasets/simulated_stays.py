"""A simulated stand-in for the blood-gas stays, for readers who cannot get the real ones."""

import numpy as np
import pandas as pd
from scipy.special import expit

from cprbook.datasets.challenge import FEATURES, UNITS

# Round figures for an adult in intensive care, in the order of FEATURES.
_MEAN = np.array([37.0, 31.0, 4.1, 12.0, 80.0, 87.0, 1.3])
_SPREAD = np.array([0.7, 5.0, 0.5, 3.5, 12.0, 16.0, 0.35])


def simulated_blood_gas(stays: int = 3000, *, seed: int = 0) -> pd.DataFrame:
    """Simulated stays with the columns of :func:`blood_gas`. They describe no real patient.

    The planted log-odds, per standard deviation, are -1.5 + 2.2 × (a gas in this window) + 0.3 ×
    heart rate, plus 0.4 × temperature after no gas, or -0.4 × blood pressure after a gas. Before
    the first window, a gas was taken in half of the stays.
    """
    rng = np.random.default_rng(seed)
    patients = pd.DataFrame(
        {
            "stay": np.arange(stays),
            "age": rng.integers(18, 90, stays).astype(float),
            "sex": rng.choice(["female", "male"], stays),
            "unit": rng.choice(list(UNITS.values()), stays),
        }
    )
    state, gas = rng.normal(size=(stays, len(FEATURES))), rng.random(stays) < 0.5
    windows = []
    for window in range(5):
        state = 0.8 * state + 0.6 * rng.normal(size=state.shape)
        score = dict(zip(FEATURES, state.T, strict=True))
        rule = np.where(gas, 2.2 - 0.4 * score["mean_bp"], 0.4 * score["temperature"])
        before = gas.astype(int)
        gas = rng.random(stays) < expit(-1.5 + 0.3 * score["heart_rate"] + rule)
        values = pd.DataFrame(np.maximum(_MEAN + _SPREAD * state, 0.1), columns=FEATURES)
        taken = {"previous_blood_gas": before, "blood_gas": gas.astype(int)}
        windows.append(patients.join(values).assign(window=window, **taken))
    table = pd.concat(windows).sort_values(["stay", "window"], ignore_index=True)
    return table[
        ["stay", "window", "blood_gas", "age", "sex", "unit", "previous_blood_gas", *FEATURES]
    ]
