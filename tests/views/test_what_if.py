import itertools
import json

import pytest

import qa_lab as qa
from tests.helpers import Matcher, judged, question
from tests.tags.tagging import table_of, without_golds

NAMES = itertools.count()
TWO_GOLDS = ("Ada built it. Rain fell. Lovelace left.", ["Ada", "Lovelace"])


def what_if(context, golds, models=None, *, start=None, data="starter", **fields):
    row = qa.load_dataset([question(context, golds, start, **fields)]).iloc[0]
    return qa.WhatIf(models or Matcher(), row, data=data)


def act(view, action, context=None, **values):
    """A `context` is pasted over the whole passage."""
    state = view._panel.state
    if context is not None:
        values |= {"seen": state["passage"], "edits": [edit(0, len(state["context"]), context)]}
    view._panel.act(action, **values)
    return view._panel.state


def edit(start, end, text):
    return {"name": str(next(NAMES)), "start": start, "end": end, "text": text}


def typed(view, *edits):
    return act(view, "edit", seen=view._panel.state["passage"], edits=[edit(*each) for each in edits])


def remove(view, sentence):
    state = view._panel.state
    texts = ["".join(text for text, _ in pieces).strip() for pieces in state["sentences"]]
    return act(view, "remove", seen=state["passage"], sentence=texts.index(sentence))


def saved(home):
    return [json.loads(line) for line in (home / "challenge.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("box", "problem"), [("question", "the question is empty"), ("context", "the passage is empty")]
)
def test_an_empty_text_is_never_saved_and_costs_no_typing(home, box, problem):
    view = what_if("A red fox ran.", "fox")
    boxes = {"context": "The fox slept.", "question": "Who slept?"}
    act(view, "edit", **boxes | {box: " "})
    state = act(view, "save")
    assert state["error"] == f"Not saved: {problem}." and not state["status"] and view.results.empty
    assert {name: state[name] for name in boxes} == boxes | {box: " "} and not (home / "challenge.jsonl").exists()
    act(view, "edit", **{box: boxes[box]})
    assert "Saved" in act(view, "save")["status"]
    assert [(case["context"], case["question"], case["answer_starts"]) for case in saved(home)] == [
        (*boxes.values(), [4])
    ]


def test_a_gold_is_found_where_it_is_typed_whichever_box_changes_first(home):
    view = what_if("Ada was born in 1815.", "1815")
    assert act(view, "edit", gold="1816")["lost"] == ["1816"]
    assert act(view, "edit", context="Ada was born in 1816.")["lost"] == []
    assert act(view, "edit", context="So Ada was born in 181.")["lost"] == ["1816"]
    assert act(view, "edit", context="So Ada was born in 1816.")["lost"] == []
    act(view, "save")
    assert [(case["answers"], case["answer_starts"]) for case in saved(home)] == [(["1816"], [19])]


def test_losing_one_of_several_golds_is_shown_and_blocks_saving(home):
    view = what_if(*TWO_GOLDS)
    assert remove(view, "Ada built it.")["lost"] == ["Ada"]
    assert "“Ada”" in act(view, "save")["error"]
    act(view, "edit", gold="Lovelace")
    act(view, "save")
    assert [(case["answers"], case["answer_starts"]) for case in saved(home)] == [(["Lovelace"], [11])]


def test_a_letter_typed_and_deleted_leaves_every_gold_in_its_place():
    view = what_if("Rex bit Rex and Tom", ["Rex", "Tom"], start=[8, 16])
    assert view._panel.state["gold"] == "Rex\nTom"
    for typed in ("Rexy\nTom", "Rex\nTom"):
        act(view, "edit", gold=typed)
    assert view.results[["answers", "answer_starts"]].iloc[0].tolist() == [["Rex", "Tom"], [8, 16]]


def test_the_same_words_elsewhere_become_the_gold_only_on_request():
    view = what_if("Ada built it. Ada left.", "Ada", start=0)
    assert remove(view, "Ada built it.")["lost_appears"]
    assert act(view, "edit", context="Ada left. Rain fell.")["lost"] == ["Ada"]
    assert act(view, "find_golds")["lost"] == [] and view.results["answer_starts"][0] == [0]


def test_a_sentence_is_removed_as_it_was_seen_and_only_once():
    view = what_if("Rain fell. Ada built it. Rain fell. Snow came.", "Ada")
    typed(view, (0, 0, "New. "), (35, 35, "hard "))
    assert act(view, "remove", seen=0, sentence=2)["context"] == "New. Rain fell. Ada built it. Snow came."
    again = act(view, "remove", seen=0, sentence=2)
    assert "already gone" in again["error"] and again["context"] == "New. Rain fell. Ada built it. Snow came."


@pytest.mark.parametrize(("at", "copy", "gold"), [(0, 0, 20), (20, 20, 6)])
def test_editing_a_pasted_copy_of_its_sentence_leaves_the_gold(at, copy, gold):
    view = what_if("It is 30 feet tall. Rain fell.", "30")
    typed(view, (at, at, "It is 30 feet tall. "))
    assert typed(view, (copy + 6, copy + 8, "45"))["lost"] == []
    assert view.results["answer_starts"][0] == [gold + 6 * (at == 0)]


def test_a_gold_that_becomes_part_of_a_longer_word_is_lost_until_that_is_undone():
    view = what_if("30 men came. Then 30 left.", "30", start=0)
    assert typed(view, (0, 0, "1"))["lost"] == ["30"] and "Not saved" in act(view, "save")["error"]
    assert typed(view, (0, 1, ""))["lost"] == [] and view.results["answer_starts"][0] == [0]


def test_a_gold_that_was_always_inside_a_word_stays_and_so_does_one_that_is_cut_and_pasted():
    view = what_if("The 30th came. Rain fell. ", "30", start=4)
    assert typed(view, (0, 3, "A"))["lost"] == [] and typed(view, (2, 2, "1"))["lost"] == ["30"]
    view = what_if("Ada came. Rain fell. Ada left. ", "Ada", start=0)
    typed(view, (0, 10, ""), (21, 21, "Ada came."))
    assert view.results["answer_starts"][0] == [21]


def test_typing_on_a_screen_that_is_behind_undoes_neither_a_removal_nor_a_distractor():
    view = what_if("Rain fell.\r\nSnow came.\r\nAda built the mill", "Ada", question="Who built the mill in 1840?")
    first, second = edit(22, 22, "So "), edit(29, 29, "re")
    act(view, "edit", seen=0, edits=[first])
    act(view, "remove", seen=0, sentence=0)
    act(view, "distract")
    context = act(view, "edit", seen=0, edits=[first, second], done=1)["context"]
    assert context.startswith("Snow came.\r\nSo Ada rebuilt the mill. ") and "built the mill in 1" in context
    assert view.results["answer_starts"][0] == [15] and len(view._panel.state["sentences"]) == 3


def test_an_abandoned_edit_never_returns():
    view = what_if("Ada built the mill.", "Ada", question="Who built the mill in 1840?")
    act(view, "edit", context="Ada built the mill. Abandoned.")
    act(view, "move", by=-1)
    assert act(view, "distract")["history"] == ["original", "added a distractor"]
    assert act(view, "move", by=-1)["context"] == "Ada built the mill."


def test_distractors_draw_on_the_data_and_say_why_there_is_none():
    names = [
        f"{first} Quill"
        for first in ["Bea", "Cal", "Dov", "Eve", "Fay", "Gus", "Hal", "Ivy", "Jon", "Kit", "Lou", "Max"]
    ]
    data = [
        question(f"{name} built it.", name, id=name, question=f"Who built the barn in 190{name[1] > 'i':d}?")
        for name in names
    ]
    view = what_if("Ada Byron built the mill.", "Ada Byron", question="Who built the mill in 1840?", data=data)
    assert "Quill built the mill in 18" in act(view, "distract")["context"]
    act(view, "edit", question="Mill?")
    assert "into a statement" in act(view, "distract")["error"]


def test_a_failing_system_spares_the_others_and_the_typing_and_can_be_retried():
    failures = [TimeoutError("too slow")]

    def flaky(question, context):
        if "slept" in context and failures:
            raise failures.pop()
        return "fox"

    view = what_if("A fox ran.", "fox", [flaky, Matcher(), Matcher()])
    state = act(view, "edit", context="A fox slept.")
    assert state["context"] == "A fox slept." and state["answers"][0]["error"] == "TimeoutError"
    assert [(answer["model"], answer["prediction"], answer["was"]) for answer in state["answers"][1:]] == [
        ("matcher", "slept", "ran"),
        ("matcher (2)", "slept", "ran"),
    ]
    assert act(view, "retry")["answers"][0]["error"] == "" and view.results["em"].tolist() == [1, 0, 0]


def test_with_no_passage_a_writer_answers_and_a_reader_asks_for_one(home):
    row = qa.load_dataset([{"question": "Who built it?", "answers": "Ada"}]).iloc[0]
    view = qa.WhatIf([lambda question: "It was Ada, I think.", Matcher()], row)
    writer, reader = view._panel.state["answers"]
    assert (writer["kind"], writer["reads_passage"]) == ("contains_gold", False) and "passage" in reader["error"]
    assert "no passage" in act(view, "distract")["error"] and len(view.children) == 1
    assert "Saved" in act(view, "save")["status"] and len(qa.load_dataset(home / "challenge.jsonl")) == 1
    assert act(view, "edit", context="Made by Ada")["answers"][1]["kind"] == "correct" and len(view.children) == 2


def test_it_starts_from_what_was_retrieved_and_shows_what_a_retriever_fetches():
    def pipeline(question):
        return {"prediction": "Ada", "passages": ["Rain fell.", "Ada built it."] if "built" in question else ["Snow."]}

    row = qa.evaluate([question("Ada built it.", "Ada", question="Who built it?")], pipeline).iloc[0]
    view = qa.WhatIf([pipeline, Matcher()], row)
    assert view._panel.state["context"] == "Rain fell.\n\nAda built it."
    assert view.results["gold_start"].tolist() == [12, 12] and view.results["gold_rank"][0] == 2
    assert act(view, "edit", question="Who?")["answers"][0]["passages"] == [("", "Snow.")]
    assert "Snow." in view._static()["text/html"]


def test_a_verdict_is_shown_only_for_the_answer_that_was_judged():
    row = qa.judge(judged("A red fox", "red fox", "fox").to_frame().T, using=lambda *_: True).iloc[0]
    view = qa.WhatIf(Matcher(), row)
    assert view._panel.state["answers"][0]["verdict"] == "judged right"
    assert act(view, "edit", context="A red fox ran")["answers"][0]["verdict"] == ""


def test_predictions_are_refused_with_what_is_needed(home):
    for predictions in (home / "predictions.json", {"q": "fox"}):
        with pytest.raises(qa.InputError, match="needs the system itself"):
            qa.WhatIf(predictions, judged("A fox", "fox", "fox"))


def test_a_row_with_no_gold_is_scored_only_while_one_is_typed(home):
    view = qa.WhatIf(Matcher(), without_golds(1).iloc[0])
    assert remove(view, "Bo left.")["answers"][0]["kind"] == "no_gold" and view.results["em"].isna().all()
    assert act(view, "edit", gold="it")["answers"][0]["kind"] == "correct"
    assert act(view, "edit", gold="")["answers"][0]["kind"] == "no_gold"
    assert not act(view, "edit", context="Bo built it.")["error"] and "the gold" in act(view, "distract")["error"]
    assert "no gold" in act(view, "save")["error"] and not (home / "challenge.jsonl").exists()


def test_a_retriever_is_scored_on_every_passage_that_the_question_needs():
    def pipeline(question):
        return {"prediction": "Oslo", "passages": texts if "born" in question else texts[:1]}

    texts = ["The mill at Orsk was built by Ada Quill.", "Ada Quill was born in the far north."]
    golds = [{"text": text, "title": "", "id": "", "score": None} for text in texts]
    row = {"context": "\n\n".join(texts), "answers": ["north"], "gold_passages": golds, "passages_needed": "all"}
    view = qa.WhatIf(pipeline, table_of([row | {"prediction": ""}]).iloc[0])
    assert view.results["stage"].tolist() == ["partly_retrieved"]
    act(view, "edit", question="Where was its builder born?")
    assert view.results["stage"].tolist() == ["misread"]


def test_an_answer_is_scored_as_its_row_was_and_other_working_is_no_change():
    def thinker(question, context):
        return f"<think>{len(context)}</think> pass"

    row = qa.evaluate([question("A fox ran.", "fox")], thinker, refusals=["pass"]).iloc[0]
    [answer] = act(qa.WhatIf(thinker, row), "edit", context="A fox slept.")["answers"]
    assert (answer["prediction"], answer["was"], answer["kind"]) == ("pass", "pass", "refusal")
