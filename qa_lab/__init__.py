"""qa_lab: why does this question-answering model fail?

Names are imported on first use, so that analysing a predictions file never loads TensorFlow.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "corpus.messages": ["InputError"],
    "corpus.datasets": ["load_dataset"],
    "corpus.protocol": ["Answer"],
    "models.loading": ["load_model"],
    "models.network": ["build_model"],
    "training.fit": ["train"],
    "training.records": ["records"],
    "training.sweeps": ["sweep"],
    "analysis.results": ["evaluate"],
    "analysis.sampling": ["sample_losses"],
    "analysis.tag_store": ["TagStore"],
    "analysis.categories": ["agreement", "category_shares"],
    "analysis.slices": ["kind_shares", "scores"],
    "analysis.finder": ["worst_slices"],
    "analysis.confidence": ["calibration", "coverage", "no_answer_curve", "runners_up"],
    "analysis.comparison": ["compare"],
    "analysis.diffuseness": ["attention_entropy"],
    "analysis.probing": ["add_distractors", "probe"],
    "analysis.adversarial": ["split_adversarial"],
    "views.cards": ["show"],
    "views.tagger": ["Tagger"],
    "views.attention_view": ["AttentionView"],
    "views.explorer": ["Explorer"],
    "views.what_if": ["WhatIf"],
    "views.attention_figure": ["plot_attention"],
    "views.interval_figure": ["plot_intervals"],
    "views.html_report": ["report"],
}
_HOME_OF = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'qa_lab' has no attribute {name!r}")
    return getattr(import_module(f"qa_lab.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
