"""Extractive models from the Hugging Face hub, through the optional torch extra."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from scipy.special import expit, log_softmax, softmax

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Answer, Array, AttentionMap, Example, Explanation, Span
from qa_lab.models.decoding import RUNNERS_UP, best_spans
from qa_lab.models.huggingface.pretrained import Pretrained

WINDOW_TOKENS = 384
MAX_ANSWER_PIECES = 30
EXAMPLES_A_BATCH = 8


class Window(NamedTuple):
    """The question with as much of the passage as fits."""

    inputs: dict[str, list[int]]
    question: Array  # positions in the inputs
    passage: Array
    offsets: Array  # [positions, 2]


class ExtractiveModel:
    def __init__(self, pretrained: Pretrained, *, abstain: bool = False) -> None:
        pretrained.load_weights(transformers.AutoModelForQuestionAnswering, attn_implementation="eager")
        self.name, self.abstain = pretrained.name, abstain
        self.network, self.tokenizer = pretrained.network, pretrained.tokenizer
        self.window_tokens = min(WINDOW_TOKENS, pretrained.longest_input())

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.num_parameters():,} parameters>"

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        by_length = sorted(examples, key=lambda example: len(example.context))
        for first in range(0, len(by_length), EXAMPLES_A_BATCH):
            batch = by_length[first : first + EXAMPLES_A_BATCH]
            windows = [self._windows(example) for example in batch]
            logits = self._logits([window for own in windows for window in own])
            for example, own in zip(batch, windows, strict=True):
                yield self._decode(example, own, [next(logits) for _ in own])[0]

    def explain(self, example: Example) -> Explanation:
        """Explain the window that the answer came from."""
        windows = self._windows(example)
        answer, window, chosen = self._decode(example, windows, list(self._logits(windows)))
        inputs = self._tensors([window])
        words = self.network.get_input_embeddings()(inputs.pop("input_ids")).requires_grad_()
        outputs = self.network(inputs_embeds=words, output_attentions=True, **inputs)
        start, end = (logits[0, window.passage].log_softmax(0) for logits in (outputs.start_logits, outputs.end_logits))
        (gradient,) = torch.autograd.grad(start[chosen[0]] + end[chosen[1]], words)
        saliency = _array(gradient[0].norm(dim=-1))
        maps = []
        for layer, heads in enumerate(outputs.attentions, start=1):
            for head, weights in enumerate(_array(heads[0]), start=1):
                from_passage, from_question = weights[window.passage], weights[window.question]
                maps += [
                    AttentionMap(
                        "passage to question", from_passage[:, window.question], "passage", "question", layer, head
                    ),
                    AttentionMap(
                        "question to passage", from_question[:, window.passage], "question", "passage", layer, head
                    ),
                    AttentionMap("self-attention", from_passage[:, window.passage], "passage", "passage", layer, head),
                ]
        return Explanation(
            answer,
            window.offsets[window.passage].tolist(),
            window.offsets[window.question].tolist(),
            _array(start.exp()),
            _array(end.exp()),
            maps,
            saliency[window.passage],
            saliency[window.question],
        )

    def _windows(self, example: Example) -> list[Window]:
        """Encode the pair once, then slide over the passage's pieces, keeping all the others in place."""
        encoded = self.tokenizer(example.question, example.context, return_offsets_mapping=True, verbose=False)
        side = np.array([-1 if side is None else side for side in encoded.sequence_ids()])
        offsets = np.array(encoded.pop("offset_mapping"))
        question, passage = np.flatnonzero(side == 0)[: self.window_tokens // 4], np.flatnonzero(side == 1)
        if not len(passage):
            raise InputError(f"Question {example.id}: the passage has nothing that {self.name} can read")
        fixed = np.concatenate([np.flatnonzero(side < 0), question])
        room = self.window_tokens - len(fixed)
        overlap = self.window_tokens // 3
        windows = []
        for first in range(0, max(len(passage) - overlap, 1), room - overlap):
            kept = np.sort(np.concatenate([fixed, passage[first : first + room]]))
            inputs = {name: np.array(values)[kept].tolist() for name, values in encoded.items()}
            windows.append(
                Window(inputs, np.flatnonzero(side[kept] == 0), np.flatnonzero(side[kept] == 1), offsets[kept])
            )
        return windows

    def _tensors(self, windows: Sequence[Window]) -> dict[str, Any]:
        padded = self.tokenizer.pad([window.inputs for window in windows], padding_side="right", return_tensors="pt")
        return dict(padded.to(self.network.device))

    def _logits(self, windows: Sequence[Window]) -> Iterator[tuple[Array, Array]]:
        for first in range(0, len(windows), 2 * EXAMPLES_A_BATCH):
            outputs = self.network(**self._tensors(windows[first : first + 2 * EXAMPLES_A_BATCH]))
            yield from zip(_array(outputs.start_logits), _array(outputs.end_logits), strict=True)

    def _decode(
        self, example: Example, windows: Sequence[Window], logits: Sequence[tuple[Array, Array]]
    ) -> tuple[Answer, Window, tuple[int, int]]:
        # Logits compare across windows; probabilities don't, as a window without the answer must still sum to 1.
        found: dict[Span, tuple[float, Window, tuple[int, int]]] = {}
        for window, (all_start, all_end) in zip(windows, logits, strict=True):
            start, end, offsets = all_start[window.passage], all_end[window.passage], window.offsets[window.passage]
            for first, last, _ in best_spans(log_softmax(start), log_softmax(end), longest=MAX_ANSWER_PIECES, count=20):
                span, logit = (int(offsets[first, 0]), int(offsets[last, 1])), float(start[first] + end[last])
                if span not in found or logit > found[span][0]:
                    found[span] = (logit, window, (first, last))
        spans = sorted(found, key=lambda span: -found[span][0])
        best_logit, window, pieces = found[spans[0]]
        no_answer = float(expit(min(start[0] + end[0] for start, end in logits) - best_logit))
        confidences = softmax([found[span][0] for span in spans]) * (1 - no_answer if self.abstain else 1)
        ranked = [(example.context[slice(*span)], float(share)) for span, share in zip(spans, confidences, strict=True)]
        if self.abstain and no_answer > 0.5:
            return Answer(example.id, "", None, no_answer, ranked[:RUNNERS_UP], no_answer), window, pieces
        (text, confidence), *others = ranked
        return Answer(example.id, text, spans[0][0], confidence, others[:RUNNERS_UP], no_answer), window, pieces


def _array(tensor: Any) -> Array:
    return tensor.detach().float().cpu().numpy()
