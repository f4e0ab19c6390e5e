import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_lab.core.metrics import score
from qa_lab.core.text import sentences, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("5\u202fkm\u00a0away", ["5", "km", "away"]),
        ("cafe\u0301s open", ["cafe\u0301s", "open"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("שָׁלוֹם עולם", ["שָׁלוֹם", "עולם"]),
        ("Built 1854–55.", ["Built", "1854", "–", "55", "."]),
        ("北京2008年", ["北", "京", "2008", "年"]),
        ("👨‍👩‍👧 1,000.5", ["👨‍👩‍👧", "1,000.5"]),
    ],
)
def test_tokens(text, tokens):
    assert [text[start:end] for start, end in tokenize(text)] == tokens


@given(st.text())
def test_tokens_keep_every_visible_character_and_sentences_tile_the_text(text):
    visible = "".join("".join(text[start:end] for start, end in tokenize(text)).split())
    assert visible == "".join(text.split())
    assert "".join(text[start:end] for start, end in sentences(text)) == text


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Ames met J. Smith in the U.S. Senate. ", "It cost 3.5 dollars! ", '"Why?" she asked.'],
        ["他来了。", "她走了。"],
        ["أين هو؟ ", "هو هنا."],
        ["One.\r\n", "Two cats."],
    ],
)
def test_sentences(parts):
    text = "".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts


@pytest.mark.parametrize(
    ("prediction", "golds", "rules", "expected"),
    [
        ("3.5", ["35"], "1.1", (1, 1)),
        ("vitamin", ["vitamin A"], "1.1", (1, 1)),
        ("well known", ["well-known"], "1.1", (0, 0)),
        ("Bora", ["Bora Bora"], "1.1", (0, 2 / 3)),
        ("1914-18", ["1914–18"], "1.1", (0, 0)),
        ("The", ["A"], "1.1", (1, 0)),
        ("The", ["A"], "2.0", (1, 1)),
        ("The", ["A", "fox"], "2.0", (0, 0)),
        ("", [], "2.0", (1, 1)),
        ("fox", [], "2.0", (0, 0)),
        (None, [], "2.0", (0, 0)),
    ],
)
def test_official_rules(prediction, golds, rules, expected):
    assert score(prediction, golds, rules) == pytest.approx(expected)
