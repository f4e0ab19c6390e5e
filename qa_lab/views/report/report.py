"""One self-contained HTML file of findings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from qa_lab.core.arguments import one_or_many
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Explainer, as_explainer
from qa_lab.core.writing import write_atomically
from qa_lab.results.kinds import KINDS
from qa_lab.results.rows import as_rows
from qa_lab.stats.comparison import compare
from qa_lab.stats.finder import worst_slices
from qa_lab.stats.slices import kind_shares, scores
from qa_lab.tags.events import State, losses_of
from qa_lab.tags.shares import current_tags, share_table
from qa_lab.tags.store import TagStore
from qa_lab.views.assets import render, script, styles
from qa_lab.views.report.examples import example_data, to_json
from qa_lab.views.report.findings import findings

MOST_NOTES = 100


def report(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    path: PathLike = "report.html",
    *,
    tags: TagStore | None = None,
    model: Explainer | None = None,
) -> Path:
    """Write a report on the first model's results, compared with any others'. `model` adds attention."""
    given = [as_rows(table) for table in one_or_many(results)]
    tables = [rows for table in given for _, rows in table.groupby("model", sort=False)]
    if not tables:
        raise InputError("Expected results with at least one question. Received: none")
    first, state = tables[0], tags.state() if tags else State()
    tagged = current_tags(losses_of(first), state)
    tables = _named_apart(tables)
    kinds, worst, shares = kind_shares(first), worst_slices(first), share_table(tagged, state)
    comparisons = [compare(first, other) for other in tables[1:]]
    data = example_data(tables, tagged, model and as_explainer(model)) | {
        "models": [table["model"].iloc[0] for table in tables]
    }
    page = render(
        "report/report.html",
        name=data["models"][0],
        total=len(first),
        rules=" and ".join(first["rules"].unique()),
        findings=list(findings(first, kinds, worst, comparisons, shares)),
        scores=pd.concat(map(scores, tables)),
        answerability=scores(first, ["answerable", "not answerable"]) if not first["answerable"].all() else None,
        kinds=kinds,
        meanings=KINDS,
        worst=worst,
        comparisons=comparisons,
        shares=shares,
        definitions=state.categories,
        notes=[(tag, question) for tag, question in zip(tagged, first["question"], strict=True) if tag and tag.note][
            :MOST_NOTES
        ],
        carried=len(data["examples"]),
        data=to_json(data),
        styles=styles("panel", "attention", "report"),
        script=script("report"),
    )
    write_atomically(in_home(path), page.encode())
    return in_home(path)


def _named_apart(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    seen, named = Counter[str](), []
    for table in tables:
        seen[name := table["model"].iloc[0]] += 1
        named.append(table.assign(model=f"{name} ({seen[name]})") if seen[name] > 1 else table)
    return named
