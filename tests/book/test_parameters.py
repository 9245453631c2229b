"""Parameters are described, take effect or say that they do not, and set the two experiments."""

import pytest

from cprbook._common.errors import InputError
from cprbook.cli import main
from cprbook.publishing import recorded, sources
from cprbook.publishing.sources import definitions
from cprbook.studies import confusion, cot_trial, cpr_trial

recovery = definitions("simulation-recovery")


@pytest.fixture
def run(run_chapter):
    def cells(chapter, count=None, **settings):
        names = run_chapter(chapter, count, **settings)
        emitted = names["emitted"]
        quotes = {name: each["value"] for batch in emitted["quote"] for name, each in batch.items()}
        ignored = [name for name, _ in emitted["ignored"]]
        return names | {"quotes": quotes, "ignored": ignored, "banners": emitted["banner"]}

    return cells


def test_the_list_describes_every_parameter(capsys):
    with pytest.raises(SystemExit):
        main(["list"])
    listed = " ".join(capsys.readouterr().out.split())
    for path in sources.chapters().values():
        for name, (default, description) in sources.parameters(path).items():
            assert len(description) > 10
            assert f"{name} = {default!r} {description}" in listed


@pytest.mark.parametrize(
    ("chapter", "setting", "needs"),
    [
        ("simulation-recovery", {"seeds": 2}, {"profile": "paper"}),
        ("trusting-coefficients", {"seeds": 2}, {"profile": "paper"}),
        ("confusion-evolution", {"seeds": 2}, {"profile": "paper"}),
        ("cot-replication", {"scale": 0.5}, {"profile": "paper"}),
        ("mimic-antibiotics", {"rule": "corrected"}, {"data_path": "mine"}),
        ("cpr-experiment", {"lag": 2, "data": "trend"}, {"data": "heterogeneous"}),
        ("cot-experiment", {"drift": 0.1, "data": "referees"}, {"data": "bail"}),
    ],
)
def test_a_parameter_warns_exactly_when_it_has_no_effect(run, chapter, setting, needs):
    assert run(chapter, 2, **setting)["ignored"] == list(setting)[:1]
    assert run(chapter, 2, **setting | needs)["ignored"] == []


def test_only_changed_parameters_raise_the_banner_and_soften_a_check(run):
    usual, other = run("why-context", 2), run("why-context", 2, n=300)
    assert usual["banners"] == [] and "n = 300" in other["banners"][0]
    other["chapter"].expect(False, "It holds.")
    with pytest.raises(AssertionError, match="It holds"):
        usual["chapter"].expect(False, "It holds.")


def test_a_word_is_taken_for_a_number_only_where_it_is_offered():
    path = sources.chapter_path("cpr-experiment")
    assert sources.parse_parameter(path, "weight_decay", "auto") == "auto"
    assert sources.parse_parameter(path, "weight_decay", "0.01") == 0.01
    with pytest.raises(InputError, match="lasso"):
        sources.parse_parameter(path, "lasso", "auto")


def test_the_cpr_experiment_is_a_trial_of_figure_4(run):
    settings = {"n": 40, "steps": 6, "lag": 1, "slope_noise": 0.1, "action_noise": 0.3}
    found = run("cpr-experiment", seed=3, **settings)["quotes"]
    for prefix, model in {"": "CPR, RNN", "black_box_": "black box, RNN"}.items():
        row = recovery.trial("heterogeneous", model, 3, **settings).iloc[0]
        ours = found[f"{prefix}slope_r"], found[f"{prefix}probability_r"]
        assert ours == pytest.approx((row["slope"], row["probability"]))


def test_the_cpr_experiment_hands_each_setting_to_its_models(run):
    shared = {"encoder": "gru", "hidden_size": 5, "weight_decay": 0.01}
    own = {"variant": "global", "lasso": 0.1}
    names = run("cpr-experiment", profile="quick", data="crossed", n=30, **shared, **own)
    assert {name: getattr(names["cpr"], name) for name in shared | own} == shared | own
    assert {name: getattr(names["box"], name) for name in shared} == shared


def test_the_cot_experiment_gives_a_recorded_decision_auc_of_table_2(run):
    found = run("cot-experiment", model="SC", data="insurance", scale=1, seed=2)["quotes"]
    table = recorded.to_table(recorded.read("cot-replication", "tables"))
    row = table.query("model == 'SC' and data == 'insurance' and seed == 2").iloc[0]
    assert found["decision_auc"] == pytest.approx(row["decision AUC"], abs=1e-5)


def test_the_cot_experiment_hands_each_setting_on(run):
    settings = {"maker_clusters": 2, "item_clusters": 1, "revealed": 0.5, "drift": 0.3}
    names = run("cot-experiment", scale=0.05, **settings)
    assert (names["fit"].maker_clusters, names["fit"].item_clusters) == (2, 1)
    assert (names["log"].truth >= 0).mean() == pytest.approx(0.5, abs=0.03)
    assert len(names["log"].items) == round(0.05 * 60_048)
    wrong = names["by_period"]["all truths"]
    assert wrong.iloc[0] - wrong.iloc[-1] == pytest.approx(0.3, abs=0.06)
    assert confusion.entrant("CoT", "auto", 2)().maker_clusters is None


def test_the_experiments_run_on_real_data(run, open_data):
    for name in ("eicu-demo", "eicu-demo-hourly", "referees"):
        open_data(name)
    names = run("cpr-experiment", profile="quick", data="eicu-antibiotics", n=400, steps=3)
    parts = [names[part] for part in ("train", "validation", "test")]
    assert sum(len(part.lengths) for part in parts) == 400 and parts[0].lengths.max() == 3
    assert names["quotes"]["slope_r"] is None and names["quotes"]["auroc"] > 0.5
    found = run("cot-experiment", data="referees", scale=0.2, model="LR")["quotes"]
    assert found["mae"] is None and found["label_auc"] > 0.8


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cpr_trial.cohorts("heterogenous"), "Did you mean 'heterogeneous'"),
        (lambda: cpr_trial.cohorts("trend", n=2.5), "n must be a whole number"),
        (lambda: cpr_trial.cohorts("heterogeneous", slope_noise=-1), "standard deviations"),
        (lambda: cot_trial.decisions("bail", drift=0.9), "drift of 0.9"),
        (lambda: cot_trial.decisions("referees", scale=2), "at most 1"),
        (lambda: confusion.entrant("cot", 3, 4), "Did you mean 'CoT'"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
