"""The CPR paper's findings about antibiotics (section 4.1.1), as numbers that can be tested."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from cprbook.datasets.challenge import FEATURES
from cprbook.datasets.simulated_clinical import planted_antibiotic_policy, simulated_antibiotics
from cprbook.policies import analysis
from cprbook.policies.base import Policy
from cprbook.policies.baselines import Logistic
from cprbook.policies.cpr import CPR
from cprbook.policies.trajectories import Trajectories
from cprbook.studies.clinical import tuned_cpr

HELD_OUT = 0.3


def stays(table: pd.DataFrame, *more: str, static: tuple[str, ...] = ()) -> Trajectories:
    """A cohort with the paper's seven measurements, and any `more`."""
    return Trajectories.from_frame(
        table, id="stay", time="day", action="antibiotic", group="patient",
        features=[*FEATURES, *more], static=static,
    )  # fmt: skip


def age_band(age: pd.Series[float]) -> pd.Series[Any]:
    return pd.cut(
        age, [0, 20, 40, 400], right=False, labels=["under 20", "20 to 39", "40 and over"]
    )


def findings(table: pd.DataFrame, seed: int, **settings: Any) -> pd.DataFrame:
    """One split's figure for each finding, from tuned models that are not told the age.

    `divided` is how often two clusters of policies agree with the previous action. `silhouette` is
    that of five hierarchical clusters of courses. `recency` is the present measurements'
    contribution on the fourth day, over the largest earlier day's. A `gain` is how much lower CPR's
    cross-entropy is than the pooled regression's, and is missing if no such patient was held out.
    """
    train, test = stays(table).split((1 - HELD_OUT, HELD_OUT), seed=seed)
    model = tuned_cpr(seed, **settings).fit(train)
    row = _effects(model.coefficients(test), test)

    later, previous = test.steps > 0, test.frame["antibiotic"].shift()
    policies = analysis.effects(model, test)[later]
    agree = np.mean(KMeans(2, n_init=4, random_state=seed).fit_predict(policies) == previous[later])
    courses = analysis.trajectory_clusters(model, stays(table), counts=[5], hierarchical=True)
    carried = tuned_cpr(seed, variant="global", **settings).fit(train)
    parts = analysis.global_effects(carried, test, step=3).query("term != 'antibiotic'")
    by_lag = parts.groupby("lag")["contribution"].sum()
    row |= {"divided": max(agree, 1 - agree), "silhouette": courses.silhouettes[5]}
    row["recency"] = by_lag[0] / by_lag.drop(0).max()

    gain = _loss(Logistic().fit(train), test) - _loss(model, test)
    young = (test.frame["age"] < 20).to_numpy()
    row |= {"gain, under 20": gain[young].mean(), "gain, others": gain[~young].mean()}
    return pd.DataFrame([row])


def recovered(tuned: bool, seed: int, size: int = 4195) -> pd.DataFrame:
    """Each `effect` of a fresh simulated cohort, as `planted` and as `recovered`."""
    table = simulated_antibiotics(size, seed=seed)
    table["band"] = age_band(table["age"])
    model, rules = tuned_cpr(seed) if tuned else CPR(seed=seed), []
    for static in ((), ("band", "sex"), ("age", "sex")):
        train, test = stays(table, static=static).split((1 - HELD_OUT, HELD_OUT), seed=seed)
        rules.append(model.fit(train).coefficients(test))
    context, young = analysis.previous_action(test), (test.frame["age"] < 20).to_numpy()

    def youth(rule: pd.DataFrame) -> float:
        level = _level(rule, test)
        return float((level - context.map(level[~young].groupby(context).mean()))[young].mean())

    def measure(plain: pd.DataFrame, banded: pd.DataFrame, aged: pd.DataFrame) -> dict[str, float]:
        ages = {"under 20, given bands": youth(banded), "under 20, given a number": youth(aged)}
        return _effects(plain, test) | ages

    true = planted_antibiotic_policy(table).loc[test.index]
    both = {"planted": measure(true, true, true), "recovered": measure(*rules)}
    return pd.DataFrame(both).rename_axis("effect").reset_index()


def _effects(rule: pd.DataFrame, data: Trajectories) -> dict[str, float]:
    """Persistence in log-odds, creatinine's slope after an antibiotic, potassium's after none."""
    previous = data.frame["antibiotic"].shift().where(data.steps > 0).to_numpy()
    on, off, level = previous == 1, previous == 0, _level(rule, data)
    return {
        "persistence": level[on].mean() - level[off].mean(),
        "creatinine": rule["creatinine"][on].mean(),
        "potassium": rule["potassium"][off].mean(),
    }


def _level(rule: pd.DataFrame, data: Trajectories) -> pd.Series[float]:
    """The log-odds at average measurements."""
    return rule["intercept"] + rule[list(FEATURES)] @ data.frame[list(FEATURES)].mean()


def _loss(model: Policy, data: Trajectories) -> pd.Series[float]:
    chance = model.predict_proba(data)[1]
    return pd.Series(-np.log(chance.where(data.frame["antibiotic"].to_numpy() == 1, 1 - chance)))
