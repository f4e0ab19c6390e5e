"""Everything that defines a model and its training, and the named presets."""

from dataclasses import dataclass, fields, replace
from typing import Any

from qa_lab.core.messages import InputError, require_choice


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's Table 1, at the rate of its plain Table 2 rows."""

    vectors: str = "minilm"
    dimensions: int = 100
    align: bool = False  # add each word's alignment to the other text, and match flags, to its input
    units: int = 200
    attention: str = "basic"
    coattention_units: int = 800
    modelling_layers: int = 0
    self_attention: bool = False
    output: str = "basic"

    dropout: float = 0.15
    variational_dropout: bool = False  # drop the same features at every position of a text
    learning_rate: float = 0.001
    decay_share: float = 0.5  # the rate falls linearly to zero over this last share of the run
    max_gradient_norm: float = 5.0
    batch_size: int = 100
    max_passage_tokens: int = 400
    max_question_tokens: int = 30
    epochs: int = 4
    patience: int = 2  # epochs without a better held-out F1 before stopping
    held_out_share: float = 0.04
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("attention", self.attention, ("basic", "s-bidaf", "bidaf", "coattn"))
        require_choice("output", self.output, ("basic", "ceos", "pooled"))
        for field in fields(self):
            value, expected = getattr(self, field.name), type(field.default)
            if not isinstance(value, (int, float) if expected is float else expected):
                raise InputError(f"Expected {field.name} to be of type {expected.__name__}. Received: {value!r}")
            may_be_zero = field.name in ("seed", "modelling_layers", "dropout", "decay_share")
            if expected in (int, float) and not (getattr(self, field.name) > 0 or (may_be_zero and value == 0)):
                raise InputError(f"Expected {field.name} to be positive. Received: {value!r}")
        for name in ("dropout", "held_out_share"):
            if getattr(self, name) >= 1:
                raise InputError(f"Expected {name} to be below 1. Received: {getattr(self, name)!r}")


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
}


def settings_for(preset: str, **overrides: Any) -> Settings:
    require_choice("the preset", preset, PRESETS)
    for name in overrides:
        require_choice("a setting", name, (field.name for field in fields(Settings)))
    return replace(PRESETS[preset], **overrides)
