import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from qa_lab.views.cards.cards import card, cards_html
from qa_lab.views.cards.marking import Folding, golds_in, pieces, stretches
from tests.helpers import Matcher, judged
from tests.tags.tagging import repeated, table_of, without_golds


@given(st.text(), st.lists(st.integers(0, 12), min_size=4, max_size=4))
def test_marks_cover_exactly_their_characters(text, edges):
    marks = {"gold": [tuple(sorted(edges[:2]))], "prediction": [tuple(sorted(edges[2:]))]}
    cut = pieces(text, marks)
    assert "".join(part for part, _ in cut) == text
    for name, [span] in marks.items():
        assert "".join(part for part, names in cut if name in names) == text[slice(*span)]


def test_the_second_rex_is_marked():
    assert (
        'Rex <ins class="qa-gold">bit</ins> <b class="qa-prediction">Rex</b>'
        in qa.show(judged("Rex bit Rex", "bit", "Rex", at=8))._repr_html_()
    )


def test_a_comparison_shows_both_answers(results, starter):
    page = qa.show(qa.compare(results, qa.evaluate(starter, Matcher())).rows.iloc[0])._repr_html_()
    assert re.findall(">(guess|matcher)</bdi></dt>", page) == ["guess", "matcher"] and ">broken<" in page


def page_of(row, **options):
    return cards_html(pd.DataFrame([row]), **options)


def written(prediction, golds="Oslo"):
    return dict(judged("Oslo won", golds, prediction)) | {"context": "", "gold_start": -1, "gold_end": -1}


@pytest.mark.parametrize(
    ("text", "gold", "marked"),
    [
        ("It was the BEATLES, surely.", "The Beatles", ["BEATLES"]),
        ("In Norway", "No", []),
        ("About 1,000 men", "1000", ["1,000"]),
        ("答案是北京。", "北京", ["北京"]),
        ("A dot.", ".", []),
    ],
)
def test_a_gold_is_found_in_a_written_answer_as_whole_words(text, gold, marked):
    assert [text[slice(*span)] for span in golds_in(text, [gold])] == marked


def test_a_long_answer_with_no_passage_has_its_gold_marked():
    page = page_of(written("Let me think. " * 10 + "It is oslo."))
    assert 'It is <ins class="qa-gold">oslo</ins>.</div>' in page and "qa-written" in page and "qa-passage" not in page


def test_a_failed_call_and_a_suspect_gold_say_why():
    page = page_of(written("") | {"error": "Timeout: <b>", "suspicion": 1.0, "suspect_reason": "all say Bergen"})
    assert "The call failed: <bdi>Timeout</bdi>" in page and "all say Bergen" in page


def test_a_long_document_is_open_at_both_answers_and_stays_light():
    context = "filler " * 70_000 + "Oslo " + "filler " * 70_000 + "Bergen."
    row = dict(judged("Oslo or Bergen", "Oslo", "Bergen")) | {"context": context}
    row |= {"gold_start": 490_000, "gold_end": 490_004, "prediction_start": 980_005, "prediction_end": 980_011}
    page = page_of(row)
    in_view = re.sub("<details.*?</details>", "", page)
    assert 'filler <ins class="qa-gold">Oslo</ins> filler' in in_view and len(page) < 50_000
    assert 'filler <b class="qa-prediction">Bergen</b>.' in in_view and len(in_view) < 4_000


@given(st.lists(st.integers(0, 12_000), min_size=4, max_size=4))
def test_stretches_add_up_to_the_text(edges):
    text, marks = "word 123 " * 1_334, {"gold": [tuple(sorted(edges[:2]))], "prediction": [tuple(sorted(edges[2:]))]}
    cut = [piece for stretch in stretches(text, marks, Folding(len(text))) for piece in stretch.pieces]
    assert "".join(part for part, _ in cut) == text
    for name, [span] in marks.items():
        assert "".join(part for part, names in cut if name in names) == text[slice(*span)]


def retrieving(**changes):
    """A hundred passages of nine characters. The prediction is in the second, and the gold in the fiftieth."""
    passages = [
        {"text": f"Text {rank:03}.", "title": f"T{rank}", "id": "", "score": 1 / rank} for rank in range(1, 101)
    ]
    row = dict(judged("Text 050.", "050", "002")) | {"passages": passages, "gold_rank": 50.0, "rank_inferred": False}
    row |= {"gold_start": 544, "gold_end": 547, "prediction_start": 16, "prediction_end": 19}
    return row | {"stage": "misread", "unsupported": False} | changes


def test_passages_are_open_at_the_prediction_and_the_gold():
    page = page_of(retrieving())
    assert re.findall(r"<summary><b>(\d+)", page) == [str(rank) for rank in range(1, 101)]
    assert re.findall(r"open><summary><b>(\d+)", page) == ["2", "50"]
    assert re.findall(r"Passages \d+ to \d+", page) == ["Passages 3 to 49", "Passages 51 to 100"]
    assert 'Text <b class="qa-prediction">002</b>.' in page and 'Text <ins class="qa-gold">050</ins>.' in page
    assert "score 0.02" in page and "missed" not in page


def test_a_missed_passage_is_shown_as_missed():
    page = page_of(retrieving(gold_rank=float("nan"), gold_start=-1, gold_end=-1, stage="not_retrieved"))
    assert 'Text <ins class="qa-gold">050</ins>.' in page.partition("qa-missed")[2]


@pytest.mark.parametrize(("right", "leak"), [(True, "unsupported"), (False, "misread")])
def test_a_hidden_verdict_leaves_no_trace(right, leak):
    verdict = {"judge_score": 0.5, "judge_correct": right, "judge_reason": "the years differ", "judged_by": "a judge"}
    row = retrieving(stage="correct" if right else "misread", unsupported=right, **verdict)
    assert "the years differ" in page_of(row) and leak in page_of(row)
    assert page_of(row, verdict=False) == page_of(retrieving(stage="unknown"), verdict=False)


def test_the_first_side_of_a_comparison_inherits_nothing():
    after = retrieving()
    page = page_of(qa.compare(judged("Text 050.", "050", "Text"), after).rows.iloc[0])
    assert page.count("qa-passages") == page.count("<dt>Stage") == 1


def test_a_row_with_no_gold_gets_no_score_and_is_not_called_unanswerable():
    retrieved = table_of([{"prediction": "Ada", "passages": [passage(text="Ada built it.")]}])
    for rows in (without_golds(1), retrieved):
        page = cards_html(rows)
        assert '<b class="qa-prediction">Ada</b> built' in page
        assert not re.search("no answer|F1|nan|qa-chip-bad|qa-missed", page)


def test_a_card_says_which_sample_it_is():
    assert re.findall(r"sample&nbsp;(\d)", cards_html(repeated(1).tail(2))) == ["5", "6"]
    assert "sample" not in cards_html(without_golds(1).assign(sample="train"))


@pytest.mark.parametrize(
    ("prediction", "correct", "shown"),
    [("Bo", True, "right"), ("Bo", pd.NA, "undecided"), ("Ada", False, "wrong"), ("Ada", True, None)],
)
def test_a_verdict_is_shown_with_who_gave_it_unless_it_only_repeats_an_exact_match(prediction, correct, shown):
    verdict = {"judge_score": float("nan"), "judge_correct": correct, "judge_reason": "", "judged_by": "the column ok"}
    page = cards_html(table_of([{"answers": ["Ada"], "prediction": prediction}]).assign(**verdict))
    assert re.findall(r">(\w+)</span> by <bdi>the column ok<", page) == ([shown] if shown else [])


def passage(**known):
    return {"text": "", "title": "", "id": "", "score": None} | known


MILL = {"text": "The mill at Orsk was built by Ada Quill.", "title": "Mill", "id": "d1"}
ADA = {"text": "Ada Quill was born in Tromso, in the north.", "title": "Ada Quill", "id": "d2"}
RAIN = {"text": "Rain fell all through that long summer.", "title": "Rain", "id": "d3"}


def two_hops(fetched, gold_fields=("text", "title"), fetched_fields=("text", "title", "id")):
    golds = [passage(**{field: each[field] for field in gold_fields}) for each in (MILL, ADA)]
    context = "\n\n".join(filter(None, (each["text"] for each in golds)))
    row = {"context": context, "answers": ["Tromso"], "answer_starts": [context.find("Tromso")], "prediction": "Oslo"}
    passages = [passage(**{field: each[field] for field in fetched_fields}) for each in fetched]
    return table_of([row | {"gold_passages": golds, "passages_needed": "all", "passages": passages}])


@pytest.mark.parametrize(
    ("gold_fields", "fetched_fields"),
    [(["text"], ["text"]), (["title"], ["text", "title"]), (["id"], ["id"]), (["text", "title"], ["title"])],
)
def test_each_gold_passage_has_its_fate_and_the_missing_ones_are_named(gold_fields, fetched_fields):
    mill, ada = (each[gold_fields[-1]] for each in (MILL, ADA))
    for fetched, stage, fates in [
        ([RAIN, MILL], "partly_retrieved", [(ada, None), (mill, 2)]),
        ([RAIN], "not_retrieved", [(mill, None), (ada, None)]),
        ([ADA, MILL], "misread", [(ada, 1), (mill, 2)]),
    ]:
        rows = two_hops(fetched, gold_fields, fetched_fields)
        [side], missing = card(rows.iloc[0])["sides"], [name for name, rank in fates if not rank]
        assert (side["answer"]["stage"], side["fates"]) == (stage, fates)
        assert re.findall('missed</span> <bdi class="qa-label">(.*?)<', cards_html(rows)) == missing


def test_the_gold_is_marked_in_the_passage_that_is_missing():
    assert 'born in <ins class="qa-gold">Tromso</ins>,' in cards_html(two_hops([MILL])).partition("qa-missed")[2]


def test_a_passage_is_not_called_missed_among_passages_that_are_only_ids():
    row = {"context": MILL["text"], "answers": ["Ada"], "prediction": "Bo", "passages": [passage(id="d1")]}
    page = cards_html(table_of([row]))
    assert ">d1<" in page and "qa-missed" not in page


def test_a_card_shows_the_final_answer_and_folds_the_working_away():
    data = [{"id": "q", "question": "Which port?", "answers": ["Holm"]}]
    html = qa.show(qa.evaluate(data, {"q": "<think>Orsk?</think> Tarn"}))._repr_html_().split("</style>")[1]
    shown, folded = html.split('<details class="qa-working">')
    assert "Tarn" in shown and "Orsk" not in shown and "&lt;think&gt;Orsk?" in folded
