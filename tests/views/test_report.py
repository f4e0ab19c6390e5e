import base64
import getpass
import gzip
import html
import json
import re
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.core import roles
from qa_lab.results.cautions import cautions
from qa_lab.views.report import examples
from tests.helpers import Matcher, question
from tests.stats.tables import marked, sampled, unlabelled


class Page:
    """A report as its reader meets it."""

    def __init__(self, *arguments, **options):
        self.source = qa.report(*arguments, **options).read_text("utf-8")
        self.text = plain(self.source.partition("<main>")[2].partition('<div class="qa-report-examples"')[0])
        packed = re.search('class="qa-data">(.*?)<', self.source)[1]
        self.data = json.loads(gzip.decompress(base64.b64decode(packed)))
        self.selections = {selection["label"]: selection for selection in self.data["selections"]}

    def cards(self, label):
        return [self.data["cards"][at] for at in self.selections[label]["cards"]]

    def linked_from(self, words):
        [number] = re.findall(f'<li>[^<]*{words}[^<]*<span[^>]*><a[^>]*data-selection="(\\d+)"', self.source)
        return self.data["selections"][int(number)]


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def answering(predictions, name="mine", **fields):
    """Results on questions whose gold is Oslo, each with a passage of its own."""
    data = [question(f"Oslo won {n}. Rome lost.", "Oslo", id=str(n)) | fields for n in range(len(predictions))]
    return qa.evaluate(data, {str(n): answer for n, answer in enumerate(predictions) if answer is not None}, name=name)


def test_undecided_answers_make_ranges_and_are_not_called_wrong():
    kinds = ["correct"] * 3 + ["refusal"] * 2 + ["shares_words"] * 5
    mine = marked("rrrww?????").assign(kind=kinds, confidence=0.9)
    page = Page([mine, marked("w" + "r" * 9, "other")])
    assert (
        "mine gets 3 to 8 of 10 questions right by the verdict of a judge: 30.0% to 80.0% (too uncertain" in page.text
    )
    assert "Of its 2 answers known to be wrong, the commonest kind is refusal, with 2 (100%)" in page.text
    assert "Its 5 undecided answers could change which kind leads" in page.text
    assert "30% to 80% are right. It is at least 80% sure of 2 wrong answers" in page.text
    assert "other is not clearly different: +10.0 to +60.0 points" in page.text
    assert "It fixes 2 and breaks 1 . On 5 more, an answer is undecided" in page.text
    assert page.linked_from("The score is a range")["total"] == 5


def test_an_overruled_exact_match_is_called_so():
    text = Page(marked("rw").assign(em=1, kind="correct")).text
    assert "It rejects 1 answer that exact match accepts" in text and "exact match that the judge didn't accept" in text


def test_it_says_what_it_covers(results):
    sample = results.head(200)
    sample.attrs["dataset"] = {"name": "starter", "questions": 320}
    text = Page([sample, sample.head(40).assign(model="other")]).text
    assert "starter: 200 questions" in text
    assert f"Made with qa_lab {version('qa-lab')} on" in text
    assert "This is a sample: 200 of the dataset's 320 questions" in text
    assert "The comparison with other covers 40 of the 200 questions" in text
    assert "Quiz night: 200 questions" in Page(sample, dataset="Quiz night").text


@pytest.mark.parametrize("path", ["/home/private/quiz.csv", r"C:\Users\private\quiz.csv"])
def test_the_senders_folders_are_not_shown(path):
    rows = answering(["Oslo"])
    rows.attrs["dataset"] = {"name": path, "questions": 1}
    page = Page(rows)
    assert "quiz.csv: 1 question" in page.text and "private" not in page.source + str(page.data)


def test_a_named_dataset_keeps_its_whole_name():
    rows = answering(["Oslo"])
    rows.attrs["dataset"] = {"name": "squad/dev", "questions": 1}
    assert "squad/dev: 1 question" in Page(rows).text


def test_missing_predictions_and_ties_are_called_so():
    page = Page(rows := answering(["Oslo", "Rome", None]))
    [caution] = cautions(rows)
    assert caution in page.text and page.selections["missing"]["total"] == 1 and "sample" not in page.text
    assert "2 kinds of prediction tie" in page.text and "commonest" not in page.text


@pytest.mark.parametrize("gold", ["Oslo", "The prize went to Oslo, by a long way."])
def test_written_answers_get_their_caution_before_the_score(gold):
    text = Page(answering(["I think that Oslo took the prize."] * 3, answers=[gold], answer_starts=None)).text
    assert 0 < text.index("which exact match gives no credit for") < text.index("gets 0 of 3 questions exactly right")


def test_no_headline_is_an_interval_over_the_whole_scale():
    rows, tags = qa.judge(answering(["It is Oslo.", "It is Rome."] * 20)), qa.TagStore()
    tags.check(qa.sample_to_check(rows, 1), True, by="me")
    tags.tag(qa.sample_losses(rows, 1), "knowledge", by="me")
    findings = plain(re.search('"qa-findings">(.*?)</ul>', Page(rows, tags=tags).source, re.DOTALL)[1])
    widths = [float(high) - float(low) for low, high in re.findall(r"interval ([\d.]+)% to ([\d.]+)%", findings)]
    assert widths and max(widths) < 60 and "The author read 1 answer of mine" in findings
    assert not re.search(r"\bme\b|\b1 answers", findings)


def test_the_headline_links_to_the_fixed_and_to_the_broken():
    page = Page([answering(["Rome", "Rome", "Oslo"]), answering(["Oslo", "Oslo", "Rome"], "other")])
    links = re.findall(r'data-selection="(\d+)"><bdi>(fixes|breaks)', page.source)
    assert [(page.data["selections"][int(at)]["total"], word) for at, word in links] == [(2, "fixes"), (1, "breaks")]


def test_a_slice_is_in_words_and_links_to_its_losses():
    rows = answering(["Rome"] * 40 + ["Oslo"] * 60).assign(golds_disagree=np.arange(100) < 45)
    page = Page(rows)
    assert "where the golds disagree: 11.1% of those 45 questions are right, against 60.0%" in page.text
    assert "==" not in page.text and page.linked_from("weakness")["total"] == 40


def test_calibration_is_given_where_there_is_confidence():
    page = Page(answering([{"text": "Rome", "confidence": 0.9}] * 30 + [{"text": "Oslo", "confidence": 0.7}] * 10))
    assert "mean confidence is 85%, and 25% are right, so it is overconfident" in page.text
    assert page.linked_from("overconfident")["total"] == 30
    assert "don't lie between 0 and 1" in Page(answering(["Oslo"]).assign(confidence=7.0)).text


def test_only_a_random_sample_of_losses_earns_an_interval(results):
    tags, sample = qa.TagStore(), qa.sample_losses(results, 12)
    picked = qa.sample_losses(results, 200).tail(25)
    for _, row in pd.concat([picked, results[results["em"] == 1].head(3)]).iterrows():
        tags.tag(row, "boundary", by="picker")
    for _, row in sample.iterrows():
        tags.tag(row, "knowledge", by="sampler")
    text = Page(results, tags="tags.db").text
    assert "picker tagged 25 losses of guess, and the commonest category is boundary, with 25. They are not" in text
    assert re.search(r"sampler tagged a random 12 of .* is knowledge, at 100% \(95% interval 7\d% to 100%\)", text)


def test_tags_on_a_slice_change_no_headline_and_get_their_own_table(results):
    tags, query = qa.TagStore(), "question_type == 'who'"
    tags.tag(qa.sample_losses(results, 28), "attention", by="ada")
    headline = re.search(r"ada tagged a random 28 of the \d+ losses.*?\)", Page(results, tags=tags).text)[0]
    explorer = qa.Explorer(results, tags=tags, by="ada")
    explorer._panel.act("select", query=query)
    explorer._panel.act("open", view="tagger")
    panel = explorer.children[1]._panel
    for _ in range(10):
        panel.act("tag", position=panel.state["position"], category="knowledge")
    assert f"in a slice ({query})" in panel.state["caption"]
    text = Page(results, tags=tags).text
    assert headline in text and f"a random {panel.state['tagged']} of the {panel.state['total']} losses" in text
    assert f"of guess in the slice {query}" in text


def test_everyones_tags_and_notes_on_every_system_are_shown():
    first, second, tags = answering(["Rome", "won"]), answering(["lost", "won", "Rome"], "other"), qa.TagStore()
    tags.tag(first.iloc[0], "boundary", by="early")
    tags.tag(first.iloc[0], "attention", by="late")
    tags.tag(second.iloc[2], "knowledge", by="early")
    tags.note(first.iloc[1], "only a note", by="late")
    page = Page([first, second], tags=tags)
    cards = plain("".join(page.cards("All questions")))
    assert "Tag by early boundary Tag by late attention" in cards and "Tag by early knowledge" in cards
    assert "Note by late only a note" in cards and "only a note" in page.text


def test_it_follows_the_verdict_and_corrects_it_with_no_passages():
    data = [{"id": str(n), "question": f"Which city, {n}?", "answers": "Oslo"} for n in range(40)]
    results = qa.evaluate(data, {str(n): "It is Oslo." if n < 30 else "It is Rome." for n in range(40)}, name="chat")
    judged, tags = qa.judge(results, using=lambda question, golds, prediction: "Oslo" in prediction), qa.TagStore()
    for _, row in judged.iterrows():
        tags.check(row, int(row["id"]) < 20)
    page = Page(judged, tags=tags, model=Matcher())
    assert f"chat gets 30 of 40 questions right by the verdict of {judged['judged_by'][0]}: 75.0%" in page.text
    assert "really gets right is about 50%" in page.text and page.linked_from("Corrected by")["total"] == 10
    differing = page.linked_from("Corrected by")["label"]
    assert all(f"Check by {getpass.getuser()} wrong" in plain(card) for card in page.cards(differing))
    assert page.selections["Losses"]["total"] == 10 and "there was no passage to read" in page.text


def retrieving(*answers):
    passages = {True: lambda n: ["Rome is old.", f"Oslo won {n}. Rome lost."], False: lambda n: ["Rome is old."]}
    return answering([{"text": text, "passages": passages[found](n)} for n, (text, found) in enumerate(answers)])


def test_retrieval_leads_with_the_split():
    page = Page(retrieving(("Rome", False), ("Rome", False), ("Rome", True), ("Oslo", True), ("Oslo", False)))
    assert plain(re.search('"qa-findings">\\s*<li>([^<]*)', page.source)[1]).startswith(
        "mine loses 3 of 5 questions. In 2 of those losses (67%)"
    )
    assert "among the first 2 retrieved for 40.0%" in page.text and "supports 1 right answer" in page.text
    assert [page.selections[stage]["total"] for stage in ("not_retrieved", "misread")] == [2, 1]


def test_a_question_that_needs_two_passages_has_recall_of_all_and_of_any():
    needed = [{"title": title, "text": f"{title} is far.", "id": "", "score": None} for title in ("Oslo", "Bergen")]
    data = [
        {"id": id_, "question": f"{id_}?", "answers": "Oslo", "gold_passages": needed, "passages_needed": "all"}
        for id_ in "abcd"
    ]
    fetched = {"a": needed, "b": needed[:1], "c": needed[1:], "d": ["Rome is old."]}
    page = Page(qa.evaluate(data, {id_: {"text": "Rome", "passages": fetched[id_]} for id_ in fetched}))
    assert [page.selections[stage]["total"] for stage in ("partly_retrieved", "not_retrieved", "misread")] == [2, 1, 1]
    assert re.search(r"first 2 retrieved for 25\.0% .* At least one is, for 75\.0%", page.text)
    assert page.linked_from("At least one")["total"] == 3


def test_a_retriever_alone_is_not_called_wrong():
    text = Page(retrieving(("", True), ("", False))).text
    assert "passages but no answers" in text and "exactly right" not in text and "for 50.0%" in text


def test_attention_is_on_what_was_read_and_skips_a_long_text():
    [state] = Page(retrieving(("Rome", False)), model=Matcher()).data["attention"].values()
    assert state["sides"][0]["passage"]["words"] == ["Rome", "is", "old", "."]
    page = Page(answering(["won"], context="Oslo won. " * 4_990), model=Matcher())
    assert not page.data["attention"] and "left out of 1, where the text read has over 2,500 words" in page.text


def test_many_systems_are_ranked_in_a_few_sentences():
    page = Page([answering(["Oslo"] * right + ["Rome"] * (100 - right), f"s{right}") for right in (50, 90, 49, 10, 51)])
    assert "s50 gets 50 of 100 questions exactly right: 50.0%" in page.text
    assert "s50 is clearly behind 1 of the 4 other systems, and clearly ahead of 1" in page.text
    assert "Next to" not in page.text and page.selections["Lost by every system"]["total"] == 10
    assert [page.selections[label]["total"] for label in ("Fixed by s90", "Broken by s10")] == [40, 40]


def test_a_ranking_gives_the_score_that_it_ranks_by_when_some_verdicts_are_an_earlier_releases():
    answers = {"wordy": ["It was Oslo that won."] * 20, "terse": ["Oslo", "Rome"] * 10, "wrong": ["Rome"] * 20}
    old, *new = (qa.judge(answering(predictions, name)) for name, predictions in answers.items())
    assert "The top score is 100.0%, by wordy" in Page([old.assign(judged_by=roles.UNNAMED_JUDGE), *new]).text


def test_trimming_keeps_the_same_share_of_the_fixed_and_the_broken(monkeypatch):
    monkeypatch.setattr(examples, "BUDGET_BYTES", 9_000)
    before, after = ["Rome"] * 400 + ["Oslo"] * 400, ["Oslo"] * 400 + ["Rome"] * 200 + ["Oslo"] * 200
    page = Page([answering(before), answering(after, "other")])
    fixed, broken = len(page.cards("Fixed by other")), len(page.cards("Broken by other"))
    assert 50 < fixed < 400 and broken / 200 == pytest.approx(fixed / 400, abs=0.08)
    assert f"this file holds {len(page.data['cards'])} of the 800 questions" in page.text


def test_rows_that_share_an_id_keep_their_own_kind():
    page = Page(pd.concat([answering(["Oslo"]), answering(["Rome"], question="Which, again?")]))
    assert len(page.cards("All questions")) == 2 and len(page.cards("Losses")) == 1


def test_repeats_are_counted_as_answers_and_questions():
    rows, tags = sampled([["Oslo"] * 4] * 3 + [["Rome", "Rome", "Rome", "Oslo"]] * 2 + [["Rome"] * 4]), qa.TagStore()
    tags.tag(rows.iloc[-1], "knowledge", note="the same each time")
    page = Page(rows, tags=tags)
    assert "gets 14 of 24 answers to 6 questions exactly right: 58.3%" in page.text
    assert "always right on 3 questions, sometimes right on 2, and never right on 1" in page.text
    assert [page.selections[name]["total"] for name in ("Losses", "sometimes", "With a note")] == [10, 8, 1]
    first_questions = [re.search(r"Which (\d)", card)[1] for card in page.cards("Losses")[:3]]
    assert sorted(first_questions) == ["3", "4", "5"]


def test_two_systems_with_repeats_are_compared_by_question():
    steady, shaky = sampled([["Oslo"] * 3] * 3), sampled([["Oslo"] * 3, ["Rome"] * 3, ["Oslo", "Rome", "Oslo"]])
    page = Page([steady, shaky])
    assert [page.selections[label]["total"] for label in ("Broken by mine (2)", "Unsteady with mine (2)")] == [1, 1]
    assert "Which 1" in page.cards("Broken by mine (2)")[0]


def test_tags_stay_with_a_system_that_is_shown_under_another_name():
    first, second, tags = answering(["Rome"]), answering(["lost"]), qa.TagStore()
    tags.tag(second.iloc[0], "knowledge", by="me")
    assert Page([first, second], tags=tags).selections["knowledge (the author, on mine (2))"]["total"] == 1


def test_answers_with_no_golds_are_shown_and_tagged_but_not_scored():
    rows, tags = unlabelled(["Oslo", "Rome", "I don't know"]), qa.TagStore()
    tags.tag(rows.iloc[1], "knowledge", by="me")
    page = Page([rows, rows.assign(model="other")], tags=tags)
    assert len(page.cards("All questions")) == 3 and page.selections["refusal"]["total"] == 1
    assert page.selections["knowledge (the author, on mine)"]["total"] == 1
    assert not {"Losses", "Fixed by other"} & set(page.selections) and not re.search(r"\d\.\d%|nan", page.text)
    judged = Page(qa.judge(rows.assign(label=[True, False, None]), using="label"))
    assert "gets 1 of 2 questions right by the verdict of the column label: 50.0%" in judged.text
    assert judged.selections["Losses"]["total"] == 1 and "nan" not in judged.text


RELEASED = '\n<!doctype html>\n<p>Made with qa_lab.</p><script type="application/json" class="qa-data">{}</script>'


def test_it_replaces_only_a_report(home):
    rows, path = answering(["Oslo"]), home / "report.html"
    path.write_text(RELEASED)
    assert qa.report(rows) == qa.report(rows) == path and "Why mine fails" in path.read_text("utf-8")
    qa.TagStore().tag(rows.iloc[0], "boundary")
    path.write_text("<!doctype html><p>My own page</p>")
    for name in ("tags.db", "report.html"):
        before = (home / name).read_bytes()
        with pytest.raises(qa.InputError, match=f"{name} exists and is not a qa_lab report"):
            qa.report(rows, name)
        assert (home / name).read_bytes() == before
