"""A Hugging Face model that writes its answer, with how sure it was and where it looked."""

import inspect
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import transformers
from transformers.models.auto import modeling_auto

from qa_lab.core.messages import InputError, notice
from qa_lab.core.protocol import Answer, Array, AttentionMap, Example, Explanation, Span
from qa_lab.core.text import overlaps, tokenize
from qa_lab.models.checkpoint import digest
from qa_lab.models.huggingface import Pretrained, as_array, refusing
from qa_lab.models.prompts import WITH_PASSAGE, WITHOUT_PASSAGE, check_options, fill
from qa_lab.models.spans import listed, mended

MAX_NEW_TOKENS = 64
LONGEST_PROMPT = 8192  # pieces; attention's memory grows with the square of this
PROMPTS_A_BATCH, PIECES_A_BATCH = 8, 4096
MARKERS = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "forced_bos_token_id")
# The settings of generation_config.json that have no effect on a greedy search of a stated length.
_IDLE_SETTING = re.compile(
    r"do_sample|temperature|top_.|.*_p|num_beams|length_penalty|early_stopping|max_.*|.*cache.*|output_.*|_.*|.*_version"
)


class Prompt(NamedTuple):
    at: int  # its example's place among those asked
    pieces: list[int]
    characters_read: int | None  # of a passage that had to be cut


class GenerativeModel:
    """It takes the likeliest piece at each step, so a question always gets the same answer."""

    def __init__(self, pretrained: Pretrained, prompt: str | None = None, max_new_tokens: int | None = None) -> None:
        check_options(prompt, max_new_tokens)
        self.prompt, self.max_new_tokens = prompt, max_new_tokens or MAX_NEW_TOKENS
        self.continues_prompt = not pretrained.config.is_encoder_decoder
        if not self.continues_prompt:
            pretrained.load_weights(transformers.AutoModelForSeq2SeqLM)
        elif pretrained.config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
            pretrained.load_weights(transformers.AutoModelForCausalLM)
        else:
            pretrained.load_weights(transformers.AutoModelForImageTextToText)
        self.pretrained, self.name = pretrained, pretrained.name
        self.network, self.tokenizer = pretrained.network, pretrained.tokenizer
        # `generate` takes every setting that it isn't given, such as a penalty, from the model's own.
        own = self.network.generation_config.to_diff_dict()
        self.network.generation_config = transformers.GenerationConfig(**{name: own.get(name) for name in MARKERS})
        self.overruled = sorted(name for name in own if name not in MARKERS and not _IDLE_SETTING.fullmatch(name))
        self.chats = bool(self.tokenizer.chat_template)
        self._is_plain = self.continues_prompt and not self.chats
        self._lead = " " * (self._is_plain and not (prompt or WITH_PASSAGE)[-1].isspace())  # before its first word
        stops = self.network.generation_config.eos_token_id
        self._stops = stops if isinstance(stops, list) else [stops]
        kept_for_answer = self.max_new_tokens if self.continues_prompt else 0
        self.room = min(pretrained.longest_input() - kept_for_answer, LONGEST_PROMPT)

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.num_parameters():,} parameters>"

    @property
    def identity(self) -> str:
        """`overruled` sets it apart from the answers that were saved while those settings still took effect."""
        prompts = self.prompt or (WITH_PASSAGE, WITHOUT_PASSAGE)
        options = prompts, self.tokenizer.chat_template, self.max_new_tokens, *self.overruled
        return digest((), self.pretrained.digest, *options)

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        prompts = self._prompts(examples)
        if cut := [examples[at].id for at, _, read in prompts if read is not None]:
            notice(
                f"{self.name} reads {self.room:,} pieces at most, so the passage's end was cut for {listed(cut)}. "
                "The column characters_read says where."
            )
        if "{context}" in (self.prompt or "") and (bare := [example.id for example in examples if not example.context]):
            notice(f"The prompt has {{context}}, but there is no passage for {listed(bare)}")
        stopped = []
        for batch in _batches(prompts):
            for (at, _, read), (text, confidence, finished) in zip(batch, self._write(batch), strict=True):
                if not finished:
                    stopped.append(examples[at].id)
                extras = {} if read is None else {"characters_read": read}
                yield Answer(examples[at].id, text, None, confidence, extras=extras)
        if stopped:
            notice(f"{self.name} was stopped at max_new_tokens={self.max_new_tokens} in {listed(stopped, 'answer')}")

    def likelihoods(self, examples: Sequence[Example], answers: Sequence[str]) -> list[float]:
        """By the piece, as a geometric mean, since the probability of a whole long answer vanishes at any change."""
        wanted = [self._as_written(answer)["input_ids"][: self.max_new_tokens] or self._stops[:1] for answer in answers]
        found = [0.0] * len(examples)
        for batch in _batches(self._prompts(examples)):
            for (at, *_), logits in zip(batch, self._logits(batch, [wanted[at] for at, *_ in batch]), strict=True):
                found[at] = float(logits.float().log_softmax(-1)[range(len(wanted[at])), wanted[at]].mean().exp())
        return found

    def explain(self, example: Example) -> Explanation:
        """Where it looked in the passage as it wrote each piece of its answer."""
        (answer,) = self.predict([example])
        read = example.context[: answer.extras.get("characters_read")]
        with refusing(f"{self.name} can answer, but its attention can't be shown"):
            places, passage = self._locate(read, example)
            written = self._as_written(answer.text, return_offsets_mapping=True)
            layers = self._attention(self._fitted(example)[0], written["input_ids"]) if answer.text else {}
        maps = [
            AttentionMap("answer to passage", weights[:, places], "answer", "passage", layer, head)
            for layer, heads in layers.items()
            for head, weights in enumerate(heads, start=1)
        ]
        pieces = _spans_in(answer.text, written["offset_mapping"], len(self._lead))
        return Explanation(answer, passage, tokenize(example.question), None, None, maps, answer_tokens=pieces)

    def _locate(self, read: str, example: Example) -> tuple[list[int], list[Span]]:
        """The places in the prompt of the passage's pieces, and their spans in the passage."""
        text, passage = self._prompt(example, read), read.strip()  # a chat template may trim it
        first = text.index(passage, self._prompt(example, "\0").index("\0"))
        offsets = self._encode(text, return_offsets_mapping=True)["offset_mapping"]
        places = [
            at for at, span in enumerate(offsets) if span[0] < span[1] and overlaps(span, (first, first + len(passage)))
        ]
        return places, _spans_in(read, [offsets[at] for at in places], first - read.index(passage))

    def _attention(self, prompt: list[int], written: list[int]) -> dict[int, Array]:
        """By layer, [heads, written, prompt]. The prompt is read apart, as its own maps grow with its square."""

        def row(pieces: list[int]) -> Any:
            return self.pretrained.padded([pieces], "right")

        if self.continues_prompt:
            # Versions of transformers differ in what they call it.
            name = "cache" if "cache" in inspect.signature(self.network.forward).parameters else "past_key_values"
            past = self.network.base_model(input_ids=row(prompt[:-1]), use_cache=True)[name]
            inputs = {"input_ids": row([prompt[-1], *written[:-1]]), name: past}
        else:
            encoded = self.network.get_encoder()(input_ids=row(prompt))
            inputs = {"encoder_outputs": encoded, "labels": row(written)}
        with _showing_attention(self.network):
            outputs = self.network(**inputs, output_attentions=True)
        layers = outputs.attentions if self.continues_prompt else outputs.cross_attentions
        whole = len(prompt) + (len(written) - 1) * self.continues_prompt  # a sliding window has fewer columns
        return {
            layer: as_array(heads[0])
            for layer, heads in enumerate(layers, start=1)
            if heads is not None and heads.shape[-1] == whole
        }

    def _prompts(self, examples: Sequence[Example]) -> list[Prompt]:
        """Shortest first, so that a batch has little padding."""
        prompts = (Prompt(at, *self._fitted(example)) for at, example in enumerate(examples))
        return sorted(prompts, key=lambda prompt: len(prompt.pieces))

    def _fitted(self, example: Example) -> tuple[list[int], int | None]:
        """The prompt with as much of the passage as the model has room for. The question is never cut."""

        def pieces(characters: int) -> list[int]:
            return self._encode(self._prompt(example, example.context[:characters]))["input_ids"]

        if len(whole := pieces(len(example.context))) <= self.room:
            return whole, None
        read = bisect_right(range(len(example.context)), self.room, key=lambda characters: len(pieces(characters))) - 1
        if read <= 0:
            raise InputError(
                f"Question {example.id}: with the prompt, it fills all {self.room:,} pieces that {self.name} can read"
            )
        return pieces(read), read

    def _prompt(self, example: Example, passage: str) -> str:
        text = fill(self.prompt or (WITH_PASSAGE if example.context else WITHOUT_PASSAGE), passage, example.question)
        if not self.chats:
            return text
        return self.tokenizer.apply_chat_template(
            [{"role": "user", "content": text}], tokenize=False, add_generation_prompt=True, enable_thinking=False
        )

    def _encode(self, prompt: str, **options: bool) -> Any:
        return self.tokenizer(prompt, add_special_tokens=not self.chats, verbose=False, **options)

    def _as_written(self, answer: str, **options: bool) -> Any:
        return self.tokenizer(answer and self._lead + answer, add_special_tokens=False, **options)

    def _inputs(self, rows: list[list[int]], side: str) -> dict[str, Any]:
        mask = self.pretrained.padded([[1] * len(row) for row in rows], side, filler=0)
        return {"input_ids": self.pretrained.padded(rows, side), "attention_mask": mask}

    def _logits(self, prompts: Sequence[Prompt], answers: list[list[int]]) -> Any:
        """For each prompt, a row for each piece of the given answer, from one pass."""
        rows = [prompt.pieces for prompt in prompts]
        if not self.continues_prompt:
            return self.network(**self._inputs(rows, "right"), labels=self.pretrained.padded(answers, "right")).logits
        inputs = self._inputs([row + answer for row, answer in zip(rows, answers, strict=True)], "right")
        from_end = [inputs["input_ids"].shape[1] - len(row) + 1 for row in rows]
        logits = self.network(**inputs, logits_to_keep=max(from_end), use_cache=False).logits
        return [own[-count:] for own, count in zip(logits, from_end, strict=True)]

    def _write(self, prompts: Sequence[Prompt]) -> Iterator[tuple[str, float, bool]]:
        """Each prompt's answer, the probability of all of it, and whether the model had finished it."""
        inputs = self._inputs([prompt.pieces for prompt in prompts], "left" if self.continues_prompt else "right")
        steps = []

        def note(written: Any, scores: Any) -> Any:
            steps.append(as_array(scores.log_softmax(-1).amax(-1)))
            return scores

        options = {"max_new_tokens": self.max_new_tokens, "pad_token_id": self._stops[0] or 0}
        written = self.network.generate(**inputs, **options, logits_processor=[note])[:, -len(steps) :]
        for pieces, own in zip(written.tolist(), np.transpose(steps), strict=True):
            stop = next((at for at in range(len(pieces)) if self._ends_answer(pieces[: at + 1])), None)
            kept = pieces if stop is None else pieces[: stop + (pieces[stop] not in self._stops)]
            text = self.tokenizer.decode(kept, skip_special_tokens=True).strip()
            confidence = float(np.exp(own[: None if stop is None else stop + 1].sum()))
            yield text.partition("\n")[0].strip() if self._is_plain else text, confidence, stop is not None

    def _ends_answer(self, pieces: list[int]) -> bool:
        """A plain language model goes on to invent more questions, so its answer ends with its line."""
        if pieces[-1] in self._stops:
            return True
        return self._is_plain and "\n" in self.tokenizer.decode(pieces, skip_special_tokens=True).lstrip()


@contextmanager
def _showing_attention(network: Any) -> Iterator[None]:
    """The faster ways to attend never form the weights."""
    parts = [part for part in network.modules() if isinstance(part, transformers.PreTrainedModel)]
    usual = [part.config._attn_implementation for part in parts]
    try:
        for part in parts:
            part.set_attn_implementation("eager")
        yield
    finally:
        for part, implementation in zip(parts, usual, strict=True):
            part.set_attn_implementation(implementation)


def _spans_in(text: str, offsets: Sequence[Span], first: int) -> list[Span]:
    """From offsets in a longer text, in which this one starts at `first`."""
    return mended(text, np.clip(np.array(offsets, int) - first, 0, len(text)).tolist()).tolist()


def _batches(shortest_first: Sequence[Prompt]) -> Iterator[list[Prompt]]:
    batch: list[Prompt] = []
    for prompt in shortest_first:
        if batch and (len(batch) == PROMPTS_A_BATCH or (len(batch) + 1) * len(prompt.pieces) > PIECES_A_BATCH):
            yield batch
            batch = []
        batch.append(prompt)
    if batch:
        yield batch
