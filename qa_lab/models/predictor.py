"""A recurrent network with its word vectors: text in, answers and explanations out."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from qa_lab.core.messages import InputError, counted, require_choice, some_of
from qa_lab.core.protocol import Answer, Array, AttentionMap, Axis, Example, Explanation
from qa_lab.models.backend import Tensor, tf
from qa_lab.models.batching import Lexicon, batches_by_length
from qa_lab.models.decoding import DECODERS, decode, require_passages
from qa_lab.models.network import Network
from qa_lab.models.trained import TrainedModel
from qa_lab.models.vectors import Vectors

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


class Predictor(TrainedModel):
    """It reads a passage whole."""

    def __init__(self, name: str, network: Network, vectors: Vectors, decoder: str = "span") -> None:
        require_choice("decoder", decoder, DECODERS)
        super().__init__(name, network, vectors)
        self.vectors: Vectors = vectors
        self.decoder, settings = decoder, network.settings
        self.pairs_tokens = settings.attention == "coattn" or (
            settings.self_attention and settings.modelling_layers > 1
        )

    def options(self) -> object:
        return self.decoder

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        for position, tokens, start, end in self.distributions(examples):
            yield decode(examples[position], tokens, start, end, self.decoder)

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
        pool = ThreadPoolExecutor(2)
        try:
            for outputs in pool.map(run, batches):
                yield from outputs
        finally:
            pool.shutdown(cancel_futures=True)

    def explain(self, example: Example) -> Explanation:
        lexicon = self.readable_lexicon([example])
        passage, question = lexicon.pairs[0]
        batch = lexicon.batch(lexicon.pairs)
        start, end = (scores.numpy()[0] for scores in self._forward(batch))
        chosen = DECODERS[self.decoder](start, end)[0]
        outputs, saliency = self._inspect(batch, tf.constant(chosen.first), tf.constant(chosen.last))
        maps = []
        for key, (name, rows, columns) in MAPS.items():
            if key in outputs:
                values = outputs[key].numpy()[0]
                maps.append(AttentionMap(name, values, rows if values.ndim == 2 else None, columns))
        return Explanation(
            decode(example, passage.spans, start, end, self.decoder),
            passage.spans.tolist(),
            question.spans.tolist(),
            np.exp(start),
            np.exp(end),
            maps,
            *(norms.numpy()[0] for norms in saliency),
        )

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
                f"{counted(len(too_long), 'question')} ({some_of(too_long)}). "
                "Split the documents, or use an hf: model, which reads in windows."
            )
        return lexicon

    @cached_property
    def _forward(self) -> Any:
        def scores(batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
            outputs = self.network(batch)
            return outputs["start"], outputs["end"]

        return tf.function(scores, autograph=False).get_concrete_function(self.network.signature())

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
