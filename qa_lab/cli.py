"""The command line: a headless entry to the same functions. Each command imports only what it needs."""

import io
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import qa_lab as qa
from qa_lab.core.folders import bundled, in_home, to_read
from qa_lab.core.messages import InputError, counted, notice, some_of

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
Columns = Annotated[list[str] | None, Option("--column", help="ROLE=HEADER for an unusual column, as in context=Body.")]
Rules = Annotated[str | None, Option(help="How answers are scored: 1.1, 2.0, or MLQA's for a language, as in mlqa-de.")]
Judge = Annotated[bool, Option("--judge", help="Let the built-in judge accept answers that are no exact match.")]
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
            shutil.copyfile(path, folder / path.name)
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
    init: Annotated[str | None, Option(help="A shipped name or a run folder to start from.")] = None,
) -> None:
    """Train a preset."""
    overrides = {name: _value(text) for name, text in _pairs(settings).items()}
    qa.train(preset, _load(data, columns), out=out, dev=dev and _load(dev, columns), init=init, **overrides)
    print(qa.records([out]).drop(columns="history").iloc[0].to_string())


@app.command()
def sweep(
    presets: list[str],
    data: Training,
    out: Annotated[Path, Option(help="The folder that holds the runs.")],
    dev: Dev = None,
    seeds: Annotated[list[int] | None, Option("--seed", help="Repeat for several.")] = None,
    settings: Annotated[list[str] | None, Option("--set", help="NAME=VALUES, as in dropout=0,0.15.")] = None,
) -> None:
    """Train presets × seeds × settings, and print one table as CSV."""
    overrides = {name: [_value(text) for text in texts.split(",")] for name, texts in _pairs(settings).items()}
    table = qa.sweep(presets, data, out=out, dev=dev, seeds=seeds or [0], overrides=overrides)
    print(table.drop(columns="history", errors="ignore").to_csv(lineterminator="\n"), end="")
    raise typer.Exit(int(table["error"].notna().any()))


@app.command()
def predict(
    model: Annotated[str, Argument(help="A shipped name, a run folder or hf:org/name.")],
    data: Data,
    output: Annotated[Path, Option("--output", "-o")] = Path("predictions.json"),
    decoder: Annotated[str, Option(help="span or argmax.")] = "span",
    abstain: Annotated[bool, Option("--abstain", help="Let a SQuAD 2.0 model give no answer.")] = False,
    save: Annotated[Path | None, Option(help="A JSON Lines file that keeps answers, to resume from.")] = None,
    columns: Columns = None,
    prompt: Annotated[str | None, Option(help="For a model that writes: text with {context} and {question}.")] = None,
) -> None:
    """Write a model's answers in the official format."""
    from qa_lab.formats.predictions import write_predictions

    _require_not_an_input(output, [to_read(data), save and in_home(save)])
    _require_room_for_predictions(output)
    dataset = _load(data, columns)
    results = qa.evaluate(dataset, qa.load_model(model, decoder=decoder, abstain=abstain, prompt=prompt), save=save)
    write_predictions(dict(zip(results["id"], results["prediction"], strict=True)), output)


@app.command()
def score(
    data: Data,
    predictions: Annotated[Path | None, Argument(help="Predictions or saved results, unless DATA holds them.")] = None,
    as_json: AsJson = False,
    columns: Columns = None,
    rules: Rules = None,
    judge: Judge = False,
    no_answer: NoAnswer = None,
    threshold: Threshold = None,
) -> None:
    """Print exact match and F1, as the official scripts compute them."""
    results = qa.evaluate(_load(data, columns, rules), predictions, no_answer=no_answer, threshold=threshold)
    scores = _scores_to_print(qa.judge(results) if judge else results)
    lines = (f"{name:26}{f'{value:.6f}' if isinstance(value, float) else value}" for name, value in scores.items())
    print(json.dumps(scores) if as_json else "\n".join(lines))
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
    as_json: AsJson = False,
    as_markdown: Annotated[bool, Option("--markdown", help="Print Markdown, as for a pull request.")] = False,
    columns: Columns = None,
    rules: Rules = None,
) -> None:
    """Print what was fixed and broken. Exit with 3 if that is beyond a limit, and with 1 for bad input."""
    from qa_lab.stats.gate import Gate

    if as_json and as_markdown:
        raise InputError("Expected --json or --markdown. Received: both")
    dataset = _load(data, columns, rules)
    tables = _named_apart([qa.evaluate(dataset, path) for path in (before, after)], [before, after])
    first, second = map(qa.judge, tables) if judge else tables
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
    model: Annotated[str | None, Option(help="A model to run, and to show attention from.")] = None,
    columns: Columns = None,
    rules: Rules = None,
    judge: Judge = False,
    no_answer: NoAnswer = None,
    threshold: Threshold = None,
) -> None:
    """Write one HTML file of findings, to read offline or send on."""
    from qa_lab.core.protocol import Explainer

    paths, store = predictions or [], _tag_store(tags) if tags else None
    _require_not_an_input(output, [to_read(data), *map(to_read, paths), store])
    dataset, loaded = _load(data, columns, rules), qa.load_model(model) if model else None
    tables = [qa.evaluate(dataset, paths[0] if paths else loaded, no_answer=no_answer, threshold=threshold)]
    tables += [qa.evaluate(dataset, path) for path in paths[1:]]
    if loaded and loaded.name not in [table["model"].iloc[0] for table in tables]:
        tables.append(qa.evaluate(dataset, loaded))
    if len(paths) > 1:
        keep = 1 if store else 0  # tags are filed under the first system's name
        tables[keep : len(paths)] = _named_apart(tables[: len(paths)], paths)[keep:]
    tables = list(map(qa.judge, tables)) if judge else tables
    explainer = loaded if isinstance(loaded, Explainer) else None
    written = qa.report(tables, output.absolute(), tags=qa.TagStore(store) if store else None, model=explainer)
    notice(f"Wrote {written}")


def _load(data: str, columns: list[str] | None, rules: str | None = None) -> Any:
    from qa_lab.results.storage import is_saved_results

    source = qa.load_results(data) if is_saved_results(to_read(data)) else data
    return qa.load_dataset(source, columns=_pairs(columns), rules=rules)


def _scores_to_print(results: Any) -> dict[str, Any]:
    from qa_lab.core.roles import is_judged, retrieves

    parts = {"": results}
    if results["rules"].eq("2.0").any():
        parts |= {"answerable_": results.query("answerable"), "unanswerable_": results.query("not answerable")}
    scores: dict[str, Any] = {}
    for prefix, rows in parts.items():
        em, f1 = (100 * rows[metric].mean() if len(rows) else None for metric in ("em", "f1"))
        scores |= {f"{prefix}exact_match": em, f"{prefix}f1": f1, f"{prefix}total": len(rows)}
    scores["missing"] = int(results["kind"].eq("missing").sum())
    if is_judged(results):
        scores |= (100 * qa.scores(results).iloc[0].filter(like="judged")).to_dict()
    if retrieves(results):
        scores |= (100 * qa.retrieval_scores(results)["score"].dropna()).to_dict()
    return scores


def _named_apart(tables: list[Any], paths: list[Path]) -> list[Any]:
    """Systems that would share a name, as old/answers.json and new/answers.json do, go by their paths."""
    names = [table["model"].iloc[0] for table in tables]
    return [
        table.assign(model=str(path)) if names.count(name) > 1 else table
        for table, name, path in zip(tables, names, paths, strict=True)
    ]


def _tag_store(name: Path) -> Path:
    for path in (in_home(name), name.absolute()):
        if path.is_file():
            return path
    raise InputError(f"There is no tag store at {in_home(name)}")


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


def _require_not_an_input(output: Path, inputs: list[Path | None]) -> None:
    if any(path and path.resolve() == output.resolve() for path in inputs):
        raise InputError(f"{output} is also an input. Choose another output, so that it isn't overwritten.")


def _require_room_for_predictions(output: Path) -> None:
    """The writer would refuse too, but only after the model had run."""
    from qa_lab.formats.predictions import holds_only_answers

    with suppress(ValueError):
        if not (output.exists() and output.stat().st_size) or (output.is_file() and holds_only_answers(output)):
            return
    raise InputError(
        f"{output} exists and is not an {{id: answer}} file, so it was left as it is. Choose another name."
    )


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a CI log's encoding may lack a question's characters
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"qa-lab: {error}")
