"""How finely a table's truths can follow time. An *era* is a run of periods with one set of rates.

Each era has its own prevalence, which would otherwise pass for a change in the makers. But every
free prevalence favours matrices whose rows are alike, since those suit any prevalence. With n items
to anchor the rarer truths, each era adds a bias of about 1/√n standard errors to the error rates.
So there are at most 1 + √n/2 eras.
"""

import numpy as np

from cprbook.confusions.sampling.model import Array, Problem, Table

_FEWEST_DUE = 5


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
    # With no anchor there are no error rates to bias.
    if not problem.prevalence_by_period or not len(anchors):
        return np.arange(problem.n_periods)
    sizes = np.bincount(table.period, minlength=problem.n_periods)
    skipped = _passed_over(table, sizes)
    sizes[skipped] = 0
    part = np.arange(problem.n_periods)
    if np.count_nonzero(sizes) > most:
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        part = (most * middles).astype(int).clip(max=most - 1)
    # A run that the checking passed over is an era by itself, or it would borrow others' truths.
    part[skipped] = -1
    return np.append(0, np.diff(part) != 0).cumsum()


def _passed_over(table: Table, sizes: Array) -> Array:
    """The periods, (T,), in a run that has no anchor where a fair sample would have five."""
    anchored = np.bincount(table.period[anchoring(table)[table.item]], minlength=len(sizes))
    run, bare = (anchored > 0).cumsum(), anchored == 0
    due = np.bincount(run, bare * sizes) * anchored.sum() / sizes.sum()
    return np.asarray(bare & (due[run] >= _FEWEST_DUE))


def in_eras(problem: Problem) -> Problem:
    """The problem as the sampler gets it, with eras for periods."""
    if not problem.prevalence_by_period:
        return problem
    table, era = problem.table, era_of_each_period(problem).astype(np.int32)
    # An item that nobody decided has no period, so its truth bears on no era's prevalence.
    truth = np.where(np.diff(table.start) > 0, table.truth, -1)
    table = table._replace(period=era[table.period], arrival=era[table.arrival], truth=truth)
    return problem._replace(table=table, n_periods=int(era.max()) + 1)
