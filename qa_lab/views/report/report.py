"""One self-contained HTML file of findings."""

import os
from collections.abc import Iterator, Sequence
from datetime import date
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, counted, named_apart, one_or_many, some_of
from qa_lab.core.protocol import Explainer, as_explainer
from qa_lab.core.writing import write_file
from qa_lab.results.cautions import cautions
from qa_lab.results.rows import by_system
from qa_lab.stats.repeats import typical_first
from qa_lab.stats.slices import judge_of, metrics_of, size_in_words, unit_of
from qa_lab.tags.store import TagStore, as_store
from qa_lab.views.assets import render, script, styles
from qa_lab.views.report import on_answers, on_systems, on_tags
from qa_lab.views.report.examples import attention_on, fit_examples, in_order_shown
from qa_lab.views.report.on_retrieval import only_retrieves, retrieval_section
from qa_lab.views.report.on_tags import Tagged
from qa_lab.views.report.page import Section, Selections, listed, name_of

FEW_QUESTIONS = 100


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
    if not isinstance(dataset, str | None):
        raise InputError(
            f"Expected dataset to be a name to print, such as 'SQuAD dev'. Received: {type(dataset).__name__}"
        )
    store, explainer = None if tags is None else as_store(tags), None if model is None else as_explainer(model)
    page = _page(list(map(_keyed, given)), store, explainer, dataset, seed)
    write_file(in_home(path), page.encode(errors="replace"), kind="a qa_lab report", may_replace=_is_report)
    if hasattr(get_ipython(), "kernel"):
        _show_link(path)
    return in_home(path)


def _page(
    given: list[pd.DataFrame], store: TagStore | None, model: Explainer | None, dataset: str | None, seed: int
) -> str:
    names, selections = named_apart(map(name_of, given)), Selections()
    tagged = [Tagged(rows.assign(model=name), rows) for rows, name in zip(given, names, strict=True)]
    tables, tags = [each.shown for each in tagged], {} if store is None else on_tags.tags_by_key(tagged, store.state())
    first, rows = tables[0], in_order_shown(tables, tags)
    selections.link("Questions", f"All {unit_of(first)}s", rows.index)
    sections = _sections(tagged, store, seed, selections)
    attention = attention_on(rows, model)
    selections.link("Questions", "With attention", attention.states)
    return render(
        "report/report.html",
        name=names[0],
        dataset=_dataset_in_words(first, dataset),
        date=f"{date.today().day} {date.today():%B %Y}",
        version=version("qa-lab"),
        metrics=metrics_of(first),
        judge=judge_of(first),
        unit=unit_of(first),
        caveats=list(_caveats(tables)),
        sections=sections,
        attention=attention.remark,
        total=len(rows),
        examples=fit_examples(rows, tables, tags, selections, attention.states),
        styles=styles("panel", "attention", "report"),
        script=script("report"),
    )


def _keyed(rows: pd.DataFrame) -> pd.DataFrame:
    """With a key for each row as its index. A question's typical answer has its plain id, and so stands for it."""
    rows = typical_first(rows) if roles.has_repeats(rows) else rows
    return rows.set_axis(pd.Index(named_apart(rows["id"].tolist()), object))


def _sections(tagged: Sequence[Tagged], store: TagStore | None, seed: int, selections: Selections) -> list[Section]:
    tables = [each.shown for each in tagged]
    first, scored = tables[0], [rows for rows in tables if metrics_of(rows) and not only_retrieves(rows)]
    is_scored = bool(scored) and scored[0] is first
    sections = [retrieval_section(tables, selections)]
    if is_scored:
        sections += [on_answers.scores_section(scored, selections), on_answers.steadiness_section(first, selections)]
    elif not only_retrieves(first):
        sections.insert(0, on_answers.unscored_section(first, selections))
    if store is not None:
        sections.append(on_tags.correction_section(tagged, store, seed, selections))
    if is_scored:
        sections += [
            on_answers.kinds_section(first, selections),
            on_answers.slices_section(first, selections),
            on_answers.confidence_section(first, selections),
            on_systems.ranking_section(scored, selections),
            on_systems.comparison_section(scored, selections),
        ]
    if store is not None:
        sections.append(on_tags.tags_section(tagged, store.state(), seed, selections))
    return [section for section in sections if section]


def _dataset_in_words(rows: pd.DataFrame, name: str | None) -> str:
    """By the name given, or else the one that the table remembers, or else by what the rows hold."""
    passages, titles = rows["context"][rows["context"] != ""].nunique(), rows["title"][rows["title"] != ""].unique()
    unnamed = "An unnamed dataset" + (f" about {some_of(titles, 3)}" if len(titles) else "")
    name = name or (rows.attrs.get("dataset") or {}).get("name") or unnamed
    return f"{name}: {size_in_words(rows)}" + (f" on {counted(passages, 'passage')}" if passages else "")


def _caveats(tables: Sequence[pd.DataFrame]) -> Iterator[str]:
    """What the reader should know of the report's scope, and then all that its author was told."""
    first, ids = tables[0], set(tables[0]["id"])
    if len(ids) < (whole := (first.attrs.get("dataset") or {}).get("questions", 0)):
        yield (
            f"This is a sample: {len(ids):,} of the dataset's {counted(whole, 'question')}. "
            "The figures hold for the whole dataset only if these were picked at random."
        )
    if len(ids) < FEW_QUESTIONS and metrics_of(first):
        yield f"With only {counted(len(ids), 'question')}, the intervals are wide, so read the examples."
    if roles.is_judged(first):
        yield f"Right and wrong follow the verdict of {judge_of(first)}, which can itself be wrong."
    for rows in tables:
        if (shared := len(ids.intersection(rows["id"]))) < len(ids):
            yield f"The comparison with {name_of(rows)} covers {shared:,} of the {counted(len(ids), 'question')}."
    told = {name_of(rows): cautions(rows) for rows in tables}
    for caution in dict.fromkeys(chain(*told.values())):
        names = [name for name in told if caution in told[name]]
        yield caution if len(names) == len(tables) else f"{listed(names)}: {caution}"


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
