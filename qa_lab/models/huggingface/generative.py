"""Models that write their answer: sequence-to-sequence, chat and plain language models."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import transformers

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Answer, Example
from qa_lab.models.huggingface.pretrained import Pretrained
from qa_lab.models.identity import digest

WITH_PASSAGE = "Read the passage and answer the question.\n\nPassage: {context}\n\nQuestion: {question}\nAnswer:"
WITHOUT_PASSAGE = "Answer the question.\n\nQuestion: {question}\nAnswer:"
MAX_NEW_TOKENS = 64
LONGEST_PROMPT = 8192  # pieces; attention's memory grows with the square of this
PROMPTS_A_BATCH, PIECES_A_BATCH = 8, 4096
_FIELD = re.compile(r"\{(\w+)\}")


class Prompt(NamedTuple):
    example: Example
    pieces: list[int]
    characters_read: int | None = None  # of a passage that had to be cut


class GenerativeModel:
    """It takes the likeliest piece at each step, so a question always gets the same answer."""

    def __init__(self, pretrained: Pretrained, prompt: str | None = None, max_new_tokens: int | None = None) -> None:
        if prompt is not None:
            _check_prompt(prompt)
        self.prompt, self.max_new_tokens = prompt, MAX_NEW_TOKENS if max_new_tokens is None else max_new_tokens
        if not isinstance(self.max_new_tokens, int) or self.max_new_tokens < 1:
            raise InputError(f"Expected max_new_tokens to be a positive whole number. Received: {max_new_tokens!r}")
        self.continues_prompt = not pretrained.config.is_encoder_decoder
        pretrained.load_weights(
            transformers.AutoModelForCausalLM if self.continues_prompt else transformers.AutoModelForSeq2SeqLM
        )
        self.pretrained, self.name = pretrained, pretrained.name
        self.network, self.tokenizer = pretrained.network, pretrained.tokenizer
        self.chats = bool(self.tokenizer.chat_template)
        kept_for_answer = self.max_new_tokens if self.continues_prompt else 0
        self.room = min(pretrained.longest_input() - kept_for_answer, LONGEST_PROMPT)

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.num_parameters():,} parameters>"

    @property
    def identity(self) -> str:
        prompts = self.prompt or (WITH_PASSAGE, WITHOUT_PASSAGE)
        return digest((), self.pretrained.digest, prompts, self.tokenizer.chat_template, self.max_new_tokens)

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        prompts = sorted(map(self._fitted, examples), key=lambda prompt: len(prompt.pieces))
        if cut := [prompt.example.id for prompt in prompts if prompt.characters_read is not None]:
            notice(
                f"{self.name} reads {self.room:,} pieces at most, so the passage's end was cut for "
                f"{counted(len(cut), 'question')} ({some_of(cut)}). The column characters_read says where."
            )
        if "{context}" in (self.prompt or "") and (bare := [example.id for example in examples if not example.context]):
            notice(f"The prompt has {{context}}, but there is no passage for {counted(len(bare), 'question')}")
        unfinished = []
        for batch in _batches(prompts):
            for (example, _, read), (text, finished) in zip(batch, self._write(batch), strict=True):
                if not finished:
                    unfinished.append(example.id)
                yield Answer(example.id, text, extras={} if read is None else {"characters_read": read})
        if unfinished:
            notice(
                f"{self.name} was stopped at max_new_tokens={self.max_new_tokens} in "
                f"{counted(len(unfinished), 'answer')} ({some_of(unfinished)})"
            )

    def _fitted(self, example: Example) -> Prompt:
        """The prompt with as much of the passage as the model has room for. The question is never cut."""
        template = self.prompt or (WITH_PASSAGE if example.context else WITHOUT_PASSAGE)

        def pieces(characters: int) -> list[int]:
            return self._encode(fill(template, example.context[:characters], example.question))

        if len(whole := pieces(len(example.context))) <= self.room:
            return Prompt(example, whole)
        read = bisect_right(range(len(example.context)), self.room, key=lambda characters: len(pieces(characters))) - 1
        if read <= 0:
            raise InputError(
                f"Question {example.id}: with the prompt, it fills all {self.room:,} pieces that {self.name} can read"
            )
        return Prompt(example, pieces(read), read)

    def _encode(self, text: str) -> list[int]:
        if self.chats:
            text = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": text}], tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        return self.tokenizer(text, add_special_tokens=not self.chats, verbose=False)["input_ids"]

    def _write(self, prompts: Sequence[Prompt]) -> Iterator[tuple[str, bool]]:
        """Each prompt's answer, and whether the model had finished it."""
        rows, side = [prompt.pieces for prompt in prompts], "left" if self.continues_prompt else "right"
        inputs = self.pretrained.padded(rows, side)
        stops = self.network.generation_config.eos_token_id
        stops = stops if isinstance(stops, list) else [stops]
        written = self.network.generate(
            input_ids=inputs,
            attention_mask=self.pretrained.padded([[1] * len(row) for row in rows], side, filler=0),
            do_sample=False,
            num_beams=1,
            max_new_tokens=self.max_new_tokens,
            pad_token_id=stops[0] or 0,
        )
        for pieces in written[:, inputs.shape[1] if self.continues_prompt else 1 :].tolist():
            stop = next((at for at, piece in enumerate(pieces) if piece in stops), None)
            text, next_line = self.tokenizer.decode(pieces[:stop], skip_special_tokens=True).strip(), ""
            if self.continues_prompt and not self.chats:  # a plain language model goes on to invent more questions
                text, next_line, _ = text.partition("\n")
            yield text.strip(), stop is not None or bool(next_line)


def fill(template: str, context: str, question: str) -> str:
    """In one pass, so that braces in the passage or the question stay text."""
    return _FIELD.sub(lambda field: {"context": context, "question": question}[field[1]], template)


def _check_prompt(prompt: object) -> None:
    if not isinstance(prompt, str) or set(_FIELD.findall(prompt)) - {"context"} != {"question"}:
        raise InputError(
            "Expected prompt to be text with {question}, and with {context} if the model should see the passage, "
            f"and no other field. Received: {prompt!r}"
        )


def _batches(shortest_first: Sequence[Prompt]) -> Iterator[list[Prompt]]:
    batch: list[Prompt] = []
    for prompt in shortest_first:
        if batch and (len(batch) == PROMPTS_A_BATCH or (len(batch) + 1) * len(prompt.pieces) > PIECES_A_BATCH):
            yield batch
            batch = []
        batch.append(prompt)
    if batch:
        yield batch
