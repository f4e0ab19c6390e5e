import json
from pathlib import Path

from deepeval import evaluate
from deepeval.dataset import EvaluationDataset
from deepeval.evaluate import AsyncConfig, DisplayConfig, ErrorConfig
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase

rows = [json.loads(line) for line in Path("questions.jsonl").read_text("utf-8").splitlines()]
dataset = EvaluationDataset()
for row in rows:
    dataset.add_test_case(
        LLMTestCase(
            input=row["question"],
            actual_output=row["replies"][0],
            expected_output=row["golds"][0] if row["golds"] else None,
            context=list(row["needed"].values()) or None,
            retrieval_context=list(row["retrieved"].values()),
        )
    )
for file_type in ("json", "csv"):
    dataset.save_as(file_type, ".", "deepeval_dataset", include_test_cases=True)
evaluate(
    dataset.test_cases,
    [ExactMatchMetric()],
    async_config=AsyncConfig(run_async=False),
    display_config=DisplayConfig(results_folder="results"),
    error_config=ErrorConfig(ignore_errors=True),
)
