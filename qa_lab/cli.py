"""The command line: a headless entry to the same functions. Each command imports only what it needs."""

import io
import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import qa_lab as qa
from qa_lab.core.folders import bundled, in_home
from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.writing import require_writable, write_atomically

app = typer.Typer(
    help="Find out why a question-answering system fails.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

GATE_FAILED = 3  # 1 is bad input, and 2 a command that could not be parsed

DATA_HELP = "A file, or starter, squad/dev, squad/train or squad2/dev."
Data = Annotated[str, Argument(help=DATA_HELP)]
Training = Annotated[str, Option("--train", help=DATA_HELP)]
Dev = Annotated[str | None, Option(help="Data to score once, at the end.")]
Columns = Annotated[list[str] | None, Option("--column", help="ROLE=PATH, as in context=Body or question=vars.query.")]
Rows = Annotated[str | None, Option(help="The path to a file's rows, as in results.results.")]
Layout = Annotated[str | None, Option(help="The tool that wrote the file, such as inspect, if it isn't recognised.")]
Rules = Annotated[str | None, Option(help="How answers are scored: 1.1, 2.0, or MLQA's for a language, as in mlqa-de.")]
Judge = Annotated[bool, Option("--judge", help="Let the built-in judge accept answers that are no exact match.")]
Verdicts = Annotated[str | None, Option(help="A column that says which answers are right, or openai:NAME to ask.")]
Grounding = Annotated[bool, Option("--grounding", help="Flag the answers that their passages may not support.")]
Whole = Annotated[bool, Option("--whole-output", help="Score all that was written, and not only the final answer.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
NoAnswer = Annotated[Path | None, Option(help="A file of no-answer scores, such as null_odds.json.")]
Threshold = Annotated[float | None, Option(help="Withhold each answer whose no-answer score is above this.")]


@app.command()
def new(folder: Path) -> None:
    """Copy the notebooks into a working folder. Notebooks that are already there are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    notebooks = sorted(bundled("notebooks").glob("*.ipynb"))
    kept = [path for path in notebooks if os.path.lexists(folder / path.name)]
    for path in notebooks:
        if path not in kept:
            write_atomically(folder / path.name, path.read_bytes())
    copied = counted(len(notebooks) - len(kept), "notebook")
    notice(f"Copied {copied} to {folder}. Open them with: jupyter lab {folder.absolute()}")
    if older := [path.name for path in kept if _is_older(folder / path.name, path)]:
        notice(
            f"There are newer editions of {some_of(older, len(older))}. Your copies were left as they are. "
            "To get the newer ones, run qa-lab new with another folder, or rename yours and run it again."
        )


@app.command()
def train(
    preset: str,
    data: Training,
    out: Annotated[Path, Option(help="The run folder. An unfinished run there is resumed.")],
    dev: Dev = None,
    settings: Annotated[list[str] | None, Option("--set", help="NAME=VALUE, as in epochs=3.")] = None,
    columns: Columns = None,
    rows: Rows = None,
    layout: Layout = None,
    init: Annotated[str | None, Option(help="A shipped name or a run folder to start from.")] = None,
) -> None:
    """Train a preset."""
    overrides = {name: _value(text) for name, text in _pairs(settings).items()}
    load = _told(qa.load_dataset, columns, rows, layout)
    qa.train(preset, load(data), out=out, dev=load(dev) if dev else None, init=init, **overrides)
    print(qa.records([out]).drop(columns="history").iloc[0].to_string())


@app.command()
def sweep(
    presets: list[str],
    data: Training,
    out: Annotated[Path, Option(help="The folder that holds the runs.")],
    dev: Dev = None,
    seeds: Annotated[list[int] | None, Option("--seed", help="Repeat for several.")] = None,
    settings: Annotated[list[str] | None, Option("--set", help="NAME=VALUES, as in dropout=0,0.15.")] = None,
    columns: Columns = None,
    rows: Rows = None,
    layout: Layout = None,
) -> None:
    """Train presets × seeds × settings, and print one table as CSV."""
    overrides = {name: [_value(text) for text in texts.split(",")] for name, texts in _pairs(settings).items()}
    load = _told(qa.load_dataset, columns, rows, layout)
    table = qa.sweep(
        presets, load(data), out=out, dev=load(dev) if dev else None, seeds=seeds or [0], overrides=overrides
    )
    print(table.drop(columns="history", errors="ignore").to_csv(lineterminator="\n"), end="")
    raise typer.Exit(int(table["error"].notna().any()))


@app.command()
def predict(
    model: Annotated[str, Argument(help="A shipped name, a run folder, hf:org/name or openai:NAME.")],
    data: Data,
    output: Annotated[Path, Option("--output", "-o")] = Path("predictions.json"),
    decoder: Annotated[str, Option(help="span or argmax.")] = "span",
    abstain: Annotated[bool | None, Option(help="May it give no answer? By default, if a question has none.")] = None,
    save: Annotated[Path | None, Option(help="A JSON Lines file that keeps answers, to resume from.")] = None,
    columns: Columns = None,
    rows: Rows = None,
    layout: Layout = None,
    prompt: Annotated[str | None, Option(help="For a model that writes: text with {context} and {question}.")] = None,
) -> None:
    """Write a model's answers in the official format."""
    from qa_lab.formats.predictions import holds_only_answers, write_predictions

    require_writable(in_home(output), kind="an {id: answer} file", may_replace=holds_only_answers)
    dataset = _told(qa.load_dataset, columns, rows, layout)(data)
    results = qa.evaluate(dataset, qa.load_model(model, decoder=decoder, abstain=abstain, prompt=prompt), save=save)
    write_predictions(dict(zip(results["id"], results["prediction"], strict=True)), in_home(output))
    notice(f"Wrote {in_home(output)}")


@app.command()
def score(
    data: Data,
    predictions: Annotated[Path | None, Argument(help="Predictions or saved results, unless DATA holds them.")] = None,
    as_json: AsJson = False,
    columns: Columns = None,
    rows: Rows = None,
    layout: Layout = None,
    rules: Rules = None,
    whole_output: Whole = False,
    judge: Judge = False,
    verdicts: Verdicts = None,
    grounding: Grounding = False,
    no_answer: NoAnswer = None,
    threshold: Threshold = None,
) -> None:
    """Print each system's exact match and F1, as the official scripts compute them."""
    from qa_lab.results.rows import by_system

    evaluate = _evaluator(data, columns, rows, layout, rules, whole_output)
    results = evaluate(predictions, no_answer=no_answer, threshold=threshold)
    systems = by_system(*_judged([results], judge, verdicts, grounding))
    if as_json:
        scores = {name: _scores_to_print(own) for name, own in systems.items()}
        print(json.dumps(scores if len(scores) > 1 else next(iter(scores.values()))))
    else:
        print("\n\n".join(_as_text(own, heading=name if len(systems) > 1 else "") for name, own in systems.items()))
    if no_answer and threshold is None:
        notice("The no-answer scores change nothing without --threshold")
        with suppress(InputError):  # too few passages to choose one
            best = qa.best_threshold(results, metric="f1").iloc[0]
            notice(f"The best is {best.threshold}, with a cross-validated F1 of {100 * best.score:.1f}")


@app.command()
def compare(
    data: Data,
    before: Annotated[Path, Argument(help="The predictions or saved results to hold on to.")],
    after: Annotated[Path, Argument(help="The new ones.")],
    max_broken: Annotated[int | None, Option(help="Fail if more questions than this broke.")] = None,
    max_drop: Annotated[float | None, Option(help="Fail if a score fell by more points than this.")] = None,
    judge: Judge = False,
    verdicts: Verdicts = None,
    grounding: Grounding = False,
    as_json: AsJson = False,
    as_markdown: Annotated[bool, Option("--markdown", help="Print Markdown, as for a pull request.")] = False,
    columns: Columns = None,
    rows: Rows = None,
    layout: Layout = None,
    rules: Rules = None,
    whole_output: Whole = False,
) -> None:
    """Print what was fixed and broken. Exit with 3 if that is beyond a limit, and with 1 for bad input.

    --max-broken doesn't count a question that was already undecided, so with a judge, set both limits.
    With --grounding and no other verdict, a newly flagged answer is broken.
    """
    from qa_lab.stats.gate import Gate

    if as_json and as_markdown:
        raise InputError("Expected --json or --markdown. Received: both")
    evaluate = _evaluator(data, columns, rows, layout, rules, whole_output)
    first, second = _judged([evaluate(before), evaluate(after)], judge, verdicts, grounding)
    gate = Gate(first, second, max_broken, max_drop)
    print(gate.as_json() if as_json else gate.as_markdown() if as_markdown else gate.as_text())
    raise typer.Exit(GATE_FAILED if gate.failures else 0)


@app.command()
def report(
    data: Data,
    predictions: Annotated[
        list[Path] | None, Argument(help="The first is analysed, and others compared with it. DATA may hold its own.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o")] = Path("report.html"),
    tags: Annotated[Path | None, Option(help="A tag store.")] = None,
    name: Annotated[str | None, Option(help="The first system's name, which its tags are filed under.")] = None,
    model: Annotated[str | None, Option(help="A model to run, and to show attention from.")] = None,
    columns: Columns = None,
    rows: Rows = None,
    layout: Layout = None,
    rules: Rules = None,
    whole_output: Whole = False,
    judge: Judge = False,
    verdicts: Verdicts = None,
    grounding: Grounding = False,
    no_answer: NoAnswer = None,
    threshold: Threshold = None,
) -> None:
    """Write one HTML file of findings, to read offline or send on."""
    from qa_lab.core.protocol import Explainer
    from qa_lab.core.roles import retrieves
    from qa_lab.tags.store import as_store
    from qa_lab.views.report.report import is_report

    require_writable(in_home(output), kind="a qa_lab report", may_replace=is_report)
    store, loaded = as_store(tags) if tags else None, qa.load_model(model) if model else None
    evaluate = _evaluator(data, columns, rows, layout, rules, whole_output)
    first, *others = predictions or (loaded,)
    tables = [evaluate(first, name=name, no_answer=no_answer, threshold=threshold), *map(evaluate, others)]
    if predictions and loaded and loaded.name not in [table["model"].iloc[0] for table in tables]:
        # Some options may fit only the predictions, so reuse their questions, unless those come with passages.
        on_the_same = partial(qa.evaluate, tables[0], final_answer=not whole_output)
        tables.append(evaluate(loaded) if retrieves(tables[0]) else on_the_same(loaded))
    explainer = loaded if isinstance(loaded, Explainer) else None
    notice(f"Wrote {qa.report(_judged(tables, judge, verdicts, grounding), output, tags=store, model=explainer)}")


def _told(read: Any, columns: list[str] | None, rows: str | None, layout: str | None) -> Any:
    """A function that reads files, with what the options say of them."""
    return partial(read, columns=_pairs(columns), rows=rows, layout=layout)


def _evaluator(
    data: Any, columns: list[str] | None, rows: str | None, layout: str | None, rules: str | None, whole: bool
) -> Any:
    return partial(_told(qa.evaluate, columns, rows, layout), data, rules=rules, final_answer=False if whole else None)


def _judged(tables: list[Any], judge: bool, verdicts: str | None, grounding: bool) -> list[Any]:
    from qa_lab.core.roles import own_columns

    if judge and verdicts:
        raise InputError("Expected --judge or --verdicts. Received: both")
    if sum(verdicts in own_columns(table) for table in tables) > 1:
        raise InputError(
            f"{verdicts} is a column of the data, so it can't tell systems apart. Put it in each one's file."
        )
    tables = [qa.judge(table, using=verdicts) if judge or verdicts else table for table in tables]
    return list(map(qa.grounding, tables)) if grounding else tables


def _scores_to_print(results: Any) -> dict[str, Any]:
    """One system's, from 0 to 100. A score with nothing behind it is left out."""
    from qa_lab.core import roles
    from qa_lab.stats.repeats import pass_at_k
    from qa_lab.stats.slices import at_most, question_means

    def figures(table: Any, column: str, prefix: str = "") -> dict[str, float]:
        least, most = (100 * table.get(end, table[column]).add_prefix(prefix) for end in (column, at_most(column)))
        return least.dropna().to_dict() | most[most > least].rename(at_most).to_dict()

    missing, golded = results["kind"].eq("missing"), results[roles.has_gold(results)]
    only_retrieves = roles.only_retrieves(results)
    parts = {"": golded} if len(golded) and not only_retrieves else {}
    if parts and golded["rules"].eq("2.0").any():
        parts |= {"answerable_": golded.query("answerable"), "unanswerable_": golded.query("not answerable")}
    scores: dict[str, Any] = {}
    for prefix, rows in parts.items():
        em, f1 = (100 * question_means(rows, metric)["least"].mean() if len(rows) else None for metric in ("em", "f1"))
        scores |= {f"{prefix}exact_match": em, f"{prefix}f1": f1, f"{prefix}total": len(rows)}
    scores |= {"total": len(results), "missing": int(missing.sum())}
    if len(golded) < len(results):
        scores["no_gold"] = len(results) - len(golded)
    if roles.has_grounding(results):  # counts, since their share is no rate
        scores |= {"flagged": int(roles.is_flagged(results).sum()), "unchecked": int(results["grounded"].isna().sum())}
    of_rightness = not roles.is_by_grounding(results)
    if roles.is_judged(results) and of_rightness:
        table = qa.scores(results)
        scores |= table.filter(["undecided"]).join(100 * table.filter(like="judged")).to_dict("records")[0]
    if roles.has_repeats(results):
        scores["questions"] = results["id"].nunique()
        if roles.is_scored(results).any() and of_rightness and not only_retrieves:
            by_k = pass_at_k(results)
            scores |= figures(by_k, "pass_at_k", "pass@") | figures(by_k, "all_of_k", "all_of_")
    if roles.retrieves(results):
        scores |= figures(qa.retrieval_scores(results), "score")
    return scores


def _as_text(results: Any, heading: str) -> str:
    from qa_lab.core.roles import only_retrieves
    from qa_lab.stats.printing import commonest_loss, in_words
    from qa_lab.stats.slices import at_most

    scores = _scores_to_print(results)
    lines = (
        f"{name:26}{in_words(scores, name, '{:.6f}') if isinstance(value, float) else value}"
        for name, value in scores.items()
        if name not in map(at_most, scores)
    )
    return "\n".join([heading, *lines, "" if only_retrieves(results) else commonest_loss(results)[1]]).strip()


def _is_older(copy: Path, current: Path) -> bool:
    """By edition, which a user's own changes leave alone. The first edition carried no number."""
    try:
        theirs, ours = (json.loads(path.read_bytes())["metadata"].get("qa_lab", {}) for path in (copy, current))
        return bool(theirs.get("edition", 1) < ours.get("edition", 1))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):  # it isn't a notebook
        return False


def _pairs(options: list[str] | None) -> dict[str, str]:
    for option in options or []:
        if "=" not in option:
            raise InputError(f"Expected NAME=VALUE. Received: {option!r}")
    return dict(option.split("=", 1) for option in options or [])


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a CI log's encoding may lack a question's characters
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"qa-lab: {error}")
