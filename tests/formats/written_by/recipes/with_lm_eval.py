import json
import sys
from pathlib import Path

from lm_eval.__main__ import cli_evaluate
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model

TASK = r"""
task: holm
dataset_path: json
dataset_kwargs: {data_files: {test: holm.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "{{context}}\nQuestion: {{question}}\nAnswer:"
doc_to_target: "{{answer}}"
generation_kwargs: {until: ["\n"], do_sample: false}
filter_list:
  - name: remove_whitespace
    filter: [{function: remove_whitespace}, {function: take_first}]
metric_list:
  - {metric: exact_match, aggregation: mean, higher_is_better: true, ignore_case: true, ignore_punctuation: true}
"""
rows = [json.loads(line) for line in Path("questions.jsonl").read_text("utf-8").splitlines()][:5]


@register_model("stand-in")
class StandIn(LM):
    def __init__(self, **_):
        super().__init__()

    def generate_until(self, requests):
        return [" " + rows[request.doc_id]["replies"][0] for request in requests]

    loglikelihood = loglikelihood_rolling = None


docs = [
    {"context": " ".join(row["needed"].values()), "question": row["question"], "answer": row["golds"][0]}
    for row in rows
]
Path("holm.jsonl").write_text("".join(json.dumps(doc) + "\n" for doc in docs))
Path("tasks").mkdir(exist_ok=True)
Path("tasks/holm.yaml").write_text(TASK)
sys.argv[1:] = ["--model=stand-in", "--tasks=holm", "--include_path=tasks", "--output_path=output", "--log_samples"]
cli_evaluate()
