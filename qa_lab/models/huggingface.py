"""Models from the Hugging Face hub or a saved folder, through the optional torch extra.

One that would load and then answer at random is refused. Those that write their answer are in generative.py.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.models.auto import modeling_auto

from qa_lab.core.folders import to_read
from qa_lab.core.messages import InputError, some_of
from qa_lab.core.protocol import Array, Example
from qa_lab.models.checkpoint import digest
from qa_lab.models.spans import Choice, Logits, Pieces, WindowReader, locate_pieces

FEWEST_PIECES = 10  # with its files missing, transformers makes up a tokenizer of little but special tokens
WINDOW_PIECES, SMALLEST_WINDOW = 384, 16
WINDOWS_A_BATCH = 8
SPARSE_ATTENTION = ("longformer", "led", "reformer")  # their weights are over a band, not over every position


class Pretrained:
    """What `hf:source` names. The weights are loaded apart, once the configuration has said what kind they are."""

    def __init__(self, source: str) -> None:
        self.label, folder = f"hf:{source}", to_read(source)
        if folder.is_dir():
            self.source, self.name = str(folder), _folder_name(folder.resolve())
        elif source.startswith(("~", ".")) or Path(source).is_absolute():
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
        # Models that also read images, and older T5s, have class names that are in neither list.
        return self.architecture in writers or self.architecture.endswith(("ConditionalGeneration", "LMHeadModel"))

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
        known = getattr(self.config.get_text_config(), "vocab_size", None)
        if known and self.tokenizer.vocab_size > known:
            raise InputError(
                f"{self.label} has another model's tokenizer: expected at most {known:,} pieces. "
                f"Received: {self.tokenizer.vocab_size:,}"
            )

    def longest_input(self) -> int:
        """The most pieces that the model reads at once. A tokenizer that doesn't know says 1e30."""
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", None) or -1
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
            with refusing(f"{self.label} could not be loaded"), _no_progress_bars():
                return auto_class.from_pretrained(self.source, trust_remote_code=False, **options)
        except InputError as error:
            if not transformers.utils.find_adapter_config_file(self.source, local_files_only=True):
                raise
            raise InputError(
                f"{self.label} holds an adapter, such as LoRA, and not a whole model. Merge it into its base model "
                "with peft's merge_and_unload(), and save that, with its tokenizer, to a new folder."
            ) from error


@contextmanager
def refusing(message: str) -> Iterator[None]:
    """Each family of models, each file format and the hub's client fails with errors of its own."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
        raise InputError(f"{message} ({cause})") from error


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


class ExtractiveModel(WindowReader):
    def __init__(self, pretrained: Pretrained, *, abstain: bool | None = None) -> None:
        label = pretrained.label
        if "Classification" in pretrained.architecture:  # its head can have the same name and shape as a span head
            raise InputError(f"{label} was not trained for question answering: it is a {pretrained.architecture}")
        pretrained.load_weights(transformers.AutoModelForQuestionAnswering, attn_implementation="eager")
        self.pretrained, self.name, self.abstain = pretrained, pretrained.name, abstain
        self.network, self.tokenizer = pretrained.network, pretrained.tokenizer
        self.window_pieces = min(WINDOW_PIECES, pretrained.longest_input())
        if not self.tokenizer.is_fast:
            raise InputError(f"{label} has a Python-only tokenizer, which can't say where in the passage a piece is")
        if self.window_pieces < SMALLEST_WINDOW:
            raise InputError(f"{label} reads {self.window_pieces} pieces at once, too few for a question and a passage")
        with refusing(f"{label} can't be run on a question and a passage alone"):  # some want a page's layout too
            list(self.predict([Example("trial", "Ada wrote it in the spring.", "Who?")]))

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.num_parameters():,} parameters>"

    @property
    def identity(self) -> str:
        return digest((), self.pretrained.digest, bool(self.abstain), self.window_pieces)

    def encode(self, example: Example) -> Pieces:
        """Lay the pair out as transformers' own training script does, since the model learned it that way."""
        passage_first = self.tokenizer.padding_side == "left"
        pair = (example.context, example.question) if passage_first else (example.question, example.context)
        encoded = self.tokenizer(*pair, return_offsets_mapping=True, return_attention_mask=True, verbose=False)
        texts, offsets = encoded.sequence_ids(), encoded.pop("offset_mapping")
        added = {piece: at for at, piece in reversed(list(enumerate(encoded["input_ids"]))) if texts[at] is None}
        no_answer = added.get(self.tokenizer.cls_token_id, added.get(self.tokenizer.bos_token_id, 0))
        pieces = locate_pieces(example, dict(encoded), texts, offsets, passage_first=passage_first)
        return pieces._replace(no_answer=no_answer)

    def logits(self, windows: Iterable[Pieces]) -> Iterator[Logits]:
        waiting = iter(windows)
        while batch := list(islice(waiting, WINDOWS_A_BATCH)):
            outputs = self.network(**self._tensors(batch))
            yield from zip(as_array(outputs.start_logits), as_array(outputs.end_logits), strict=True)

    def look_inside(self, choice: Choice) -> tuple[Sequence[Array], Array]:
        window, config = choice.window, self.network.config
        refusal = f"{self.name} can answer, but the attention of a {config.model_type} model can't be shown"
        no_single_map = InputError(f"{refusal}: it has no single map from each piece to every other")
        if config.is_encoder_decoder or config.model_type in SPARSE_ATTENTION:
            raise no_single_map
        inputs = self._tensors([window])
        with refusing(refusal), torch.enable_grad():
            words = self.network.get_input_embeddings()(inputs.pop("input_ids")).requires_grad_()
            outputs = self.network(inputs_embeds=words, output_attentions=True, **inputs)
            start, end = (each[0, window.passage].log_softmax(0) for each in (outputs.start_logits, outputs.end_logits))
            (gradient,) = torch.autograd.grad(start[choice.first] + end[choice.last], words)
            layers = [as_array(heads[0]) for heads in outputs.attentions]
        if not layers or any(heads.shape[1:] != (len(window.offsets),) * 2 for heads in layers):
            raise no_single_map
        return layers, np.linalg.norm(as_array(gradient[0]), axis=-1)

    def _tensors(self, windows: Sequence[Pieces]) -> dict[str, Any]:
        return {
            name: self.pretrained.padded(
                [window.inputs[name].tolist() for window in windows], "right", filler=None if name == "input_ids" else 0
            )
            for name in windows[0].inputs
        }


def as_array(tensor: Any) -> Array:
    return tensor.detach().float().cpu().numpy()
