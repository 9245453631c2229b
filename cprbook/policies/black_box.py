"""The paper's black-box RNN and LSTM (A.2), and the policy read from their gradient (4.2)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self, cast

import pandas as pd
import torch
from torch import Tensor, nn

from cprbook.errors import InputError
from cprbook.policies.base import label_terms
from cprbook.policies.batches import Batch, Sizes
from cprbook.policies.encoders import CELLS, Recurrent, State
from cprbook.policies.heads import tangent
from cprbook.policies.neural import PAPER_SETTINGS, NeuralPolicy
from cprbook.policies.training import Network
from cprbook.policies.trajectories import Trajectories


class _BlackBoxNetwork(Network):
    def __init__(self, cell: str, sizes: Sizes, hidden_size: int) -> None:
        super().__init__()
        self.encoder = Recurrent(cell, sizes.features + sizes.actions, sizes.static, hidden_size)
        self.readout = nn.Linear(hidden_size, sizes.actions - 1)

    def forward(self, batch: Batch) -> Tensor:
        context = self.encoder(batch.beside_context(batch.features))
        return nn.functional.pad(self.readout(context), (1, 0))

    def slopes(self, batch: Batch, after: bool, probability: bool) -> Tensor:
        """The derivative of each step's output by that step's features, (N, T, A - 1, D)."""
        inputs = batch.beside_context(batch.features)

        def output(state: State, step: Tensor) -> Tensor:
            log_odds: Tensor = self.readout(self.encoder.advance(step, state)[0])
            if probability:
                return nn.functional.pad(log_odds, (1, 0)).softmax(dim=-1)[..., 1:]
            return log_odds

        before, rules = self.encoder.first_state(inputs), []
        for step in inputs.split(1, dim=1):
            _, advanced = self.encoder.advance(step, before)
            rules.append(tangent(partial(output, advanced if after else before), step))
            before = advanced
        return torch.cat(rules, dim=1)[..., 1 : 1 + batch.features.shape[-1]]


@dataclass(eq=False, repr=False)
class BlackBox(NeuralPolicy):
    """A recurrent network from [x(t), a(t-1)] straight to the action's probability.

    `encoder` is "rnn", "lstm" or "gru". It and `hidden_size` may be lists to choose from. The
    other settings are those of `NeuralPolicy`.
    """

    encoder: str | Sequence[str] = "lstm"
    _: KW_ONLY
    hidden_size: int | Sequence[int] = 32

    _searchable = ("encoder", "hidden_size", "weight_decay")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("encoder", tuple(CELLS))
        self._require_number("hidden_size", above=0, whole=True)

    @classmethod
    def paper(cls, encoder: str = "lstm", **changes: Any) -> Self:
        """The settings of A.3, with the larger of Table 4's sizes."""
        settings = {**PAPER_SETTINGS, "learning_rate": 1e-4, "hidden_size": 64}
        return cls(encoder, **(settings | changes))

    def gradients(
        self, data: Trajectories, state: str = "before", scale: str = "log-odds"
    ) -> pd.DataFrame:
        """The slopes that the network implies, in the user's units: d output(t) / d x(t).

        `state="before"` differentiates the prediction that the network made. `state="after"`
        feeds x(t) a second time, to the state that has already read it, as the paper's released
        code does. `scale` is "log-odds", on which a policy's slopes live, or "probability".
        """
        self._check(data)
        if state not in ("before", "after") or scale not in ("log-odds", "probability"):
            raise InputError("state is 'before' or 'after'; scale is 'log-odds' or 'probability'.")
        network = cast(_BlackBoxNetwork, self.network_)
        slopes = partial(network.slopes, after=state == "after", probability=scale == "probability")
        values = self._per_step(slopes, data) * self.scaler_.per_unit
        return label_terms(values, data, self.actions_, self.scaler_.names)

    def _network(self, sizes: Sizes) -> Network:
        return _BlackBoxNetwork(cast(str, self.encoder), sizes, cast(int, self.hidden_size))
