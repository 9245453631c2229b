"""A published claim, our test of it, and the verdict that follows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cprbook._common.errors import InputError, suggest
from cprbook.charts.tables import table_forms

VERDICTS = (
    "replicated",
    "holds on other data",
    "possible in simulation",
    "holds in part",
    "not shown",
    "does not carry over",
    "not replicated",
    "needs restricted data",
)
KINDS_OF_DATA = ("paper's data", "open data", "simulated")
FEWEST_RUNS = 5
_OUTCOMES = {True: "passed", False: "failed", None: "undecided"}


@dataclass(frozen=True, eq=False)
class Runs:
    """One measure, repeated over seeds or splits, and the range in which the claim puts it.

    A setting passes if the 90% interval of its mean lies in the range, and so do most of its runs.
    It fails if the interval lies outside. Otherwise, or with under five runs, it is undecided.

    Args:
        values: A row for each run. A DataFrame has a column for each data set or setting.
        above: The lower end of the range, fixed before the result is seen.
        below: Its upper end. Either may be a Series, with a value for each setting.
        held_out: If the runs are splits of one cohort, the share that each one scores. Splits
            share patients, so the interval is widened as in ``Evaluation.intervals``.
        error: A standard error that all the runs share, such as that from scoring the same items.
            A Series gives one for each setting.
        control: The same measure, in as many runs, for a contestant that knows nothing.
        moved: For each setting, how far a sampler's mean scores moved when its chains were
            doubled. Beyond a third of the lead at stake, the setting is undecided. That lead is
            the bar or the mean, whichever is further from zero.
    """

    values: pd.Series[float] | pd.DataFrame
    above: float | pd.Series[float] = -math.inf
    below: float | pd.Series[float] = math.inf
    held_out: float = 0.0
    error: float | pd.Series[float] = 0.0
    control: pd.Series[float] | pd.DataFrame | None = None
    moved: float | pd.Series[float] = 0.0

    def __post_init__(self) -> None:
        if self._table().empty or self._table().isna().any(axis=None):
            raise InputError("Every run needs a value in every setting.")
        above, below = self._each(self.above), self._each(self.below)
        if not ((above < below) & (np.isfinite(above) | np.isfinite(below))).all():
            raise InputError("A test must be able to fail. Give `above`, or a greater `below`.")
        if self.control is not None and len(self.control) != len(self.values):
            raise InputError("The contestant that knows nothing needs as many runs as the other.")

    def settings(self) -> list[dict[str, Any]]:
        """Each setting's name, mean, interval, number of runs that passed, and outcome."""
        table, inside = self._table(), self._inside()
        count, mean = len(table), table.mean()
        above, below = self._each(self.above), self._each(self.below)
        shared = self.held_out / (1 - self.held_out)
        error = (table.var().fillna(0) * (1 / count + shared) + self._each(self.error) ** 2) ** 0.5
        reach = error * stats.t.ppf(0.95, max(count - 1, 1))
        bar = above.where(np.isfinite(above), below)
        unsettled = self._each(self.moved) > np.maximum(bar.abs(), mean.abs()) / 3
        rows = []
        name: Any
        for name in table:
            low, high = mean[name] - reach[name], mean[name] + reach[name]
            outcome = None
            if count >= FEWEST_RUNS and not unsettled[name]:
                if above[name] < low and high < below[name] and inside[name].mean() > 0.5:
                    outcome = True
                elif high <= above[name] or low >= below[name]:
                    outcome = False
            label = ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)
            rows.append({
                "setting": label, "mean": float(mean[name]), "low": float(low), "high": float(high),
                "passed": int(inside[name].sum()), "outcome": outcome,
                "unsettled": bool(unsettled[name]),
            })  # fmt: skip
        return rows

    def control_settings(self) -> list[dict[str, Any]]:
        """The same for the contestant that knows nothing, if there is one."""
        if self.control is None:
            return []
        return replace(self, values=self.control, control=None, moved=0.0).settings()

    def passed(self) -> int:
        """The number of runs that pass in every setting."""
        return int(self._inside().all(axis=1).sum())

    def means(self, format: str) -> str:
        """Each setting's mean as text, in a format such as ``".3f"``."""
        named = len(settings := self.settings()) > 1
        return "; ".join(
            f"{each['setting']}: " * named + f"{each['mean']:{format}}".replace("-", "−")
            for each in settings
        )

    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(self.values).astype(float)

    def _each(self, given: float | pd.Series[float]) -> pd.Series[float]:
        """One number for each setting."""
        each = pd.Series(given, self._table().columns, dtype=float)
        if each.isna().any():
            raise InputError(f"The setting {each.isna().idxmax()!r} lacks a bar, error or move.")
        return each

    def _inside(self) -> pd.DataFrame:
        return self._table().gt(self._each(self.above)) & self._table().lt(self._each(self.below))


@dataclass(frozen=True)
class Claim:
    """One row of the ledger. ``tested`` fills in the fields that are not described here.

    Args:
        source: Where the claim is made: ``"CPR Table 2"``, ``"CoT Figure 2"``, ``"CPR §3.3"``,
            ``"CPR abstract"``, or a list of such.
        statement: The claim, in our words. It says one thing, so that it can fail.
        published: The paper's figure.
        data: ``"paper's data"``, ``"open data"`` or ``"simulated"``.
        tolerance: The test, in words, fixed before the result was seen.
        expected: The verdict that the prose was written for. A standard build with default
            parameters fails if the computed one differs.
        same_setting: True for a simulation that the paper itself describes. Only there, and on the
            paper's data, is a claim replicated or not replicated.
        main: True for one of the paper's main claims, which open the ledger. Keep its statement
            and both figures short.
        counterpart: For a claim that needs restricted data, the key of the same test on open data.
        control: What the contestant that knows nothing is, such as ``"Past actions alone"``.
    """

    key: str
    ours: str
    source: str | Sequence[str]
    statement: str
    published: str
    data: str
    tolerance: str
    expected: str
    same_setting: bool = False
    main: bool = False
    counterpart: str = ""
    control: str = ""
    verdict: str = "needs restricted data"
    runs: int = 0
    passed: int = 0
    unit: str = "runs"
    settings: list[dict[str, Any]] = field(default_factory=list)
    control_settings: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for value, known in ((self.data, KINDS_OF_DATA), (self.expected, VERDICTS)):
            if value not in known:
                raise InputError(f"Claim {self.key!r} says {value!r}. {suggest(value, known)}")

    @property
    def sources(self) -> list[str]:
        return [self.source] if isinstance(self.source, str) else list(self.source)

    @property
    def control_passes(self) -> bool:
        """Whether a contestant that knows nothing passes the whole test."""
        return {each["outcome"] for each in self.control_settings} == {True}

    def tested(self, checks: Runs | None) -> Claim:
        """The claim with its verdict.

        Mixed results in a simulation of ours show nothing. Nor do passes that the control
        matches.
        """
        claim = replace(self, same_setting=self.same_setting or self.data == "paper's data")
        if checks is None:
            return claim
        if not isinstance(checks, Runs):
            raise InputError("A claim's checks are `Runs`, or None if it cannot be tested.")
        claim = replace(
            claim,
            runs=len(checks.values),
            passed=checks.passed(),
            unit="splits" if checks.held_out else "seeds",
            settings=checks.settings(),
            control_settings=checks.control_settings(),
        )
        outcomes = {each["outcome"] for each in claim.settings}
        if claim.control_passes or _passed(claim.settings) <= _passed(claim.control_settings):
            outcomes.discard(True)
        our_design = claim.data == "simulated" and not claim.same_setting
        if outcomes == {True}:
            elsewhere = "possible in simulation" if our_design else "holds on other data"
            return replace(claim, verdict="replicated" if claim.same_setting else elsewhere)
        if False in outcomes and True not in outcomes:
            failed = "not replicated" if claim.same_setting else "does not carry over"
            return replace(claim, verdict=failed)
        mixed = False in outcomes and not our_design
        return replace(claim, verdict="holds in part" if mixed else "not shown")

    def kind(self) -> str:
        """The kind of data, saying whose a simulation is."""
        if self.data != "simulated":
            return self.data
        return "simulated, paper's design" if self.same_setting else "simulated, our design"

    def named(self, outcome: bool | None) -> str:
        """The settings that had this outcome, if there are several settings."""
        names = [each["setting"] for each in self.settings if each["outcome"] is outcome]
        return "; ".join(names) if len(self.settings) > 1 else ""

    def text(self) -> str:
        return f"{self.key}: {self.verdict} ({self.data}). {self.ours}"

    def html(self, **more: str) -> str:
        """The claim as a card. ``more`` adds rows, whose values are already HTML."""
        said = {
            "Published": f"{self.published} ({', '.join(self.sources)})",
            "Here": f"{self.ours} ({self.kind()})" if self.runs else self.ours,
            "Test": self.tolerance,
            **self._mixed_outcomes(),
            "Chains": self._chains(),
            "Control": self.about_control(),
        }
        rows = {name: escape(text) for name, text in said.items() if text}
        rows |= ({"Runs": self._runs()} if self.runs else {}) | more
        return (
            f'<div class="claim {self.verdict.replace(" ", "-")}" id="claim-{escape(self.key)}">'
            f"<p><strong>{self.verdict.capitalize()}.</strong> Claim: {escape(self.statement)}</p>"
            f"<dl>{''.join(f'<dt>{name}</dt><dd>{row}</dd>' for name, row in rows.items())}</dl>"
            "</div>"
        )

    def about_control(self) -> str:
        """How the contestant that knows nothing fared, in a sentence."""
        if not (settings := self.control_settings):
            return ""
        name = self.control or "A contestant that knows nothing"
        means = [f"{each['mean']:z.3f}" for each in settings]
        low, high = min(means, key=float), max(means, key=float)
        scores = (low if low == high else f"{low} to {high}").replace("-", "−")
        passes = [each["setting"] for each in settings if each["outcome"]]
        if self.control_passes:
            return f"{name}: {scores}. It passes too, so this test shows nothing."
        if passes:
            return f"{name}: {scores}. It passes only in part: {'; '.join(passes)}."
        return f"{name}: {scores}. It does not pass."

    def _mixed_outcomes(self) -> dict[str, str]:
        """The settings by outcome. If all had the same one, the verdict has said it already."""
        if len({each["outcome"] for each in self.settings}) < 2:
            return {}
        outcomes = {"Held": True, "Failed": False, "Undecided": None}
        return {name: self.named(outcome) for name, outcome in outcomes.items()}

    def _chains(self) -> str:
        names = [each["setting"] for each in self.settings if each["unsettled"]]
        if not names:
            return ""
        where = f": {'; '.join(names)}" if len(names) < len(self.settings) else ""
        return f"Doubling them moved a score by over a third of the lead at stake{where}."

    def _runs(self) -> str:
        count = f"{self.passed} of {self.runs} {self.unit} passed"
        if self.runs < FEWEST_RUNS:
            return f"{count}, and a verdict needs {FEWEST_RUNS}."
        if len(self.settings) == 1:
            spread = "Mean {mean:z.3f}, with a 90% interval of {low:z.3f} to {high:z.3f}."
            return f"{count}. {spread.format(**self.settings[0])}".replace("-", "−")
        table = pd.DataFrame(self.settings).drop(columns="unsettled")
        table = table.rename(columns={"passed": f"{self.unit} passed"})
        table["outcome"] = [_OUTCOMES[each["outcome"]] for each in self.settings]
        held = (table["outcome"] == "passed").sum()
        return (
            f"<details><summary>It held in {held} of {len(table)} settings, each with {self.runs} "
            f"{self.unit}. Show them.</summary>{table_forms(table, 4)[1]}</details>"
        )


def _passed(settings: list[dict[str, Any]]) -> set[str]:
    return {each["setting"] for each in settings if each["outcome"]}
