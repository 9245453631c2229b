"""Every public analysis, on every kind of CPR and of table."""

import numpy as np
import pandas as pd
import pytest

import cprbook as cb
from cprbook.charts import policies as charts
from cprbook.policies import analysis
from cprbook.policies.folds import out_of_fold
from cprbook.policies.groups import compare_groups
from cprbook.policies.regimes import find_regimes

SHORT = {"max_epochs": 2, "n_jobs": 1}
MODELS = {
    "plain": cb.CPR(**SHORT),
    "tuned": cb.CPR.tuned(members=2, **SHORT),
    "global": cb.CPR(variant="global", **SHORT),
    "window": cb.CPR(encoder="window", **SHORT),
    "rnn without flags": cb.CPR(encoder="rnn", missing="fill", **SHORT),
}


def cohort(kind):
    rng, rows = np.random.default_rng(0), 4 * 120
    table = pd.DataFrame({"id": np.arange(120).repeat(4), "day": np.tile(range(4), 120)})
    table["fever"], table["pulse"] = rng.normal(size=(2, rows))
    table["age"], table["side"] = rng.normal(60, 9, 120).repeat(4), table["id"] % 2
    table["act"] = 1 * (table["fever"] + rng.logistic(size=rows) > 0)
    roles = {"features": ["fever", "pulse"]}
    if kind == "untidy":
        table["act"] = np.array(["none", "low", "high"])[table["act"] * rng.integers(1, 3, rows)]
        table["pulse"] = table["pulse"].mask(rng.random(rows) < 0.2)
        table["ward"] = rng.choice(["a", "b"], rows)
        table["before"] = rng.choice(["none", "low", "high", ""], rows)
        roles = {"features": ["fever", "pulse", "ward"], "static": ["age"], "previous": "before"}
    return cb.Trajectories.from_frame(table, id="id", time="day", action="act", **roles)


@pytest.fixture(
    scope="module", params=[(m, k) for m in MODELS for k in ("tidy", "untidy")], ids=str
)
def fitted(request):
    name, kind = request.param
    data = cohort(kind)
    return MODELS[name].clone().fit(data), data


def finite(table):
    numbers = pd.DataFrame(table).select_dtypes("number").to_numpy()
    return numbers.size and np.isfinite(numbers).all()


def test_views_of_the_rules(fitted):
    model, data = fitted
    assert finite(model.coefficients(data)) and finite(model.explain(data))
    assert finite(analysis.effects(model, data)) and finite(analysis.curves(model, data))
    assert finite(analysis.against_pooled(model, data, data))
    assert finite(analysis.trajectory_clusters(model, data).courses)
    assert analysis.outliers(model, data).mean() <= 0.03
    if model.variant == "global":
        assert finite(analysis.global_effects(model, data, 2))
    else:
        with pytest.raises(cb.InputError, match="global"):
            analysis.global_effects(model, data, 2)


def test_the_map_has_one_pooled_mark(fitted, monkeypatch):
    monkeypatch.setattr(analysis, "_embed", lambda values, _: values[:, :2])
    model, data = fitted
    points, effects = analysis.policy_map(model, data, data)
    assert finite(effects) and list(effects) == list(analysis.effects(model, data))
    marks = points["model"].value_counts()
    assert marks["pooled"] == 1 and marks["condition-specific"] < 25
    assert charts.policy_map(points, effects, "Map").to_dict()


def test_analyses_that_refit(fitted):
    model, data = fitted
    assert finite(cb.coefficient_intervals(model, data, data.subset([0]), refits=3, n_jobs=1))
    assert finite(find_regimes(model, data).odds_ratios()[["odds_ratio"]])
    assert cb.context_test(model, data, splits=2)["p_value"].between(0, 1).all()
    assert finite(compare_groups(model, data, "side")[0])
    assert finite(out_of_fold({"CPR": model}, data, folds=2, n_jobs=1).unusual())
