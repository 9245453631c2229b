"""The models of the paper's Table 2, ready for `evaluate` on any cohort."""

from __future__ import annotations

from typing import Any

import pandas as pd

from cprbook.policies._base import Policy
from cprbook.policies.baselines import Logistic
from cprbook.policies.black_box import BlackBox
from cprbook.policies.cpr import CPR
from cprbook.policies.rivals.interpole import Interpole
from cprbook.policies.rivals.tree import RecurrentTree


def table_2(seed: int = 0, rivals: bool = True, **settings: Any) -> dict[str, Policy]:
    """Table 2's models, untuned, and a logistic regression that has history.

    `settings`, such as `max_epochs`, go to all the neural ones.
    """
    settings["seed"] = seed
    models: dict[str, Policy] = {
        "Logistic": Logistic(),
        "Logistic + all lags": Logistic(lags=8),
    }
    if rivals:
        models |= {"INTERPOLE": Interpole(**settings), "POETREE-style": RecurrentTree(**settings)}
    for cell in ("rnn", "lstm"):
        models[f"CPR, {cell.upper()}"] = CPR(cell, **settings)
        models[f"CPR global, {cell.upper()}"] = CPR(cell, variant="global", **settings)
        models[f"Black box, {cell.upper()}"] = BlackBox(cell, **settings)
    return models


def tuned_cpr(seed: int = 0, **settings: Any) -> CPR:
    """CPR with both of the paper's encoders and three weight decays to choose from."""
    settings["seed"] = seed
    return CPR(("rnn", "lstm"), weight_decay="auto", **settings)


def tuned(seed: int = 0, **settings: Any) -> dict[str, Policy]:
    """Table 2's kinds of model. Each neural one chooses among six fits on validation patients.

    `settings`, such as `max_epochs`, go to all of those.
    """
    settings["seed"] = seed
    tree = RecurrentTree(memory=(2, 8), weight_decay=(0.0, 0.001, 0.01), **settings)
    return {
        "Logistic": Logistic(),
        "INTERPOLE": Interpole(states=(3, 6, 12), sharpness=10, start=(0, 1), **settings),
        "Tree, no actions": tree.clone(previous_action=False),
        "Tree": tree,
        "CPR": tuned_cpr(**settings),
        "CPR global": tuned_cpr(variant="global", **settings),
        "Black box": BlackBox(("rnn", "lstm"), weight_decay="auto", **settings),
    }


def lead_over_rivals(auroc: pd.DataFrame, model: str = "CPR") -> pd.DataFrame:
    """A model's relative lead in each split, over the best of the paper's readable rivals.

    `auroc` has a row for each split and a column for each of the `tuned` models. The result has
    two columns: one in which the tree is not told the last action, as published, and one in which
    it is.
    """
    leads = {}
    for told, tree in {"not told": "Tree, no actions", "told": "Tree"}.items():
        best = str(auroc[["Logistic", "INTERPOLE", tree]].mean().idxmax())
        name = f"over {best}, when the tree is {told} the last action"
        leads[name] = auroc[model] / auroc[best] - 1
    return pd.DataFrame(leads)
