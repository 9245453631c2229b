"""The contestants of the CoT paper's Table 2, by name, and their leads over each other."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from cprbook._common.errors import InputError, suggest
from cprbook.confusions import baselines
from cprbook.confusions.cot import CoT
from cprbook.confusions.dawid_skene import PLAIN, DawidSkene
from cprbook.confusions.decisions import Decisions


def entrants(
    makers: int | str, items: int | str, tuned: bool = False, **length: Any
) -> dict[str, Callable[..., Any]]:
    """A function that makes each model. The samplers get these numbers of clusters ("auto": BIC's).

    DS is plain EM, as in the paper. With `tuned`, it and HC choose their priors on held-out
    decisions. A sampler runs one short chain, which gives good means, unless `length` says more.
    The "flat count" knows nothing: it has one matrix, shared by all makers, items and periods.
    """
    counts: dict[str, Any] = {
        "maker_clusters": None if makers == "auto" else makers,
        "item_clusters": None if items == "auto" else items,
    }
    length = {"chains": 1, "warmup": 40, "draws": 40, **length}
    short = partial(CoT, **counts, **length)
    smoothed = [DawidSkene(each) for each in (0.01, 0.1, 1.0, 3.0)]
    shared = [baselines.HybridConfusion(each) for each in (3, 10, 30, 100)]
    pooled: dict[str, Callable[[], Any]] = {
        "SC": baselines.SingleConfusion,
        "DS": partial(baselines.Tuned, smoothed) if tuned else partial(DawidSkene, PLAIN),
        "HC": partial(baselines.Tuned, shared) if tuned else baselines.HybridConfusion,
        "JC": partial(short, time=False, prototypes=False),
        "LR": baselines.LogisticBaseline,
        "NT-CoT": partial(short, time=False),
    }
    return {
        "majority vote": baselines.MajorityVote,
        **{name: partial(baselines.PerPeriod, make()) for name, make in pooled.items()},
        **{f"{name}, pooled": make for name, make in pooled.items()},
        "NI-CoT": partial(short, prototypes=False),
        "CoT": short,
        "CoT, paper's priors": partial(CoT.paper, **counts, **length),
        "flat count": partial(CoT, 1, 1, time=False, prototypes=False, **length),
    }


def entrant(name: str, makers: int | str, items: int | str, **settings: Any) -> Callable[..., Any]:
    """One of the `entrants`."""
    if name not in (known := entrants(makers, items, **settings)):
        raise InputError(f"There is no model {name!r}. {suggest(name, known)}")
    return known[name]


def fit_quietly(model: Any, log: Decisions) -> Any:
    """Fit without issuing warnings. A study reads `converged_`, or scores the fit regardless."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(log)


def leads(
    long: pd.DataFrame,
    short: pd.DataFrame,
    measure: str,
    rivals: Sequence[str],
    model: str = "CoT",
    relative: bool = False,
) -> pd.DataFrame:
    """A model's `lead` over the best rival on each data set, with a row for each seed.

    `long` has a contest's scores by data, model and seed, and `short` has the samplers' scores from
    chains half as long. `control` is the flat count's lead. `moved` is the most that doubling the
    chains changed either model's mean score, or their difference. With `relative`, all three are
    shares of the rival's score.
    """
    sign = -1 if "MAE" in measure or "loss" in measure else 1
    found = {}
    for name in long["data"].unique():
        scores, earlier = (
            sign * runs[runs["data"] == name].pivot_table(measure, "seed", "model")
            for runs in (long, short)
        )
        best = str(scores.filter(rivals).mean().idxmax())
        ours, theirs = (scores.mean() - earlier.mean())[[model, best]].fillna(0)
        table = pd.DataFrame({
            "lead": scores[model] - scores[best],
            "control": scores["flat count"] - scores[best],
            "moved": max(abs(ours), abs(theirs), abs(ours - theirs)),
        })  # fmt: skip
        found[f"{name}, over {best}"] = table / abs(scores[best].mean()) if relative else table
    return pd.concat(found, axis=1)
