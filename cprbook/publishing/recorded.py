"""Recorded results: aggregate tables that stand in where data or time is lacking.

Each is a file ``book/recorded/CHAPTER/NAME.paper.json``, written by ``cprbook record`` from a run
at the paper profile.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from cprbook._common.errors import InputError
from cprbook._common.files import write_text
from cprbook.publishing import sources

# Far more than a summary needs and far fewer than a data set has.
_MOST_ROWS = 2000
# The smallest fixed lead that a claim asks for is 0.005.
_TOLERANCE = 0.002
# The variable through which a running chapter is told to write its tables, or to sample them.
ORDER = "CPRBOOK_RECORD"


def folder(chapter: str) -> Path:
    return sources.ROOT / "book" / "recorded" / chapter


def path(chapter: str, name: str) -> Path:
    return folder(chapter) / f"{name}.paper.json"


def names(chapter: str) -> list[str]:
    """The chapter's tables. Its verdicts follow from them."""
    found = {file.name.partition(".")[0] for file in folder(chapter).glob("*.paper.json")}
    return sorted(found - {"claims"})


def to_rows(table: pd.DataFrame) -> dict[str, Any]:
    """A table as JSON, to six significant digits. A named index becomes columns."""
    flat = table.reset_index(drop=not any(table.index.names))
    if isinstance(flat.columns, pd.MultiIndex) or len(flat) > _MOST_ROWS:
        raise InputError(
            f"A recorded result is a summary with plain columns and at most {_MOST_ROWS:,} rows."
        )
    text = flat.to_json(orient="values", date_format="iso", double_precision=15)
    rows = json.loads(text, parse_float=lambda number: float(f"{float(number):.6g}"))
    return {"columns": [str(name) for name in flat.columns], "rows": rows}


def to_table(recording: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(recording["rows"], columns=recording["columns"])


def judge(sample: pd.DataFrame, recording: dict[str, Any]) -> str:
    """Whether the recording has each recomputed row: "current" or "stale", and why."""
    fresh, kept = to_table(rows := to_rows(sample)), to_table(recording)
    if unknown := [name for name in fresh if name not in kept]:
        return f"stale: it has no column {unknown[0]!r}"
    for _, row in fresh.astype(object).iterrows():
        same = pd.DataFrame({name: _same(kept[str(name)], value) for name, value in row.items()})
        if not same.all(axis=1).any():
            nearest = int(same.sum(axis=1).argmax())
            name = str(same.iloc[nearest].idxmin())
            values = f"{kept[name].iloc[nearest]}, and now comes out {row[name]}"
            digest = hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:8]
            return f"stale: row {nearest}, {name} is {values}; sample {digest}"
    return f"current: {len(fresh)} of {len(kept)} rows recomputed"


def _same(column: "pd.Series[Any]", value: Any) -> "pd.Series[bool]":
    if pd.isna(value):
        return column.isna()
    if pd.api.types.is_float_dtype(column) and not isinstance(value, str):
        return pd.Series((column - value).abs() <= _TOLERANCE)
    return pd.Series(column == value)


def read(chapter: str, name: str) -> dict[str, Any] | None:
    file = path(chapter, name)
    return json.loads(file.read_text("utf-8")) if file.is_file() else None


def write(chapter: str, recording: dict[str, Any]) -> Path:
    """Write one row to a line, so that a change shows clearly in a diff."""
    file = path(chapter, recording["name"])
    head = [f"{json.dumps(k)}: {json.dumps(v)}" for k, v in recording.items() if k != "rows"]
    rows = ",\n".join(json.dumps(row, ensure_ascii=False) for row in recording["rows"])
    write_text(file, "{\n" + ",\n".join([*head, f'"rows": [\n{rows}\n]']) + "\n}\n")
    return file
