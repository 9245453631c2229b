"""How finely a table's truths can follow time. An *era* is a run of periods with one set of rates.

Each era has its own prevalence, which would otherwise pass for a change in the makers. But every
free prevalence favours matrices whose rows are alike, since those suit any prevalence. With n items
to anchor the rarer truths, each era adds a bias of about 1/√n standard errors to the error rates.
So there are at most 1 + √n/2 eras.
"""

import numpy as np

from cprbook.confusions.sampling.model import Array, Problem, Table


def anchoring(table: Table) -> Array:
    """Which items, (I,), can show an error: those with a known truth or with several decisions."""
    decisions = np.diff(table.start)
    return np.asarray(((table.truth >= 0) & (decisions > 0)) | (decisions > 1))


def era_of_each_period(problem: Problem) -> Array:
    """Numbers from 0, (T,). Periods are joined only if need be, into eras of about equal size."""
    table, anchors = problem.table, np.flatnonzero(anchoring(problem.table))
    first_decision = table.decision[table.start[anchors]]
    labels = np.where(table.truth[anchors] >= 0, table.truth[anchors], first_decision)
    rarer = len(labels) - np.bincount(labels, minlength=1).max()
    most = 1 + int(np.sqrt(rarer) / 2)
    sizes = np.bincount(table.period, minlength=problem.n_periods)
    # With no anchor there are no error rates to bias.
    if not problem.prevalence_by_period or not len(anchors) or np.count_nonzero(sizes) <= most:
        return np.arange(problem.n_periods)
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.unique((most * middles).astype(int).clip(max=most - 1), return_inverse=True)[1]


def in_eras(problem: Problem) -> Problem:
    """The problem as the sampler gets it, with eras for periods."""
    if not problem.prevalence_by_period:
        return problem
    table, era = problem.table, era_of_each_period(problem).astype(np.int32)
    # An item that nobody decided has no period, so its truth bears on no era's prevalence.
    truth = np.where(np.diff(table.start) > 0, table.truth, -1)
    table = table._replace(period=era[table.period], arrival=era[table.arrival], truth=truth)
    return problem._replace(table=table, n_periods=int(era.max()) + 1)
