"""The command line: a headless entry to the same functions. Each command imports only what it needs."""

import json
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import qa_lab as qa
from qa_lab.core.folders import bundled, in_home
from qa_lab.core.messages import InputError, notice

app = typer.Typer(
    help="Find out why a question-answering model fails.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

DATA_HELP = "A file, or starter, squad/dev, squad/train or squad2/dev."
Data = Annotated[str, Argument(help=DATA_HELP)]
Training = Annotated[str, Option("--train", help=DATA_HELP)]
Dev = Annotated[str | None, Option(help="Data to score once, at the end.")]
Columns = Annotated[list[str] | None, Option("--column", help="ROLE=HEADER for an unusual column, as in context=Body.")]


@app.command()
def new(folder: Path) -> None:
    """Copy the notebooks into a working folder. Notebooks that are already there are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [path for path in sorted(bundled("notebooks").glob("*.ipynb")) if not (folder / path.name).exists()]
    for path in missing:
        shutil.copyfile(path, folder / path.name)
    notice(f"Copied {len(missing)} notebooks to {folder}. Open them with: jupyter lab {folder.absolute()}")


@app.command()
def train(
    preset: str,
    data: Training,
    out: Annotated[Path, Option(help="The run folder. An unfinished run there is resumed.")],
    dev: Dev = None,
    settings: Annotated[list[str] | None, Option("--set", help="NAME=VALUE, as in epochs=3.")] = None,
    columns: Columns = None,
) -> None:
    """Train a preset."""
    overrides = {name: _value(text) for name, text in _pairs(settings).items()}
    qa.train(preset, _load(data, columns), out=out, dev=dev and _load(dev, columns), **overrides)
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
) -> None:
    """Write a model's answers in the official format."""
    from qa_lab.formats.predictions import write_predictions

    _require_not_an_input(output, [data])
    results = qa.evaluate(_load(data, columns), qa.load_model(model, decoder=decoder, abstain=abstain), save=save)
    write_predictions(dict(zip(results["id"], results["prediction"], strict=True)), output)


@app.command()
def score(
    data: Data,
    predictions: Path,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    columns: Columns = None,
) -> None:
    """Print exact match and F1, as the official scripts compute them."""
    results = qa.evaluate(_load(data, columns), predictions)
    groups = {"": results}
    if results["rules"].eq("2.0").any():
        groups |= {"answerable_": results.query("answerable"), "unanswerable_": results.query("not answerable")}
    scores: dict[str, Any] = {}
    for prefix, rows in groups.items():
        em, f1 = (100 * rows[metric].mean() if len(rows) else None for metric in ("em", "f1"))
        scores |= {f"{prefix}exact_match": em, f"{prefix}f1": f1, f"{prefix}total": len(rows)}
    scores["missing"] = int(results["kind"].eq("missing").sum())
    lines = (f"{name:26}{f'{value:.6f}' if isinstance(value, float) else value}" for name, value in scores.items())
    print(json.dumps(scores) if as_json else "\n".join(lines))


@app.command()
def report(
    data: Data,
    predictions: Annotated[
        list[Path] | None, Argument(help="The first is analysed; others are compared with it.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o")] = Path("report.html"),
    tags: Annotated[Path | None, Option(help="A tag store.")] = None,
    model: Annotated[str | None, Option(help="A model to run, and to show attention from.")] = None,
    columns: Columns = None,
) -> None:
    """Write one HTML file of findings, to read offline or send on."""
    if not predictions and model is None:
        raise InputError("Expected a predictions file, or --model")
    if tags is not None and not in_home(tags).is_file():
        raise InputError(f"There is no tag store at {in_home(tags)}")
    _require_not_an_input(output, [data, *(predictions or []), *([in_home(tags)] if tags else [])])
    dataset = _load(data, columns)
    tables = [qa.evaluate(dataset, path) for path in predictions or []]
    loaded = model and qa.load_model(model)
    if loaded and loaded.name not in [table["model"].iloc[0] for table in tables]:
        tables.append(qa.evaluate(dataset, loaded))
    notice(f"Wrote {qa.report(tables, output.absolute(), tags=tags and qa.TagStore(tags), model=loaded)}")


def _load(data: str, columns: list[str] | None) -> Any:
    return qa.load_dataset(data, columns=_pairs(columns))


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


def _require_not_an_input(output: Path, inputs: list[Any]) -> None:
    if any(Path(path).resolve() == output.resolve() for path in inputs):
        raise InputError(f"{output} is also an input. Choose another output, so that it isn't overwritten.")


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"qa-lab: {error}")
