"""Load a pretrained network and its tokenizer, refusing what would load and then answer at random."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from qa_lab.core.folders import to_read
from qa_lab.core.messages import InputError, some_of
from qa_lab.models.identity import digest

FEWEST_PIECES = 10  # with its files missing, transformers makes up a tokenizer of little but special tokens


class Pretrained:
    """What `hf:source` names. The weights are loaded apart, once the configuration has said what kind they are."""

    def __init__(self, source: str) -> None:
        self.label, folder = f"hf:{source}", to_read(source)
        if folder.is_dir():
            self.source, self.name = str(folder), _folder_name(folder.resolve())
        elif source.startswith(("~", ".")) or folder.is_absolute():
            raise InputError(f"{self.label} could not be loaded: there is no folder {folder}")
        else:
            self.source, self.name = source, source.rstrip("/").rsplit("/", 1)[-1]
        self.config = self._load(transformers.AutoConfig)
        self.architecture = (self.config.architectures or [""])[0]

    def writes_answers(self) -> bool:
        writers = (
            *modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES.values(),
            *modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values(),
        )
        return self.architecture in writers

    def load_weights(self, auto_class: Any, **options: Any) -> None:
        device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
        self.network, loading = self._load(auto_class, dtype=dtype, output_loading_info=True, **options)
        if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
            raise InputError(
                f"{self.label} was not trained for question answering, so its answers would be random: "
                f"it has no weights for {some_of(missing, 3)}"
            )
        self.network.to(device).eval().requires_grad_(False)
        self.tokenizer = self._load(transformers.AutoTokenizer)
        if len(self.tokenizer.get_vocab().keys() - self.tokenizer.get_added_vocab().keys()) < FEWEST_PIECES:
            raise InputError(f"{self.label} has no tokenizer files. Save them there, with tokenizer.save_pretrained.")
        known = getattr(self.config, "vocab_size", None)
        if known and self.tokenizer.vocab_size > known:
            raise InputError(
                f"{self.label} has another model's tokenizer: expected at most {known:,} pieces. "
                f"Received: {self.tokenizer.vocab_size:,}"
            )

    def longest_input(self) -> int:
        """The most pieces that the model reads at once. A tokenizer that doesn't know says 1e30."""
        positions = getattr(self.config, "max_position_embeddings", None) or -1
        embeddings = getattr(self.network.base_model, "embeddings", None)
        unused = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        if unused is not None:  # RoBERTa and its kin count positions from after the padding index
            positions -= unused + 1
        return min(self.tokenizer.model_max_length, positions) if positions > 0 else self.tokenizer.model_max_length

    def padded(self, rows: list[list[int]], side: str, *, filler: int | None = None) -> Any:
        """Padding is masked, so any piece will do for a tokenizer that has none for it."""
        filler = (self.tokenizer.pad_token_id or 0) if filler is None else filler
        tensors = [torch.tensor(row) for row in rows]
        batch = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler, padding_side=side)
        return batch.to(self.network.device)

    @cached_property
    def digest(self) -> str:
        weights = (weight.detach().cpu().reshape(-1).view(torch.uint8).numpy() for weight in self.network.parameters())
        return digest(weights, sorted(self.tokenizer.get_vocab().items()))

    def _load(self, auto_class: Any, **options: Any) -> Any:
        try:
            with _no_progress_bars():
                return auto_class.from_pretrained(self.source, trust_remote_code=False, **options)
        except Exception as error:  # each file format, and the hub's client, has errors of its own
            raise InputError(f"{self.label} could not be loaded ({first_line(error)})") from error


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]


def _folder_name(folder: Path) -> str:
    """Every run of transformers' Trainer has a `checkpoint-500`, so such a name takes its run's too."""
    return f"{folder.parent.name}-{folder.name}" if re.fullmatch(r"checkpoint-\d+", folder.name) else folder.name


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    shown = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            transformers.logging.enable_progress_bar()
