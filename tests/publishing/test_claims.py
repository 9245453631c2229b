import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cprbook._common.errors import InputError
from cprbook.publishing.chapter import Chapter
from cprbook.publishing.claims import Claim, Runs

WOBBLE = np.array([-0.02, -0.01, 0.0, 0.01, 0.02])
AHEAD, LEVEL, BEHIND = WOBBLE + 0.1, WOBBLE, WOBBLE - 0.1


@pytest.fixture
def judge(monkeypatch):
    emitted = []
    monkeypatch.setattr("cprbook.publishing.chapter.emit", lambda *each: emitted.append(each))

    def claim(checks, data="open data", expected="not shown", **more):
        Chapter("test").claim(
            "key", source="CPR Table 2", statement="A leads.", published="1", ours="2", data=data,
            tolerance="Above zero.", checks=checks, expected=expected, **more,
        )  # fmt: skip
        return Claim(**emitted[-1][1])

    return claim


def leads(*settings):
    return Runs(pd.DataFrame(dict(zip("abc", settings, strict=False))), above=0)


@pytest.mark.parametrize(
    ("settings", "open_data", "our_simulation", "their_simulation"),
    [
        ([AHEAD, AHEAD], "holds on other data", "possible in simulation", "replicated"),
        ([AHEAD, BEHIND], "holds in part", "not shown", "holds in part"),
        ([AHEAD, LEVEL], "not shown", "not shown", "not shown"),
        ([LEVEL], "not shown", "not shown", "not shown"),
        ([BEHIND, LEVEL], "does not carry over", "does not carry over", "not replicated"),
        ([AHEAD[:4]], "not shown", "not shown", "not shown"),
        ([BEHIND[:4]], "not shown", "not shown", "not shown"),
    ],
)
def test_verdicts(judge, settings, open_data, our_simulation, their_simulation):
    runs = leads(*settings)
    assert judge(runs).verdict == open_data
    assert judge(runs, "simulated").verdict == our_simulation
    assert judge(runs, "simulated", same_setting=True).verdict == their_simulation
    assert judge(runs, "paper's data").verdict == their_simulation


def test_a_card_lists_no_settings_if_they_all_fared_alike(judge):
    card = judge(leads(BEHIND, BEHIND)).html()
    assert "held in 0 of 2 settings" in card and "<dt>Failed</dt>" not in card


def test_a_card_names_what_held_and_failed_and_counts_the_runs(judge):
    claim = judge(leads(AHEAD, BEHIND, LEVEL))
    assert "<dt>Held</dt><dd>a</dd><dt>Failed</dt><dd>b</dd><dt>Undecided</dt><dd>c" in claim.html()
    assert "held in 1 of 3 settings, each with 5 seeds" in claim.html()
    assert "0 of 5" not in claim.html()
    assert "2 of 5 splits passed" in judge(Runs(pd.Series(LEVEL), 0, held_out=0.15)).html()


def test_the_interval_is_students_and_widens_for_what_the_runs_share():
    def interval(**shared):
        (found,) = Runs(pd.Series(AHEAD), above=0, **shared).settings()
        return found["low"], found["high"]

    assert interval() == pytest.approx(stats.ttest_1samp(AHEAD, 0).confidence_interval(0.9))
    assert np.ptp(interval(held_out=0.5)) == pytest.approx(np.ptp(interval()) * 6**0.5)
    assert interval(error=0.1)[0] < 0 < interval()[0]


def test_a_good_mean_does_not_pass_if_most_runs_miss(judge):
    assert judge(Runs(pd.Series([0.4, 1.6] * 10), 0.5, 1.5)).verdict == "not shown"
    assert judge(Runs(pd.Series([0.6, 1.4] * 10), 0.5, 1.5)).verdict == "holds on other data"


def test_checks_are_runs_or_none(judge):
    assert judge(None).verdict == "needs restricted data"
    with pytest.raises(InputError, match="Runs"):
        judge([True, False])


def test_a_test_that_the_control_passes_shows_nothing(judge):
    claim = judge(Runs(pd.Series(AHEAD), above=0, control=pd.Series(AHEAD)), control="A coin")
    assert claim.control_passes
    assert claim.verdict == "not shown"
    assert "<dd>A coin: 0.100. It passes too" in claim.html()
    beaten = Runs(pd.Series(BEHIND), above=0, control=pd.Series(AHEAD))
    assert judge(beaten).verdict == "does not carry over"


def test_a_card_says_which_part_the_control_passes(judge):
    ours = pd.DataFrame({"easy": AHEAD + 1, "hard": AHEAD})
    control = pd.DataFrame({"easy": AHEAD + 1, "hard": BEHIND})
    claim = judge(Runs(ours, above=pd.Series({"easy": 1, "hard": 0}), control=control))
    assert claim.verdict == "holds on other data"
    assert "−0.100 to 1.100. It passes only in part: easy." in claim.html()
    assert "It does not pass." in judge(Runs(ours, above=0, control=-ours)).html()


def test_a_claim_does_not_hold_in_part_on_passes_that_the_control_shares(judge):
    ours = pd.DataFrame({"easy": AHEAD, "hard": BEHIND})
    assert judge(Runs(ours, above=0, control=ours)).verdict == "does not carry over"
    assert judge(Runs(ours, above=0, control=ours - 1)).verdict == "holds in part"


def test_each_setting_is_held_to_its_own_bar(judge):
    both = pd.DataFrame({"a": AHEAD, "b": AHEAD})
    bars = pd.Series({"b": 0.2, "a": 0})
    assert judge(Runs(both, above=bars)).named(True) == "a"
    assert judge(Runs(both, below=bars)).named(True) == "b"
    with pytest.raises(InputError, match="'b' lacks"):
        Runs(both, above=bars[["a"]])


def test_a_control_needs_as_many_runs():
    with pytest.raises(InputError, match="as many runs"):
        Runs(pd.Series(AHEAD), above=0, control=pd.Series(AHEAD[:4]))


@pytest.mark.parametrize(
    ("values", "bar", "moved", "verdict"),
    [
        (AHEAD, 0, 0.03, "holds on other data"),
        (AHEAD, 0, 0.04, "not shown"),
        (LEVEL, 0.3, 0.09, "does not carry over"),
        (LEVEL, 0.3, 0.11, "not shown"),
    ],
)
def test_chains_may_move_a_third_of_the_lead_at_stake(judge, values, bar, moved, verdict):
    claim = judge(Runs(pd.Series(values), above=bar, moved=moved))
    assert claim.verdict == verdict
    assert ("Doubling them" in claim.html()) == (verdict == "not shown")


@pytest.mark.parametrize(
    ("values", "bars"),
    [(AHEAD, {}), (AHEAD, {"above": 1, "below": 0}), ([], {"above": 0}), ([np.nan], {"above": 0})],
)
def test_a_test_that_cannot_fail_or_has_gaps_is_refused(values, bars):
    with pytest.raises(InputError):
        Runs(pd.Series(values), **bars)
