"""The patients for one trial of CPR, by name, and their score."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from cprbook import datasets
from cprbook._common.errors import InputError, suggest
from cprbook.datasets import challenge, eicu
from cprbook.policies import simulators
from cprbook.policies._base import Policy
from cprbook.policies.trajectories import Trajectories
from cprbook.studies import recovery

LAWS = ("heterogeneous", "homogeneous", "threshold", "crossed", "trend", "long_memory")
COHORTS = ("blood-gas", "eicu-antibiotics")


def cohorts(
    data: str, n: int | None = None, steps: int | None = None, seed: int = 0, **more: Any
) -> tuple[Trajectories, ...]:
    """Training, validation and test patients, from one of `LAWS` or of the open `COHORTS`.

    A law gets those of the `more` settings that it has. Of a cohort we keep `n` patients at
    random, and their first `steps` decisions.
    """
    if data not in (known := (*LAWS, *COHORTS)):
        raise InputError(f"There are no data called {data!r}. {suggest(data, known)}")
    sizes = {name: value for name, value in {"n": n, "steps": steps}.items() if value is not None}
    for name, value in sizes.items():
        if not isinstance(value, int) or value < 1:
            raise InputError(f"{name} must be a whole number from 1, not {value!r}.")
    if data in LAWS:
        taken = inspect.signature(getattr(simulators, data)).parameters
        return recovery.cohorts(data, seed, **sizes, **{k: more[k] for k in more if k in taken})
    if data == "blood-gas":
        table = datasets.blood_gas(carry_forward=False)
        roles: dict[str, Any] = {"time": "window", "action": "blood_gas"}
        roles |= {"features": challenge.FEATURES, "previous": "previous_blood_gas"}
    else:
        table = datasets.eicu_antibiotics("wide")
        roles = {"time": "day", "action": "antibiotic", "group": "patient"}
        roles |= {"features": eicu.FEATURES, "previous": "treated"}
    stay, step = pd.factorize(table["stay"])[0], table.groupby("stay").cumcount()
    for name, most in {"n": stay.max() + 1, "steps": step.max() + 1}.items():
        if sizes.get(name, 0) > most:
            raise InputError(f"{name} is {sizes[name]:,}, and {data} has only {most:,}.")
    place = np.random.default_rng(seed).permutation(stay.max() + 1)[stay]
    kept = table[(place < (n or np.inf)) & (step < (steps or np.inf))]
    return Trajectories.from_frame(kept, id="stay", **roles).split(seed=seed)


def auroc(model: Policy, test: Trajectories) -> float:
    """The AUROC on the test patients, without a simulation's opening coin flips."""
    scored = np.asarray(test.frame.get("scored", np.ones(len(test.frame), bool)))
    chance = model.predict_proba(test).iloc[:, -1]
    return float(roc_auc_score(test.frame[test.action][scored], chance[scored]))
