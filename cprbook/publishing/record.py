"""``cprbook record``: run a chapter and keep its aggregate results in the book."""

import json
from pathlib import Path

import pandas as pd

from cprbook.errors import DataUnavailable, InputError
from cprbook.publishing import recorded, sources
from cprbook.publishing.execute import execute
from cprbook.publishing.outputs import collect
from cprbook.publishing.runs import Run


def record(chapter: str, profile: str = "standard", resume: bool = False) -> list[Path]:
    """Run a chapter with its default parameters. It writes each table as soon as it has it.

    With ``resume``, tables that are already recorded at this profile are not computed again.
    """
    if profile == "quick":
        raise InputError("The quick profile is too small to record. Use standard or paper.")
    run, source = Run.plan(chapter, {"profile": profile}), sources.chapter_path(chapter)
    if absent := [name for name, checksum in run.data.items() if checksum is None]:
        raise DataUnavailable(f"Recording {chapter} needs `cprbook data fetch {' '.join(absent)}`.")
    provenance = {
        "profile": profile,
        "seed": sources.defaults(source)["seed"],
        "versions": recorded.versions(),
        "data": run.data,
    }
    order = json.dumps({"provenance": provenance, "resume": resume})
    notebook = execute(source, run.parameters, {recorded.ORDER: order})
    names = collect(notebook, "recording")
    if profile == "paper":
        kept = (recorded.read(chapter, name, profile) for name in collect(notebook, "recalled"))
        seconds = notebook.metadata["papermill"]["duration"] + sum(k["seconds"] for k in kept if k)
        verdicts = pd.DataFrame(collect(notebook, "claim"), columns=["key", "ours", "verdict"])
        about = {"seconds": round(seconds), "name": "claims"}
        recorded.write(chapter, provenance | about | recorded.to_rows(verdicts))
        names.append("claims")
    return [recorded.path(chapter, name, profile) for name in names]
