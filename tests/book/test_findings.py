"""The README's findings, against the recorded results that they quote and the cards behind them."""

import re

import pytest

from cprbook.publishing import recorded, sources

LINK = r"\[(?P<head>.+?)\]\(book/(?P<chapter>[\w-]+)\.md#(?P<anchor>[\w-]+)\)"


def findings():
    """Each bullet of the findings, as {chapter: (anchor, its words)}."""
    text = (sources.ROOT / "README.md").read_text("utf-8")
    section = re.search(r"^## Findings\n.+?^(- .+?)\n\n", text, re.M | re.S)[1]
    found = {}
    for bullet in re.split(r"^- ", section, flags=re.M)[1:]:
        bullet = " ".join(bullet.split())
        link = re.search(LINK, bullet)
        assert link, f"This finding links to no evidence: {bullet}"
        assert link["chapter"] not in found
        found[link["chapter"]] = link["anchor"], bullet.replace(link[0], link["head"])
    return found


def table(chapter, name):
    return recorded.to_table(recorded.read(chapter, name))


def means(chapter, name, by, measure, rows, digits):
    return list(table(chapter, name).groupby(by)[measure].mean()[rows].map(digits.format))


def doses():
    top = table("dose-changes", "by-dose").query("drug == 'buprenorphine'").iloc[-1]
    models = ["The paper's CPR", "CPR.tuned()"]
    paper, ours = means("dose-changes", "contest", "model", "at 32 mg", models, "{:.1%}")
    marked = ["The paper's CPR, common doses"]
    (helped,) = means("dose-changes", "objections", "objection", "at 32 mg", marked, "{:.1%}")
    return [str(top["raised"]), f"{top['weeks']:,}", paper, helped, ours]


def blood_gas():
    auroc = table("blood-gas", "contest").groupby("model")["auroc"].mean()
    scores = auroc["CPR, tuned"], auroc.max(), auroc["Past actions alone"]
    return [f"{score:.3f}" for score in scores]


def rivals():
    auroc = table("rival-models", "contest").groupby("model")["auroc"].mean()
    assert auroc[~auroc.index.str.startswith("CPR")].idxmax() == "Splines"
    return list(auroc[["CPR", "Splines"]].map("{:.3f}".format))


def recovery():
    models = ["CPR, RNN, tuned", "black box, RNN, tuned, before"]
    published = means("simulation-recovery", "default", "estimate", "slope", models, "{:.2f}")
    return published + means(
        "simulation-recovery", "two-values", "cell", "slope", ["RNN"], "{:.2f}"
    )


def audit():
    errors = table("auditing", "rivals").drop(columns="seed").groupby("data").mean()
    tied = ["referees", "fourth downs"]
    best_rival = errors.drop(columns="audit").min(axis=1)
    assert ((1 - errors["audit"] / best_rival)[tied].abs() < 0.06).all()
    errors = errors.drop(tied)
    assert len(errors) == 4 and (errors["regression"] < 1.02 * errors["audit"]).all()
    saved = 1 - errors["audit"] / errors["plain"]
    return list(saved.agg(["min", "max"]).map("{:.0%}".format))


def sports():
    runs = table("real-decisions", "contest").query("sweeps == 600")
    auc = runs.pivot_table("decision AUC", "model", "data")
    best = [
        auc[sport].filter(like=model).max()
        for sport in ("fourth downs", "referees")
        for model in ("CoT", "JC")
    ]
    return [f"{score:.3f}" for score in (*best, auc.loc["JC", "referees"])]


# Each finding's numbers in the order that it gives them, its card, and the verdict that it puts
# into words.
CHECKS = {
    "dose-changes": (doses, "dose-ceiling", "holds in part"),
    "blood-gas": (blood_gas, "matches-black-box", "holds on other data"),
    "rival-models": (rivals, "beats-rivals", "does not carry over"),
    "simulation-recovery": (recovery, "slopes-two-values", "not shown"),
    "real-decisions": (sports, "real-decisions", "does not carry over"),
    "auditing": (audit, "audit-error", "does not carry over"),
}


def test_the_papers_gradient_claim_in_the_simulations_finding_still_replicates():
    verdicts = table("simulation-recovery", "claims").set_index("key")["verdict"]
    assert verdicts["slopes-right-state"] == "replicated"


def test_every_finding_is_checked():
    assert list(findings()) == list(CHECKS)


def test_the_front_page_has_the_same_findings(site, open_page):
    shown = open_page(site / "book/index.html").locator("#what-to-expect li")
    texts = [" ".join(text.replace("’", "'").split()) for text in shown.all_inner_texts()]
    assert texts == [words.replace("*", "") for _, words in findings().values()]
    links = [link.get_attribute("href") for link in shown.locator("a").all()]
    assert links == [f"{chapter}.html#{anchor}" for chapter, (anchor, _) in findings().items()]


@pytest.mark.parametrize("chapter", CHECKS)
def test_a_finding_quotes_the_recorded_numbers_and_agrees_with_its_card(chapter):
    (_, words), (numbers, card, verdict) = findings()[chapter], CHECKS[chapter]
    assert re.findall(r"−?\d+(?:[.,]\d+)?%?", words) == numbers()
    assert table(chapter, "claims").set_index("key")["verdict"][card] == verdict
