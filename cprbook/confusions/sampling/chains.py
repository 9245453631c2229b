"""Starting and running a chain."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from cprbook.confusions.sampling.model import Problem, Profile, State
from cprbook.confusions.sampling.start import cold_start
from cprbook.confusions.sampling.sweep import sweep

# Draws keep the clusters of this many items, enough to match clusters between draws.
_PROBES = 2000
MOST_SWEEPS, _MOST_DECISIONS_VISITED = 2000, 250_000_000
_DECISIONS_AN_ENTRY = 100  # about as many as take the time of one entry of Θ


def over_draws(function: Callable[..., Any], *states: State) -> State:
    """Apply `function` field by field. Stacked draws are a State with a first axis S."""
    makers, items, *rest = zip(*states, strict=True)
    sides = (Profile(*map(function, *side)) for side in (makers, items))
    return State(*sides, *(function(*field) for field in rest))  # type: ignore[arg-type]


class Chain(NamedTuple):
    """The `draws` that a chain last kept, and all that it needs to go on."""

    draws: State
    last: State
    rng: Generator


def run_chain(
    problem: Problem,
    n_clusters: tuple[int, int],
    warmup: int,
    draws: int,
    seed: Any,
) -> State:
    """Start a chain, discard `warmup` sweeps, and keep the state after each of `draws` more.

    Every array of the result has a first axis of draws. Its `item_cluster` covers only evenly
    spaced probe items.
    """
    return begin(problem, n_clusters, warmup, draws, seed).draws


def begin(
    problem: Problem, n_clusters: tuple[int, int], warmup: int, draws: int, seed: Any
) -> Chain:
    """`run_chain`, for a chain that may later be lengthened."""
    # A worker gets read-only arrays, for which numba would compile everything a second time.
    problem, rng = _writable(problem), np.random.default_rng(seed)
    state = cold_start(problem, n_clusters, rng)
    for _ in range(warmup):
        state = sweep(problem, state, rng)
    return _keep(problem, state, rng, draws, every=1)


def lengthen(problem: Problem, every: int, chain: Chain) -> Chain:
    """Treat the chain so far as warm-up, and keep as many draws again, one in `every` sweeps."""
    draws = len(chain.draws.confusions)
    return _keep(_writable(problem), _writable(chain.last), chain.rng, draws, every)


def _keep(problem: Problem, state: State, rng: Generator, draws: int, every: int) -> Chain:
    n_items, kept = len(state.item_cluster), []
    probes = np.linspace(0, n_items - 1, min(n_items, _PROBES)).astype(int)
    for _ in range(draws):
        for _ in range(every):
            state = sweep(problem, state, rng)
        small = state.maker_cluster.astype(np.int8), state.item_cluster[probes].astype(np.int8)
        kept.append(state._replace(maker_cluster=small[0], item_cluster=small[1]))
    return Chain(over_draws(lambda *values: np.array(values), *kept), state, rng)


def sweeps_allowed(problem: Problem, n_clusters: tuple[int, int]) -> int:
    """The most sweeps that the library gives a chain unasked. A costly sweep is allowed fewer."""
    entries = np.prod(n_clusters) * problem.n_periods * problem.n_labels**2
    cost = max(len(problem.table.item), _DECISIONS_AN_ENTRY * int(entries))
    return min(MOST_SWEEPS, _MOST_DECISIONS_VISITED // cost)


def _writable(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value)(*map(_writable, value))
    return np.require(value, requirements=["W", "E"]) if isinstance(value, np.ndarray) else value
