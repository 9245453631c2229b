"""Giving clusters and labels the same numbers in every draw, and judging whether chains agree."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from cprbook.confusions.sampling.chains import over_draws
from cprbook.confusions.sampling.model import Array, Profile, State

_R_HAT_LIMIT = 1.1
_FEWEST_EFFECTIVE = 40
_MOST_MONITORED = 400
RATES = "The model's error rates are unsettled."
DESCRIPTIONS = (
    "The item clusters' descriptions are unsettled, and so is any figure for one of them."
)


def in_best_mode(log_likelihood: Array) -> Array:
    """Which chains, of (chains, draws), fit about as well as the best one."""
    level = log_likelihood.mean(1)
    return np.asarray(level.max() - level <= max(5.0, 4 * np.median(log_likelihood.std(1))))


def _match(cluster: Array, n_clusters: int) -> Array:
    """For each draw, the old number of each new cluster, (S, L). Larger clusters come first."""
    one_hot = np.eye(n_clusters, dtype=np.float32)
    reference = one_hot[cluster[-1]]
    order = np.empty((len(cluster), n_clusters), int)
    for _ in range(3):
        total = np.zeros_like(reference)
        for number, draw in enumerate(cluster):
            members = one_hot.take(draw, axis=0)
            order[number] = linear_sum_assignment(reference.T @ members, maximize=True)[1]
            total += members[:, order[number]]
        reference = total
    return order[:, np.argsort(-reference.sum(0), kind="stable")]


def _reorder(values: Array, order: Array, axis: int) -> Array:
    shape = [len(order)] + [1] * (values.ndim - 1)
    shape[axis] = order.shape[1]
    return np.take_along_axis(values, order.reshape(shape), axis)


def _renumber(profile: Profile, cluster: Array) -> tuple[Profile, Array, Array]:
    order = _match(cluster, profile.weights.shape[1])
    by_cluster = ("weights", "prototype", "important", "values", "mean")
    moved = {name: _reorder(getattr(profile, name), order, 1) for name in by_cluster}
    new_number = order.argsort(1).astype(np.int8)
    return profile._replace(**moved), np.take_along_axis(new_number, cluster, 1), order


def align(draws: State, anchored: Array) -> State:
    """Renumber each draw's clusters by who is in them, and its labels by agreement with decisions.

    `anchored`, (K,), marks the labels that some known truth pins down. Within each item cluster
    the posterior is the same for any order of the others; the order chosen is the one in which
    the makers are most often right.
    """
    makers, maker_cluster, maker_order = _renumber(draws.makers, draws.maker_cluster)
    items, item_cluster, item_order = _renumber(draws.items, draws.item_cluster)
    confusions, carry_over = (
        _reorder(_reorder(by_pair, maker_order, 1), item_order, 2)
        for by_pair in (draws.confusions, draws.carry_over)
    )
    prevalence = _reorder(draws.prevalence, item_order, 1)
    free = np.flatnonzero(~anchored)
    if len(free) > 1:
        rho = prevalence.reshape(*prevalence.shape[:2], -1, len(anchored))
        rates = np.einsum("sc,sdtz,scdtzr->sdzr", makers.weights, rho, confusions)
        for draw, cluster in np.ndindex(rates.shape[:2]):
            agreement = rates[draw, cluster][np.ix_(free, free)]
            source = free[linear_sum_assignment(agreement.T, maximize=True)[1]]
            prevalence[draw, cluster, ..., free] = prevalence[draw, cluster, ..., source]
            confusions[draw, :, cluster, :, free] = confusions[draw, :, cluster, :, source]
            carry_over[draw, :, cluster, free] = carry_over[draw, :, cluster, source]
    return State(
        makers, items, maker_cluster, item_cluster, prevalence, confusions, carry_over,
        draws.log_likelihood,
    )  # fmt: skip


def diagnose(draws: State, n_chains: int, rates: Array | None = None) -> pd.DataFrame:
    """Rank-normalised R-hat and bulk effective sample size, worst first.

    Of a large model's confusions, only those on which the chains differ most are measured.
    `rates`, (S, L1, T, K, K), are the matrices of each maker cluster over all the items.
    """
    from arviz_stats.base import array_stats

    def most_disputed(values: Array) -> Array:
        flat = values.reshape(n_chains, len(values) // n_chains, -1)
        spread = flat.mean(1).var(0) / flat.var((0, 1))
        return np.sort(np.argsort(-spread, kind="stable")[:_MOST_MONITORED])

    typical = np.log(draws.carry_over).mean((1, 2, 3))
    series = {"log-likelihood": draws.log_likelihood, "carry-over": typical}
    for name, values, entries in (
        ("prevalence", draws.prevalence, np.arange(draws.prevalence[0].size)),
        ("confusions", draws.confusions, most_disputed(draws.confusions)),
        *([] if rates is None else [("rates", rates, most_disputed(rates))]),
    ):
        for entry in entries:
            index: Any = np.unravel_index(entry, values.shape[1:])
            series[f"{name}{list(map(int, index))}"] = values[:, *index]
    series = {name: values for name, values in series.items() if np.ptp(values) > 0}
    # A single chain is compared with itself, half against half.
    parts = max(n_chains, 2)
    values = np.array(list(series.values()))
    values = values[:, values.shape[1] % parts :].reshape(len(series), parts, -1)
    table = pd.DataFrame({"quantity": list(series)})
    table["r_hat"] = array_stats.rhat(values, chain_axis=1, draw_axis=2)
    table["ess"] = array_stats.ess(values, chain_axis=1, draw_axis=2)
    return table.sort_values("r_hat", ascending=False, ignore_index=True)


def objections(draws: State, kept: Array, diagnostics: pd.DataFrame) -> list[str]:
    """Plain sentences on why the chains that were `kept` should not be taken as one answer.

    One is about the makers' error rates. The other is about how the items divide into clusters,
    which takes in each cluster's description, prevalence and matrices.
    """
    n_kept, of_rates = int(kept.sum()), diagnostics["quantity"].str.startswith(("rates", "carry"))
    by_chain = draws.maker_cluster.reshape(n_kept, -1, draws.maker_cluster.shape[1])
    shares = [(by_chain == cluster).mean(1) for cluster in range(draws.confusions.shape[1])]
    disputed = int((np.ptp(shares, axis=1) > 0.8).any(0).sum())
    moved = f"The chains disagree: they put {disputed} of {by_chain.shape[2]} makers in different "
    lost = (
        f"The chains disagree: {len(kept) - n_kept} of {len(kept)} settled in a mode that fits "
        f"clearly worse. The results use only the other {n_kept}, and a still better mode may "
        "exist. Try fewer clusters, more chains or a longer warmup."
    )
    found = {
        RATES: [f"{moved}clusters."] * bool(disputed) + _unsettled(diagnostics[of_rates], n_kept),
        DESCRIPTIONS: [lost] * (not kept.all()) + _unsettled(diagnostics[~of_rates], n_kept),
    }
    return [" ".join([subject, *reasons]) for subject, reasons in found.items() if reasons]


def rates_settled(objections: list[str]) -> bool:
    """Whether none of the `objections` is to the makers' error rates."""
    return not any(each.startswith(RATES) for each in objections)


def _unsettled(diagnostics: pd.DataFrame, n_chains: int) -> list[str]:
    if len(diagnostics) and (worst := diagnostics.iloc[0]).r_hat > _R_HAT_LIMIT:
        subject = "The chains disagree" if n_chains > 1 else "The two halves of the chain disagree"
        return [
            f"{subject}: R-hat is {worst.r_hat:.2f} for {worst.quantity}, above {_R_HAT_LIMIT}. "
            "The results pool them, so a mean may lie between different modes. Try more draws, "
            "fewer clusters or more known truths."
        ]
    if diagnostics.ess.min() < _FEWEST_EFFECTIVE:
        return [
            f"The draws are worth as few as {diagnostics.ess.min():.0f} independent ones, so the "
            "ends of the intervals are rough. Ask for more draws."
        ]
    return []


def combine(chains: list[State], anchored: Array) -> tuple[State, Array]:
    """The aligned draws of the chains in the best mode, and which chains those are."""
    kept = in_best_mode(np.array([chain.log_likelihood for chain in chains]))
    chosen = [chain for chain, keep in zip(chains, kept, strict=True) if keep]
    return align(over_draws(lambda *parts: np.concatenate(parts), *chosen), anchored), kept
