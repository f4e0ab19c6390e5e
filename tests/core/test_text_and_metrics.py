import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_lab.core.metrics import score
from qa_lab.core.text import sentences, tokenize, whole_occurrences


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
        ["Sie wurde am 3. Mai 1990 eröffnet. ", "Im 19. Jahrhundert gab es z. B. Fähren bzw. Boote."],
        ["Er kam Montag, 3. Mai. ", "He scored 3. ", "Nora scored 4."],
        ["Ola sold it on Jan. 5 for approx. $40 (see Fig. 2, p. 7). ", "He met Jan. ", "Jan said No. ", "No. 5 won."],
        ["Ola served in World War I. ", "Nora took vitamin C. ", "Eva met Charles V. ", "Ida met John F. Kennedy."],
        ["It was 30 °C. ", "Acme Inc. Chairman Berg left the U.S. ", "He joined Bolt Ltd. ", "It failed."],
        ["Steps:\n1. Open it. ", "Close it."],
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
        ("位于长江南岸", ["长江南岸"], "1.1", (0, 0)),
        ("位于长江南岸", ["长江南岸"], "mlqa-zh", (0, 0.8)),
        ("《1957 年》。", ["1957年"], "mlqa-zh", (1, 1)),
        ("Mannschaft aus Kiel", ["die Mannschaft aus Kiel"], "1.1", (0, 6 / 7)),
        ("„Mannschaft“ aus Kiel", ["die Mannschaft aus Kiel"], "mlqa-de", (1, 1)),
        ("the Mannschaft", ["Mannschaft"], "mlqa-de", (0, 2 / 3)),
        ("¿unos gatos?", ["los gatos"], "mlqa-es", (1, 1)),
        ("القاهرة", ["قاهرة"], "mlqa-ar", (1, 1)),
        ("chiếc xe", ["xe"], "mlqa-vi", (1, 1)),
        ("दिल्ली।", ["दिल्ली"], "mlqa-hi", (1, 1)),
        ("1914-18", ["the 1914–18"], "mlqa-en", (1, 1)),
        ("", [], "mlqa-de", (1, 1)),
    ],
)
def test_official_rules(prediction, golds, rules, expected):
    assert score(prediction, golds, rules) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "part", "starts"),
    [
        ("Norway", "No", []),
        ("bored, red", "red", [7]),
        ("1950, 3.5, 5,000 and 5.", "5", [21]),
        ("Built 1854–55.", "1854", [6]),
        ("Ada's $5", "Ada", [0]),
        ("cafe\u0301", "cafe", []),
        ("位于长江南岸", "长江", [2]),
        ("ปี2008", "2008", [2]),
        ("서울에서", "서울", [0]),
    ],
)
def test_whole_occurrences(text, part, starts):
    assert whole_occurrences(text, part) == starts


@pytest.mark.parametrize(
    ("prediction", "gold", "f1"),
    [("yes it is", "yes", 0), ("no", "no way", 0), ("Yes.", "yes", 1), ("red", "red fox", 2 / 3)],
)
def test_hotpots_rules_give_a_yes_or_no_no_partial_credit(prediction, gold, f1):
    assert score(prediction, [gold], "hotpot")[1] == pytest.approx(f1)
