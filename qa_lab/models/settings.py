"""Everything that defines a model and its training, and the named presets."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from qa_lab.core.messages import InputError, notice, require_choice

MAY_BE_ZERO = ("seed", "modelling_layers", "dropout", "warmup_share", "decay_share", "negative_share", "short_share")
RANGES = {
    "seed": (0, 2**31 - 1),
    "window_pieces": (32, 512),
    "warmup_share": (0, 1),
    "decay_share": (0, 1),
    "negative_share": (0, 1),
    "short_share": (0, 1),
}


@dataclass(frozen=True)
class ForGRU:
    vectors: str = "minilm"  # or glove.6B.50d to glove.6B.300d, or a GloVe or word2vec text file
    dimensions: int = 100
    align: bool = False  # add each word's alignment to the other text, and match flags, to its input
    units: int = 200
    attention: str = "basic"
    coattention_units: int = 800
    modelling_layers: int = 0
    self_attention: bool = False  # between the first two modelling layers
    output: str = "basic"
    variational_dropout: bool = False  # drop the same features at every position of a text
    max_passage_tokens: int = 400  # in training only, and moved to take in the answer
    max_question_tokens: int = 30


@dataclass(frozen=True)
class ForTransformer:
    window_pieces: int = 384  # what it reads at once, question included
    negative_share: float = 0.15  # of questions, which it also sees beside text of their article without the answer
    short_share: float = 0.7  # of questions, which it sees in a short window, as that costs less
    bfloat16: bool = False  # train its dense layers in that format: faster only if the processor has it


@dataclass(frozen=True)
class Settings(ForTransformer, ForGRU):
    """The defaults are the paper's Table 1, but for its rate of 0.006: Table 2 has separate rows for that."""

    encoder: str = "gru"  # or transformer, which its preset sets
    dropout: float = 0.15
    learning_rate: float = 0.001
    warmup_share: float = 0.0  # the rate rises linearly from zero over this first share of the run
    decay_share: float = 0.5  # the rate falls linearly to zero over this last share of the run
    max_gradient_norm: float = 5.0
    batch_size: int = 100
    epochs: int = 4
    patience: int = 2  # epochs without a better held-out F1 before stopping
    held_out_share: float = 0.04
    keep_init: bool = True  # when fine-tuning, keep the starting weights unless an epoch beats them
    seed: int = 0

    @property
    def has_self_attention(self) -> bool:
        return self.self_attention and self.modelling_layers > 1

    def __post_init__(self) -> None:
        require_choice("encoder", self.encoder, ("gru", "transformer"))
        require_choice("attention", self.attention, ("basic", "s-bidaf", "bidaf", "coattn"))
        require_choice("output", self.output, ("basic", "ceos", "pooled"))
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            expected: type[Any] = type(field.default)
            if not isinstance(value, (int, float) if expected is float else expected):
                raise InputError(f"Expected {name} to be of type {expected.__name__}. Received: {value!r}")
            if expected in (int, float) and not (0 < value < math.inf or (value == 0 and name in MAY_BE_ZERO)):
                raise InputError(f"Expected {name} to be positive and finite. Received: {value!r}")
            if name in ("dropout", "held_out_share") and value >= 1:
                raise InputError(f"Expected {name} to be below 1. Received: {value!r}")


PRESETS = {
    "baseline": Settings(),
    "baseline-lr0.05": Settings(learning_rate=0.05),
    "baseline-200d": Settings(dimensions=200),
    "s-bidaf": Settings(attention="s-bidaf"),
    "s-bidaf-lr0.006": Settings(attention="s-bidaf", learning_rate=0.006),
    "s-bidaf-nodropout": Settings(attention="s-bidaf", dropout=0.0),
    "s-bidaf+ceos": Settings(attention="s-bidaf", output="ceos"),
    "bidaf": Settings(attention="bidaf"),
    "ceos": Settings(output="ceos"),
    "coattn": Settings(attention="coattn"),
    "coattn-lr0.006": Settings(attention="coattn", learning_rate=0.006),
    # Our inference, and not the paper's rate: its rows at 0.006 are reached only if that was a slip for 0.0006.
    "s-bidaf-lr0.0006": Settings(attention="s-bidaf", learning_rate=0.0006),
    "coattn-lr0.0006": Settings(attention="coattn", learning_rate=0.0006),
    "coattn-small": Settings(attention="coattn", coattention_units=150),
    "reader": Settings(
        dimensions=300,
        align=True,
        units=96,
        attention="s-bidaf",
        modelling_layers=2,
        self_attention=True,
        output="pooled",
        dropout=0.2,
        variational_dropout=True,
        learning_rate=0.003,
        decay_share=0.7,
        batch_size=50,
        epochs=7,
    ),
    "transformer": Settings(
        encoder="transformer",
        vectors="cross-encoder/ms-marco-MiniLM-L6-v2",
        dimensions=384,
        dropout=0.0,
        learning_rate=0.00015,
        warmup_share=0.1,
        decay_share=0.9,
        max_gradient_norm=1.0,
        batch_size=32,
        epochs=2,
    ),
}


def settings_for(preset: str, **overrides: Any) -> Settings:
    """A preset with changes. One that could not take effect is refused."""
    require_choice("the preset", preset, PRESETS)
    foreign = fields(ForGRU if PRESETS[preset].encoder == "transformer" else ForTransformer)
    own = [field.name for field in fields(Settings) if field not in foreign and field.name != "encoder"]
    for name in overrides:
        require_choice(f"a setting of {preset}", name, own)
    settings = replace(PRESETS[preset], **overrides)
    for name, (low, high) in RANGES.items():
        if not low <= getattr(settings, name) <= high:
            raise InputError(f"Expected {name} to be from {low} to {high}. Received: {getattr(settings, name)!r}")
    if overrides.get("self_attention") and settings.modelling_layers < 2:
        raise InputError(
            "self_attention sits between two modelling layers, so expected modelling_layers to be at least 2. "
            f"Received: {settings.modelling_layers}"
        )
    if settings.has_self_attention and settings.units % 2:
        raise InputError(f"Expected units to be even, as self-attention halves them. Received: {settings.units}")
    if "coattention_units" in overrides and settings.attention != "coattn":
        notice(f"coattention_units has no effect on {preset}, whose attention is {settings.attention}")
    if "dimensions" in overrides and settings.vectors != "minilm":
        notice(f"dimensions has no effect on {settings.vectors}, whose vectors have their own")
    return settings
