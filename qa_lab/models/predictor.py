"""A network with its word vectors: text in, answers and explanations out."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from qa_lab.core.messages import InputError, require_choice
from qa_lab.core.protocol import Answer, Array, AttentionMap, Axis, Example, Explanation
from qa_lab.models import checkpoint
from qa_lab.models.backend import Tensor, tf
from qa_lab.models.batching import Lexicon, batches_by_length
from qa_lab.models.blocks import named_weights
from qa_lab.models.decoding import DECODERS, decode
from qa_lab.models.network import Network
from qa_lab.models.settings import Settings
from qa_lab.models.vectors import Vectors, load_vectors

BATCH_SIZE = 50
BATCH_TOKENS = 20_000  # long passages go in smaller batches, to bound memory

# The network's maps: what each is called on screen, and what its rows and columns are.
MAPS: dict[str, tuple[str, Axis | None, Axis]] = {
    "passage_to_question": ("passage to question", "passage", "question"),
    "question_to_passage": ("question to passage", "question", "passage"),
    "similarity": ("raw similarity", "passage", "question"),
    "second_level": ("second level", "passage", "passage"),
    "word_alignment": ("word alignment", "passage", "question"),
    "self_attention": ("self-attention", "passage", "passage"),
}


class Predictor:
    """One of qa_lab's own models. `network` is the Keras model, and `record` says how it was trained."""

    def __init__(
        self, name: str, network: Network, vectors: Vectors, record: checkpoint.Record, decoder: str = "span"
    ) -> None:
        require_choice("decoder", decoder, DECODERS)
        self.name, self.network, self.vectors, self.record, self.decoder = name, network, vectors, record, decoder

    def __repr__(self) -> str:
        return f"<model {self.name}: {self.network.count_params():,} parameters>"

    @classmethod
    def load(cls, folder: Path, decoder: str = "span") -> "Predictor":
        record = checkpoint.read_record(folder)
        if not (folder / checkpoint.WEIGHTS).exists():
            raise InputError(f"{folder} has no weights yet: its first epoch didn't finish. Train again to resume it.")
        arrays, _ = checkpoint.read_arrays(folder / checkpoint.WEIGHTS)
        try:
            settings = Settings(**record["settings"])
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / checkpoint.RECORD} has no usable settings ({error})") from error
        vectors = load_vectors(settings.vectors, settings.dimensions, arrays.get("projection"))
        if vectors.digest != record.get("vectors_sha256"):
            raise InputError(f"{folder} was trained on other word vectors than those now in {settings.vectors}")
        model = cls(folder.resolve().name, Network(settings), vectors, record, decoder)
        model.set_weights(arrays, folder)
        return model

    def get_weights(self, dtype: type = np.float32) -> dict[str, Array]:
        arrays = {name: weight.numpy().astype(dtype) for name, weight in named_weights(self.network)}
        return arrays if self.vectors.projection is None else arrays | {"projection": self.vectors.projection}

    def set_weights(self, arrays: dict[str, Array], source: object) -> None:
        for name, weight in named_weights(self.network):
            if name not in arrays or arrays[name].shape != tuple(weight.shape):
                raise InputError(f"The weights of {source} don't fit: expected {name} of shape {tuple(weight.shape)}")
            weight.assign(arrays[name].astype(np.float32))

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        for position, tokens, start, end in self.distributions(examples):
            yield decode(examples[position], tokens, start, end, self.decoder)

    def distributions(self, examples: Sequence[Example]) -> Iterator[tuple[int, Array, Array, Array]]:
        """Each example's position, its passage tokens, and their start and end log-probabilities."""
        lexicon, forward = self.lexicon(examples), self._forward

        def run(positions: Array) -> list[tuple[int, Array, Array, Array]]:
            pairs = [lexicon.pairs[position] for position in positions]
            starts, ends = (scores.numpy() for scores in forward(lexicon.batch(pairs)))
            return [
                (position, passage.spans, start[: len(passage.spans)], end[: len(passage.spans)])
                for position, (passage, _), start, end in zip(positions, pairs, starts, ends, strict=True)
            ]

        batches = []
        for batch in batches_by_length(lexicon.pairs, BATCH_SIZE):
            tokens = len(batch) * len(lexicon.pairs[batch[-1]].passage.words)
            batches += np.array_split(batch, min(len(batch), 1 + tokens // BATCH_TOKENS))
        # Two batches in flight: one can be padded or decoded while the other is in the network.
        pool = ThreadPoolExecutor(2)
        try:
            for outputs in pool.map(run, batches):
                yield from outputs
        finally:
            pool.shutdown(cancel_futures=True)

    def explain(self, example: Example) -> Explanation:
        lexicon = self.lexicon([example])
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
