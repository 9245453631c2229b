"""The paper's pictures of its policies, each as one number that a test can judge."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from cprbook.policies import analysis
from cprbook.policies._base import Policy
from cprbook.policies.baselines import Logistic, flattened
from cprbook.policies.cpr import CPR
from cprbook.policies.trajectories import Trajectories


def divided(model: CPR, data: Trajectories, seed: int) -> float:
    """Figure 1: how often two clusters of policies agree with the previous action."""
    policies, previous = _after_an_action(model, data)
    agree = np.mean(KMeans(2, n_init=4, random_state=seed).fit_predict(policies) == previous)
    return float(max(agree, 1 - agree))


def separable(model: CPR, data: Trajectories) -> float:
    """How often a flat boundary, drawn on other policies, tells a policy's previous action."""
    policies, previous = _after_an_action(model, data)
    return float(cross_val_score(LinearDiscriminantAnalysis(), policies, previous).mean())


def _after_an_action(model: CPR, data: Trajectories) -> tuple[pd.DataFrame, pd.Series[float]]:
    later = data.steps > 0
    return analysis.effects(model, data)[later], data.frame[data.action].shift()[later]


def recency(carried: CPR, data: Trajectories) -> float:
    """Figure 11: the fourth step's contribution to its decision, over the largest earlier one's."""
    parts = analysis.global_effects(carried, data, step=3)
    by_lag = parts[parts["term"] != data.action].groupby("lag")["contribution"].sum()
    return float(by_lag[0] / by_lag.drop(0).max())


def recency_without_fade(regression: Logistic, data: Trajectories) -> float:
    """The same ratio for a regression on all the lags, which has no fade built in."""
    terms, lags = len(regression.scaler_.terms), regression.lags_
    inputs = flattened(regression, data, lags, lags)[data.steps == 3]
    sizes = np.abs(inputs * regression.weights_[0, 1:]).mean(axis=0)
    first_lagged = terms + len(regression.static_scaler_.terms)
    earlier = sizes[first_lagged : first_lagged + lags * terms].reshape(lags, terms)
    return float(sizes[:terms].sum() / earlier.sum(axis=1).max())


def gains(model: Policy, rival: Policy, data: Trajectories) -> dict[str, float]:
    """Figure 2: how much lower the model's cross-entropy is than the rival's, by age.

    A gain is missing if `data` has no such patient.
    """
    taken = data.frame[data.action].to_numpy()
    ours, theirs = (
        m.predict_proba(data).to_numpy()[range(len(taken)), taken] for m in (model, rival)
    )
    gain, young = pd.Series(np.log(ours / theirs)), (data.frame["age"] < 20).to_numpy()
    return {"gain, under 20": gain[young].mean(), "gain, others": gain[~young].mean()}
