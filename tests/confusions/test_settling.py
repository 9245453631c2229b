"""What the default fit does unasked: it searches patiently, runs on, and checks itself."""

import numpy as np
import pandas as pd
import pytest

import cprbook as cb
from cprbook.confusions import checks, verdicts
from cprbook.confusions.sampling import agreement, chains
from cprbook.confusions.simulators import planted_confusions, simulate
from cprbook.studies.confusion import fit_quietly


@pytest.fixture(scope="module")
def log():
    theta = planted_confusions(item_clusters=1, periods=1)[:2]
    world = simulate(16, 400, decisions=3200, confusions=theta, prevalence=np.array([0.5, 0.5]))
    return world.log.reveal(0.2)


def shared_mistakes():
    """A third of the items fool nearly everybody."""
    rng = np.random.default_rng(0)
    truth, hard = rng.integers(2, size=400), rng.random(400) < 0.3
    item, maker = np.indices((400, 8)).reshape(2, -1)
    wrong = rng.random(len(item)) < np.where(hard[item], 0.8, 0.05)
    rows = pd.DataFrame({"item": item, "maker": maker, "truth": truth[item]})
    return cb.Decisions.from_frame(
        rows.assign(call=truth[item] ^ wrong),
        maker="maker", item="item", decision="call", truth="truth",
    ).reveal(0.2)  # fmt: skip


def test_a_settled_fit_stops_at_once_and_gives_intervals(log):
    fit = fit_quietly(cb.CoT(1, 1, chains=2, n_jobs=1), log)
    assert fit.rates_converged_ and fit.sweeps_ == 400
    assert fit.confusions_["low"].notna().all()


@pytest.mark.parametrize(("rounds", "sweeps"), [(1, 900), (99, 1900)])
def test_an_unsettled_fit_goes_on_up_to_the_cap(log, monkeypatch, rounds, sweeps):
    doubts = iter([[agreement.RATES]] * rounds + [[]])
    monkeypatch.setattr(agreement, "objections", lambda *_: next(doubts))
    fit = fit_quietly(cb.CoT(1, 1, chains=1), log)
    assert (fit.sweeps_, fit.rates_converged_) == (sweeps, rounds == 1)
    assert len(fit.posterior_.draws.confusions) == 250


def test_a_lengthened_chain_is_the_same_chain(log):
    problem, _ = cb.CoT()._problem(log, (({}, {}), ({}, {})))
    longer = chains.lengthen(problem, 2, chains.begin(problem, (2, 1), 5, 10, 0))
    whole = chains.run_chain(problem, (2, 1), 15, 20, 0)
    assert (longer.draws.confusions == whole.confusions[1::2]).all()


def test_the_fit_does_not_depend_on_the_processes(monkeypatch):
    monkeypatch.setattr(agreement, "objections", lambda *_: [agreement.RATES])
    monkeypatch.setattr(chains, "MOST_SWEEPS", 900)
    log = shared_mistakes()
    one, two = (fit_quietly(cb.CoT(1, 2, chains=2, n_jobs=jobs), log) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.label_proba_, two.label_proba_)


def test_the_winner_and_its_neighbours_get_long_chains(log):
    tried = fit_quietly(cb.CoT(item_clusters=1, chains=1, n_jobs=1), log).selection_
    best = tried["maker_clusters"][0]
    close = (tried["maker_clusters"] - best).abs() <= 1
    assert best == 2 and tried["sweeps"][close].tolist() == [500] * 3
    hurried = fit_quietly(cb.CoT(item_clusters=1, chains=1, draws=10), log).selection_
    assert set(hurried["sweeps"]) == {50}


def test_a_fit_that_the_truths_contradict_gives_no_interval(tmp_path):
    log = shared_mistakes()
    with pytest.warns(UserWarning, match="contradict the fit, so it gives no intervals"):
        cb.CoT(1, 1, chains=1).fit(log).save(tmp_path / "fit")
    fit = cb.load(tmp_path / "fit")
    tables = fit.confusions_, fit.maker_confusions(), fit.error_rates(), fit.prevalence()
    for table in (*tables, checks.rates_beside_counts(fit, log)):
        assert table["mean"].notna().all() and table[["low", "high"]].isna().all(axis=None)
    assert "interval" not in verdicts.error_rate(fit, log).statement
