"""A recurrent network with its word vectors: from text to padded batches, and on to answers and explanations."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError
from qa_lab.core.protocol import Answer, Array, AttentionMap, Axis, Example, Explanation
from qa_lab.core.text import occurrences, tokenize
from qa_lab.models.backend import Tensor, keras, tf
from qa_lab.models.checkpoint import TrainedModel
from qa_lab.models.spans import DECODERS, decode, listed, require_passages, two_at_a_time
from qa_lab.models.vectors import Vectors

Batch = dict[str, Array]
BATCH_SIZE = 50
BATCH_TOKENS = 20_000  # long passages go in smaller batches, to bound memory
BATCH_TOKEN_PAIRS = 50_000_000
LONGEST_PASSAGE = 50_000  # tokens
LONGEST_WITH_TOKEN_PAIRS = 15_000  # for a network that compares every passage token with every other

# The network's maps: what each is called on screen, and what its rows and columns are.
MAPS: dict[str, tuple[str, Axis | None, Axis]] = {
    "passage_to_question": ("passage to question", "passage", "question"),
    "question_to_passage": ("question to passage", "question", "passage"),
    "similarity": ("raw similarity", "passage", "question"),
    "second_level": ("second level", "passage", "passage"),
    "word_alignment": ("word alignment", "passage", "question"),
    "self_attention": ("self-attention", "passage", "passage"),
}


class Text(NamedTuple):
    words: Array  # [tokens] rows of the lexicon; row 0 is padding
    spans: Array  # [tokens, 2]

    def window(self, start: int, stop: int) -> "Text":
        return Text(self.words[start:stop], self.spans[start:stop])


class Pair(NamedTuple):
    passage: Text  # the same object for all of a passage's questions
    question: Text


class Lexicon:
    """A set of examples, tokenised, with a vector for each of their words."""

    def __init__(self, examples: Sequence[Example], vectors: Vectors, *, flags: bool = False) -> None:
        rows = {"": 0}
        texts = {}
        for text in dict.fromkeys(text for example in examples for text in (example.context, example.question)):
            spans = tokenize(text)
            words = [rows.setdefault(text[start:end], len(rows)) for start, end in spans]
            texts[text] = Text(np.array(words, np.int32), np.array(spans, np.int32))
        self.pairs = [Pair(texts[example.context], texts[example.question]) for example in examples]
        self.table = vectors.lookup(list(rows)).astype(np.float32)
        self.table[0] = 0
        self.flags = flags
        if flags:
            self.forms = [pd.factorize(np.array([*map(form, rows)], object))[0] for form in (str, str.casefold, _stem)]
            self.shapes = np.array([_shape(word) for word in rows], np.float32)

    def batch(self, pairs: Sequence[Pair]) -> Batch:
        distinct = {id(pair.passage): pair.passage for pair in pairs}
        position = {key: row for row, key in enumerate(distinct)}
        passage_of = np.array([position[id(pair.passage)] for pair in pairs], np.int32)
        passages, questions = _pad(list(distinct.values())), _pad([pair.question for pair in pairs])
        batch = {
            "passages": self.table[passages],
            "questions": self.table[questions],
            "passage_mask": passages > 0,
            "question_mask": questions > 0,
            "passage_of": passage_of,
        }
        if self.flags:
            batch["passage_flags"] = self._flags(passages[passage_of], questions)
            batch["question_flags"] = self._flags(questions, passages[passage_of])
        return batch

    def _flags(self, words: Array, others: Array) -> Array:
        """Is each word in the other text (as is, in any case, by stem), how rare is it here, how is it written?"""
        real = others[:, None, :] > 0
        matches = [((form[words][:, :, None] == form[others][:, None, :]) & real).any(axis=2) for form in self.forms]
        stems = self.forms[-1][words]
        rarity = 1 / np.array([np.bincount(text)[text] for text in stems])
        flags = np.stack([*matches, rarity, matches[-1] * rarity], axis=-1, dtype=np.float32)
        return np.concatenate([flags, self.shapes[words]], axis=-1)


def batches_by_length(pairs: Sequence[Pair], size: int, shuffle: np.random.Generator | None = None) -> list[Array]:
    """Positions in `pairs`, cut into batches. Shuffling jitters the lengths, so neighbours change each epoch."""
    passage, _ = pd.factorize(np.array([id(pair.passage) for pair in pairs]))
    lengths = np.array([len(pair.passage.words) for pair in pairs], np.float64)
    if shuffle is not None:
        lengths *= shuffle.uniform(0.97, 1.03, len(pairs))[passage]
    order = np.lexsort((passage, lengths))
    batches = [order[first : first + size] for first in range(0, len(order), size)]
    return batches if shuffle is None else [batches[index] for index in shuffle.permutation(len(batches))]


def _stem(word: str) -> str:
    """Crude, but checkpoints were trained on the flags that it gives, so it can never change."""
    word = word.casefold()
    if not word.isalpha():
        return word
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            return word.removesuffix(suffix)[:6]
    return word[:6]


def _shape(word: str) -> tuple[bool, ...]:
    return word[:1].isupper(), len(word) > 1 and word.isupper(), word[:1].isdigit(), len(word) == 4 and word.isdigit()


def _pad(texts: Sequence[Text]) -> Array:
    return keras.utils.pad_sequences([text.words for text in texts], padding="post")


class Predictor(TrainedModel):
    """It reads a passage whole."""

    @property
    def pairs_tokens(self) -> bool:
        return self.network.settings.attention == "coattn" or self.network.settings.has_self_attention

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        for position, tokens, start, end in self.distributions(examples):
            yield decode(examples[position], tokens, start, end, self.decoder)

    def likelihoods(self, examples: Sequence[Example], answers: Sequence[str]) -> list[float]:
        """Summed over every place in the passage where the answer stands."""
        found = [0.0] * len(examples)
        for position, tokens, start, end in self.distributions(examples):
            for at in occurrences(examples[position].context, answers[position]):
                first, last = tokens[:, 0] == at, tokens[:, 1] == at + len(answers[position])
                found[position] += float(np.exp(start[first]).sum() * np.exp(end[last]).sum())
        return found

    def by_decoder(self, examples: Sequence[Example], *, abstain: bool) -> Iterator[tuple[str, Answer]]:
        for position, tokens, start, end in self.distributions(examples):
            yield from ((decoder, decode(examples[position], tokens, start, end, decoder)) for decoder in DECODERS)

    def distributions(self, examples: Sequence[Example]) -> Iterator[tuple[int, Array, Array, Array]]:
        """Each example's position, its passage tokens, and their start and end log-probabilities."""
        lexicon, forward = self.readable_lexicon(examples), self._forward

        def run(positions: Array) -> list[tuple[int, Array, Array, Array]]:
            pairs = [lexicon.pairs[position] for position in positions]
            starts, ends = (scores.numpy() for scores in forward(lexicon.batch(pairs)))
            return [
                (position, passage.spans, start[: len(passage.spans)], end[: len(passage.spans)])
                for position, (passage, _), start, end in zip(positions, pairs, starts, ends, strict=True)
            ]

        batches = []
        for batch in batches_by_length(lexicon.pairs, BATCH_SIZE):
            longest = len(lexicon.pairs[batch[-1]].passage.words)
            token_pairs = len(batch) * longest**2 if self.pairs_tokens else 0
            cuts = max(len(batch) * longest // BATCH_TOKENS, token_pairs // BATCH_TOKEN_PAIRS)
            batches += np.array_split(batch, min(len(batch), 1 + cuts))
        # Two batches in flight: one can be padded or decoded while the other is in the network.
        for outputs in two_at_a_time(run, batches):
            yield from outputs

    def explain(self, example: Example) -> Explanation:
        lexicon = self.readable_lexicon([example])
        passage, question = lexicon.pairs[0]
        batch = lexicon.batch(lexicon.pairs)
        start, end = (scores.numpy()[0] for scores in self._forward(batch))
        chosen = DECODERS[self.decoder](start, end)[0]
        outputs, saliency = self._inspect(batch, tf.constant(chosen.first), tf.constant(chosen.last))
        found = {key: values.numpy()[0] for key, values in outputs.items()}
        maps = [
            AttentionMap(name, found[key], rows if found[key].ndim == 2 else None, columns)
            for key, (name, rows, columns) in MAPS.items()
            if key in found
        ]
        answer = decode(example, passage.spans, start, end, self.decoder)
        tokens = passage.spans.tolist(), question.spans.tolist()
        return Explanation(answer, *tokens, np.exp(start), np.exp(end), maps, *(norms.numpy()[0] for norms in saliency))

    def lexicon(self, examples: Sequence[Example]) -> Lexicon:
        return Lexicon(examples, self.vectors, flags=self.network.settings.align)

    def readable_lexicon(self, examples: Sequence[Example]) -> Lexicon:
        """The lexicon of examples to answer, refusing those that have no passage or would exhaust the memory."""
        require_passages(examples, self.name)
        lexicon = self.lexicon(examples)
        limit = LONGEST_WITH_TOKEN_PAIRS if self.pairs_tokens else LONGEST_PASSAGE
        pairs = zip(examples, lexicon.pairs, strict=True)
        if too_long := [example.id for example, pair in pairs if len(pair.passage.words) > limit]:
            raise InputError(
                f"{self.name} reads a passage whole, up to {limit:,} tokens, and the passage is longer for "
                f"{listed(too_long)}. Split the documents, or use an hf: model, which reads in windows."
            )
        return lexicon

    @cached_property
    def _forward(self) -> Any:
        scores = tf.function(lambda batch: itemgetter("start", "end")(self.network(batch)), autograph=False)
        return scores.get_concrete_function(self.network.signature())

    @cached_property
    def _inspect(self) -> Any:
        def maps_and_saliency(batch: dict[str, Tensor], first: Tensor, last: Tensor) -> tuple[Any, Any]:
            words = [batch["passages"], batch["questions"]]
            with tf.GradientTape() as tape:
                tape.watch(words)
                outputs = self.network(batch)
                chosen = outputs["start"][0, first] + outputs["end"][0, last]
            return outputs, [tf.norm(gradient, axis=-1) for gradient in tape.gradient(chosen, words)]

        position = tf.TensorSpec((), tf.int32)
        inspect = tf.function(maps_and_saliency, autograph=False)
        return inspect.get_concrete_function(self.network.signature(), position, position)
