import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax

import cprbook as cb
from cprbook.policies import simulators
from cprbook.policies.black_box import BlackBox
from cprbook.policies.evaluation import score
from cprbook.studies import recovery


def test_early_stopping_restores_the_best_weights():
    train, validation = simulators.homogeneous(100).split((0.5, 0.5))
    model = cb.CPR(patience=15, lasso=0.0).fit(train, validation)
    losses = model.history_["validation"]
    assert losses.iloc[-1] > losses.min() + 0.005
    assert score(model, validation)["log_loss"] == pytest.approx(losses.min(), abs=1e-4)


def test_scaling_and_filling_come_from_the_training_data(table, build):
    train, validation = build(table).split((0.7, 0.3))
    model = cb.CPR(max_epochs=1, missing="fill")
    model.fit(train, build(validation.frame.assign(fever=1000.0)))
    blank, filled = (build(table.assign(fever=v)) for v in (np.nan, train.frame["fever"].median()))
    np.testing.assert_allclose(model.predict_proba(blank), model.predict_proba(filled), atol=1e-5)


def test_the_lasso_shrinks_slopes():
    data = simulators.homogeneous(300)
    weak, strong = (cb.CPR(lasso=each).fit(data).coefficients(data)["x"] for each in (0.0, 0.3))
    assert strong.abs().mean() < 0.2 * weak.abs().mean()


def test_the_window_encoder_finds_the_lag_and_the_slopes():
    model = cb.CPR("window").fit(simulators.heterogeneous())
    fresh = simulators.heterogeneous(seed=1)
    assert recovery.correlation(model.coefficients(fresh), fresh, ["x"]) > 0.92
    assert set(model.window_weights().nlargest(2, "weight")["lag"]) == {4}


def test_auto_chooses_the_encoder_on_validation_data():
    model = cb.CPR("auto").fit(simulators.heterogeneous())
    assert model.chosen_["encoder"] == "window"
    assert model.validation_loss_ == model.selection_["validation_loss"].min()


def test_a_search_does_not_depend_on_the_number_of_workers():
    data = simulators.homogeneous(80)
    one, two = (cb.CPR(hidden_size=[4, 8], max_epochs=3, n_jobs=n).fit(data) for n in (1, 2))
    assert one.coefficients(data).equals(two.coefficients(data))


def test_static_context_recovers_an_age_effect_at_the_first_visit():
    age = np.random.default_rng(1).uniform(50, 90, 4000)
    data = simulators.simulate(lambda _: (0.0, [(age - 70) / 10]), 4000, 2, static={"age": age})
    first = cb.CPR().fit(data).coefficients(data)["x"].xs(0, level="step")
    assert np.polyfit(age, first, 1)[0] == pytest.approx(0.1, abs=0.02)


def test_a_three_action_policy_is_recovered_and_found_to_vary():
    rng, previous, steps = np.random.default_rng(0), np.zeros(2500, int), []
    planted = np.array([[0, 2, -1], [0, -1, 1], [0, 0, -2]])  # slopes, by previous action
    for step in range(5):
        x = rng.normal(size=2500)
        action = rng.multinomial(1, softmax(planted[previous] * x[:, None], axis=1)).argmax(1)
        rows = {"id": range(2500), "step": step, "x": x, "action": action, "previous": previous}
        steps.append(pd.DataFrame(rows))
        previous = action
    data = cb.Trajectories.from_frame(
        pd.concat(steps), id="id", time="step", action="action", features=["x"]
    )
    slopes = cb.CPR().fit(data).coefficients(data).xs("x", level="term", axis=1)
    found = slopes.groupby(data.frame["previous"].to_numpy()).mean()
    np.testing.assert_allclose(found.iloc[:, -2:], planted[:, 1:], atol=0.3)
    assert cb.context_test(cb.CPR(), data)["verdict"]["x"] == "supported"


def test_constant_slopes_are_constant():
    data = simulators.homogeneous(100)
    spread = cb.CPR(head="constant", max_epochs=3).fit(data).coefficients(data).std()
    assert spread["x"] < 1e-6 < spread["intercept"]


def test_an_encoder_of_your_own_is_trained():
    class LastStep(torch.nn.Linear):
        def __init__(self, input_size, hidden_size):
            super().__init__(input_size, hidden_size)

    data = simulators.homogeneous(500)
    assert recovery.correlation(cb.CPR(LastStep).fit(data).coefficients(data), data, ["x"]) > 0.95


def test_the_black_boxs_gradient_needs_the_state_before_the_step():
    data = simulators.homogeneous(800)
    box = BlackBox().fit(data)
    before, after = (
        recovery.correlation(box.gradients(data, state=s), data, ["x"]) for s in ("before", "after")
    )
    assert before > 0.85 > 0.5 > after


@pytest.mark.parametrize(
    "settings", [{"encoder": "lsmt"}, {"lasso": -1}, {"alpha": 2}, {"hidden_size": 0.5}]
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(cb.InputError, match=next(iter(settings))):
        cb.CPR(**settings)


def test_the_papers_laws_are_as_printed():
    data = simulators.heterogeneous(3, steps=8, lag=2)
    x, a = (data.frame[name].to_numpy().reshape(3, 8) for name in ("x", "action"))
    wanted = x[:, :-2] * (2 * a[:, :-2] - 1) + np.arange(2, 8) / 8
    np.testing.assert_allclose(simulators.truth(data)["x"], wanted.ravel())
    hard = simulators.threshold(50).frame
    same_side = (hard["x"] < 0.5) == (hard["x"].shift() < 0.5)
    assert (same_side == hard["action"])[hard["step"] > 0].all()
