"""Where each column is in a file: under one of its usual names, or at the path that a tool's layout declares."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from qa_lab.core.messages import InputError
from qa_lab.core.roles import INPUTS
from qa_lab.core.saved_answers import SAVED_ANSWERS_FORMAT
from qa_lab.formats.columns import LISTS, as_list, as_text, is_blank, looks_printed, plain_name, unprint
from qa_lab.formats.paths import ABSENT, at

Field = str | tuple[str, Callable[[Any], Any]]  # a path, alone or with a function of what is there

ANSWER_NAMES = ("answers", "answer", "answer_text", "answer_1", "answer1")  # these don't say whose answer it is
GOLD_NAMES = (
    *("gold", "gold_answer", "gold_answers", "golden_answers", "gt_answer", "true_answer", "true_answers"),
    *("ground_truth", "ground_truths", "ground_truth_answer", "ground_truth_answers", "correct_answer"),
    *("expected_answer", "expected_output", "expectedoutput", "reference_answer", "reference"),
)
# Each role's usual headers, the preferred one first.
NAMES = {
    "id": ("id", "qid", "question_id"),
    "title": ("title",),
    "context": ("context", "passage", "paragraph"),
    "question": ("question", "user_input", "query", "questions", "input"),
    "answers": (*ANSWER_NAMES, *GOLD_NAMES),
    "answer_starts": ("answer_starts", "answer_start"),
    "rules": ("rules",),
    "answerable": ("answerable", "is_answerable"),
    "unanswerable": ("is_impossible", "isimpossible", "impossible", "unanswerable", "is_unanswerable"),
    "gold_passages": ("gold_passages", "reference_contexts"),
    "gold_passage_ids": ("gold_passage_ids", "gold_ids", "gold_doc_ids", "relevant_ids", "reference_context_ids"),
    "gold_passage_titles": ("gold_passage_titles", "gold_titles", "supporting_titles"),
    "passages_needed": ("passages_needed",),
    "passages": (
        *("passages", "retrieved_contexts", "retrieved_context", "ctxs", "contexts"),
        *("retrieved_documents", "source_documents", "retrieval_context"),
    ),
    "retrieved_ids": ("retrieved_ids", "retrieved_context_ids"),
    "prediction": (
        *("prediction", "prediction_text", "predicted_answer", "predicted_answers", "generated_answer"),
        *("model_answer", "actual_output", "response", "responses"),
    ),
    "model": (),  # a column called `model` or `system` may as well be the user's own
    "start": ("prediction_start",),
    "confidence": ("confidence", "probability"),
    "no_answer": ("no_answer", "no_answer_probability"),
    "alternatives": ("alternatives",),
}
DETAILS = ("start", "confidence", "no_answer", "alternatives")
# In a dataset, `start` and `score` are as likely to be the gold's offset and someone's metric.
PREDICTION_FILE_NAMES = NAMES | {
    "id": (*NAMES["id"], "query_id"),
    "start": (*NAMES["start"], "start"),
    "confidence": (*NAMES["confidence"], "score"),
}


@dataclass(frozen=True, eq=False)
class Layout:
    has: tuple[str, ...] = ()  # the paths that the file, or a row of it, is recognised by
    rows: str = ""  # the path to the rows, where they are not the file's top level
    inherits: bool = False  # a row also has the plain fields of the objects that it is in, and only plain ones are kept
    columns: Mapping[str, Field] = field(default_factory=dict)  # by role. Any other role is found by its usual names
    own: tuple[str, ...] = ("",)  # the objects whose other fields come through
    outcomes: Mapping[str, Field] = field(default_factory=dict)  # by name. An object gives a column for each field
    adds_scores: bool = False  # the tool puts its scores among the user's columns, under any names
    systems: tuple[str, ...] = ()  # the paths that tell apart the systems in one file
    rules: Callable[[dict[str, Any]], str] = lambda _: ""  # how answers are scored, from the file's top level
    passages_needed: str = ""  # of the gold passages: all or any
    tidy: Callable[[list[Any]], list[Any]] = list  # chooses among the rows, each a place and its cells
    doubt: str = ""  # what the user is told, unless they named columns themselves


def _first(value: Any, paths: str) -> Any:
    return next((found for path in paths.split("|") if not is_blank(found := at(value, path))), None)


def _text(content: Any) -> Any:
    """A message's content is a text, or a list of parts, of which reasoning is none of the answer."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))
    return content


def _last_question(cell: Any) -> Any:
    turns = unprint(cell, "question") if isinstance(cell, str) and re.match(r"\[\{['\"]\w+['\"]: ", cell) else cell
    if not isinstance(turns, LISTS):
        return cell
    return _text([turn["content"] for turn in turns if _first(turn, "role|type") in ("user", "human")][-1])


def _as_written(gold: Any) -> Any:
    """A text is one gold, even if it looks like a list."""
    return None if is_blank(gold) else as_list(gold)


def _between_bars(cell: Any) -> Any:
    """DeepEval's CSV puts a bar between passages, and does nothing about the bars in them."""
    if not isinstance(cell, str) or is_blank(cell) or looks_printed(cell):
        return cell
    return None if re.search(r"\|\s*(\||:?--)", cell) else cell.split("|")


def _retrieved_between_bars(cell: Any) -> Any:
    if cell is not None and (passages := _between_bars(cell)) is None:
        raise InputError("bars separate the passages, and one holds a table with bars of its own. Use DeepEval's JSON.")
    return None if cell is None else passages


def _deepeval_scores(metrics: Any) -> dict[str, Any]:
    return {plain_name(metric["name"]): metric.get("score") for metric in metrics or ()}


def _one_span(spans: list[Any]) -> list[Any]:
    if len(spans) > 1:
        raise InputError(f"the answer is {len(spans)} spans that are all needed, and golds can only be alternatives")
    return spans


def _drop_gold(answer: dict[str, Any]) -> list[str]:
    date = " ".join(filter(None, map(answer["date"].get, ("day", "month", "year"))))
    return _one_span(answer["spans"]) or [answer["number"] or date]


def _mrqa_golds(row: dict[str, Any]) -> list[dict[str, Any]]:
    starts = {found["text"]: found["char_spans"][0][0] for found in row.get("detected_answers", ())}
    return [{"text": text, "start": starts.get(text)} for text in row.get("answers", starts)]


def _squad_rules(document: dict[str, Any]) -> str:
    return {"1.1": "1.1", "2.0": "2.0"}.get(str(document.get("version")).removeprefix("v"), "")


def _marked_answers(annotations: list[dict[str, Any]]) -> list[Any] | None:
    """Label Studio's highlighted spans and typed answers, but not its ratings, choices or comments."""
    done = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    results = [result for annotation in done for result in annotation["result"] if "value" in result]
    spans = [result["value"] for result in results if isinstance(result["value"].get("text"), str)]
    wanted = "answer" if spans else "^(?!.*(comment|note|remark|reason))"
    typed = [result for result in results if re.search(wanted, result.get("from_name", "answer"), re.IGNORECASE)]
    texts = [text for result in typed if isinstance(text := result["value"].get("text"), list)]
    return [*spans, *(text for listed in texts for text in listed)] if done else None


def _hotpot_paragraphs(row: dict[str, Any]) -> list[dict[str, Any]]:
    """From pairs of a title and its sentences, or Hugging Face's parallel lists."""
    context, titles = row["context"], _supporting_titles(row)
    pairs = zip(context["title"], context["sentences"], strict=True) if isinstance(context, dict) else context
    return [
        {"id": title, "title": title, "text": " ".join(map(str.strip, lines)), "isgold": title in titles}
        for title, lines in pairs
    ]


def _hotpot_supporting(row: dict[str, Any]) -> list[dict[str, Any]]:
    listed = {paragraph["title"]: paragraph for paragraph in _hotpot_paragraphs(row)}
    return [listed.get(title, {"id": title, "title": title}) for title in _supporting_titles(row)]


def _supporting_titles(row: dict[str, Any]) -> list[str]:
    paths = "supporting_facts.title|supporting_facts.*.0|question_decomposition.paragraph_support_title"
    return list(dict.fromkeys(filter(None, as_list(_first(row, paths)))))


def _titled_on_first_line(documents: Any) -> list[dict[str, Any]]:
    parts = (document["contents"].split("\n", 1) for document in documents)
    return [
        {"title": "".join(title).strip('"'), **document, "text": text}
        for document, (*title, text) in zip(documents, parts, strict=True)
    ]


def _harness_target(target: Any) -> Any:
    """GSM8K's is a worked solution, of which only the number after #### is scored."""
    return target.rpartition("\n#### ")[2] if isinstance(target, str) else target


def _harness_reply(reply: Any) -> Any:
    if isinstance(reply, list):
        raise InputError("filtered_resps holds likelihoods or several replies. Only one written reply can be scored.")
    return reply


def _harness_scores(row: dict[str, Any]) -> dict[str, Any]:
    return {name: row[name] for name in row.get("metrics", ()) if isinstance(row.get(name), int | float)}


def _inspect_reply(output: dict[str, Any]) -> Any:
    return output.get("completion") or (
        _text(output["choices"][0]["message"]["content"]) if output["choices"] else None
    )


def _inspect_scores(scores: Any) -> dict[str, Any]:
    grades = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
    return {name: grades.get(str(score["value"]), score["value"]) for name, score in (scores or {}).items()}


def _by_epoch(rows: list[Any]) -> list[Any]:
    """A .eval file has its samples in the order in which they finished."""
    return sorted(rows, key=lambda row: (row[1].get("epoch", 1), str(row[1].get("id")).zfill(20)))


def _promptfoo_golds(row: dict[str, Any]) -> list[Any] | None:
    """A variable with a gold's name, or else what a lone assertion expects. Several assertions must all hold."""
    kinds = ("equals", "contains", "icontains", "contains-any", "icontains-any", "similar", "factuality")
    if (gold := _first(row["vars"], "|".join((*GOLD_NAMES[:-1], *ANSWER_NAMES, "expected", "reference")))) is not None:
        return as_list(gold)
    expected = [check["value"] for check in as_list(at(row, "testCase.assert")) if check["type"] in kinds]
    if len(expected) != 1:
        return None
    golds = (as_text(_as_json(value), "assertion") for value in as_list(expected[0]))
    return [re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda name: str(row["vars"][name[1]]), gold) for gold in golds]


def _as_json(output: Any) -> Any:
    return json.dumps(output, ensure_ascii=False) if isinstance(output, dict | list) else output


def _openai_reply(response: Any) -> Any:
    """From chat completions, plain completions or the Responses API. A request that failed has none."""
    if messages := [item for item in as_list(at(response, "body.output")) if item["type"] == "message"]:
        return _text(messages[-1]["content"])
    choice = at(response, "body.choices.0")
    return None if choice is ABSENT else _first(choice, "message.content|message.refusal|text") or ""


def _last_saved(rows: list[Any]) -> list[Any]:
    """A question that failed may have been asked again."""
    for place, cells in rows:
        if isinstance(version := cells.get("format"), int) and version > SAVED_ANSWERS_FORMAT:
            raise InputError(f"Saved answers in format {version} need a newer qa_lab ({place})")
    answered = ((place, cells) for place, cells in rows if not cells.get("failed"))
    return list({(str(cells.get("model")), str(cells.get("id"))): (place, cells) for place, cells in answered}.values())


PLAIN = Layout()
LOADED = Layout(  # a table from load_dataset or evaluate, or a file that was written from one
    has=("id", "title", "question", "answers", "answer_starts", "rules"), columns={name: name for name in INPUTS}
)
RESULTS = Layout(has=("prediction", "em", "kind"), columns={"prediction": "prediction", "model": "model"})
SAVED_ANSWERS = Layout(
    has=("model", "content", "prediction"),
    columns={name: name for name in ("id", "content", "prediction", "passages", "extras", *DETAILS)},
    own=(),
    systems=("model",),
    tidy=_last_saved,
)

# The first that fits a file is its layout.
LAYOUTS = {
    "quoref": Layout(
        has=("data.0.url", "data.0.paragraphs.0.context_id"),
        rows="data.paragraphs.qas",
        inherits=True,
        columns={"answers": ("answers", _one_span)},
    ),
    "drop": Layout(
        has=("*.qa_pairs.0.question",),
        rows="*.qa_pairs",
        inherits=True,
        columns={"id": "query_id", "answers": ("answer", _drop_gold)},
    ),
    "mrqa": Layout(
        has=("qas.0.detected_answers|qas.0.qid",),
        rows="qas",
        inherits=True,
        columns={"id": "qid|id", "answers": ("", _mrqa_golds)},
    ),
    "squad": Layout(
        has=("data.0.paragraphs|paragraphs.0.qas|qas",),
        rows="data.paragraphs.qas|paragraphs.qas|qas",
        inherits=True,
        columns={"answers": "answers", "unanswerable": "is_impossible"},
        rules=_squad_rules,
    ),
    "hotpot": Layout(
        has=("question", "context.0.1.0|context.sentences.0"),
        columns={
            "gold_passages": ("", _hotpot_supporting),
            "passages": ("", _hotpot_paragraphs),
            "context": ("context", lambda _: ABSENT),
        },
        rules=lambda _: "hotpot",
        passages_needed="all",
    ),
    "hotpot-predictions": Layout(has=("answer", "sp"), rows="answer"),
    "musique": Layout(
        has=("question", "paragraphs.0.paragraph_text"),
        columns={"answers": "answer", "answer_2": "answer_aliases", "passages": "paragraphs"},
        passages_needed="all",
    ),
    "label-studio": Layout(
        has=("data", "annotations"),
        columns={
            "id": "data.id|id",
            "context": "data.context|data.passage|data.paragraph|data.text",
            "answers": ("annotations", _marked_answers),
        },
        own=("data",),
    ),
    "lm-eval": Layout(
        has=("doc", "filtered_resps"),
        columns={
            "id": "doc.id|doc_id",
            "question": "doc.question|doc.query|doc.input|doc.problem|arguments.gen_args_0.arg_0|arguments.0.0",
            "answers": ("doc.answers|target", _harness_target),
            "prediction": ("filtered_resps.0", _harness_reply),
        },
        own=("doc",),
        outcomes={"scores": ("", _harness_scores)},
        systems=("filter",),
    ),
    "inspect": Layout(
        has=("epoch", "input", "output.choices"),
        rows="samples",
        columns={
            "id": "id",
            "question": ("input", _last_question),
            "answers": ("target", _as_written),
            "prediction": ("output", _inspect_reply),
        },
        own=("metadata",),
        outcomes={"scores": ("scores", _inspect_scores), "error": "error.message", "total_time": "total_time"},
        tidy=_by_epoch,
    ),
    "promptfoo": Layout(
        has=("promptIdx", "vars"),
        rows="results.results",
        columns={
            "question": "vars.question|vars.query|vars.input|prompt.raw",
            "answers": ("", _promptfoo_golds),
            "prediction": ("", lambda row: _as_json(at(row, "response.output"))),
        },
        own=("vars", "testCase.metadata"),
        outcomes={name: name for name in ("success", "score", "namedScores", "latencyMs")}
        | {"error": "response.error"},
        systems=("provider.label|provider.id", "prompt.label"),
    ),
    "openai-batch": Layout(
        has=("custom_id", "response.status_code|error.message"),
        columns={"id": "custom_id", "prediction": ("response", _openai_reply)},
        own=(),
        outcomes={"error": "error.message|response.body.error.message"},
    ),
    "flashrag": Layout(
        has=("golden_answers", "output.pred|output.retrieval_result"),
        columns={
            "id": "id",
            "question": "question",
            "answers": "golden_answers",
            "prediction": "output.pred",
            "passages": ("output.retrieval_result", _titled_on_first_line),
        },
        own=("metadata",),
        outcomes={"scores": "output.metric_score"},
    ),
    "deepeval": Layout(
        has=(
            "input|retrieval_context|retrievalContext",
            "expected_output|expectedOutput|actual_output|actualOutput|retrieval_context|retrievalContext",
        ),
        rows="testRunData.testCases|testCases|test_cases",
        columns={
            "answers": ("expected_output|expectedOutput", _as_written),
            "prediction": "actual_output|actualOutput",
            "passages": ("retrieval_context|retrievalContext", _retrieved_between_bars),
            "gold_passages": ("context", lambda cell: _between_bars(cell) or cell),
            "context": ("context", lambda cell: cell if isinstance(cell, str) and not looks_printed(cell) else ABSENT),
        },
        outcomes={"scores": ("metricsData", _deepeval_scores), "success": "success", "runDuration": "runDuration"},
    ),
    "ragchecker": Layout(has=("query_id", "query"), rows="results", columns={"id": "id|qid|question_id|query_id"}),
    "ragas": Layout(
        has=("user_input",), columns={"question": ("question|user_input", _last_question)}, adds_scores=True
    ),
    "ragas-0.1": Layout(
        has=("question", "contexts", "ground_truth|ground_truths"),
        columns={"answers": ("ground_truth|ground_truths", lambda gold: None if str(gold) == "nan" else gold)},
        adds_scores=True,
    ),
    "haystack-tutorial": Layout(
        has=("question", "contexts", "answer", "predicted_answer"),
        columns={"data_contexts": "contexts"},
        adds_scores=True,
        doubt="contexts may hold the retrieved passages or, as in Haystack's tutorial, the right ones. Say which, "
        'with columns={"passages": "contexts"} or columns={"gold_passages": "contexts"}.',
    ),
    "haystack": Layout(has=("questions", "predicted_answers|responses"), adds_scores=True),
    "plain": PLAIN,
}
