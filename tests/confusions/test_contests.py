"""The pieces of a fair contest between models of confusions."""

import numpy as np
import pandas as pd
import pytest

import cprbook as cb
from cprbook.confusions.baselines import MajorityVote, Tuned
from cprbook.confusions.held_out import compare
from cprbook.confusions.simulators import planted_confusions, simulate
from cprbook.publishing.sources import definitions
from cprbook.studies.confusion import leads

evolution = definitions("confusion-evolution")


@pytest.fixture(scope="module")
def every():
    theta = planted_confusions(item_clusters=1, periods=1)
    return simulate(12, 300, decisions=1500, confusions=theta, seed=0).log


@pytest.mark.parametrize("order", [(1.0, 1000.0), (1000.0, 1.0)])
def test_tuning_rejects_a_smoothing_that_drowns_the_data(every, order):
    fit = Tuned([cb.DawidSkene(each) for each in order]).fit(every.reveal(0.1))
    alone = cb.DawidSkene(1.0).fit(every.reveal(0.1))
    assert fit.label_proba_.equals(alone.label_proba_)


def test_only_a_different_model_has_an_uncertain_lead(every):
    log = every.reveal(0.1)
    fits = {"DS": cb.DawidSkene().fit(log), "vote": MajorityVote().fit(log)}
    label_scores = definitions("dawid-skene").label_scores
    error = label_scores(fits, log, every.truths(), "DS").set_index("model")["error"]
    assert error["DS"] == 0 < error["vote"] < 0.05


def test_rates_from_all_truths_are_plain_counts(every):
    model = cb.CoT(3, 1, chains=1, warmup=20, draws=20)
    found = evolution.rates(model, every.reveal(0.1), every).set_index(["truth", "decision"])
    counted = every.to_frame().groupby("truth")["decision"].value_counts(normalize=True)
    assert len(found) == 2
    assert found["all truths"].to_numpy() == pytest.approx(counted[found.index].to_numpy())


def test_with_every_truth_known_the_errors_by_period_are_the_counted_ones():
    log = evolution.staff(turnover=False, learning=0.1)
    found = evolution.error_by_period(cb.CoT(1, 1, chains=1, warmup=5, draws=10), log, log)
    rows = log.to_frame()
    counted = (rows["decision"] != rows["truth"]).groupby(rows["period"]).mean().to_numpy()
    for column in ("mean", "counted", "all truths"):
        assert found[column].to_numpy() == pytest.approx(counted)


def test_the_oracle_beats_cot_and_information_helps_the_regression():
    tables = definitions("cot-replication").tables
    rows = {
        model: tables("asthma", model, sweeps=40, scale=0.5)
        for model in ("oracle", "CoT", "LR, pooled", "LR, informed")
    }
    assert rows["oracle"]["label AUC"] > rows["CoT"]["label AUC"]
    assert rows["oracle"]["decision AUC"] > rows["CoT"]["decision AUC"]
    assert rows["oracle"]["MAE, planted"] < rows["CoT"]["MAE, planted"] / 2
    assert rows["LR, informed"]["decision AUC"] > rows["LR, pooled"]["decision AUC"]
    assert rows["LR, informed"]["label AUC"] == rows["LR, pooled"]["label AUC"]


def test_a_gap_that_is_the_same_for_every_decision_has_no_error(every):
    class Knowing:
        def __init__(self, chance):
            self.chance = chance

        def fit(self, log):
            return self

        def predict_proba(self, log):
            return pd.DataFrame(np.where(np.eye(2)[log.decision], self.chance, 1 - self.chance))

    table, _ = compare({"sure": Knowing(0.8), "unsure": Knowing(0.4)}, every, "sure")
    assert table.loc["unsure", ["behind", "error"]].tolist() == pytest.approx([np.log(2), 0])


def runs(**scores):
    rows = [("a", name, seed, each[seed]) for name, each in scores.items() for seed in (0, 1)]
    table = pd.DataFrame(rows, columns=["data", "model", "seed", "AUC"])
    return table.replace({"flat": "flat count"}).assign(MAE=table["AUC"])


@pytest.mark.parametrize(
    ("measure", "rival", "lead", "control", "moved"),
    [
        ("AUC", "JC", [0.1, 0.2], [-0.2, -0.2], [0.05, 0.05]),
        ("MAE", "DS", [-0.2, -0.3], [0.1, 0.1], [0.02, 0.02]),
    ],
)
def test_a_lead_is_over_the_best_rival_and_counts_both_models_moves(
    measure, rival, lead, control, moved
):
    long = runs(CoT=[0.8, 0.9], JC=[0.7, 0.7], DS=[0.6, 0.6], flat=[0.5, 0.5])
    short = runs(CoT=[0.78, 0.88], JC=[0.73, 0.73])
    found = leads(long, short, measure, ["JC", "DS"])[f"a, over {rival}"]
    assert found.T.to_numpy() == pytest.approx(np.array([lead, control, moved]))
