"""Find a system by its name. Each framework is imported only if the model needs it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from qa_lab.core.chat import is_chat
from qa_lab.core.folders import PathLike, bundled, to_read
from qa_lab.core.messages import InputError, notice
from qa_lab.core.protocol import Array, Model
from qa_lab.models import checkpoint
from qa_lab.models.checkpoint import RECORD, SEEN, WEIGHTS, TrainedModel, shipped_models
from qa_lab.models.prompts import ServedModel
from qa_lab.models.settings import Settings


def load_system(setting: Any, **options: Any) -> Any:
    """Whatever a settings cell may name, ready for `qa.evaluate`.

    A shipped name, a run folder, `hf:org/name` or `openai:NAME` gives a model, with the options of `load_model`.
    A file of predictions or saved results gives its Path, and so does `starter/<name>`, for answers that come with
    qa_lab. A function, a model, predictions in memory and None (the data holds its own) are given back as they are.
    """
    if _is_hugging_face(setting) or is_chat(setting):
        return load_model(setting, **options)
    if isinstance(setting, str | os.PathLike):
        system = shipped_or_own(setting, shipped_models() | _starter_answers())
        if os.path.isfile(system / RECORD):
            return load_model(system, **options)
        usable = os.path.isfile(system)
    else:
        system = setting
        usable = setting is None or callable(setting) or isinstance(setting, Model | Mapping | list | pd.DataFrame)
    if not usable:
        absent = f"There is no file or folder {setting}. " if isinstance(system, Path) and not system.exists() else ""
        raise InputError(
            f"{absent}Expected a function, a model, a file of predictions or saved results, a run folder, hf:org/name, "
            f"openai:NAME, or one of {', '.join([*shipped_models(), *_starter_answers()])}. Received: {setting!r}"
        )
    _refuse_unused(options, "a model that is loaded by name")
    return system


def load_model(
    name: PathLike,
    *,
    decoder: str = "span",
    abstain: bool | None = None,
    prompt: str | None = None,
    max_new_tokens: int | None = None,
) -> Any:
    """Load a shipped model, a run folder, `hf:` and a hub name or a folder, or `openai:` and a served model's name.

    `decoder` is `span` or `argmax`, for qa_lab's own models. `abstain` says whether a transformer that points at spans
    may give the empty answer, when its no-answer score is over a half: by default, it may on data that has unanswerable
    questions. A model that writes its answer takes `max_new_tokens`, by default 64 for `hf:`, and a `prompt`, in which
    `{context}` and `{question}` stand for the passage and the question.

    A model's `identity` changes with its weights and options, so `save=` never reuses another's answers. A shipped name
    always means the shipped model, so load your own run of that name as `./reader`. Loading one of qa_lab's own models
    runs Keras on TensorFlow in this process, whatever KERAS_BACKEND says. An `hf:` model uses a CUDA GPU if it has one.
    """
    writing = {"prompt": prompt, "max_new_tokens": max_new_tokens}
    if _is_hugging_face(name) or is_chat(name):
        if decoder != "span":
            raise InputError(f"Expected decoder to be span for {name}. Received: {decoder!r}")
        if not is_chat(name):
            return _load_hugging_face(str(name), abstain, writing)
        _refuse_abstain(str(name), abstain)
        return ServedModel(str(name), prompt, max_new_tokens)
    folder = shipped_or_own(name, shipped_models()) if isinstance(name, str | os.PathLike) else None
    if folder is None or not os.path.isfile(folder / RECORD):
        raise InputError(
            f"Expected a run folder, hf:org/name, openai:NAME, or one of {', '.join(shipped_models())}. "
            f"Received: {str(name)!r}"
        )
    _refuse_unused(writing, "a model that writes its answer")
    return load_run(folder, decoder=decoder, abstain=abstain)


def shipped_or_own(name: PathLike, shipped: Mapping[str, Path]) -> Path:
    """A name that comes with qa_lab means the same everywhere, as notebooks and tags rely on it. Others are paths."""
    if not (isinstance(name, str) and name in shipped):
        return to_read(name)
    if (own := to_read(name)) != shipped[name] and checkpoint.runs_in(own):
        notice(f"Loading the shipped {name}. For your own folder of that name, pass {str(own)!r}.")
    return shipped[name]


def assemble(
    name: str, settings: Settings, projection: Array | None, *, decoder: str = "span", abstain: bool | None = None
) -> TrainedModel:
    """One of qa_lab's own models, at its starting weights."""
    from qa_lab.models.blocks import network_for
    from qa_lab.models.predictor import Predictor
    from qa_lab.models.transformer import TransformerReader
    from qa_lab.models.vectors import load_vectors, source_name

    if settings.encoder == "transformer":
        return TransformerReader(name, network_for(settings), decoder, abstain=abstain)
    if abstain:
        raise InputError(f"Only a transformer can abstain: {name} always points at a span")
    source = source_name(settings.vectors)
    vectors = load_vectors(source, settings.dimensions, projection)
    network = network_for(replace(settings, vectors=source, dimensions=vectors.dimensions))
    return Predictor(name, network, vectors, decoder)


def load_run(folder: Path, *, decoder: str = "span", abstain: bool | None = None) -> TrainedModel:
    record = checkpoint.read_record(folder)
    if not (folder / WEIGHTS).exists():
        raise InputError(f"{folder} has no weights yet: its first epoch didn't finish. Train again to resume it.")
    arrays, _ = checkpoint.read_arrays(folder / WEIGHTS)
    # The first shipped checkpoints have no hashes of their questions, so those are kept apart, under the data's.
    data = record.get("data", {})
    hashes = bundled("data") / "trained_on" / f"{data.get('sha256', '')[:16]}-{data.get('held_out')}.safetensors"
    if SEEN not in arrays and hashes.exists():
        arrays |= checkpoint.read_arrays(hashes)[0]
    try:
        settings = Settings(**record["settings"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / RECORD} has no usable settings ({error})") from error
    model = assemble(folder.resolve().name, settings, arrays.get("projection"), decoder=decoder, abstain=abstain)
    if model.vectors.digest != record.get("vectors_sha256"):
        raise InputError(f"{folder} was trained on other word vectors than those now in {settings.vectors}")
    model.record = record
    model.set_weights(arrays, folder)
    return model


def _is_hugging_face(name: object) -> bool:
    return isinstance(name, str) and name.startswith("hf:")


def _load_hugging_face(name: str, abstain: bool | None, writing: dict[str, Any]) -> Model:
    try:
        from qa_lab.models.generative import GenerativeModel
        from qa_lab.models.huggingface import ExtractiveModel, Pretrained
    except ModuleNotFoundError as error:
        raise InputError(
            f'{name} needs the torch extra ({error.name} is missing). In qa_lab\'s folder: pip install ".[torch]"'
        ) from error
    pretrained = Pretrained(name.removeprefix("hf:"))
    if not pretrained.writes_answers():
        _refuse_unused(writing, f"a model that writes its answer, which {name} doesn't")
        return ExtractiveModel(pretrained, abstain=abstain)
    _refuse_abstain(name, abstain)
    return GenerativeModel(pretrained, **writing)


def _refuse_abstain(name: str, abstain: bool | None) -> None:
    if abstain:
        raise InputError(f"{name} writes its answer, so it can't take abstain=True. Ask for a refusal in its prompt.")


def _starter_answers() -> dict[str, Path]:
    files = sorted(bundled("data").glob("answers/*"))
    return {f"starter/{path.stem}": path for path in files if path.suffix in (".json", ".jsonl")}


def _refuse_unused(options: Mapping[str, Any], meant_for: str) -> None:
    if given := [f"{name}=" for name, value in options.items() if value is not None]:
        raise InputError(f"{' and '.join(given)} can be given only for {meant_for}")
