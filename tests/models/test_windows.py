import numpy as np
import pytest

import qa_lab as qa
from qa_lab.core.protocol import Example
from qa_lab.core.text import tokenize
from qa_lab.models.spans import WindowReader, locate_pieces


class DigitFinder(WindowReader):
    """A network with no framework in it: a piece is a token, and numbers score highest."""

    name, window_pieces = "finder", 32

    def __init__(self, abstain=False):
        self.abstain = abstain

    def encode(self, example):
        asked, passage = tokenize(example.question), tokenize(example.context)
        scores = [1] + [0] * len(asked) + [5 * example.context[start].isdigit() for start, _ in passage]
        texts = [None] + [0] * len(asked) + [1] * len(passage)
        return locate_pieces(example, {"scores": scores}, texts, [(0, 0), *asked, *passage])

    def logits(self, windows):
        for window in windows:
            assert len(window.offsets) <= self.window_pieces
            yield (1.0 * window.inputs["scores"],) * 2

    def look_inside(self, choice):
        raise NotImplementedError


def test_an_answer_is_found_wherever_it_is():
    examples = [Example(str(at), "a " * at + "1932" + " a" * (249 - at), "When?") for at in range(250)]
    assert [(answer.text, answer.start) for answer in DigitFinder().predict(examples)] == [
        ("1932", 2 * at) for at in range(250)
    ]


def test_it_abstains_only_if_every_window_does():
    examples = [Example("none", "a " * 99, "When?"), Example("late", "a " * 99 + "1932", "When?")]
    assert [answer.text for answer in DigitFinder(abstain=True).predict(examples)] == ["", "1932"]


def test_a_long_question_is_cut_with_a_notice(capsys):
    (answer,) = DigitFinder().predict([Example("wordy", "in 1932", "when " * 40)])
    assert answer.text == "1932" and "cut 1 question (wordy)" in capsys.readouterr().err


def test_likelihoods_keep_their_order_and_name_a_cut_question_by_its_id(capsys):
    examples = [Example("wordy", "not until 1932", "when " * 40), Example("short", "in 1932", "When?")]
    likely, unlikely = DigitFinder().likelihoods(examples, ["1932", "in"])
    assert likely > 0.9 > unlikely > 0 and "cut 1 question (wordy)" in capsys.readouterr().err


def test_a_passage_is_needed():
    with pytest.raises(qa.InputError, match="needs one"):
        list(DigitFinder().predict([Example("bare", "", "When?")]))


@pytest.mark.parametrize(
    ("context", "offsets", "pieces"),
    [
        ("Ada wrote", [(0, 3), (3, 9)], ["Ada", "wrote"]),
        ("Ada wrote", [(1, 3), (4, 9)], ["Ada", "wrote"]),
        ("I wrote", [(1, 1), (2, 4), (4, 7)], ["I", "wr", "ote"]),
        ("cafe\u0301 too", [(0, 4), (6, 9)], ["cafe\u0301", "too"]),
    ],
)
def test_offsets_take_in_no_space_and_lose_no_letter(context, offsets, pieces):
    located = locate_pieces(Example("q", context, ""), {}, [1] * len(offsets), offsets)
    assert [context[start:end] for start, end in np.asarray(located.offsets)] == pieces
