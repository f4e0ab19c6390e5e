"""One self-contained HTML file of findings."""

import os
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, named_apart, one_or_many
from qa_lab.core.protocol import Explainer, as_explainer
from qa_lab.core.writing import write_file
from qa_lab.results.rows import by_system
from qa_lab.tags.store import TagStore, as_store
from qa_lab.views.assets import render, script, styles
from qa_lab.views.report.attention import attention_on
from qa_lab.views.report.examples import fit_examples, in_order_shown
from qa_lab.views.report.page import Section
from qa_lab.views.report.scope import caveats, dataset_of, only_retrieves
from qa_lab.views.report.sections.correction import correction_section
from qa_lab.views.report.sections.losses import kinds_section, slices_section
from qa_lab.views.report.sections.retrieval import retrieval_section
from qa_lab.views.report.sections.scores import confidence_section, scores_section
from qa_lab.views.report.sections.systems import comparison_section, ranking_section
from qa_lab.views.report.sections.tags import Tagged, tags_by_question, tags_section
from qa_lab.views.report.selections import Selections


def report(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    path: PathLike = "report.html",
    *,
    tags: TagStore | PathLike | None = None,
    model: Explainer | None = None,
    dataset: str | None = None,
    seed: int = 0,
) -> Path:
    """Write a report on the first system's results, compared with any others'.

    `tags` adds people's judgements, and `seed` is that of the sample they tagged. `model` adds attention.
    `dataset` is the name to print, by default that of the file the questions came from.
    """
    given = [rows for table in one_or_many(results) for rows in by_system(table).values()]
    if not given:
        raise InputError("Expected results with at least one question. Received: none")
    store, explainer = None if tags is None else as_store(tags), None if model is None else as_explainer(model)
    page = _page(given, store, explainer, dataset, seed)
    write_file(in_home(path), page.encode(errors="replace"), kind="a qa_lab report", may_replace=_is_report)
    if hasattr(get_ipython(), "kernel"):
        _show_link(path)
    return in_home(path)


def _page(
    given: list[pd.DataFrame], store: TagStore | None, model: Explainer | None, name: str | None, seed: int
) -> str:
    dataset, tables, selections = dataset_of(given[0], name), _told_apart(given), Selections()
    tagged = [Tagged(*pair) for pair in zip(tables, given, strict=True)]
    tags = {} if store is None else tags_by_question(tagged, store.state())
    rows = in_order_shown(tables, tags)
    selections.link("Questions", "All questions", rows["id"])
    sections = _sections(tagged, store, seed, selections)
    cautions = list(caveats(tables, dataset, selections))
    attention = attention_on(rows, model)
    selections.link("Questions", "With attention", attention.states)
    return render(
        "report/report.html",
        name=tables[0]["model"].iloc[0],
        dataset=dataset.description,
        date=f"{date.today().day} {date.today():%B %Y}",
        version=version("qa-lab"),
        judged=roles.is_judged(tables[0]),
        caveats=cautions,
        sections=sections,
        attention=attention.remark,
        total=len(rows),
        examples=fit_examples(rows, tables, tags, selections, attention.states),
        styles=styles("panel", "attention", "report"),
        script=script("report"),
    )


def _sections(tagged: Sequence[Tagged], store: TagStore | None, seed: int, selections: Selections) -> list[Section]:
    tables = [each.shown for each in tagged]
    first, answering = tables[0], [rows for rows in tables if not only_retrieves(rows)]
    sections = [retrieval_section(tables, selections)]
    if not only_retrieves(first):
        sections += [
            scores_section(answering, selections),
            None if store is None else correction_section(tagged, store, seed, selections),
            kinds_section(first, selections),
            slices_section(first, selections),
            confidence_section(first, selections),
            ranking_section(answering, selections),
            comparison_section(answering, selections),
        ]
    if store is not None:
        sections.append(tags_section(tagged, store.state(), seed, selections))
    return [section for section in sections if section]


def _told_apart(given: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The tables with a different name for each system and, as probes repeat them, a different id for each row."""
    names = named_apart(str(rows["model"].iloc[0]) for rows in given)
    tables = [rows.assign(model=name).reset_index(drop=True) for rows, name in zip(given, names, strict=True)]
    # Between two tables, repeated ids can't be paired, and `compare` says so.
    return tables if len(tables) > 1 else [tables[0].assign(id=named_apart(tables[0]["id"]))]


def _is_report(path: Path) -> bool:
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
