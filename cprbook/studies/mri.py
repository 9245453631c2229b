"""The CPR paper's findings about MRI scans (section 4.1.2), as numbers that can be tested."""

from __future__ import annotations

from typing import Any

import pandas as pd

from cprbook.datasets.adni import adni_mri
from cprbook.datasets.simulated_clinical import planted_mri_policy, simulated_adnimerge
from cprbook.policies.cpr import CPR
from cprbook.policies.trajectories import Trajectories
from cprbook.studies.clinical import tuned_cpr

HELD_OUT = 0.3


def visits(table: pd.DataFrame, static: tuple[str, ...] = ()) -> Trajectories:
    return Trajectories.from_frame(
        table, id="patient", time="visit", action="mri", features=["cdr", "hippocampus"],
        static=static,
    )  # fmt: skip


def findings(table: pd.DataFrame, seed: int, **settings: Any) -> pd.DataFrame:
    """One split's effects, in log-odds, from a tuned CPR that is told age and sex."""
    return pd.DataFrame([_effects(*_fitted(table, tuned_cpr(seed, **settings)))])


def recovered(tuned: bool, seed: int, size: int = 1605) -> pd.DataFrame:
    """Each `effect` of a fresh simulated cohort, as `planted` and as `recovered`."""
    table = adni_mri(simulated_adnimerge(size, seed=seed))
    rule, test = _fitted(table, tuned_cpr(seed) if tuned else CPR(seed=seed))
    true = planted_mri_policy(table).loc[test.index]
    both = {"planted": _effects(true, test), "recovered": _effects(rule, test)}
    return pd.DataFrame(both).rename_axis("effect").reset_index()


def _fitted(table: pd.DataFrame, model: CPR) -> tuple[pd.DataFrame, Trajectories]:
    train, test = visits(table, ("age", "sex")).split((1 - HELD_OUT, HELD_OUT), seed=model.seed)
    return model.fit(train).coefficients(test), test


def _effects(rule: pd.DataFrame, data: Trajectories) -> dict[str, float]:
    rows = data.frame.set_axis(data.index)
    first, male, level = rows["visit"] == 0, rows["sex"] == "male", rule["intercept"]
    scanned = rule.filter([f"hippocampus={size}" for size in ("low", "average", "high")])

    def slope(y: pd.Series[float], x: pd.Series[float]) -> float:
        return float(y.cov(x) / x.cov(x))

    return {
        "a decade of age, first visit": 10 * slope(level[first], rows["age"][first]),
        "a scan, men less women": (scanned[male].mean() - scanned[~male].mean()).mean(),
        "one more visit": slope(level, rows["visit"]),
        "dementia": rule["cdr=dementia"].mean(),
    }
