"""The tests of context when there are more than two actions."""

from dataclasses import replace

import numpy as np
import pytest

import cprbook as cb
from cprbook.policies.regimes import find_regimes
from cprbook.policies.simulators import several_actions

FEATURES = ["x1", "x2", "x3"]


def regimes(data):
    return find_regimes(cb.CPR(max_epochs=3), data, 3, 0)


def context(data):
    return cb.context_test(cb.CPR(), data, splits=2)


def by_previous_half(found, actions):
    """Regime 1 follows an action of the later half, which is where `flip` changes sign."""
    data = found.held_out
    previous = np.roll(found.model.action_codes(data), 1)
    later = (data.steps > 0) & (previous >= actions // 2)
    return replace(found, regime=later.astype(int), conditions=())


def test_each_further_action_adds_at_most_one_input_to_a_regression():
    def widest(actions):
        found = by_previous_half(regimes(several_actions(actions)), actions)
        return max(each.regression.inputs.shape[1] for _, each in found.by_action())

    assert widest(20) <= widest(2) + 18


def test_a_regression_holds_the_steps_of_its_two_actions():
    table = several_actions(5).frame
    table.loc[::7, "x1"] = np.nan
    table["action"] = table["action"].where(table.index % 11 > 0)
    data = cb.Trajectories.from_frame(
        table, id="id", time="step", action="action", features=FEATURES, allow_missing_actions=True
    )
    found = regimes(data)
    frame = found.held_out.frame
    regressions = dict(found.by_action())
    assert list(regressions) == [1, 2, 3, 4]
    for action, (regression, slopes) in regressions.items():
        steps = frame[frame["action"].isin([0, action])]
        of_x1 = regression.inputs[:, : len(slopes)][:, [term == 0 for term, _ in slopes]]
        assert of_x1.any(axis=1).tolist() == steps["x1"].notna().tolist()
        assert regression.outcome.tolist() == (steps["action"] == action).tolist()
        by_patient = regression.patients.sum(axis=1)
        assert by_patient[by_patient > 0].tolist() == steps.groupby("id").size().tolist()


def test_with_two_actions_the_shared_design_is_the_actions_own():
    found = regimes(several_actions(2))
    inputs, slopes = found.design()
    own = dict(found.by_action())[1]
    assert slopes == own.slopes
    np.testing.assert_array_equal(found.regressions(inputs)[1].inputs, own.regression.inputs)


def test_odds_ratios_recover_each_actions_slope_in_each_regime():
    found = by_previous_half(regimes(several_actions(6, 4000, flip=1.0)), 6)
    ratios = found.odds_ratios({"x3": 1}).query("term == 'x3'")
    slopes = np.log(ratios.pivot(index="regime", columns="action", values="odds_ratio"))
    planted = [[0, 0, -1, -1, -1], [0, 0, 1, 1, 1]]
    np.testing.assert_allclose(slopes, planted, atol=0.4)


def test_constant_slopes_among_twenty_actions_seldom_raise_an_alarm():
    alarms = [context(several_actions(20, seed=s))["varies"][FEATURES].any() for s in range(4)]
    assert sum(alarms) <= 1  # At level 0.05, more has a chance of 1.4%.


def test_one_newton_step_in_a_small_regime_raises_no_alarm():
    """In this cohort one step puts a constant slope's p-value below 0.00001."""
    model = cb.CPR(seed=17, patience=5, batch_size=64)
    found = cb.context_test(model, several_actions(10, seed=17), splits=2)
    assert not found["varies"][FEATURES].any()


def test_a_flip_and_a_habit_are_found_among_twenty_actions():
    found = context(several_actions(20, 3000, flip=1.5))
    assert found.index[found["varies"]].tolist() == ["intercept", "x3"]


@pytest.mark.parametrize("steps", [1, 3])
def test_an_action_that_one_half_may_lack_spoils_no_test(steps):
    table = several_actions(3, flip=1.5).frame
    table.loc[table.index[:steps], "action"] = 3
    data = cb.Trajectories.from_frame(
        table, id="id", time="step", action="action", features=FEATURES
    )
    found = context(data)
    assert found["tested"].all()
    assert found["varies"]["x3"]
