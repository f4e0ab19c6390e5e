"""Find a model by its name. Each framework is imported only if the model needs it."""

import os
from typing import Any

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError
from qa_lab.models.checkpoint import RECORD, shipped_models


def load_model(name: PathLike, *, decoder: str = "span", abstain: bool = False) -> Any:
    """Load a shipped model, a run folder, or `hf:org/name`.

    `decoder` is `span` or `argmax`, for qa_lab's own models. `abstain` lets a Hugging Face model
    that was trained on SQuAD 2.0 give the empty answer.
    """
    if isinstance(name, str) and name.startswith("hf:"):
        if decoder != "span":
            raise InputError(f"Expected decoder to be span for a Hugging Face model. Received: {decoder!r}")
        try:
            from qa_lab.models.huggingface import HuggingFaceModel
        except ModuleNotFoundError as error:
            raise InputError(
                f'{name} needs the torch extra ({error.name} is missing). In qa_lab\'s folder: pip install ".[torch]"'
            ) from error
        return HuggingFaceModel(name.removeprefix("hf:"), abstain=abstain)
    if abstain:
        raise InputError("Only Hugging Face models can abstain: qa_lab's own always point at a span")
    shipped = shipped_models()
    folder = shipped[name] if isinstance(name, str) and name in shipped else in_home(name)
    if not folder.is_dir():
        folder = in_home(os.path.abspath(name))
    if not (folder / RECORD).is_file():
        raise InputError(
            f"Expected a run folder, hf:org/name, or one of {', '.join(shipped)}. Received: {os.fspath(name)!r}"
        )
    from qa_lab.models.predictor import Predictor

    return Predictor.load(folder, decoder)
