"""Were items checked because they looked wrong, as those of the review queue are?

A queue takes every item above some line, and the line moves with each fit. No weights can undo
that, so a plain count is then of no use. The audit's regression would learn mostly from suspects,
and grow too sure of the ordinary items that are left, so the suspects are given less say in it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from cprbook.confusions.auditing import fairness
from cprbook.confusions.decisions import Decisions

Array = NDArray[Any]
NAME = "audit's suspicion"
_TOPS = (0.01, 0.03, 0.1, 0.3)  # the shares of the items that a queue may have taken
_BANDS, _FEWEST_ORDINARY = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.97, 0.99), 10


def tested(log: Decisions, chances: Array, on: list[str]) -> pd.DataFrame:
    """A row for the table of `fairness`, comparing items that are alike in all of `on`.

    `chances`, (items, truths), is what the regression makes of each item, checked or not.
    """
    suspicion, group = _suspicion(log, chances), np.arange(len(log.items))
    if log.group is not None:
        group[log.item] = log.group
    checked, cell = log.truth >= 0, fairness.cells(log, on)
    tops = [suspicion >= np.quantile(suspicion, 1 - share) for share in _TOPS]
    p_values = [_p_value(top, checked, cell, group) for top in tops]
    shares = pd.Series(checked).groupby(tops[int(np.argmin(p_values))]).mean()
    adjusted = min(1.0, len(_TOPS) * min(p_values))
    row = {"least": shares.min(), "most": shares.max(), "p_value": min(p_values)}
    row |= {"adjusted_p": adjusted, "unfair": adjusted < fairness.ALARM}
    return pd.DataFrame([row], pd.Index([NAME], name="on"))


def say(log: Decisions, chances: Array) -> Array:
    """Weights up to 1, (items,), under which the checked items resemble a random sample.

    That sample has the size at which the less suspect half of the unchecked items was checked.
    """
    suspicion, checked = _suspicion(log, chances), log.truth >= 0
    ordinary = suspicion <= np.median(suspicion[~checked])
    usual_share = max(checked[ordinary].sum(), _FEWEST_ORDINARY) / ordinary.sum()
    band = np.searchsorted(np.quantile(suspicion, _BANDS), suspicion)
    share = pd.Series(checked).groupby(band).transform("mean").to_numpy()
    return np.asarray(usual_share / share.clip(usual_share))


def _suspicion(log: Decisions, chances: Array) -> Array:
    """The chance that an item's most doubtful decision is wrong, (items,)."""
    suspicion = np.zeros(len(log.items))
    np.maximum.at(suspicion, log.item, 1 - chances[log.item, log.decision])
    return suspicion


def _p_value(top: Array, checked: Array, cell: Array, group: Array) -> float:
    """Mantel and Haenszel's test, within cells, of whether the `top` items were checked alike."""
    sizes = np.bincount(cell)
    rate = (np.bincount(cell, checked) / sizes)[cell]
    standing = top - (np.bincount(cell, top) / sizes)[cell]
    excess = standing * (checked - rate)
    # The larger variance allows for groups, and for a top of very few items.
    by_chance = standing**2 @ (rate * (1 - rate))
    as_seen = (np.bincount(group, excess) ** 2).sum()
    return float(stats.chi2.sf(excess.sum() ** 2 / max(by_chance, as_seen, 1e-9), 1))
