"""Find a system by its name. Each framework is imported only if the model needs it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, bundled, in_home, to_read
from qa_lab.core.messages import InputError, notice
from qa_lab.core.protocol import Model
from qa_lab.models.checkpoint import RECORD, shipped_models


def load_system(setting: Any, **options: Any) -> Any:
    """Whatever a settings cell may name, ready for `qa.evaluate`.

    A shipped name, a run folder or `hf:org/name` gives a model, loaded with the options of `load_model`.
    A file of predictions or saved results gives its Path, and so does `starter/<name>`, for answers that come with
    qa_lab. A function, a model, predictions in memory and None (the data holds its own) are given back as they are.
    """
    if isinstance(setting, str | os.PathLike):
        if _is_hugging_face(setting) or _model_folder(setting):
            return load_model(setting, **options)
        system = _starter_answers().get(str(setting)) or to_read(setting)
        usable = system.is_file()
    else:
        system = setting
        usable = setting is None or callable(setting) or isinstance(setting, Model | Mapping | list | pd.DataFrame)
    if not usable:
        raise InputError(
            "Expected a function, a model, a file of predictions or saved results, a run folder, hf:org/name, "
            f"or one of {', '.join([*shipped_models(), *_starter_answers()])}. Received: {setting!r}"
        )
    _refuse_unused(options, "a model that is loaded by name")
    return system


def load_model(
    name: PathLike,
    *,
    decoder: str = "span",
    abstain: bool = False,
    prompt: str | None = None,
    max_new_tokens: int | None = None,
) -> Any:
    """Load a shipped model, a run folder, or `hf:` and a name on the Hugging Face hub or a folder.

    `decoder` is `span` or `argmax`, for qa_lab's own models. `abstain` lets a transformer that was trained on
    unanswerable questions give the empty answer. A model that writes its answer takes `max_new_tokens`, by default
    64, and a `prompt`, in which `{context}` and `{question}` stand for the passage and the question.
    """
    writing = {"prompt": prompt, "max_new_tokens": max_new_tokens}
    if _is_hugging_face(name):
        if decoder != "span":
            raise InputError(f"Expected decoder to be span for a Hugging Face model. Received: {decoder!r}")
        return _load_hugging_face(str(name), abstain, writing)
    folder = _model_folder(name) if isinstance(name, str | os.PathLike) else None
    if folder is None:
        raise InputError(
            f"Expected a run folder, hf:org/name, or one of {', '.join(shipped_models())}. Received: {str(name)!r}"
        )
    if name in shipped_models() and (namesake := run_folder(name)):
        notice(f"Loading the shipped {name}. For your own run of that name, pass {str(namesake)!r}.")
    _refuse_unused(writing, "a Hugging Face model that writes its answer")
    from qa_lab.models.assembling import load_run

    return load_run(folder, decoder=decoder, abstain=abstain)


def run_folder(name: PathLike) -> Path | None:
    """Where `train(out=name)` writes, or else the run of that name in the working folder."""
    places = (in_home(name), Path(name).expanduser().absolute())
    return next((folder for folder in places if os.path.isfile(folder / RECORD)), None)


def _model_folder(name: PathLike) -> Path | None:
    return (shipped_models().get(name) if isinstance(name, str) else None) or run_folder(name)


def _is_hugging_face(name: object) -> bool:
    return isinstance(name, str) and name.startswith("hf:")


def _load_hugging_face(name: str, abstain: bool, writing: dict[str, Any]) -> Model:
    try:
        from qa_lab.models.huggingface.extractive import ExtractiveModel
        from qa_lab.models.huggingface.generative import GenerativeModel
        from qa_lab.models.huggingface.pretrained import Pretrained
    except ModuleNotFoundError as error:
        raise InputError(
            f'{name} needs the torch extra ({error.name} is missing). In qa_lab\'s folder: pip install ".[torch]"'
        ) from error
    pretrained = Pretrained(name.removeprefix("hf:"))
    if not pretrained.writes_answers():
        _refuse_unused(writing, f"a model that writes its answer, which {name} doesn't")
        return ExtractiveModel(pretrained, abstain=abstain)
    if abstain:
        raise InputError(f"{name} writes its answer, so it can't take abstain=True. Ask for a refusal in its prompt.")
    return GenerativeModel(pretrained, **writing)


def _starter_answers() -> dict[str, Path]:
    files = sorted(bundled("data").glob("answers/*"))
    return {f"starter/{path.stem}": path for path in files if path.suffix in (".json", ".jsonl")}


def _refuse_unused(options: Mapping[str, Any], meant_for: str) -> None:
    if given := [f"{name}=" for name, value in options.items() if value is not None]:
        raise InputError(f"{' and '.join(given)} can be given only for {meant_for}")
