"""CPR and the black box take the same encoders."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logit

import cprbook as cb
from cprbook.policies import simulators


class Sums(torch.nn.Module):
    def __init__(self, input_size, hidden_size):
        super().__init__()
        self.layer = torch.nn.Linear(input_size, hidden_size)

    def forward(self, inputs):
        return torch.tanh(self.layer(inputs).cumsum(dim=1))


class Peeks(Sums):
    def forward(self, inputs):
        return super().forward(inputs.flip(1))


@pytest.fixture(scope="module")
def data():
    return simulators.homogeneous(60)


@pytest.mark.parametrize("encoder", ["gru", "window", Sums, f"{__name__}:Sums"])
def test_a_black_boxs_gradient_is_the_slope_of_its_prediction(encoder, data):
    box = cb.BlackBox(encoder, window_penalty=0.001, max_epochs=3).fit(data)
    rows = data.steps == 3

    def log_odds(shift):
        moved = replace(data, frame=data.frame.assign(x=data.frame["x"] + shift * rows))
        return logit(box.predict_proba(moved)[1].to_numpy()[rows])

    by_difference = (log_odds(0.002) - log_odds(-0.002)) / 0.004
    error = np.abs(box.gradients(data)["x"].to_numpy()[rows] - by_difference)
    assert np.quantile(error, 0.9) < 0.02 * np.abs(by_difference).mean()  # A ReLU has corners.


def test_the_windows_penalty_acts_on_the_black_box(data):
    free, held = (
        cb.BlackBox("window", window_penalty=each, max_epochs=20).fit(data) for each in (0.0, 1.0)
    )
    assert held.network_.encoder.lengths().sum() < free.network_.encoder.lengths().sum() / 2
    with pytest.raises(cb.InputError, match="have a state"):
        free.gradients(data, state="after")


def test_a_black_box_cannot_look_ahead(data):
    with pytest.raises(cb.InputError, match="later steps"):
        cb.BlackBox(Peeks).fit(data)


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent:Thing", "cannot be imported"), ("json:loads", "subclass of torch.nn.Module")],
)
def test_a_name_that_is_no_encoder_is_refused(name, message):
    with pytest.raises(cb.InputError, match=message):
        cb.CPR(name)


def test_a_saved_model_never_imports_what_it_names(data, tmp_path):
    name = f"{__name__}:Sums"
    model = cb.CPR(name, max_epochs=1).fit(data)
    model.save(tmp_path / "own")
    assert (
        cb.load(tmp_path / "own", encoder=name).coefficients(data).equals(model.coefficients(data))
    )
    with zipfile.ZipFile(tmp_path / "own") as own, zipfile.ZipFile(tmp_path / "edited", "w") as new:
        for member in own.namelist():
            marked = json.dumps("<the user's own>").encode()
            new.writestr(member, own.read(member).replace(marked, json.dumps(name).encode()))
    with pytest.raises(cb.InputError, match="names code to import"):
        cb.load(tmp_path / "edited")
