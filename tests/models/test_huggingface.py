import pytest

import qa_lab as qa
from qa_lab.formats.datasets import examples_of
from tests.helpers import python, question

NAME = "hf:distilbert/distilbert-base-cased-distilled-squad"


@pytest.fixture(scope="module")
def distilbert():
    pytest.importorskip("transformers")
    return qa.load_model(NAME)


@pytest.mark.slow
@pytest.mark.parametrize("place", [0, 75, 200])
def test_windows_reach_the_whole_passage(distilbert, place):
    context = (
        "The rain kept falling 😀. " * place + "The bridge was opened in 1932. " + "The wind blew. " * (200 - place)
    )
    data = qa.load_dataset([question(context, "1932", question="When was the bridge opened?")])
    row = qa.evaluate(data, distilbert).iloc[0]
    assert (row.prediction, row.prediction_start, row.position_inferred) == ("1932", context.index("1932"), False)
    assert len(row.alternatives) == 4 and 0 <= row.no_answer <= 1
    explanation = distilbert.explain(examples_of(data)[0])
    assert context[slice(*explanation.passage_tokens[explanation.start.argmax()])] == "1932"


@pytest.mark.slow
def test_attention_by_layer_and_head(distilbert, starter):
    panel = qa.AttentionView(distilbert, starter)._panel
    assert (len(panel.state["layers"]), len(panel.state["heads"]), panel.state["layer"]) == (6, 12, 6)
    mean = panel.state["sides"][0]["values"]
    panel.act("choose", layer=2, head=3)
    assert panel.state["layer"] == 2 and panel.state["sides"][0]["values"] != mean


@pytest.mark.slow
def test_it_never_imports_tensorflow(distilbert):
    code = f"import sys, qa_lab as qa; qa.evaluate(qa.load_dataset().head(2), qa.load_model({NAME!r})); print('tensorflow' in sys.modules)"
    assert python(code).stdout.strip() == "False"


@pytest.mark.slow
@pytest.mark.real_data
def test_distilbert_scores_within_sampling_error_of_its_model_card(distilbert, real_data):
    sample = qa.load_dataset(real_data / "squad/dev-v1.1.json.gz").sample(500, random_state=0)
    scores = qa.scores(qa.evaluate(sample, distilbert)).iloc[0]
    print(scores)
    assert scores.f1_low < 0.871 < scores.f1_high


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_writer_answers_from_the_passage_and_its_answers_are_saved(name, home):
    pytest.importorskip("transformers")
    model = qa.load_model(f"hf:{name}", max_new_tokens=20)
    data = [question("The bridge was opened in 1932.", "1932", question="When was the bridge opened?")]
    assert "1932" in qa.evaluate(data, model, save="answers.jsonl")["prediction"][0]
    assert "1932" in (home / "answers.jsonl").read_text()
