"""By default a reader may abstain on data with unanswerable questions, and does so alike on any part of its results."""

import numpy as np
import pytest

import qa_lab as qa
from qa_lab.core.text import tokenize
from qa_lab.models.spans import WindowReader, locate_pieces
from tests.helpers import question

DATA = [question("A fox ran.", "fox", id="1"), question("A dog ran.", [], id="2")]


class Doubter(WindowReader):
    """It always thinks that the answer is not there, and otherwise points at the second word."""

    name, window_pieces = "doubter", 64

    def __init__(self, abstain=None):
        self.abstain = abstain

    @property
    def identity(self):
        return str(bool(self.abstain))

    def encode(self, example):
        asked, passage = tokenize(example.question), tokenize(example.context)
        texts = [None, *[0] * len(asked), *[1] * len(passage)]
        return locate_pieces(example, {}, texts, [(0, 0), *asked, *passage])

    def logits(self, windows):
        for window in windows:
            scores = np.zeros(len(window.offsets))
            scores[[0, window.passage[1]]] = 9, 5
            yield scores, scores

    def look_inside(self, choice):
        size = len(choice.window.offsets)
        return [np.ones((1, size, size)) / size], np.ones(size)


@pytest.mark.parametrize(
    ("abstain", "data", "first"),
    [(None, DATA, ""), (None, DATA[:1], "fox"), (False, DATA, "fox"), (True, DATA[:1], "")],
)
def test_the_data_decides_unless_the_user_has(abstain, data, first):
    model = Doubter(abstain)
    assert qa.evaluate(data, model)["prediction"][0] == first and model.abstain is abstain


def test_a_row_of_those_results_is_answered_alike_wherever_it_is_run_again():
    model = Doubter()
    rows = qa.load_results(qa.save_results(qa.evaluate(DATA, model), "results.parquet")).head(1)
    assert qa.evaluate(rows, model)["prediction"].tolist() == [""]
    probed = qa.probe(model, rows, "lower_case")
    assert (probed.before["prediction"][0], probed.after["prediction"][0]) == ("", "")
    assert qa.WhatIf(model, rows.iloc[0]).results["prediction"].tolist() == [""]
    assert qa.AttentionView(model, rows)._panel.state["sides"][0]["answer"] == ""


def test_answers_saved_without_abstaining_are_not_mixed_with_the_others():
    qa.evaluate(DATA[:1], Doubter(), save="a.jsonl")
    with pytest.raises(qa.InputError, match="other weights or options"):
        qa.evaluate(DATA, Doubter(), save="a.jsonl")
