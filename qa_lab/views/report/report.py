"""One self-contained HTML file of findings."""

import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, named_apart, some_of
from qa_lab.core.writing import require_writable, write_file
from qa_lab.formats.downloads import SQUAD_FILES
from qa_lab.probes.reliance import CALLS
from qa_lab.results.cautions import cautions
from qa_lab.results.running import suited_to
from qa_lab.stats.printing import in_words, with_interval
from qa_lab.stats.repeats import typical_first
from qa_lab.stats.slices import each_system, judge_of, metrics_of, name_of, size_in_words, unit_of
from qa_lab.tags.store import TagStore, as_store
from qa_lab.views.assets import render, script, styles
from qa_lab.views.attention.sources import Source, source_behind
from qa_lab.views.report import tagging
from qa_lab.views.report.examples import Selections, attention_on, fit_examples, in_order_shown
from qa_lab.views.report.sections import Figures, on_results


def report(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    path: PathLike = "report.html",
    *,
    tags: TagStore | PathLike | None = None,
    model: Any = None,
    dataset: str | None = None,
    seed: int | None = None,
    map: str | None = None,
    calls: int = CALLS,
    workers: int = 1,
    save: PathLike | None = None,
) -> Path:
    """Write a report on the first system's results, compared with any others'.

    `tags` adds people's judgements, and `seed` counts only that seed's draws.
    `model` adds heatmaps to the first examples, with `map`, `calls`, `workers` and `save` as in `AttentionView`.
    `dataset` is the name to print, by default that of the file the questions came from.

    It replaces only an earlier report. If the examples don't all fit, it keeps the tagged ones and a few for each link,
    and then losses at random. They need a browser from 2023 or later.
    """
    if not isinstance(dataset, str | None):
        raise InputError(
            f"Expected dataset to be a name to print, such as 'SQuAD dev'. Received: {type(dataset).__name__}"
        )
    require_writable(in_home(path), kind="a qa_lab report", may_replace=is_report)  # before any call is paid for
    store, given = None if tags is None else as_store(tags), each_system(results)
    source = None if model is None else source_behind(suited_to(model, *given), given[0], calls, workers, save)
    if store:
        store.state_for(given[0])  # which points out tags that were filed under another name
    page = _page([_keyed(rows) for rows in given], store, source, map, dataset, seed)
    write_file(in_home(path), page.encode(errors="replace"), kind="a qa_lab report", may_replace=is_report)
    if hasattr(get_ipython(), "kernel"):
        _show_link(path)
    return in_home(path)


def _page(
    given: list[pd.DataFrame],
    store: TagStore | None,
    model: Source | None,
    map_name: str | None,
    dataset: str | None,
    seed: int | None,
) -> str:
    systems = dict(zip(named_apart(map(name_of, given)), given, strict=True))
    tables = [rows.assign(model=name) for name, rows in systems.items()]
    tags = list(tagging.every_tag(systems, store.state())) if store else []
    by_key = defaultdict(list)
    for key, _, tag in tags:
        by_key[key].append(tag)
    rows, selections = in_order_shown(tables, by_key), Selections()
    figures = _scope(tables, dataset) | on_results(tables)
    figures |= {
        "has_tags": store is not None,
        "tallies": list(tagging.tallies(systems, store.state(), seed)) if store else [],
        "corrections": list(tagging.corrections(systems, store, seed)) if store else [],
        "support": list(tagging.support(systems, store, seed)) if store else [],
        "notes": [(key, question, tag) for key, question, tag in tags if tag.note],
        "counted": counted,
        "person": tagging.person,
        "in_words": in_words,
        "with_interval": with_interval,
        "link": selections.link,
    }
    # The examples are chosen last, so that some can be kept for every link in the text.
    selections.link("Questions", f"All {unit_of(tables[0])}s", rows.index)
    text = {part: render(f"report/{part}.html", **figures) for part in ("findings", "sections")}
    if (attention := attention_on(rows, model, map_name)).states:
        selections.link("Questions", "With a heatmap", attention.states)
    return render(
        "report/report.html",
        **figures,
        **text,
        today=date.today(),
        version=version("qa-lab"),
        model=model,
        attention=attention,
        total=len(rows),
        examples=fit_examples(rows, tables, by_key, selections, attention.states),
        styles=styles("panel", "attention", "report"),
        script=script("report"),
    )


def _keyed(rows: pd.DataFrame) -> pd.DataFrame:
    """With a key for each row as its index. A question's typical answer has its plain id, and so stands for it."""
    rows = typical_first(rows) if roles.has_repeats(rows) else rows
    return rows.set_axis(pd.Index(named_apart(rows["id"].tolist()), object))


def _scope(tables: Sequence[pd.DataFrame], dataset: str | None) -> Figures:
    """What the report is of, and the systems that each caution holds for."""
    first, ids, told = tables[0], set(tables[0]["id"].tolist()), defaultdict(list)
    for rows in tables:
        for caution in cautions(rows):
            told[caution].append(name_of(rows))
    source = first.attrs.get("dataset") or {}
    file = source.get("name") or ""
    return {
        "name": name_of(first),
        # Results that were saved by 0.2 hold the sender's folders. A Windows path is split at either kind of slash.
        "dataset": dataset or (file if file in SQUAD_FILES else PureWindowsPath(file).name),
        "titles": some_of(first["title"][first["title"] != ""].unique(), 3),
        "size": size_in_words(first),
        "answers": len(first),
        "questions": len(ids),
        "whole": source.get("questions", 0),
        "passages": first["context"][first["context"] != ""].nunique(),
        "shared": {name_of(rows): len(ids.intersection(rows["id"].tolist())) for rows in tables},
        "cautions": told,
        "metrics": metrics_of(first),
        "judge": judge_of(first),
        "of_flags": roles.is_by_grounding(first),
        "unit": unit_of(first),
    }


def is_report(path: Path) -> bool:
    with path.open(encoding="utf-8") as file:
        if "<!doctype html>" not in (opening := file.read(100)):
            return False
        page = opening + file.read()
    return 'class="qa-data"' in page and "Made with qa_lab" in page  # as every version's report has


def _show_link(path: PathLike) -> None:
    written, here = in_home(path), Path.cwd()
    # Jupyter serves only the files around the notebook.
    is_near = written.is_relative_to(here) or here.is_relative_to(written.parent)
    link = quote(Path(os.path.relpath(written)).as_posix()) if is_near else None
    is_in_home = not is_near and not Path(path).expanduser().is_absolute()
    html = render("report/link.html", name=os.fspath(path), link=link, is_in_home=is_in_home)
    display({"text/html": html, "text/plain": f"Wrote {os.fspath(path)}. Open it in a web browser."}, raw=True)
