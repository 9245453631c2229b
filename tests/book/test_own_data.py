"""The clinical chapters, run as a reader with a download would run them."""

import pytest

import cprbook as cb
from cprbook.publishing import sources
from cprbook.publishing.outputs import collect
from cprbook.publishing.runs import Run


def run(chapter, path):
    notebook = Run.plan(chapter, {"profile": "quick", "data_path": str(path)}).attempt()
    assert not isinstance(notebook, Exception), str(notebook)
    assert collect(notebook, "restricted")
    verdicts = {c["verdict"] for c in collect(notebook, "claim") if c["data"] == "paper's data"}
    assert verdicts == {"needs restricted data"}
    return str([cell.get("outputs") for cell in notebook.cells])


@pytest.mark.parametrize(("demo", "stays"), [("mimiciii-demo", 20), ("mimic-iv-demo", 41)])
def test_a_mimic_demo_runs_and_is_called_too_small(open_data, demo, stays):
    shown = run("mimic-antibiotics", open_data(demo))
    assert f"{stays} stays" in shown
    assert "Not possible with this cohort" in shown


def test_an_adnimerge_file_runs(tmp_path):
    cb.datasets.simulated_adnimerge(30).to_csv(tmp_path / "ADNIMERGE_01Jan2025.csv", index=False)
    assert "Not possible with this cohort" in run("adni-mri", tmp_path)


@pytest.mark.parametrize(("chapter", "claims"), [("mimic-antibiotics", 11), ("adni-mri", 5)])
def test_a_whole_release_gets_computed_verdicts(chapter, claims, monkeypatch):
    """The loaders are replaced by simulated cohorts that pose as the full databases."""
    stays = cb.datasets.simulated_antibiotics(200).assign(hemoglobin=lambda t: t["hematocrit"] / 3)
    stays.loc[stays["patient"] % 4 == 0, "age"] = 19  # So that every split holds out some young.
    visits = cb.datasets.adni_mri(cb.datasets.simulated_adnimerge(200))
    stays.attrs = visits.attrs = visits.attrs | {"source": "MIMIC-III", "complete": True}
    monkeypatch.setattr(cb.datasets, "mimic_antibiotics", lambda *_, **__: stays, raising=False)
    monkeypatch.setattr(cb.datasets, "adni_mri", lambda _: visits, raising=False)
    monkeypatch.setattr("cprbook.policies.analysis._embed", lambda values, _: values[:, :2])
    emitted, names = [], {}
    monkeypatch.setattr("cprbook.publishing.chapter.emit", lambda *each: emitted.append(each))
    for cell in sources.read(sources.chapter_path(chapter)).cells:
        if "## Exercises" in cell.source:
            break
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= {"profile": "quick", "data_path": "anywhere"}
    found = [c["verdict"] for kind, c, *_ in emitted if kind == "claim" and "paper" in c["data"]]
    assert len(found) == claims
    assert "needs restricted data" not in found
