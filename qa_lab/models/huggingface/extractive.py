"""Hugging Face models that point at a span."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Array, Example
from qa_lab.models.huggingface.pretrained import Pretrained, first_line
from qa_lab.models.identity import digest
from qa_lab.models.windows import Choice, Logits, Pieces, WindowReader, locate_pieces

WINDOW_PIECES, SMALLEST_WINDOW = 384, 16
SPARSE_ATTENTION = ("longformer", "led", "reformer")  # their weights are over a band, not over every position


class ExtractiveModel(WindowReader):
    def __init__(self, pretrained: Pretrained, *, abstain: bool = False) -> None:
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
        try:
            list(self.predict([Example("trial", "Ada wrote it in the spring.", "Who?")]))
        except Exception as error:  # some families want more than text, such as a page's layout
            raise InputError(f"{label} can't be run on a question and a passage alone ({first_line(error)})") from error

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.num_parameters():,} parameters>"

    @property
    def identity(self) -> str:
        return digest((), self.pretrained.digest, self.abstain, self.window_pieces)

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

    def logits(self, windows: Sequence[Pieces]) -> Iterator[Logits]:
        outputs = self.network(**self._tensors(windows))
        return zip(_array(outputs.start_logits), _array(outputs.end_logits), strict=True)

    def look_inside(self, choice: Choice) -> tuple[Logits, Sequence[Array], Array]:
        window, config = choice.window, self.network.config
        refusal = f"{self.name} can answer, but the attention of a {config.model_type} model can't be shown"
        if config.is_encoder_decoder or config.model_type in SPARSE_ATTENTION:
            raise InputError(f"{refusal}: it has no single map from each piece to every other")
        inputs = self._tensors([window])
        try:
            with torch.enable_grad():
                words = self.network.get_input_embeddings()(inputs.pop("input_ids")).requires_grad_()
                outputs = self.network(inputs_embeds=words, output_attentions=True, **inputs)
                start, end = outputs.start_logits[0], outputs.end_logits[0]
                chosen = start[window.passage].log_softmax(0)[choice.first]
                (gradient,) = torch.autograd.grad(chosen + end[window.passage].log_softmax(0)[choice.last], words)
            layers = [_array(heads[0]) for heads in outputs.attentions]
        except Exception as error:  # each family that lacks one of these fails in its own way
            raise InputError(f"{refusal} ({first_line(error)})") from error
        if not layers or any(heads.shape[1:] != (len(window.offsets),) * 2 for heads in layers):
            raise InputError(f"{refusal}: it has no single map from each piece to every other")
        return (_array(start), _array(end)), layers, np.linalg.norm(_array(gradient[0]), axis=-1)

    def _tensors(self, windows: Sequence[Pieces]) -> dict[str, Any]:
        return {
            name: self.pretrained.padded(
                [window.inputs[name].tolist() for window in windows], "right", filler=None if name == "input_ids" else 0
            )
            for name in windows[0].inputs
        }


def _array(tensor: Any) -> Array:
    return tensor.detach().float().cpu().numpy()
